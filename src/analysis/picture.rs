//! The part of a topology that a picture shows.
