//! Definitions JSON that stands in a ConfigMap, a Secret or a chart's values.

use super::{
    actions,
    problem::{Cause, Problem},
};
use crate::{
    error,
    source::Location,
    topology::{Definitions, Vars, formats::definitions},
};
use anyhow::Result;
use std::collections::HashMap;

pub struct Embedded {
    /// The name of the ConfigMap or Secret, or else the key under which `key` stands.
    pub holder: String,
    pub namespace: Option<String>,
    pub key: String,
    pub lines: Placement,
    /// With the actions of a template taken out.
    pub json: Vec<u8>,
    /// The line in `json` of the first action that was taken out.
    pub first_action: Option<usize>,
    /// The same for an action that repeats or leaves out users or permissions.
    pub first_control: Option<usize>,
}

/// How the lines of a text relate to those of the file in which it stands.
#[derive(Clone)]
pub enum Placement {
    /// Line 1 of the text is the one after this.
    After(Location),
    /// The text is folded, quoted or encoded, so all of it is said to be at its key.
    At(Location),
}

impl Placement {
    pub fn start(&self) -> &Location {
        match self {
            Placement::After(location) | Placement::At(location) => location,
        }
    }

    pub fn of_line(&self, line: usize) -> Location {
        match self {
            Placement::After(start) => start.at_line(start.line.unwrap_or(0) + line),
            Placement::At(location) => location.clone(),
        }
    }
}

impl Embedded {
    /// Takes the actions of a template out of `json`, unless routing depends on one.
    pub fn mask_actions(&mut self, text: &str) -> Result<(), Problem> {
        let masked =
            actions::mask(text).map_err(|line| Problem::template(self.lines.of_line(line)))?;
        if masked.first_action.is_some() {
            self.json = masked.json.into_bytes();
            self.first_action = masked.first_action;
            self.first_control = masked.first_control;
        }
        Ok(())
    }

    pub fn parse(self, vars: &Vars) -> Result<Definitions> {
        let start = self.lines.start();
        // Empty lines before a block make the lines in the reader's errors those of the file.
        let (source, padding) = match &self.lines {
            Placement::After(_) => (start.file.to_string(), start.line.unwrap_or(0)),
            Placement::At(_) => (format!("{start}: {}", self.key), 0),
        };
        let mut part = match definitions::parse(&source, self.json.clone(), vars) {
            Ok(part) => part,
            Err(unpadded) => {
                if let Some(line) = self.first_action {
                    let Problem { location, cause } = Problem::template(self.lines.of_line(line));
                    return Err(error::bad_input(format!("{location}: {cause}")));
                }
                let padded = [vec![b'\n'; padding], self.json].concat();
                return Err(definitions::parse(&source, padded, vars)
                    .err()
                    .unwrap_or(unpadded));
            }
        };
        part.relocate(&|location| *location = self.lines.of_line(location.line.unwrap_or(1)));
        if let Some(line) = self.first_control {
            part.users.unread.push(self.lines.of_line(line));
        }
        part.source = start.file.to_string();
        part.files = vec![part.source.clone()];
        for topology in &mut part.vhosts {
            topology.source.clone_from(&part.source);
        }
        Ok(part)
    }
}

/// Two texts under one name are alternatives, as in `values.yaml` and `values-prod.yaml`. Their sum
/// would be a topology that no broker has.
pub fn find_replaced(all: &[Embedded]) -> Vec<Problem> {
    let mut first_by_name = HashMap::new();
    let mut problems = Vec::new();
    for embedded in all {
        let name = (&embedded.holder, &embedded.namespace, &embedded.key);
        let first: &Embedded = first_by_name.entry(name).or_insert(embedded);
        if first.json.trim_ascii() != embedded.json.trim_ascii() {
            problems.push(Problem {
                location: embedded.lines.start().clone(),
                cause: Cause::DefinitionsReplaced {
                    first: first.lines.start().clone(),
                },
            });
        }
    }
    problems
}
