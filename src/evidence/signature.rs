//! Signatures over a manifest, made and checked by `ssh-keygen -Y`.

use super::{MANIFEST, folder};
use crate::{error, source};
use anyhow::{Context, Result};
use serde::Serialize;
use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};
use tempfile::NamedTempFile;

/// Who vouches for a run: the owner of the producer, or the owner of the topology.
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

    /// The name of the file in a bundle that holds this role's signature.
    pub fn file_name(self) -> String {
        format!("manifest.{}.sig", self.name())
    }

    /// Each role signs in a namespace of its own, so that its signature cannot serve the other.
    fn namespace(self) -> String {
        format!("routeproof-{}", self.name())
    }
}

/// A signature that holds.
#[derive(Serialize)]
pub struct Signature {
    pub role: Role,
    /// The fingerprint of the key that signed.
    pub key: String,
    /// Whose key that is, by the allowed signers file. `None` when no such file was given.
    pub signer: Option<String>,
}

/// Why a role's signature does not hold.
#[derive(Debug)]
pub struct SignatureFailure {
    pub role: Role,
    pub cause: FailureCause,
}

#[derive(Debug)]
pub enum FailureCause {
    NotSigned,
    /// The file is no signature, or one over another manifest, or one for the other role.
    Invalid,
    /// The signature is valid, but the allowed signers file does not give this role to its key.
    KeyNotAllowed {
        key: String,
        allowed_signers: PathBuf,
    },
    /// The allowed signers file gives this role to the key, but not at the present time.
    KeyOutOfDate {
        key: String,
        allowed_signers: PathBuf,
        limit: TimeLimit,
    },
}

/// An option of a line in an allowed signers file, with its time as `ssh-keygen` prints it.
#[derive(Debug)]
pub enum TimeLimit {
    ValidBefore(String),
    ValidAfter(String),
}

impl TimeLimit {
    /// The limit for which `ssh-keygen` has passed over a key. It prints, for example,
    /// `FILE:1: key has expired: verify time NOW > valid-before TIME`.
    fn named_in(output: &Output) -> Option<TimeLimit> {
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            if let Some((_, time)) = line.split_once(" > valid-before ") {
                return Some(TimeLimit::ValidBefore(time.trim().to_owned()));
            }
            if let Some((_, time)) = line.split_once(" < valid-after ") {
                return Some(TimeLimit::ValidAfter(time.trim().to_owned()));
            }
        }
        None
    }
}

/// The answer of a check that could be carried out.
pub enum Checked {
    Holds(Signature),
    Fails(SignatureFailure),
}

/// An allowed signers file of `ssh-keygen`, which says who may sign with which key.
pub struct AllowedSigners {
    path: PathBuf,
    text: String,
    /// The text as plain UTF-8, which is the only encoding that `ssh-keygen` reads.
    plain_copy: NamedTempFile,
}

impl AllowedSigners {
    pub fn read(path: &Path) -> Result<AllowedSigners> {
        let text = read_text(path).map_err(|cause| {
            error::bad_input(format!("cannot read {}: {cause}", path.display()))
        })?;
        let mut plain_copy = NamedTempFile::new()?;
        plain_copy.write_all(text.as_bytes())?;
        Ok(AllowedSigners {
            path: path.to_owned(),
            text,
            plain_copy,
        })
    }

    /// Finds who made a valid signature, and whether they may sign in its role.
    pub fn identify(&self, folder: &Path, mut signature: Signature) -> Result<Checked> {
        let role = signature.role;
        let mut time_limit = None;
        for name in self.possible_signers(folder, role)? {
            let verified = self.verify_as(folder, role, &name)?;
            if verified.status.success() {
                signature.signer = Some(name);
                return Ok(Checked::Holds(signature));
            }
            time_limit = time_limit.or(TimeLimit::named_in(&verified));
        }
        let key = signature.key;
        let allowed_signers = self.path.clone();
        let cause = match time_limit {
            Some(limit) => FailureCause::KeyOutOfDate {
                key,
                allowed_signers,
                limit,
            },
            None => FailureCause::KeyNotAllowed {
                key,
                allowed_signers,
            },
        };
        Ok(Checked::Fails(SignatureFailure { role, cause }))
    }

    /// The names to try for a signature, with the likeliest first.
    fn possible_signers(&self, folder: &Path, role: Role) -> Result<Vec<String>> {
        let found = run(ssh_keygen("find-principals", folder)?
            .arg("-s")
            .arg(folder.join(role.file_name()))
            .arg("-f")
            .arg(self.plain_copy.path()))?;
        let mut names: Vec<String> = String::from_utf8_lossy(&found.stdout)
            .lines()
            .map(str::to_owned)
            .collect();
        // `find-principals` stops at the first line with the key, which may be the other role's.
        // It also leaves out a line whose time is over, of which `verify` has more to say.
        if found.status.success() || TimeLimit::named_in(&found).is_some() {
            names.extend(self.listed_names());
        }
        Ok(names)
    }

    /// Each line of the file but a comment starts with names that commas divide.
    fn listed_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for line in self.text.lines().map(str::trim_start) {
            if !line.is_empty() && !line.starts_with('#') {
                names.extend(first_field(line).split(',').map(str::to_owned));
            }
        }
        names
    }

    fn verify_as(&self, folder: &Path, role: Role, name: &str) -> Result<Output> {
        run(ssh_keygen("verify", folder)?
            .args(["-n", &role.namespace(), "-I", name])
            .arg("-s")
            .arg(folder.join(role.file_name()))
            .arg("-f")
            .arg(self.plain_copy.path()))
    }
}

/// As `ssh-keygen` reads it: up to the first space, or to the end of a quotation that starts before.
fn first_field(line: &str) -> String {
    let end = line.find([' ', '\t', '"']).unwrap_or(line.len());
    let (unquoted, rest) = line.split_at(end);
    match rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        Some((quoted, _)) => format!("{unquoted}{quoted}"),
        None => unquoted.to_owned(),
    }
}

fn read_text(path: &Path) -> Result<String> {
    Ok(source::decode(fs::read(path)?)?)
}

/// Signs the manifest in `folder`, and gives the path of the signature.
pub fn sign(folder: &Path, role: Role, key: &Path) -> Result<PathBuf> {
    let path = folder.join(role.file_name());
    if path.exists() {
        return Err(error::bad_input(format!(
            "{} exists, and evidence is never overwritten",
            path.display()
        )));
    }
    let signature = signature_of_manifest(folder, role, key)?;
    write_whole_or_nothing(&path, &signature)
        .and_then(|()| folder::sync(folder))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// With `DISPLAY` set, `ssh-keygen` asks for a passphrase on the terminal only if that is its stdin.
/// So it gets the manifest as a file. That is a copy, since it writes the signature beside it.
fn signature_of_manifest(folder: &Path, role: Role, key: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join(MANIFEST);
    fs::copy(folder.join(MANIFEST), &copy).with_context(|| format!("cannot read {MANIFEST}"))?;
    let stdin = if io::stdin().is_terminal() {
        Stdio::inherit()
    } else {
        Stdio::null()
    };
    let signed = run(Command::new("ssh-keygen")
        .args(["-q", "-Y", "sign", "-n", &role.namespace()])
        .arg("-f")
        .arg(key)
        .arg(&copy)
        .stdin(stdin))?;
    if !signed.status.success() {
        return Err(error::bad_input(format!(
            "cannot sign with {}: {}",
            key.display(),
            String::from_utf8_lossy(&signed.stderr).trim()
        )));
    }
    fs::read(scratch.path().join(format!("{MANIFEST}.sig")))
        .context("ssh-keygen wrote no signature")
}

/// Removes the file again if a write fails, since half a signature would spoil the bundle.
fn write_whole_or_nothing(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    let written = file.write_all(bytes).and_then(|()| file.sync_all());
    if written.is_err() {
        let _ = fs::remove_file(path);
    }
    written
}

/// Checks that some key has signed this manifest in this role. [`AllowedSigners::identify`] says
/// whose key it is.
pub fn check(folder: &Path, role: Role) -> Result<Checked> {
    let fails = |cause| Ok(Checked::Fails(SignatureFailure { role, cause }));
    let path = folder.join(role.file_name());
    if !path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        return fails(FailureCause::NotSigned);
    }
    let checked = run(ssh_keygen("check-novalidate", folder)?
        .args(["-n", &role.namespace()])
        .arg("-s")
        .arg(&path))?;
    if !checked.status.success() {
        return fails(FailureCause::Invalid);
    }
    // It prints `Good "NAMESPACE" signature with TYPE key FINGERPRINT`.
    let printed = String::from_utf8_lossy(&checked.stdout);
    let fingerprint = printed.split_whitespace().last().unwrap_or_default();
    Ok(Checked::Holds(Signature {
        role,
        key: fingerprint.to_owned(),
        signer: None,
    }))
}

/// The command `ssh-keygen -Y OPERATION`, with the manifest of `folder` on its stdin.
fn ssh_keygen(operation: &str, folder: &Path) -> Result<Command> {
    let manifest =
        File::open(folder.join(MANIFEST)).with_context(|| format!("cannot read {MANIFEST}"))?;
    let mut command = Command::new("ssh-keygen");
    command.args(["-Y", operation]).stdin(manifest);
    Ok(command)
}

fn run(ssh_keygen: &mut Command) -> Result<Output> {
    ssh_keygen
        .output()
        .context("cannot run ssh-keygen; signatures need OpenSSH 8.2 or later")
}
