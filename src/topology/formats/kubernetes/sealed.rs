//! Secrets whose values cannot be read, and whether one of them may hold definitions.

use super::{
    embedded::Embedded,
    problem::{Cause, Problem},
    signs,
};
use crate::{source::Location, topology::formats::yaml::Node};
use std::collections::HashSet;

/// The kinds from which a controller in the cluster makes a Secret.
pub const KINDS: [&str; 5] = [
    "SealedSecret",
    "ExternalSecret",
    "VaultStaticSecret",
    "OnePasswordItem",
    "AzureKeyVaultSecret",
];

#[derive(Default)]
pub struct SealedSecrets {
    all: Vec<Sealed>,
    /// The Secrets and file names from which the sources tell a broker to load definitions.
    loaded: HashSet<String>,
}

/// One value that cannot be read, or a whole Secret if its keys are not known either.
struct Sealed {
    secret: String,
    key: Option<String>,
    problem: Problem,
}

impl SealedSecrets {
    pub fn add_value(&mut self, secret: &str, key: &str, problem: Problem) {
        self.all.push(Sealed {
            secret: secret.to_owned(),
            key: Some(key.to_owned()),
            problem,
        });
    }

    /// Takes a resource of one of the [`KINDS`], and returns the name of the Secret that it makes.
    pub fn add_resource(&mut self, kind: &str, node: &Node, file: &Location) -> String {
        let name = node
            .text_at(&["spec", "target", "name"])
            .or(node.text_at(&["spec", "destination", "name"]))
            .or(node.text_at(&["metadata", "name"]))
            .unwrap_or_default();
        let encrypted = node.at(&["spec", "encryptedData"]);
        let encrypted = encrypted.into_iter().flat_map(Node::members);
        let fetched = node.items_at(&["spec", "data"]).iter();
        let mut keys: Vec<_> = encrypted
            .map(|(key, _)| Some(key))
            .chain(fetched.map(|entry| entry.text_at(&["secretKey"])))
            .collect();
        if keys.is_empty() || node.at(&["spec", "dataFrom"]).is_some() {
            keys.push(None);
        }
        for key in keys {
            let cause = Cause::SecretInCluster {
                kind: kind.to_owned(),
                name: name.to_owned(),
            };
            let location = file.at_line(node.line);
            self.all.push(Sealed {
                secret: name.to_owned(),
                key: key.map(str::to_owned),
                problem: Problem { location, cause },
            });
        }
        name.to_owned()
    }

    pub fn note_loaded_secret(&mut self, name: &str) {
        self.loaded.insert(name.to_owned());
    }

    /// Notes the file that a `rabbitmq.conf` in `text` loads.
    pub fn note_loaded_files(&mut self, text: &str) {
        for line in text.lines() {
            if let Some((setting, path)) = line.split_once('=')
                && let setting = setting.trim()
                && (setting.ends_with("load_definitions") || setting == "definitions.local.path")
                && let Some(path) = path.split_whitespace().next()
            {
                let name = path.rsplit('/').next().unwrap_or(path);
                self.loaded.insert(name.to_owned());
            }
        }
    }

    /// Those that may hold definitions, unless a Secret of the same name gave some that can be read.
    pub fn into_problems(self, readable: &[Embedded]) -> Vec<Problem> {
        let holders: HashSet<_> = readable.iter().map(|embedded| &embedded.holder).collect();
        let is_for_definitions =
            |name: &str| signs::is_name_of_definitions(name) || self.loaded.contains(name);
        let mut problems = Vec::new();
        for sealed in self.all {
            let may_hold_definitions = match &sealed.key {
                None => is_for_definitions(&sealed.secret),
                Some(key) => {
                    is_for_definitions(key)
                        || (is_for_definitions(&sealed.secret) && !is_part_of_a_login(key))
                        || (key.ends_with(".json") && signs::mentions_rabbitmq(&sealed.secret))
                }
            };
            if may_hold_definitions && !holders.contains(&sealed.secret) {
                problems.push(sealed.problem);
            }
        }
        problems
    }
}

fn is_part_of_a_login(key: &str) -> bool {
    crate::topology::suggests_secret(key) || key.to_lowercase().contains("user")
}
