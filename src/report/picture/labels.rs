//! The words of a picture. Every line is printable, and each format escapes it in its own way.

use crate::{
    analysis::picture::{Edge, EdgeKind, Mark, Node, Picture, Place},
    model::links::LinkKind,
    rabbitmq::MAX_NAME,
    text::{count, printable, shown},
    topology::{Destination, Unresolved},
};

/// The name, then what and where it is, then what is not drawn of it.
pub fn of_node(node: &Node) -> Vec<String> {
    let kind = match node.key.kind {
        Destination::Exchange => "exchange",
        Destination::Queue => "queue",
    };
    let description = match (&node.type_name, node.mark) {
        (None, _) => format!("no such {kind}"),
        (Some(_), _) if node.key.name.is_empty() => format!("default {kind}"),
        (Some(type_name), None) => format!("{type_name} {kind}"),
        (Some(type_name), Some(mark)) => format!("{}: {type_name} {kind}", word(mark)),
    };
    let mut lines = vec![line(shown(&node.key.name)), line(&description)];
    if let Some(place) = &node.key.place {
        lines.push(line(&of_place(place)));
    }
    if node.routes_left_out > 0 {
        lines.push(count(node.routes_left_out, "more route"));
    }
    lines
}

fn of_place(place: &Place) -> String {
    match place {
        Place::Vhost(vhost) => vhost.to_string(),
        Place::Unresolved(Unresolved::UnmappedHost(host)) => format!("at {host}"),
        Place::Unresolved(Unresolved::NoSuchVhost(vhost)) => format!("vhost {vhost}"),
        Place::Unresolved(Unresolved::UnknownAddress) => "at an unknown address".into(),
        Place::Unresolved(Unresolved::SeveralVhosts) => "in one of several vhosts".into(),
    }
}

/// The mark and the kind, unless it is a plain binding, and then the keys. A mark is always spelled
/// out, for readers who cannot tell the colours apart.
pub fn of_edge(edge: &Edge) -> Vec<String> {
    let kind = match edge.kind {
        EdgeKind::Binding => "binding",
        EdgeKind::Alternate => "alternate",
        EdgeKind::DeadLetter => "dead letter",
        EdgeKind::Link(LinkKind::Shovel) => "shovel",
        EdgeKind::Link(LinkKind::ExchangeFederation) => "federation",
        EdgeKind::Link(LinkKind::QueueFederation) => "federation for consumers",
        EdgeKind::Expected => return vec!["expected, no copy".to_owned()],
    };
    let mut lines = Vec::new();
    match edge.mark {
        Some(mark) => lines.push(format!("{} {kind}", word(mark))),
        None if edge.kind == EdgeKind::Binding => {}
        None => lines.push(kind.to_owned()),
    }
    for key in &edge.keys {
        lines.push(match edge.kind {
            EdgeKind::DeadLetter => line(&format!("key {}", shown(key))),
            _ => line(shown(key)),
        });
    }
    if edge.keys_left_out > 0 {
        lines.push(format!("and {} more", edge.keys_left_out));
    }
    lines
}

/// What a picture of a whole topology lacks, if anything.
pub fn left_out(picture: &Picture) -> Option<String> {
    if picture.nodes_left_out == 0 {
        return None;
    }
    let drawn = picture.nodes.len();
    let total = drawn + picture.nodes_left_out;
    Some(format!(
        "only {drawn} of {total} exchanges and queues are drawn"
    ))
}

/// `text`, without its middle if it has more than `room` characters. Long names tend to differ at
/// their ends, so more of the end is kept.
pub fn shortened(text: &str, room: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= room {
        return text.to_owned();
    }
    let start_length = room / 3;
    // The ellipsis takes one place.
    let end_length = room - start_length - 1;
    let start = &characters[..start_length];
    let end = &characters[characters.len() - end_length..];
    start.iter().chain(&['…']).chain(end).collect()
}

/// Whether a character may be twice as wide as a Latin letter, as those of East Asian scripts are.
pub fn is_wide(character: char) -> bool {
    character > '\u{1100}' && character != '…'
}

/// Every name that AMQP can carry stays whole. The arguments of a binding can be longer.
fn line(text: &str) -> String {
    printable(&shortened(text, MAX_NAME)).into_owned()
}

fn word(mark: Mark) -> &'static str {
    match mark {
        Mark::Added => "added",
        Mark::Removed => "removed",
        Mark::Broken => "broken",
        Mark::Uncertain => "uncertain",
    }
}
