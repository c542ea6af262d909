//! Refuses a comparison whose sides differ in a Terraform variable file that was not read.

use crate::{
    analysis::diff::Sides,
    error,
    source::Location,
    topology::{Definitions, RemarkKind, formats::terraform::TerraformRemark},
};
use anyhow::Result;

/// A value that such a file gives to a variable on which the topology rests.
struct UnreadValue<'a> {
    variable: &'a str,
    digest: u64,
    location: &'a Location,
}

/// Both sides would be read with the variable's default, and so would show no change. A value that
/// only one side has, as in the file of a new environment, takes the place of no other.
pub fn require_unchanged(definitions: Sides<&Definitions>) -> Result<()> {
    let Sides { old, new } = definitions.map(unread_values);
    for value in &new {
        let is_same_setting = |other: &&UnreadValue| {
            other.variable == value.variable
                && file_name(other.location) == file_name(value.location)
        };
        let mut before = old.iter().filter(is_same_setting).peekable();
        if before.peek().is_some() && before.all(|other| other.digest != value.digest) {
            return Err(error::bad_input(format!(
                "{}: the variable `{}` has changed here, and Terraform reads this file only with \
                 -var-file, so the change cannot be compared. Compare a plan, as in \
                 `terraform show -json PLAN | routeproof diff -`, or link the file to a name that \
                 ends in .auto.tfvars",
                value.location, value.variable
            )));
        }
    }
    Ok(())
}

fn unread_values(definitions: &Definitions) -> Vec<UnreadValue<'_>> {
    let mut values = Vec::new();
    for remark in &definitions.remarks {
        if let RemarkKind::Terraform(TerraformRemark::VariableFileNotRead { variable, digest }) =
            &remark.kind
        {
            values.push(UnreadValue {
                variable,
                digest: *digest,
                location: &remark.location,
            });
        }
    }
    values
}

/// Without its folder, and without the revision that `--base` puts in front.
fn file_name(location: &Location) -> &str {
    location.file.rsplit(['/', ':']).next().unwrap_or_default()
}
