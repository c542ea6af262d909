//! `diff` in a pull request: against a git revision, with settings, SARIF and annotations.
