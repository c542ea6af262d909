//! Gives each change the recorded messages that it touches, as its first examples.

use super::{Sent, Traffic};
use crate::{
    analysis::{
        diff::{
            change::{Change, Example},
            sides::{Side, Sides},
        },
        recorded,
    },
    model::{Model, journey::Journey},
    rabbitmq::{Action, Fate},
};
use std::collections::{BTreeSet, HashMap};

/// How many recorded messages one change shows.
const MAX_RECORDED_EXAMPLES: usize = 3;

/// The rejects and expiries after which some example shows a change.
type Steps = Vec<(Action, String)>;

pub fn add_to(changes: &mut [Change], models: Sides<&Model>, traffic: &Sides<Traffic>) {
    if changes.is_empty() {
        return;
    }
    let steps_by_queue = steps_by_first_queue(changes);
    let no_steps = Steps::new();
    let gone =
        (traffic.old.messages.iter()).filter(|sent| traffic.new.find(sent.publish).is_none());
    for sent in traffic.new.messages.iter().chain(gone) {
        if !sent.route.unknowns.is_empty() {
            continue;
        }
        let Some(published) = example(models, sent, &no_steps) else {
            continue;
        };
        let reached = published.queues(Side::Old).iter();
        let further_steps = reached.filter_map(|queue| steps_by_queue.get(&queue.name));
        let after_steps: Vec<_> = (further_steps.flatten())
            .filter_map(|steps| example(models, sent, steps))
            .collect();
        for example in [published].into_iter().chain(after_steps) {
            if example.differs() {
                add(changes, &example);
            }
        }
    }
}

fn steps_by_first_queue(changes: &[Change]) -> HashMap<String, Vec<Steps>> {
    let mut by_queue = HashMap::<String, Vec<Steps>>::new();
    for example in changes.iter().flat_map(|change| &change.examples) {
        let steps = steps_of(example);
        if let Some((_, queue)) = steps.first() {
            let known = by_queue.entry(queue.clone()).or_default();
            if !known.contains(&steps) {
                known.push(steps);
            }
        }
    }
    by_queue
}

fn steps_of(example: &Example) -> Steps {
    let steps = example.steps().iter();
    steps
        .map(|step| (step.action, step.queue.name.clone()))
        .collect()
}

/// `None` if either side is unpredictable, or has no copy for some step.
fn example(models: Sides<&Model>, sent: &Sent, steps: &Steps) -> Option<Example> {
    let message = recorded::message(sent.publish);
    let steps: Vec<_> = (steps.iter())
        .map(|(action, queue)| (*action, queue.as_str()))
        .collect();
    let journeys = models.map(|model| model.travel(&message, steps.iter().copied(), None));
    let mut hops = journeys.iter().flat_map(|journey| &journey.hops);
    if hops.any(|hop| hop.uncertainty_when_alone().is_some() || hop.fate == Fate::NoCopy) {
        return None;
    }
    let last_fate = |journey: &Journey| journey.hops.last().map_or(Fate::Moved, |hop| hop.fate);
    Some(Example {
        cases: Sides::from_fn(|side| models[side].case_for(&message, &steps, &journeys[side])),
        fates: journeys.as_ref().map(last_fate),
        not_followed_through: BTreeSet::new(),
        recorded_at: Some(sent.publish.location.clone()),
    })
}

/// Adds `example` to the changes that it shows. Of several, those on its own exchange are meant.
fn add(changes: &mut [Change], example: &Example) {
    let is_on_its_exchange = |change: &Change| {
        let mut examples = change.examples.iter();
        examples.any(|own| own.message().exchange == example.message().exchange)
    };
    let mut shown: Vec<_> = (changes.iter_mut())
        .filter(|change| shows(example, change))
        .collect();
    if shown.iter().any(|change| is_on_its_exchange(change)) {
        shown.retain(|change| is_on_its_exchange(change));
    }
    for change in shown {
        let recorded = change
            .examples
            .partition_point(|own| own.recorded_at.is_some());
        let same = (change.examples.iter()).position(|own| own.cases == example.cases);
        if recorded == MAX_RECORDED_EXAMPLES || same.is_some_and(|same| same < recorded) {
            continue;
        }
        if let Some(same) = same {
            change.examples.remove(same);
        }
        change.examples.insert(recorded, example.clone());
    }
}

/// Whether the message loses or gains a queue that `change` does, after the same steps.
fn shows(example: &Example, change: &Change) -> bool {
    let lost = example.lost();
    let gained = example.gained();
    let has_a_queue_in_common = lost.iter().any(|queue| change.lost.contains(*queue))
        || gained.iter().any(|queue| change.gained.contains(*queue));
    let steps = steps_of(example);
    has_a_queue_in_common && change.examples.iter().any(|own| steps_of(own) == steps)
}
