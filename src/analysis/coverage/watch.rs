//! What a case can see of a hop. With `reaches`, `never` or `one_of`, that is less than all of it.

use crate::{
    contract::{Case, QueueRules},
    glob::NameGlob,
    model::{
        Model, QueueId,
        journey::{Hop, PredictedHop},
    },
    rabbitmq::Fate,
    topology::{QueueGlob, QueueName},
};
use std::cmp::Ordering;

/// What a case expects of its publish, or of one step.
pub struct Watch<'c> {
    /// Sorted.
    listed: &'c [QueueName],
    rules: &'c QueueRules,
    never: Vec<NameGlob>,
    key: Option<&'c str>,
}

/// A hop as a [`Watch`] sees it. The case cannot tell apart two hops with equal views.
#[derive(PartialEq)]
pub struct View<Queue = QueueId> {
    fate: Fate,
    /// Sorted, with an entry for each copy that is seen outside the queues of `one_of`.
    queues: Vec<Queue>,
    copies_in_one_of: usize,
    has_wrong_key: bool,
}

impl<'c> Watch<'c> {
    /// For the publish, and then for each step.
    pub fn each_hop(case: &'c Case) -> Vec<Watch<'c>> {
        let mut watches = vec![Watch::new(&case.queues, &case.rules, None)];
        for step in &case.then {
            watches.push(Watch::new(&step.queues, &step.rules, step.key.as_deref()));
        }
        watches
    }

    pub fn new(listed: &'c [QueueName], rules: &'c QueueRules, key: Option<&'c str>) -> Watch<'c> {
        Watch {
            listed,
            rules,
            never: rules
                .never
                .iter()
                .filter_map(QueueName::local)
                .map(NameGlob::new)
                .collect(),
            key,
        }
    }

    /// Whether it matters to the case that this queue gets a copy.
    pub fn sees(&self, queue: &str) -> bool {
        !self.rules.allows_others
            || is_among(queue, self.listed)
            || is_among(queue, &self.rules.one_of)
            || self.never.iter().any(|glob| glob.matches(queue))
    }

    pub fn view(&self, model: &Model, hop: &Hop) -> View {
        let mut view = View {
            fate: hop.fate,
            queues: Vec::new(),
            copies_in_one_of: 0,
            has_wrong_key: false,
        };
        for (queue, envelope) in &hop.copies {
            let name = model.queues[*queue].name;
            if is_among(name, &self.rules.one_of) {
                view.copies_in_one_of += 1;
            } else if self.sees(name) {
                view.queues.push(*queue);
            }
            view.has_wrong_key |= self.key.is_some_and(|key| key != envelope.routing_key());
        }
        view.queues.sort_unstable();
        view
    }

    /// As [`Watch::view`], for a hop whose queues may be in several vhosts.
    pub fn view_by_names(&self, hop: &PredictedHop) -> View<QueueName> {
        let never: Vec<_> = self.rules.never.iter().map(QueueGlob::new).collect();
        let mut view = View {
            fate: hop.fate,
            queues: Vec::new(),
            copies_in_one_of: 0,
            has_wrong_key: false,
        };
        for copy in &hop.copies {
            let queue = &copy.queue;
            if self.rules.one_of.contains(queue) {
                view.copies_in_one_of += 1;
            } else if !self.rules.allows_others
                || self.listed.contains(queue)
                || never.iter().any(|glob| glob.matches(queue))
            {
                view.queues.push(queue.clone());
            }
            view.has_wrong_key |= self.key.is_some_and(|key| key != copy.routing_key);
        }
        view
    }
}

fn is_among(queue: &str, sorted: &[QueueName]) -> bool {
    sorted
        .binary_search_by(|name| {
            name.local()
                .map_or(Ordering::Greater, |name| name.cmp(queue))
        })
        .is_ok()
}
