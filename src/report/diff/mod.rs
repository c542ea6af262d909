//! What `diff` prints: for a terminal, as Markdown, as JSON, as annotations and as an accept list.
//!
//! `kinds`, `causes`, `gaps`, `deployment`, `upgrade` and `sentences` word single results, and `outline` puts
//! together the parts that the views share.
//! No wording here goes into the id of a change, so all of it is free to change.

pub mod accept_list;
mod annotations;
mod causes;
mod deployment;
mod gaps;
pub mod json;
mod kinds;
pub mod markdown;
mod outline;
mod sentences;
pub mod terminal;
mod upgrade;
mod upgrade_json;

pub use annotations::annotations;
pub use outline::{ProofRun, ProofView, note_for_proof};
