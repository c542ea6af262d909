//! The Secrets in which Operator resources keep user names and URIs. No password is kept but that in
//! a URI, until the link is made.

use super::{placeholders, resource::Resource, signs};
use crate::{
    source::{self, Location},
    topology::{Vars, formats::yaml::Node},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use std::{collections::HashMap, path::Path};

/// The keys that the Operator reads, but for passwords.
const KEYS: [&str; 4] = ["username", "uri", "srcUri", "destUri"];

#[derive(Default)]
pub struct Secrets {
    by_name: HashMap<String, Vec<Secret>>,
}

struct Secret {
    namespace: Option<String>,
    file: Location,
    values: HashMap<&'static str, String>,
}

impl Secrets {
    pub fn add(&mut self, node: &Node, file: &Location) {
        let Some(name) = node.text_at(&["metadata", "name"]) else {
            return;
        };
        let mut values = HashMap::new();
        for key in KEYS {
            let value = match node.text_at(&["stringData", key]) {
                Some(text) => Some(text.to_owned()),
                None => node.text_at(&["data", key]).and_then(decode_base64),
            };
            if let Some(value) = value {
                values.insert(key, value);
            }
        }
        let secret = Secret {
            namespace: node.text_at(&["metadata", "namespace"]).map(str::to_owned),
            file: file.clone(),
            values,
        };
        self.by_name
            .entry(name.to_owned())
            .or_default()
            .push(secret);
    }

    /// The value of `key` in the Secret of this name that `resource` sees. Of several such Secrets
    /// those in the nearest folder count, and must agree.
    pub fn value(&self, resource: &Resource, name: &str, key: &str, vars: &Vars) -> Option<String> {
        let secrets = self.by_name.get(name)?.iter();
        let visible = secrets.filter(|secret| may_be_equal(&secret.namespace, &resource.namespace));
        let nearness = |secret: &Secret| shared_depth(&secret.file, &resource.location);
        let greatest = visible.clone().map(nearness).max()?;
        let mut values = visible
            .filter(|secret| nearness(secret) == greatest)
            .map(|secret| secret.values.get(key));
        let value = values.next()??;
        let is_readable = !signs::is_encrypted(value) && !signs::is_secret_reference(value);
        (is_readable && values.all(|other| other == Some(value)))
            .then(|| placeholders::fill(value, vars))
    }
}

/// A namespace that is absent is given when the resource is applied.
pub fn may_be_equal(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// How many leading parts the paths of two files have in common.
pub fn shared_depth(one: &Location, other: &Location) -> usize {
    let pairs = Path::new(&*one.file).iter().zip(Path::new(&*other.file));
    pairs.take_while(|(one, other)| one == other).count()
}

pub fn base64_bytes(text: &str) -> Option<Vec<u8>> {
    let compact = String::from_iter(text.split_ascii_whitespace());
    STANDARD.decode(compact).ok()
}

fn decode_base64(text: &str) -> Option<String> {
    source::decode(base64_bytes(text)?).ok()
}
