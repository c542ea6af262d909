//! What `verify` and `sign` found, in words and as JSON.

use super::verdict::sentences::{MEANING_OF_A_PROOF, selection};
use crate::{
    evidence::{
        chain::{ChainFault, ChainFaultKind},
        signature::{FailureCause, Role, Signature, SignatureFailure, TimeLimit},
        verify::{Fault, FaultKind, Note, RunResult, Verification},
    },
    exit::Status,
    history::{AttemptId, Command, Intent},
};
use serde_json::{Value, json};
use std::path::Path;

/// How many unresolved attempts are listed for people. The JSON lists them all.
const MAX_UNRESOLVED_SHOWN: usize = 100;

/// The result of `verify`, for people.
pub fn lines(found: &Verification) -> Vec<String> {
    let state = if found.is_intact() {
        "intact"
    } else {
        "NOT INTACT"
    };
    let mut lines = vec![format!("Evidence: {state}")];
    for detail in details(found) {
        lines.push(format!("  {detail}"));
    }
    lines.push(match found.verdict {
        Some(result) => format!("Verdict: {}", run_result(result)),
        None => "Verdict: none can be trusted".into(),
    });
    let has_passed = found
        .verdict
        .is_some_and(|result| result.status == Status::Pass);
    if has_passed && found.command == Some(Command::DiffProve) {
        lines.push(MEANING_OF_A_PROOF.into());
    }
    if let Some(inputs) = &found.inputs {
        let edits = if inputs.modified {
            ", but some input differs from it or is not in it"
        } else {
            ""
        };
        lines.push(format!("Commit: {}{edits}", inputs.git_commit));
    }
    if let Some(chosen) = &found.selection {
        lines.push(format!("Tested: {}", selection(chosen)));
    }
    if !found.import_refused.is_empty() {
        lines.push(
            "RabbitMQ would refuse the definitions as they were written; the report says why"
                .into(),
        );
    }
    if let Some(digest) = &found.digest {
        lines.push(format!("Bundle digest: sha256:{digest}"));
    }
    lines.extend(signature_lines(found));
    lines
}

/// The result of `verify`, for programs.
pub fn json(found: &Verification) -> Value {
    let mut faults: Vec<String> = found.faults.iter().map(fault).collect();
    faults.extend(found.signature_failures.iter().map(failure_with_file));
    let unresolved: Vec<AttemptId> = found
        .unresolved
        .iter()
        .map(|intent| intent.publish_attempt_id)
        .collect();
    let notes: Vec<String> = found.notes.iter().map(note).collect();
    json!({
        "intact": found.is_intact(),
        "verdict": found.verdict.map(|result| result.status),
        "run_exit_code": found.verdict.map(|result| result.exit.code()),
        "digest": found.digest.as_ref().map(|digest| format!("sha256:{digest}")),
        "signatures": found.signatures,
        "faults": faults,
        "unresolved": unresolved,
        "notes": notes,
        "command": found.command,
        "inputs": found.inputs,
        "selection": found.selection,
        "import_refused": found.import_refused,
    })
}

/// The result of `sign`, for people.
pub fn signed_line(role: Role, file: &Path, verdict: Status) -> String {
    format!(
        "Signed as {}: {}. The run's verdict is {}.",
        role.name(),
        file.display(),
        verdict.name()
    )
}

/// The result of `sign`, for programs.
pub fn signed_json(role: Role, file: &Path, verdict: Status) -> Value {
    json!({"signature": file.display().to_string(), "role": role, "verdict": verdict})
}

/// Why `sign` refuses a bundle with these faults.
pub fn refusal_to_sign(faults: &[Fault]) -> String {
    let faults: Vec<String> = faults.iter().map(fault).collect();
    format!("not signed, since it is not intact:\n{}", faults.join("\n"))
}

/// `line 3: record 3 does not follow from record 2; one was edited`
pub fn chain_fault(fault: &ChainFault) -> String {
    let predicate = match fault.kind {
        ChainFaultKind::Damaged => "is damaged".into(),
        ChainFaultKind::OutOfOrder { expected_seq } => {
            format!("stands where record {expected_seq} belongs")
        }
        ChainFaultKind::WrongDigest { previous_seq } => {
            format!("does not follow from record {previous_seq}; one was edited")
        }
        ChainFaultKind::WrongFields => "lacks a field or has a wrong one".into(),
    };
    format!("line {}: record {} {predicate}", fault.line, fault.seq)
}

fn details(found: &Verification) -> Vec<String> {
    let mut details: Vec<String> = found.faults.iter().map(fault).collect();
    details.extend(found.notes.iter().map(note));
    for intent in found.unresolved.iter().take(MAX_UNRESOLVED_SHOWN) {
        details.push(unresolved_attempt(intent));
    }
    let not_shown = found.unresolved.len().saturating_sub(MAX_UNRESOLVED_SHOWN);
    if not_shown > 0 {
        details.push(format!("and {not_shown} more, which --format json lists"));
    }
    details
}

/// `report.html: changed since it was sealed`
fn fault(fault: &Fault) -> String {
    let what = match &fault.kind {
        // The outer layers of the error would only name the file again.
        FaultKind::Unreadable(error) => error.root_cause().to_string(),
        FaultKind::NotSealed => "missing: the run was never sealed, or the file was removed".into(),
        FaultKind::MalformedManifest(cause) => format!("damaged: {cause}"),
        FaultKind::NewerFormat(format) => format!("it is in {format}"),
        FaultKind::ManifestEdited => "edited since it was sealed".into(),
        FaultKind::OtherDigest { actual, expected } => {
            format!("the bundle's digest is sha256:{actual}, not the sha256:{expected} given")
        }
        FaultKind::OtherVerdict {
            stated_status,
            stated_exit_code,
            judged,
        } => format!(
            "it says {}, but the history supports {}",
            status_and_code(*stated_status, *stated_exit_code),
            run_result(*judged)
        ),
        FaultKind::BrokenChain(fault) => chain_fault(fault),
        FaultKind::LedgerEndChanged { records } => {
            format!("cut, edited or extended at its end, which is now record {records}")
        }
        FaultKind::Changed => "changed since it was sealed".into(),
        FaultKind::Missing => "missing".into(),
        FaultKind::NotListed => "not listed in the manifest".into(),
        FaultKind::BadSignature(failure) => signature_failure(failure),
    };
    format!("{}: {what}", fault.file)
}

fn note(note: &Note) -> String {
    match note {
        Note::TornLine { file, line } => {
            format!("{file}: line {line} is torn, and is not a record")
        }
    }
}

fn unresolved_attempt(intent: &Intent) -> String {
    format!(
        "unresolved: attempt {} ({} <- {}) may have been sent",
        intent.publish_attempt_id, intent.exchange, intent.routing_key
    )
}

fn run_result(result: RunResult) -> String {
    status_and_code(result.status, result.exit.code())
}

/// `fail (exit 26)`
fn status_and_code(status: Status, exit_code: u8) -> String {
    format!("{} (exit {exit_code})", status.name())
}

fn signature_lines(found: &Verification) -> Vec<String> {
    let mut lines: Vec<String> = found.signatures.iter().map(signature).collect();
    for failure in &found.signature_failures {
        lines.push(format!("NOT VOUCHED FOR: {}", failure_with_file(failure)));
    }
    if lines.is_empty() {
        lines.push("Unsigned: this check shows accidents, not forgery".into());
    }
    lines
}

fn signature(signature: &Signature) -> String {
    let signer = match &signature.signer {
        Some(name) => name,
        None => "somebody; --allowed-signers checks who",
    };
    format!(
        "Signed as {}: key {}, {signer}",
        signature.role.name(),
        signature.key
    )
}

fn failure_with_file(failure: &SignatureFailure) -> String {
    let file = failure.role.file_name();
    format!("{file}: {}", signature_failure(failure))
}

fn signature_failure(failure: &SignatureFailure) -> String {
    let role = failure.role.name();
    match &failure.cause {
        FailureCause::NotSigned => format!("the {role} owner has not signed"),
        FailureCause::Invalid => format!("this is not a {role} signature over this manifest"),
        FailureCause::KeyNotAllowed {
            key,
            allowed_signers,
        } => format!(
            "{} does not allow the key {key} to sign as {role}",
            allowed_signers.display()
        ),
        FailureCause::KeyOutOfDate {
            key,
            allowed_signers,
            limit,
        } => {
            let file = allowed_signers.display();
            let why = match limit {
                TimeLimit::ValidBefore(time) => {
                    format!("has expired: {file} has valid-before {time}")
                }
                TimeLimit::ValidAfter(time) => {
                    format!("is not valid yet: {file} has valid-after {time}")
                }
            };
            format!("the {role} key {key} {why}, and a signature does not prove when it was made")
        }
    }
}
