//! Reads what a kustomization lists, and the ways in which it could change a topology.

use super::{
    kinds::{GROUP, Kind},
    signs::{self, Subject},
};
use crate::{
    source::Location,
    topology::{
        Given,
        formats::yaml::{Document, Node},
    },
};
use std::path::{Component, Path, PathBuf};

const LISTS_OF_RESOURCES: [&str; 3] = ["resources", "bases", "components"];
const LISTS_OF_PATCHES: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];
const GENERATORS: [&str; 2] = ["configMapGenerator", "secretGenerator"];

pub struct Kustomization {
    pub file: Location,
    pub given: Given,
    /// As [`absolute`] gives it.
    pub folder: PathBuf,
    pub namespace: Option<String>,
    pub entries: Vec<Entry>,
    pub changes: Vec<Change>,
}

/// An entry of `resources`, `bases` or `components`.
pub struct Entry {
    pub line: usize,
    /// It may be an address with a token, so it is never shown.
    pub written: String,
    /// `None` for an address.
    pub path: Option<PathBuf>,
}

pub struct Change {
    pub line: usize,
    /// The key of the kustomization that makes it.
    pub key: &'static str,
    pub target: Target,
}

/// What a change applies to.
pub enum Target {
    /// Resources of the Operator that route, or definitions, wherever they are.
    Topology,
    /// Users or permissions.
    Access(Kind),
    /// Whatever this file names.
    NamedIn(PathBuf),
    /// Resources of this kind, if the kustomization has any.
    Kind(Kind),
    /// ConfigMaps and Secrets, or only the one of this name.
    Holder(Option<String>),
    Anything,
}

impl Kustomization {
    /// `None` if the document is no kustomization. One of Flux's counts for its patches alone.
    pub fn read(node: &Node, file: &Location, given: Given) -> Option<Kustomization> {
        let path = Path::new(&*file.file);
        let version = node.text_at(&["apiVersion"]).unwrap_or_default();
        let is_of_flux = version.starts_with("kustomize.toolkit.fluxcd.io/");
        let is_named_so = path.file_stem().is_some_and(|stem| stem == "kustomization");
        if !is_of_flux && !is_named_so && !version.starts_with("kustomize.config.k8s.io/") {
            return None;
        }
        let node = if is_of_flux { node.get("spec")? } else { node };
        let mut kustomization = Kustomization {
            file: file.clone(),
            given,
            folder: absolute(path).parent()?.to_owned(),
            namespace: node.text_at(&["namespace"]).map(str::to_owned),
            entries: Vec::new(),
            changes: Vec::new(),
        };
        kustomization.read_patches(node);
        if !is_of_flux {
            kustomization.read_entries(node);
            kustomization.read_other_changes(node);
        }
        Some(kustomization)
    }

    fn read_entries(&mut self, node: &Node) {
        for key in LISTS_OF_RESOURCES {
            for item in node.items_at(&[key]) {
                let written = item.text().unwrap_or_default();
                let is_address = written.contains(':') || written.starts_with("github.com/");
                self.entries.push(Entry {
                    line: item.line,
                    written: written.to_owned(),
                    path: (!is_address).then(|| self.resolve(written)),
                });
            }
        }
    }

    fn read_patches(&mut self, node: &Node) {
        for key in LISTS_OF_PATCHES {
            for patch in node.items_at(&[key]) {
                let text = patch.text().or(patch.text_at(&["patch"]));
                let path = patch.text().or(patch.text_at(&["path"]));
                let target = match (patch.get("target"), text, path) {
                    (_, Some(text), _) if sets_only_labels(text) => None,
                    (Some(selector), _, _) => selected(selector),
                    (None, Some(text), _) if text.contains(':') => named_in(text),
                    (None, _, Some(path)) => Some(Target::NamedIn(self.resolve(path))),
                    (None, _, None) => None,
                };
                self.add_change(key, patch, target);
            }
        }
    }

    fn read_other_changes(&mut self, node: &Node) {
        for replacement in node.items_at(&["replacements"]) {
            if replacement.get("path").is_some() {
                self.add_change("replacements", replacement, Some(Target::Anything));
            }
            for target in replacement.items_at(&["targets"]) {
                let selected = target.get("select").and_then(selected);
                self.add_change("replacements", target, selected);
            }
        }
        for key in ["transformers", "vars"] {
            if let Some(first) = node.items_at(&[key]).first() {
                self.add_change(key, first, Some(Target::Anything));
            }
        }
        // Of all the kinds, only a SuperStream takes its name on the broker from `metadata.name`.
        for key in ["namePrefix", "nameSuffix"] {
            if let Some(affix) = node.get(key) {
                self.add_change(key, affix, Some(Target::Kind(Kind::SuperStream)));
            }
        }
        for key in GENERATORS {
            for generator in node.items_at(&[key]) {
                self.add_change(key, generator, generated(generator));
            }
        }
    }

    fn add_change(&mut self, key: &'static str, at: &Node, target: Option<Target>) {
        if let Some(target) = target {
            let line = at.line;
            self.changes.push(Change { line, key, target });
        }
    }

    fn resolve(&self, path: &str) -> PathBuf {
        absolute(&self.folder.join(path))
    }
}

/// What the selector of a patch or a replacement picks. Its `kind` may be a regular expression.
fn selected(selector: &Node) -> Option<Target> {
    let group = selector.text_at(&["group"]).unwrap_or_default();
    let kind = selector.text_at(&["kind"]).unwrap_or_default();
    let is_literal = |text: &str| !text.is_empty() && text.chars().all(char::is_alphanumeric);
    if !group.is_empty() && group != GROUP && !group.contains(['*', '|', '\\']) {
        return None;
    }
    match Kind::named(kind) {
        Some(kind) if kind.is_about_access() => Some(Target::Access(kind)),
        // Other projects have kinds of these names too.
        Some(kind @ (Kind::Policy | Kind::Federation)) if group != GROUP => {
            Some(Target::Kind(kind))
        }
        Some(_) => Some(Target::Topology),
        None if matches!(kind, "ConfigMap" | "Secret") => {
            let name = selector.text_at(&["name"]);
            let name = name.filter(|name| !name.contains(['*', '|', '[', '+']));
            Some(Target::Holder(name.map(str::to_owned)))
        }
        None if is_literal(kind) => None,
        None if group == GROUP => Some(Target::Topology),
        None => Some(Target::Anything),
    }
}

/// The target of a patch that is written as a resource.
fn named_in(patch: &str) -> Option<Target> {
    let document = Document {
        text: patch,
        first_line: 1,
    };
    match signs::subject(document) {
        Subject::Routing => Some(Target::Topology),
        Subject::Access(kind) => Some(Target::Access(kind)),
        Subject::OtherResource | Subject::Unknown => None,
    }
}

/// Whether it is a JSON patch of nothing but labels and annotations.
fn sets_only_labels(patch: &str) -> bool {
    let paths = patch.matches("path:").count() + patch.matches("\"path\"").count();
    let harmless =
        patch.matches("/metadata/labels").count() + patch.matches("/metadata/annotations").count();
    paths > 0 && paths == harmless
}

/// A generator that replaces or merges takes the place of what a base has under its name.
fn generated(generator: &Node) -> Option<Target> {
    if !matches!(generator.text_at(&["behavior"]), Some("replace" | "merge")) {
        return None;
    }
    let mut files = generator.items_at(&["files"]).iter().filter_map(Node::text);
    if files.any(|file| file.split(['=', '/']).any(signs::is_name_of_definitions)) {
        return Some(Target::Topology);
    }
    Some(Target::Holder(
        generator.text_at(&["name"]).map(str::to_owned),
    ))
}

/// The path from the root and without `..`, worked out from its text alone.
pub fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    let from_root = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for component in from_root.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
