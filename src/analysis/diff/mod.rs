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
//! `risks`, `limits`, `deployment` and `conflicts` compare settings, and need no search.
//! `recordings`, `permissions` and `links` add changes of their own kinds, and cost nothing where
//! the sources have none of those. Before all that, `comparable` sets aside what only one side
//! can speak of. `upgrade` adds what is particular to two sides of different series.

mod accept_id;
mod cause;
mod change;
mod comparable;
mod comparison;
mod conflicts;
mod dead_ends;
mod deployment;
mod differences;
mod finder;
mod fingerprint;
mod gate;
mod group;
mod hop;
mod left_out;
mod limits;
mod links;
mod next_hops;
mod permissions;
mod reach;
mod recordings;
mod refusals;
mod risks;
mod scope;
mod short_paths;
mod sides;
#[cfg(test)]
mod tests;
mod trial;
pub mod upgrade;
mod vhosts;
mod walk;

pub use accept_id::is_accept_id;
pub use cause::{Cause, LinkCause, QueueLimit};
pub use change::{Change, ChangeKind, Effect, Example};
pub use comparable::{NotCompared, Relation};
pub use deployment::{Edit, EditKind};
pub use gate::Gate;
pub use left_out::{LeftOut, LinkGap, Omission, PermissionGap, SearchGap};
pub use limits::{Limit, LimitChange};
pub use risks::{Risk, RiskKind, Tightening};
pub use sides::{Placed, Side, Sides};
pub use vhosts::{
    AcceptEntry, Compared, ComparedVhost, Diff, OnSeries, Reviewable, VhostChange, VhostPair,
};
