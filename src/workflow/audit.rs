//! The use case of `audit`.
