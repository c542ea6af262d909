//! The bounds on what a Terraform folder may ask for. `docs/terraform.md` lists them.

pub const MAX_FILE_BYTES: u64 = 64 << 20;
pub const MAX_TEXT_BYTES: usize = 16 << 20;
/// See [`super::value::Value::size`].
pub const MAX_VALUE_SIZE: usize = 4_000_000;
pub const MAX_VALUE_DEPTH: usize = 64;
/// Expressions that wait for one another. This keeps the evaluator within the stack.
pub const MAX_EVALUATION_DEPTH: usize = 400;
pub const MAX_MODULE_DEPTH: usize = 32;
/// Of resources and modules together, in one root module.
pub const MAX_INSTANCES: usize = 200_000;
/// A step is one expression, or a few values that are copied or compared.
pub const MAX_STEPS: usize = 20_000_000;
pub const MAX_PATTERNS: usize = 10_000;
pub const MAX_LISTED_FILES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Limit {
    #[error("a string is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20)]
    TextBytes,
    #[error("a value has more than the limit of {MAX_VALUE_SIZE} parts")]
    ValueSize,
    #[error("a value is nested deeper than the limit of {MAX_VALUE_DEPTH} levels")]
    ValueDepth,
    #[error("references are nested deeper than the limit of {MAX_EVALUATION_DEPTH} expressions")]
    EvaluationDepth,
    #[error("modules are nested deeper than the limit of {MAX_MODULE_DEPTH} calls")]
    ModuleDepth,
    #[error("`count` and `for_each` give more than the limit of {MAX_INSTANCES} instances")]
    Instances,
    #[error("the expressions take more than the limit of {MAX_STEPS} steps")]
    Steps,
    #[error("there are more than the limit of {MAX_PATTERNS} regular expressions")]
    Patterns,
    #[error("`fileset` meets more than the limit of {MAX_LISTED_FILES} files")]
    ListedFiles,
}
