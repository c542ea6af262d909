//! Reads Terraform and OpenTofu: folders of `.tf` files, plans and state.
//!
//! A folder goes through `syntax`, `config` and `eval`, and a plan or state through `json`. Both give
//! resources as values, of which `provider` makes the topology. Nothing is executed or fetched.

mod config;
mod eval;
mod folder;
mod functions;
mod json;
mod limits;
mod operator;
mod paths;
mod problems;
mod provider;
mod remark;
mod syntax;
mod value;

pub use remark::TerraformRemark;

use crate::{
    progress::say,
    source::{Files, Location},
    text::nearest,
    topology::{Definitions, Vars},
};
use anyhow::Result;
use config::{Declared, Library};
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
    folders: &[PathBuf],
    files: &dyn Files,
    vars: &Vars,
) -> Result<Vec<Definitions>> {
    let library = Library::read(folders, files)?;
    note_undeclared_variables(&library, vars);
    let mut parts = Vec::new();
    for root in library.roots() {
        parts.extend(folder::read(&library, root, files, vars)?);
    }
    Ok(parts)
}

/// A mistyped name would leave the default in force. Terraform refuses it, but here the value may be
/// meant for a placeholder in another source.
fn note_undeclared_variables(library: &Library, vars: &Vars) {
    let mut declared = vec![eval::WORKSPACE];
    for root in library.roots() {
        for declaration in &library.module(root).declarations {
            if matches!(declaration.what, Declared::Variable) {
                declared.push(declaration.name());
            }
        }
    }
    for name in vars.keys() {
        if declared.contains(&name.as_str()) {
            continue;
        }
        let mut note = format!("note: no Terraform root module declares the variable {name}");
        if let Some(meant) = nearest(name, declared.iter().copied()) {
            note += &format!(" (did you mean {meant}?)");
        }
        say(&note);
    }
}

/// Reads a plan or state. State has no `Moment::BeforePlan`, which is an error.
pub fn read_json(file: &str, bytes: Vec<u8>, moment: Moment) -> Result<Vec<Definitions>> {
    json::read(file, bytes, moment)
}

/// Whether `text` is an expression of Terraform's language.
pub fn is_expression(text: &str) -> bool {
    syntax::parse_expression(text, &Location::default()).is_ok()
}
