//! The parts of plans and state that are read. Each resource stays unparsed until it is needed,
//! since most are of other providers, and its text gives its line.

use serde::Deserialize;
use serde_json::{Value as Json, value::RawValue};
use std::collections::BTreeMap;

/// A plan, shown state or raw state.
#[derive(Deserialize)]
pub struct Document<'j> {
    #[serde(borrow)]
    pub planned_values: Option<Values<'j>>,
    pub prior_state: Option<ShownState<'j>>,
    pub resource_changes: Option<Vec<&'j RawValue>>,
    pub deferred_changes: Option<Vec<Deferred>>,
    pub configuration: Option<PlanConfiguration>,
    pub errored: Option<bool>,
    /// In shown state.
    pub values: Option<Values<'j>>,
    /// In raw state.
    pub version: Option<Json>,
    pub resources: Option<Vec<&'j RawValue>>,
}

#[derive(Deserialize)]
pub struct ShownState<'j> {
    #[serde(borrow)]
    pub values: Option<Values<'j>>,
}

#[derive(Deserialize)]
pub struct Values<'j> {
    #[serde(borrow)]
    pub root_module: Option<ModuleValues<'j>>,
}

#[derive(Deserialize)]
pub struct ModuleValues<'j> {
    #[serde(borrow)]
    resources: Option<Vec<&'j RawValue>>,
    child_modules: Option<Vec<ModuleValues<'j>>>,
}

/// What every form of a resource has.
#[derive(Deserialize)]
pub struct Header {
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(default)]
    pub name: String,
    pub mode: Option<String>,
}

/// An instance in a plan or in shown state.
#[derive(Deserialize)]
pub struct ShownResource {
    #[serde(default)]
    pub address: String,
    pub provider_name: Option<String>,
    /// Set for an object that waits to be destroyed, after its replacement has been made.
    pub deposed_key: Option<String>,
    #[serde(default)]
    pub values: Json,
    #[serde(default)]
    pub sensitive_values: Json,
}

#[derive(Deserialize)]
pub struct ResourceChange {
    #[serde(default)]
    pub address: String,
    pub deposed: Option<String>,
    pub change: Change,
}

#[derive(Deserialize)]
pub struct Change {
    #[serde(default)]
    pub actions: Vec<String>,
    #[serde(default)]
    pub after_unknown: Json,
}

#[derive(Deserialize)]
pub struct Deferred {
    pub resource_change: Header,
}

#[derive(Deserialize)]
pub struct PlanConfiguration {
    pub root_module: Option<ModuleConfiguration>,
}

#[derive(Deserialize)]
pub struct ModuleConfiguration {
    #[serde(default)]
    pub resources: Vec<ResourceConfiguration>,
    #[serde(default)]
    pub module_calls: BTreeMap<String, ModuleCall>,
}

#[derive(Deserialize)]
pub struct ModuleCall {
    pub module: Option<ModuleConfiguration>,
}

#[derive(Deserialize)]
pub struct ResourceConfiguration {
    pub address: String,
    /// `rabbitmq`, `rabbitmq.dr` or `module.a:rabbitmq`.
    #[serde(default)]
    pub provider_config_key: String,
}

/// A resource in raw state.
#[derive(Deserialize)]
pub struct StoredResource<'j> {
    /// `provider["registry.terraform.io/cyrilgdn/rabbitmq"].dr`
    pub provider: Option<String>,
    #[serde(borrow, default)]
    pub instances: Vec<&'j RawValue>,
}

#[derive(Deserialize)]
pub struct StoredInstance {
    /// OpenTofu has it here if the provider has `for_each`.
    pub provider: Option<String>,
    pub deposed: Option<String>,
    #[serde(default)]
    pub attributes: Json,
    /// Paths, each a list of steps.
    #[serde(default)]
    pub sensitive_attributes: Json,
}

impl<'j> Values<'j> {
    /// The resources of all modules, in the order of the file.
    pub fn resources(&self) -> Vec<&'j RawValue> {
        let mut resources = Vec::new();
        let mut pending = Vec::from_iter(&self.root_module);
        while let Some(module) = pending.pop() {
            resources.extend(module.resources.iter().flatten().copied());
            pending.extend(module.child_modules.iter().flatten().rev());
        }
        resources
    }
}
