//! The `x-modulus-hash` exchanges that count their queues in another order on the new series.

use super::{Origin, Remedy, SeriesChange, Subject};
use crate::{
    analysis::diff::{
        cause::Cause,
        change::{Change, ChangeKind, Effect},
        sides::{Placed, Side, Sides},
    },
    model::Model,
    rabbitmq::upgrade::Row,
    topology::ObjectKey,
};

const MODULUS_HASH: &str = "x-modulus-hash";

/// The model does not compute the hash, so these changes have no example.
pub fn find(models: Sides<&Model>) -> Vec<Change> {
    let row = Row::ModulusHashOrder;
    let mut changes = Vec::new();
    if !row.lies_between(models.old.series, models.new.series) {
        return changes;
    }
    for exchange in &models.new.exchanges {
        let Some(location) = exchange.location() else {
            continue;
        };
        if exchange.type_name != MODULUS_HASH {
            continue;
        }
        let orders = models.map(|model| order(model, exchange.name));
        if !orders.differ() || orders.old.len() < 2 {
            continue;
        }
        let name = exchange.name.to_owned();
        let causes = Side::BOTH.map(|side| {
            let cause = Cause::HashOrder {
                exchange: name.clone(),
                queues: orders[side].clone(),
            };
            Placed::new(side, cause, location)
        });
        let mut remedies = Vec::new();
        if models.new.series.hashes_in_binding_order() {
            remedies.push(Remedy::SortBindings(ObjectKey::Exchange(name.clone())));
        }
        let change = SeriesChange {
            subject: Subject::HashOrder(name),
            origin: Origin::Row(row),
            applies: row.applies(),
            remedies,
        };
        let change = Change {
            causes: causes.into(),
            ..Change::new(ChangeKind::Series(Box::new(change)), Effect::SilentLoss)
        };
        changes.push(change.with_id(models.map(|model| model.topology)));
    }
    changes
}

/// The destinations of an exchange, as it counts them.
fn order(model: &Model, exchange: &str) -> Vec<String> {
    let Some(id) = model.exchange(exchange) else {
        return Vec::new();
    };
    let bindings = model.exchanges[id].outgoing.iter();
    let mut names: Vec<_> = bindings
        .map(|&binding| model.bindings[binding].declared.destination.clone())
        .collect();
    if !model.series.hashes_in_binding_order() {
        names.sort();
    }
    names
}
