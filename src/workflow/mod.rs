//! One module for each use case. This is the only place where the model and the engine meet.

pub mod predictions;
