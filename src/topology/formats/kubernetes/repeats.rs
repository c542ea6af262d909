//! Finds the resources of one broker that are the same Kubernetes object, and the folders that repeat
//! each other because they are for different Kubernetes clusters.

use super::{
    kinds::Kind,
    problem::{Cause, Problem},
    remark::Point,
    resource::Resource,
    secrets::shared_depth,
};
use crate::source::Location;
use std::{
    collections::{BTreeMap, HashMap},
    hash::Hash,
    path::{Path, PathBuf},
};

/// Words by which people name the folder of one environment.
#[rustfmt::skip]
const ENVIRONMENTS: [&str; 17] = [
    "dev", "develop", "development", "local", "sandbox", "test", "testing", "qa", "uat", "acc",
    "acceptance", "stage", "staging", "stg", "preprod", "prod", "production",
];

/// Two services may share a few resources. Folders that share at least this many, and most of those
/// in one of them, are copies of each other.
const FEWEST_REPEATS_IN_A_COPY: usize = 3;

/// The positions of two resources.
#[derive(Clone, Copy)]
struct Repeat {
    first: usize,
    later: usize,
}

/// Notes each repeat on the later resource. The merge reports declarations of one object that differ.
pub fn check(resources: &mut [Resource]) -> Result<(), Problem> {
    let same_identity = repeats(resources, |resource| {
        let identity = (resource.kind, &resource.namespace, &resource.name);
        (!resource.name.is_empty()).then_some(identity)
    });
    let same_object = repeats(resources, |resource| {
        let is_named = resource.kind != Kind::Binding && resource.kind != Kind::Vhost;
        let name = resource.spec.get("name")?.as_str()?;
        is_named.then(|| (resource.kind, resource.vhost(), name))
    });
    require_one_environment(resources, &same_identity, &same_object)?;
    for Repeat { first, later } in same_identity {
        if let Some(point) = point_of(&resources[first], &resources[later]) {
            resources[later].note(point);
        }
    }
    Ok(())
}

fn repeats<'r, Key: Eq + Hash>(
    resources: &'r [Resource],
    key: impl Fn(&'r Resource) -> Option<Key>,
) -> Vec<Repeat> {
    let mut first_positions = HashMap::new();
    let mut found = Vec::new();
    for (later, resource) in resources.iter().enumerate() {
        if let Some(key) = key(resource) {
            let first = *first_positions.entry(key).or_insert(later);
            if first != later {
                found.push(Repeat { first, later });
            }
        }
    }
    found
}

fn point_of(earlier: &Resource, later: &Resource) -> Option<Point> {
    let first = earlier.location.clone();
    if earlier.spec == later.spec {
        let is_elsewhere = diverging_folders(&earlier.location, &later.location).is_some();
        return is_elsewhere.then_some(Point::RepeatedInOtherFolder { first });
    }
    let is_compared_by_merge = later.kind != Kind::SuperStream
        && later.object().is_some()
        && earlier.object() == later.object()
        && earlier.vhost() == later.vhost();
    (!is_compared_by_merge).then_some(Point::IdentityRepeated { first })
}

fn require_one_environment(
    resources: &[Resource],
    same_identity: &[Repeat],
    same_object: &[Repeat],
) -> Result<(), Problem> {
    let folders_of = |repeat: &Repeat| {
        diverging_folders(
            &resources[repeat.first].location,
            &resources[repeat.later].location,
        )
    };
    let problem = |repeat: &Repeat, folders: [PathBuf; 2]| Problem {
        location: resources[repeat.later].location.clone(),
        cause: Cause::Environments {
            first: resources[repeat.first].location.clone(),
            folders: folders.map(|folder| folder.display().to_string()),
        },
    };
    for repeat in same_identity.iter().chain(same_object) {
        if let Some(folders) = folders_of(repeat)
            && folders.iter().all(|folder| is_named_as_environment(folder))
        {
            return Err(problem(repeat, folders));
        }
    }
    let mut by_folders: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for repeat in same_identity {
        if let Some(folders) = folders_of(repeat) {
            by_folders.entry(folders).or_default().push(repeat);
        }
    }
    by_folders.retain(|_, repeats| repeats.len() >= FEWEST_REPEATS_IN_A_COPY);
    if by_folders.is_empty() {
        return Ok(());
    }
    let sizes = resources_per_folder(resources);
    for (folders, repeats) in by_folders {
        let is_mostly_repeated = |folder: &PathBuf| {
            let size = sizes.get(folder.as_path());
            size.is_some_and(|size| 2 * repeats.len() > *size)
        };
        if folders.iter().any(is_mostly_repeated) {
            return Err(problem(repeats[0], folders));
        }
    }
    Ok(())
}

fn resources_per_folder(resources: &[Resource]) -> HashMap<&Path, usize> {
    let mut sizes = HashMap::new();
    for resource in resources {
        for folder in Path::new(&*resource.location.file).ancestors().skip(1) {
            *sizes.entry(folder).or_default() += 1;
        }
    }
    sizes
}

/// For each file the highest folder that does not hold the other, if both have one.
fn diverging_folders(one: &Location, other: &Location) -> Option<[PathBuf; 2]> {
    let depth = shared_depth(one, other) + 1;
    let folder = |location: &Location| {
        let parent = Path::new(&*location.file).parent()?;
        (parent.iter().count() >= depth).then(|| parent.iter().take(depth).collect())
    };
    Some([folder(one)?, folder(other)?])
}

fn is_named_as_environment(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase();
    let mut words = name.split(|character: char| !character.is_alphabetic());
    words.any(|word| ENVIRONMENTS.contains(&word))
}
