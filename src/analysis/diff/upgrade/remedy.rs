//! The edits that keep a topology's behaviour on another series.

use crate::{
    model::{Model, policy::Selection},
    rabbitmq::{QueueType, settings},
    topology::{Binding, ObjectKey, Policy, Queue, Table, Topology},
};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

pub const CLASSIC_QUEUES: &str = "classic_queues";
pub const QUORUM_QUEUES: &str = "quorum_queues";

/// One edit. A setting is an argument of a queue, or a key in a policy's definition.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    Set(ObjectKey, &'static str, Value),
    Unset(ObjectKey, String),
    /// A field of the object itself, such as `durable`.
    SetField(ObjectKey, &'static str, Value),
    Remove(ObjectKey),
    /// The policy gets a copy with this `apply-to`.
    CopyPolicy(ObjectKey, &'static str),
    /// The queue gets a policy of its own, which is like its present one but for this setting.
    OwnPolicy(ObjectKey, &'static str, Value),
    /// The bindings of the exchange are listed in the order of their queues' names.
    SortBindings(ObjectKey),
    DropByteOrderMark,
}

/// What a policy does in one model.
#[derive(Default)]
struct Reach<'t> {
    /// The `apply-to` of each kind of object on which it wins.
    wins_on: BTreeSet<&'static str>,
    outranks_another: bool,
    /// The keys for which it is passed over on some queue.
    disqualified_by: BTreeSet<&'t str>,
}

impl Remedy {
    /// `None` for an edit of the file as a whole.
    pub fn object(&self) -> Option<&ObjectKey> {
        match self {
            Remedy::Set(object, ..)
            | Remedy::Unset(object, _)
            | Remedy::SetField(object, ..)
            | Remedy::Remove(object)
            | Remedy::SortBindings(object)
            | Remedy::CopyPolicy(object, _)
            | Remedy::OwnPolicy(object, ..) => Some(object),
            Remedy::DropByteOrderMark => None,
        }
    }
}

/// Takes `keys` out of a policy, which then wins where it does in `model` and nowhere else.
///
/// A key that one type of queue lacks keeps the whole policy from such queues, and a policy that
/// sets nothing else still keeps those of lower priority away.
pub fn without_keys(
    model: &Model,
    key: &ObjectKey,
    policy: &Policy,
    keys: &[String],
) -> Vec<Remedy> {
    let reach = Reach::of(model, policy);
    let is_removed = |name: &str| keys.iter().any(|removed| removed == name);
    let is_emptied = policy.definition.keys().all(|name| is_removed(name));
    let would_spread = reach.disqualified_by.iter().any(|name| is_removed(name));
    let is_for_any_queue = matches!(policy.apply_to.as_str(), "all" | "queues");
    if (is_emptied && !reach.outranks_another) || (would_spread && !is_for_any_queue) {
        return vec![Remedy::Remove(key.clone())];
    }
    let mut remedies: Vec<_> = keys
        .iter()
        .map(|name| Remedy::Unset(key.clone(), name.clone()))
        .collect();
    let is_not_for_classic =
        |name: &String| settings::is_unsupported_key(name, QueueType::Classic, model.series);
    let is_for_quorum = keys.iter().any(is_not_for_classic);
    if is_emptied {
        // A policy must have a key, and neither of these has a say in what becomes of a message.
        remedies.push(if is_for_quorum {
            Remedy::Set(key.clone(), "max-in-memory-length", 0.into())
        } else {
            Remedy::Set(key.clone(), "queue-version", 2.into())
        });
    }
    if would_spread {
        let apply_to = if is_for_quorum {
            QUORUM_QUEUES
        } else {
            CLASSIC_QUEUES
        };
        remedies.extend(narrowed(model, key, policy, apply_to));
    }
    remedies
}

/// Gives a policy this `apply-to`, and a copy for each other kind of object that needs it in `model`.
pub fn narrowed(
    model: &Model,
    key: &ObjectKey,
    policy: &Policy,
    apply_to: &'static str,
) -> Vec<Remedy> {
    let mut remedies = vec![Remedy::SetField(key.clone(), "apply-to", apply_to.into())];
    for other in Reach::of(model, policy).wins_on {
        if other != apply_to {
            remedies.push(Remedy::CopyPolicy(key.clone(), other));
        }
    }
    remedies
}

impl<'t> Reach<'t> {
    fn of(model: &Model<'t>, policy: &Policy) -> Reach<'t> {
        let mut reach = Reach::default();
        for (id, queue) in model.queues.iter().enumerate() {
            let kind = match queue.kind {
                Some(QueueType::Quorum) => QUORUM_QUEUES,
                Some(QueueType::Stream) => "streams",
                _ => CLASSIC_QUEUES,
            };
            reach.add(&model.settings(id).selection, policy, kind);
            reach.add(&model.settings(id).operator, policy, kind);
        }
        let affects_exchanges = |policy: &&Policy| {
            policy
                .definition
                .keys()
                .any(|key| settings::affects_exchanges(key))
        };
        for id in 0..model.exchanges.len() {
            let selection = &model.alternates(id).selection;
            if selection
                .winners
                .iter()
                .chain(&selection.shadowed)
                .any(affects_exchanges)
            {
                reach.add(selection, policy, "exchanges");
            }
        }
        reach
    }

    fn add(&mut self, selection: &Selection<'t>, policy: &Policy, kind: &'static str) {
        if selection
            .winners
            .iter()
            .any(|winner| std::ptr::eq(*winner, policy))
        {
            self.wins_on.insert(kind);
            self.outranks_another |= !selection.shadowed.is_empty();
        }
        for &(other, key) in &selection.disqualified {
            if std::ptr::eq(other, policy) {
                self.disqualified_by.insert(key);
            }
        }
    }
}

/// Makes the edits of refused objects. A topology has every field filled in, so an edit of a field
/// that the file omits changes nothing here.
pub fn apply<'r>(topology: &mut Topology, remedies: impl Iterator<Item = &'r Remedy>) {
    let mut by_object = HashMap::<&ObjectKey, Vec<&Remedy>>::new();
    for remedy in remedies {
        if let Some(object) = remedy.object() {
            by_object.entry(object).or_default().push(remedy);
        }
    }
    if by_object.is_empty() {
        return;
    }
    let of = |key: ObjectKey| by_object.get(&key).cloned().unwrap_or_default();
    for queue in &mut topology.queues {
        for remedy in of(ObjectKey::Queue(queue.name.clone())) {
            edit_queue(queue, remedy);
        }
    }
    for binding in &mut topology.bindings {
        for remedy in of(ObjectKey::Binding(binding.key())) {
            edit_binding(binding, remedy);
        }
    }
    let lists = [
        (settings::PolicyKind::Regular, &mut topology.policies),
        (
            settings::PolicyKind::Operator,
            &mut topology.operator_policies,
        ),
    ];
    for (kind, policies) in lists {
        for policy in std::mem::take(policies) {
            let remedies = of(ObjectKey::Policy(kind, policy.name.clone()));
            policies.extend(edited_policy(policy, &remedies));
        }
    }
}

fn edit_settings(settings: &mut Table, remedy: &Remedy) {
    match remedy {
        Remedy::Set(_, key, value) => {
            settings.insert((*key).to_owned(), value.clone());
        }
        Remedy::Unset(_, key) => {
            settings.remove(key);
        }
        _ => {}
    }
}

fn edit_queue(queue: &mut Queue, remedy: &Remedy) {
    edit_settings(&mut queue.arguments, remedy);
    if let Remedy::SetField(_, "durable", Value::Bool(durable)) = remedy {
        queue.durable = *durable;
    }
}

fn edit_binding(binding: &mut Binding, remedy: &Remedy) {
    if let Remedy::SetField(_, "routing_key", Value::String(key)) = remedy {
        binding.routing_key.clone_from(key);
    }
}

/// The policies that take the place of this one.
fn edited_policy(mut policy: Policy, remedies: &[&Remedy]) -> Vec<Policy> {
    for remedy in remedies {
        edit_settings(&mut policy.definition, remedy);
    }
    let mut policies = Vec::new();
    for remedy in remedies {
        match remedy {
            Remedy::Remove(_) => return Vec::new(),
            Remedy::SetField(_, "apply-to", Value::String(kind)) => {
                policy.apply_to.clone_from(kind)
            }
            Remedy::CopyPolicy(_, apply_to) => policies.push(Policy {
                name: format!("{}-{apply_to}", policy.name),
                apply_to: (*apply_to).to_owned(),
                ..policy.clone()
            }),
            _ => {}
        }
    }
    policies.push(policy);
    policies
}
