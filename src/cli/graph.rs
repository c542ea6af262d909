//! The arguments and the output of `graph`.
