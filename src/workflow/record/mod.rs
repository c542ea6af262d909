//! The use case of `record`.
