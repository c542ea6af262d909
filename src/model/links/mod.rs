//! Shovels and federation: the edges of the graph that join vhosts.
//!
//! A link is a client of the broker. It declares a queue and bindings where it needs them, takes
//! messages from that queue, and publishes them elsewhere. The model does the same. A [`LinkPlan`]
//! works out which links exist and adds what they declare to each vhost's topology. A
//! [`NetworkModel`] routes with the ordinary model of each such topology, and carries a copy over
//! when it comes to a link's queue.

mod crossing;
mod examples;
mod federation;
mod journey;
mod link;
mod network;
mod plan;
mod scope;
mod shovels;
mod upstream_bindings;
mod upstreams;

pub use crossing::{Crossing, CrossingResult, Obstacle};
pub use examples::LinkExample;
pub use journey::{NetworkHop, NetworkJourney, NetworkPart, Passage, RestingCopy, steps_of};
pub use link::*;
pub use network::NetworkModel;
pub use plan::LinkPlan;
pub use scope::Scope;
