//! A picture in the DOT language of Graphviz.

use super::{
    labels,
    style::{self, Stroke},
};
use crate::{
    analysis::picture::{Edge, Node, Picture},
    topology::Destination,
};

const OPENING: &str = "\
digraph topology {
  graph [rankdir=LR, fontname=Helvetica]
  node [shape=box, fontname=Helvetica, fontsize=11]
  edge [fontname=Helvetica, fontsize=10]
";

/// Nodes are known by their positions, so that a name only ever stands inside a label.
pub fn dot(picture: &Picture) -> String {
    let mut text = String::from(OPENING);
    if let Some(note) = labels::left_out(picture) {
        text += &format!("  graph [labelloc=t, label={}]\n", label(&[note]));
    }
    for (position, node) in picture.nodes.iter().enumerate() {
        text += &node_line(position, node);
    }
    for edge in &picture.edges {
        text += &edge_line(edge);
    }
    text + "}\n"
}

fn node_line(position: usize, node: &Node) -> String {
    let stroke = Stroke::of_node(node);
    let mut styles = vec!["filled"];
    if node.key.kind == Destination::Exchange {
        styles.push("rounded");
    }
    if stroke.is_dashed {
        styles.push("dashed");
    }
    format!(
        "  n{position} [label={}, style=\"{}\", fillcolor=\"{}\", {}]\n",
        label(&labels::of_node(node)),
        styles.join(","),
        style::fill(node),
        pen(&stroke)
    )
}

fn edge_line(edge: &Edge) -> String {
    let stroke = Stroke::of_edge(edge);
    format!(
        "  n{} -> n{} [label={}, style={}, {}]\n",
        edge.from,
        edge.to,
        label(&labels::of_edge(edge)),
        if stroke.is_dashed { "dashed" } else { "solid" },
        pen(&stroke)
    )
}

fn pen(stroke: &Stroke) -> String {
    format!("color=\"{}\", penwidth={}", stroke.colour, stroke.width)
}

/// Graphviz reads backslash escapes such as `\N`, and HTML entities, in a quoted label.
fn label(lines: &[String]) -> String {
    let escape = |line: &String| {
        line.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    let escaped: Vec<_> = lines.iter().map(escape).collect();
    format!("\"{}\"", escaped.join("\\n"))
}
