//! Stands in for delayed-message exchanges on a private node, which lacks their plugin.
//!
//! The stand-in is a fanout exchange with a tripwire queue bound to it. So the broker itself shows
//! which cases reach such an exchange, by whatever way, and those are held.

use crate::history::stored_file;
use crate::topology::DeclaredBy;
use crate::{
    evidence::Journal,
    history::{Alteration, Caveat, Record, stored_line},
    rabbitmq::exchange_types::{self, DELAYED},
    source::Location,
    text::shown,
    topology::{Binding, Destination, Exchange, ObjectKey, Queue, Table, Topology},
};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The tripwire queues of one clone.
#[derive(Default)]
pub struct Tripwires {
    /// For the name of each, why a case that reaches it is held.
    reasons: HashMap<String, String>,
}

/// Whether the topology has an exchange that a stand-in could replace.
pub fn is_needed_by(topology: &Topology) -> bool {
    topology.exchanges.iter().any(can_be_replaced)
}

/// One that the plugin itself would refuse stays as it is, so that the import fails.
fn can_be_replaced(exchange: &Exchange) -> bool {
    exchange_types::delayed_type(&exchange.kind, &exchange.arguments).is_some()
}

/// Replaces each delayed-message exchange. Its own bindings stay, so that the import tests them.
pub fn install(topology: &mut Topology, alterations: &mut Vec<Alteration>) -> Tripwires {
    let taken: HashSet<_> = topology
        .queues
        .iter()
        .map(|queue| queue.name.clone())
        .collect();
    let free_names = (1_usize..)
        .map(|number| format!("routeproof.tripwire.{number}"))
        .filter(|name| !taken.contains(name));
    let delayed = topology
        .exchanges
        .iter_mut()
        .filter(|exchange| can_be_replaced(exchange));

    let mut tripwires = Tripwires::default();
    for (exchange, tripwire) in delayed.zip(free_names) {
        exchange.kind = "fanout".into();
        topology.queues.push(queue(&tripwire, &exchange.location));
        topology.bindings.push(binding(exchange, &tripwire));
        alterations.push(Alteration {
            subject: ObjectKey::Exchange(exchange.name.clone()).to_string(),
            file: stored_file(Some(&exchange.location)),
            line: stored_line(Some(&exchange.location)),
            change: format!("{DELAYED} -> a fanout stand-in with the tripwire queue {tripwire}"),
        });
        tripwires.reasons.insert(tripwire, reason(exchange));
    }
    tripwires
}

/// It is a stream, since no policy can make a stream drop or refuse a message as it arrives.
fn queue(name: &str, location: &Location) -> Queue {
    Queue {
        name: name.to_owned(),
        durable: true,
        auto_delete: false,
        arguments: Table::from_iter([("x-queue-type".to_owned(), "stream".into())]),
        location: location.clone(),
        declared_by: DeclaredBy::Import,
    }
}

fn binding(exchange: &Exchange, tripwire: &str) -> Binding {
    Binding {
        source: exchange.name.clone(),
        destination: tripwire.to_owned(),
        destination_type: Destination::Queue,
        routing_key: String::new(),
        arguments: Table::new(),
        location: exchange.location.clone(),
        declared_by: DeclaredBy::Import,
    }
}

fn reason(exchange: &Exchange) -> String {
    format!(
        "the message reaches {} ({}), and this node lacks the plugin for {DELAYED}; \
         name a broker that has it with --url, or predict with --offline",
        shown(&exchange.name),
        exchange.location
    )
}

impl Tripwires {
    /// Records a caveat for each of the stage's `cases` that has a receipt from a tripwire, at the
    /// first hop that has one.
    pub fn hold_cases_that_tripped(&self, journal: &Journal, cases: &[usize]) {
        if self.reasons.is_empty() {
            return;
        }
        let caveats = self.caveats(&journal.history().records, cases);
        for caveat in caveats.into_values() {
            journal.record(Record::Caveat(caveat));
        }
    }

    fn caveats(&self, records: &[Record], cases: &[usize]) -> BTreeMap<usize, Caveat> {
        let in_stage: HashSet<_> = cases.iter().collect();
        let case_of_attempt: HashMap<_, _> = records
            .iter()
            .filter_map(Record::intent)
            .filter_map(|intent| Some((intent.publish_attempt_id, intent.case?)))
            .filter(|(_, case)| in_stage.contains(case))
            .collect();
        let mut caveats = BTreeMap::new();
        // Receipts are recorded in the order of their hops.
        for receipt in records.iter().filter_map(Record::receipt) {
            if let Some(reason) = self.reasons.get(&receipt.queue.name)
                && let Some(attempt) = &receipt.publish_attempt_id
                && let Some(&case) = case_of_attempt.get(attempt)
            {
                caveats.entry(case).or_insert_with(|| Caveat {
                    case,
                    hop: receipt.hop,
                    reason: reason.clone(),
                });
            }
        }
        caveats
    }
}
