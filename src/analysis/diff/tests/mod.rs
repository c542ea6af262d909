//! Tests of the comparison of two topologies.

mod accept_ids;
mod brute_force;
mod chosen_topologies;
