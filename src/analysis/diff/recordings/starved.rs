//! Finds the queues and bindings that got recorded messages, and get none on the new side.

use super::{Sent, Traffic};
use crate::{
    analysis::{
        diff::{
            cause::Cause,
            change::{Change, ChangeKind, Effect},
            sides::{Placed, Side, Sides},
        },
        recorded::{self, Reach},
    },
    model::{BindingId, Model, QueueId, Target, graph::add_reachable},
    topology::BindingKey,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// How many of the messages that a queue has lost are shown.
const MAX_MESSAGES_SHOWN: usize = 3;

/// Finding the nearest key costs time for each message that is new.
const MAX_KEYS_COMPARED: usize = 500;

struct Finder<'a, 'm, 't> {
    models: Sides<&'a Model<'m>>,
    traffic: &'a Sides<Traffic<'t>>,
    /// The queues of the new side that some recorded message may reach.
    fed_queues: HashSet<QueueId>,
    /// Every binding of the new side, and whether some recorded message may take it.
    is_binding_fed: HashMap<BindingKey, bool>,
    /// The messages that only the new side sends.
    new_messages: Vec<&'a Sent<'t>>,
}

pub fn find(models: Sides<&Model>, traffic: &Sides<Traffic>) -> Vec<Change> {
    let lost = lost_messages(models, traffic);
    if lost.is_empty() {
        return Vec::new();
    }
    let finder = Finder::new(models, traffic);
    let topologies = models.map(|model| model.topology);
    lost.iter()
        .filter_map(|(queue, messages)| finder.change(*queue, messages))
        .map(|change| change.with_id(topologies))
        .collect()
}

/// For each queue of the old side, the messages that it got and that it gets no more.
fn lost_messages<'a, 't>(
    models: Sides<&Model>,
    traffic: &'a Sides<Traffic<'t>>,
) -> BTreeMap<QueueId, Vec<&'a Sent<'t>>> {
    let consumed = models.map(|model| -> HashSet<&str> {
        let consumed = model.topology.recorded.consumed.iter();
        consumed.map(|entry| entry.queue.as_str()).collect()
    });
    let mut lost = BTreeMap::<_, Vec<_>>::new();
    for sent in &traffic.old.messages {
        let still_sent = traffic.new.find(sent.publish);
        let direct = &known_reach(sent).queues;
        for &queue in direct.union(&sent.route.later.queues) {
            let name = models.old.queues[queue].name;
            let on_new_side = models.new.queue(name);
            // A queue that only catches what went wrong is meant to be empty, and one that has
            // been removed is a change of its own. Either counts if somebody waits on it.
            let is_ordinary =
                direct.contains(&queue) && sent.route.alternate.is_none() && on_new_side.is_some();
            let still_gets_it = still_sent.zip(on_new_side).is_some_and(|(sent, queue)| {
                may_take(sent).any(|reach| reach.queues.contains(&queue))
            });
            if !still_gets_it && (is_ordinary || consumed.new.contains(name)) {
                lost.entry(queue).or_default().push(sent);
            }
        }
    }
    lost
}

/// What the message takes as it is published. Behind a hash exchange that is every queue, since
/// each gets some such messages.
fn known_reach<'a>(sent: &'a Sent) -> &'a Reach {
    if sent.route.unknowns.is_empty() {
        &sent.route.possible
    } else {
        &sent.route.certain
    }
}

fn may_take<'a>(sent: &'a Sent) -> impl Iterator<Item = &'a Reach> {
    [&sent.route.possible, &sent.route.later].into_iter()
}

impl<'a, 'm, 't> Finder<'a, 'm, 't> {
    fn new(models: Sides<&'a Model<'m>>, traffic: &'a Sides<Traffic<'t>>) -> Self {
        let reaches = || traffic.new.messages.iter().flat_map(may_take);
        let fed_bindings: HashSet<_> = reaches().flat_map(|reach| &reach.bindings).collect();
        let bindings = models.new.bindings.iter().enumerate();
        Finder {
            models,
            traffic,
            fed_queues: reaches().flat_map(|reach| &reach.queues).copied().collect(),
            is_binding_fed: bindings
                .map(|(id, binding)| (binding.declared.key(), fed_bindings.contains(&id)))
                .collect(),
            new_messages: (traffic.new.messages.iter())
                .filter(|sent| traffic.old.find(sent.publish).is_none())
                .collect(),
        }
    }

    /// What it means that `queue` no longer gets `messages`, if it means anything.
    fn change(&self, queue: QueueId, messages: &[&Sent<'t>]) -> Option<Change> {
        let name = self.models.old.queues[queue].name;
        let is_fed = (self.models.new.queue(name)).is_some_and(|id| self.fed_queues.contains(&id));
        let mut starved_bindings = BTreeSet::new();
        let mut telling = Vec::new();
        for &sent in messages {
            let mut bindings = self.bindings_on_the_way(sent, queue);
            bindings.retain(|&binding| self.is_starved(binding, sent));
            if !is_fed || !bindings.is_empty() {
                telling.push(sent);
            }
            starved_bindings.extend(bindings);
        }
        if telling.is_empty() {
            return self.renamed_key(name, messages);
        }
        let mut causes = Vec::new();
        for &binding in &starved_bindings {
            causes.push(self.binding_cause(binding));
        }
        for sent in telling.into_iter().take(MAX_MESSAGES_SHOWN) {
            causes.extend(self.message_causes(sent, |_| true));
        }
        let kind = ChangeKind::Starved {
            queue: name.to_owned(),
            gets_others: is_fed,
        };
        Some(loss(kind, name, causes))
    }

    /// A wildcard can keep a binding fed, while one of its messages has given way to a message that
    /// no queue is bound for.
    fn renamed_key(&self, queue: &str, messages: &[&Sent<'t>]) -> Option<Change> {
        let is_unrouted = |sent: &Sent| sent.route.is_lost() || sent.route.alternate.is_some();
        let gone = (messages.iter()).filter(|sent| self.traffic.new.find(sent.publish).is_none());
        let causes = gone
            .filter(|sent| self.successor(sent, is_unrouted).is_some())
            .take(MAX_MESSAGES_SHOWN)
            .flat_map(|sent| self.message_causes(sent, is_unrouted));
        let causes: Vec<_> = causes.collect();
        let kind = ChangeKind::KeyRenamed {
            queue: queue.to_owned(),
        };
        (!causes.is_empty()).then(|| loss(kind, queue, causes))
    }

    /// The bindings by which `sent` came to `queue` on the old side.
    fn bindings_on_the_way(&self, sent: &Sent, queue: QueueId) -> Vec<BindingId> {
        let model = self.models.old;
        let mut reach = known_reach(sent);
        if !reach.queues.contains(&queue) {
            reach = &sent.route.later;
        }
        let taken_into = |target: Target| {
            let incoming = match target {
                Target::Exchange(exchange) => &model.exchanges[exchange].incoming,
                Target::Queue(queue) => &model.queues[queue].incoming,
            };
            (incoming.iter().copied()).filter(|binding| reach.bindings.contains(binding))
        };
        let mut passed = HashSet::new();
        add_reachable(&mut passed, [Target::Queue(queue)], |target| {
            let sources = taken_into(target).map(|binding| model.bindings[binding].from);
            sources.map(Target::Exchange).collect()
        });
        passed.into_iter().flat_map(taken_into).collect()
    }

    /// A binding that has gone together with its message leaves nobody waiting.
    fn is_starved(&self, binding: BindingId, sent: &Sent<'t>) -> bool {
        let key = self.models.old.bindings[binding].declared.key();
        match self.is_binding_fed.get(&key) {
            Some(is_fed) => !is_fed,
            None => self.traffic.new.find(sent.publish).is_some(),
        }
    }

    fn binding_cause(&self, binding: BindingId) -> Placed<Cause> {
        let old = self.models.old.bindings[binding].declared;
        let key = old.key();
        let new_model = self.models.new;
        let incoming = match new_model.target(old) {
            Some(Target::Exchange(exchange)) => &new_model.exchanges[exchange].incoming[..],
            Some(Target::Queue(queue)) => &new_model.queues[queue].incoming,
            None => &[],
        };
        let mut declared = incoming.iter().map(|&id| new_model.bindings[id].declared);
        match declared.find(|new| new.key() == key) {
            Some(new) => Placed::new(Side::New, Cause::Binding(key), &new.location),
            None => Placed::new(Side::Old, Cause::Binding(key), &old.location),
        }
    }

    /// The old message, and what the new side sends in its place if that `is_wanted`.
    fn message_causes(&self, sent: &Sent<'t>, is_wanted: fn(&Sent) -> bool) -> Vec<Placed<Cause>> {
        let cause = |side, sent: &Sent| {
            let message = Box::new(recorded::message(sent.publish));
            Placed::new(side, Cause::Recorded(message), &sent.publish.location)
        };
        let on_new_side = (self.traffic.new.find(sent.publish)).or(self.successor(sent, is_wanted));
        let mut causes = vec![cause(Side::Old, sent)];
        causes.extend(on_new_side.map(|sent| cause(Side::New, sent)));
        causes
    }

    /// The new message that is most like `gone`, and has its exchange or its key.
    fn successor(&self, gone: &Sent, is_wanted: fn(&Sent) -> bool) -> Option<&'a Sent<'t>> {
        let gone = gone.publish;
        (self.new_messages.iter().copied())
            .filter(|new| new.publish.exchange == gone.exchange || new.publish.key == gone.key)
            .filter(|new| is_wanted(new))
            .take(MAX_KEYS_COMPARED)
            .min_by_key(|new| strsim::osa_distance(&new.publish.key, &gone.key))
    }
}

fn loss(kind: ChangeKind, queue: &str, causes: Vec<Placed<Cause>>) -> Change {
    let mut distinct = Vec::<Placed<Cause>>::new();
    for cause in causes {
        let is_repeated = distinct
            .iter()
            .any(|known| match (&known.what, &cause.what) {
                (Cause::Recorded(one), Cause::Recorded(other)) => {
                    known.side == cause.side && one == other
                }
                _ => false,
            });
        if !is_repeated {
            distinct.push(cause);
        }
    }
    distinct.sort_by_key(|cause| cause.side);
    Change {
        causes: distinct,
        lost: BTreeSet::from([queue.to_owned()]),
        ..Change::new(kind, Effect::Loss)
    }
}
