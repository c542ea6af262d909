//! `diff`: which messages go somewhere else now.

use super::{
    conclusion,
    connection::Lending,
    input,
    options::{Format, Options},
    output, prove,
};
use crate::{
    analysis::{
        diff,
        diff::{NEW, OLD},
    },
    error,
    exit::Exit,
    report::diff::{Changes, Compared},
    topology::{Definitions, Topology, Vars},
};
use anyhow::{Context, Result};
use serde_json::json;
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

const MAX_LIST_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A definitions file, - for stdin, or the address of a management API
    old: String,
    /// The same, after the change
    new: String,
    /// A list of reviewed changes, which then do not fail the command
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// Writes every change that is found to such a list
    #[arg(long, value_name = "FILE")]
    write_accept: Option<PathBuf>,
    /// Which changes fail the command
    #[arg(long, value_enum, default_value = "change")]
    fail_on: FailOn,
    /// Publishes each example against both topologies on a real broker, and seals the evidence
    #[arg(long)]
    prove: bool,
    #[command(flatten)]
    lending: Lending,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    /// Any change
    Change,
    /// Only one in which a queue loses messages, or a publish starts to fail
    Loss,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let from_stdin = [
        args.old == "-",
        args.new == "-",
        args.accept.as_deref() == Some(Path::new("-")),
    ];
    if from_stdin.iter().filter(|is_stdin| **is_stdin).count() > 1 {
        return Err(error::bad_input("only one input can come from stdin"));
    }
    let entries = args
        .accept
        .as_deref()
        .map(read_list)
        .transpose()?
        .unwrap_or_default();
    let proving_on = if args.prove && options.rabbitmq.is_none() {
        prove::series(options).await
    } else {
        None
    };
    let series = proving_on.unwrap_or_else(|| options.model_series());
    let read = async |source: &str| input::definitions(source, options, &Vars::new()).await;
    let sides = select(
        [read(&args.old).await?, read(&args.new).await?],
        options.vhost.as_deref(),
    )?;
    let compare = |topologies: [Topology; 2]| Compared {
        comparison: diff::compare(&topologies[OLD], &topologies[NEW], series),
        topologies,
    };
    let vhosts: Vec<_> = pair(sides)?.into_iter().map(compare).collect();

    let found: HashSet<_> = vhosts
        .iter()
        .flat_map(|vhost| &vhost.comparison.changes)
        .map(|change| &change.id)
        .collect();
    let mut changes = Changes {
        vhosts: &vhosts,
        series,
        accepted: entries.iter().map(|(id, _)| id.as_str()).collect(),
        stale: entries
            .iter()
            .filter(|(id, _)| !found.contains(id))
            .map(|(_, line)| line.as_str())
            .collect(),
        remarks: vhosts.iter().filter_map(renamed).collect(),
    };
    if let Some(path) = &args.write_accept {
        write_list(path, &changes.acceptance())?;
    }
    let proof = if args.prove {
        prove::run(&vhosts, &args.lending, options).await?
    } else {
        None
    };
    changes
        .remarks
        .extend(proof.iter().map(|proof| proof.sentence.clone()));
    let all = changes.all();
    let mut open = all
        .iter()
        .filter(|(_, change)| !changes.is_accepted(change));
    let exit = match open.any(|(_, change)| args.fail_on == FailOn::Change || change.is_loss()) {
        true => Exit::Violated,
        false if changes.is_complete() => Exit::Accept,
        false => Exit::Unknown,
    };
    let (details, sealed) = (
        proof.as_ref().and_then(|proof| proof.details.as_deref()),
        proof.as_ref().map(|proof| &proof.sealed),
    );
    match options.format {
        Format::Human => output::print(
            &(changes.human() + &details.map(|text| format!("\n{text}")).unwrap_or_default()),
        )?,
        Format::Markdown => output::print(&changes.markdown())?,
        Format::Json => {
            let mut json = changes.json();
            json["proof"] = json!(proof.as_ref().map(|proof| proof.status));
            json["evidence"] = json!(sealed.map(|sealed| sealed.folder.display().to_string()));
            json["digest"] = json!(sealed.map(|sealed| format!("sha256:{}", sealed.digest)));
            output::json(&json)?;
        }
    }
    sealed.map_or(Ok(()), |sealed| {
        conclusion::point_to(sealed, options.format)
    })?;
    // A change that the broker did not confirm is not known to be one.
    Ok(proof
        .map(|proof| proof.exit)
        .filter(|exit| *exit != Exit::Accept)
        .unwrap_or(exit))
}

/// If one side has the `wanted` vhost, the other's only vhost will do under any name: a file's `/` is a broker's `prod`.
fn select(sides: [Definitions; 2], wanted: Option<&str>) -> Result<[Vec<Topology>; 2]> {
    let has_it = |side: &Definitions| {
        side.vhosts
            .iter()
            .any(|topology| topology.vhost.as_deref() == wanted)
    };
    let is_somewhere = sides.iter().any(has_it);
    let [old, new] = sides.map(|side| {
        let stands_in = is_somewhere && !has_it(&side) && side.vhosts.len() == 1;
        side.select_all(wanted.filter(|_| !stands_in))
    });
    Ok([old?, new?])
}

/// Vhosts go by name, and one that a side lacks is empty there. A lone vhost on each side is a pair whatever its name.
fn pair(sides: [Vec<Topology>; 2]) -> Result<Vec<[Topology; 2]>> {
    let sources = sides.each_ref().map(|side| {
        side.first()
            .map(|topology| topology.source.clone())
            .unwrap_or_default()
    });
    let are_lone = sides.iter().all(|side| side.len() == 1);
    let mut pairs = BTreeMap::new();
    for (side, topologies) in sides.into_iter().enumerate() {
        for topology in topologies
            .into_iter()
            .filter(|topology| are_lone || !topology.is_empty())
        {
            if !are_lone && topology.vhost.is_none() {
                let (nameless, other) = (&sources[side], &sources[1 - side]);
                return Err(error::bad_input(format!(
                    "{nameless} names no vhost and {other} has several; choose one with --vhost"
                )));
            }
            let empty = || {
                sources.clone().map(|source| Topology {
                    source,
                    ..Topology::default()
                })
            };
            let name = topology.vhost.clone().filter(|_| !are_lone);
            pairs.entry(name).or_insert_with(empty)[side] = topology;
        }
    }
    Ok(pairs.into_values().collect())
}

fn renamed(vhost: &Compared) -> Option<String> {
    let (old, new) = (
        vhost.topologies[OLD].vhost.as_ref()?,
        vhost.topologies[NEW].vhost.as_ref()?,
    );
    (old != new).then(|| format!("The vhost {old} was compared with the vhost {new}."))
}

/// Each entry's id, and its whole line.
fn read_list(path: &Path) -> Result<Vec<(String, String)>> {
    let refuse = |why: String| error::bad_input(format!("{}: {why}", path.display()));
    entries(
        &crate::source::decode(crate::source::read(path, MAX_LIST_BYTES)?)
            .map_err(|why| refuse(why.to_string()))?,
    )
    .map_err(refuse)
}

fn entries(text: &str) -> Result<Vec<(String, String)>, String> {
    let mut entries = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let id = line.split('#').next().unwrap_or_default().trim();
        if id.len() == diff::ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            entries.push((id.to_owned(), line.trim().to_owned()));
        } else if !id.is_empty() {
            return Err(format!(
                "line {} is not the id of a change; --write-accept writes such a list",
                index + 1
            ));
        }
    }
    Ok(entries)
}

/// Replaces only an earlier list, so that a slip in the arguments cannot destroy a definitions file.
fn write_list(path: &Path, text: &str) -> Result<()> {
    if path.is_file() && read_list(path).is_err() {
        return Err(error::bad_input(format!(
            "{} exists and is not a list of changes",
            path.display()
        )));
    }
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
