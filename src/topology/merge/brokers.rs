//! Chooses one broker, where the sources name several cluster references or provider aliases.

use crate::{error, topology::Definitions};
use anyhow::Result;
use std::collections::BTreeMap;

/// The parts that name the chosen broker, or none.
pub fn keep_one(mut parts: Vec<Definitions>, wanted: Option<&str>) -> Result<Vec<Definitions>> {
    let mut first_files = BTreeMap::new();
    for part in &parts {
        if let Some(broker) = &part.broker {
            let file = part.files.first().unwrap_or(&part.source);
            first_files.entry(broker.clone()).or_insert(file.clone());
        }
    }
    let chosen = match wanted {
        // The same flag serves both sides of a diff, of which one may name no broker.
        _ if first_files.is_empty() => return Ok(parts),
        None if first_files.len() == 1 => return Ok(parts),
        None => return Err(choose(&first_files, "the sources are for several brokers")),
        Some(wanted) => find(&first_files, wanted)?,
    };
    parts.retain(|part| part.broker.as_ref().is_none_or(|broker| broker == chosen));
    Ok(parts)
}

/// `prod` stands for `messaging/prod` or `rabbitmq.prod`, if for nothing else. A broker's name has a
/// namespace only where two need one, so `messaging/prod` stands for `prod` too.
fn find<'a>(first_files: &'a BTreeMap<String, String>, wanted: &str) -> Result<&'a String> {
    let without_namespace = wanted.split_once('/').map_or(wanted, |(_, name)| name);
    for name in [wanted, without_namespace] {
        if let Some((name, _)) = first_files.get_key_value(name) {
            return Ok(name);
        }
    }
    let ends_in_wanted = |name: &&String| {
        name.strip_suffix(wanted)
            .is_some_and(|start| start.ends_with(['/', '.']))
    };
    match first_files
        .keys()
        .filter(ends_in_wanted)
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        _ => Err(choose(
            first_files,
            &format!("no one broker of the sources is named {wanted}"),
        )),
    }
}

fn choose(first_files: &BTreeMap<String, String>, why: &str) -> anyhow::Error {
    let mut message = format!("{why}. Choose one:");
    for (name, file) in first_files {
        message += &format!("\n  --broker {name}   as in {file}");
    }
    error::bad_input(message)
}
