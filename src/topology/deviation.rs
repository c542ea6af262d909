//! Where a file differs from an export in a way that RabbitMQ's import cares about.

use super::ObjectKey;
use crate::source::Location;

/// Something about how one object is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deviation {
    pub location: Location,
    pub object: ObjectKey,
    pub kind: DeviationKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviationKind {
    /// This field is absent, and its default was filled in. The import may refuse or mangle the
    /// object as it is written.
    Missing(&'static str),
    /// The same for a field that is null.
    Null(&'static str),
    /// The object is written in a form that does not do what it appears to.
    Form(Form),
    /// The object is a runtime parameter, such as a shovel. A plain clone never has it.
    Parameter,
}

/// A way to write an object that every series refuses, or reads otherwise than it was meant.
///
/// What the import takes is read as the import reads it. What it refuses is read as it was meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// This key stands twice in one JSON object, with different values. The first holds.
    KeyRepeated(String),
    /// A field that the import does not know, and that seems to stand for one that is absent.
    MisspeltField { field: String, meant: &'static str },
    /// This argument stands beside `arguments`, where it is ignored.
    OutsideArguments(String),
    /// A vhost has `default_queue_type` beside `metadata`, where it is ignored.
    OutsideMetadata,
    /// A queue has the field `type`, and the import reads only the argument `x-queue-type`.
    QueueTypeAsField,
    /// The arguments of an exchange or a binding are a list of pairs, and are ignored.
    PairsIgnored,
    /// This field is a list of pairs, which is refused.
    PairsRefused(&'static str),
    /// A binding has no routing key. The key that it gets equals no string, not even `undefined`.
    NoRoutingKey,
    /// An operator policy has no `apply-to`, and so applies to nothing.
    NoApplyTo,
    /// An operator policy stands in the section `operator_policies`, which is ignored.
    InOperatorPoliciesSection,
    /// A policy stands among the `parameters`, which is refused.
    PolicyAsParameter,
    /// The `value` of an operator policy has this unknown field, which is refused.
    UnknownFieldInValue(String),
    /// Objects name this vhost, and `vhosts` lacks it.
    VhostUndeclared,
}

/// Something about the text of a file, which belongs to no vhost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextDeviation {
    pub location: Location,
    pub kind: TextDeviationKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TextDeviationKind {
    /// The first comment, or the first trailing comma.
    NotJson(&'static str),
    ByteOrderMark,
    Utf16,
    NullSection(&'static str),
    /// This top-level key stands twice, with different values. The first holds.
    KeyRepeated(String),
}
