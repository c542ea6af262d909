//! How the broker matches permissions.
