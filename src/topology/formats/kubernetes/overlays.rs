//! Tells whether the files that were read are what `kustomize build` would deploy.

use super::{
    embedded::Embedded,
    kinds::Kind,
    kustomize::{Change, Entry, Kustomization, Target, absolute},
    problem::{Cause, Overlay, Problem, folder_of},
    resource::Resource,
    signs,
};
use crate::{source::Location, topology::Given};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct Overlays<'a> {
    kustomizations: &'a [Kustomization],
    by_folder: HashMap<&'a Path, Vec<usize>>,
    /// Every YAML file that was read, and each folder above one.
    seen: HashSet<PathBuf>,
    /// The files that hold a part of the topology.
    files: BTreeMap<PathBuf, Held>,
}

/// What one file holds.
#[derive(Default)]
struct Held {
    name: Arc<str>,
    kinds: HashSet<Kind>,
    /// The names of the ConfigMaps and Secrets with definitions.
    holders: Vec<String>,
}

/// What one kustomization builds from, with its bases.
#[derive(Default)]
struct Reach<'o> {
    kustomizations: BTreeSet<usize>,
    /// The files that hold a part of the topology, each with the namespace that it is given.
    files: BTreeMap<&'o Path, Option<&'o str>>,
}

#[derive(Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
    /// The patches of users and permissions.
    pub changed_access: Vec<(Kind, Location)>,
    /// The files that are patches, whose resources are not whole.
    pub patch_files: HashSet<Arc<str>>,
    /// The namespace that kustomize gives to the resources of a file.
    pub namespaces: HashMap<Arc<str>, String>,
}

impl Held {
    fn has_routing(&self) -> bool {
        !self.holders.is_empty() || self.kinds.iter().any(|kind| !kind.is_about_access())
    }
}

impl<'a> Overlays<'a> {
    pub fn new(
        kustomizations: &'a [Kustomization],
        all_files: &[Location],
        resources: &[Resource],
        embedded: &[Embedded],
    ) -> Overlays<'a> {
        let mut by_name: HashMap<&Arc<str>, Held> = HashMap::new();
        for resource in resources {
            let held = by_name.entry(&resource.location.file).or_default();
            held.kinds.insert(resource.kind);
        }
        for embedded in embedded {
            let held = by_name.entry(&embedded.lines.start().file).or_default();
            held.holders.push(embedded.holder.clone());
        }
        let mut files = BTreeMap::new();
        for (name, held) in by_name {
            let name = name.clone();
            files.insert(absolute(Path::new(&*name)), Held { name, ..held });
        }
        let mut seen = HashSet::new();
        for file in all_files {
            let path = absolute(Path::new(&*file.file));
            seen.extend(path.ancestors().map(Path::to_owned));
        }
        let mut by_folder: HashMap<_, Vec<_>> = HashMap::new();
        for (position, kustomization) in kustomizations.iter().enumerate() {
            let in_folder = by_folder.entry(kustomization.folder.as_path());
            in_folder.or_default().push(position);
        }
        Overlays {
            kustomizations,
            by_folder,
            seen,
            files,
        }
    }

    pub fn judge(&self) -> Verdict {
        let mut verdict = Verdict::default();
        let reaches: Vec<_> = (0..self.kustomizations.len())
            .map(|position| self.reach(position))
            .collect();
        let mut bases = HashSet::new();
        for (position, reach) in reaches.iter().enumerate() {
            self.judge_one(position, &reaches, &mut verdict);
            bases.extend(
                reach
                    .kustomizations
                    .iter()
                    .copied()
                    .filter(|&other| other != position),
            );
        }
        let roots: Vec<_> = (0..reaches.len())
            .filter(|position| !bases.contains(position))
            .collect();
        self.judge_roots(&roots, &reaches, &mut verdict);
        self.find_unlisted(&reaches, &mut verdict);
        verdict
    }

    fn reach(&self, start: usize) -> Reach<'_> {
        let mut reach = Reach::default();
        let mut pending = vec![(start, None)];
        while let Some((position, outer_namespace)) = pending.pop() {
            if !reach.kustomizations.insert(position) {
                continue;
            }
            let kustomization = &self.kustomizations[position];
            let namespace = Option::or(outer_namespace, kustomization.namespace.as_deref());
            for path in kustomization
                .entries
                .iter()
                .filter_map(|entry| entry.path.as_deref())
            {
                if self.files.contains_key(path) {
                    reach.files.insert(path, namespace);
                }
                let bases = self.by_folder.get(path).into_iter().flatten();
                pending.extend(bases.map(|&base| (base, namespace)));
            }
        }
        reach
    }

    fn judge_one(&self, position: usize, reaches: &[Reach], verdict: &mut Verdict) {
        let kustomization = &self.kustomizations[position];
        // A component has no resources of its own, and changes those of whoever takes it.
        let is_component = kustomization.entries.is_empty();
        let takers = reaches
            .iter()
            .filter(|reach| reach.kustomizations.contains(&position));
        let within = if is_component {
            Vec::from_iter(takers)
        } else {
            vec![&reaches[position]]
        };
        let paths = within.iter().flat_map(|reach| reach.files.keys());
        let held: Vec<_> = paths.filter_map(|path| self.files.get(*path)).collect();

        for change in &kustomization.changes {
            if self.changes_routing(change, &held) {
                let reason = Overlay::Changes(change.key);
                verdict
                    .problems
                    .push(problem(kustomization, change.line, reason));
            } else if let Some(kind) = self.changed_access(change) {
                let location = kustomization.file.at_line(change.line);
                verdict.changed_access.push((kind, location));
            }
        }
        for entry in &kustomization.entries {
            if self.may_hide_topology(kustomization, entry, &held) {
                let reason = Overlay::ReachesOutside;
                verdict
                    .problems
                    .push(problem(kustomization, entry.line, reason));
            }
        }
    }

    fn changes_routing(&self, change: &Change, held: &[&Held]) -> bool {
        let mut held = held.iter();
        match &change.target {
            Target::Topology => true,
            Target::Access(_) => false,
            Target::NamedIn(path) => self.files.get(path).is_some_and(Held::has_routing),
            Target::Kind(kind) => held.any(|file| file.kinds.contains(kind)),
            Target::Holder(None) => held.any(|file| !file.holders.is_empty()),
            Target::Holder(Some(name)) => held.any(|file| file.holders.contains(name)),
            Target::Anything => held.any(|file| file.has_routing()),
        }
    }

    fn changed_access(&self, change: &Change) -> Option<Kind> {
        match &change.target {
            Target::Access(kind) => (!self.files.is_empty()).then_some(*kind),
            Target::NamedIn(path) => {
                let kinds = self.files.get(path)?.kinds.iter().copied();
                kinds.min_by_key(|kind| kind.name())
            }
            _ => None,
        }
    }

    /// Whether `entry` was not read, and there is a reason to expect a topology in it.
    fn may_hide_topology(
        &self,
        kustomization: &Kustomization,
        entry: &Entry,
        held: &[&Held],
    ) -> bool {
        let is_read = entry.path.as_ref().is_some_and(|path| {
            let is_below = path.starts_with(&kustomization.folder);
            self.seen.contains(path) || (is_below && kustomization.given == Given::InFolder)
        });
        let installs_a_program = entry.written.contains("/releases/")
            || (entry.path.is_none() && entry.written.contains("operator"));
        let is_all_there_is = kustomization.given == Given::ByName && self.files.is_empty();
        let is_suspect = !held.is_empty()
            || is_all_there_is
            || (signs::mentions_rabbitmq(&entry.written) && !entry.written.contains("operator"));
        !is_read && !installs_a_program && is_suspect
    }

    /// Overlays of one base are alternatives, so their sum is a topology only if they are all alike.
    fn judge_roots(&self, roots: &[usize], reaches: &[Reach], verdict: &mut Verdict) {
        let mut first_roots = HashMap::new();
        let mut namespaces: HashMap<&Path, BTreeSet<Option<&str>>> = HashMap::new();
        for &root in roots {
            let mut siblings = BTreeSet::new();
            for (&path, &namespace) in &reaches[root].files {
                siblings.insert(*first_roots.entry(path).or_insert(root));
                namespaces.entry(path).or_default().insert(namespace);
            }
            let differs =
                |&other: &usize| reaches[other].files.keys().ne(reaches[root].files.keys());
            if let Some(other) = siblings.into_iter().find(differs) {
                let reason = Overlay::HasSibling(self.kustomizations[other].file.to_string());
                verdict
                    .problems
                    .push(problem(&self.kustomizations[root], 1, reason));
            }
        }
        for (path, namespaces) in namespaces {
            if let [Some(only)] = Vec::from_iter(namespaces)[..]
                && let Some(held) = self.files.get(path)
            {
                verdict
                    .namespaces
                    .insert(held.name.clone(), only.to_owned());
            }
        }
    }

    /// Finds the files of Operator resources that lie with a kustomization, and that none lists.
    fn find_unlisted(&self, reaches: &[Reach], verdict: &mut Verdict) {
        let mut listed: HashSet<&Path> = HashSet::new();
        listed.extend(reaches.iter().flat_map(|reach| reach.files.keys()));
        for change in self.kustomizations.iter().flat_map(|each| &each.changes) {
            if let Target::NamedIn(path) = &change.target {
                listed.insert(path);
                let name = self.files.get(path).map(|held| held.name.clone());
                verdict.patch_files.extend(name);
            }
        }
        for (path, held) in &self.files {
            let nearest = path
                .ancestors()
                .find_map(|folder| self.by_folder.get(folder));
            let builds_nearby = |&&position: &&usize| {
                let kustomization = &self.kustomizations[position];
                let is_beside = path.parent() == Some(kustomization.folder.as_path());
                !kustomization.entries.is_empty()
                    && (is_beside || !reaches[position].files.is_empty())
            };
            if !held.kinds.is_empty()
                && !listed.contains(path.as_path())
                && let Some(&position) = nearest.into_iter().flatten().find(builds_nearby)
            {
                let kustomization = &self.kustomizations[position];
                let line = kustomization.entries.first().map_or(1, |entry| entry.line);
                let reason = Overlay::LeavesOut(held.name.to_string());
                verdict.problems.push(problem(kustomization, line, reason));
            }
        }
    }
}

fn problem(kustomization: &Kustomization, line: usize, reason: Overlay) -> Problem {
    let folder = folder_of(Path::new(&*kustomization.file.file));
    Problem {
        location: kustomization.file.at_line(line),
        cause: Cause::Kustomization { reason, folder },
    }
}
