//! The use case of `check`.
