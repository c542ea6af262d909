//! Reads definitions JSON: whole-broker exports, single-vhost exports and hand-written files.
//!
//! No message quotes the file, since it may hold passwords.

mod bindings;
mod entry;
mod fields;
mod lenient;
mod members;
mod vhosts;

use crate::{
    error,
    source::{self, Encoding, Lines, Location},
    topology::{Definitions, TextDeviation, TextDeviationKind, Vars},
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

/// Keys that show a file to be definitions, even if it has no topology.
const OTHER_KNOWN_KEYS: [&str; 3] = ["rabbit_version", "rabbitmq_version", "users"];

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
    let mut deviations = Vec::from_iter(encoding_deviation(&bytes));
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
    deviations.extend(strict.not_json);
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
    Ok(Definitions {
        source: source.to_owned(),
        vhosts: topologies,
        contract: None,
        deviations,
        unfilled: strict.unfilled.into_iter().collect(),
    })
}

fn encoding_deviation(bytes: &[u8]) -> Option<TextDeviation> {
    let kind = match Encoding::of(bytes) {
        Encoding::Utf16LittleEndian | Encoding::Utf16BigEndian => TextDeviationKind::Utf16,
        _ if bytes.starts_with("\u{feff}".as_bytes()) => TextDeviationKind::ByteOrderMark,
        _ => return None,
    };
    Some(TextDeviation { line: 1, kind })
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
                line: self.line_of(value),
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
                    line: self.line_of(value),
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
