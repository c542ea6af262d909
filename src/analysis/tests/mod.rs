//! Tests of the analyses, and of the predictions that they rest on. Lint and diff have their own.

mod caveats;
mod coverage;
mod lint_examples;
mod predictions;
mod reasons;
mod unpredictable;
