//! Making the edits that a report suggests leaves no finding.

use super::*;

/// Makes one entry of a finding's `edits`.
fn make(definitions: &mut Value, edit: &Value) {
    let (kind, name) = edit["object"].as_str().unwrap().split_once(' ').unwrap();
    let (section, settings) = match kind {
        "queue" => ("queues", "arguments"),
        "exchange" => ("exchanges", "arguments"),
        _ => ("policies", "definition"),
    };
    if edit["do"] == "sort-bindings" {
        let bindings = definitions["bindings"].as_array_mut().unwrap();
        bindings.sort_by_key(|binding| binding["destination"].to_string());
        return;
    }
    let objects = definitions[section].as_array_mut().unwrap();
    let position = objects
        .iter()
        .position(|object| object["name"] == name)
        .unwrap();
    let key = edit["key"].as_str().unwrap_or_default();
    let value = edit["value"].clone();
    match edit["do"].as_str().unwrap() {
        "set" => objects[position][settings][key] = value,
        "set-field" => objects[position][key] = value,
        "unset" => {
            objects[position][settings]
                .as_object_mut()
                .unwrap()
                .remove(key);
        }
        "remove" => {
            objects.remove(position);
        }
        "copy" => {
            let mut copy = objects[position].clone();
            copy["name"] = format!("{name}-{}", value.as_str().unwrap()).into();
            copy[key] = value;
            objects.push(copy);
        }
        other => panic!("unknown edit {other}"),
    }
}

/// Gives the definitions with the edits made.
#[track_caller]
pub fn assert_edits_mend(definitions: &Value, from: &str, to: &str) -> Value {
    let report = moved(definitions, from, to).exits(26).json();
    let mut edited = definitions.clone();
    for finding in items(&report["findings"]) {
        for edit in items(&finding["edits"]) {
            make(&mut edited, edit);
        }
    }
    let folder = Folder::empty();
    folder.write("old.json", definitions);
    folder.write("new.json", &edited);
    folder
        .run(&format!(
            "diff old.json new.json --from {from} --to {to} --strict"
        ))
        .prints("No change predicted")
        .exits(0);
    edited
}

#[test]
fn the_edit_that_lifts_the_limit_is_itself_a_finding_on_3_13() {
    let definitions = json!({"queues": [quorum("q", json!({}))]});
    let edited = assert_edits_mend(&definitions, "3.13", "4.2");
    assert_eq!(edited["queues"][0]["arguments"]["x-delivery-limit"], -1);
    let report = moved(&edited, "3.13", "4.2").exits(26).json();
    assert_eq!(rules(&report["findings"]), [3]);
}

#[test]
fn a_policy_without_its_mirroring_keys_stays_away_from_quorum_queues() {
    let definition =
        json!({"ha-mode": "all", "message-ttl": 9, "alternate-exchange": "amq.fanout"});
    let definitions = json!({
        "exchanges": [exchange("qx", "direct")],
        "queues": [queue("q1", json!({})), quorum("q2", json!({"x-delivery-limit": 5}))],
        "bindings": [binding("amq.fanout", "q1", "")],
        "policies": [policy("ha", 0, definition)],
    });
    let edited = assert_edits_mend(&definitions, "3.13", "4.2");
    assert_eq!(edited["policies"][0]["apply-to"], "classic_queues");
    assert_eq!(edited["policies"][1]["apply-to"], "exchanges");
}

#[test]
fn a_policy_that_only_mirrors_is_removed_unless_it_outranks_another() {
    let mut definitions = json!({
        "queues": [queue("q", json!({}))],
        "policies": [policy("ha", 5, json!({"ha-mode": "all"}))],
    });
    let edited = assert_edits_mend(&definitions, "3.13", "4.1");
    assert_eq!(edited["policies"], json!([]));

    push(
        &mut definitions["policies"],
        policy("ttl", 0, json!({"message-ttl": 9})),
    );
    let edited = assert_edits_mend(&definitions, "3.13", "4.1");
    assert_eq!(items(&edited["policies"]).len(), 2);
}

#[test]
fn what_4_3_denies_is_mended() {
    let mut transient = queue("q1", json!({}));
    transient["durable"] = false.into();
    let arguments = json!({
        "x-queue-master-locator": "random", "x-queue-version": 1, "x-consumer-timeout": 9,
    });
    let definitions = json!({
        "queues": [transient, queue("q2", arguments)],
        "policies": [policy("p", 0, json!({"queue-master-locator": "min-masters", "max-length": 9}))],
    });
    let report = moved(&definitions, "4.2", "4.3").json();
    assert_eq!(rules(&report["refused"]), [31, 32, 33, 34, 35]);
    assert_edits_mend(&definitions, "4.2", "4.3");
}
