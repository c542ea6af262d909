//! The views of a verdict.
//!
//! The public modules `terminal`, `markdown`, `json`, `junit`, `annotations` and `html` are one view
//! each. They share `sentences` for the judge's reasons and problems, `case` for what is said of
//! one case, `causes` for failed cases that belong together, and `run` for what is said of the run
//! as a whole.

pub mod annotations;
mod case;
mod causes;
pub mod html;
pub mod json;
pub mod junit;
mod line;
pub mod markdown;
mod run;
pub mod sentences;
pub mod terminal;

pub use run::tally;

use std::path::PathBuf;

/// Where a run's evidence is.
pub struct Sealed {
    pub folder: PathBuf,
    /// The SHA-256 of the folder's manifest.
    pub digest: String,
}
