//! `matrix`: shows that a confirm is not a delivery.

use super::{
    lab::{disposable, recorded, setup_error},
    options::{Format, Options},
    output,
};
use crate::{
    evidence::{Journal, LEDGER},
    exit::Exit,
    history::Record,
    lab,
    lab::{Lab, report::matrix_rows},
    progress::say,
    text::{markdown, printable},
};
use anyhow::Result;
use serde_json::json;

pub async fn run(options: &Options) -> Result<Exit> {
    let (access, journal) = (options.access()?, Journal::lab(&options.artifacts)?);
    let work = async {
        let (broker, _node) = access.any(&[]).await?;
        let broker = disposable(options.in_lab_vhost(broker)?)?;
        let mut lab = Lab::prepare(&journal, &broker).await?;
        let info = if lab.reads_api() {
            broker.info().await.ok()
        } else {
            None
        };
        info.iter()
            .try_for_each(|info| access.require_series(info))?;
        info.iter()
            .for_each(|info| journal.record(Record::Broker(info.clone())));
        let scenarios = lab::matrix(&mut lab).await;
        Ok((info, lab.close().await.and(scenarios)?))
    };
    let (info, scenarios) =
        recorded(&journal, work)
            .await
            .map_err(|error| match Exit::of(&error) {
                Exit::Setup => setup_error(&journal, "matrix", error),
                _ => error,
            })?;
    let met = scenarios
        .iter()
        .filter(|scenario| scenario.summary.lab_expectation_met)
        .count();
    let exit = if met == scenarios.len() {
        Exit::Accept
    } else {
        Exit::Interference
    };
    let version = info.map(|info| info.rabbitmq_version);
    for scenario in &scenarios {
        scenario.interference.iter().for_each(|fault| {
            say(&format!(
                "interference: {}: {fault}",
                scenario.summary.scenario
            ))
        });
    }
    if options.format == Format::Json {
        let verdict = if exit == Exit::Accept { "pass" } else { "hold" };
        return output::json(
            &json!({"verdict": verdict, "rabbitmq": version, "scenarios": scenarios}),
        )
        .map(|()| exit);
    }
    output::table(
        &matrix_rows(scenarios.iter().map(|scenario| &scenario.summary)),
        options.format,
    )?;
    let on = version
        .map(|version| format!(" on RabbitMQ {version}"))
        .unwrap_or_default();
    let lesson = if exit == Exit::Accept {
        " typo_optional was confirmed, and no queue has it."
    } else {
        ""
    };
    let ledger = options.artifacts.join(LEDGER);
    let closing = format!(
        "{met} of {} met{on}.{lesson} Ledger: {}",
        scenarios.len(),
        ledger.display()
    );
    let closing = if options.format == Format::Markdown {
        markdown(&closing)
    } else {
        printable(&closing).into_owned()
    };
    output::print(&format!("\n{closing}\n")).map(|()| exit)
}
