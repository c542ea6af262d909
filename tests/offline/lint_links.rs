//! Tests of lint_links.
