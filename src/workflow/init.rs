//! The use case of `init`.
