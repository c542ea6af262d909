//! One reader for each format in which a topology can be kept.

pub mod asyncapi;
pub mod definitions;
pub mod kubernetes;
pub mod recording;
pub mod terraform;
pub mod yaml;
