//! What the analyses add to a run's history, as records.
//!
//! `analysis/` gives the facts and `report/` the words. A record stores the words, so that a bundle
//! can be shown again without the model.

use crate::{
    analysis::{
        self,
        caveat::{LinkNoteKind, link_remarks},
        coverage::{CasesOfVhost, coverage_across_links},
        explain::{Entry, ExplainedFailure, Reason},
    },
    contract::Case,
    history::{Cause, Caveat, Coverage, Explanation, Located, Record},
    model::{
        Model,
        links::{NetworkModel, Scope},
    },
    report::explain as words,
    topology::VhostId,
};

/// What `cases` guard, with no minimum to meet.
pub fn measure_coverage(model: &Model, cases: &[Case]) -> Coverage {
    stored_coverage(&analysis::coverage::coverage(model, cases))
}

/// The same for the cases of several vhosts. Links count only if a case has `links = true`.
pub fn measure_coverage_across_links<'t>(
    network: &NetworkModel<'t>,
    cases: &[(VhostId, &[Case])],
) -> Coverage {
    let plan = network.plan;
    let plain =
        |(vhost, _): &(VhostId, _)| Model::new(plan.network.vhosts[*vhost].topology, plan.series);
    let models: Vec<Model<'t>> = cases.iter().map(plain).collect();
    let mut groups = Vec::new();
    for (&(vhost, cases), model) in cases.iter().zip(&models) {
        groups.push(CasesOfVhost {
            vhost,
            model,
            cases,
        });
    }
    stored_coverage(&coverage_across_links(network, &groups))
}

fn stored_coverage(coverage: &analysis::coverage::Coverage) -> Coverage {
    let unnoticed = coverage.unguarded.iter().map(|unguarded| {
        let text = words::coverage::part(&unguarded.part);
        Located::new(text, Some(unguarded.location))
    });
    Coverage {
        total: coverage.total,
        unnoticed: unnoticed.collect(),
        minimum_percent: None,
    }
}

/// A record for each of `cases`, given with their indices, whose result is a matter of chance.
pub fn caveats(model: &Model, cases: &[(usize, &Case)]) -> Vec<Record> {
    let caveats = analysis::caveat::caveats(model, cases).into_iter();
    caveats
        .map(|caveat| Record::Caveat(stored_caveat(&caveat)))
        .collect()
}

/// The same for cases that are published in `vhost`, with and without `links = true`. It adds the
/// notes on links that they meet.
pub fn caveats_across_links(
    network: &NetworkModel,
    vhost: VhostId,
    cases: &[(usize, &Case)],
) -> Vec<Record> {
    let plan = network.plan;
    let plain = Model::new(plan.network.vhosts[vhost].topology, plan.series);
    caveats_and_notes(network, vhost, &plain, cases)
}

/// As [`caveats_across_links`], for a caller that has `plain`, the model of `vhost` without links.
pub fn caveats_and_notes(
    network: &NetworkModel,
    vhost: VhostId,
    plain: &Model,
    cases: &[(usize, &Case)],
) -> Vec<Record> {
    let (linked, unlinked): (Vec<_>, Vec<_>) = cases.iter().partition(|(_, case)| case.links);
    let mut caveats = analysis::caveat::caveats(plain, &unlinked);
    caveats.extend(analysis::caveat::caveats(
        Scope::Network {
            network,
            start: vhost,
        },
        &linked,
    ));
    let mut records = Vec::new();
    for &(index, case) in cases {
        let remarks = link_remarks(network, vhost, plain, index, case);
        caveats.extend(remarks.caveat);
        for note in &remarks.notes {
            // A run with links notes this itself, from what it has observed.
            if case.links && matches!(note.kind, LinkNoteKind::DependsOnConsumers) {
                continue;
            }
            let text = words::links::note(note);
            records.push(Record::CaseNote { case: index, text });
        }
    }
    caveats.sort_by_key(|caveat| (caveat.case, caveat.hop));
    caveats.dedup_by_key(|caveat| caveat.case);
    records.extend(
        caveats
            .iter()
            .map(|caveat| Record::Caveat(stored_caveat(caveat))),
    );
    records
}

pub fn stored_caveat(caveat: &analysis::caveat::Caveat) -> Caveat {
    Caveat {
        case: caveat.case,
        hop: caveat.hop,
        reason: words::caveat::cause(&caveat.cause),
    }
}

/// The record of why the case with this `index` failed.
pub fn explanation(index: usize, explained: &ExplainedFailure, causes: Vec<Cause>) -> Explanation {
    Explanation {
        case: index,
        reasons: explained.reasons.iter().map(stored_reason).collect(),
        route: explained.route.iter().map(stored_entry).collect(),
        explained_queues: explained
            .reasons
            .iter()
            .filter_map(Reason::explained_queue)
            .cloned()
            .collect(),
        causes,
    }
}

fn stored_reason(reason: &Reason) -> Located {
    Located::new(
        words::reason::reason(&reason.kind),
        reason.blame.location.as_ref(),
    )
}

fn stored_entry(entry: &Entry) -> (usize, Located) {
    let text = words::route::entry(&entry.kind);
    (entry.depth, Located::new(text, entry.location.as_ref()))
}
