//! The use case of `diff`.
