//! Gathers examples into changes, and keeps only those that show something new.

use super::{
    cause,
    change::{Change, ChangeKind, Effect, Example},
    differences::{Difference, Differences},
    sides::{Side, Sides},
};
use crate::{
    contract::Message,
    model::{BindingId, Model, Target},
    rabbitmq::Action,
    topology::Table,
};
use std::collections::{BTreeSet, HashMap};

/// A variant is compared with this many of the latest examples of its group.
const RECENT_EXAMPLES: usize = 8;

/// An example that the search offers.
pub struct Candidate<'a, 't> {
    pub example: Example,
    /// The differences on the path for which it was found.
    pub path_causes: &'a [Difference<'t>],
    /// The differences that it meets in its last hop, on that path or any other.
    pub differences_met: Vec<Difference<'t>>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It shows that a path differs.
    ShowsPath,
    /// It shows a loss that is already known, with other queues beside it.
    Variant,
}

/// What tells one message of the search from another.
#[derive(PartialEq, Eq, Hash)]
pub struct MessageKey {
    exchange: String,
    key: String,
    headers: Table,
}

#[derive(Default)]
pub struct Groups<'t> {
    groups: Vec<Group<'t>>,
    by_subject: HashMap<Subject<'t>, GroupId>,
    by_example: HashMap<ExampleKey, GroupId>,
    /// For the causes of a path, the queues that an example has shown to get more on each side.
    shown: HashMap<Vec<Difference<'t>>, Sides<HashMap<String, Shown>>>,
}

/// A position in [`Groups::groups`].
type GroupId = usize;

/// A change while its examples are being collected.
#[derive(Default)]
struct Group<'t> {
    causes: BTreeSet<Difference<'t>>,
    examples: Vec<Example>,
}

/// What a difference is about. Differences with the same subject are reported as one change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'t> {
    Exchange(&'t str),
    Queue(&'t str),
    Bindings {
        source: &'t str,
        destination: &'t str,
    },
    /// The policy that applies on each side, to however many queues.
    Policies(Sides<Option<&'t str>>),
}

#[derive(PartialEq, Eq, Hash)]
struct ExampleKey {
    message: MessageKey,
    steps: Vec<(Action, String)>,
}

/// How well the examples so far show what a queue gains or loses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shown {
    /// They show a loss of which the publisher is told. There may be a silent one too.
    GraverMayExist,
    /// They show a gain or a silent loss.
    Gravest,
}

impl<'t> Groups<'t> {
    /// Whether an example has been found for a path with these causes.
    pub fn has_example(&self, causes: &[Difference<'t>]) -> bool {
        self.shown.contains_key(causes)
    }

    /// Whether no further example could say more of what `queue` gets on `side` by these causes.
    pub fn has_gravest_example(&self, causes: &[Difference<'t>], side: Side, queue: &str) -> bool {
        self.shown
            .get(causes)
            .is_some_and(|shown| shown[side].get(queue) == Some(&Shown::Gravest))
    }

    /// Says whether the example was kept.
    pub fn add(&mut self, differences: &Differences<'_, 't>, candidate: Candidate<'_, 't>) -> bool {
        let shows_more = self.note_what_is_shown(&candidate);
        let key = ExampleKey::of(&candidate.example);
        let group_with_example = self.by_example.get(&key).copied();
        let id = self.group_for(candidate.subject(differences), group_with_example);
        let group = &mut self.groups[id];
        group.causes.extend(candidate.path_causes);

        let is_kept = group_with_example != Some(id) && (shows_more || group.needs(&candidate));
        if is_kept {
            // What follows from a queue's or an exchange's own change is not a second cause.
            let is_binding = |cause: &Difference| matches!(cause, Difference::Binding(..));
            if candidate.path_causes.iter().all(is_binding) {
                group.causes.extend(candidate.differences_met);
            }
            group.examples.push(candidate.example);
            self.by_example.insert(key, id);
        }
        is_kept
    }

    /// Adds the groups of a second search that say more than these do. The groups that are here
    /// stay as they are, and so do their ids.
    pub fn add_those_it_lacks(&mut self, second: Groups<'t>) {
        let mut by_cause = HashMap::<Difference, Vec<GroupId>>::new();
        for (id, group) in self.groups.iter().enumerate() {
            for &cause in &group.causes {
                by_cause.entry(cause).or_default().push(id);
            }
        }
        for group in second.groups {
            let related: BTreeSet<_> = group
                .causes
                .iter()
                .flat_map(|cause| by_cause.get(cause))
                .flatten()
                .collect();
            if !related.iter().any(|&&id| self.groups[id].covers(&group)) {
                self.groups.push(group);
            }
        }
    }

    pub fn into_changes(self, differences: &Differences<'_, 't>) -> Vec<Change> {
        let groups = self.groups.into_iter();
        groups
            .map(|group| group.into_change(differences.models))
            .collect()
    }

    /// Says whether the candidate is the first for its causes, or shows a further queue or a
    /// graver loss than the examples before it.
    fn note_what_is_shown(&mut self, candidate: &Candidate<'_, 't>) -> bool {
        let example = &candidate.example;
        let mut shows_more = !self.has_example(candidate.path_causes);
        let causes = candidate.path_causes.to_vec();
        let shown = self.shown.entry(causes).or_default();
        for side in Side::BOTH {
            let level = if side == Side::New || example.effect().is_silent() {
                Shown::Gravest
            } else {
                Shown::GraverMayExist
            };
            for queue in example.extra_queues(side) {
                if shown[side].get(queue).is_none_or(|known| *known < level) {
                    shown[side].insert(queue.to_owned(), level);
                    shows_more = true;
                }
            }
        }
        shows_more
    }

    /// A subject that has no group joins the one that already has its example, or starts its own.
    fn group_for(&mut self, subject: Subject<'t>, group_with_example: Option<GroupId>) -> GroupId {
        *self.by_subject.entry(subject).or_insert_with(|| {
            group_with_example.unwrap_or_else(|| {
                self.groups.push(Group::default());
                self.groups.len() - 1
            })
        })
    }
}

impl Group<'_> {
    /// Whether the group needs an example that shows no further queue.
    fn needs(&self, candidate: &Candidate) -> bool {
        let is_loss = |example: &Example| example.effect().is_loss();
        // A loss may hide behind a gain of the same cause, and `--fail-on loss` must see it.
        let is_first_loss = is_loss(&candidate.example) && !self.examples.iter().any(is_loss);
        let is_new_variant =
            candidate.purpose == Purpose::Variant && !self.has_recent_like(&candidate.example);
        self.examples.is_empty() || is_first_loss || is_new_variant
    }

    /// Whether it shows every queue that `other` shows, and an effect that is as grave.
    fn covers(&self, other: &Group) -> bool {
        let gravest = |group: &Group| group.examples.iter().map(Example::effect).min();
        gravest(self) <= gravest(other)
            && Side::BOTH.into_iter().all(|side| {
                self.extra_queues(side)
                    .is_superset(&other.extra_queues(side))
            })
    }

    /// Whether one of the latest examples ends in the same queues as `example` on both sides.
    fn has_recent_like(&self, example: &Example) -> bool {
        let mut recent = self.examples.iter().rev().take(RECENT_EXAMPLES);
        recent.any(|other| {
            Side::BOTH
                .into_iter()
                .all(|side| other.queues(side) == example.queues(side))
        })
    }

    fn into_change(mut self, models: Sides<&Model>) -> Change {
        self.examples.sort_by_cached_key(Example::effect);
        let mut causes = Vec::new();
        for side in Side::BOTH {
            for &difference in &self.causes {
                causes.extend(cause::on_side(models, side, difference));
            }
        }
        let gravest = self.examples.first().map_or(Effect::Gain, Example::effect);
        let change = Change {
            causes,
            lost: self.extra_queues(Side::Old),
            gained: self.extra_queues(Side::New),
            examples: self.examples,
            ..Change::new(ChangeKind::Routing, gravest)
        };
        change.with_id(models.map(|model| model.topology))
    }

    fn extra_queues(&self, side: Side) -> BTreeSet<String> {
        self.examples
            .iter()
            .flat_map(|example| example.extra_queues(side))
            .map(str::to_owned)
            .collect()
    }
}

impl<'t> Candidate<'_, 't> {
    /// The subject of its first cause. Examples that have none are gathered under the default
    /// exchange.
    fn subject(&self, differences: &Differences<'_, 't>) -> Subject<'t> {
        let first_cause = self.path_causes.first().or(self.differences_met.first());
        match first_cause.copied() {
            Some(Difference::Exchange(name) | Difference::Alternate(name)) => {
                Subject::Exchange(name)
            }
            Some(Difference::Queue(name)) => Subject::of_queue(differences.models, name),
            Some(Difference::Binding(side, binding)) => {
                Subject::of_binding(differences.models, side, binding)
            }
            None => Subject::Exchange(""),
        }
    }
}

impl<'t> Subject<'t> {
    /// A queue that has the same arguments on both sides differs because of its policy.
    fn of_queue(models: Sides<&Model<'t>>, name: &'t str) -> Subject<'t> {
        let (Some(old), Some(new)) = (models.old.queue(name), models.new.queue(name)) else {
            return Subject::Queue(name);
        };
        let queues = Sides { old, new };
        let arguments =
            Sides::from_fn(|side| &models[side].queues[queues[side]].declared.arguments);
        if arguments.differ() {
            return Subject::Queue(name);
        }
        Subject::Policies(Sides::from_fn(|side| {
            let selection = &models[side].settings(queues[side]).selection;
            let winner = selection.winners.first().copied()?;
            Some(winner.name.as_str())
        }))
    }

    /// A binding that came or went with its source or destination belongs to that object's change.
    fn of_binding(models: Sides<&Model<'t>>, side: Side, binding: BindingId) -> Subject<'t> {
        let model = models[side];
        let other_model = models[side.other()];
        let edge = &model.bindings[binding];
        let source = &model.exchanges[edge.from];
        let kind_on_other_side = other_model
            .exchange(source.name)
            .map(|id| other_model.exchanges[id].kind);
        if kind_on_other_side != Some(source.kind) {
            return Subject::Exchange(source.name);
        }
        let destination = model.name(edge.to);
        if other_model.target(edge.declared).is_some() {
            return Subject::Bindings {
                source: source.name,
                destination,
            };
        }
        match edge.to {
            Target::Queue(_) => Subject::Queue(destination),
            Target::Exchange(_) => Subject::Exchange(destination),
        }
    }
}

impl MessageKey {
    pub fn of(message: &Message) -> MessageKey {
        MessageKey {
            exchange: message.exchange.clone(),
            key: message.key.clone(),
            headers: message.headers.clone(),
        }
    }
}

impl ExampleKey {
    fn of(example: &Example) -> ExampleKey {
        let steps = example.steps().iter();
        ExampleKey {
            message: MessageKey::of(example.message()),
            steps: steps
                .map(|step| (step.action, step.queue.name.clone()))
                .collect(),
        }
    }
}
