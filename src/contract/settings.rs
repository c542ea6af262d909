//! The settings of a contract: its sources, and the tables `[hosts]`, `[lint]` and `[diff]`.

use super::{
    keys::{DIFF_KEYS, HOST_KEYS, LINT_KEYS},
    problem::Problem,
    reader::{Item, Reader},
    redact::{SensitiveKind, SensitiveValue},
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

/// What a host in a link's URI stands for.
#[derive(Debug)]
pub enum Host {
    /// The contract's own broker.
    Own,
    Other {
        definitions: Vec<Setting>,
        broker: Option<String>,
    },
}

/// One source or a list of them. An address among them may have a login.
pub(super) fn read_sources(
    reader: &mut Reader,
    item: &Item,
    key: &'static str,
    sensitive: &mut Vec<SensitiveValue>,
) -> Vec<Setting> {
    let items = match item.get_ref().as_array() {
        Some(items) => &items[..],
        None => std::slice::from_ref(item),
    };
    let mut sources = Vec::new();
    for item in items {
        let Some(text) = reader.string(item, key) else {
            continue;
        };
        if text.contains("://") {
            sensitive.push(SensitiveValue {
                span: item.span(),
                kind: SensitiveKind::Address(text.clone()),
            });
        }
        let location = reader.location_of(item);
        sources.push(Setting { text, location });
    }
    sources
}

pub(super) fn read_hosts(
    reader: &mut Reader,
    top: &DeTable,
    sensitive: &mut Vec<SensitiveValue>,
) -> Vec<(String, Host)> {
    let mut hosts = Vec::new();
    for (name, item) in reader.table_at(top, "hosts").into_iter().flatten() {
        let mut sources = item;
        let mut broker = None;
        if let Some(table) = item.get_ref().as_table() {
            let Some(definitions) = table.get("definitions") else {
                reader.report(name.span(), Problem::HostWithoutTopology);
                continue;
            };
            reader.allow_only(table, HOST_KEYS);
            sources = definitions;
            broker = reader.string_at(table, "broker");
        }
        let definitions = read_sources(reader, sources, "hosts", sensitive);
        let host = match &definitions[..] {
            [only] if only.text == "self" => Host::Own,
            _ => Host::Other {
                definitions,
                broker,
            },
        };
        hosts.push((name.get_ref().to_lowercase(), host));
    }
    hosts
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
