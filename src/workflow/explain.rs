//! The use case of `explain`.
