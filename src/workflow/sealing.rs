//! How every run on a broker ends: its reports are written, and its folder is sealed.

use crate::{
    evidence::{
        Journal,
        bundle::{self, Inputs},
    },
    judge::Verdict,
    report::verdict::{Sealed, html, junit},
};
use anyhow::Result;

/// The reports come first, so that the manifest covers them. Nothing may be recorded afterwards.
pub fn seal(journal: &Journal, verdict: &Verdict, inputs: Option<Inputs>) -> Result<Sealed> {
    journal.attach("report.html", |file| html::write(verdict, file))?;
    journal.attach("junit.xml", |file| junit::write(verdict, file))?;
    Ok(Sealed {
        digest: bundle::seal(journal, verdict, inputs)?,
        folder: journal.folder().to_owned(),
    })
}
