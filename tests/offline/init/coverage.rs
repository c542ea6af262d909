//! Coverage counts what a case would notice, and no more.

use super::*;
use fastrand::Rng;

const NO_NEGATIVE_CONTROL: &str = "no negative control";

const EXCHANGES: [&str; 4] = ["w", "x", "y", "z"];
const QUEUES: [&str; 4] = ["a", "b", "c", "d"];

fn write_contract(folder: &Folder, cases: &[Value]) {
    let contract = json!({"definitions": "definitions.json", "case": cases});
    folder.write("routes.toml", toml::to_string(&contract).unwrap());
}

/// One message to `x`, which passes it to `a` and `b`, or else to its alternate and so to `c`.
fn contract_expecting(key: &str, mut expected: Value) -> Folder {
    let mut x = exchange("x", "direct");
    x["arguments"] = json!({"alternate-exchange": "rest"});
    let definitions = json!({
        "exchanges": [x, exchange("rest", "fanout")],
        "queues": QUEUES.map(queue),
        "bindings": [binding("x", "a", "k"), binding("x", "b", "k"), binding("rest", "c", "")],
    });
    let folder = Folder::empty();
    folder.write("definitions.json", definitions);
    expected["name"] = json!("case");
    expected["exchange"] = json!("x");
    expected["key"] = json!(key);
    write_contract(&folder, &[expected]);
    folder
}

#[test]
fn a_case_guards_only_the_ways_to_queues_that_it_names() {
    for (expected, guarded) in [
        (json!({"queues": ["a", "b"]}), 2),
        (json!({"reaches": ["a"]}), 1),
        (json!({"one_of": ["a", "d"]}), 1),
        (json!({"never": ["c"]}), 0),
    ] {
        let folder = contract_expecting("k", expected.clone());
        assert_eq!(unnoticed(&folder).len(), 4 - guarded, "{expected}");
    }
}

#[test]
fn a_negative_control_must_notice_that_its_message_matches_a_binding() {
    for (key, expected, is_control) in [
        ("other", json!({"queues": ["c"]}), true),
        ("other", json!({"reaches": ["c"]}), true),
        ("k", json!({"never": ["d"]}), false),
        ("k", json!({"one_of": ["a", "d"]}), false),
    ] {
        let folder = contract_expecting(key, expected.clone());
        let warnings = folder.run("check --offline").exits(0).stderr;
        let is_missed = warnings.contains(NO_NEGATIVE_CONTROL);
        assert_eq!(is_missed, !is_control, "{expected}");
    }
}

fn pick(random: &mut Rng, names: &[&'static str]) -> &'static str {
    names[random.usize(..names.len())]
}

fn random_topology(random: &mut Rng) -> Value {
    let mut definitions = json!({"exchanges": [], "queues": [], "bindings": []});
    for name in EXCHANGES {
        let kind = pick(random, &["direct", "direct", "fanout", "x-random"]);
        let mut exchange = exchange(name, kind);
        let alternate = pick(random, &EXCHANGES);
        if alternate != name && random.u8(..3) == 0 {
            exchange["arguments"] = json!({"alternate-exchange": alternate});
        }
        push(&mut definitions["exchanges"], exchange);
    }
    for name in QUEUES {
        let mut arguments = json!({});
        if random.bool() {
            arguments["x-dead-letter-exchange"] = json!(pick(random, &EXCHANGES));
        }
        if random.u8(..5) == 0 {
            arguments["x-message-ttl"] = json!(0);
        }
        push(&mut definitions["queues"], queue_with(name, arguments));
    }
    for _ in 0..8 {
        let source = pick(random, &EXCHANGES);
        let key = pick(random, &["k", "k", "l"]);
        let new = if random.u8(..3) == 0 {
            exchange_binding(source, pick(random, &EXCHANGES), key)
        } else {
            binding(source, pick(random, &QUEUES), key)
        };
        if !items(&definitions["bindings"]).contains(&new) {
            push(&mut definitions["bindings"], new);
        }
    }
    definitions
}

/// Mostly turns `queues` into a `reaches` with some of them, and perhaps adds a `never`.
fn weaken(hop: &mut Value, random: &mut Rng) {
    if hop.get("queues").is_none() || random.u8(..4) == 0 {
        return;
    }
    let other = json!(pick(random, &QUEUES));
    let is_named = |key| {
        hop.get(key)
            .is_some_and(|names| items(names).contains(&other))
    };
    if !is_named("queues") && !is_named("one_of") {
        hop["never"] = json!([other]);
    }
    let mut queues = hop.as_object_mut().unwrap().remove("queues").unwrap();
    queues.as_array_mut().unwrap().retain(|_| random.bool());
    hop["reaches"] = queues;
}

/// The topology once for each route, without that route.
fn without_each_route(definitions: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    for position in 0..items(&definitions["bindings"]).len() {
        let mut smaller = definitions.clone();
        smaller["bindings"].as_array_mut().unwrap().remove(position);
        all.push(smaller);
    }
    for (section, route) in [
        ("exchanges", "alternate-exchange"),
        ("queues", "x-dead-letter-exchange"),
    ] {
        for (position, object) in items(&definitions[section]).iter().enumerate() {
            if object["arguments"].get(route).is_some() {
                let mut smaller = definitions.clone();
                let arguments = smaller[section][position]["arguments"].as_object_mut();
                arguments.unwrap().remove(route);
                all.push(smaller);
            }
        }
    }
    all
}

#[test]
fn coverage_is_what_removing_each_route_shows() {
    let mut random = Rng::with_seed(1);
    for _ in 0..40 {
        let definitions = random_topology(&mut random);
        let folder = drafted(&definitions);
        let mut cases = items(&draft_in(&folder, "routes.toml")["case"]).to_vec();
        random.shuffle(&mut cases);
        cases.truncate(3);
        for case in &mut cases {
            weaken(case, &mut random);
            let steps = case.get_mut("then").and_then(Value::as_array_mut);
            for step in steps.into_iter().flatten() {
                weaken(step, &mut random);
            }
        }
        write_contract(&folder, &cases);

        let reported = unnoticed(&folder);
        let mut passes = 0;
        for smaller in without_each_route(&definitions) {
            folder.write("definitions.json", smaller);
            passes += usize::from(folder.run("check --offline").code == Some(0));
        }
        let contract = folder.read("routes.toml");
        assert_eq!(
            reported.len(),
            passes,
            "{reported:?}\n{definitions}\n{contract}"
        );
    }
}
