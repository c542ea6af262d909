//! Finds the repository that holds a path, and the commit that a revision names there.

use super::command::git;
use crate::error;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The top of the work tree that holds `path`, as a canonical path. `path` may be a glob.
pub fn repository_of(path: &Path) -> Result<PathBuf> {
    let absolute = std::env::current_dir()?.join(path);
    // A link may lead into another repository, and belongs to the one in which it stands.
    let mut folders = absolute
        .ancestors()
        .skip(usize::from(absolute.is_symlink()));
    let folder = folders.find(|folder| folder.is_dir()).unwrap_or(&absolute);
    let output = git(folder, &["rev-parse", "--show-toplevel"], b"")?;
    if !output.status.success() {
        return Err(error::bad_input(format!(
            "--base needs a git repository, and git finds none that holds {}: {}",
            path.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    let root = String::from_utf8_lossy(&output.stdout);
    let root = root.trim_end_matches('\n');
    Path::new(root)
        .canonicalize()
        .with_context(|| format!("cannot open the repository {root}"))
}

/// The id of the commit that the revision `name` stands for, in hexadecimal digits.
pub fn commit_named(root: &Path, name: &str) -> Result<String> {
    if name.is_empty() || name.starts_with('-') {
        return Err(error::bad_input(format!(
            "--base takes a git revision, such as origin/main, and `{name}` is none"
        )));
    }
    let commit = match object_id(root, name)? {
        Some(id) => object_id(root, &format!("{id}^{{commit}}"))?,
        None => None,
    };
    commit.ok_or_else(|| unknown_revision(root, name))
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
