//! Goes through the documents of one file, and takes from them all that bears on a topology.

mod resources;
mod texts;

use super::{
    Manifests,
    kinds::{CLUSTER_REFERENCE, Kind},
    kustomize::Kustomization,
    problem::{Cause, Problem},
    remark::Point,
    signs::{self, Subject},
};
use crate::{
    source::Location,
    topology::{
        Given,
        formats::yaml::{self, Document, Node, SyntaxError},
    },
};

pub struct Scan<'m> {
    found: &'m mut Manifests,
    file: Location,
    given: Given,
    parser: yaml::Parser,
    nested_texts: usize,
    /// Where all is said to be, while a text is read whose lines are not those of the file.
    fixed_line: Option<usize>,
}

/// Where a value stands.
#[derive(Clone, Copy, Default)]
struct Context<'n> {
    /// The kind of the resource. `None` in a file of values.
    kind: Option<&'n str>,
    namespace: Option<&'n str>,
    /// The name of the ConfigMap or Secret, or else the key above `key`.
    holder: &'n str,
    key: &'n str,
    key_line: usize,
}

impl<'m> Scan<'m> {
    pub fn new(found: &'m mut Manifests, file: Location, given: Given) -> Scan<'m> {
        Scan {
            found,
            file,
            given,
            parser: yaml::Parser::default(),
            nested_texts: 0,
            fixed_line: None,
        }
    }

    pub fn read(&mut self, text: Document) {
        // A template's `if` or `range` can stand in another document than the one that it governs.
        let mut open_template = None;
        for document in text.split() {
            let routing_before = self.found.routing_count;
            match self.parser.parse(document) {
                Ok(trees) => {
                    for tree in &trees {
                        self.read_document(tree);
                    }
                }
                Err(error) => {
                    self.read_broken(document, error);
                    open_template = open_template.or_else(|| signs::unclosed_block_line(document));
                }
            }
            if self.found.routing_count > routing_before
                && let Some(line) = open_template.or_else(|| signs::ytt_line(document))
            {
                self.found.problems.push(Problem::template(self.at(line)));
            }
        }
    }

    fn at(&self, line: usize) -> Location {
        self.file.at_line(self.fixed_line.unwrap_or(line))
    }

    fn report(&mut self, line: usize, cause: Cause) {
        let location = self.at(line);
        self.found.problems.push(Problem { location, cause });
    }

    fn read_broken(&mut self, document: Document, error: SyntaxError) {
        let template = signs::template_line(document);
        let is_past_a_limit = matches!(
            error.cause,
            yaml::Cause::TooDeep | yaml::Cause::TooMuchAliased
        );
        let is_named = self.given == Given::ByName && self.nested_texts == 0;
        match (signs::subject(document), template) {
            (Subject::Access(kind), Some(line)) => {
                self.found.add_unread_access(kind, self.at(line))
            }
            (Subject::Routing, Some(line)) if !is_past_a_limit => {
                self.found.problems.push(Problem::template(self.at(line)));
            }
            (Subject::Routing | Subject::Access(_), _) => {
                self.report(error.line, Cause::Syntax(error.cause))
            }
            _ if is_named && is_past_a_limit => self.report(error.line, Cause::Syntax(error.cause)),
            (Subject::Unknown, None) if is_named => {
                self.report(error.line, Cause::Syntax(error.cause))
            }
            _ => {}
        }
    }

    fn read_document(&mut self, node: &Node) {
        if node
            .get("asyncapi")
            .is_some_and(|version| version.text().is_some())
        {
            if self.given == Given::ByName {
                self.report(node.line, Cause::AsyncApi);
            }
            return;
        }
        if self.nested_texts == 0
            && let Some(kustomization) = Kustomization::read(node, &self.file, self.given)
        {
            self.found.kustomizations.push(kustomization);
        }
        let is_encrypted = node.text_at(&["kind"]).is_some_and(signs::is_encrypted);
        if is_encrypted && node.at(&["spec", CLUSTER_REFERENCE]).is_some() {
            return self.found.problems.push(Problem::sops(self.at(node.line)));
        }
        self.walk(node, Context::default());
    }

    fn walk(&mut self, node: &Node, context: Context) {
        if let Some(scalar) = node.scalar() {
            return self.read_text(&scalar.text, self.placement(node, context), context);
        }
        for item in node.items() {
            let key_line = item.line;
            self.walk(
                item,
                Context {
                    key_line,
                    ..context
                },
            );
        }
        match (node.text_at(&["apiVersion"]), node.text_at(&["kind"])) {
            (Some(version), Some(kind)) => self.read_resource(version, kind, node, context),
            (None, Some(kind))
                if node.at(&["spec", CLUSTER_REFERENCE]).is_some() && context.key.is_empty() =>
            {
                if let Some(kind) = Kind::named(kind) {
                    self.read_operator_resource(kind, node);
                }
            }
            _ => self.walk_members(node, context),
        }
    }

    fn walk_members(&mut self, node: &Node, outer: Context) {
        if matches!(outer.key, "loadDefinition" | "definitions")
            && let Some(secret) = node.text_at(&["existingSecret"])
        {
            self.found.sealed.note_loaded_secret(secret);
        }
        if outer.key == "definitions" && has_topology_as_values(node) {
            let file = self.file.file.to_string();
            self.report(outer.key_line, Cause::ChartValues { file });
        }
        let embedded_before = self.found.embedded.len();
        for (key, member) in node.members() {
            let context = Context {
                holder: outer.key,
                key,
                key_line: member.line,
                ..outer
            };
            self.walk(&member.value, context);
        }
        if self.found.embedded.len() > embedded_before
            && let Some(enabled) = node.at(&["loadDefinition", "enabled"])
            && enabled.to_json() == false
        {
            let location = self.at(enabled.line);
            self.found
                .add_remark(location, "values", "", Point::DefinitionsNotLoaded);
        }
    }
}

/// Some charts take the sections of definitions as values of their own, and make JSON of them.
fn has_topology_as_values(definitions: &Node) -> bool {
    ["exchanges", "queues", "bindings", "policies"]
        .into_iter()
        .filter_map(|section| definitions.get(section))
        .any(|section| {
            let fields = ["vhost", "durable", "routing_key", "apply-to"];
            let has_field = |entry: &Node| fields.iter().any(|field| entry.get(field).is_some());
            section.items().iter().any(has_field)
                || section
                    .text()
                    .is_some_and(|text| text.contains("\"vhost\""))
        })
}
