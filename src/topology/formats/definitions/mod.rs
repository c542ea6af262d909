//! Reads definitions JSON: whole-broker exports, single-vhost exports and hand-written files.
//!
//! No message quotes the file, since it may hold passwords.

mod access;
mod bindings;
mod entry;
mod fields;
mod lenient;
mod members;
mod resemblance;
mod vhosts;

pub use resemblance::{Resemblance, resemblance};

use crate::{
    error,
    source::{self, Encoding, Lines, Location},
    topology::{Definitions, TextDeviation, TextDeviationKind, Users, Vars, formats::recording},
};
use anyhow::Result;
use entry::Entry;
use members::Members;
use serde_json::{Value, value::RawValue};
use std::{collections::BTreeMap, fmt::Display};
use vhosts::{Section, Vhosts};

pub const MAX_BYTES: u64 = 512 << 20;
const MAX_OBJECTS: usize = 2_000_000;
const MAX_PROBLEMS: usize = 50;

/// The top-level key by which `export` says that it left something out. An import ignores it.
const EXPORT_KEY: &str = "routeproof_export";

/// Keys that show a file to be definitions, even if it has no topology.
const OTHER_KNOWN_KEYS: [&str; 6] = [
    "rabbit_version",
    "rabbitmq_version",
    "users",
    "permissions",
    "topic_permissions",
    recording::KEY,
];

/// The lists that an import into one vhost reads.
const SECTIONS_OF_A_VHOST: [&str; 5] =
    ["exchanges", "queues", "bindings", "policies", "parameters"];
/// The further lists that an import into a whole broker reads.
const SECTIONS_OF_A_BROKER: [&str; 5] = [
    "vhosts",
    "users",
    "permissions",
    "topic_permissions",
    "global_parameters",
];

/// Every bad entry is reported at once, by line. `source` is the name to show for the file.
pub fn parse(source: &str, bytes: Vec<u8>, vars: &Vars) -> Result<Definitions> {
    let file = Location::of_file(source);
    let mut deviations = Vec::from_iter(encoding_deviation(&file, &bytes));
    let text = source::decode(bytes).map_err(|why| refuse(&file, why))?;
    let strict = lenient::to_strict(&text, vars)
        .map_err(|error| refuse(&file.at_line(error.line), error.cause))?;
    drop(text);

    let document = Document::open(file, &strict.json)?;
    let mut vhosts = Vhosts::default();
    let mut problems = Vec::new();
    for section in Section::ALL {
        document.read_section(section, &mut vhosts, &mut problems)?;
    }
    if let Err(location) = vhosts.place_loose_objects() {
        problems.push(format!(
            "{location}: this object needs a `vhost`, since the file has several"
        ));
    }
    for not_json in &strict.not_json {
        deviations.push(TextDeviation {
            location: document.file.at_line(not_json.line),
            kind: TextDeviationKind::NotJson(not_json.construct),
        });
    }
    deviations.extend(document.repeated_keys.iter().cloned());
    deviations.extend(document.null_sections(&SECTIONS_OF_A_VHOST));
    if vhosts.is_whole_broker() {
        deviations.extend(document.null_sections(&SECTIONS_OF_A_BROKER));
    }
    let topologies = vhosts.finish(source, document.metadata().as_ref());
    for location in topologies.iter().filter_map(bindings::find_unusable) {
        problems.push(format!(
            "{location}: this binding needs an object for `arguments`. RabbitMQ imports a list \
             of pairs, and then fails on every publish to the headers exchange"
        ));
    }
    if !problems.is_empty() {
        return Err(error::bad_input(problems.join("\n")));
    }
    let mut definitions = Definitions {
        source: source.to_owned(),
        files: vec![source.to_owned()],
        vhosts: topologies,
        users: document.users(),
        omits_logins: document.members.contains_key(EXPORT_KEY),
        deviations,
        unfilled: strict.unfilled.iter().cloned().collect(),
        ..Definitions::default()
    };
    document.read_permissions(&mut definitions);
    if let Some(section) = document.members.get(recording::KEY) {
        let queues = document.members.get("queues").copied();
        let line_of = |value: &RawValue| document.line_of(value);
        recording::read(section, queues, line_of, &mut definitions)?;
    }
    Ok(definitions)
}

fn encoding_deviation(file: &Location, bytes: &[u8]) -> Option<TextDeviation> {
    let kind = match Encoding::of(bytes) {
        Encoding::Utf16LittleEndian | Encoding::Utf16BigEndian => TextDeviationKind::Utf16,
        _ if bytes.starts_with("\u{feff}".as_bytes()) => TextDeviationKind::ByteOrderMark,
        _ => return None,
    };
    Some(TextDeviation {
        location: file.at_line(1),
        kind,
    })
}

fn refuse(location: &Location, why: impl Display) -> anyhow::Error {
    error::bad_input(format!("{location}: {why}"))
}

/// The top level of a file. Its values stay unparsed, so that each entry's line can be found.
struct Document<'j> {
    file: Location,
    json: &'j str,
    lines: Lines,
    /// Of a key that is repeated, the first value.
    members: BTreeMap<String, &'j RawValue>,
    repeated_keys: Vec<TextDeviation>,
}

impl<'j> Document<'j> {
    fn open(file: Location, json: &'j str) -> Result<Document<'j>> {
        let start = file.at_line(1);
        if !json.trim_start().starts_with('{') {
            let found = if json.trim().is_empty() {
                "the file is empty"
            } else {
                "the file does not start with `{`"
            };
            return Err(refuse(
                &start,
                format!("{found}; expected RabbitMQ definitions in JSON"),
            ));
        }
        let Members(members) = serde_json::from_str(json).map_err(|error| {
            refuse(
                &file.at_line(error.line()),
                format!("not valid JSON: {error}"),
            )
        })?;

        let mut document = Document {
            file,
            json,
            lines: Lines::of(json),
            members: BTreeMap::new(),
            repeated_keys: Vec::new(),
        };
        for (key, value) in members {
            document.add_member(key, value);
        }
        let is_known =
            |key: &String| Section::is_named(key) || OTHER_KNOWN_KEYS.contains(&key.as_str());
        if !document.members.is_empty() && !document.members.keys().any(is_known) {
            let why =
                "not a RabbitMQ definitions file: it has no `exchanges`, `queues` or `bindings`";
            return Err(refuse(&start, why));
        }
        Ok(document)
    }

    fn add_member(&mut self, key: String, value: &'j RawValue) {
        match self.members.get(&key) {
            None => {
                self.members.insert(key, value);
            }
            // People repeat keys that the import does not know, such as `//`, as comments.
            Some(first) if first.get() == value.get() || !Section::is_named(&key) => {}
            Some(_) => self.repeated_keys.push(TextDeviation {
                location: self.location_of(value),
                kind: TextDeviationKind::KeyRepeated(key),
            }),
        }
    }

    fn null_sections(&self, sections: &[&'static str]) -> Vec<TextDeviation> {
        let mut deviations = Vec::new();
        for &name in sections {
            if let Some(value) = self.members.get(name)
                && value.get() == "null"
            {
                deviations.push(TextDeviation {
                    location: self.location_of(value),
                    kind: TextDeviationKind::NullSection(name),
                });
            }
        }
        deviations
    }

    /// Adds each entry of `section` to `vhosts`, or what is wrong with it to `problems`.
    fn read_section(
        &self,
        section: Section,
        vhosts: &mut Vhosts,
        problems: &mut Vec<String>,
    ) -> Result<()> {
        for text in self.entries(section)? {
            let location = self.location_of(text);
            let added =
                Entry::parse(text, location.clone()).and_then(|entry| vhosts.add(section, entry));
            if let Err(why) = added {
                problems.push(format!(
                    "{location}: this entry of `{}` {why}",
                    section.name()
                ));
            }
            if problems.len() == MAX_PROBLEMS {
                problems.push(format!("stopped after {MAX_PROBLEMS} problems"));
                return Err(error::bad_input(problems.join("\n")));
            }
        }
        Ok(())
    }

    /// A section that is absent or null has none.
    fn entries(&self, section: Section) -> Result<Vec<&'j RawValue>> {
        let name = section.name();
        let Some(list) = self.members.get(name) else {
            return Ok(Vec::new());
        };
        let entries = serde_json::from_str::<Option<Vec<&RawValue>>>(list.get())
            .map_err(|_| refuse(&self.location_of(list), format!("`{name}` must be a list")))?
            .unwrap_or_default();
        if entries.len() > MAX_OBJECTS {
            return Err(refuse(
                &self.location_of(list),
                format!("more than the limit of {MAX_OBJECTS} {name}"),
            ));
        }
        Ok(entries)
    }

    fn users(&self) -> Users {
        let mut users = Users {
            has_permission_list: self.members.contains_key("permissions"),
            ..Users::default()
        };
        for entry in self.entries_of_access("users") {
            match entry
                .and_then(|mut entry| access::user(&mut entry).ok_or(entry.location().clone()))
            {
                Ok(user) => users.listed.push(user),
                Err(location) => users.unread.push(location),
            }
        }
        users
    }

    fn read_permissions(&self, definitions: &mut Definitions) {
        for section in ["permissions", "topic_permissions"] {
            for entry in self.entries_of_access(section) {
                definitions.users.have_permissions |= section == "permissions";
                let added = entry.and_then(|mut entry| {
                    access::add_permission(definitions, section, &mut entry)
                        .ok_or(entry.location().clone())
                });
                if let Err(location) = added {
                    definitions.users.unread.push(location);
                }
            }
        }
    }

    /// The entries of a list of users or permissions, or the place of what is no entry.
    fn entries_of_access(&self, section: &str) -> Vec<Result<Entry, Location>> {
        let Some(list) = self.members.get(section) else {
            return Vec::new();
        };
        let Ok(texts) = serde_json::from_str::<Option<Vec<&RawValue>>>(list.get()) else {
            return vec![Err(self.location_of(list))];
        };
        let entry =
            |text| Entry::parse(text, self.location_of(text)).or(Err(self.location_of(text)));
        texts.into_iter().flatten().map(entry).collect()
    }

    /// A single-vhost export keeps the vhost's settings here.
    fn metadata(&self) -> Option<Value> {
        Some(
            fields::parse(self.members.get("metadata")?.get())
                .ok()?
                .value,
        )
    }

    fn location_of(&self, value: &RawValue) -> Location {
        self.file.at_line(self.line_of(value))
    }

    /// A raw value is a slice of the file's text, so its address gives its offset.
    fn line_of(&self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.json.as_ptr().addr();
        self.lines.at(offset)
    }
}
