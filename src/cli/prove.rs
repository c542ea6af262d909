//! `diff --prove`: publishes each example against both topologies on a real broker.

use super::{conclusion, connection::Lending, options::Options};
use crate::{
    analysis::diff::{NEW, OLD},
    broker::plugins_for,
    contract::Case,
    engine::{Session, gate},
    evidence::{Journal, bundle::Inputs},
    exit::{Exit, Status},
    history::{Record, Run, now},
    judge::{PROOF, judge},
    rabbitmq::{Fate, Series},
    report::{
        diff::Compared,
        verdict::{Sealed, tally, terminal},
    },
};
use anyhow::Result;
use std::path::Path;

pub struct Proof {
    pub status: Status,
    pub exit: Exit,
    pub sealed: Sealed,
    pub sentence: String,
    /// What did not go as predicted, for a terminal.
    pub details: Option<String>,
}

/// The series of the broker that a proof would use, since the prediction must be for that one.
pub async fn series(options: &Options) -> Option<Series> {
    let broker = options.access().ok()?.existing().ok()??;
    Series::of_version(&broker.info().await.ok()?.rabbitmq_version)
}

/// `None` if there is no change to prove.
pub async fn run(
    vhosts: &[Compared],
    lending: &Lending,
    options: &Options,
) -> Result<Option<Proof>> {
    let changed: Vec<_> = vhosts
        .iter()
        .filter(|vhost| !vhost.comparison.changes.is_empty())
        .collect();
    let Some([old, new]) = changed
        .first()
        .map(|vhost| vhost.topologies.each_ref().map(|side| side.source.as_str()))
    else {
        return Ok(None);
    };
    let access = options.access()?;
    let lent = lending.vhost(&access)?;
    let journal = Journal::run(&options.artifacts)?;
    let definitions = Some(format!("{old} and {new}"));
    journal.record(Record::Run(Run {
        ts: now(),
        command: PROOF.into(),
        definitions,
        ..Run::default()
    }));
    journal.note("The broker was shown examples of each change. That there is no other change remains a prediction.");
    let mut clones = Vec::new();
    for (number, vhost) in changed.iter().enumerate() {
        for (side, name) in [(OLD, "old"), (NEW, "new")] {
            let planned: Vec<_> = cases(vhost, side, name)
                .map(|case| (journal.plan(&case, None), case))
                .collect();
            clones.push((
                format!("{name}{}-", number + 1),
                &vhost.topologies[side],
                planned,
            ));
        }
    }
    let session = Session::new(&journal, access, lent);
    let work = async {
        let mut plugins: Vec<_> = clones
            .iter()
            .flat_map(|(_, topology, _)| plugins_for(topology))
            .collect();
        plugins.sort_unstable();
        plugins.dedup();
        let (broker, _node) = session.access.any(&plugins).await?;
        let series = session.record_broker(&broker).await?;
        for (prefix, topology, planned) in &clones {
            let cases: Vec<_> = planned.iter().map(|(index, case)| (*index, case)).collect();
            gate::run(&session, (&broker, series), prefix, topology, &cases).await?;
        }
        Ok(())
    };
    session.run_and_clean_up(work).await?;
    let history = journal.history();
    let verdict = judge(&history);
    let sealed = crate::workflow::sealing::seal(
        &journal,
        &verdict,
        Inputs::of(&[Path::new(new), Path::new(old)]),
    )?;
    conclusion::say_errors(&verdict);
    let is_proved = verdict.status == Status::Pass;
    let outcome = if is_proved {
        "Proved: every example did as predicted on both sides"
    } else {
        "NOT PROVED"
    };
    let sentence = format!("{outcome}; {}.", tally(&verdict));
    let details = (!is_proved).then(|| terminal::render(&verdict, None));
    Ok(Some(Proof {
        status: verdict.status,
        exit: verdict.exit,
        sealed,
        sentence,
        details,
    }))
}

fn cases<'a>(vhost: &'a Compared, side: usize, name: &'a str) -> impl Iterator<Item = Case> + 'a {
    vhost.comparison.changes.iter().flat_map(move |change| {
        change
            .examples
            .iter()
            .enumerate()
            .map(move |(number, example)| {
                let name = format!(
                    "change {}, example {}, on the {name} topology",
                    change.id,
                    number + 1
                );
                let mut case = Case {
                    name,
                    ..example.cases[side].clone()
                };
                if let Some(last) = case
                    .then
                    .last_mut()
                    .filter(|_| example.fates[side] == Fate::Stayed)
                {
                    (last.stays, last.queues) = (true, vec![last.queue.clone()]);
                }
                case
            })
    })
}
