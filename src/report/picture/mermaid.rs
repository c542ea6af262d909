//! A picture as a Mermaid flowchart, which GitHub and GitLab draw in Markdown.

use super::{
    labels,
    style::{self, Stroke, TEXT_COLOUR},
};
use crate::{
    analysis::picture::{Edge, Node, Picture},
    topology::Destination,
};

/// Mermaid refuses a longer text, unless the site that runs it has raised the limit.
pub const MAX_MERMAID_BYTES: usize = 50_000;

/// Nodes are known by their positions, so that a name only ever stands inside a label.
pub fn mermaid(picture: &Picture) -> String {
    let mut text = String::from("flowchart LR\n");
    for (position, node) in picture.nodes.iter().enumerate() {
        text += &node_lines(position, node);
    }
    for (position, edge) in picture.edges.iter().enumerate() {
        text += &edge_lines(position, edge);
    }
    if let Some(note) = labels::left_out(picture) {
        text += &format!("  note>{}]\n", label(&[note]));
    }
    text
}

/// The flowchart as a block of Markdown.
pub fn mermaid_block(picture: &Picture) -> String {
    format!("```mermaid\n{}```\n", mermaid(picture))
}

/// A plain node keeps the colours of the reader's theme.
fn node_lines(position: usize, node: &Node) -> String {
    let label = label(&labels::of_node(node));
    let mut lines = match node.key.kind {
        Destination::Exchange => format!("  n{position}([{label}])\n"),
        Destination::Queue => format!("  n{position}[{label}]\n"),
    };
    if node.is_focus || node.mark.is_some() {
        let Stroke { colour, width, .. } = Stroke::of_node(node);
        let fill = style::fill(node);
        lines += &format!(
            "  style n{position} fill:{fill},color:{TEXT_COLOUR},stroke:{colour},stroke-width:{width}px\n"
        );
    }
    lines
}

fn edge_lines(position: usize, edge: &Edge) -> String {
    let Edge { from, to, .. } = edge;
    let stroke = Stroke::of_edge(edge);
    let arrow = if stroke.is_dashed { "-.->" } else { "-->" };
    let words = labels::of_edge(edge);
    let mut lines = if words.is_empty() {
        format!("  n{from} {arrow} n{to}\n")
    } else {
        format!("  n{from} {arrow}|{}| n{to}\n", label(&words))
    };
    if edge.mark.is_some() {
        let Stroke { colour, width, .. } = stroke;
        lines += &format!("  linkStyle {position} stroke:{colour},stroke-width:{width}px\n");
    }
    lines
}

fn label(lines: &[String]) -> String {
    let escaped: Vec<_> = lines.iter().map(|line| escape(line)).collect();
    format!("\"{}\"", escaped.join("<br>"))
}

/// Even between quotes, Mermaid reads HTML, Markdown, formulas, icons and directives. So every
/// character that is not known to be harmless is written as its number.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (offset, character) in text.char_indices() {
        let before = &text[..offset];
        let after = &text[offset + character.len_utf8()..];
        if is_harmless(before, character, after) {
            escaped.push(character);
        } else {
            escaped += &format!("#{};", u32::from(character));
        }
    }
    escaped
}

/// A few separators are harmless between letters or digits, which keeps usual names readable.
fn is_harmless(before: &str, character: char, after: &str) -> bool {
    let is_inside_a_name =
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
    match character {
        '-' | '_' | '/' => is_inside_a_name,
        // Markdown makes a link of `www.example`.
        '.' => is_inside_a_name && !before.to_lowercase().ends_with("www"),
        // Mermaid takes any line with `direction TB` in it for a statement.
        ' ' => is_inside_a_name && !before.ends_with("direction"),
        _ => character.is_alphanumeric(),
    }
}
