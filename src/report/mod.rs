//! Views of results.

pub mod draft;
pub mod findings;
pub mod route;
