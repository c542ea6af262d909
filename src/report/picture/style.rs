//! The colours and lines of a picture.

use crate::{
    analysis::picture::{Edge, EdgeKind, Mark, Node},
    topology::Destination,
};

pub const TEXT_COLOUR: &str = "#1f2328";
pub const PLAIN_COLOUR: &str = "#59636e";

/// How the outline of a node, or an edge, is drawn.
pub struct Stroke {
    pub colour: &'static str,
    pub width: u8,
    pub is_dashed: bool,
}

impl Stroke {
    /// What does not exist is dashed.
    pub fn of_node(node: &Node) -> Stroke {
        let stands_out = node.is_focus || node.mark.is_some();
        Stroke {
            colour: colour(node.mark),
            width: if stands_out { 2 } else { 1 },
            is_dashed: node.type_name.is_none() || node.mark == Some(Mark::Removed),
        }
    }

    /// Whatever is not a binding is dashed.
    pub fn of_edge(edge: &Edge) -> Stroke {
        Stroke {
            colour: colour(edge.mark),
            width: if edge.mark.is_some() { 3 } else { 1 },
            is_dashed: edge.kind != EdgeKind::Binding,
        }
    }
}

pub fn fill(node: &Node) -> &'static str {
    match (node.mark, node.key.kind) {
        (Some(Mark::Added), _) => "#dafbe1",
        (Some(Mark::Removed | Mark::Broken), _) => "#ffebe9",
        (Some(Mark::Uncertain), _) => "#fff8c5",
        (None, Destination::Exchange) => "#ddf4ff",
        (None, Destination::Queue) => "#f6f8fa",
    }
}

fn colour(mark: Option<Mark>) -> &'static str {
    match mark {
        Some(Mark::Added) => "#1a7f37",
        Some(Mark::Removed | Mark::Broken) => "#cf222e",
        Some(Mark::Uncertain) => "#9a6700",
        None => PLAIN_COLOUR,
    }
}
