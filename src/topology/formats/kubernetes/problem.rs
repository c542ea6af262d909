//! What keeps Kubernetes sources from being read, each with what to run instead.

use crate::{error, source::Location, topology::formats::yaml};
use anyhow::Result;
use std::path::Path;

const MAX_SHOWN: usize = 10;

/// Something that could affect routing and cannot be read.
pub struct Problem {
    pub location: Location,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Encoding(String),
    #[error("{0}")]
    Syntax(yaml::Cause),
    #[error(
        "this is an AsyncAPI document, which declares no bindings and so is no topology. \
         Pass it to `routeproof init TOPOLOGY --asyncapi FILE`"
    )]
    AsyncApi,
    #[error(
        "this is an unrendered template, so the topology is not known. Render it first, \
         as in `helm template {chart} | routeproof lint -`"
    )]
    Template { chart: String },
    #[error(
        "these values hold a topology in a form that only their chart knows. Render it first, \
         as in `helm template CHART --values {file} | routeproof lint -`"
    )]
    ChartValues { file: String },
    #[error(
        "${{{name}}} has no value; pass --var {name}=VALUE, or set it under [vars] in a contract"
    )]
    Unfilled { name: String },
    #[error(
        "this may hold a topology, and is encrypted with SOPS. Decrypt it first, \
         as in `sops --decrypt {file} | routeproof lint -`"
    )]
    Sops { file: String },
    #[error(
        "the {kind} {name} may hold definitions, and only the cluster can read it. Pass the Secret \
         that it makes, as in `kubectl get secret {name} -o yaml | routeproof lint -`"
    )]
    SecretInCluster { kind: String, name: String },
    #[error("this value should hold definitions, and is not valid base64")]
    NotBase64,
    #[error(
        "this Operator resource is part of a {kind}, which completes it in the cluster. Pass what \
         it makes, as in `kubectl get rabbitmq -o yaml | routeproof lint -`"
    )]
    MadeInCluster { kind: String },
    #[error(
        "this resource of {version} seems to declare a part of the topology, and routeproof reads \
         only those of the Topology Operator. Name the broker's management API in its place"
    )]
    OtherController { version: String },
    #[error("the SuperStreams have more than the limit of {0} partitions in all")]
    TooManyPartitions(i64),
    #[error(
        "{reason}, so the files are not what is deployed. Build it first, \
         as in `kustomize build {folder} | routeproof lint -`"
    )]
    Kustomization { reason: Overlay, folder: String },
    #[error(
        "this repeats {first}. The folders {} and {} seem to be for different Kubernetes \
         clusters, which only their paths tell apart. Name a narrower path, such as one of them",
        folders[0], folders[1]
    )]
    Environments {
        first: Location,
        folders: [String; 2],
    },
    #[error(
        "these definitions have the same name as those at {first}, and differ, so one takes the \
         place of the other. Name a narrower path, or pass what `helm template` or \
         `kustomize build` prints"
    )]
    DefinitionsReplaced { first: Location },
}

/// How a kustomization makes its output differ from its files.
#[derive(Debug, thiserror::Error)]
pub enum Overlay {
    #[error("this kustomize overlay can change the topology with `{0}`")]
    Changes(&'static str),
    #[error("this kustomization takes resources from outside the sources")]
    ReachesOutside,
    #[error("this kustomization does not list {0}")]
    LeavesOut(String),
    #[error("this kustomize overlay and {0} add different things to one base")]
    HasSibling(String),
}

impl Problem {
    /// A template of Helm's lies in the folder `templates` of its chart.
    pub fn template(location: Location) -> Problem {
        let mut folders = Path::new(&*location.file).ancestors();
        let chart = match folders.find(|folder| folder.ends_with("templates")) {
            Some(templates) => folder_of(templates),
            None => "CHART".to_owned(),
        };
        let cause = Cause::Template { chart };
        Problem { location, cause }
    }

    pub fn sops(location: Location) -> Problem {
        let file = if location.is_in_a_file() {
            location.file.to_string()
        } else {
            "FILE".to_owned()
        };
        let cause = Cause::Sops { file };
        Problem { location, cause }
    }
}

/// The folder that holds `path`, as it would be typed.
pub fn folder_of(path: &Path) -> String {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder.display().to_string(),
        _ => ".".to_owned(),
    }
}

/// Fails with the first problem of each file, and with every placeholder that needs a value.
pub fn require_none(mut problems: Vec<Problem>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    problems.retain(|problem| match &problem.cause {
        Cause::Unfilled { name } => seen.insert(format!("${name}")),
        _ => seen.insert(problem.location.file.to_string()),
    });
    if problems.is_empty() {
        return Ok(());
    }
    let shown = problems.iter().take(MAX_SHOWN);
    let mut lines: Vec<_> = shown
        .map(|problem| format!("{}: {}", problem.location, problem.cause))
        .collect();
    if problems.len() > MAX_SHOWN {
        lines.push(format!("and {} more", problems.len() - MAX_SHOWN));
    }
    Err(error::bad_input(lines.join("\n")))
}
