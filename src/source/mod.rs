//! Where input comes from: files and stdin, their encodings, and places in them.

mod decode;
pub mod diagnostic;
mod files;
mod find;
mod location;
mod read;
mod rewrite;

pub use decode::{Encoding, decode};
pub use files::{Disk, FileKind, Files, FolderEntry};
pub use find::{find, find_files};
pub use location::{Lines, Location};
pub use read::{STDIN, STDIN_NAME, read};
pub use rewrite::Rewrite;
