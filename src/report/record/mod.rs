//! What `record` prints.
