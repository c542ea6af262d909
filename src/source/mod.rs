//! Where input comes from: files and stdin, their encodings, and places in them.

mod decode;
pub mod diagnostic;
mod location;
mod read;

pub use decode::decode;
pub use location::{Lines, Location};
pub use read::{STDIN, read};
