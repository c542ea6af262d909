//! Tests of diff_links.
