//! The use case of `lint`.
