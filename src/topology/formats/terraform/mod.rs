//! Reads Terraform and OpenTofu: folders of `.tf` files, plans and state.

mod remark;

pub use remark::TerraformRemark;

use crate::{
    error,
    source::Files,
    topology::{Definitions, Vars},
};
use anyhow::Result;
use std::path::PathBuf;

/// Which side of a plan is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Moment {
    BeforePlan,
    #[default]
    AfterPlan,
}

/// Whether a file of this name makes its folder a module.
pub fn is_module_file(name: &str) -> bool {
    [".tf", ".tf.json", ".tofu", ".tofu.json"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// Reads each of `folders` that no other calls as a module. It gives one part for each provider
/// configuration that declares something.
pub fn read_folders(
    _folders: &[PathBuf],
    _files: &dyn Files,
    _vars: &Vars,
) -> Result<Vec<Definitions>> {
    Err(error::bad_input("Terraform is not read yet"))
}

/// Reads a plan or state. State has no `Moment::BeforePlan`, which is an error.
pub fn read_json(_file: &str, _bytes: Vec<u8>, _moment: Moment) -> Result<Vec<Definitions>> {
    Err(error::bad_input("Terraform is not read yet"))
}
