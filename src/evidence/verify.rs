//! Rechecks a bundle with no broker: digests, chains, the verdict and the signatures.

use super::{
    LEDGER, SNAPSHOTS, bundle,
    bundle::{MANIFEST, Manifest},
    chain, signature,
    signature::{AllowedSigners, Role, Signature},
};
use crate::{
    error,
    exit::{Exit, Status},
    history::{FORMAT_VERSION, History, Intent, sha256},
};
use anyhow::Result;
use serde::de::DeserializeOwned;
use std::path::Path;

const MAX_FAULTS_PER_FILE: usize = 5;

#[derive(Default)]
pub struct Verification {
    /// Why the bundle is not intact. Each starts with the name of a file.
    pub faults: Vec<String>,
    /// Signatures that were demanded and do not hold.
    pub unvouched: Vec<String>,
    pub notes: Vec<String>,
    /// What the judge makes of the stored history. `None` unless the bundle is intact.
    pub verdict: Option<(Status, Exit)>,
    pub digest: Option<String>,
    pub signatures: Vec<Signature>,
    pub unresolved: Vec<Intent>,
}

pub fn verify(
    folder: &Path,
    digest: Option<&str>,
    allowed_signers: Option<&Path>,
    judge: fn(&History) -> crate::judge::Verdict<'_>,
) -> Result<Verification> {
    let present = bundle::file_names(folder).map_err(|error| {
        error::bad_input(format!(
            "cannot read the folder {}: {error}",
            folder.display()
        ))
    })?;
    let allowed_signers = allowed_signers.map(AllowedSigners::read).transpose()?;
    let mut found = Verification::default();
    let manifest = found
        .manifest(folder)
        .map_err(|why| found.fault(MANIFEST, why))
        .ok();
    if let (Some(wanted), Some(actual)) = (digest, found.digest.clone())
        && wanted != actual
    {
        found.fault(
            MANIFEST,
            format!("the bundle's digest is sha256:{actual}, not the sha256:{wanted} given"),
        );
    }
    let history = History {
        attempts: found.chain(folder, LEDGER),
        records: found.chain(folder, SNAPSHOTS),
    };
    found.unresolved = history.unresolved().into_iter().cloned().collect();
    let Some(manifest) = manifest else {
        return Ok(found);
    };

    found.files(folder, &manifest, &present);
    if found.faults.is_empty() {
        let verdict = judge(&history);
        if (verdict.status, verdict.exit.code()) != (manifest.verdict, manifest.exit_code) {
            let stored = format!("{} (exit {})", manifest.verdict.name(), manifest.exit_code);
            let judged = format!("{} (exit {})", verdict.status.name(), verdict.exit.code());
            found.fault(
                MANIFEST,
                format!("it says {stored}, but the history supports {judged}"),
            );
        }
        found.verdict = Some((verdict.status, verdict.exit));
    }
    for role in Role::ALL {
        let is_signed = present.contains(&role.file());
        if is_signed && let Err(why) = signature::check(folder, role, None)? {
            found.fault(&role.file(), why);
        } else if is_signed || allowed_signers.is_some() {
            match signature::check(folder, role, allowed_signers.as_ref())? {
                Ok(signature) => found.signatures.push(signature),
                Err(why) => found.unvouched.push(format!("{}: {why}", role.file())),
            }
        }
    }
    found.verdict = found.verdict.filter(|_| found.faults.is_empty());
    Ok(found)
}

impl Verification {
    fn fault(&mut self, file: &str, why: impl std::fmt::Display) {
        self.faults.push(format!("{file}: {why}"));
    }

    fn manifest(&mut self, folder: &Path) -> Result<Manifest, String> {
        let path = folder.join(MANIFEST);
        self.digest = Some(
            bundle::file_digest(&path).map_err(|error| match error.kind() {
                std::io::ErrorKind::NotFound => {
                    "missing: the run was never sealed, or the file was removed".to_owned()
                }
                _ => error.to_string(),
            })?,
        );
        let text = std::fs::read_to_string(&path).map_err(|error| format!("damaged: {error}"))?;
        let json: serde_json::Value =
            serde_json::from_str(&text).map_err(|error| format!("damaged: {error}"))?;
        if let Some(version) = json["format_version"]
            .as_u64()
            .filter(|version| *version > FORMAT_VERSION.into())
        {
            return Err(format!("it is in {}", chain::newer_format(version)));
        }
        let manifest: Manifest =
            serde_json::from_value(json).map_err(|error| format!("damaged: {error}"))?;
        let own = &manifest.manifest_sha256;
        if own.len() != 64 || sha256(text.replace(own, &"0".repeat(64))) != *own {
            self.fault(MANIFEST, "edited since it was sealed");
        }
        Ok(manifest)
    }

    fn chain<T: DeserializeOwned>(&mut self, folder: &Path, name: &str) -> Vec<T> {
        let contents = match chain::read(&folder.join(name)) {
            Ok(contents) => contents,
            Err(error) => {
                self.fault(name, error.root_cause());
                return Vec::new();
            }
        };
        contents
            .faults
            .iter()
            .take(MAX_FAULTS_PER_FILE)
            .for_each(|fault| self.fault(name, fault));
        let torn = contents.torn_lines.iter().chain(&contents.torn_end);
        self.notes
            .extend(torn.map(|line| format!("{name}: line {line} is torn, and is not a record")));
        contents.records
    }

    fn files(&mut self, folder: &Path, manifest: &Manifest, present: &[String]) {
        for (name, sealed) in &manifest.files {
            let path = folder.join(name);
            // Only a name that the folder itself lists is opened, so a manifest cannot point outside it.
            match present.contains(name).then(|| bundle::file_digest(&path)) {
                Some(Ok(digest)) if digest == *sealed => {}
                Some(Ok(_))
                    if name.ends_with(".jsonl")
                        && !self.faults.iter().any(|fault| fault.starts_with(name)) =>
                {
                    let last = chain::read::<serde::de::IgnoredAny>(&path)
                        .map_or(0, |chain| chain.records.len());
                    self.fault(
                        name,
                        format!("cut, edited or extended at its end, which is now record {last}"),
                    );
                }
                Some(Ok(_)) => self.fault(name, "changed since it was sealed"),
                Some(Err(error)) => self.fault(name, error),
                None => self.fault(name, "missing"),
            }
        }
        let exempt =
            |name: &String| name == MANIFEST || Role::ALL.iter().any(|role| role.file() == *name);
        for name in present
            .iter()
            .filter(|name| !manifest.files.contains_key(*name) && !exempt(name))
        {
            self.fault(name, "not listed in the manifest");
        }
    }
}
