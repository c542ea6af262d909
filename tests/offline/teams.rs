//! Contracts that several teams share.
