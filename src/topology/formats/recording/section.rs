//! Reads what stands under the key `routeproof`, and refuses it if it is damaged or newer.

use super::{FORMAT_VERSION, KEY};
use crate::{
    error,
    source::Location,
    topology::{
        Definitions, Need, ObjectKey, Table,
        recorded::{ConsumedQueue, RecordedPublish},
    },
};
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::{collections::BTreeMap, fmt::Display};

type LocationOf<'a> = &'a dyn Fn(&RawValue) -> Location;

pub struct Section {
    pub is_complete: bool,
    publishes: Vec<InVhost<RecordedPublish>>,
    consumed: Vec<InVhost<ConsumedQueue>>,
    needs: Vec<InVhost<Need>>,
}

struct InVhost<T> {
    /// `None` if the entry names none.
    vhost: Option<String>,
    item: T,
}

/// A JSON object of the section. Fields that nobody asks for are ignored.
struct Fields<'j> {
    members: BTreeMap<String, &'j RawValue>,
    /// How a message refers to the object.
    description: String,
    location: Location,
}

impl Section {
    pub fn read(text: &RawValue, location_of: LocationOf) -> Result<Section> {
        let fields = Fields::parse(text, format!("`{KEY}`"), location_of(text))?;
        require_known_version(&fields)?;
        Ok(Section {
            is_complete: fields.required("complete", "true or false")?,
            publishes: fields.entries("publishes", location_of, publish)?,
            consumed: fields.entries("consumed", location_of, consumed_queue)?,
            needs: fields.entries("needs", location_of, need)?,
        })
    }

    /// The first vhost that an entry names.
    pub fn first_vhost(&self) -> Option<&str> {
        let of_publishes = self.publishes.iter().map(|entry| &entry.vhost);
        of_publishes
            .chain(self.consumed.iter().map(|entry| &entry.vhost))
            .chain(self.needs.iter().map(|entry| &entry.vhost))
            .find_map(Option::as_deref)
    }

    /// Entries that name no vhost go to `usual_vhost`.
    pub fn add_to(self, definitions: &mut Definitions, usual_vhost: &str) {
        for InVhost { vhost, item } in self.publishes {
            let topology = definitions.vhost_mut(vhost.as_deref().unwrap_or(usual_vhost));
            topology.recorded.publishes.push(item);
        }
        for InVhost { vhost, item } in self.consumed {
            let topology = definitions.vhost_mut(vhost.as_deref().unwrap_or(usual_vhost));
            topology.recorded.consumed.push(item);
        }
        for InVhost { vhost, item } in self.needs {
            let topology = definitions.vhost_mut(vhost.as_deref().unwrap_or(usual_vhost));
            topology.needs.push(item);
        }
    }
}

fn require_known_version(fields: &Fields) -> Result<()> {
    match fields.required::<u64>("format_version", "a whole number")? {
        0 => Err(fields.damaged("has the `format_version` 0, and the first is 1")),
        1..=FORMAT_VERSION => Ok(()),
        newer => Err(error::bad_input(format!(
            "{}: this recording has format version {newer}, which is newer than this routeproof \
             reads (version {FORMAT_VERSION}). Upgrade routeproof",
            fields.location
        ))),
    }
}

fn publish(fields: &Fields) -> Result<RecordedPublish> {
    let key: String = fields.required("key", "a string")?;
    let words_with_ids: Vec<usize> = fields
        .optional("words_with_ids", "a list of positions")?
        .unwrap_or_default();
    let word_count = key.split('.').count();
    if words_with_ids.iter().any(|&word| word >= word_count) {
        return Err(fields.damaged("has a position in `words_with_ids` that its key lacks"));
    }

    let all_headers: Table = fields.optional("headers", "an object")?.unwrap_or_default();
    let void_headers: Vec<String> = fields
        .optional("void_headers", "a list of names")?
        .unwrap_or_default();
    let mut headers = Table::new();
    let mut headers_not_kept = Vec::new();
    for (name, value) in all_headers {
        if value.is_null() && !void_headers.contains(&name) {
            headers_not_kept.push(name);
        } else {
            headers.insert(name, value);
        }
    }
    Ok(RecordedPublish {
        exchange: fields.required("exchange", "a string")?,
        key,
        words_with_ids,
        headers,
        headers_not_kept,
        location: fields.location.clone(),
    })
}

fn consumed_queue(fields: &Fields) -> Result<ConsumedQueue> {
    Ok(ConsumedQueue {
        queue: fields.required("queue", "a string")?,
        location: fields.location.clone(),
    })
}

fn need(fields: &Fields) -> Result<Need> {
    let exchange = fields.optional("exchange", "a string")?;
    let queue = fields.optional("queue", "a string")?;
    let object = match (exchange, queue) {
        (Some(name), None) => ObjectKey::Exchange(name),
        (None, Some(name)) => ObjectKey::Queue(name),
        _ => return Err(fields.damaged("needs either `exchange` or `queue`")),
    };
    Ok(Need {
        object,
        location: fields.location.clone(),
    })
}

impl<'j> Fields<'j> {
    fn parse(text: &'j RawValue, description: String, location: Location) -> Result<Fields<'j>> {
        let mut fields = Fields {
            members: BTreeMap::new(),
            description,
            location,
        };
        fields.members =
            serde_json::from_str(text.get()).map_err(|_| fields.damaged("must be an object"))?;
        Ok(fields)
    }

    /// `wanted` says in words what `T` is.
    fn optional<T: DeserializeOwned>(&self, name: &str, wanted: &str) -> Result<Option<T>> {
        let Some(text) = self.members.get(name) else {
            return Ok(None);
        };
        serde_json::from_str(text.get())
            .map_err(|_| self.damaged(format!("needs {wanted} for `{name}`")))
    }

    fn required<T: DeserializeOwned>(&self, name: &str, wanted: &str) -> Result<T> {
        self.optional(name, wanted)?
            .ok_or_else(|| self.damaged(format!("has no `{name}`")))
    }

    /// Reads each entry of the list `name`. A list that is absent has none.
    fn entries<T>(
        &self,
        name: &str,
        location_of: LocationOf,
        read: fn(&Fields) -> Result<T>,
    ) -> Result<Vec<InVhost<T>>> {
        let Some(list) = self.members.get(name) else {
            return Ok(Vec::new());
        };
        let texts: Vec<&RawValue> = serde_json::from_str(list.get())
            .map_err(|_| self.damaged(format!("needs a list for `{name}`")))?;
        let mut entries = Vec::with_capacity(texts.len());
        for text in texts {
            let description = format!("this entry of `{name}`");
            let fields = Fields::parse(text, description, location_of(text))?;
            entries.push(InVhost {
                vhost: fields.optional("vhost", "a string")?,
                item: read(&fields)?,
            });
        }
        Ok(entries)
    }

    fn damaged(&self, why: impl Display) -> anyhow::Error {
        error::bad_input(format!(
            "{}: the recording is damaged: {} {why}. Record it again",
            self.location, self.description
        ))
    }
}
