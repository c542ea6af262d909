//! `diff --prove`: publishes each example against both topologies on a real broker.

use super::imports::{self, PlannedImport};
use crate::{
    analysis::diff::{Cause, Change, ChangeKind, ComparedVhost, Diff, Example, Side, Sides},
    broker::{Access, Broker, Installation, plugins_for_check},
    contract::Case,
    engine::{IndexedCase, Session, gate::Plan},
    evidence::{Journal, bundle::Inputs},
    exit::Exit,
    history::{Command, Record, Run},
    judge::judge,
    model::{
        Model,
        links::{LinkPlan, NetworkModel, Obstacle},
    },
    progress::say,
    rabbitmq::{Fate, Series},
    report::{self, verdict::Sealed},
    topology::{DeclaredBy, InNetwork, Network, Topology, VhostId},
    workflow::{annotations, inputs::lent_vhost, sealing::seal},
};
use anyhow::{Context, Result};
use std::{borrow::Cow, path::Path};

pub struct ProofRequest<'a> {
    /// How to come by a broker. It is a function so that a fault in the connection options is an
    /// error only when there is something to prove.
    pub access: &'a dyn Fn() -> Result<Access>,
    /// An empty vhost to use in place of new ones.
    pub sandbox_vhost: Option<&'a str>,
    /// The folder in which the run's own folder is made.
    pub artifacts: &'a Path,
}

#[derive(Default)]
pub struct Proving {
    /// `None` if there was no example to publish.
    pub proof: Option<Proof>,
    /// The ids of the changes that were not shown to a broker.
    pub not_tried: Vec<String>,
}

/// A finished run, whose evidence is sealed.
pub struct Proof {
    pub exit: Exit,
    pub journal: Journal,
    pub sealed: Sealed,
}

/// The changes whose examples are published in one vhost, all with links or all without.
struct Batch<'a> {
    topologies: Sides<&'a Topology>,
    /// The vhost's place on each side, if links are to run.
    linked: Option<Sides<VhostId>>,
    changes: Vec<&'a Change>,
    /// Every change of the vhost, whether or not it can be tried.
    all_changes: &'a [Change],
}

/// One side of one vhost, with the cases that are to be run on a clone of it.
struct PlannedClone<'a> {
    /// Starts the names of its stages: `old1-`.
    prefix: String,
    side: Side,
    topology: Cow<'a, Topology>,
    /// The refused objects, each of which is imported apart from the clone.
    imports: Vec<PlannedImport<'a>>,
    /// `None` if no link is to run.
    in_network: Option<InNetwork<'a>>,
    /// Each with its index in the journal.
    cases: Vec<(usize, Case)>,
}

/// The series of the broker that the proof would use, if that broker exists already and answers.
pub async fn series_of_broker(request: &ProofRequest<'_>) -> Option<Series> {
    let broker = (request.access)().ok()?.existing().ok()??;
    Series::of_version(&broker.info().await.ok()?.rabbitmq_version)
}

pub async fn run(diff: &Diff, request: &ProofRequest<'_>) -> Result<Proving> {
    if diff
        .comparisons()
        .all(|comparison| comparison.changes.is_empty())
    {
        return Ok(Proving::default());
    }
    let access = access_for(diff, request)?;
    let networks = Sides::as_ref(&diff.definitions).map(Network::of);
    let mut batches = Vec::new();
    let mut not_tried = Vec::new();
    for vhost in &diff.vhosts {
        let mut own = Vec::new();
        for change in &vhost.comparison.changes {
            let is_tried = can_be_tried(change, vhost, &access);
            if is_tried {
                add_to_batch(&mut own, change, vhost, &networks);
            }
            if !is_tried || !imports::can_show_all(change) {
                not_tried.push(change.id.clone());
            }
        }
        batches.append(&mut own);
    }
    if batches.is_empty() {
        return Ok(Proving {
            proof: None,
            not_tried,
        });
    }

    let sources = Sides::as_ref(&diff.definitions).map(|side| side.source.as_str());
    let lent = if diff.is_across_series() {
        for &series in diff.series.iter() {
            require_installed(series).await?;
        }
        None
    } else {
        lent_vhost(request.sandbox_vhost, &access)?
    };
    let journal = start_journal(request.artifacts, sources)?;
    if diff.is_across_series() {
        journal.note(format!(
            "The old side ran on a new node of RabbitMQ {}, and the new side on one of {}. That shows \
             an import into a new cluster, and no upgrade in place. Refused objects were imported \
             one by one. The clones have them edited as `diff` suggests, or lack them.",
            diff.series.old, diff.series.new
        ));
    }
    for change in batches.iter().flat_map(|batch| &batch.changes) {
        journal.note(report::diff::note_for_proof(change));
    }
    if !not_tried.is_empty() {
        journal.note(format!(
            "These changes were not tried: {}.",
            not_tried.join(", ")
        ));
    }
    let clones = plan(&journal, &batches, &networks);
    run_session(Session::new(&journal, access, lent), diff, &clones).await?;
    for clone in &clones {
        record_caveats(&journal, clone, diff);
    }
    let proof = Some(judge_and_seal(journal, diff)?);
    Ok(Proving { proof, not_tried })
}

/// A proof across series needs a node of each, so it uses none that exists already.
fn access_for(diff: &Diff, request: &ProofRequest) -> Result<Access> {
    let mut access = (request.access)()?;
    if diff.is_across_series() && access.named.take().is_some() {
        say("not using the broker that you named: a proof across series starts a node of each");
    }
    Ok(access)
}

async fn require_installed(series: Series) -> Result<()> {
    let hint = if series.was_measured() {
        ""
    } else {
        ", which conda-forge may not have"
    };
    Installation::find(Some(series)).await.with_context(|| {
        format!(
            "a proof across series starts its own node of RabbitMQ {series}{hint}; \
             leave out --prove for the prediction"
        )
    })?;
    Ok(())
}

/// Users and links are never created on a broker that the user has named.
fn can_be_tried(change: &Change, vhost: &ComparedVhost, access: &Access) -> bool {
    let topologies = vhost.topologies();
    let mut exchanges = topologies.iter().flat_map(|topology| &topology.exchanges);
    if exchanges.any(|exchange| exchange.declared_by == DeclaredBy::Elsewhere) {
        return false;
    }
    match &change.kind {
        ChangeKind::Routing => true,
        ChangeKind::Series(_) => {
            imports::can_show_any(change) || change.examples.iter().any(Example::shows_a_change)
        }
        ChangeKind::BeyondLink(_) => {
            access.named.is_none() && !change.causes.iter().any(|cause| stalls_a_link(&cause.what))
        }
        ChangeKind::CannotPublish { user, .. } => {
            let is_known = |topology: &&Topology| {
                topology.users.named(user).is_some() && topology.users.unread.is_empty()
            };
            let is_followed = |example: &Example| example.not_followed_through.is_empty();
            access.named.is_none()
                && topologies.iter().all(is_known)
                && change.examples.iter().all(is_followed)
        }
        _ => false,
    }
}

/// A run cannot tell when such a link has forwarded all that it will, and so gives no verdict.
fn stalls_a_link(cause: &Cause) -> bool {
    match cause {
        Cause::LinkFault { .. } => true,
        Cause::LinkObstacle { obstacle, .. } => !matches!(**obstacle, Obstacle::Unroutable { .. }),
        _ => false,
    }
}

fn add_to_batch<'a>(
    batches: &mut Vec<Batch<'a>>,
    change: &'a Change,
    vhost: &'a ComparedVhost,
    networks: &Sides<Network<'a>>,
) {
    let linked = match &change.kind {
        ChangeKind::BeyondLink(beyond) => Some(beyond.start),
        _ => None,
    };
    match batches.iter_mut().find(|batch| batch.linked == linked) {
        Some(batch) => batch.changes.push(change),
        None => batches.push(Batch {
            topologies: match linked {
                Some(start) => Sides::from_fn(|side| networks[side].vhosts[start[side]].topology),
                None => vhost.topologies(),
            },
            linked,
            changes: vec![change],
            all_changes: &vhost.comparison.changes,
        }),
    }
}

/// An example that a clone cannot show is held, so that it does not count against the prediction.
fn record_caveats(journal: &Journal, clone: &PlannedClone, diff: &Diff) {
    let series = diff.series[clone.side];
    let cases = clone.cases.iter();
    let cases: Vec<_> = cases.map(|(index, case)| (*index, case)).collect();
    let records = match clone.in_network {
        Some(linked) => {
            let plan = LinkPlan::new(&diff.definitions[clone.side], series);
            annotations::caveats_across_links(&NetworkModel::new(&plan), linked.vhost, &cases)
        }
        None => annotations::caveats(&Model::new(&clone.topology, series), &cases),
    };
    for record in records {
        journal.record(record);
    }
}

fn judge_and_seal(journal: Journal, diff: &Diff) -> Result<Proof> {
    let history = journal.history();
    let verdict = judge(&history);
    let files = diff
        .definitions
        .new
        .files
        .iter()
        .chain(&diff.definitions.old.files);
    let inputs = Inputs::of(&Vec::from_iter(files.map(Path::new)));
    let sealed = seal(&journal, &verdict, inputs)?;
    let exit = verdict.exit;
    drop(verdict);
    drop(history);
    Ok(Proof {
        exit,
        journal,
        sealed,
    })
}

fn start_journal(artifacts: &Path, sources: Sides<&str>) -> Result<Journal> {
    let journal = Journal::run(artifacts)?;
    let definitions = if sources.differ() {
        format!("{} and {}", sources.old, sources.new)
    } else {
        sources.new.to_owned()
    };
    journal.record(Record::Run(Run {
        definitions: Some(definitions),
        ..Run::new(Command::DiffProve)
    }));
    journal.note(
        "The broker was shown examples of each change. \
         That there is no other change remains a prediction.",
    );
    Ok(journal)
}

/// Writes every case to the journal, so that one that never runs is held.
fn plan<'a>(
    journal: &Journal,
    batches: &[Batch<'a>],
    networks: &'a Sides<Network<'a>>,
) -> Vec<PlannedClone<'a>> {
    let mut clones = Vec::new();
    for (position, batch) in batches.iter().enumerate() {
        for side in Side::BOTH {
            let mut planned = Vec::new();
            for case in cases(&batch.changes, side) {
                planned.push((journal.plan(&case, None), case));
            }
            let mut imports = Vec::new();
            for &change in &batch.changes {
                if let Some(case) = imports::case_for(change, side) {
                    let index = journal.plan(&case, None);
                    imports.extend(imports::plan(change, side, index));
                    planned.push((index, case));
                }
            }
            clones.push(PlannedClone {
                prefix: format!("{}{}-", side.name(), position + 1),
                side,
                topology: match side {
                    Side::Old => Cow::Borrowed(batch.topologies.old),
                    Side::New => imports::importable(batch.topologies.new, batch.all_changes),
                },
                imports,
                in_network: batch.linked.map(|start| InNetwork {
                    network: &networks[side],
                    vhost: start[side],
                }),
                cases: planned,
            });
        }
    }
    clones
}

/// One case for each example, which expects what is predicted for `side`.
fn cases(changes: &[&Change], side: Side) -> Vec<Case> {
    let mut cases = Vec::new();
    for change in changes {
        for (position, example) in change.examples.iter().enumerate() {
            let name = format!(
                "change {}, example {}, on the {} topology",
                change.id,
                position + 1,
                side.name()
            );
            cases.push(case_of(example, side, name));
        }
    }
    cases
}

fn case_of(example: &Example, side: Side, name: String) -> Case {
    let mut case = Case {
        name,
        ..example.cases[side].clone()
    };
    if example.fates[side] == Fate::Stayed
        && let Some(last_step) = case.then.last_mut()
    {
        last_step.stays = true;
        last_step.queues = vec![last_step.queue.clone()];
    }
    case
}

async fn run_session(session: Session<'_>, diff: &Diff, clones: &[PlannedClone<'_>]) -> Result<()> {
    let work = async {
        let plugins = plugins_for(clones);
        // A private node runs for as long as `_node` is held.
        if !diff.is_across_series() {
            let (broker, _node) = session.access.any(&plugins).await?;
            return run_clones(&session, &broker, clones.iter()).await;
        }
        for side in Side::BOTH {
            let access = Access {
                named: None,
                series: Some(diff.series[side]),
                timeout: session.access.timeout,
            };
            let (broker, _node) = access.throwaway(&plugins).await?;
            access.require_series(&broker.info().await?)?;
            let own = clones.iter().filter(|clone| clone.side == side);
            run_clones(&session, &broker, own).await?;
        }
        Ok(())
    };
    session.run_and_clean_up(work).await
}

fn plugins_for(clones: &[PlannedClone]) -> Vec<&'static str> {
    let mut topologies: Vec<&Topology> = Vec::new();
    for clone in clones {
        topologies.push(&clone.topology);
        topologies.extend(clone.imports.iter().map(|import| import.topology));
        if let Some(linked) = clone.in_network {
            topologies.extend(linked.network.vhosts.iter().map(|vhost| vhost.topology));
        }
    }
    let all_cases = clones.iter().flat_map(|clone| &clone.cases);
    let all_cases: Vec<_> = all_cases.map(|(_, case)| case).collect();
    plugins_for_check(&topologies, &all_cases)
}

async fn run_clones<'c, 'a: 'c>(
    session: &Session<'_>,
    broker: &Broker,
    clones: impl Iterator<Item = &'c PlannedClone<'a>>,
) -> Result<()> {
    let series = session.record_broker(broker).await?;
    for clone in clones {
        for import in &clone.imports {
            import.run(session.journal, broker).await?;
        }
        let cases: Vec<_> = clone
            .cases
            .iter()
            .map(|(index, case)| IndexedCase {
                index: *index,
                case,
            })
            .collect();
        let plan = Plan {
            broker,
            series,
            in_network: clone.in_network,
            stage_prefix: &clone.prefix,
            topology: &clone.topology,
            cases: &cases,
        };
        plan.run(session).await?;
    }
    Ok(())
}
