//! What `lint` says will happen does happen on a real broker.
