//! Reads files as they were at a git revision. It changes neither the work tree nor the index.

use crate::error;
use anyhow::{Context, Result};
use std::{
    io::Write,
    path::{self, Path, PathBuf},
    process::{Command, Output, Stdio},
};

/// One commit of one repository.
pub struct Revision {
    /// As the user wrote it.
    pub name: String,
    /// The top of the work tree, as a canonical path.
    root: PathBuf,
    /// In hexadecimal digits. Only this, and never `name`, is combined with a path.
    commit: String,
}

/// What `git cat-file` has found at a path.
enum Entry {
    File {
        id: String,
        size: u64,
    },
    Missing,
    /// A folder, or a link that leads nowhere or out of the repository.
    Other,
}

impl Revision {
    /// The revision `name` of the repository that holds `file`.
    pub fn find(name: &str, file: &Path) -> Result<Revision> {
        if name.is_empty() || name.starts_with('-') {
            return Err(error::bad_input(format!(
                "--base takes a git revision, such as origin/main, and `{name}` is none"
            )));
        }
        let root = repository_of(file)?;
        let commit = object_id(&root, name)?;
        let commit = match commit {
            Some(id) => object_id(&root, &format!("{id}^{{commit}}"))?,
            None => None,
        };
        match commit {
            Some(commit) => Ok(Revision {
                name: name.to_owned(),
                root,
                commit,
            }),
            None => Err(unknown_revision(&root, name)),
        }
    }

    pub fn has(&self, path: &Path) -> Result<bool> {
        Ok(!matches!(self.look_up(path)?, Entry::Missing))
    }

    /// The file that stood at `path`, which is a path in the work tree.
    pub fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        let file = path.display();
        let name = &self.name;
        match self.look_up(path)? {
            Entry::File { size, .. } if size > limit => Err(error::bad_input(format!(
                "{file} is larger than the limit of {} MiB",
                limit >> 20
            ))),
            Entry::File { id, .. } => succeeded(git(&self.root, &["cat-file", "blob", &id], b"")?),
            // To take it for empty would show only gains, and hide what a renamed file has lost.
            Entry::Missing => Err(error::bad_input(format!(
                "{file} does not exist in that revision, so there is nothing to compare it with. \
                 It is new, renamed, or not tracked by this repository.\n\
                 For a new file, run `routeproof lint`. For a renamed one, run \
                 `git show {name}:OLD_PATH | routeproof diff - NEW_PATH`"
            ))),
            Entry::Other => Err(error::bad_input(format!(
                "{file} is a folder, or a link that leads to no file of the repository"
            ))),
        }
    }

    fn look_up(&self, path: &Path) -> Result<Entry> {
        let mut query = format!("{}:", self.commit).into_bytes();
        query.extend(self.path_from_root(path)?.as_os_str().as_encoded_bytes());
        if query.contains(&b'\n') {
            return Err(error::bad_input(
                "--base cannot read a path that has a line break",
            ));
        }
        query.push(b'\n');
        let arguments = ["cat-file", "--batch-check", "--follow-symlinks"];
        let answer = succeeded(git(&self.root, &arguments, &query)?)?;
        Ok(Entry::parse(&String::from_utf8_lossy(&answer)))
    }

    /// Links within the repository stay in the path, since they may have led elsewhere at the
    /// revision. Git follows them as they were then.
    fn path_from_root(&self, path: &Path) -> Result<PathBuf> {
        let absolute = path::absolute(path)?;
        let is_root = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == self.root);
        let relative = match absolute.ancestors().find(is_root) {
            Some(root) => absolute.strip_prefix(root).ok().map(Path::to_owned),
            None => absolute
                .canonicalize()
                .ok()
                .and_then(|real| Some(real.strip_prefix(&self.root).ok()?.to_owned())),
        };
        match relative {
            Some(relative) if !relative.starts_with("..") => Ok(relative),
            _ => Err(error::bad_input(format!(
                "{} is outside the repository {}",
                path.display(),
                self.root.display()
            ))),
        }
    }
}

impl Entry {
    fn parse(answer: &str) -> Entry {
        let words: Vec<_> = answer.split_whitespace().collect();
        match words[..] {
            [id, "blob", size] if is_object_id(id) => Entry::File {
                id: id.to_owned(),
                size: size.parse().unwrap_or(u64::MAX),
            },
            [.., "missing"] => Entry::Missing,
            _ => Entry::Other,
        }
    }
}

fn repository_of(file: &Path) -> Result<PathBuf> {
    let absolute = path::absolute(file)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    let output = git(folder, &["rev-parse", "--show-toplevel"], b"")?;
    if !output.status.success() {
        return Err(error::bad_input(format!(
            "--base needs a git repository, and git finds none that holds {}: {}",
            file.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    let root = String::from_utf8_lossy(&output.stdout);
    let root = root.trim_end_matches('\n');
    Path::new(root)
        .canonicalize()
        .with_context(|| format!("cannot open the repository {root}"))
}

/// `None` if the repository has no object of this name.
fn object_id(root: &Path, name: &str) -> Result<Option<String>> {
    let output = git(root, &["rev-parse", "--verify", "--quiet", name], b"")?;
    let id = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    Ok((output.status.success() && is_object_id(&id)).then_some(id))
}

fn is_object_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn unknown_revision(root: &Path, name: &str) -> anyhow::Error {
    let is_shallow = git(root, &["rev-parse", "--is-shallow-repository"], b"")
        .is_ok_and(|output| output.stdout.starts_with(b"true"));
    let on_remote = format!("origin/{name}");
    let advice = if matches!(object_id(root, &on_remote), Ok(Some(_))) {
        format!("Did you mean {on_remote}?")
    } else if is_shallow {
        "This is a shallow clone, which lacks older commits and often other branches. \
         Fetch the revision, or check out with `fetch-depth: 0` on GitHub Actions \
         or `GIT_DEPTH: 0` on GitLab"
            .to_owned()
    } else {
        "Check its spelling, or get it with `git fetch`".to_owned()
    };
    error::bad_input(format!(
        "the repository {} has no revision {name}. {advice}",
        root.display()
    ))
}

/// Runs git in `folder`. `input` is short enough for a pipe to take it at once.
fn git(folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Output> {
    let mut child = Command::new("git")
        .arg("-C")
        .arg(folder)
        .args(arguments)
        // A partial clone fetches what it lacks, and must not wait for a password.
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|cause| error::setup(format!("--base needs git, which cannot be run: {cause}")))?;
    if let Some(mut stdin) = child.stdin.take() {
        // If git has ended without reading, its own message says why.
        let _ = stdin.write_all(input);
    }
    child.wait_with_output().context("cannot read from git")
}

fn succeeded(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    Err(error::setup(format!(
        "git failed: {}",
        crate::text::without_logins(message.trim())
    )))
}
