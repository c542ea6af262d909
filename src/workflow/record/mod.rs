//! The use case of `record`: runs a command against a throwaway node, and writes down what it
//! declares, sends and consumes.
//!
//! `session` runs the node, the proxy and the command. `notes` gathers the proxy's events into
//! `declarations` and `messages`, where `examples` replaces what would differ in the next run.

mod command;
mod declarations;
mod examples;
mod file;
mod given;
mod header_readers;
mod ids;
mod messages;
mod notes;
mod session;
mod unrouted;

use super::inputs::TopologyReader;
use crate::{
    exit::Status,
    rabbitmq::Series,
    report::record::{Outcome, Summary},
    topology::formats::recording::{Entries, Writer},
};
use anyhow::Result;
use given::Given;
use std::{ffi::OsString, fs, path::PathBuf, time::Duration};

pub struct Request {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub output: PathBuf,
    pub definitions: Vec<String>,
    /// The further environment variables that get the node's address.
    pub variables: Vec<String>,
    pub port: Option<u16>,
    pub kept_headers: Vec<String>,
    pub series: Option<Series>,
    pub timeout: Duration,
}

pub struct Answer {
    pub summary: Summary,
    pub status: Status,
}

/// A run whose recording has not been stored or compared yet.
struct Run {
    text: String,
    summary: Summary,
}

/// Writes the recording. One that may lack something goes beside the file, and is a hold.
pub async fn write(request: &Request, reader: &TopologyReader) -> Result<Answer> {
    file::require_replaceable(&request.output)?;
    let Run { text, mut summary } = run(request, reader).await?;
    let partial_path = file::partial_path(&request.output);
    let status = if summary.is_complete() {
        file::write(&request.output, &text)?;
        // An earlier attempt may have left one.
        let _ = fs::remove_file(partial_path);
        summary.outcome = Outcome::Written;
        Status::Pass
    } else {
        file::write(&partial_path, &text)?;
        summary.outcome = Outcome::WrittenAsPartial(partial_path);
        Status::Hold
    };
    Ok(Answer { summary, status })
}

/// Writes nothing, and fails if the command no longer does what the recording says.
pub async fn check(request: &Request, reader: &TopologyReader) -> Result<Answer> {
    let committed = file::read_committed(&request.output)?;
    let Run { mut summary, .. } = run(request, reader).await?;
    let removed = committed.not_in(&summary.entries);
    let added = summary.entries.not_in(&committed);
    let status = if !summary.is_complete() {
        Status::Hold
    } else if removed.is_empty() && added.is_empty() {
        summary.outcome = Outcome::UpToDate;
        Status::Pass
    } else {
        summary.outcome = Outcome::OutOfDate { removed, added };
        Status::Fail
    };
    Ok(Answer { summary, status })
}

async fn run(request: &Request, reader: &TopologyReader) -> Result<Run> {
    let given = Given::read(
        &request.definitions,
        request.series,
        &request.output,
        reader,
    )
    .await?;
    let notes = session::run(request, &given).await?;
    let mut writer = Writer::default();
    let observations = notes.finish(&mut writer);
    let text = if observations.incomplete.is_empty() {
        writer.whole_text()
    } else {
        writer.partial_text()
    };
    let summary = Summary {
        file: request.output.clone(),
        definitions: request.definitions.clone(),
        outcome: Outcome::NotCompared,
        entries: Entries::parse(&text)?,
        unrouted: unrouted::predict(&text, &given)?,
        observations,
    };
    Ok(Run { text, summary })
}
