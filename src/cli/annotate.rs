//! Prints annotations: as SARIF on request, and for GitHub Actions whenever that is where we run.

use super::output;
use crate::{
    progress,
    report::annotation::{self, Annotation},
};
use anyhow::Result;
use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

pub fn print_sarif(annotations: Vec<Annotation>) -> Result<()> {
    output::json(&annotation::sarif(&relative_to_workspace(annotations)))
}

/// Does nothing outside GitHub Actions. The commands go to stderr, since stdout may be a file.
pub fn for_github(annotations: impl FnOnce() -> Vec<Annotation>) {
    if env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        for command in annotation::github(&relative_to_workspace(annotations())) {
            progress::workflow_command(&command);
        }
    }
}

/// GitHub finds a file by its path from the root of the repository, wherever the command ran.
fn relative_to_workspace(mut annotations: Vec<Annotation>) -> Vec<Annotation> {
    let workspace =
        env::var_os("GITHUB_WORKSPACE").and_then(|path| PathBuf::from(path).canonicalize().ok());
    let mut known: HashMap<Arc<str>, Arc<str>> = HashMap::new();
    for location in annotations
        .iter_mut()
        .filter_map(|annotation| annotation.location.as_mut())
    {
        let relative = known
            .entry(location.file.clone())
            .or_insert_with_key(|file| {
                let in_workspace = workspace.as_deref().and_then(|root| path_from(root, file));
                in_workspace
                    .as_deref()
                    .unwrap_or(file.strip_prefix("./").unwrap_or(file))
                    .into()
            });
        location.file = relative.clone();
    }
    annotations
}

fn path_from(root: &Path, file: &str) -> Option<String> {
    let absolute = Path::new(file).canonicalize().ok()?;
    Some(absolute.strip_prefix(root).ok()?.to_str()?.to_owned())
}
