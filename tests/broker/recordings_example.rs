//! Tests of recordings_example.
