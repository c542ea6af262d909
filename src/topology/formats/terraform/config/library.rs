//! The modules that have been read, and which of them call which.

use super::{Declared, Module, Source};
use crate::{
    source::{FileKind, Files},
    topology::formats::terraform::paths,
};
use anyhow::Result;
use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

/// A position in a [`Library`].
pub type ModuleId = usize;

/// Some folders, and every local module that they call. Each is read once.
#[derive(Default)]
pub struct Library {
    modules: Vec<Module>,
    by_identity: HashMap<PathBuf, ModuleId>,
    /// For each module, what its calls lead to, by the position of their declarations. A remote
    /// module is not among them, nor one whose folder is missing.
    callees: Vec<HashMap<usize, ModuleId>>,
    given: Vec<ModuleId>,
}

impl Library {
    pub fn read(folders: &[PathBuf], files: &dyn Files) -> Result<Library> {
        let mut library = Library::default();
        for folder in folders {
            let id = library.add(folder, files)?;
            library.given.push(id);
        }
        while library.callees.len() < library.modules.len() {
            let callees = library.add_callees(library.callees.len(), files)?;
            library.callees.push(callees);
        }
        Ok(library)
    }

    fn add(&mut self, folder: &Path, files: &dyn Files) -> Result<ModuleId> {
        let identity = files.identity(folder);
        if let Some(&known) = self.by_identity.get(&identity) {
            return Ok(known);
        }
        self.by_identity.insert(identity, self.modules.len());
        self.modules.push(Module::read(folder, files)?);
        Ok(self.modules.len() - 1)
    }

    fn add_callees(
        &mut self,
        caller: ModuleId,
        files: &dyn Files,
    ) -> Result<HashMap<usize, ModuleId>> {
        let mut callees = HashMap::new();
        for position in 0..self.modules[caller].declarations.len() {
            let module = &self.modules[caller];
            let Declared::Call(Source::Local(path)) = &module.declarations[position].what else {
                continue;
            };
            let folder = join(&module.folder, path, files);
            if files.kind(&folder)? == Some(FileKind::Folder) {
                let id = self.add(&folder, files)?;
                // The folder of a git submodule that was not checked out is empty.
                if !self.modules[id].files.is_empty() {
                    callees.insert(position, id);
                }
            }
        }
        Ok(callees)
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self.modules[id]
    }

    /// The module that the declaration at `position` calls, if it could be read.
    pub fn callee(&self, caller: ModuleId, position: usize) -> Option<ModuleId> {
        self.callees[caller].get(&position).copied()
    }

    /// `start`, and the modules that it calls directly or through others.
    pub fn reachable_from(&self, start: ModuleId) -> BTreeSet<ModuleId> {
        let mut reached = BTreeSet::new();
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.callees[id].values());
            }
        }
        reached
    }

    /// The given folders that no module calls. Of a ring of calls that nothing else enters, one is
    /// taken, so that the ring is refused and not passed over.
    pub fn roots(&self) -> Vec<ModuleId> {
        let called: BTreeSet<_> = self.callees.iter().flat_map(HashMap::values).collect();
        let mut candidates = self.given.clone();
        candidates.sort_by_key(|id| called.contains(id));
        let mut roots = Vec::new();
        let mut covered = BTreeSet::new();
        for id in candidates {
            if !covered.contains(&id) {
                roots.push(id);
                covered.extend(self.reachable_from(id));
            }
        }
        roots
    }
}

/// `path` as seen from `folder`, without `..` where that leads to the same place.
pub fn join(folder: &Path, path: &str, files: &dyn Files) -> PathBuf {
    let joined = folder.join(paths::clean(path));
    let cleaned = match paths::clean(&joined.to_string_lossy()) {
        current if current == "." => PathBuf::new(),
        other => PathBuf::from(other),
    };
    let goes_up = joined.to_string_lossy().contains("..");
    if !goes_up || files.identity(&cleaned) == files.identity(&joined) {
        cleaned
    } else {
        joined
    }
}
