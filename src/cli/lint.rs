//! The arguments and the output of `lint`. `audit` shares all but the topology.

use super::{
    options::{Format, Options},
    output,
};
use crate::{
    analysis::lint::Code,
    exit::Exit,
    report::lint::{Listing, Notes},
    text,
    workflow::lint::{self, Allowance, Denial, Levels},
};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, - for stdin, or the address of a management API
    topology: String,
    #[command(flatten)]
    findings: FindingArgs,
}

// Which findings fail the command, and which are listed. clap would show a doc comment as help.
#[derive(clap::Args)]
pub struct FindingArgs {
    /// Makes findings with this code errors, or all warnings
    #[arg(long, value_name = "CODE|warnings", value_parser = parse_denial)]
    deny: Vec<Denial>,
    /// Hides findings with this code, or only those about one subject
    #[arg(long, value_name = "CODE[:SUBJECT]", value_parser = parse_allowance)]
    allow: Vec<Allowance>,
    /// Lists notes, which are otherwise only counted
    #[arg(long)]
    notes: bool,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let linted = lint::run(
        &args.topology,
        &options.topology_reader(),
        options.rabbitmq,
        &args.findings.levels(),
    )
    .await?;
    args.findings.print(&linted.listing, options.format())?;
    Ok(linted.status.into())
}

impl FindingArgs {
    pub fn levels(&self) -> Levels {
        Levels {
            denials: self.deny.clone(),
            allowances: self.allow.clone(),
        }
    }

    pub fn print(&self, listing: &Listing, format: Format) -> Result<()> {
        let notes = if self.notes {
            Notes::Listed
        } else {
            Notes::Counted
        };
        match format {
            Format::Human => output::print(&listing.human(notes)),
            Format::Json => output::json(&listing.json()),
            Format::Markdown => output::print(&listing.markdown(notes)),
        }
    }
}

fn parse_denial(text: &str) -> Result<Denial, String> {
    if text == "warnings" {
        Ok(Denial::Warnings)
    } else {
        parse_code(text).map(Denial::Code)
    }
}

fn parse_allowance(text: &str) -> Result<Allowance, String> {
    Ok(match text.split_once(':') {
        Some((code, subject)) => Allowance {
            code: parse_code(code)?,
            subject: Some(subject.to_owned()),
        },
        None => Allowance {
            code: parse_code(text)?,
            subject: None,
        },
    })
}

fn parse_code(name: &str) -> Result<Code, String> {
    Code::named(name).ok_or_else(|| {
        let names: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        match text::nearest(name, names.iter().copied()) {
            Some(meant) => format!("no such code; did you mean {meant}?"),
            None => format!("the codes are {}", names.join(", ")),
        }
    })
}
