//! `init`: drafts a contract from what a topology does today.

use super::{
    input,
    options::{Format, Options},
    output,
};
use crate::{
    analysis::lint::import_refusals,
    error,
    exit::Exit,
    model::Model,
    progress::say,
    rabbitmq::Series,
    report::{draft, draft::Heading},
    text,
    text::count,
    topology::{Topology, Vars},
};
use anyhow::Result;
use std::{
    io::{ErrorKind, Write},
    path::{Component, Path, PathBuf},
};

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, - for stdin, or the address of a management API
    topology: String,
    /// The contract to create, or - for stdout. An existing file is never overwritten
    #[arg(long, short, value_name = "FILE", default_value = "routes.toml")]
    output: PathBuf,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let definitions = input::definitions(&args.topology, options, &Vars::new()).await?;
    let has_others = definitions
        .vhosts
        .iter()
        .filter(|topology| !topology.is_empty())
        .count()
        > 1;
    let topology = &definitions.select_one(options.vhost.as_deref())?;
    let series = options.rabbitmq.unwrap_or_else(|| series_for(topology));
    for refusal in import_refusals(&Model::new(topology, series))
        .iter()
        .take(5)
    {
        say(&format!(
            "warning: check will fail: {}: {}",
            refusal.location,
            crate::report::lint::message(refusal)
        ));
    }
    let model = Model::new(topology, series);
    let draft = model.draft();
    let (text, cases) = draft::toml(
        &Heading {
            definitions: reference(&args.topology, &args.output),
            vhost: topology
                .vhost
                .as_deref()
                .filter(|_| has_others || options.vhost.is_some()),
            series: Some(series)
                .filter(|series| options.rabbitmq.is_some() || *series != Series::DEFAULT),
            vars: topology.public(options.vars.clone()),
        },
        &draft,
    );
    let exit = if draft.is_complete && !cases.is_empty() {
        Exit::Accept
    } else {
        Exit::Unknown
    };
    if exit != Exit::Accept {
        say(
            "warning: the draft is incomplete: the topology is too intricate to search, or nothing in it is predictable",
        );
    }
    if args.output == Path::new("-") {
        output::print(&text)?;
        return Ok(exit);
    }
    create(&args.output, &text)?;

    let (path, held, coverage) = (
        args.output.display().to_string(),
        draft.cases.len() - cases.len(),
        model.coverage(&cases),
    );
    let mut summary = format!("Wrote {} to {path}", count(cases.len(), "case"));
    if held > 0 {
        summary += &format!(", and {held} more as comments since they are unpredictable");
    }
    let (noticed, total) = (coverage.total - coverage.unnoticed.len(), coverage.total);
    summary +=
        &format!(". They guard {noticed} of {total} bindings, alternates and dead-letter routes.");
    let next = format!(
        "The draft records today's behaviour, right or wrong. Review it, then run: routeproof check {path}"
    );
    match options.format {
        Format::Human => output::print(&format!(
            "{}\n{}\n",
            text::printable(&summary),
            text::printable(&next)
        ))?,
        Format::Markdown => output::print(&format!(
            "{}\n\n{}\n",
            text::markdown(&summary),
            text::markdown(&next)
        ))?,
        Format::Json => output::json(&serde_json::json!({
            "contract": path,
            "cases": cases.len(),
            "unpredictable": held,
            "coverage_percent": coverage.percent(),
            "rabbitmq": series.to_string(),
        }))?,
    }
    Ok(exit)
}

/// The default series, unless 3.13 refuses less of the file.
fn series_for(topology: &Topology) -> Series {
    let candidates = [Series::DEFAULT, Series::V3_13].into_iter();
    candidates
        .min_by_key(|&series| import_refusals(&Model::new(topology, series)).len())
        .unwrap_or(Series::DEFAULT)
}

/// How a contract at `output` names the topology. Stdin has no name.
fn reference(source: &str, output: &Path) -> Option<String> {
    if source.contains("://") {
        return Some(text::without_credentials(source));
    }
    let source = Path::new(source);
    let folder_of = |path: &Path| Path::new(".").join(path).parent()?.canonicalize().ok();
    let (from, to) = (
        folder_of(output)?,
        folder_of(source).filter(|_| source.is_file())?,
    );
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    // A contract on stdout may be saved anywhere, and folders that share only the root do not move together.
    let is_apart = source.is_absolute() && (shared <= 1 || output == Path::new("-"));
    let folder: PathBuf = if is_apart {
        to
    } else {
        up.chain(to.components().skip(shared)).collect()
    };
    Some(folder.join(source.file_name()?).display().to_string())
}

fn create(path: &Path, text: &str) -> Result<()> {
    let shown = path.display();
    let mut file = std::fs::File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => error::bad_input(format!(
            "{shown} exists already; choose another with --output"
        )),
        _ => error::bad_input(format!("cannot create {shown}: {error}")),
    })?;
    file.write_all(text.as_bytes()).map_err(|error| {
        // Half a contract could pass.
        let _ = std::fs::remove_file(path);
        error::setup(format!("cannot write {shown}: {error}"))
    })
}
