//! One module: the declarations in the files of one folder.

use super::Source;
use crate::topology::formats::terraform::operator;
use crate::{
    source::{self, FileKind, Files, FolderEntry, Location},
    topology::formats::terraform::{
        is_module_file,
        limits::MAX_FILE_BYTES,
        syntax::{self, Block, Body, Expr},
        value::{Cause, Reason, Text},
    },
};
use anyhow::Result;
use serde_json::Value as Json;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

/// The provider's resources start with this.
const TYPE_PREFIX: &str = "rabbitmq_";

#[derive(Default)]
pub struct Module {
    pub folder: PathBuf,
    pub files: Vec<String>,
    /// In the order of the files.
    pub declarations: Vec<Declaration>,
    positions: HashMap<String, usize>,
    /// What `required_providers` says of `rabbitmq`.
    pub provider_source: Option<ProviderSource>,
    /// Whether it requires or configures the RabbitMQ provider.
    pub names_provider: bool,
    pub unreadable_files: Vec<UnreadableFile>,
}

pub struct ProviderSource {
    pub address: Text,
    pub location: Location,
}

pub struct UnreadableFile {
    /// It starts with the place.
    pub message: String,
    /// Whether what can be seen of it may declare a topology, or call a module that does.
    pub is_suspect: bool,
}

pub struct Declaration {
    /// As an expression refers to it: `var.x`, `module.x`, `data.TYPE.x`. An output is `output.x`.
    pub address: String,
    pub location: Location,
    pub what: Declared,
    /// Empty for a local value.
    pub body: Body,
    /// Why the body is not the whole truth, as when a file overrides it.
    pub obstacle: Option<Rc<Reason>>,
}

pub enum Declared {
    Variable,
    /// `None` in the JSON syntax.
    Local(Option<Expr>),
    Output,
    Resource {
        mode: Mode,
        type_name: Text,
    },
    Call(Source),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Managed,
    Data,
}

/// What kind of file a declaration is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Plain,
    JsonSyntax,
    Override,
}

impl Declaration {
    fn new(address: String, what: Declared, location: &Location) -> Declaration {
        Declaration {
            address,
            location: location.clone(),
            what,
            body: Body::default(),
            obstacle: None,
        }
    }

    /// What a block of this kind declares, without its body.
    fn of_block(
        kind: &str,
        labels: &[&str],
        source: Option<&str>,
        location: &Location,
    ) -> Option<Declaration> {
        let resource = |mode, type_name: &str| Declared::Resource {
            mode,
            type_name: type_name.into(),
        };
        let what = match (kind, labels) {
            ("variable", [_]) => Declared::Variable,
            ("output", [_]) => Declared::Output,
            ("module", [_]) => Declared::Call(Source::of(source.unwrap_or_default())),
            ("resource", [of, _]) => resource(Mode::Managed, of),
            ("data" | "ephemeral", [of, _]) => resource(Mode::Data, of),
            _ => return None,
        };
        let name = labels.join(".");
        let address = match kind {
            "resource" => name,
            "variable" => format!("var.{name}"),
            _ => format!("{kind}.{name}"),
        };
        Some(Declaration::new(address, what, location))
    }

    /// Whether it is a resource or a data source of the RabbitMQ provider.
    pub fn is_on_a_broker(&self) -> bool {
        match &self.what {
            Declared::Resource { type_name, .. } => type_name.starts_with(TYPE_PREFIX),
            _ => false,
        }
    }

    /// The last part of its address.
    pub fn name(&self) -> &str {
        self.address.rsplit('.').next().unwrap_or_default()
    }
}

impl Module {
    /// A file that cannot be read is no error yet, since the module may have nothing to do with
    /// RabbitMQ.
    pub fn read(folder: &Path, files: &dyn Files) -> Result<Module> {
        let mut module = Module {
            folder: folder.to_owned(),
            ..Module::default()
        };
        for entry in module_files(files.list(folder)?) {
            let file = Location::of_file(&entry.path.display().to_string());
            module.files.push(file.file.to_string());
            let text = match entry.kind {
                FileKind::File => read_text(files, &entry.path),
                _ => Err(format!("{file} is no file, or a link that leads nowhere")),
            };
            match text {
                Ok(text) => module.add_file(&entry.name, &text, &file),
                Err(message) => module.unreadable_files.push(UnreadableFile {
                    message,
                    is_suspect: true,
                }),
            }
        }
        Ok(module)
    }

    pub fn position(&self, address: &str) -> Option<usize> {
        self.positions.get(address).copied()
    }

    /// Whether its own files declare something on a broker, or may.
    pub fn may_declare_topology(&self) -> bool {
        self.declarations.iter().any(Declaration::is_on_a_broker)
            || self.unreadable_files.iter().any(|file| file.is_suspect)
    }

    fn add_file(&mut self, name: &str, text: &str, file: &Location) {
        if let Some(message) = operator::refusal(text, file) {
            self.unreadable_files.push(UnreadableFile {
                message,
                is_suspect: true,
            });
        }
        let is_json = name.ends_with(".json");
        let origin = if is_override(name) {
            Origin::Override
        } else if is_json {
            Origin::JsonSyntax
        } else {
            Origin::Plain
        };
        let added = if is_json {
            self.add_json(text, file, origin)
        } else {
            self.add_hcl(text, file, origin)
        };
        if let Err(message) = added {
            let calls_a_module = text.contains("module \"") && text.contains("./");
            self.unreadable_files.push(UnreadableFile {
                message,
                is_suspect: text.contains(TYPE_PREFIX) || calls_a_module,
            });
        }
    }

    fn add_hcl(&mut self, text: &str, file: &Location, origin: Origin) -> Result<(), String> {
        let body = syntax::parse_body(text, file).map_err(|error| error.to_string())?;
        for block in body.blocks {
            self.add_block(block, origin);
        }
        Ok(())
    }

    fn add_block(&mut self, block: Block, origin: Origin) {
        let labels: Vec<&str> = block.labels.iter().map(|label| &**label).collect();
        match (&*block.kind, &labels[..]) {
            ("terraform", _) => self.note_required_providers(&block.body),
            ("provider", ["rabbitmq"]) => self.names_provider = true,
            ("locals", _) => {
                for local in block.body.attributes {
                    let location = local.value.location.clone();
                    let what = Declared::Local(Some(local.value));
                    let address = format!("local.{}", local.name);
                    self.add(Declaration::new(address, what, &location), origin);
                }
            }
            (kind, labels) => {
                let source = block.body.attribute("source").and_then(Expr::as_word);
                let source = source.map(|source| &**source);
                if let Some(mut declared) =
                    Declaration::of_block(kind, labels, source, &block.location)
                {
                    declared.body = block.body;
                    self.add(declared, origin);
                }
            }
        }
    }

    fn note_required_providers(&mut self, settings: &Body) {
        let blocks = settings.blocks.iter();
        for block in blocks.filter(|block| &*block.kind == "required_providers") {
            for provider in &block.body.attributes {
                let mut items = provider.value.items().iter();
                let source =
                    items.find(|item| item.key.as_word().is_some_and(|key| &**key == "source"));
                let address = source.and_then(|source| source.value.as_word());
                let address = address.map(|address| &**address);
                self.note_required_provider(&provider.name, address, &provider.value.location);
            }
        }
    }

    fn note_required_provider(&mut self, name: &str, address: Option<&str>, location: &Location) {
        if name != "rabbitmq" && !address.is_some_and(|address| address.ends_with("/rabbitmq")) {
            return;
        }
        self.names_provider = true;
        if let Some(address) = address {
            self.provider_source = Some(ProviderSource {
                address: address.into(),
                location: location.clone(),
            });
        }
    }

    /// Takes only the names of what the file declares, so that a use of one can be refused.
    fn add_json(&mut self, text: &str, file: &Location, origin: Origin) -> Result<(), String> {
        let json: Json = serde_json::from_str(text)
            .map_err(|error| format!("{}: not valid JSON", file.at_line(error.line())))?;
        let mut found = Vec::new();
        for (kind, section) in members(&json) {
            for (name, inner) in members(section) {
                match (kind, name) {
                    ("provider", _) => self.note_required_provider(name, None, file),
                    ("terraform", "required_providers") => {
                        for (name, provider) in members(inner) {
                            self.note_required_provider(name, provider["source"].as_str(), file);
                        }
                    }
                    ("locals", _) => {
                        let address = format!("local.{name}");
                        found.push(Declaration::new(address, Declared::Local(None), file));
                    }
                    ("resource" | "data", _) => {
                        for (label, _) in members(inner) {
                            found.extend(Declaration::of_block(kind, &[name, label], None, file));
                        }
                    }
                    _ => {
                        let source = members(inner).find(|(key, _)| *key == "source");
                        let source = source.and_then(|(_, source)| source.as_str());
                        found.extend(Declaration::of_block(kind, &[name], source, file));
                    }
                }
            }
        }
        for declared in found {
            self.add(declared, origin);
        }
        Ok(())
    }

    fn add(&mut self, mut declared: Declaration, origin: Origin) {
        let address = declared.address.clone();
        let earlier = self.position(&address);
        let cause = match origin {
            Origin::Override => Some(Cause::Overridden(address.clone())),
            _ if earlier.is_some() => Some(Cause::Duplicate(address.clone())),
            Origin::JsonSyntax => Some(Cause::JsonSyntax(address.clone())),
            Origin::Plain => None,
        };
        declared.obstacle = cause.map(|cause| Reason::at(cause, &declared.location));
        match earlier {
            None => _ = self.positions.insert(address, self.declarations.len()),
            Some(earlier) => {
                self.declarations[earlier].obstacle = declared.obstacle.clone();
                // A second source for a module may have a topology that the first has not.
                let has_source = match &declared.what {
                    Declared::Call(Source::Remote(address)) => !address.is_empty(),
                    other => matches!(other, Declared::Call(_)),
                };
                if !has_source {
                    return;
                }
            }
        }
        self.declarations.push(declared);
    }
}

/// In the JSON syntax a list of objects stands for one object with all their members.
fn members(json: &Json) -> impl Iterator<Item = (&str, &Json)> {
    let objects = json
        .as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice);
    let members = objects.iter().filter_map(Json::as_object).flatten();
    members.map(|(key, value)| (key.as_str(), value))
}

/// The files that Terraform reads, overrides last. OpenTofu takes `x.tofu` in place of `x.tf`.
fn module_files(mut entries: Vec<FolderEntry>) -> Vec<FolderEntry> {
    entries.retain(|entry| {
        entry.kind != FileKind::Folder
            && is_module_file(&entry.name)
            && !entry.name.starts_with('.')
    });
    let mut replaced = Vec::new();
    for entry in &entries {
        if let Some((stem, ending @ ("" | ".json"))) = entry.name.rsplit_once(".tofu") {
            replaced.push(format!("{stem}.tf{ending}"));
        }
    }
    entries.retain(|entry| !replaced.contains(&entry.name));
    entries.sort_by_key(|entry| is_override(&entry.name));
    entries
}

fn is_override(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// The error is a whole message.
pub fn read_text(files: &dyn Files, path: &Path) -> Result<String, String> {
    let bytes = files.read(path, MAX_FILE_BYTES);
    let bytes = bytes.map_err(|error| error.to_string())?;
    source::decode(bytes).map_err(|why| format!("{}: {why}", path.display()))
}
