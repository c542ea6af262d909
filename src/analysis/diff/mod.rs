//! Finds the messages that go somewhere else under a new topology.
//!
//! There are too many messages to try them all, so the search works from what has changed:
//!
//! 1. `differences` lists the bindings, alternate exchanges, exchanges and queues that differ. A
//!    message that meets none of them fares the same on both sides.
//! 2. `scope` works out which exchanges and queues lead to a difference. The rest is not searched.
//! 3. `walk` follows messages through both topologies together, one hop at a time. A hop is a
//!    publish, or a reject or an expiry after it. `hop` lists the paths within one hop, each with
//!    the shape of the messages that take it: what their key and headers must look like.
//!    `next_hops` gives the rejects and expiries that can follow a path.
//! 4. For each path that may differ, `finder` tries the plainest messages of its shape, which match
//!    the fewest other bindings. If the other side delivers those by bindings alone, it delivers
//!    every message of the shape. If it needs an alternate exchange for them, the finder narrows
//!    the shape by each binding that would keep a message from that alternate, and tries again.
//! 5. `trial` routes each such message with the ordinary model on both sides, so a mistake in the
//!    search cannot make up an example.
//! 6. `group` gathers the examples into one [`Change`] for each cause.
//!
//! The search has a budget, which is counted in steps so that every machine gives the same answer.
//! If that runs out, `short_paths` searches once more, the shortest paths first. Whatever could not
//! be covered is listed as [`LeftOut`], unless `reach` shows that no change concerns it.
//! `dead_ends` lets the search pass by such a part.
//!
//! `risks`, `limits` and `not_imported` compare settings, and need no search.

mod accept_id;
mod cause;
mod change;
mod comparison;
mod dead_ends;
mod differences;
mod finder;
mod fingerprint;
mod gate;
mod group;
mod hop;
mod left_out;
mod limits;
mod next_hops;
mod not_imported;
mod reach;
mod refusals;
mod risks;
mod scope;
mod short_paths;
mod sides;
#[cfg(test)]
mod tests;
mod trial;
mod vhosts;
mod walk;

pub use accept_id::is_accept_id;
pub use cause::{Cause, QueueLimit};
pub use change::{Change, Effect, Example};
pub use gate::Gate;
pub use left_out::{LeftOut, Omission, SearchGap};
pub use limits::{Limit, LimitChange};
pub use not_imported::NotImported;
pub use refusals::new_in_file as new_file_refusals;
pub use risks::{Risk, RiskKind, Tightening};
pub use sides::{Placed, Side, Sides};
pub use vhosts::{AcceptEntry, ComparedVhost, Diff, Reviewable, VhostChange};
