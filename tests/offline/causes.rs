//! Failed cases, grouped by their cause and their owner.
