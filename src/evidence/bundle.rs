//! Seals a run folder with a manifest of its files. A sealed folder is called a bundle.

use super::{Journal, MANIFEST, ZERO_DIGEST, folder};
use crate::{
    exit::Status,
    history::{BrokerInfo, FORMAT_VERSION, Located, now, sha256},
    judge::Verdict,
    unix,
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::Command,
};

const READ_BUFFER_BYTES: usize = 256 * 1024;

/// The contents of `manifest.json`.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub sealed_at: String,
    pub command: String,
    pub tool: Tool,
    pub os: String,
    pub broker: Option<BrokerInfo>,
    pub inputs: Option<Inputs>,
    pub verdict: Status,
    pub exit_code: u8,
    /// Why RabbitMQ would refuse the definitions as they are written. Version 1 has none.
    #[serde(default)]
    pub import_refused: Vec<Located>,
    /// The SHA-256 of every other file, by name.
    pub files: BTreeMap<String, String>,
    /// The SHA-256 of this file with these 64 digits as zeros, so that an edit to it shows.
    pub manifest_sha256: String,
}

impl Manifest {
    /// Whether `text`, from which this manifest was read, has the digest that it states of itself.
    pub(super) fn matches_own_digest(&self, text: &str) -> bool {
        let stated = &self.manifest_sha256;
        stated.len() == ZERO_DIGEST.len() && sha256(text.replace(stated, ZERO_DIGEST)) == *stated
    }

    fn to_text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

/// A build of routeproof.
#[derive(Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub version: String,
    /// `None` for a build that was made outside a git repository.
    pub commit: Option<String>,
}

impl Tool {
    /// The build that is running.
    pub fn this() -> Tool {
        let commit = match env!("ROUTEPROOF_COMMIT") {
            "" => None,
            commit => Some(commit.to_owned()),
        };
        Tool {
            name: "routeproof".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            commit,
        }
    }
}

/// The git commit that a run's input files came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Inputs {
    pub git_commit: String,
    /// Whether an input differs from that commit or is not in it. Stdin and a live broker are
    /// never in it.
    pub modified: bool,
}

impl Inputs {
    /// The commit of the repository that holds the first of `inputs` that is a file.
    pub fn of(inputs: &[&Path]) -> Option<Inputs> {
        const LIST_CHANGES: [&str; 5] = [
            "status",
            "--porcelain",
            "--ignored",
            "--untracked-files=all",
            "--",
        ];
        let files: Vec<PathBuf> = inputs
            .iter()
            .filter_map(|input| input.canonicalize().ok())
            .collect();
        let folder = files.first()?.parent()?;
        let git_commit = git(folder, &["rev-parse", "--verify", "HEAD"], &[])?;
        let all_are_files = files.len() == inputs.len();
        let are_unchanged = git(folder, &LIST_CHANGES, &files).is_some_and(|list| list.is_empty());
        Some(Inputs {
            git_commit,
            modified: !(all_are_files && are_unchanged),
        })
    }
}

/// What git prints when it is run in `folder`, or `None` if it is missing or fails.
fn git(folder: &Path, arguments: &[&str], paths: &[PathBuf]) -> Option<String> {
    let output = Command::new("git")
        .args(["--no-optional-locks", "--literal-pathspecs"])
        .args(arguments)
        .args(paths)
        .current_dir(folder)
        .output()
        .ok()?;
    if !output.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Writes the manifest, and gives the bundle's digest, which is the SHA-256 of the manifest.
pub fn seal(journal: &Journal, verdict: &Verdict, inputs: Option<Inputs>) -> Result<String> {
    journal.sync()?;
    let folder = journal.folder();
    let files =
        digests_of_files(folder).with_context(|| format!("cannot seal {}", folder.display()))?;
    let mut manifest = Manifest {
        format_version: FORMAT_VERSION,
        sealed_at: now(),
        command: verdict.run.command.to_string(),
        tool: Tool::this(),
        os: unix::os(),
        broker: verdict.brokers.first().copied().cloned(),
        inputs,
        verdict: verdict.status,
        exit_code: verdict.exit.code(),
        import_refused: verdict.import_refused().to_vec(),
        files,
        manifest_sha256: ZERO_DIGEST.to_owned(),
    };
    manifest.manifest_sha256 = sha256(manifest.to_text()?);
    let text = manifest.to_text()?;
    journal.attach(MANIFEST, |file| Ok(file.write_all(text.as_bytes())?))?;
    Ok(sha256(text))
}

fn digests_of_files(folder: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for name in folder::file_names(folder)? {
        let digest = file_digest(&folder.join(&name))?;
        digests.insert(name, digest);
    }
    Ok(digests)
}

/// The SHA-256 of a regular file. A symbolic link is refused, since it may lead out of the bundle.
pub(super) fn file_digest(path: &Path) -> io::Result<String> {
    if !path.symlink_metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, File::open(path)?);
    let mut hasher = Sha256::new();
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        let length = chunk.len();
        input.consume(length);
    }
}
