//! Reads a contract together with the files that it includes.

use super::{Contract, MAX_BYTES, Setting, parse, problem::Problem};
use crate::{
    error,
    source::{
        self,
        diagnostic::{self, Diagnostic},
    },
};
use anyhow::Result;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// Reads the contract at `path` with the cases of every file that it includes, and of every file
/// that those include. A file that several globs match is read once.
pub fn load(path: &Path) -> Result<Contract> {
    let mut root = read_file(path)?;
    let mut loader = Loader {
        including: vec![identity(path)],
        seen: HashSet::new(),
        included: Vec::new(),
        problems: Vec::new(),
    };
    loader.follow_includes(&root, &root);
    if !loader.problems.is_empty() {
        return Err(error::bad_input(loader.problems.join("\n")));
    }
    for included in loader.included {
        root.cases.extend(included.cases);
        root.files.extend(included.files);
    }
    if root.cases.is_empty() {
        return Err(no_cases(&root));
    }
    Ok(root)
}

struct Loader {
    /// The chain of files that led to the one being read.
    including: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    included: Vec<Contract>,
    /// Each starts with its file and line.
    problems: Vec<String>,
}

impl Loader {
    fn follow_includes(&mut self, contract: &Contract, root: &Contract) {
        for glob in &contract.include {
            match source::find_files(&source::Disk, &contract.resolve(""), &glob.text) {
                Ok(paths) if paths.is_empty() => {
                    self.report(glob, Problem::IncludeMatchesNothing(glob.text.clone()))
                }
                Ok(paths) => {
                    for path in paths {
                        self.include(&path, glob, root);
                    }
                }
                Err(why) => self.report(
                    glob,
                    Problem::IncludeUnreadable {
                        glob: glob.text.clone(),
                        why: why.to_string(),
                    },
                ),
            }
        }
    }

    fn include(&mut self, path: &Path, glob: &Setting, root: &Contract) {
        let shown = path.display().to_string();
        let identity = identity(path);
        if self.including.contains(&identity) {
            return self.report(
                glob,
                Problem::IncludesItself {
                    glob: glob.text.clone(),
                    file: shown,
                },
            );
        }
        if !self.seen.insert(identity.clone()) {
            return;
        }
        let contract = match read_file(path) {
            Ok(contract) => contract,
            Err(error) => return self.problems.push(format!("{error:#}")),
        };
        if let Some(key) = conflicting_key(&contract, root) {
            self.report(glob, Problem::IncludedForOtherTopology { file: shown, key });
        }
        // A file's own cases come before those that it includes.
        let position = self.included.len();
        self.including.push(identity);
        self.follow_includes(&contract, root);
        self.including.pop();
        self.included.insert(position, contract);
    }

    fn report(&mut self, glob: &Setting, problem: Problem) {
        self.problems.push(format!("{}: {problem}", glob.location));
    }
}

fn read_file(path: &Path) -> Result<Contract> {
    parse(&path.display().to_string(), source::read(path, MAX_BYTES)?)
}

/// The same for every path to one file.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// An included file may name its topology, so that its team can check it alone. But its cases run
/// on the root's, and would prove nothing about another.
fn conflicting_key(included: &Contract, root: &Contract) -> Option<&'static str> {
    fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.is_some() && b.is_some() && a != b
    }
    let sources = |contract: &Contract| -> HashSet<PathBuf> {
        let sources = contract.sources_of(&contract.definitions);
        sources
            .iter()
            .map(|source| identity(Path::new(source)))
            .collect()
    };
    // A team may check its file against a part of the whole.
    if !root.definitions.is_empty() && !sources(included).is_subset(&sources(root)) {
        Some("definitions")
    } else if differ(included.vhost.as_ref(), root.vhost.as_ref()) {
        Some("vhost")
    } else if differ(included.broker.as_ref(), root.broker.as_ref()) {
        Some("broker")
    } else if differ(included.rabbitmq, root.rabbitmq) {
        Some("rabbitmq")
    } else {
        None
    }
}

fn no_cases(root: &Contract) -> anyhow::Error {
    let diagnostics = vec![Diagnostic {
        span: 0..0,
        message: Problem::NoCases.to_string(),
    }];
    match root.files.first() {
        Some(file) => diagnostic::refuse(
            &file.path.display().to_string(),
            &file.text,
            diagnostics,
            |_, _| None,
        ),
        None => error::bad_input(Problem::NoCases),
    }
}
