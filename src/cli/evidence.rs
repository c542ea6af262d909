//! The arguments and output of `archive`, `verify` and `sign`.

use super::{options::Options, output};
use crate::{
    evidence::{signature::Role, verify::Expectations},
    exit::{Exit, Status},
    lab::{self, judge::judge_bundle},
    report::verification,
    workflow::evidence::{self, Requirement},
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Archive {
    /// A new or empty folder for the bundle, or a folder of lab ledgers to seal
    /// [default: a new run folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Verify {
    /// A run's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The digest that the run printed
    #[arg(long, value_name = "SHA256", value_parser = parse_digest)]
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

/// Reads a digest as a run prints it or as `sha256sum` does, and gives its digits in lower case.
fn parse_digest(text: &str) -> Result<String, &'static str> {
    let digits = text.trim().trim_start_matches("sha256:").to_lowercase();
    if digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        Ok(digits)
    } else {
        Err("expected 64 hexadecimal digits, with or without sha256:")
    }
}

pub fn archive(args: Archive, options: &Options) -> Result<Exit> {
    let archived = lab::archive::archive(&options.artifacts, args.folder.as_deref())?;
    output::lines(
        &lab::report::archive_lines(&archived),
        &lab::report::archive_json(&archived),
        options.format(),
    )?;
    Ok(Status::Pass.into())
}

pub fn verify(args: Verify, options: &Options) -> Result<Exit> {
    let expected = Expectations {
        digest: args.digest.as_deref(),
        allowed_signers: args.allowed_signers.as_deref(),
    };
    let requirement = if args.require_pass {
        Requirement::PassedRun
    } else {
        Requirement::SoundEvidence
    };
    let verified = evidence::verify(&args.folder, &expected, requirement, judge_bundle)?;
    output::lines(
        &verification::lines(&verified.verification),
        &verification::json(&verified.verification),
        options.format(),
    )?;
    Ok(verified.exit)
}

pub fn sign(args: Sign, options: &Options) -> Result<Exit> {
    let signed = evidence::sign(&args.folder, args.role, &args.key, judge_bundle)?;
    let line = verification::signed_line(args.role, &signed.file, signed.verdict);
    let json = verification::signed_json(args.role, &signed.file, signed.verdict);
    output::lines(&[line], &json, options.format())?;
    Ok(Status::Pass.into())
}
