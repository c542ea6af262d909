//! Drafts cases for several vhosts of one broker, from known messages, routes and links in turn.

use super::{
    Draft, documented,
    known::recorded_messages,
    links::{LinkDrafter, as_local},
    missing_cases, temporary, whole_draft,
};
use crate::{
    contract::Case,
    model::{Model, links::NetworkModel, search::Search},
    topology::{VhostId, formats::asyncapi::Documented},
};

/// A vhost for which cases are wanted.
pub struct Wanted {
    pub vhost: VhostId,
    /// The `vhost` that its cases get.
    pub name: Option<String>,
    /// The cases that a contract has for it. `None` for a new contract.
    pub existing: Option<Vec<Case>>,
}

/// `models` are those of the `wanted` vhosts, in their order and without links.
pub fn draft_broker(
    network: &NetworkModel,
    wanted: &[Wanted],
    models: &[Model],
    documented: &Documented,
) -> Draft {
    let placed = documented::place(documented, models);
    let mut draft = Draft {
        cases: Vec::new(),
        is_complete: true,
        gaps: placed.gaps,
    };
    let mut links = None;
    if !network.plan.links.is_empty() {
        let search = Search::new(&network.models());
        let mut drafter = LinkDrafter::new(network, network.link_examples(&search));
        draft.is_complete = search.is_complete();
        for each in wanted {
            for case in each.existing.iter().flatten() {
                drafter.add_existing(each.vhost, case);
            }
        }
        links = Some(drafter);
    }
    for ((each, model), documented) in wanted.iter().zip(models).zip(placed.by_vhost) {
        let mut known = recorded_messages(model);
        known.extend(documented);
        let mut own = match &each.existing {
            None => whole_draft(model, &known),
            Some(existing) => missing_cases(model, known, &without_links(model, existing)),
        };
        if let Some(links) = &mut links {
            for drafted in &mut own.cases {
                links.follow(each.vhost, model, drafted);
            }
            own.cases.extend(links.further_cases(each.vhost));
        }
        temporary::leave_out(model.topology, &mut own.cases);
        for drafted in &mut own.cases {
            drafted.case.vhost.clone_from(&each.name);
        }
        draft.cases.append(&mut own.cases);
        draft.is_complete &= own.is_complete;
    }
    draft
}

/// `cases`, with each that has `links = true` reduced to what it does in its own vhost.
fn without_links(model: &Model, cases: &[Case]) -> Vec<Case> {
    let reduced = |case: &Case| {
        if case.links {
            as_local(model, case)
        } else {
            case.clone()
        }
    };
    cases.iter().map(reduced).collect()
}
