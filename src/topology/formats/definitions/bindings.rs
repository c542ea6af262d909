//! Settles what becomes of the bindings whose meaning depends on the type of their exchange.

use crate::{
    rabbitmq::{PREDECLARED, exchange_types::ExchangeKind},
    source::Location,
    topology::{DeviationKind, Form, ObjectKey, Topology},
};
use std::collections::HashMap;

/// Moves each keyless binding among the others, unless its exchange routes by key.
pub fn place_keyless(topology: &mut Topology) {
    if topology.keyless_bindings.is_empty() {
        return;
    }
    let keyless = std::mem::take(&mut topology.keyless_bindings);
    let kinds = exchange_kinds(topology);
    let (matching_nothing, others): (Vec<_>, Vec<_>) = keyless.into_iter().partition(|binding| {
        matches!(
            kinds.get(binding.source.as_str()),
            Some(ExchangeKind::Direct | ExchangeKind::Topic)
        )
    });
    topology.keyless_bindings = matching_nothing;
    topology.bindings.extend(others);
    topology
        .bindings
        .sort_by_key(|binding| binding.location.line);
}

/// The place of a binding from a headers exchange whose arguments are a list of pairs. The import
/// takes it, and then every publish to that exchange fails, which no clone can reproduce.
pub fn find_unusable(topology: &Topology) -> Option<&Location> {
    let mut with_pairs = topology
        .deviations
        .iter()
        .filter(|deviation| deviation.kind == DeviationKind::Form(Form::PairsIgnored))
        .peekable();
    with_pairs.peek()?;
    let kinds = exchange_kinds(topology);
    let unusable = with_pairs.find(|deviation| match &deviation.object {
        ObjectKey::Binding(binding) => {
            kinds.get(binding.source.as_str()) == Some(&ExchangeKind::Headers)
        }
        _ => false,
    })?;
    Some(&unusable.location)
}

fn exchange_kinds(topology: &Topology) -> HashMap<&str, ExchangeKind> {
    let mut kinds = HashMap::new();
    for exchange in &PREDECLARED {
        kinds.insert(exchange.name, ExchangeKind::of_type(exchange.type_name));
    }
    for exchange in &topology.exchanges {
        kinds
            .entry(exchange.name.as_str())
            .or_insert(ExchangeKind::of_type(&exchange.kind));
    }
    kinds
}
