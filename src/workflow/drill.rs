//! The use case of `drill`.
