//! What there can be to say about Terraform sources.

use crate::{
    source::Location,
    topology::{Consequence, Remark, RemarkKind},
};
use std::collections::HashSet;

/// A `resource` is an address such as `rabbitmq_queue.orders`. A remark holds for all its instances.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TerraformRemark {
    /// The provider requires this argument or block.
    MissingArgument {
        resource: String,
        argument: &'static str,
    },
    /// The provider has no such argument or block.
    UnknownArgument { resource: String, argument: String },
    /// Both `arguments` and `arguments_json` are set.
    BothArguments { resource: String },
    /// A binding has a number or a bool in `arguments`, which the provider sends as a string.
    SentAsText { resource: String, argument: String },
    /// `destination_type` is neither `queue` nor `exchange`, and so means an exchange.
    OddDestinationType { resource: String },
    /// A map has this key twice, with different values.
    KeyRepeated { key: String },
    /// The provider is a fork whose defaults are not known.
    UnknownProvider { source: String },
    /// A remote module for another provider was taken to declare nothing on a broker.
    ModuleNotRead { module: String },
    /// A file that Terraform reads only with `-var-file` sets a variable whose default was used.
    /// `digest` tells one value from another, since the value itself may be a secret.
    VariableFileNotRead { variable: String, digest: u64 },
}

impl TerraformRemark {
    pub fn consequence(&self) -> Consequence {
        match self {
            Self::MissingArgument { .. }
            | Self::UnknownArgument { .. }
            | Self::BothArguments { .. } => Consequence::Refused,
            Self::SentAsText { .. } | Self::OddDestinationType { .. } => Consequence::Ignored,
            Self::KeyRepeated { .. } => Consequence::KeyRepeated,
            Self::UnknownProvider { .. }
            | Self::ModuleNotRead { .. }
            | Self::VariableFileNotRead { .. } => Consequence::Assumed,
        }
    }

    pub fn fingerprint(&self) -> Vec<String> {
        let parts: &[&str] = match self {
            Self::MissingArgument { resource, argument } => &["missing", resource, argument],
            Self::UnknownArgument { resource, argument } => &["unknown", resource, argument],
            Self::BothArguments { resource } => &["both-arguments", resource],
            Self::SentAsText { resource, argument } => &["sent-as-text", resource, argument],
            Self::OddDestinationType { resource } => &["destination-type", resource],
            Self::KeyRepeated { key } => &["key-repeated", key],
            Self::UnknownProvider { source } => &["provider", source],
            Self::ModuleNotRead { module } => &["module", module],
            Self::VariableFileNotRead { variable, .. } => &["variable-file", variable],
        };
        parts.iter().map(|part| part.to_string()).collect()
    }
}

/// Remarks, each once, however many instances give rise to it.
#[derive(Default)]
pub struct Remarks {
    pub all: Vec<Remark>,
    seen: HashSet<(Location, TerraformRemark)>,
}

impl Remarks {
    pub fn add(&mut self, location: &Location, remark: TerraformRemark) {
        if self.seen.insert((location.clone(), remark.clone())) {
            self.all.push(Remark {
                location: location.clone(),
                object: None,
                vhost: None,
                kind: RemarkKind::Terraform(remark),
            });
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// Takes back the remarks on repeated keys, but for those among the first `count`.
    pub fn forget_repeated_keys_after(&mut self, count: usize) {
        let mut later = self.all.split_off(count.min(self.all.len()));
        later.retain(|remark| remark.kind.consequence() != Consequence::KeyRepeated);
        self.all.append(&mut later);
    }
}
