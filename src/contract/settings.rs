//! The `[lint]` and `[diff]` tables, which hold what those commands otherwise take as flags.

use super::{
    keys::{DIFF_KEYS, LINT_KEYS},
    problem::Problem,
    reader::Reader,
};
use crate::source::Location;
use toml::de::DeTable;

/// A string whose meaning is checked by the command that uses it, which needs its place for that.
#[derive(Clone, Debug)]
pub struct Setting {
    pub text: String,
    pub location: Location,
}

#[derive(Debug, Default)]
pub struct LintSettings {
    /// Each is `CODE` or `CODE:SUBJECT`.
    pub allow: Vec<Setting>,
    /// Each is `CODE` or `warnings`.
    pub deny: Vec<Setting>,
    /// A path relative to the contract.
    pub baseline: Option<Setting>,
}

#[derive(Debug, Default)]
pub struct DiffSettings {
    /// A path relative to the contract.
    pub accept: Option<String>,
    pub fail_on: Option<FailOn>,
    pub strict: bool,
}

/// Which changes fail `diff`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    Change,
    Loss,
}

pub(super) fn read_lint(reader: &mut Reader, top: &DeTable) -> LintSettings {
    let Some(table) = reader.table_at(top, "lint") else {
        return LintSettings::default();
    };
    reader.allow_only(table, LINT_KEYS);
    LintSettings {
        allow: reader.settings_at(table, "allow"),
        deny: reader.settings_at(table, "deny"),
        baseline: read_setting(reader, table, "baseline"),
    }
}

pub(super) fn read_diff(reader: &mut Reader, top: &DeTable) -> DiffSettings {
    let Some(table) = reader.table_at(top, "diff") else {
        return DiffSettings::default();
    };
    reader.allow_only(table, DIFF_KEYS);
    DiffSettings {
        accept: reader.string_at(table, "accept"),
        fail_on: read_fail_on(reader, table),
        strict: reader.flag_at(table, "strict").unwrap_or(false),
    }
}

fn read_setting(reader: &mut Reader, table: &DeTable, key: &'static str) -> Option<Setting> {
    let item = table.get(key)?;
    Some(Setting {
        text: reader.string(item, key)?,
        location: reader.location_of(item),
    })
}

fn read_fail_on(reader: &mut Reader, diff: &DeTable) -> Option<FailOn> {
    let item = diff.get("fail_on")?;
    match reader.string(item, "fail_on")?.as_str() {
        "change" => Some(FailOn::Change),
        "loss" => Some(FailOn::Loss),
        _ => {
            reader.report(item.span(), Problem::UnknownFailOn);
            None
        }
    }
}
