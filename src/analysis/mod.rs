//! Questions put to the model. The answers are predictions, as data: `report/` makes the sentences.

pub mod caveat;
pub mod coverage;
pub mod departure;
pub mod diff;
pub mod draft;
pub mod explain;
pub mod lint;
pub mod picture;
pub mod prediction;
pub mod recorded;
#[cfg(test)]
mod tests;
