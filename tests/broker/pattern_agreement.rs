//! Compares our matching of policy patterns with a real node's.
