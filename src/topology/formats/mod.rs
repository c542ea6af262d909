//! One reader for each format in which a topology can be kept.

pub mod definitions;
