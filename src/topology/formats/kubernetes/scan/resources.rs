//! What a scan does with a map that has an `apiVersion` and a `kind`.

use super::{Context, Scan};
use crate::{
    text::nearest,
    topology::formats::{
        kubernetes::{
            Pending,
            clusters::Cluster,
            kinds::{CLUSTER_KIND, CLUSTER_REFERENCE, KINDS, Kind, OTHER_KINDS},
            placeholders,
            problem::{Cause, Problem},
            remark::{Point, Refusal},
            resource::Resource,
            sealed, signs,
        },
        yaml::Node,
    },
};

/// The kinds that hold a chart's values, and so resources that are deployed as they stand.
#[rustfmt::skip]
const KINDS_WITH_VALUES: [&str; 6] = [
    "HelmRelease", "HelmChart", "HelmChartConfig", "Application", "ConfigMap", "Kustomization",
];

/// Whether a resource declares routing through something else than the Topology Operator, such as
/// a Crossplane provider.
fn is_of_another_controller(version: &str, kind: &str) -> bool {
    version.contains("rabbitmq")
        && !signs::is_in_group(version)
        && matches!(kind, "Queue" | "Exchange" | "Binding" | "Policy" | "Shovel")
}

impl Scan<'_> {
    pub(super) fn read_resource(&mut self, version: &str, kind: &str, node: &Node, outer: Context) {
        self.note_missing_separator(kind, node);
        let name = node.text_at(&["metadata", "name"]).unwrap_or_default();
        let context = Context {
            kind: Some(kind),
            namespace: node.text_at(&["metadata", "namespace"]),
            holder: name,
            key: "",
            key_line: node.line,
        };
        if kind.ends_with("List") && node.member("items").is_some() {
            for item in node.items_at(&["items"]) {
                self.walk(item, outer);
            }
        } else if signs::is_in_group(version) && !OTHER_KINDS.contains(&kind) {
            self.read_resource_of_group(kind, node, outer);
        } else if signs::has_template(version) && node.at(&["spec", CLUSTER_REFERENCE]).is_some() {
            self.found
                .problems
                .push(Problem::template(self.at(node.line)));
        } else if is_of_another_controller(version, kind) && node.get("spec").is_some() {
            let version = version.to_owned();
            self.report(node.line, Cause::OtherController { version });
        } else if matches!(kind, "ConfigMap" | "Secret") {
            self.read_holder(node, context);
        } else if sealed::KINDS.contains(&kind) {
            let holder = &self.found.sealed.add_resource(kind, node, &self.file);
            let template = node.at(&["spec", "target", "template", "data"]);
            let template = template.or(node.at(&["spec", "template", "data"]));
            self.walk_members_of(template, Context { holder, ..context });
        } else if kind != "CustomResourceDefinition" {
            if kind == CLUSTER_KIND {
                self.found.clusters.extend(Cluster::read(node, &self.file));
            }
            for (key, member) in node.members().filter(|(key, _)| *key != "metadata") {
                let key_line = member.line;
                self.walk(
                    &member.value,
                    Context {
                        key,
                        key_line,
                        ..context
                    },
                );
            }
        }
    }

    /// Two resources with no `---` between them are one map, in which the last of each key holds.
    fn note_missing_separator(&mut self, kind: &str, node: &Node) {
        let mut repeated = node.repeated_keys().iter();
        if let Some(repeated) = repeated.find(|repeated| repeated.key == "kind")
            && repeated.lost.text().and_then(Kind::named).is_some()
        {
            let name = node.text_at(&["metadata", "name"]).unwrap_or_default();
            let location = self.at(repeated.line);
            self.found
                .add_remark(location, kind, name, Point::SeparatorMissing);
        }
    }

    fn read_resource_of_group(&mut self, kind: &str, node: &Node, outer: Context) {
        let is_nested = !outer.key.is_empty();
        if is_nested && node.get("spec").is_none() {
            // It only refers to a resource, as the target of a patch does.
            return;
        }
        if let Some(outer_kind) = outer.kind.filter(|kind| !KINDS_WITH_VALUES.contains(kind)) {
            let kind = outer_kind.to_owned();
            return self.report(node.line, Cause::MadeInCluster { kind });
        }
        match Kind::named(kind) {
            Some(kind) => self.read_operator_resource(kind, node),
            None if signs::has_template(kind) => {
                self.found
                    .problems
                    .push(Problem::template(self.at(node.line)));
            }
            None => {
                let mut known = KINDS.into_iter();
                let meant = known.find(|known| known.name().eq_ignore_ascii_case(kind));
                let meant = meant.or_else(|| Kind::named(nearest(kind, KINDS.map(Kind::name))?));
                let name = node.text_at(&["metadata", "name"]).unwrap_or_default();
                let point = Point::Refused(Refusal::UnknownKind { meant });
                self.found.add_remark(self.at(node.line), kind, name, point);
            }
        }
    }

    pub(super) fn read_operator_resource(&mut self, kind: Kind, node: &Node) {
        let node = &match self.fixed_line {
            Some(line) => node.at_line(line),
            None => node.clone(),
        };
        if !kind.is_about_access() {
            self.found.routing_count += 1;
        }
        let parts = [
            node.get("spec"),
            node.at(&["metadata", "name"]),
            node.at(&["metadata", "namespace"]),
        ];
        let find = |is_wanted: fn(&str) -> bool| {
            let mut present = parts.iter().flatten();
            Some(present.find_map(|part| part.find_text(&is_wanted))?.line)
        };
        let problem = match (find(signs::has_template), find(signs::is_encrypted)) {
            (Some(line), _) => Some(Problem::template(self.at(line))),
            (None, Some(line)) => Some(Problem::sops(self.at(line))),
            (None, None) => None,
        };
        match problem {
            Some(problem) if kind.is_about_access() => {
                self.found.add_unread_access(kind, problem.location);
            }
            Some(problem) => self.found.problems.push(problem),
            None if find(|text| placeholders::first_name(text).is_some()).is_some() => {
                self.found.resources.push(Pending::WithPlaceholders {
                    kind,
                    node: node.clone(),
                    file: self.file.clone(),
                });
            }
            None => {
                let resource = Resource::read(kind, node, &self.file);
                self.found.resources.push(Pending::Read(resource));
            }
        }
    }
}
