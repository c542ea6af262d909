//! Draws a picture as Mermaid, DOT or SVG. The three have the same words and colours.

mod dot;
mod labels;
mod layout;
mod mermaid;
mod style;
mod svg;

pub use dot::dot;
pub use labels::{is_wide, left_out, shortened};
pub use mermaid::{MAX_MERMAID_BYTES, mermaid, mermaid_block};
pub use svg::svg;
