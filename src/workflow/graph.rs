//! The use case of `graph`.
