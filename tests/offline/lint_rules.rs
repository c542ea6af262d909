//! Mistakes that people make in real topologies, each beside a healthy set-up like it.
