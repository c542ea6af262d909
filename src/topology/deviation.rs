//! Where a file differs from an export in a way that RabbitMQ's import cares about.

use super::ObjectKey;
use crate::source::Location;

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
    /// This field is null, which the import refuses. Its default was filled in.
    Null(&'static str),
    /// The import ignores this field where it stands.
    Ignored(&'static str),
    /// The object is a runtime parameter, such as a shovel. It is never cloned.
    Parameter,
}
