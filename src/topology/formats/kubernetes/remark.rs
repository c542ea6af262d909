//! What there can be to say about Kubernetes sources.

use super::Kind;
use crate::{source::Location, topology::Consequence};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KubernetesRemark {
    /// The `kind`, as it is written.
    pub kind: String,
    /// The `metadata.name`. It is empty if the resource has none.
    pub name: String,
    pub point: Point,
}

/// A `field` is a path such as `spec.durable`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    /// Nothing is made of the resource, so it is no part of the topology.
    Refused(Refusal),
    /// An earlier resource has the same kind, namespace and name, and another `spec`.
    IdentityRepeated {
        first: Location,
    },
    /// A resource in another folder is the same in every way, and both are taken for one.
    RepeatedInOtherFolder {
        first: Location,
    },
    UnknownField {
        field: String,
        meant: Option<&'static str>,
    },
    KeyRepeated {
        key: String,
    },
    /// `kind` stands twice in one document, so the first resource is lost.
    SeparatorMissing,
    /// The value starts with `#`, and so is a comment.
    ValueIsComment {
        field: String,
    },
    /// A value without quotes, such as `no` or `010`, is a boolean or an octal number.
    ValueReadOtherwise {
        field: String,
        written: String,
        read: Value,
    },
    /// A queue's `type` takes the place of another `x-queue-type`.
    QueueTypeOverwritten,
    /// A binding without `destinationType` binds to an exchange, and its destination is a queue.
    DestinationTypeOmitted,
    /// The Operator names what a SuperStream makes after `metadata.name`, and `spec.name` differs.
    SuperStreamNameIgnored,
    /// A chart's values hold definitions, and `loadDefinition.enabled` is false.
    DefinitionsNotLoaded,
    /// A queue has no `durable`, whose default depends on the Operator's version.
    DurableAssumed,
    /// The Operator makes up the user's name, or it is in this Secret, which cannot be read.
    UserNameUnknown {
        secret: Option<String>,
        called: String,
    },
    /// A permission refers to this User, which the sources lack.
    UserNotFound {
        user: String,
    },
    /// A user or a permission is a template, is encrypted, or is changed by a patch.
    AccessUnread,
    /// A URI of a link is in this Secret, which cannot be read.
    AddressUnknown {
        secret: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    UnknownKind {
        meant: Option<Kind>,
    },
    WrongVersion {
        served: &'static str,
    },
    /// `metadata.name` is no DNS name.
    InvalidName,
    FieldMissing {
        field: String,
    },
    WrongType {
        field: String,
        wanted: Wanted,
    },
    /// Exactly one of two fields must be set.
    NeedsOneOf {
        one: &'static str,
        other: &'static str,
    },
    /// A SuperStream has another number of routing keys than of partitions.
    PartitionsDiffer {
        partitions: i64,
        keys: usize,
    },
    /// The cluster is in another namespace, and does not allow this one.
    NamespaceNotAllowed {
        namespace: String,
        cluster: Location,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    Text,
    Flag,
    Integer,
    Texts,
    Map,
    OneOf(&'static [&'static str]),
}

impl KubernetesRemark {
    pub fn consequence(&self) -> Consequence {
        match self.point {
            Point::Refused(_) | Point::SeparatorMissing => Consequence::Refused,
            Point::IdentityRepeated { .. } => Consequence::Conflict,
            Point::KeyRepeated { .. } => Consequence::KeyRepeated,
            Point::UnknownField { .. }
            | Point::ValueIsComment { .. }
            | Point::ValueReadOtherwise { .. }
            | Point::QueueTypeOverwritten
            | Point::DestinationTypeOmitted
            | Point::DefinitionsNotLoaded
            | Point::SuperStreamNameIgnored => Consequence::Ignored,
            Point::RepeatedInOtherFolder { .. }
            | Point::DurableAssumed
            | Point::UserNameUnknown { .. }
            | Point::UserNotFound { .. }
            | Point::AccessUnread
            | Point::AddressUnknown { .. } => Consequence::Assumed,
        }
    }

    pub fn fingerprint(&self) -> Vec<String> {
        let [point, detail] = match &self.point {
            Point::Refused(refusal) => refusal.fingerprint(),
            Point::IdentityRepeated { .. } => ["identity-repeated", ""],
            Point::RepeatedInOtherFolder { .. } => ["repeated-in-other-folder", ""],
            Point::UnknownField { field, .. } => ["unknown-field", field],
            Point::KeyRepeated { key } => ["key-repeated", key],
            Point::SeparatorMissing => ["separator-missing", ""],
            Point::ValueIsComment { field } => ["value-is-comment", field],
            Point::ValueReadOtherwise { field, .. } => ["value-read-otherwise", field],
            Point::QueueTypeOverwritten => ["queue-type-overwritten", ""],
            Point::DestinationTypeOmitted => ["destination-type-omitted", ""],
            Point::SuperStreamNameIgnored => ["super-stream-name-ignored", ""],
            Point::DefinitionsNotLoaded => ["definitions-not-loaded", ""],
            Point::DurableAssumed => ["durable-assumed", ""],
            Point::UserNameUnknown { .. } => ["user-name-unknown", ""],
            Point::UserNotFound { .. } => ["user-not-found", ""],
            Point::AccessUnread => ["access-unread", ""],
            Point::AddressUnknown { .. } => ["address-unknown", ""],
        };
        let parts = [point, detail, &self.kind, &self.name];
        parts.map(str::to_owned).into()
    }
}

impl Refusal {
    fn fingerprint(&self) -> [&str; 2] {
        match self {
            Refusal::UnknownKind { .. } => ["unknown-kind", ""],
            Refusal::WrongVersion { .. } => ["wrong-version", ""],
            Refusal::InvalidName => ["invalid-name", ""],
            Refusal::FieldMissing { field } => ["field-missing", field],
            Refusal::WrongType { field, .. } => ["wrong-type", field],
            Refusal::NeedsOneOf { one, .. } => ["needs-one-of", one],
            Refusal::PartitionsDiffer { .. } => ["partitions-differ", ""],
            Refusal::NamespaceNotAllowed { .. } => ["namespace-not-allowed", ""],
        }
    }
}
