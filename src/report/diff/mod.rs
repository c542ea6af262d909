//! What `diff` prints: for a terminal, as Markdown, as JSON, as annotations and as an accept list.
//!
//! `sentences` words single results, and `outline` puts together the parts that the views share.
//! No wording here goes into the id of a change, so all of it is free to change.

pub mod accept_list;
mod annotations;
pub mod json;
pub mod markdown;
mod outline;
mod sentences;
pub mod terminal;

pub use annotations::annotations;
pub use outline::ProofView;
