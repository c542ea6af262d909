//! Rechecks a bundle with no broker: its digests, its chains, its verdict and its signatures.

use super::{
    LEDGER, MANIFEST, SNAPSHOTS,
    bundle::{self, Inputs, Manifest},
    chain::{self, ChainFault, NewerFormat},
    folder,
    signature::{self, AllowedSigners, Checked, FailureCause, Role, Signature, SignatureFailure},
};
use crate::{
    error,
    exit::{Exit, Status},
    history::{Command, FORMAT_VERSION, History, Intent, Located, Selection},
    judge::Verdict,
    source,
};
use anyhow::Result;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use std::{io, path::Path};

/// One edit can break a chain at every later line, and the first few faults show where it is.
const MAX_FAULTS_PER_CHAIN: usize = 5;

/// A manifest lists a few files, so a larger one is damaged and is not read into memory.
const MAX_MANIFEST_BYTES: u64 = 64 << 20;

/// The function that turns a stored history into a verdict.
pub type Judge = fn(&History) -> Verdict<'_>;

/// What a bundle is held to, beyond what it says of itself.
#[derive(Default)]
pub struct Expectations<'a> {
    /// The digest that the run printed.
    pub digest: Option<&'a str>,
    /// With this file, each role must have signed with a key that it allows.
    pub allowed_signers: Option<&'a Path>,
}

/// All that was found out about a bundle.
#[derive(Default)]
pub struct Verification {
    /// Why the bundle is not intact.
    pub faults: Vec<Fault>,
    pub notes: Vec<Note>,
    /// What the judge makes of the stored history. `None` unless the bundle is intact.
    pub verdict: Option<RunResult>,
    /// The command whose run this is, and the commit of its inputs. `None` unless the bundle is
    /// intact.
    pub command: Option<Command>,
    pub inputs: Option<Inputs>,
    /// Which cases were tested, if not all were.
    pub selection: Option<Selection>,
    /// Why RabbitMQ would have refused the definitions as they were written.
    pub import_refused: Vec<Located>,
    /// `None` if the manifest cannot be read.
    pub digest: Option<String>,
    pub signatures: Vec<Signature>,
    /// The signatures that were demanded and do not hold. They leave the bundle intact.
    pub signature_failures: Vec<SignatureFailure>,
    /// The intents that have no row in the ledger. These messages may have been sent.
    pub unresolved: Vec<Intent>,
}

impl Verification {
    pub fn is_intact(&self) -> bool {
        self.faults.is_empty()
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug)]
pub struct RunResult {
    pub status: Status,
    pub exit: Exit,
}

/// Something that is wrong with one file of a bundle.
#[derive(Debug)]
pub struct Fault {
    pub file: String,
    pub kind: FaultKind,
}

#[derive(Debug)]
pub enum FaultKind {
    Unreadable(anyhow::Error),
    /// The folder has no manifest.
    NotSealed,
    /// The manifest is not text, not JSON, or lacks a field.
    MalformedManifest(anyhow::Error),
    NewerFormat(NewerFormat),
    /// The manifest does not have the digest that it states of itself.
    ManifestEdited,
    /// The bundle is not the one whose digest the user gave.
    OtherDigest {
        actual: String,
        expected: String,
    },
    /// The manifest states another verdict than the judge finds in the history.
    OtherVerdict {
        stated_status: Status,
        stated_exit_code: u8,
        judged: RunResult,
    },
    BrokenChain(ChainFault),
    /// A ledger has another digest than was sealed although its chain is whole. No later record
    /// guards the last one, so the change is at the end.
    LedgerEndChanged {
        records: usize,
    },
    /// The file has another digest than was sealed.
    Changed,
    /// The manifest lists the file, and the folder lacks it.
    Missing,
    /// The folder has the file, and the manifest does not list it.
    NotListed,
    BadSignature(SignatureFailure),
}

/// Something that is worth knowing and leaves the bundle intact.
#[derive(Debug)]
pub enum Note {
    /// A crash left half a line in a ledger.
    TornLine { file: &'static str, line: usize },
}

/// A damaged bundle is no error. This fails only if the check itself cannot be carried out.
pub fn verify(folder: &Path, expected: &Expectations, judge: Judge) -> Result<Verification> {
    let file_names = folder::file_names(folder).map_err(|cause| {
        error::bad_input(format!(
            "cannot read the folder {}: {cause}",
            folder.display()
        ))
    })?;
    let allowed_signers = expected
        .allowed_signers
        .map(AllowedSigners::read)
        .transpose()?;
    let mut verifier = Verifier {
        folder,
        file_names,
        found: Verification::default(),
    };

    let manifest = verifier.read_manifest();
    if let Some(digest) = expected.digest {
        verifier.compare_digest(digest);
    }
    // A run that was killed has no manifest, and its unresolved attempts matter all the more.
    let history = verifier.read_history();
    let Some(manifest) = manifest else {
        return Ok(verifier.found);
    };
    verifier.check_listed_files(&manifest);
    verifier.check_for_unlisted_files(&manifest);
    if verifier.found.is_intact() {
        let verdict = judge(&history);
        verifier.compare_verdict(&manifest, &verdict);
        verifier.found.command = Some(verdict.run.command.clone());
        verifier.found.inputs = manifest.inputs.clone();
        verifier.found.selection = verdict.selection.cloned();
        verifier.found.import_refused = verdict.import_refused().to_vec();
    }
    for role in Role::ALL {
        verifier.check_signature(role, allowed_signers.as_ref())?;
    }

    let mut found = verifier.found;
    if !found.is_intact() {
        found.verdict = None;
    }
    Ok(found)
}

/// A verification that is under way.
struct Verifier<'a> {
    folder: &'a Path,
    /// What the folder itself lists.
    file_names: Vec<String>,
    found: Verification,
}

impl Verifier<'_> {
    fn add_fault(&mut self, file: &str, kind: FaultKind) {
        self.found.faults.push(Fault {
            file: file.to_owned(),
            kind,
        });
    }

    fn has_file(&self, name: &str) -> bool {
        self.file_names.iter().any(|present| present == name)
    }

    fn read_manifest(&mut self) -> Option<Manifest> {
        match self.try_to_read_manifest() {
            Ok(manifest) => Some(manifest),
            Err(kind) => {
                self.add_fault(MANIFEST, kind);
                None
            }
        }
    }

    fn try_to_read_manifest(&mut self) -> Result<Manifest, FaultKind> {
        let path = self.folder.join(MANIFEST);
        let digest = bundle::file_digest(&path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => FaultKind::NotSealed,
            _ => FaultKind::Unreadable(error.into()),
        })?;
        self.found.digest = Some(digest);
        let bytes = source::read(&path, MAX_MANIFEST_BYTES).map_err(malformed)?;
        let text = String::from_utf8(bytes).map_err(malformed)?;
        let manifest = parse_manifest(&text)?;
        if !manifest.matches_own_digest(&text) {
            self.add_fault(MANIFEST, FaultKind::ManifestEdited);
        }
        Ok(manifest)
    }

    fn compare_digest(&mut self, expected: &str) {
        if let Some(actual) = &self.found.digest
            && actual != expected
        {
            let kind = FaultKind::OtherDigest {
                actual: actual.clone(),
                expected: expected.to_owned(),
            };
            self.add_fault(MANIFEST, kind);
        }
    }

    fn read_history(&mut self) -> History {
        let history = History {
            attempts: self.read_ledger(LEDGER),
            records: self.read_ledger(SNAPSHOTS),
        };
        self.found.unresolved = history.unresolved().into_iter().cloned().collect();
        history
    }

    fn read_ledger<T: DeserializeOwned>(&mut self, file: &'static str) -> Vec<T> {
        let contents = match chain::read(&self.folder.join(file)) {
            Ok(contents) => contents,
            Err(error) => {
                self.add_fault(file, FaultKind::Unreadable(error));
                return Vec::new();
            }
        };
        let damage = contents.damage;
        for fault in damage.faults.into_iter().take(MAX_FAULTS_PER_CHAIN) {
            self.add_fault(file, FaultKind::BrokenChain(fault));
        }
        for line in damage.torn_lines.into_iter().chain(damage.torn_end) {
            self.found.notes.push(Note::TornLine { file, line });
        }
        contents.records
    }

    fn check_listed_files(&mut self, manifest: &Manifest) {
        for (name, sealed_digest) in &manifest.files {
            if let Some(kind) = self.fault_in_listed_file(name, sealed_digest) {
                self.add_fault(name, kind);
            }
        }
    }

    fn fault_in_listed_file(&self, name: &str, sealed_digest: &str) -> Option<FaultKind> {
        // Only a name that the folder itself lists is opened, so a manifest cannot point outside.
        if !self.has_file(name) {
            return Some(FaultKind::Missing);
        }
        let path = self.folder.join(name);
        match bundle::file_digest(&path) {
            Err(error) => Some(FaultKind::Unreadable(error.into())),
            Ok(digest) if digest == sealed_digest => None,
            Ok(_) if self.is_ledger_without_fault(name) => {
                let contents = chain::read::<IgnoredAny>(&path);
                let records = contents.map_or(0, |contents| contents.records.len());
                Some(FaultKind::LedgerEndChanged { records })
            }
            Ok(_) => Some(FaultKind::Changed),
        }
    }

    fn is_ledger_without_fault(&self, name: &str) -> bool {
        name.ends_with(".jsonl") && self.found.faults.iter().all(|fault| fault.file != name)
    }

    fn check_for_unlisted_files(&mut self, manifest: &Manifest) {
        for name in &self.file_names {
            if !manifest.files.contains_key(name) && !is_manifest_or_signature(name) {
                self.found.faults.push(Fault {
                    file: name.clone(),
                    kind: FaultKind::NotListed,
                });
            }
        }
    }

    fn compare_verdict(&mut self, manifest: &Manifest, verdict: &Verdict) {
        let judged = RunResult {
            status: verdict.status,
            exit: verdict.exit,
        };
        if judged.status != manifest.verdict || judged.exit.code() != manifest.exit_code {
            let kind = FaultKind::OtherVerdict {
                stated_status: manifest.verdict,
                stated_exit_code: manifest.exit_code,
                judged,
            };
            self.add_fault(MANIFEST, kind);
        }
        self.found.verdict = Some(judged);
    }

    /// A signature file that is invalid is a fault of the bundle. One that is absent, or made with
    /// the wrong key, matters only if there is an allowed signers file.
    fn check_signature(&mut self, role: Role, allowed: Option<&AllowedSigners>) -> Result<()> {
        let file = role.file_name();
        if !self.has_file(&file) {
            if allowed.is_some() {
                let cause = FailureCause::NotSigned;
                let failure = SignatureFailure { role, cause };
                self.found.signature_failures.push(failure);
            }
            return Ok(());
        }
        let signature = match signature::check(self.folder, role)? {
            Checked::Holds(signature) => signature,
            Checked::Fails(failure) => {
                self.add_fault(&file, FaultKind::BadSignature(failure));
                return Ok(());
            }
        };
        let Some(allowed) = allowed else {
            self.found.signatures.push(signature);
            return Ok(());
        };
        match allowed.identify(self.folder, signature)? {
            Checked::Holds(signature) => self.found.signatures.push(signature),
            Checked::Fails(failure) => self.found.signature_failures.push(failure),
        }
        Ok(())
    }
}

/// Reads the version first, since a newer format may have other fields.
fn parse_manifest(text: &str) -> Result<Manifest, FaultKind> {
    let json: Value = serde_json::from_str(text).map_err(malformed)?;
    if let Some(version) = json["format_version"].as_u64()
        && version > u64::from(FORMAT_VERSION)
    {
        return Err(FaultKind::NewerFormat(NewerFormat(version)));
    }
    serde_json::from_value(json).map_err(malformed)
}

fn malformed(cause: impl Into<anyhow::Error>) -> FaultKind {
    FaultKind::MalformedManifest(cause.into())
}

/// A manifest cannot list itself, nor the signatures that are made over it.
fn is_manifest_or_signature(name: &str) -> bool {
    name == MANIFEST || Role::ALL.iter().any(|role| role.file_name() == name)
}
