//! Gathers files and folders of any format, and gives each to its reader.

mod folder;
mod format;
mod template;

use super::{
    Definitions, MAX_BYTES, Remark, RemarkKind, Vars,
    formats::{
        definitions::{self, Resemblance},
        kubernetes::Manifests,
        terraform::{self, Moment},
    },
};
use crate::{
    error,
    progress::say,
    source::{self, Files, Location, STDIN, STDIN_NAME},
    text::some_of,
};
use anyhow::Result;
use folder::FoundFile;
use format::Format;
use std::{
    collections::HashSet,
    path::{Component, Path, PathBuf},
};

const WHAT_IS_READ: &str = "expected definitions JSON, Topology Operator resources, a ConfigMap, \
     Secret or chart values with definitions, Terraform, or a recording. A Helm chart or a \
     kustomize overlay must be rendered first, as in `helm template CHART | routeproof lint -`";

const RENDER_IT: &str = "Render it first, as in `helm template CHART | routeproof lint -`";

/// How a file came to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    /// The user named it, so it is an error if it cannot be read.
    ByName,
    /// It lies in a folder that the user named, among files that have nothing to do with RabbitMQ.
    InFolder,
}

/// The sources of one topology that have been added so far.
pub struct Sources<'a> {
    files: &'a dyn Files,
    vars: &'a Vars,
    moment: Moment,
    /// The identities of the files and folders that were read. Each is read once.
    seen: HashSet<PathBuf>,
    parts: Vec<Definitions>,
    manifests: Manifests,
    terraform_modules: Vec<PathBuf>,
    remarks: Vec<Remark>,
    named_folders: Vec<PathBuf>,
    named_yaml_files: Vec<String>,
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a dyn Files, vars: &'a Vars, moment: Moment) -> Sources<'a> {
        Sources {
            files,
            vars,
            moment,
            seen: HashSet::new(),
            parts: Vec::new(),
            manifests: Manifests::default(),
            terraform_modules: Vec::new(),
            remarks: Vec::new(),
            named_folders: Vec::new(),
            named_yaml_files: Vec::new(),
        }
    }

    /// Adds what was read elsewhere, as from a management API.
    pub fn add_definitions(&mut self, definitions: Definitions) {
        self.parts.push(definitions);
    }

    /// Adds a file that the user named, or stdin. A `.tf` file stands for its module.
    pub fn add_file(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        if path == Path::new(STDIN) {
            return self.add_named(STDIN_NAME, bytes);
        }
        let name = path.display().to_string();
        if terraform::is_module_file(&name) {
            let module = without_dots(path.parent().unwrap_or(Path::new("")));
            self.named_folders.push(module.clone());
            self.add_terraform_module(module);
        } else if self.seen.insert(self.files.identity(path)) {
            self.add_named(&name, bytes)?;
        }
        Ok(())
    }

    pub fn add_folder(&mut self, path: &Path) -> Result<()> {
        let path = without_dots(path);
        let contents = folder::contents(self.files, &path, &mut self.seen)?;
        for module in contents.terraform_modules {
            self.add_terraform_module(module);
        }
        for file in contents.files {
            if self.seen.insert(self.files.identity(&file.path)) {
                self.add_found(&file)?;
            }
        }
        self.named_folders.push(path);
        Ok(())
    }

    /// What each source declares, not merged yet. There is at least one part.
    pub fn finish(mut self) -> Result<Vec<Definitions>> {
        let manifests = std::mem::take(&mut self.manifests);
        self.parts.extend(manifests.finish(self.vars)?);
        if !self.terraform_modules.is_empty() {
            let modules = &self.terraform_modules;
            self.parts
                .extend(terraform::read_folders(modules, self.files, self.vars)?);
        }
        // A part without files has only remarks, about what was passed over.
        for mut part in self.parts.extract_if(.., |part| part.files.is_empty()) {
            self.remarks.append(&mut part.remarks);
        }
        self.require_a_topology_in_each()?;
        if self.parts.is_empty() {
            return Err(error::bad_input(format!("no topology; {WHAT_IS_READ}")));
        }
        if !self.remarks.is_empty() {
            self.parts.push(Definitions {
                remarks: self.remarks,
                ..Definitions::default()
            });
        }
        Ok(self.parts)
    }

    fn add_terraform_module(&mut self, module: PathBuf) {
        let identity = self.files.identity(&module);
        let mut known = self.terraform_modules.iter();
        if !known.any(|other| self.files.identity(other) == identity) {
            self.terraform_modules.push(module);
        }
    }

    fn add_named(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        tracing::debug!(source = name, "reading a topology");
        let format = Format::of(&bytes);
        if self.moment == Moment::BeforePlan && format != Format::TerraformJson {
            return Err(error::bad_input(format!(
                "{name} is no Terraform plan, so it has nothing to be compared with. \
                 Name both sides, or pass --base REV"
            )));
        }
        match format {
            Format::Definitions => self.add_definitions_file(name, bytes)?,
            Format::TerraformJson => {
                self.parts
                    .extend(terraform::read_json(name, bytes, self.moment)?)
            }
            Format::Yaml => {
                self.named_yaml_files.push(name.to_owned());
                self.manifests.add(name, bytes, Given::ByName)?;
            }
            Format::AsyncApiJson => {
                return Err(error::bad_input(format!(
                    "{name} is an AsyncAPI document, which declares no bindings and so is no \
                     topology. Pass it to `routeproof init TOPOLOGY --asyncapi FILE`"
                )));
            }
        }
        Ok(())
    }

    fn add_found(&mut self, file: &FoundFile) -> Result<()> {
        let name = file.path.display().to_string();
        let bytes = self.files.read(&file.path, MAX_BYTES)?;
        match Format::of(&bytes) {
            Format::Definitions => self.add_if_definitions(&name, bytes)?,
            Format::TerraformJson if file.is_in_terraform_module => {}
            Format::TerraformJson => {
                self.parts
                    .extend(terraform::read_json(&name, bytes, self.moment)?)
            }
            Format::Yaml => self.manifests.add(&name, bytes, Given::InFolder)?,
            Format::AsyncApiJson => {}
        }
        Ok(())
    }

    fn add_if_definitions(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        // Definitions in an encoding that cannot be read are told by their keys, and then refused.
        let text = source::decode(bytes.clone())
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).replace('\0', ""));
        let resemblance = definitions::resemblance(&text);
        drop(text);
        match resemblance {
            Resemblance::Definitions => self.add_definitions_file(name, bytes)?,
            Resemblance::Lookalike => self.remarks.push(Remark {
                location: Location::of_file(name).at_line(1),
                object: None,
                vhost: None,
                kind: RemarkKind::NotDefinitions,
            }),
            Resemblance::Unrelated => {}
        }
        Ok(())
    }

    /// `{{ .Values.queue }}` is a valid name in JSON, and would be taken for that of a queue.
    fn add_definitions_file(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let actions = template::actions(&bytes);
        let parsed = match definitions::parse(name, bytes, self.vars) {
            Err(why) if !actions.is_empty() => {
                let advice = format!("The file has `{{{{`, and may be a template. {RENDER_IT}");
                return Err(error::bad_input(format!("{why}\n{advice}")));
            }
            parsed => parsed?,
        };
        let place_of = |action: &String| {
            parsed
                .vhosts
                .iter()
                .find_map(|topology| topology.find_text(action))
        };
        if let Some(location) = actions.iter().find_map(place_of) {
            return Err(error::bad_input(format!(
                "{location}: this object has `{{{{`, so the file is a template that has not been \
                 rendered. {RENDER_IT}"
            )));
        }
        self.parts.push(parsed);
        Ok(())
    }

    /// A shell's `k8s/*.yaml` names unrelated files too, so a file needs a topology only if no
    /// other source has one.
    fn require_a_topology_in_each(&self) -> Result<()> {
        let read: HashSet<&str> = self
            .parts
            .iter()
            .flat_map(|part| &part.files)
            .map(String::as_str)
            .collect();
        for folder in &self.named_folders {
            let identity = self.files.identity(folder);
            let is_inside = |file: &&str| {
                let file = Path::new(file);
                file.starts_with(folder) || self.files.identity(file).starts_with(&identity)
            };
            if !read.iter().any(is_inside) {
                let shown = if folder.as_os_str().is_empty() {
                    Path::new(".")
                } else {
                    folder
                };
                return Err(self.no_topology(&format!("the folder {}", shown.display())));
            }
        }
        let mut unrelated = self.named_yaml_files.clone();
        unrelated.retain(|file| !read.contains(file.as_str()));
        if unrelated.is_empty() {
            return Ok(());
        }
        if self.parts.is_empty() {
            return Err(self.no_topology(&some_of(&unrelated)));
        }
        say(&format!("note: no topology in {}", some_of(&unrelated)));
        Ok(())
    }

    fn no_topology(&self, place: &str) -> anyhow::Error {
        let mut message = format!("there is no RabbitMQ topology in {place}; {WHAT_IS_READ}");
        let lookalikes = self
            .remarks
            .iter()
            .filter(|remark| remark.kind == RemarkKind::NotDefinitions);
        let places: Vec<_> = lookalikes
            .map(|remark| remark.location.to_string())
            .collect();
        if !places.is_empty() {
            message += &format!(
                ". The JSON at {} has queues or exchanges, but not in RabbitMQ's form",
                some_of(&places)
            );
        }
        error::bad_input(message)
    }
}

/// `./infra/` as `infra`, so that the files in it have the names that git and editors know.
fn without_dots(path: &Path) -> PathBuf {
    let components = path.components();
    components
        .filter(|component| *component != Component::CurDir)
        .collect()
}
