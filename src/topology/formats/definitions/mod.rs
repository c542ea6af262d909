//! Reads definitions JSON: whole-broker exports, single-vhost exports and hand-written files.
//!
//! No message quotes the file, since it may hold passwords.

mod entry;
mod lenient;
mod members;
mod vhosts;

use crate::{
    error,
    source::{self, Lines, Location},
    topology::{Definitions, Vars},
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

/// Every bad entry is reported at once, by line. `source` is the name to show for the file.
pub fn parse(source: &str, bytes: Vec<u8>, vars: &Vars) -> Result<Definitions> {
    let file = Location::of_file(source);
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
    if !problems.is_empty() {
        return Err(error::bad_input(problems.join("\n")));
    }
    Ok(Definitions {
        source: source.to_owned(),
        vhosts: vhosts.finish(source, document.metadata().as_ref()),
        contract: None,
        not_json: strict.not_json,
        unfilled: strict.unfilled.into_iter().collect(),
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
    members: BTreeMap<String, &'j RawValue>,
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
        };
        for (key, value) in members {
            if document.members.contains_key(&key) && Section::is_named(&key) {
                let why = format!("`{key}` appears twice, so one list would be lost");
                return Err(refuse(&document.location_of(value), why));
            }
            document.members.insert(key, value);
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
        serde_json::from_str(self.members.get("metadata")?.get()).ok()
    }

    /// A raw value is a slice of the file's text, so its address gives its offset.
    fn location_of(&self, value: &RawValue) -> Location {
        let offset = value.get().as_ptr().addr() - self.json.as_ptr().addr();
        self.file.at_line(self.lines.at(offset))
    }
}
