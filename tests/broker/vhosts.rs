//! Tests of vhosts.
