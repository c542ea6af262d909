//! Signatures over a manifest, made and checked by `ssh-keygen -Y`.

use super::bundle::MANIFEST;
use crate::{error, unix};
use anyhow::{Context, Result};
use serde::Serialize;
use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output},
};
use tempfile::NamedTempFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Producer,
    Topology,
}

impl Role {
    pub const ALL: [Role; 2] = [Role::Producer, Role::Topology];

    pub fn name(self) -> &'static str {
        match self {
            Role::Producer => "producer",
            Role::Topology => "topology",
        }
    }

    pub fn file(self) -> String {
        format!("manifest.{}.sig", self.name())
    }

    /// A namespace per role keeps one role's signature from standing in for the other's.
    fn namespace(self) -> String {
        format!("routeproof-{}", self.name())
    }
}

#[derive(Serialize)]
pub struct Signature {
    pub role: Role,
    /// The fingerprint of the key that signed.
    pub key: String,
    /// Who the allowed signers file says that this is. `None` when no such file was given.
    pub signer: Option<String>,
}

/// An allowed signers file, and a copy in the only encoding that `ssh-keygen` reads.
pub struct AllowedSigners {
    path: PathBuf,
    text: String,
    copy: NamedTempFile,
}

impl AllowedSigners {
    pub fn read(path: &Path) -> Result<AllowedSigners> {
        let text = std::fs::read(path)
            .map_err(|error| error.to_string())
            .and_then(|bytes| crate::source::decode(bytes).map_err(|error| error.to_string()));
        let text =
            text.map_err(|why| error::bad_input(format!("cannot read {}: {why}", path.display())))?;
        let mut copy = NamedTempFile::new()?;
        copy.write_all(text.as_bytes())?;
        Ok(AllowedSigners {
            path: path.to_owned(),
            text,
            copy,
        })
    }
}

pub fn sign(folder: &Path, role: Role, key: &Path) -> Result<PathBuf> {
    let path = folder.join(role.file());
    if path.exists() {
        return Err(error::bad_input(format!(
            "{} exists, and evidence is never overwritten",
            path.display()
        )));
    }
    let output = ssh_keygen(folder, |command| {
        command
            .args(["sign", "-n", &role.namespace(), "-f"])
            .arg(key)
    })?;
    if !output.status.success() {
        let why = String::from_utf8_lossy(&output.stderr);
        return Err(error::bad_input(format!(
            "cannot sign with {}: {}",
            key.display(),
            why.trim()
        )));
    }
    let write = || -> std::io::Result<()> {
        let mut file = File::create_new(&path)?;
        // Half a signature would spoil the bundle.
        file.write_all(&output.stdout)
            .and_then(|()| file.sync_all())
            .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        unix::open_folder(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// The inner error says why the signature does not hold.
pub fn check(
    folder: &Path,
    role: Role,
    allowed_signers: Option<&AllowedSigners>,
) -> Result<Result<Signature, String>> {
    let (path, namespace) = (folder.join(role.file()), role.namespace());
    if !path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        return Ok(Err(format!("the {} owner has not signed", role.name())));
    }
    let output = ssh_keygen(folder, |command| {
        command
            .args(["check-novalidate", "-n", &namespace, "-s"])
            .arg(&path)
    })?;
    if !output.status.success() {
        return Ok(Err(format!(
            "this is not a {} signature over this manifest",
            role.name()
        )));
    }
    let key = String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .last()
        .unwrap_or_default()
        .to_owned();
    let Some(allowed) = allowed_signers else {
        return Ok(Ok(Signature {
            role,
            key,
            signer: None,
        }));
    };
    let found = ssh_keygen(folder, |command| {
        command
            .args(["find-principals", "-s"])
            .arg(&path)
            .arg("-f")
            .arg(allowed.copy.path())
    })?;
    // `find-principals` stops at the first line with this key, which may be the other role's.
    let listed = allowed
        .text
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .flat_map(|names| names.split(','));
    for signer in String::from_utf8_lossy(&found.stdout)
        .lines()
        .chain(listed.filter(|_| found.status.success()))
    {
        let verified = ssh_keygen(folder, |command| {
            command
                .args(["verify", "-n", &namespace, "-I", signer, "-s"])
                .arg(&path)
                .arg("-f")
                .arg(allowed.copy.path())
        })?;
        if verified.status.success() {
            return Ok(Ok(Signature {
                role,
                key,
                signer: Some(signer.to_owned()),
            }));
        }
    }
    Ok(Err(format!(
        "{} does not allow the key {key} to sign as {}",
        allowed.path.display(),
        role.name()
    )))
}

/// Runs `ssh-keygen -Y` with the manifest on stdin.
fn ssh_keygen(
    folder: &Path,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Output> {
    let manifest =
        File::open(folder.join(MANIFEST)).with_context(|| format!("cannot read {MANIFEST}"))?;
    let output = arguments(Command::new("ssh-keygen").arg("-Y"))
        .stdin(manifest)
        .output();
    output.context("cannot run ssh-keygen; signatures need OpenSSH 8.2 or later")
}
