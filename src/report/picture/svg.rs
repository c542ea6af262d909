//! A picture as SVG. It has no script, style sheet or id, so it can stand alone or inside a page.

use super::{
    labels,
    layout::{Layout, Path, Size, Slot},
    style::{self, PLAIN_COLOUR, Stroke, TEXT_COLOUR},
};
use crate::{
    analysis::picture::{Edge, Node, Picture},
    topology::Destination,
};

/// The font is a monospace one of 12 pixels, so that the width of a text is known without a browser.
const CHARACTER_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 15.0;
/// A longer line is shortened. The tooltip has all of it.
const MAX_LINE_CHARACTERS: usize = 44;
const NODE_PADDING: Size = Size {
    width: 24.0,
    height: 10.0,
};
const LABEL_PADDING: Size = Size {
    width: 8.0,
    height: 2.0,
};
const ARROW_LENGTH: f64 = 8.0;

pub fn svg(picture: &Picture) -> String {
    let node_labels: Vec<_> = picture.nodes.iter().map(Label::of_node).collect();
    let edge_labels: Vec<_> = picture.edges.iter().map(Label::of_edge).collect();
    let sizes = |labels: &[Label]| labels.iter().map(|label| label.size).collect::<Vec<_>>();
    let layout = Layout::of(picture, &sizes(&node_labels), &sizes(&edge_labels));

    let mut body = String::new();
    // The marked edges of a picture come first, and are drawn last, over the others.
    for (edge, path) in picture.edges.iter().zip(&layout.paths).rev() {
        body += &line(edge, path, &layout.slots);
    }
    for ((edge, path), label) in picture.edges.iter().zip(&layout.paths).zip(&edge_labels) {
        body += &edge_label(edge, label, &layout.slots[path.label]);
    }
    for ((node, slot), label) in picture.nodes.iter().zip(&layout.slots).zip(&node_labels) {
        body += &node_box(node, label, slot);
    }
    match labels::left_out(picture) {
        Some(note) => document_with_note(&body, layout.size, note),
        None => document(&body, layout.size),
    }
}

fn document(body: &str, size: Size) -> String {
    let width = size.width.ceil();
    let height = size.height.ceil();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"Menlo, Consolas, monospace\" \
         font-size=\"12\" text-anchor=\"middle\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n"
    )
}

fn document_with_note(body: &str, size: Size, note: String) -> String {
    let note_size = Size {
        width: text_width(&note) + NODE_PADDING.width,
        height: 2.0 * LINE_HEIGHT,
    };
    let body = format!(
        "<text x=\"{:.0}\" y=\"20\" font-weight=\"bold\">{}</text>\n\
         <g transform=\"translate(0 {})\">\n{body}</g>\n",
        note_size.width / 2.0,
        escape(&note),
        note_size.height
    );
    let size = Size {
        width: size.width.max(note_size.width),
        height: size.height + note_size.height,
    };
    document(&body, size)
}

/// A curve across each gap between two columns, a straight line through each column, and an arrow.
fn line(edge: &Edge, path: &Path, slots: &[Slot]) -> String {
    let mut commands = String::new();
    let mut arrow = String::new();
    for (step, pair) in path.slots.windows(2).enumerate() {
        let from = &slots[pair[0]];
        let to = &slots[pair[1]];
        let mut gap = Gap::between(from, to);
        let goes_left = to.column < from.column;
        if goes_left {
            gap.start_y += offset_of_return(from);
            gap.end_y += offset_of_return(to);
        }
        if step + 2 == path.slots.len() {
            arrow = gap.end_in_arrow();
        }
        if goes_left && edge.from == edge.to {
            // A loop turns round under its label.
            commands += &format!("H{:.0}", from.middle());
        }
        commands.push(if step == 0 { 'M' } else { 'L' });
        commands += &gap.curve();
    }
    let stroke = Stroke::of_edge(edge);
    format!(
        "<path d=\"{commands}\" fill=\"none\" {}/><path d=\"{arrow}\" fill=\"{}\"/>\n",
        stroke_attributes(&stroke),
        stroke.colour
    )
}

/// An edge from right to left meets a node below the middle, clear of those that go the other way.
fn offset_of_return(slot: &Slot) -> f64 {
    slot.size.height / 4.0
}

/// Where an edge leaves one column, and where it enters the next.
struct Gap {
    start_x: f64,
    start_y: f64,
    end_x: f64,
    end_y: f64,
}

impl Gap {
    fn between(from: &Slot, to: &Slot) -> Gap {
        let goes_right = from.column < to.column;
        Gap {
            start_x: if goes_right { from.right } else { from.left },
            start_y: from.y,
            end_x: if goes_right { to.left } else { to.right },
            end_y: to.y,
        }
    }

    /// Gives the outline of an arrowhead, and makes the curve stop short of it.
    fn end_in_arrow(&mut self) -> String {
        let tip = self.end_x;
        self.end_x -= ARROW_LENGTH.copysign(self.end_x - self.start_x);
        let Gap { end_x, end_y, .. } = *self;
        format!("M{tip:.0} {end_y:.0}L{end_x:.0} {:.0}v10z", end_y - 5.0)
    }

    fn curve(&self) -> String {
        let Gap {
            start_x,
            start_y,
            end_x,
            end_y,
        } = *self;
        let middle = f64::midpoint(start_x, end_x);
        format!(
            "{start_x:.0} {start_y:.0}C{middle:.0} {start_y:.0} {middle:.0} {end_y:.0} {end_x:.0} {end_y:.0}"
        )
    }
}

/// A node fills the width of its column, so that every edge ends at a box.
fn node_box(node: &Node, label: &Label, slot: &Slot) -> String {
    let corner_radius = match node.key.kind {
        Destination::Exchange => 16,
        Destination::Queue => 2,
    };
    let shape = format!(
        "<rect x=\"{:.0}\" y=\"{:.0}\" width=\"{:.0}\" height=\"{:.0}\" rx=\"{corner_radius}\" \
         fill=\"{}\" {}/>",
        slot.left,
        slot.top(),
        slot.right - slot.left,
        slot.size.height,
        style::fill(node),
        stroke_attributes(&Stroke::of_node(node))
    );
    let name = format!("fill=\"{TEXT_COLOUR}\" font-weight=\"bold\"");
    label.drawn_over(&shape, slot, &name, &format!("fill=\"{PLAIN_COLOUR}\""))
}

fn edge_label(edge: &Edge, label: &Label, slot: &Slot) -> String {
    if label.lines.is_empty() {
        return String::new();
    }
    let background = format!(
        "<rect x=\"{:.0}\" y=\"{:.0}\" width=\"{:.0}\" height=\"{:.0}\" fill=\"#fff\"/>",
        slot.middle() - slot.size.width / 2.0,
        slot.top(),
        slot.size.width,
        slot.size.height
    );
    let text = match edge.mark {
        Some(_) => format!(
            "fill=\"{}\" font-weight=\"bold\"",
            Stroke::of_edge(edge).colour
        ),
        None => format!("fill=\"{TEXT_COLOUR}\""),
    };
    label.drawn_over(&background, slot, &text, &text)
}

fn stroke_attributes(stroke: &Stroke) -> String {
    let Stroke { colour, width, .. } = stroke;
    let mut attributes = format!("stroke=\"{colour}\" stroke-width=\"{width}\"");
    if stroke.is_dashed {
        attributes += " stroke-dasharray=\"6 4\"";
    }
    attributes
}

struct Label {
    /// The lines as they are drawn.
    lines: Vec<String>,
    /// The lines in full.
    tooltip: String,
    size: Size,
}

impl Label {
    fn of_node(node: &Node) -> Label {
        Label::new(&labels::of_node(node), NODE_PADDING)
    }

    fn of_edge(edge: &Edge) -> Label {
        Label::new(&labels::of_edge(edge), LABEL_PADDING)
    }

    fn new(whole_lines: &[String], padding: Size) -> Label {
        let lines: Vec<_> = whole_lines
            .iter()
            .map(|line| labels::shortened(line, MAX_LINE_CHARACTERS))
            .collect();
        let widths = lines.iter().map(|line| text_width(line));
        let size = Size {
            width: widths.fold(0.0, f64::max) + padding.width,
            height: lines.len() as f64 * LINE_HEIGHT + padding.height,
        };
        Label {
            lines,
            tooltip: whole_lines.join("\n"),
            size,
        }
    }

    /// A group of `shape` and the text. The last two arguments are attributes for the lines.
    fn drawn_over(&self, shape: &str, slot: &Slot, first_line: &str, other_lines: &str) -> String {
        const BASELINE: f64 = 11.0;
        let top = slot.y - self.lines.len() as f64 * LINE_HEIGHT / 2.0;
        let mut group = format!("<g><title>{}</title>{shape}", escape(&self.tooltip));
        for (number, line) in self.lines.iter().enumerate() {
            group += &format!(
                "<text x=\"{:.0}\" y=\"{:.0}\" {}>{}</text>",
                slot.middle(),
                top + number as f64 * LINE_HEIGHT + BASELINE,
                if number == 0 { first_line } else { other_lines },
                escape(line)
            );
        }
        group + "</g>\n"
    }
}

fn text_width(text: &str) -> f64 {
    let wide = text.chars().filter(|&c| labels::is_wide(c)).count();
    (text.chars().count() + wide) as f64 * CHARACTER_WIDTH
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('\n', "&#10;")
}
