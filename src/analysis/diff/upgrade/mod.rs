//! What a comparison across two series of RabbitMQ adds.
//!
//! 1. `refused` finds the objects that a side's series refuses, and mends them with the edits of
//!    `reasons`. The rest of the comparison then shows no consequence of their absence.
//! 2. The ordinary search runs, with each side's own series.
//! 3. `queues` and `hashing` find what that search does not try: overflows, delivery limits, the
//!    life of a queue and the order of a hash. `fates` gathers the queues by cause, and takes over
//!    the changes of routing that the series causes.
//! 4. `advice` lists the differences that depend on what clients do.

mod advice;
mod examples;
mod fates;
mod hashing;
mod queues;
mod reasons;
mod refused;
mod remedy;

pub use advice::{Advice, Met};
pub use queues::Treatment;
pub use refused::{Mending, RefusedObject};
pub use remedy::Remedy;

use super::{
    comparison::Comparison, left_out::LeftOut, limits, risks, sides::Sides, vhosts::ComparedVhost,
};
use crate::{
    model::Model,
    rabbitmq::{
        Series,
        upgrade::{Applies, Row},
    },
    topology::ObjectKey,
};
use std::collections::{BTreeSet, HashSet};

/// What a finding has, beside the usual, if it is particular to a comparison across series.
pub struct SeriesChange {
    pub subject: Subject,
    pub origin: Origin,
    pub applies: Applies,
    /// The smallest edit of the new side that keeps the old behaviour. It is empty if none does.
    pub remedies: Vec<Remedy>,
}

pub enum Subject {
    /// The new series refuses or skips these objects, all for one reason.
    Refused(Vec<RefusedObject>),
    /// These queues treat their messages differently.
    Queues {
        names: BTreeSet<String>,
        /// That of the first queue, which the others resemble.
        treatments: Sides<Treatment>,
    },
    /// This exchange gives a key to another of its queues.
    HashOrder(String),
}

/// Why the two sides differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Row(Row),
    /// The series differ in a setting that has no row of its own.
    OtherSetting,
    /// The definitions were edited, and the series have no part in it.
    Edit,
}

/// One vhost as it is compared.
#[derive(Clone, Copy)]
struct Models<'m, 't> {
    sides: Sides<&'m Model<'t>>,
    /// The new topology on the old series. Where it differs from the new side, the series is why.
    unmoved: &'m Model<'t>,
}

impl Origin {
    pub fn row(self) -> Option<Row> {
        match self {
            Origin::Row(row) => Some(row),
            Origin::OtherSetting | Origin::Edit => None,
        }
    }
}

/// Completes the comparison of each vhost. `mendings` has an entry for each.
pub fn add_to(
    vhosts: &mut [ComparedVhost],
    mendings: Vec<Mending>,
    series: Sides<Series>,
) -> Advice {
    let mut advice = Advice::new(series);
    for (vhost, mut mending) in vhosts.iter_mut().zip(mendings) {
        let mut comparison = std::mem::take(&mut vhost.comparison);
        let topologies = vhost.topologies();
        let sides = Sides::from_fn(|side| Model::new(topologies[side], series[side]));
        let unmoved = Model::new(topologies.new, series.old);
        let models = Models {
            sides: sides.as_ref(),
            unmoved: &unmoved,
        };
        drop_repeats(&mut comparison, models, &mending.mended);
        fates::add_to(&mut comparison.changes, models);
        comparison.changes.extend(hashing::find(models.sides));
        advice.add_vhost(vhost.name(), models.sides, &mending.newly_taken);
        advice.refused_by_both.append(&mut mending.refused_by_both);
        comparison
            .changes
            .splice(0..0, mending.into_changes(topologies));
        vhost.comparison = comparison;
    }
    advice
}

/// Removes what a finding of this module says better, and what only the mending has caused.
fn drop_repeats(comparison: &mut Comparison, models: Models, mended: &HashSet<ObjectKey>) {
    let on_old_series = Sides {
        old: models.sides.old,
        new: models.unmoved,
    };
    let of_edits = risks::find(on_old_series);
    let risk_ids: HashSet<_> = of_edits.iter().map(|risk| &risk.id).collect();
    comparison
        .risks
        .retain(|risk| risk_ids.contains(&risk.id) && !mended.contains(&risk.object));
    let limits = limits::find(on_old_series);
    comparison
        .limits
        .retain(|limit| limits.iter().any(|other| other.what == limit.what));
    comparison
        .edits
        .retain(|edit| !mended.contains(&edit.what.object));
    comparison.left_out.retain(|omission| match &omission.what {
        LeftOut::ImportRefused(finding) => !refused::is_refusal(finding),
        _ => true,
    });
}
