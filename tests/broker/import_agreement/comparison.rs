//! Holds routeproof's reading of a file against what the broker imported.

use super::{
    node::{Imported, KINDS, Listing},
    reading::{Reading, is_race, is_refusal},
};
use crate::support::items;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug)]
pub enum Outcome {
    /// Both have the same objects, and choose the same policy for each.
    SameObjects,
    /// The same, but for some object routeproof only names the policies of which one applies.
    PolicyLeftOpen,
    BothRefuse,
    /// The broker takes a file that routeproof ends at, with exit 2.
    Declined,
    /// Routeproof reports two declarations of which it cannot know which stands.
    Race,
    Disagreement(String),
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Outcome::SameObjects => "same objects",
            Outcome::PolicyLeftOpen => "same objects, policy left open",
            Outcome::BothRefuse => "both refuse",
            Outcome::Declined => "declined with exit 2",
            Outcome::Race => "conflicting declarations",
            Outcome::Disagreement(_) => "disagreements",
        }
    }
}

pub fn compare(reading: &Reading, imported: &Imported) -> Outcome {
    let Reading::Read { findings, objects } = reading else {
        return match imported {
            Imported::Refused(_) => Outcome::BothRefuse,
            Imported::Taken(_) | Imported::Unreadable => Outcome::Declined,
        };
    };
    if findings.iter().any(is_race) {
        return Outcome::Race;
    }
    match (
        findings.iter().find(|finding| is_refusal(finding)),
        imported,
    ) {
        (Some(_), Imported::Refused(_)) => Outcome::BothRefuse,
        (Some(refusal), _) => {
            Outcome::Disagreement(format!("only we refuse: {}", refusal["message"]))
        }
        (None, Imported::Refused(why)) => {
            Outcome::Disagreement(format!("only the broker refuses: {why}"))
        }
        (None, Imported::Unreadable) => {
            Outcome::Disagreement("the broker cannot list what it took".into())
        }
        (None, Imported::Taken(listing)) => compare_objects(objects, listing),
    }
}

fn compare_objects(expected: &[Value], listing: &Listing) -> Outcome {
    let of_kind = |kind: &str| -> Vec<&Value> {
        let lines = expected.iter().filter(|line| line["kind"] == kind);
        lines.map(|line| &line["object"]).collect()
    };
    let mut differences = Vec::new();
    for kind in KINDS {
        let mut ours = declarations(kind, of_kind(kind).into_iter().cloned());
        if kind == "bindings" {
            let keyless = of_kind("keyless-bindings")
                .into_iter()
                .filter(|binding| binding["source"] != "");
            ours.extend(declarations(kind, keyless.map(without_key)));
        }
        let theirs = declarations(
            kind,
            listing[kind]
                .iter()
                .map(|listed| as_read(kind, listed, listing)),
        );
        if ours != theirs {
            differences.push(format!(
                "{kind}: only ours {:?}, only theirs {:?}",
                &ours - &theirs,
                &theirs - &ours
            ));
        }
    }

    let mut is_policy_left_open = false;
    // The API does not show the operator policy of an exchange, where none has any effect.
    for (kind, field) in [
        ("exchanges", "policy"),
        ("queues", "policy"),
        ("queues", "operator_policy"),
    ] {
        for ours in of_kind(kind) {
            let Some(theirs) = listing[kind]
                .iter()
                .find(|listed| listed["name"] == ours["name"])
            else {
                continue;
            };
            // Before 4.2 the API names an operator policy only in statistics, which lag by seconds.
            if field == "operator_policy" && theirs.get(field).is_none() {
                continue;
            }
            let possible = possible_policies(&ours[field]);
            is_policy_left_open |= possible.len() > 1;
            if !possible.contains(&theirs[field]) {
                differences.push(format!(
                    "the {field} of {} is {}, not of {possible:?}",
                    ours["name"], theirs[field]
                ));
            }
        }
    }
    if !differences.is_empty() {
        Outcome::Disagreement(differences.join("; "))
    } else if is_policy_left_open {
        Outcome::PolicyLeftOpen
    } else {
        Outcome::SameObjects
    }
}

/// The names of the policies that may apply, and null if perhaps none does.
fn possible_policies(selection: &Value) -> Vec<Value> {
    let mut possible = items(&selection["winners"]).to_vec();
    if possible.is_empty() {
        possible.push(Value::Null);
    }
    possible.extend_from_slice(items(&selection["unreadable"]));
    possible
}

/// The fields that a file can set, as one text for each object. Of a name the last one stands.
fn declarations(kind: &str, objects: impl Iterator<Item = Value>) -> BTreeSet<String> {
    let fields: &[&str] = match kind {
        "exchanges" => &[
            "name",
            "type",
            "durable",
            "auto_delete",
            "internal",
            "arguments",
        ],
        "queues" => &["name", "durable", "auto_delete", "arguments"],
        "bindings" => &[
            "source",
            "destination",
            "destination_type",
            "routing_key",
            "arguments",
        ],
        _ => &["name", "pattern", "apply-to", "priority", "definition"],
    };
    let mut by_name = BTreeMap::new();
    for object in objects {
        let values: Value = fields.iter().map(|field| object[field].clone()).collect();
        // The API cannot tell an empty table from an empty list.
        let text = values.to_string().replace("{}", "[]");
        let name = object["name"].as_str().unwrap_or(&text).to_owned();
        by_name.insert(name, text);
    }
    by_name.into_values().collect()
}

fn without_key(binding: &Value) -> Value {
    let mut binding = binding.clone();
    binding["routing_key"] = Value::Null;
    binding
}

/// An object of the API, with what it shows as null or `undefined` replaced by how that behaves.
fn as_read(kind: &str, listed: &Value, listing: &Listing) -> Value {
    let mut object = listed.clone();
    match kind {
        "exchanges" => {
            object["durable"] = json!(listed["durable"] != false);
            object["auto_delete"] = json!(listed["auto_delete"] == true);
            object["internal"] = json!(listed["internal"] == true);
        }
        "queues" => object["arguments"]["x-queue-type"] = listed["type"].clone(),
        "bindings" if listed["routing_key"].is_null() || listed["routing_key"] == "undefined" => {
            let source = listing["exchanges"]
                .iter()
                .find(|exchange| exchange["name"] == listed["source"]);
            let ignores_keys = source
                .is_some_and(|source| source["type"] == "fanout" || source["type"] == "headers");
            object["routing_key"] = if ignores_keys { json!("") } else { Value::Null };
        }
        _ => {}
    }
    object
}
