//! Topologies as frameworks declare them.
