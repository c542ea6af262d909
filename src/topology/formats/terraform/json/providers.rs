//! Finds which provider configuration a resource in a plan or in raw state uses.

use super::document::PlanConfiguration;
use crate::topology::formats::terraform::provider::Configuration;
use std::collections::{BTreeSet, HashMap};

/// What the `configuration` of a plan says.
#[derive(Default)]
pub struct Configured {
    /// By addresses without keys, as in `module.a.rabbitmq_queue.b`.
    by_address: HashMap<String, Configuration>,
    pub in_use: BTreeSet<Configuration>,
}

impl Configured {
    pub fn of(configuration: Option<&PlanConfiguration>) -> Configured {
        let mut configured = Configured::default();
        let root = configuration.and_then(|configuration| configuration.root_module.as_ref());
        let mut pending = Vec::from_iter(root.map(|root| (String::new(), root)));
        while let Some((prefix, module)) = pending.pop() {
            for resource in &module.resources {
                let address = &resource.address;
                if address.trim_start_matches("data.").starts_with("rabbitmq_") {
                    let name = resource.provider_config_key.rsplit(':').next();
                    let used = match name.and_then(|name| name.split_once('.')) {
                        Some((_, alias)) => Configuration::Alias(alias.to_owned()),
                        None => Configuration::Default,
                    };
                    configured.in_use.insert(used.clone());
                    configured
                        .by_address
                        .insert(format!("{prefix}{address}"), used);
                }
            }
            for (name, call) in &module.module_calls {
                if let Some(called) = &call.module {
                    pending.push((format!("{prefix}module.{name}."), called));
                }
            }
        }
        configured
    }

    /// `None` for a resource whose block has been removed.
    pub fn get(&self, address: &str) -> Option<&Configuration> {
        self.by_address.get(&without_keys(address))
    }
}

/// `module.a["x"].b.c[0]` as `module.a.b.c`.
fn without_keys(address: &str) -> String {
    let mut plain = String::new();
    let mut characters = address.chars();
    let mut is_in_key = false;
    let mut is_in_string = false;
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '[' | ']' => is_in_key = character == '[',
            _ if is_in_key => {}
            _ => plain.push(character),
        }
    }
    plain
}

/// The `provider` of raw state: `module.a.provider["HOST/NAMESPACE/rabbitmq"].alias["key"]`.
pub struct StoredProvider<'p> {
    pub source: Option<&'p str>,
    pub configuration: Configuration,
}

impl StoredProvider<'_> {
    pub fn parse(text: &str) -> StoredProvider<'_> {
        let modern = text.split_once("provider[\"");
        let modern = modern.and_then(|(_, rest)| rest.split_once("\"]"));
        let after_name = match modern {
            Some((_, rest)) => rest,
            None => text
                .split_once("provider.rabbitmq")
                .map_or("", |(_, rest)| rest),
        };
        let configuration = match after_name.strip_prefix('.') {
            Some(alias) => Configuration::Alias(alias.replace("[\"", ".").replace("\"]", "")),
            None => Configuration::Default,
        };
        StoredProvider {
            source: modern.map(|(source, _)| source),
            configuration,
        }
    }
}
