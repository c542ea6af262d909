//! Tests of diff_sources.
