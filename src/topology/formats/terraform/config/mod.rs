//! Reads modules from their folders. Nothing is evaluated here.

mod library;
mod module;
mod source;

pub use library::{Library, ModuleId, join};
pub use module::{Declaration, Declared, Mode, Module, ProviderSource, read_text};
pub use source::{Risk, Source};
