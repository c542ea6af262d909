//! Reads files and folders as they were at a git revision. It changes neither the work tree nor
//! the index, and never gives today's file in place of an old one.

mod command;
mod commit;

use crate::{
    error,
    source::{Disk, FileKind, Files, FolderEntry},
};
use anyhow::Result;
use command::{Blobs, git, succeeded};
use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// A path that takes more symbolic links than this leads nowhere, as on Linux.
const MAX_LINKS: usize = 40;

/// The longest target of a symbolic link.
const MAX_TARGET_BYTES: u64 = 4096;

/// What git holds in place of a file that Git LFS or git-crypt looks after starts with these.
const STAND_INS: [&[u8]; 2] = [b"version https://git-lfs.github.com/spec/", b"\0GITCRYPT\0"];

const CHECK_OUT_BOTH: &str = "Name only sources that this repository holds, or check the revision \
     out beside this one and run `routeproof diff OLD NEW`";

/// One commit of one repository. Every path in it is absolute, and passes no symbolic link.
pub struct Revision {
    /// As the user wrote it.
    pub name: String,
    /// The top of the work tree.
    root: PathBuf,
    current_folder: PathBuf,
    entries: HashMap<PathBuf, Entry>,
    blobs: RefCell<Blobs>,
    files_read: RefCell<HashSet<PathBuf>>,
}

/// A file and a link have the id of their blob, and a folder has the names in it.
enum Entry {
    File(String),
    Link(String),
    Folder(Vec<OsString>),
    Submodule,
}

/// What a path led to at the revision.
enum Found<'r> {
    File(&'r str),
    Folder(&'r [OsString]),
    Nothing,
    /// It is outside the repository or in a submodule, so the revision does not tell.
    NotKept,
}

impl Revision {
    /// The revision `name` of the repository that holds `path`.
    pub fn find(name: &str, path: &Path) -> Result<Revision> {
        let root = commit::repository_of(path)?;
        let commit = commit::commit_named(&root, name)?;
        let listing = succeeded(git(&root, &["ls-tree", "-r", "-t", "-z", &commit], b"")?)?;
        Ok(Revision {
            name: name.to_owned(),
            current_folder: std::env::current_dir()?,
            entries: entries_in(&listing, &root),
            blobs: RefCell::new(Blobs::start(&root)?),
            files_read: RefCell::default(),
            root,
        })
    }

    /// Whether the revision certainly had nothing at `path`.
    pub fn lacks(&self, path: &Path) -> Result<bool> {
        Ok(matches!(self.look_up(path)?, Found::Nothing))
    }

    /// The files that the work tree has lost since the revision, and that nobody has read from it.
    /// Only those with one of `extensions` count. The paths start at the top of the repository.
    pub fn deleted_and_unread(&self, extensions: &HashSet<&OsStr>) -> Vec<&Path> {
        let files_read = self.files_read.borrow();
        let mut deleted = Vec::new();
        for (path, entry) in &self.entries {
            if matches!(entry, Entry::File(_))
                && path.extension().is_some_and(|own| extensions.contains(own))
                && !files_read.contains(path)
                && !path.exists()
            {
                deleted.push(path.strip_prefix(&self.root).unwrap_or(path));
            }
        }
        deleted.sort_unstable();
        deleted
    }

    /// Those of today's `files` that git is told to ignore, so that no revision will have them.
    pub fn ignored<'p>(&self, files: &[&'p Path]) -> Result<Vec<&'p Path>> {
        let mut by_real_path = HashMap::new();
        let mut request = Vec::new();
        for &file in files {
            let real = Disk.identity(file);
            if !real.starts_with(&self.root) {
                return Err(self.not_kept(file));
            }
            request.extend(real.as_os_str().as_bytes());
            request.push(0);
            by_real_path.insert(real, file);
        }
        let output = git(&self.root, &["check-ignore", "-z", "--stdin"], &request)?;
        const NONE_IS_IGNORED: i32 = 1;
        if output.status.code() == Some(NONE_IS_IGNORED) {
            return Ok(Vec::new());
        }
        let answer = succeeded(output)?;
        let paths = answer.split(|byte| *byte == 0).map(path_of);
        Ok(paths
            .filter_map(|path| by_real_path.get(path).copied())
            .collect())
    }

    fn look_up(&self, path: &Path) -> Result<Found<'_>> {
        let Some(real) = self.resolve(path)? else {
            return Ok(Found::Nothing);
        };
        let is_submodule = |path: &Path| matches!(self.entries.get(path), Some(Entry::Submodule));
        Ok(match self.entries.get(&real) {
            Some(Entry::File(id)) => Found::File(id),
            Some(Entry::Folder(names)) => Found::Folder(names),
            _ if !real.starts_with(&self.root) || real.ancestors().any(is_submodule) => {
                Found::NotKept
            }
            _ => Found::Nothing,
        })
    }

    /// `path` without links, each followed to where it led at the revision. `None` for a loop.
    fn resolve(&self, path: &Path) -> Result<Option<PathBuf>> {
        let last_first = |path: &Path| Vec::from_iter(path.iter().rev().map(OsStr::to_owned));
        let mut pending = last_first(&self.current_folder.join(path));
        let mut real = PathBuf::new();
        let mut links_followed = 0;
        while let Some(name) = pending.pop() {
            if name == ".." {
                real.pop();
            } else if name != "." {
                real.push(name);
                if let Some(target) = self.target_of_link(&real)? {
                    real.pop();
                    pending.extend(last_first(&target));
                    links_followed += 1;
                }
            }
            if links_followed > MAX_LINKS {
                return Ok(None);
            }
        }
        Ok(Some(real))
    }

    /// `None` if `real` is no link. One outside the repository can only be taken as it is today.
    fn target_of_link(&self, real: &Path) -> Result<Option<PathBuf>> {
        if self.root.starts_with(real) {
            return Ok(None);
        }
        if !real.starts_with(&self.root) {
            return Ok(real.read_link().ok());
        }
        let Some(Entry::Link(id)) = self.entries.get(real) else {
            return Ok(None);
        };
        let target = self.blobs.borrow_mut().read(id, MAX_TARGET_BYTES)?;
        Ok(target.map(|target| path_of(&target).to_owned()))
    }

    fn not_kept(&self, path: &Path) -> anyhow::Error {
        error::bad_input(format!(
            "{} is outside the repository {} or in a submodule, so its past is not known. \
             {CHECK_OUT_BOTH}",
            path.display(),
            self.root.display()
        ))
    }

    /// To take it for empty would show only gains, and hide what a renamed file has lost.
    pub fn missing(&self, path: &Path) -> anyhow::Error {
        error::bad_input(format!(
            "{} does not exist in that revision, so there is nothing to compare it with. \
             It is new, renamed, or not tracked by this repository.\n\
             For a new file, run `routeproof lint`. For a renamed one, run \
             `git show {}:OLD_PATH | routeproof diff - NEW_PATH`",
            path.display(),
            self.name
        ))
    }
}

impl Files for Revision {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        let file = path.display();
        let id = match self.look_up(path)? {
            Found::File(id) => id,
            Found::Folder(_) => return Err(error::bad_input(format!("{file} is a folder"))),
            Found::Nothing => return Err(self.missing(path)),
            Found::NotKept => return Err(self.not_kept(path)),
        };
        let Some(contents) = self.blobs.borrow_mut().read(id, limit)? else {
            return Err(error::bad_input(format!(
                "{file} is larger than the limit of {} MiB",
                limit >> 20
            )));
        };
        if STAND_INS.iter().any(|start| contents.starts_with(start)) {
            return Err(error::bad_input(format!(
                "git does not hold the text of {file}, which Git LFS or git-crypt looks after. \
                 {CHECK_OUT_BOTH}"
            )));
        }
        let real = self.identity(path);
        self.files_read.borrow_mut().insert(real);
        Ok(contents)
    }

    fn kind(&self, path: &Path) -> Result<Option<FileKind>> {
        match self.look_up(path)? {
            Found::File(_) => Ok(Some(FileKind::File)),
            Found::Folder(_) => Ok(Some(FileKind::Folder)),
            Found::Nothing => Ok(None),
            // It is passed over or refused by its kind, and only reading it is an error.
            Found::NotKept => {
                let real = self.identity(path);
                let is_submodule = self.entries.contains_key(&real);
                if is_submodule {
                    return Ok(Some(FileKind::Folder));
                }
                Ok(Disk.kind(&real)?.or(Some(FileKind::File)))
            }
        }
    }

    fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>> {
        let names = match self.look_up(folder)? {
            Found::Folder(names) => names,
            Found::NotKept => return Err(self.not_kept(folder)),
            Found::File(_) | Found::Nothing => return Err(self.missing(folder)),
        };
        let mut entries = Vec::new();
        for name in names {
            let path = folder.join(name);
            entries.push(FolderEntry {
                name: name.to_string_lossy().into_owned(),
                kind: self.kind(&path)?.unwrap_or(FileKind::Other),
                path,
            });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        let real = self.resolve(path).ok().flatten();
        real.unwrap_or_else(|| path.to_owned())
    }
}

/// Reads the output of `git ls-tree -r -t -z`, in which a folder comes before its contents.
fn entries_in(listing: &[u8], root: &Path) -> HashMap<PathBuf, Entry> {
    let mut entries = HashMap::from([(root.to_owned(), Entry::Folder(Vec::new()))]);
    for line in listing.split(|byte| *byte == 0) {
        let Some(tab) = line.iter().position(|byte| *byte == b'\t') else {
            continue;
        };
        let description = String::from_utf8_lossy(&line[..tab]);
        let entry = match description.split(' ').collect::<Vec<_>>()[..] {
            ["120000", "blob", id] => Entry::Link(id.to_owned()),
            [_, "blob", id] => Entry::File(id.to_owned()),
            [_, "tree", _] => Entry::Folder(Vec::new()),
            _ => Entry::Submodule,
        };
        let path = root.join(path_of(&line[tab + 1..]));
        if let Some(Entry::Folder(names)) = path.parent().and_then(|parent| entries.get_mut(parent))
        {
            names.extend(path.file_name().map(OsStr::to_owned));
        }
        entries.insert(path, entry);
    }
    entries
}

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
