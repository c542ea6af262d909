//! Pictures of topologies.
