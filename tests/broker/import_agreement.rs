//! Compares our reading of generated definitions with what a real node makes of them.
