//! What `diff` calls a risk, and when a comparison is complete.
