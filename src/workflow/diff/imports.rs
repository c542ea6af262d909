//! Shows a node the objects that its series is predicted to refuse, or to take.

use crate::{
    analysis::{
        diff::{
            Change, Side,
            upgrade::{Origin, RefusedObject},
        },
        lint::About,
    },
    broker::{
        Broker,
        sandbox::{Cleanup, Sandbox},
    },
    contract::{Case, Message},
    error::ErrorKind,
    evidence::Journal,
    history::{Fact, Record},
    rabbitmq::Outcome,
    topology::{Destination, ObjectKey, Topology},
};
use anyhow::Result;
use std::{borrow::Cow, collections::HashSet};

/// Each object needs a vhost of its own, since an import stops at its first error.
const MAX_PER_CHANGE: usize = 100;

const TAKEN: &str = "taken";
const NOT_TAKEN: &str = "refused or skipped";

/// One object that is to be imported alone.
pub struct PlannedImport<'a> {
    /// The index of the case whose verdict rests on it.
    case: usize,
    object: &'a ObjectKey,
    pub topology: &'a Topology,
    expected: &'static str,
}

/// Whether some object of `change` can be shown to a node.
pub fn can_show_any(change: &Change) -> bool {
    change.refused().iter().any(|object| object.alone.is_some())
}

/// Whether each can.
pub fn can_show_all(change: &Change) -> bool {
    let objects = change.refused();
    objects.len() <= MAX_PER_CHANGE && objects.iter().all(|object| object.alone.is_some())
}

/// The case that carries the imports of `change` as its facts. Its own message is for no queue.
/// `None` where there is nothing to import: the old side never had an object that an edit brings.
pub fn case_for(change: &Change, side: Side) -> Option<Case> {
    let is_of_edit = change.of_series()?.origin == Origin::Edit;
    if !can_show_any(change) || (is_of_edit && side == Side::Old) {
        return None;
    }
    let name = format!("change {}, import on the {} series", change.id, side.name());
    let message = Message::new("", &format!("routeproof.import.{}", change.id));
    Some(Case::built_in(&name, message, Outcome::Returned, &[]))
}

pub fn plan(change: &Change, side: Side, case: usize) -> Vec<PlannedImport<'_>> {
    let mut imports = Vec::new();
    for refused in change.refused().iter().take(MAX_PER_CHANGE) {
        if let (About::Object(object), Some(topology)) = (&refused.finding.about, &refused.alone) {
            imports.push(PlannedImport {
                case,
                object,
                topology,
                expected: match side {
                    Side::Old => TAKEN,
                    Side::New => NOT_TAKEN,
                },
            });
        }
    }
    imports
}

impl PlannedImport<'_> {
    /// `broker` is a throwaway node, which takes its vhosts with it. This must come before the case
    /// is run, so that the case cannot pass without it.
    pub async fn run(&self, journal: &Journal, broker: &Broker) -> Result<()> {
        let sandbox = Sandbox::create(broker, None, self.topology, &Cleanup::default()).await?;
        let filled = sandbox.fill(self.topology).await;
        sandbox.leave().await;
        let observed = match filled {
            Ok(_) => TAKEN,
            Err(error) if ErrorKind::of(&error) == ErrorKind::TopologyRefused => {
                journal.note(format!("The node did not take {}: {error:#}", self.object));
                NOT_TAKEN
            }
            Err(error) => return Err(error),
        };
        journal.record(Record::Fact(Fact {
            case: self.case,
            what: format!("the import of {}", self.object),
            expected: self.expected.to_owned(),
            observed: observed.to_owned(),
        }));
        Ok(())
    }
}

/// `topology` without the refused objects that no edit mends, since no clone could be made with them.
pub fn importable<'a>(topology: &'a Topology, changes: &[Change]) -> Cow<'a, Topology> {
    let all = changes.iter().flat_map(Change::refused);
    let unmended = |refused: &'_ RefusedObject| match &refused.finding.about {
        About::Object(object) if !refused.is_mended => Some(object.clone()),
        _ => None,
    };
    let keys: HashSet<_> = all.filter_map(unmended).collect();
    if keys.is_empty() {
        return Cow::Borrowed(topology);
    }
    let has_exchange = |name: &String| !keys.contains(&ObjectKey::Exchange(name.clone()));
    let has_queue = |name: &String| !keys.contains(&ObjectKey::Queue(name.clone()));
    let has_policy = |name: &String| {
        let is_it = |key: &ObjectKey| matches!(key, ObjectKey::Policy(_, other) if other == name);
        !keys.iter().any(is_it)
    };
    let mut rest = topology.clone();
    rest.exchanges
        .retain(|exchange| has_exchange(&exchange.name));
    rest.queues.retain(|queue| has_queue(&queue.name));
    rest.policies.retain(|policy| has_policy(&policy.name));
    rest.operator_policies
        .retain(|policy| has_policy(&policy.name));
    rest.bindings.retain(|binding| {
        let has_destination = match binding.destination_type {
            Destination::Exchange => has_exchange(&binding.destination),
            Destination::Queue => has_queue(&binding.destination),
        };
        has_exchange(&binding.source)
            && has_destination
            && !keys.contains(&ObjectKey::Binding(binding.key()))
    });
    Cow::Owned(rest)
}
