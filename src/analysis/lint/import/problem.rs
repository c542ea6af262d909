//! The problems that an import has with a single object.

use crate::{
    analysis::lint::Code,
    model::SkipReason,
    rabbitmq::{Series, settings::PolicyKind, values::Rule},
    source::Location,
    topology::Destination,
};
use serde_json::Value;
use std::hash::{Hash, Hasher};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImportProblem {
    /// The import fails at this object.
    Refused { series: Series, reason: Refusal },
    /// The import fails, since the source or the destination of a binding does not exist.
    BindingTargetMissing {
        kind: Destination,
        name: String,
        similar: Option<String>,
    },
    /// The same for an exchange, in a file of the kind that leaves out internal exchanges.
    InternalExchangeNotExported { name: String },
    /// The import takes the object, and no client can name it.
    UnusableName,
    /// The import passes over a queue for this argument, or for its value.
    SkippedForArgument { key: &'static str },
    /// The import passes over the object without an error.
    Skipped(SkipReason),
    /// The import passes over a queue that belonged to one connection, and that nobody will miss.
    ServerNamedQueue,
    /// An earlier exchange or queue of the same name stands in place of this one.
    DeclaredDifferently(OtherDeclaration),
    /// A later policy of the same name replaces this one.
    Replaced(OtherDeclaration),
    /// The import takes the object, but all or part of it has no effect.
    Ignored(Ignored),
    /// The type of the exchange or queue comes from a plugin.
    TypeNeedsPlugin { type_name: String },
    /// A key of the policy comes from a plugin.
    KeyNeedsPlugin { key: String },
}

/// Why the import fails at an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    /// The value of an argument or a policy key breaks its rule.
    BadValue {
        key: String,
        value: Value,
        rule: Rule,
    },
    UnknownExchangeType {
        type_name: String,
    },
    UnknownQueueType {
        type_name: String,
    },
    /// Only queues of other types take this argument.
    ArgumentOfOtherQueueType {
        type_name: String,
        key: String,
    },
    /// An argument of a queue or an exchange is null, or holds a null.
    NullArgument {
        key: String,
    },
    DeadLetterKeyWithoutExchange,
    NullBindingArgument {
        key: String,
    },
    /// The binding's exchange reads its key as a weight.
    KeyIsNoWeight,
    TooManyHashWords,
    /// The binding of a local random exchange has a key.
    KeyOnLocalRandom,
    /// The binding of a local random exchange leads to something other than a classic queue.
    LocalRandomNeedsClassicQueue,
    KeyNeedsOther {
        key: String,
        other: &'static str,
    },
    KeysExcludeEachOther {
        key: String,
        other: &'static str,
    },
    /// This series denies the policy key, unless the broker is set to permit it.
    DeprecatedKey {
        key: String,
    },
    EmptyPolicy,
    MalformedPattern {
        pattern: String,
    },
    /// The policy has keys for classic queue mirroring, which this series lacks.
    MirroringRemoved {
        keys: Vec<String>,
    },
    UnknownPolicyKeys {
        kind: PolicyKind,
        keys: Vec<String>,
    },
}

/// What the import takes and the broker does nothing with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ignored {
    /// The argument `alternate-exchange` is not a string.
    AlternateIsNoName {
        value: Value,
    },
    MisspeltArgument {
        key: String,
        meant: &'static str,
    },
    QueueArgumentOnExchange {
        key: String,
    },
    BindingOfDefaultExchange,
    /// No message can have a key as long as the binding's.
    BindingKeyTooLong,
}

/// Where another object of the same name is declared.
///
/// Only the line is compared, so that a finding is equal to itself in a second copy of the file.
#[derive(Clone, Debug, Eq)]
pub struct OtherDeclaration(pub Location);

impl ImportProblem {
    pub(in crate::analysis::lint) fn code(&self) -> Code {
        match self {
            Self::Refused { .. } => Code::ImportRefused,
            Self::BindingTargetMissing { .. } | Self::InternalExchangeNotExported { .. } => {
                Code::BindingTargetMissing
            }
            Self::DeclaredDifferently(_) | Self::Replaced(_) => Code::DeclarationConflict,
            Self::UnusableName => Code::NameUnusable,
            Self::Skipped(_)
            | Self::SkippedForArgument { .. }
            | Self::ServerNamedQueue
            | Self::Ignored(_) => Code::SettingIgnored,
            Self::TypeNeedsPlugin { .. } | Self::KeyNeedsPlugin { .. } => Code::PluginNeeded,
        }
    }

    /// Whether the import fails, or silently leaves no usable object. Both are a failure in `check`,
    /// whose clone must hold every object. An object that is skipped is only a warning in `lint`.
    pub(in crate::analysis::lint) fn spoils_import(&self) -> bool {
        match self {
            Self::Refused { .. }
            | Self::BindingTargetMissing { .. }
            | Self::InternalExchangeNotExported { .. }
            | Self::UnusableName
            | Self::SkippedForArgument { .. }
            | Self::Skipped(_)
            | Self::DeclaredDifferently(_)
            | Self::Replaced(_) => true,
            Self::ServerNamedQueue
            | Self::Ignored(_)
            | Self::TypeNeedsPlugin { .. }
            | Self::KeyNeedsPlugin { .. } => false,
        }
    }
}

impl PartialEq for OtherDeclaration {
    fn eq(&self, other: &Self) -> bool {
        self.0.line == other.0.line
    }
}

impl Hash for OtherDeclaration {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.line.hash(state);
    }
}
