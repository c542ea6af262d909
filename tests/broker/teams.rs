//! Contracts that several teams share, on a real broker.
