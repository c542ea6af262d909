//! Tests of lint_recordings.
