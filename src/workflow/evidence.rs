//! The use case of `evidence`.
