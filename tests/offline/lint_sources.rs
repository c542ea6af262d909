//! Tests of lint_sources.
