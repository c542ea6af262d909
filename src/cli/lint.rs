//! The arguments and the output of `lint`. `audit` shares all but the topology and the baseline.

use super::{
    annotate,
    options::{Format, Options},
    output,
};
use crate::{
    analysis::lint::Code,
    error,
    exit::{Exit, Status},
    report::lint::{Grouping, Listing, ManualEntry, Notes, View},
    workflow::lint::{self, Allowance, Denial, Levels, Request},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Definitions JSON, Kubernetes YAML, Terraform, recordings, a folder of those, a contract, - for
    /// stdin, or the address of a management API. Several are merged [default: routes.toml]
    topology: Vec<String>,
    #[command(flatten)]
    findings: FindingArgs,
    /// Counts only the findings that are not in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Writes today's findings to this file, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Prints the reason, an example and the fix for a code, and lints nothing
    #[arg(long, value_name = "CODE", value_parser = lint::parse_code)]
    #[arg(conflicts_with_all = ["topology", "baseline", "write_baseline", "deny", "allow"])]
    explain: Option<Code>,
}

// Which findings fail the command, and which are listed. clap would show a doc comment as help.
#[derive(clap::Args)]
pub struct FindingArgs {
    /// Makes findings with this code errors, or all warnings
    #[arg(long, value_name = "CODE|warnings")]
    deny: Vec<Denial>,
    /// Hides findings with this code, or only those about one subject. Both may be globs
    #[arg(long, value_name = "CODE[:SUBJECT]")]
    allow: Vec<Allowance>,
    /// Lists notes, which are otherwise only counted
    #[arg(long)]
    notes: bool,
    /// Lists each finding by itself, and not grouped by cause
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    if let Some(code) = args.explain {
        return explain(code, options);
    }
    let request = Request {
        topology: args.topology,
        series: options.rabbitmq,
        levels: args.findings.levels(),
        baseline: args.baseline,
        write_baseline: args.write_baseline,
    };
    let linted = lint::run(request, &options.topology_reader()).await?;
    args.findings.print(&linted.listing, options)?;
    Ok(linted.status.into())
}

fn explain(code: Code, options: &Options) -> Result<Exit> {
    if options.wants_sarif() {
        return Err(error::bad_input(
            "--explain has no findings for --format sarif",
        ));
    }
    let entry = ManualEntry::of(code);
    match options.format() {
        Format::Human => output::print(&entry.human())?,
        Format::Json => output::json(&entry.json())?,
        Format::Markdown => output::print(&entry.markdown())?,
    }
    Ok(Status::Pass.into())
}

impl FindingArgs {
    pub fn levels(&self) -> Levels {
        Levels {
            denials: self.deny.clone(),
            allowances: self.allow.clone(),
        }
    }

    pub fn print(&self, listing: &Listing, options: &Options) -> Result<()> {
        let view = self.view();
        match options.format() {
            Format::Human => output::print(&listing.human(view))?,
            Format::Json if options.wants_sarif() => {
                annotate::print_sarif(listing.annotations(View::EVERYTHING))?
            }
            Format::Json => output::json(&listing.json())?,
            Format::Markdown => output::print(&listing.markdown(view))?,
        }
        annotate::for_github(|| listing.annotations(view));
        Ok(())
    }

    fn view(&self) -> View {
        let notes = if self.notes {
            Notes::Listed
        } else {
            Notes::Counted
        };
        let grouping = if self.all {
            Grouping::EachFinding
        } else {
            Grouping::ByCause
        };
        View { notes, grouping }
    }
}
