//! `diff --prove`: publishes each example against both topologies on a real broker.

use crate::{
    analysis::diff::{ComparedVhost, Diff, Example, Side, Sides},
    broker::{Access, plugins_for},
    contract::Case,
    engine::{IndexedCase, Session, gate::Plan},
    evidence::{Journal, bundle::Inputs},
    exit::Exit,
    history::{Command, Record, Run},
    judge::judge,
    model::Model,
    rabbitmq::{Fate, Series},
    report::verdict::Sealed,
    topology::Topology,
    workflow::{annotations, inputs::lent_vhost, sealing::seal},
};
use anyhow::Result;
use std::path::Path;

pub struct ProofRequest<'a> {
    /// How to come by a broker. It is a function so that a fault in the connection options is an
    /// error only when there is something to prove.
    pub access: &'a dyn Fn() -> Result<Access>,
    /// An empty vhost to use in place of new ones.
    pub sandbox_vhost: Option<&'a str>,
    /// The folder in which the run's own folder is made.
    pub artifacts: &'a Path,
}

/// A finished run, whose evidence is sealed.
pub struct Proof {
    pub exit: Exit,
    pub journal: Journal,
    pub sealed: Sealed,
}

/// One side of one vhost, with the cases that are to be run on a clone of it.
struct PlannedClone<'a> {
    /// Starts the names of its stages: `old1-`.
    prefix: String,
    topology: &'a Topology,
    /// Each with its index in the journal.
    cases: Vec<(usize, Case)>,
}

/// The series of the broker that the proof would use, if that broker exists already and answers.
pub async fn series_of_broker(request: &ProofRequest<'_>) -> Option<Series> {
    let broker = (request.access)().ok()?.existing().ok()??;
    Series::of_version(&broker.info().await.ok()?.rabbitmq_version)
}

/// Gives `None` if there is no change to prove.
pub async fn run(diff: &Diff, request: &ProofRequest<'_>) -> Result<Option<Proof>> {
    let changed: Vec<_> = diff
        .vhosts
        .iter()
        .filter(|vhost| !vhost.comparison.changes.is_empty())
        .collect();
    let Some(first) = changed.first() else {
        return Ok(None);
    };
    let sources = first.topologies.as_ref().map(|side| side.source.as_str());
    let access = (request.access)()?;
    let lent = lent_vhost(request.sandbox_vhost, &access)?;

    let journal = start_journal(request.artifacts, sources)?;
    let clones = plan(&journal, &changed);
    run_session(Session::new(&journal, access, lent), &clones).await?;
    for clone in &clones {
        record_caveats(&journal, clone, diff.series);
    }
    judge_and_seal(journal, sources).map(Some)
}

/// An example that a clone cannot show is held, so that it does not count against the prediction.
fn record_caveats(journal: &Journal, clone: &PlannedClone, series: Series) {
    let model = Model::new(clone.topology, series);
    let cases = clone.cases.iter();
    let cases: Vec<_> = cases.map(|(index, case)| (*index, case)).collect();
    for record in annotations::caveats(&model, &cases) {
        journal.record(record);
    }
}

fn judge_and_seal(journal: Journal, sources: Sides<&str>) -> Result<Proof> {
    let history = journal.history();
    let verdict = judge(&history);
    let inputs = Inputs::of(&[Path::new(sources.new), Path::new(sources.old)]);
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
    journal.record(Record::Run(Run {
        definitions: Some(format!("{} and {}", sources.old, sources.new)),
        ..Run::new(Command::DiffProve)
    }));
    journal.note(
        "The broker was shown examples of each change. \
         That there is no other change remains a prediction.",
    );
    Ok(journal)
}

/// Writes every case to the journal, so that one that never runs is held.
fn plan<'a>(journal: &Journal, vhosts: &[&'a ComparedVhost]) -> Vec<PlannedClone<'a>> {
    let mut clones = Vec::new();
    for (position, vhost) in vhosts.iter().enumerate() {
        for side in Side::BOTH {
            clones.push(PlannedClone {
                prefix: format!("{}{}-", side.name(), position + 1),
                topology: &vhost.topologies[side],
                cases: cases(vhost, side)
                    .into_iter()
                    .map(|case| (journal.plan(&case, None), case))
                    .collect(),
            });
        }
    }
    clones
}

/// One case for each example, which expects what is predicted for `side`.
fn cases(vhost: &ComparedVhost, side: Side) -> Vec<Case> {
    let mut cases = Vec::new();
    for change in &vhost.comparison.changes {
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

async fn run_session(session: Session<'_>, clones: &[PlannedClone<'_>]) -> Result<()> {
    session.run_and_clean_up(run_clones(&session, clones)).await
}

async fn run_clones(session: &Session<'_>, clones: &[PlannedClone<'_>]) -> Result<()> {
    let mut plugins: Vec<_> = clones
        .iter()
        .flat_map(|clone| plugins_for(clone.topology))
        .collect();
    plugins.sort_unstable();
    plugins.dedup();
    // A private node runs for as long as `_node` is held.
    let (broker, _node) = session.access.any(&plugins).await?;
    let series = session.record_broker(&broker).await?;
    for clone in clones {
        let cases: Vec<_> = clone
            .cases
            .iter()
            .map(|(index, case)| IndexedCase {
                index: *index,
                case,
            })
            .collect();
        let plan = Plan {
            broker: &broker,
            series,
            in_network: None,
            stage_prefix: &clone.prefix,
            topology: clone.topology,
            cases: &cases,
        };
        plan.run(session).await?;
    }
    Ok(())
}
