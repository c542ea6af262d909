//! Files examples under their causes, and keeps only those that show something new.

use super::{
    Change, Example, NEW, OLD,
    cause::{Cause, Theme},
    delta::Delta,
};
use crate::history::sha256;
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Default)]
pub struct Groups<'t> {
    all: Vec<Group<'t>>,
    by_theme: HashMap<Theme<'t>, usize>,
    by_example: HashMap<String, usize>,
    /// For a way's causes: each queue that is known to get more on a side, and whether no graver example could exist.
    shown: HashMap<Vec<Cause<'t>>, [HashMap<String, bool>; 2]>,
}

#[derive(Default)]
struct Group<'t> {
    causes: BTreeSet<Cause<'t>>,
    examples: Vec<Example>,
}

impl<'t> Groups<'t> {
    pub fn knows(&self, causes: &[Cause<'t>]) -> bool {
        self.shown.contains_key(causes)
    }

    pub fn is_settled(&self, causes: &[Cause<'t>], side: usize, queue: Option<&str>) -> bool {
        self.shown
            .get(causes)
            .zip(queue)
            .is_some_and(|(shown, queue)| shown[side].get(queue) == Some(&true))
    }

    /// `causes` are those of the way that was probed, and `taken` those that the example met on either side.
    /// A variant is kept if it ends differently from the examples so far. Says whether the example was kept.
    pub fn add(
        &mut self,
        delta: &Delta<'_, 't>,
        causes: &[Cause<'t>],
        taken: Vec<Cause<'t>>,
        example: Example,
        is_variant: bool,
    ) -> bool {
        let mut is_news = !self.knows(causes);
        let shown = self.shown.entry(causes.to_vec()).or_default();
        for side in [OLD, NEW] {
            let is_gravest = side == NEW || example.is_silent();
            for queue in example.only(side) {
                let known = shown[side].get(queue).copied();
                is_news |= known.is_none() || is_gravest && known == Some(false);
                shown[side].insert(queue.to_owned(), is_gravest || known == Some(true));
            }
        }
        let identity = format!(
            "{} {:?}",
            example.cases[OLD].message,
            example.cases[OLD].actions().collect::<Vec<_>>()
        );
        let twin = self.by_example.get(&identity).copied();
        let theme = causes
            .iter()
            .chain(&taken)
            .next()
            .map_or(Theme::Exchange(""), |cause| cause.theme(delta));
        let position = *self
            .by_theme
            .entry(theme)
            .or_insert(twin.unwrap_or(self.all.len()));
        if position == self.all.len() {
            self.all.push(Group::default());
        }
        let group = &mut self.all[position];
        let ends_alike = |other: &Example| {
            [OLD, NEW]
                .iter()
                .all(|&side| other.queues(side) == example.queues(side))
        };
        // A loss may hide behind a gain of the same cause, and --fail-on must see it.
        let is_first_loss = example.is_loss() && !group.examples.iter().any(Example::is_loss);
        let is_wanted = is_news
            || is_first_loss
            || is_variant && !group.examples.iter().rev().take(8).any(ends_alike);
        let is_kept = twin != Some(position) && (is_wanted || group.examples.is_empty());
        group.causes.extend(causes);
        if is_kept {
            // What follows from a queue's or an exchange's own change is not a second cause.
            let is_own = |cause: &Cause| !matches!(cause, Cause::Binding(..));
            group
                .causes
                .extend(taken.into_iter().filter(|_| !causes.iter().any(is_own)));
            group.examples.push(example);
            self.by_example.insert(identity, position);
        }
        is_kept
    }

    pub fn finish(self, delta: &Delta<'_, 't>) -> Vec<Change> {
        let vhost = delta
            .models
            .iter()
            .rev()
            .find_map(|model| model.topology.vhost.as_deref());
        let change = |Group {
                          causes,
                          mut examples,
                      }: Group<'t>| {
            let mut lines: Vec<_> = causes.iter().flat_map(|cause| cause.lines(delta)).collect();
            let mut seen = HashSet::new();
            lines.retain(|(side, line)| seen.insert((*side, line.text.clone())));
            lines.sort_by_key(|(side, _)| *side);
            examples.sort_by_key(|example| (!example.is_silent(), !example.is_loss()));
            let [lost, gained] = [OLD, NEW].map(|side| {
                examples
                    .iter()
                    .flat_map(|example| example.only(side))
                    .map(str::to_owned)
                    .collect::<BTreeSet<_>>()
            });
            let texts: BTreeSet<_> = seen.into_iter().collect();
            let is_silent = examples.iter().any(Example::is_silent);
            let mut id =
                sha256(serde_json::json!([vhost, texts, lost, gained, is_silent]).to_string());
            id.truncate(crate::analysis::diff::ID_LENGTH);
            Change {
                id,
                causes: lines,
                lost,
                gained,
                examples,
            }
        };
        self.all.into_iter().map(change).collect()
    }
}
