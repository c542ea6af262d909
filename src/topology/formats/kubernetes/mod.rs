//! Reads Kubernetes YAML: Topology Operator resources, and definitions inside other documents.
//!
//! `scan` goes through each file as it is added. Once all are there, `overlays`, `sealed` and
//! `repeats` tell whether they are the whole of one topology, and `declare` does as the Operator would.

mod actions;
mod clusters;
mod declare;
mod embedded;
mod kinds;
mod kustomize;
mod overlays;
mod placeholders;
mod problem;
mod remark;
mod repeats;
mod resource;
mod scan;
mod sealed;
mod secrets;
mod signs;

pub use kinds::Kind;
pub use remark::{KubernetesRemark, Point, Refusal, Wanted};

use super::yaml::{Document, Node};
use crate::{
    source::{self, Location},
    topology::{Definitions, Given, Remark, RemarkKind, Vars},
};
use anyhow::Result;
use clusters::Cluster;
use embedded::Embedded;
use kustomize::Kustomization;
use overlays::Overlays;
use problem::{Cause, Problem};
use resource::Resource;
use scan::Scan;
use sealed::SealedSecrets;
use secrets::Secrets;
use signs::Subject;
use std::collections::BTreeSet;

/// How many streams the SuperStreams of one topology may expand to.
const MAX_PARTITIONS: i64 = 100_000;

/// What has been taken from the documents so far. A resource can refer to one in another file.
#[derive(Default)]
pub struct Manifests {
    files: Vec<Location>,
    resources: Vec<Pending>,
    embedded: Vec<Embedded>,
    /// How many of `resources` and `embedded` could affect routing.
    routing_count: usize,
    secrets: Secrets,
    sealed: SealedSecrets,
    clusters: Vec<Cluster>,
    kustomizations: Vec<Kustomization>,
    /// The places of users and permissions that could not be read.
    unread_access: Vec<Location>,
    /// The remarks that belong to none of `resources`.
    remarks: Vec<Remark>,
    problems: Vec<Problem>,
}

enum Pending {
    Read(Resource),
    /// It cannot be read until the values of the placeholders are known.
    WithPlaceholders {
        kind: Kind,
        node: Node,
        file: Location,
    },
}

impl Manifests {
    /// Takes a file of YAML, or of Kubernetes resources as JSON.
    pub fn add(&mut self, file: &str, bytes: Vec<u8>, given: Given) -> Result<()> {
        let file = Location::of_file(file);
        self.files.push(file.clone());
        let first_line = 1;
        match source::decode(bytes.clone()) {
            Ok(text) => Scan::new(self, file, given).read(Document {
                text: &text,
                first_line,
            }),
            Err(why) => {
                let text = &String::from_utf8_lossy(&bytes).replace('\0', "");
                let subject = signs::subject(Document { text, first_line });
                if given == Given::ByName
                    || matches!(subject, Subject::Routing | Subject::Access(_))
                {
                    self.problems.push(Problem {
                        location: file,
                        cause: Cause::Encoding(why.to_string()),
                    });
                }
            }
        }
        Ok(())
    }

    /// One part for each cluster reference, and one for each embedded definitions file.
    pub fn finish(mut self, vars: &Vars) -> Result<Vec<Definitions>> {
        let mut resources = self.fill_placeholders(vars);
        self.apply_kustomizations(&mut resources);
        self.problems.extend(find_too_many_partitions(&resources));
        let sealed = std::mem::take(&mut self.sealed);
        self.problems.extend(sealed.into_problems(&self.embedded));
        // An overlay's patches repeat its base, which is then no problem of its own.
        problem::require_none(std::mem::take(&mut self.problems))?;

        let mut problems = embedded::find_replaced(&self.embedded);
        let mut parts = Vec::new();
        for resource in &mut resources {
            clusters::check_namespace(resource, &self.clusters);
        }
        for (broker, mut resources) in clusters::by_broker(resources) {
            match repeats::check(&mut resources) {
                Ok(()) => parts.push(declare::declare(broker, resources, &self.secrets, vars)),
                Err(problem) => problems.push(problem),
            }
        }
        problem::require_none(problems)?;
        for embedded in std::mem::take(&mut self.embedded) {
            parts.push(embedded.parse(vars)?);
        }
        parts.push(self.into_loose_part());
        Ok(parts)
    }

    fn add_remark(&mut self, location: Location, kind: &str, name: &str, point: Point) {
        self.remarks.push(Remark {
            location,
            object: None,
            vhost: None,
            kind: RemarkKind::Kubernetes(KubernetesRemark {
                kind: kind.to_owned(),
                name: name.to_owned(),
                point,
            }),
        });
    }

    fn add_unread_access(&mut self, kind: Kind, location: Location) {
        self.unread_access.push(location.clone());
        self.add_remark(location, kind.name(), "", Point::AccessUnread);
    }

    fn fill_placeholders(&mut self, vars: &Vars) -> Vec<Resource> {
        let mut resources = Vec::with_capacity(self.resources.len());
        for pending in std::mem::take(&mut self.resources) {
            match pending {
                Pending::Read(resource) => resources.push(resource),
                Pending::WithPlaceholders { kind, node, file } => {
                    let node = node.with_text(&|text| placeholders::fill(text, vars));
                    match placeholders::find_unfilled(kind, &node, &file) {
                        None => resources.push(Resource::read(kind, &node, &file)),
                        Some(problem) if kind.is_about_access() => {
                            self.add_unread_access(kind, problem.location);
                        }
                        Some(problem) => self.problems.push(problem),
                    }
                }
            }
        }
        resources
    }

    /// Gives resources the namespace of their kustomization. Any other change is a problem.
    fn apply_kustomizations(&mut self, resources: &mut Vec<Resource>) {
        if self.kustomizations.is_empty() {
            return;
        }
        let verdict =
            Overlays::new(&self.kustomizations, &self.files, resources, &self.embedded).judge();
        self.problems.extend(verdict.problems);
        for (kind, location) in verdict.changed_access {
            self.add_unread_access(kind, location);
        }
        resources.retain(|resource| !verdict.patch_files.contains(&resource.location.file));
        for resource in resources {
            if let Some(namespace) = verdict.namespaces.get(&resource.location.file) {
                resource.namespace = Some(namespace.clone());
            }
        }
        // A patch may give a cluster the annotation that allows other namespaces.
        self.clusters.clear();
    }

    /// The part for what belongs to no broker.
    fn into_loose_part(self) -> Definitions {
        let mut part = Definitions::default();
        let files = self
            .unread_access
            .iter()
            .map(|place| place.file.to_string());
        part.files = Vec::from_iter(BTreeSet::from_iter(files));
        part.users.unread = self.unread_access;
        part.remarks = self.remarks;
        part
    }
}

fn find_too_many_partitions(resources: &[Resource]) -> Option<Problem> {
    let mut total = 0_i64;
    for resource in resources {
        if resource.kind == Kind::SuperStream && !resource.is_refused() {
            total = total.saturating_add(resource.partitions().max(0));
            if total > MAX_PARTITIONS {
                return Some(Problem {
                    location: resource.location.clone(),
                    cause: Cause::TooManyPartitions(MAX_PARTITIONS),
                });
            }
        }
    }
    None
}
