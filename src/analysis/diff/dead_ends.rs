//! Lets the search follow a message that meets a change, and also goes to an unpredictable exchange.
//!
//! If no change concerns that exchange, it gets the same messages on both sides and does the same
//! with them. So it can be treated as a dead end, and the other routes of the message compared.

use super::{
    differences::Differences,
    left_out::concerned_nodes,
    reach::{Node, possible_alternates},
    sides::Sides,
};
use crate::model::{ExchangeKind, Model};
use std::collections::HashSet;

/// The unpredictable exchanges that no change concerns. One with an alternate would not be a dead
/// end without its bindings.
pub fn find<'t>(differences: &Differences<'_, 't>) -> HashSet<&'t str> {
    let concerned = concerned_nodes(differences);
    let model = differences.models.new;
    let mut names = HashSet::new();
    for (id, exchange) in model.exchanges.iter().enumerate() {
        if model.exchange_uncertainty(id).is_some()
            && possible_alternates(model, id).is_empty()
            && !concerned.contains(&Node::Exchange(exchange.name))
        {
            names.insert(exchange.name);
        }
    }
    names
}

/// The same models, in which `dead_ends` route nothing. Every object keeps its id.
pub fn models_with<'t>(models: Sides<&Model<'t>>, dead_ends: &HashSet<&str>) -> Sides<Model<'t>> {
    models.map(|original| {
        let mut model = Model::new(original.topology, original.series);
        for exchange in &mut model.exchanges {
            if dead_ends.contains(exchange.name) {
                exchange.kind = ExchangeKind::Fanout;
                exchange.outgoing.clear();
            }
        }
        model
    })
}
