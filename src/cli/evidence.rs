//! `archive`, `verify` and `sign`.

use super::{options::Options, output};
use crate::{
    error,
    evidence::{Journal, LEDGER, signature, signature::Role, verify, verify::Verification},
    exit::Exit,
    history::{Record, Run, now},
    lab::judge::{ARCHIVE, judge_any as judge},
    report::verdict::tally,
};
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Archive {
    /// A new or empty folder for the bundle, or a folder of lab ledgers to seal [default: a new run folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Verify {
    /// A run's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The digest that the run printed
    #[arg(long, value_name = "SHA256", value_parser = digest)]
    digest: Option<String>,
    /// Exits with the run's own code if it failed or was held
    #[arg(long)]
    require_pass: bool,
    /// Demands a signature for each role from a key in this ssh-keygen allowed signers file
    #[arg(long, value_name = "FILE")]
    allowed_signers: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sign {
    /// A run's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Whose owner vouches for the run
    #[arg(long)]
    role: Role,
    /// An SSH private key, or the public key of one in ssh-agent
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

fn digest(text: &str) -> Result<String, &'static str> {
    let digits = text.trim().trim_start_matches("sha256:").to_lowercase();
    let is_digest = digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_digest {
        Ok(digits)
    } else {
        Err("expected 64 hexadecimal digits, with or without sha256:")
    }
}

pub fn archive(args: Archive, options: &Options) -> Result<Exit> {
    let (source, target) = match args.folder {
        Some(folder) if folder.join(LEDGER).exists() => (folder, None),
        target => (options.artifacts.clone(), target),
    };
    if !source.join(LEDGER).exists() {
        return Err(error::bad_input(format!(
            "{} has no {LEDGER}; run the lab first",
            source.display()
        )));
    }
    let journal = Journal::lab(&source)?.copy(target.as_deref())?;
    journal.record(Record::Run(Run {
        ts: now(),
        command: ARCHIVE.into(),
        ..Run::default()
    }));
    let history = journal.history();
    let verdict = judge(&history);
    let sealed = crate::workflow::sealing::seal(&journal, &verdict, None)?;
    let (folder, digest) = (
        sealed.folder.display().to_string(),
        format!("sha256:{}", sealed.digest),
    );
    let lines = [
        format!("Sealed {folder}"),
        format!("Verdict: {}; {}", verdict.status.name(), tally(&verdict)),
        format!("Bundle digest: {digest}"),
    ];
    let printed = json!({"evidence": folder, "digest": digest, "verdict": verdict.status});
    output::lines(&lines, &printed, options.format).map(|()| Exit::Accept)
}

pub fn verify(args: Verify, options: &Options) -> Result<Exit> {
    let found = verify::verify(
        &args.folder,
        args.digest.as_deref(),
        args.allowed_signers.as_deref(),
        judge,
    )?;
    let printed = json!({
        "intact": found.faults.is_empty(),
        "verdict": found.verdict.map(|(status, _)| status),
        "run_exit_code": found.verdict.map(|(_, exit)| exit.code()),
        "digest": found.digest.as_ref().map(|digest| format!("sha256:{digest}")),
        "signatures": found.signatures,
        "faults": found.faults.iter().chain(&found.unvouched).collect::<Vec<_>>(),
        "unresolved": found.unresolved.iter().map(|intent| intent.publish_attempt_id).collect::<Vec<_>>(),
        "notes": found.notes,
    });
    output::lines(&describe(&found), &printed, options.format)?;
    Ok(match found.verdict {
        Some((_, exit)) if found.unvouched.is_empty() => {
            if args.require_pass {
                exit
            } else {
                Exit::Accept
            }
        }
        _ => Exit::InvalidEvidence,
    })
}

fn describe(found: &Verification) -> Vec<String> {
    const MAX_UNRESOLVED: usize = 100;
    let mut lines = vec![format!(
        "Evidence: {}",
        if found.faults.is_empty() {
            "intact"
        } else {
            "NOT INTACT"
        }
    )];
    lines.extend(
        found
            .faults
            .iter()
            .chain(&found.notes)
            .map(|line| format!("  {line}")),
    );
    lines.extend(found.unresolved.iter().take(MAX_UNRESOLVED).map(|intent| {
        format!(
            "  unresolved: attempt {} ({} <- {}) may have been sent",
            intent.publish_attempt_id, intent.exchange, intent.routing_key
        )
    }));
    let more = found.unresolved.len().saturating_sub(MAX_UNRESOLVED);
    lines.extend((more > 0).then(|| format!("  and {more} more, which --format json lists")));
    lines.push(match found.verdict {
        Some((status, exit)) => format!("Verdict: {} (exit {})", status.name(), exit.code()),
        None => "Verdict: none can be trusted".into(),
    });
    lines.extend(
        found
            .digest
            .iter()
            .map(|digest| format!("Bundle digest: sha256:{digest}")),
    );
    lines.extend(found.signatures.iter().map(|signature| {
        let unchecked = "somebody; --allowed-signers checks who";
        format!(
            "Signed as {}: key {}, {}",
            signature.role.name(),
            signature.key,
            signature.signer.as_deref().unwrap_or(unchecked)
        )
    }));
    lines.extend(
        found
            .unvouched
            .iter()
            .map(|why| format!("NOT VOUCHED FOR: {why}")),
    );
    if found.signatures.is_empty() && found.unvouched.is_empty() {
        lines.push("Unsigned: this check shows accidents, not forgery".into());
    }
    lines
}

pub fn sign(args: Sign, options: &Options) -> Result<Exit> {
    let found = verify::verify(&args.folder, None, None, judge)?;
    let Some((status, _)) = found.verdict else {
        return Err(error::invalid_evidence(format!(
            "not signed, since it is not intact:\n{}",
            found.faults.join("\n")
        )));
    };
    let file = signature::sign(&args.folder, args.role, &args.key)?
        .display()
        .to_string();
    let line = format!(
        "Signed as {}: {file}. The run's verdict is {}.",
        args.role.name(),
        status.name()
    );
    let printed = json!({"signature": file, "role": args.role, "verdict": status});
    output::lines(&[line], &printed, options.format).map(|()| Exit::Accept)
}
