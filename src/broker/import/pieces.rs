//! Splits a topology into definitions that each fit into one request.

use crate::topology::{Object, Topology};
use anyhow::Result;

/// About how much JSON a piece holds. By default the management API takes 10 MB or more, but
/// `management.http.max_body_size` or a proxy may allow as little as 1 MB.
const PIECE_BYTES: usize = 768 * 1024;

/// The pieces in an order in which they can be imported: no binding comes before its ends.
pub fn split(topology: &Topology) -> Result<Vec<Topology>> {
    let new_piece = || Topology {
        default_queue_type: topology.default_queue_type.clone(),
        ..Topology::default()
    };
    let mut pieces = Vec::new();
    let mut piece = new_piece();
    let mut piece_bytes = 0;
    for object in topology.objects() {
        let bytes = json_length(object)?;
        if piece_bytes > 0 && piece_bytes + bytes > PIECE_BYTES {
            pieces.push(std::mem::replace(&mut piece, new_piece()));
            piece_bytes = 0;
        }
        add(&mut piece, object);
        piece_bytes += bytes;
    }
    pieces.push(piece);
    Ok(pieces)
}

fn json_length(object: Object) -> Result<usize> {
    let json = match object {
        Object::Exchange(exchange) => serde_json::to_vec(exchange),
        Object::Policy(policy) | Object::OperatorPolicy(policy) => serde_json::to_vec(policy),
        Object::Queue(queue) => serde_json::to_vec(queue),
        Object::Binding(binding) => serde_json::to_vec(binding),
    };
    Ok(json?.len())
}

fn add(piece: &mut Topology, object: Object) {
    match object {
        Object::Exchange(exchange) => piece.exchanges.push(exchange.clone()),
        Object::Policy(policy) => piece.policies.push(policy.clone()),
        Object::OperatorPolicy(policy) => piece.operator_policies.push(policy.clone()),
        Object::Queue(queue) => piece.queues.push(queue.clone()),
        Object::Binding(binding) => piece.bindings.push(binding.clone()),
    }
}
