//! Drafts for the topologies of frameworks pass on a real broker.
