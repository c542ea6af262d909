//! Delayed-message exchanges, on a node that lacks their plugin.
