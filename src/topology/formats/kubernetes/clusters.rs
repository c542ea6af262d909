//! Sorts Operator resources by the broker that their cluster reference names.

use super::{
    remark::{Point, Refusal},
    resource::Resource,
};
use crate::{source::Location, topology::formats::yaml::Node};
use std::collections::{BTreeMap, BTreeSet};

const ALLOWED_NAMESPACES: &str = "rabbitmq.com/topology-allowed-namespaces";

/// A RabbitmqCluster among the sources.
pub struct Cluster {
    name: String,
    namespace: Option<String>,
    /// The other namespaces whose resources may refer to it, or `*`.
    allowed_namespaces: Vec<String>,
    location: Location,
}

impl Cluster {
    pub fn read(node: &Node, file: &Location) -> Option<Cluster> {
        let allowed = node.text_at(&["metadata", "annotations", ALLOWED_NAMESPACES]);
        let allowed = allowed.unwrap_or("").split(',');
        Some(Cluster {
            name: node.text_at(&["metadata", "name"])?.to_owned(),
            namespace: node.text_at(&["metadata", "namespace"]).map(str::to_owned),
            allowed_namespaces: allowed.map(|name| name.trim().to_owned()).collect(),
            location: file.at_line(node.line),
        })
    }

    /// A namespace with a placeholder may turn out to be any.
    fn allows(&self, namespace: &str) -> bool {
        let mut allowed = self.allowed_namespaces.iter();
        namespace.contains("${")
            || allowed.any(|name| name == "*" || name == namespace || name.contains('{'))
    }
}

/// Refuses a resource whose cluster is among the sources, in another namespace, and does not allow
/// the resource's.
pub fn check_namespace(resource: &mut Resource, clusters: &[Cluster]) {
    let (Some(reference), Some(namespace)) = (&resource.cluster, &resource.namespace) else {
        return;
    };
    if resource.cluster_namespace() == Some(namespace) {
        return;
    }
    let mut referred = clusters.iter().filter(|cluster| {
        cluster.name == reference.name && cluster.namespace == reference.namespace
    });
    if let Some(first) = referred.clone().next()
        && !referred.any(|cluster| cluster.allows(namespace))
    {
        resource.note(Point::Refused(Refusal::NamespaceNotAllowed {
            namespace: namespace.clone(),
            cluster: first.location.clone(),
        }));
    }
}

/// The resources under the name that `--broker` takes: that of the cluster, with its namespace only
/// where several clusters have the name. Under `None` stand those without a sound reference.
pub fn by_broker(resources: Vec<Resource>) -> BTreeMap<Option<String>, Vec<Resource>> {
    let mut namespaces: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for resource in &resources {
        if let (Some(cluster), Some(namespace)) = (&resource.cluster, resource.cluster_namespace())
        {
            namespaces
                .entry(&cluster.name)
                .or_default()
                .insert(namespace);
        }
    }
    namespaces.retain(|_, namespaces| namespaces.len() > 1);
    let ambiguous: BTreeSet<String> = namespaces.into_keys().map(str::to_owned).collect();

    let mut brokers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for resource in resources {
        let broker = resource.cluster.as_ref().map(|cluster| {
            let name = &cluster.name;
            match resource.cluster_namespace() {
                Some(namespace) if ambiguous.contains(name) => format!("{namespace}/{name}"),
                _ => name.clone(),
            }
        });
        brokers.entry(broker).or_default().push(resource);
    }
    brokers
}
