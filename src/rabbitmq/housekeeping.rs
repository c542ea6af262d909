//! The queues and messages that frameworks use for their own housekeeping.
