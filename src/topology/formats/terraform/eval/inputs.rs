//! The values that a root module's variables get from outside: the environment, variable files and
//! `--var`.

use crate::{
    error,
    source::{FileKind, Files, Location},
    topology::{
        Vars,
        formats::terraform::{
            config::read_text,
            syntax::{self, Attribute, Expr, ExprKind},
            value::{Text, Value, json},
        },
    },
};
use anyhow::Result;
use std::{collections::HashMap, path::Path};

/// The name by which `--var` gives the workspace.
pub const WORKSPACE: &str = "terraform.workspace";

pub struct Inputs<'a> {
    vars: &'a Vars,
    /// From the variable files that Terraform reads unasked.
    assigned: HashMap<Text, Expr>,
    /// The names of those files.
    pub files: Vec<String>,
    /// The variables that other variable files in the folder set. Terraform reads those only with
    /// `-var-file`.
    assigned_elsewhere: HashMap<Text, Vec<Expr>>,
}

pub enum Input<'i> {
    /// From the command line or the environment. The variable's type says how it is read.
    Text(String),
    Expression(&'i Expr),
}

impl<'a> Inputs<'a> {
    pub fn read(folder: &Path, files: &dyn Files, vars: &'a Vars) -> Result<Inputs<'a>> {
        let mut inputs = Inputs {
            vars,
            assigned: HashMap::new(),
            files: Vec::new(),
            assigned_elsewhere: HashMap::new(),
        };
        let mut entries = files.list(folder)?;
        entries.sort_by_key(|entry| !is_main_file(&entry.name));
        for entry in entries {
            let stem = entry.name.strip_suffix(".json").unwrap_or(&entry.name);
            if entry.kind == FileKind::Folder || !stem.ends_with(".tfvars") {
                continue;
            }
            let assignments = match entry.kind {
                FileKind::File => assignments(files, &entry.path),
                _ => Err(format!("{} is no file", entry.path.display())),
            };
            if is_main_file(&entry.name) || stem.ends_with(".auto.tfvars") {
                inputs.files.push(entry.path.display().to_string());
                for assignment in assignments.map_err(error::bad_input)? {
                    inputs.assigned.insert(assignment.name, assignment.value);
                }
            } else {
                for assignment in assignments.unwrap_or_default() {
                    let elsewhere = inputs.assigned_elsewhere.entry(assignment.name);
                    elsewhere.or_default().push(assignment.value);
                }
            }
        }
        Ok(inputs)
    }

    /// The strongest of the values that `name` is given.
    pub(super) fn get(&self, name: &str) -> Option<Input<'_>> {
        let from_flag = self.vars.get(name).cloned().map(Input::Text);
        from_flag
            .or_else(|| self.assigned.get(name).map(Input::Expression))
            .or_else(|| {
                std::env::var(format!("TF_VAR_{name}"))
                    .ok()
                    .map(Input::Text)
            })
    }

    /// What the files that are not read give `name`.
    pub(super) fn assigned_elsewhere(&self, name: &str) -> &[Expr] {
        self.assigned_elsewhere.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn workspace(&self) -> Option<String> {
        let from_flag = self.vars.get(WORKSPACE).cloned();
        from_flag.or_else(|| std::env::var("TF_WORKSPACE").ok())
    }
}

fn is_main_file(name: &str) -> bool {
    matches!(name, "terraform.tfvars" | "terraform.tfvars.json")
}

/// The error is a whole message.
fn assignments(files: &dyn Files, path: &Path) -> Result<Vec<Attribute>, String> {
    let text = read_text(files, path)?;
    let file = Location::of_file(&path.display().to_string());
    if !file.file.ends_with(".json") {
        let body = syntax::parse_body(&text, &file).map_err(|error| error.to_string())?;
        return Ok(body.attributes);
    }
    let members: serde_json::Map<_, _> = serde_json::from_str(&text)
        .map_err(|error| format!("{}: not a valid JSON object", file.at_line(error.line())))?;
    let location = file.at_line(1);
    let assignment = |(name, value): (&String, &serde_json::Value)| Attribute {
        name: name.as_str().into(),
        value: Expr {
            kind: ExprKind::Literal(Value::settled(json::to_value(value), &location)),
            location: location.clone(),
        },
    };
    Ok(members.iter().map(assignment).collect())
}
