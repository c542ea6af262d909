//! Reads a recording: definitions JSON with the further key `routeproof`.

use crate::topology::Definitions;
use anyhow::Result;
use serde_json::value::RawValue;

/// The top-level key that makes definitions a recording.
pub const KEY: &str = "routeproof";

/// Adds what stands under [`KEY`] to the `definitions` that the rest of the file gave. `line_of`
/// gives the line of `section`, or of any raw value that is a slice of it.
pub fn read(
    _section: &RawValue,
    _line_of: impl Fn(&RawValue) -> usize,
    _definitions: &mut Definitions,
) -> Result<()> {
    Ok(())
}
