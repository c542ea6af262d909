//! Seals a run folder with a manifest of its files.

use super::Journal;
use crate::{
    exit::Status,
    history::{BrokerInfo, FORMAT_VERSION, now, sha256},
    judge::Verdict,
    unix,
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::BTreeMap,
    fs,
    fs::File,
    io,
    io::{BufRead, BufReader},
    path::Path,
    process::Command,
};

pub const MANIFEST: &str = "manifest.json";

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
    /// The SHA-256 of every other file, by name.
    pub files: BTreeMap<String, String>,
    /// The SHA-256 of this file with these 64 digits as zeros, so that an edit to it shows.
    pub manifest_sha256: String,
}

#[derive(Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub version: String,
    pub commit: Option<String>,
}

impl Tool {
    pub fn this() -> Tool {
        let commit = Some(env!("ROUTEPROOF_COMMIT").to_owned()).filter(|commit| !commit.is_empty());
        Tool {
            name: "routeproof".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            commit,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Inputs {
    pub git_commit: String,
    /// Whether an input differs from that commit or is not in it, as stdin and a live broker are not.
    pub modified: bool,
}

impl Inputs {
    /// The commit of the repository that holds the first of `files`.
    pub fn of(files: &[&Path]) -> Option<Inputs> {
        let inputs = files.len();
        let files: Vec<_> = files
            .iter()
            .filter_map(|file| file.canonicalize().ok())
            .collect();
        let folder = files.first()?.parent()?;
        let git = |arguments: &[&str], paths: &[std::path::PathBuf]| {
            let mut command = Command::new("git");
            command
                .args(["--no-optional-locks", "--literal-pathspecs"])
                .args(arguments)
                .args(paths);
            let output = command
                .current_dir(folder)
                .output()
                .ok()
                .filter(|output| output.status.success())?;
            Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let git_commit = git(&["rev-parse", "--verify", "HEAD"], &[])?;
        let changes = git(
            &[
                "status",
                "--porcelain",
                "--ignored",
                "--untracked-files=all",
                "--",
            ],
            &files,
        );
        Some(Inputs {
            git_commit,
            modified: files.len() < inputs || changes.is_none_or(|changes| !changes.is_empty()),
        })
    }
}

/// Writes the manifest, and returns the bundle's digest: the SHA-256 of the manifest.
pub fn seal(journal: &Journal, verdict: &Verdict, inputs: Option<Inputs>) -> Result<String> {
    journal.sync()?;
    let folder = journal.folder();
    let digest = |name: String| Ok((name.clone(), file_digest(&folder.join(name))?));
    let files = file_names(folder)
        .and_then(|names| names.into_iter().map(digest).collect::<io::Result<_>>());
    let mut manifest = Manifest {
        format_version: FORMAT_VERSION,
        sealed_at: now(),
        command: verdict.run.command.clone(),
        tool: Tool::this(),
        os: unix::os(),
        broker: verdict.brokers.first().copied().cloned(),
        inputs,
        verdict: verdict.status,
        exit_code: verdict.exit.code(),
        files: files.with_context(|| format!("cannot seal {}", folder.display()))?,
        manifest_sha256: "0".repeat(64),
    };
    manifest.manifest_sha256 = sha256(serde_json::to_string_pretty(&manifest)? + "\n");
    let text = serde_json::to_string_pretty(&manifest)? + "\n";
    journal.attach(MANIFEST, |file| Ok(file.write_all(text.as_bytes())?))?;
    Ok(sha256(text))
}

pub fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect()
}

/// Follows no link, since a link leads out of the bundle.
pub fn file_digest(path: &Path) -> io::Result<String> {
    if !path.symlink_metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let (mut reader, mut hasher) = (
        BufReader::with_capacity(1 << 18, File::open(path)?),
        Sha256::new(),
    );
    loop {
        let length = reader
            .fill_buf()
            .inspect(|chunk| hasher.update(chunk))?
            .len();
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        reader.consume(length);
    }
}
