//! What a scan does with a text value, which may be definitions or further YAML.

use super::{Context, Scan};
use crate::{
    source,
    topology::{
        Remark, RemarkKind,
        formats::{
            definitions::{Resemblance, resemblance},
            kubernetes::{
                embedded::{Embedded, Placement},
                problem::{Cause, Problem},
                secrets, signs,
            },
            yaml::{Document, Node, Style},
        },
    },
};

/// The keys under which charts and their installers take YAML as text.
#[rustfmt::skip]
const KEYS_OF_YAML: [&str; 9] = [
    "extraDeploy", "extraObjects", "extraManifests", "extraResources", "templates",
    "values", "valuesContent", "values.yaml", "values.yml",
];

/// How deep YAML is followed into the text values of other YAML.
const MAX_NESTED_TEXTS: usize = 3;

impl Scan<'_> {
    /// A ConfigMap or a Secret.
    pub(super) fn read_holder(&mut self, node: &Node, context: Context) {
        let [plain, encoded] = if context.kind == Some("Secret") {
            self.found.secrets.add(node, &self.file);
            ["stringData", "data"]
        } else {
            ["data", "binaryData"]
        };
        self.walk_members_of(node.get(plain), context);
        for (key, member) in node.get(encoded).into_iter().flat_map(Node::members) {
            if let Some(text) = member.value.text()
                && node.at(&[plain, key]).is_none()
            {
                let key_line = member.line;
                self.read_base64(
                    text,
                    Context {
                        key,
                        key_line,
                        ..context
                    },
                );
            }
        }
    }

    /// Unlike `walk_members`, it leaves the holder as it is.
    pub(super) fn walk_members_of(&mut self, data: Option<&Node>, context: Context) {
        for (key, member) in data.into_iter().flat_map(Node::members) {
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

    fn read_base64(&mut self, encoded: &str, context: Context) {
        let location = self.at(context.key_line);
        let Some(bytes) = secrets::base64_bytes(encoded) else {
            let problem = self.why_unreadable(encoded, context).unwrap_or(Problem {
                location,
                cause: Cause::NotBase64,
            });
            return self
                .found
                .sealed
                .add_value(context.holder, context.key, problem);
        };
        let text = source::decode(bytes.clone())
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
        if is_json_object(&text) {
            self.read_json(&text, bytes, Placement::At(location), context);
        } else {
            self.read_text(&text, Placement::At(location), context);
        }
    }

    pub(super) fn placement(&self, node: &Node, context: Context) -> Placement {
        let is_block = node
            .scalar()
            .is_some_and(|scalar| scalar.style == Style::Literal);
        if is_block && self.fixed_line.is_none() {
            Placement::After(self.at(node.line))
        } else {
            Placement::At(self.at(context.key_line))
        }
    }

    pub(super) fn read_text(&mut self, text: &str, lines: Placement, context: Context) {
        if KEYS_OF_YAML.contains(&context.key) && text.contains('\n') {
            return self.read_nested_yaml(text, &lines);
        }
        if is_json_object(text) && self.read_json(text, text.into(), lines, context) {
            return;
        }
        if text.contains("definitions") {
            self.found.sealed.note_loaded_files(text);
        }
        let is_a_file =
            context.key.ends_with(".json") || matches!(context.kind, Some("Secret" | "ConfigMap"));
        if (is_a_file || signs::is_encrypted(text))
            && let Some(problem) = self.why_unreadable(text, context)
        {
            self.found
                .sealed
                .add_value(context.holder, context.key, problem);
        }
    }

    /// The problem that it would be if this value stood for definitions.
    fn why_unreadable(&self, text: &str, context: Context) -> Option<Problem> {
        let location = self.at(context.key_line);
        let text = text.trim();
        if signs::is_encrypted(text) {
            Some(Problem::sops(location))
        } else if text.starts_with("{{")
            || text.starts_with("${")
            || signs::is_secret_reference(text)
        {
            Some(Problem::template(location))
        } else {
            None
        }
    }

    fn read_nested_yaml(&mut self, text: &str, lines: &Placement) {
        if self.nested_texts == MAX_NESTED_TEXTS {
            return;
        }
        let outer_fixed_line = self.fixed_line;
        if let Placement::At(location) = lines {
            self.fixed_line = location.line;
        }
        let first_line = lines.of_line(1).line.unwrap_or(1);
        self.nested_texts += 1;
        self.read(Document { text, first_line });
        self.nested_texts -= 1;
        self.fixed_line = outer_fixed_line;
    }

    /// Returns whether the text was definitions, or looked like them.
    fn read_json(&mut self, text: &str, json: Vec<u8>, lines: Placement, context: Context) -> bool {
        let location = self.at(context.key_line);
        let mut embedded = Embedded {
            holder: context.holder.to_owned(),
            namespace: context.namespace.map(str::to_owned),
            key: context.key.to_owned(),
            lines,
            json,
            first_action: None,
            first_control: None,
        };
        let masking = embedded.mask_actions(text);
        let found = match embedded.first_action {
            Some(_) => resemblance(&String::from_utf8_lossy(&embedded.json)),
            None => resemblance(text),
        };
        let is_named_so = signs::is_name_of_definitions(context.key);
        match (found, masking) {
            (Resemblance::Definitions, Ok(())) => {
                self.found.routing_count += 1;
                self.found.embedded.push(embedded);
            }
            (Resemblance::Definitions, Err(problem)) => self.found.problems.push(problem),
            (_, Err(problem)) if is_named_so => self.found.problems.push(problem),
            (Resemblance::Lookalike, _) => self.found.remarks.push(Remark {
                location,
                object: None,
                vhost: None,
                kind: RemarkKind::NotDefinitions,
            }),
            (Resemblance::Unrelated, _) => return false,
        }
        true
    }
}

/// Whether the text could be a JSON object with keys. It may start with a comment.
fn is_json_object(text: &str) -> bool {
    let mut lines = text
        .lines()
        .map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
    let first =
        lines.find(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"));
    first.is_some_and(|line| line.starts_with('{')) && text.contains('"')
}
