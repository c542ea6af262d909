//! Writes several vhosts as one file, which `POST /api/definitions` and our own parser both read.

use super::{
    DeclaredBy, DeviationKind, LinkAddress, ObjectKey, Table, Topology,
    export::as_parameter,
    links::{SHOVEL, UPSTREAM, UPSTREAM_SET, UpstreamSet},
};
use crate::rabbitmq::names::DEFAULT_VHOST;
use serde::Serialize;
use serde_json::{Value, json};

/// Mistakes and conflicts stay as they were declared.
#[derive(Default, Serialize)]
pub struct BrokerExport {
    /// Tells `diff` that what is missing here has not been removed. An import ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    routeproof_export: Option<Value>,
    vhosts: Vec<Value>,
    exchanges: Vec<Value>,
    queues: Vec<Value>,
    bindings: Vec<Value>,
    policies: Vec<Value>,
    parameters: Vec<Value>,
}

/// What an export lacks, since importing it without its secret would break one that works.
#[derive(Default)]
pub struct LeftOut {
    pub users_with_permissions: Vec<String>,
    pub links: Vec<ObjectKey>,
    /// Other runtime parameters, and exchanges that a source only refers to.
    pub others: Vec<ObjectKey>,
}

impl BrokerExport {
    /// A topology that names no vhost is put into `unnamed`, or else into `/`.
    pub fn of(vhosts: &[&Topology], unnamed: Option<&str>) -> (BrokerExport, LeftOut) {
        let mut export = BrokerExport::default();
        let mut left_out = LeftOut::default();
        for topology in vhosts {
            let name = topology
                .vhost
                .as_deref()
                .or(unnamed)
                .unwrap_or(DEFAULT_VHOST);
            export.add_objects(topology, name, &mut left_out);
            export.add_links(topology, name, &mut left_out);
            let users = topology
                .permissions
                .iter()
                .map(|permission| &permission.user);
            let topic_users = topology
                .topic_permissions
                .iter()
                .map(|permission| &permission.user);
            left_out
                .users_with_permissions
                .extend(users.chain(topic_users).cloned());
        }
        let omits_something = !left_out.users_with_permissions.is_empty()
            || !left_out.links.is_empty()
            || !left_out.others.is_empty();
        if omits_something {
            export.routeproof_export = Some(json!({"omits_logins": true}));
        }
        (export, left_out)
    }

    fn add_objects(&mut self, topology: &Topology, vhost: &str, left_out: &mut LeftOut) {
        let mut declared = json!({"name": vhost});
        if let Some(queue_type) = &topology.default_queue_type {
            declared["metadata"] = json!({"default_queue_type": queue_type});
        }
        self.vhosts.push(declared);
        for exchange in &topology.exchanges {
            if exchange.declared_by == DeclaredBy::Elsewhere {
                left_out
                    .others
                    .push(ObjectKey::Exchange(exchange.name.clone()));
            } else {
                self.exchanges.push(in_vhost(exchange, vhost));
            }
        }
        self.queues
            .extend(topology.queues.iter().map(|queue| in_vhost(queue, vhost)));
        self.bindings.extend(
            topology
                .bindings
                .iter()
                .map(|binding| in_vhost(binding, vhost)),
        );
        for binding in &topology.keyless_bindings {
            let mut written = in_vhost(binding, vhost);
            if let Some(fields) = written.as_object_mut() {
                fields.remove("routing_key");
            }
            self.bindings.push(written);
        }
        self.policies.extend(
            topology
                .policies
                .iter()
                .map(|policy| in_vhost(policy, vhost)),
        );
        for policy in &topology.operator_policies {
            self.parameters.push(in_vhost(&as_parameter(policy), vhost));
        }
    }

    fn add_links(&mut self, topology: &Topology, vhost: &str, left_out: &mut LeftOut) {
        let links = &topology.links;
        let mut add = |key: ObjectKey, value: Option<Value>| match (&key, value) {
            (ObjectKey::Parameter { component, name }, Some(value)) => self.parameters.push(
                json!({"vhost": vhost, "component": component, "name": name, "value": value}),
            ),
            _ => left_out.links.push(key),
        };
        for shovel in &links.shovels {
            let value = with_uri(shovel.settings.clone(), "src-uri", &shovel.source)
                .and_then(|settings| with_uri(settings, "dest-uri", &shovel.destination));
            add(shovel.key(), value.map(Value::Object));
        }
        for upstream in &links.upstreams {
            let value = with_uri(upstream.settings.clone(), "uri", &upstream.addresses);
            add(upstream.key(), value.map(Value::Object));
        }
        for set in &links.upstream_sets {
            add(set.key(), members(set));
        }
        for deviation in &topology.deviations {
            if let (DeviationKind::Parameter, ObjectKey::Parameter { component, .. }) =
                (&deviation.kind, &deviation.object)
                && ![SHOVEL, UPSTREAM, UPSTREAM_SET].contains(&component.as_str())
            {
                left_out.others.push(deviation.object.clone());
            }
        }
    }
}

fn in_vhost(object: &impl Serialize, vhost: &str) -> Value {
    let mut fields = match serde_json::to_value(object) {
        Ok(Value::Object(fields)) => fields,
        _ => Table::new(),
    };
    fields.insert("vhost".into(), vhost.into());
    Value::Object(fields)
}

fn members(set: &UpstreamSet) -> Option<Value> {
    let members = set.members.iter().map(|member| {
        let mut settings = member.settings.clone();
        // Most members take the address of their upstream.
        if !member.addresses.is_empty() {
            settings = with_uri(settings, "uri", &member.addresses)?;
        }
        settings.insert("upstream".into(), member.upstream.as_str().into());
        Some(Value::Object(settings))
    });
    members.collect()
}

/// `None` unless every address can be written as it was.
fn with_uri(mut settings: Table, key: &str, addresses: &[LinkAddress]) -> Option<Table> {
    let texts = addresses
        .iter()
        .map(|address| address.uri()?.harmless_text.clone());
    match &texts.collect::<Option<Vec<_>>>()?[..] {
        [] => None,
        [only] => settings.insert(key.into(), json!(only)),
        several => settings.insert(key.into(), json!(several)),
    };
    Some(settings)
}
