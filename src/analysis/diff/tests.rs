use super::*;
use crate::{
    contract::Message,
    model::{
        journey::Hop,
        test_topologies::{
            random_binding, random_definitions, random_exchange, random_queue, topology,
        },
    },
    rabbitmq::Action,
};
use serde_json::{Value, json};

fn mutate(random: &mut fastrand::Rng, definitions: &mut Value) {
    let position = random.usize(..3);
    match random.u8(..12) {
        0..=2 => definitions["bindings"]
            .as_array_mut()
            .unwrap()
            .push(random_binding(random)),
        3..=5 => drop(definitions["bindings"].as_array_mut().unwrap().pop()),
        6 | 7 => {
            let name = definitions["exchanges"][position]["name"].clone();
            definitions["exchanges"][position] = random_exchange(random, name.as_str().unwrap());
        }
        8..=10 => {
            let name = definitions["queues"][position]["name"].clone();
            definitions["queues"][position] = random_queue(random, name.as_str().unwrap());
        }
        _ => {
            definitions[if random.bool() { "queues" } else { "exchanges" }][position]["name"] =
                "gone".into()
        }
    }
    random.shuffle(definitions["bindings"].as_array_mut().unwrap());
}

/// Every key of up to three words and every queue's name, with every set of headers, on every exchange.
fn all_messages() -> Vec<Message> {
    let mut keys = vec![String::new(), "q".into(), "r".into(), "gone".into()];
    for length in 1..=3 {
        let key = |n: usize| {
            (0..length)
                .map(|i| ["a", "b", "c"][n / 3_usize.pow(i) % 3])
                .collect::<Vec<_>>()
                .join(".")
        };
        keys.extend((0..3_usize.pow(length)).map(key));
    }
    let mut messages = Vec::new();
    for (exchange, key) in ["", "x0", "x1", "x2", "x3", "gone"]
        .iter()
        .flat_map(|x| keys.iter().map(move |k| (x, k)))
    {
        for (h, i) in (0..9).map(|n| (n / 3, n % 3)) {
            let headers = [("h", h), ("i", i)]
                .into_iter()
                .filter(|(_, value)| *value > 0);
            let headers = headers
                .map(|(name, value)| (name.to_owned(), value.into()))
                .collect();
            messages.push(Message {
                headers,
                ..Message::new(exchange, key)
            });
        }
    }
    messages
}

/// Adds each queue that gets more on one side, in this hop or up to `depth` steps after hops that agree.
fn brute_force<'a>(
    models: &[Model<'a>; 2],
    hops: [&Hop<'a>; 2],
    depth: usize,
    found: &mut BTreeSet<(usize, String)>,
) {
    let queues = [OLD, NEW].map(|side| models[side].predicted_hop(hops[side]).queues());
    for side in [OLD, NEW] {
        found.extend(
            queues[side]
                .iter()
                .filter(|q| !queues[1 - side].contains(q))
                .map(|q| (side, q.clone())),
        );
    }
    if depth == 0
        || queues[OLD] != queues[NEW]
        || queues[OLD].windows(2).any(|pair| pair[0] == pair[1])
    {
        return;
    }
    for (name, action) in queues[OLD]
        .iter()
        .flat_map(|name| [(name, Action::Reject), (name, Action::Expire)])
    {
        let next = [OLD, NEW].map(|side| {
            let (queue, envelope) = hops[side]
                .copies
                .iter()
                .find(|(q, _)| models[side].queues[*q].name == name)
                .unwrap();
            models[side].depart(*queue, envelope, action, None)
        });
        if next[OLD].fate == next[NEW].fate {
            brute_force(models, next.each_ref(), depth - 1, found);
        } else {
            found.insert((usize::from(next[NEW].fate == Fate::Stayed), name.clone()));
        }
    }
}

/// `DIFF_ROUNDS=20000` runs it for longer.
#[test]
fn no_change_is_missed_and_no_example_is_false() {
    let rounds = std::env::var("DIFF_ROUNDS").map_or(120, |rounds| rounds.parse().unwrap());
    let (messages, mut changed, mut incomplete) = (all_messages(), 0, 0);
    for seed in 0..rounds {
        let random = &mut fastrand::Rng::with_seed(seed);
        let before = random_definitions(random);
        let mut after = before.clone();
        (0..random.u8(1..3)).for_each(|_| mutate(random, &mut after));
        let topologies = [topology(&before), topology(&after)];
        let models = topologies
            .each_ref()
            .map(|topology| Model::new(topology, Series::DEFAULT));
        let comparison = compare(&topologies[OLD], &topologies[NEW], Series::DEFAULT);
        let context = format!("seed {seed}\n{before}\n{after}");
        let is_complete = comparison
            .left_out
            .iter()
            .all(|gap| gap.contains("refuses"));
        incomplete += u64::from(!is_complete);

        let mut reported = BTreeSet::new();
        for example in comparison
            .changes
            .iter()
            .flat_map(|change| &change.examples)
        {
            assert!(
                example.differs()
                    && example.cases[OLD]
                        .actions()
                        .eq(example.cases[NEW].actions()),
                "{context}"
            );
            for (side, case) in example.cases.iter().enumerate() {
                let prediction = models[side].predict(case);
                let last = prediction.hops.last().unwrap();
                assert_eq!(
                    (prediction.outcome, last.fate),
                    (case.outcome, example.fates[side]),
                    "{context}"
                );
                assert!(
                    last.fate == Fate::Stayed || last.queues() == example.queues(side),
                    "{context}"
                );
                reported.extend(
                    example
                        .only(side)
                        .into_iter()
                        .map(|queue| (side, queue.to_owned())),
                );
            }
        }
        let (mut found, mut outcomes_differ) = (BTreeSet::new(), false);
        for message in &messages {
            let journeys = models
                .each_ref()
                .map(|model| model.travel(message, [], None));
            outcomes_differ |= journeys[OLD].outcome != journeys[NEW].outcome;
            brute_force(
                &models,
                journeys.each_ref().map(|journey| &journey.hops[0]),
                3,
                &mut found,
            );
        }
        assert!(
            !is_complete || found.is_subset(&reported),
            "missed {:?} in {context}",
            found.difference(&reported)
        );
        assert!(
            !outcomes_differ || !comparison.changes.is_empty(),
            "{context}"
        );
        changed += u64::from(!comparison.changes.is_empty());
    }
    assert!(
        changed > rounds / 2 && changed < rounds && incomplete <= rounds / 50,
        "{changed} changed, {incomplete} incomplete"
    );
}

fn topic(keys: &[String]) -> Topology {
    let binding = |key| json!({"source": "amq.topic", "destination": "q", "routing_key": key});
    topology(
        &json!({"queues": [{"name": "q"}], "bindings": keys.iter().map(binding).collect::<Value>()}),
    )
}

#[test]
fn patterns_are_compared_by_the_keys_that_they_match() {
    for (old, new, lost) in [
        ("a.#", "a a.*.#", None),
        ("#.*", "*.#", None),
        ("#", " * *.*.#", None),
        (
            "a.#",
            "a a.* a.*.* a.*.*.* a.*.*.*.*.*.#",
            Some("a.any.any.any.any"),
        ),
        ("#", "*.#", Some("")),
        ("#.a.#", "a.# #.a", Some("any.a.any")),
    ] {
        let [old, new] =
            [old, new].map(|keys| topic(&keys.split(' ').map(str::to_owned).collect::<Vec<_>>()));
        let comparison = compare(&old, &new, Series::DEFAULT);
        assert_eq!(comparison.left_out, [""; 0]);
        assert_eq!(
            comparison
                .changes
                .first()
                .map(|change| change.examples[0].cases[OLD].message.key.as_str()),
            lost
        );
    }
}

#[test]
fn a_search_that_runs_out_of_budget_says_so() {
    let comparison = compare(
        &topic(&["#".into(), "#.a.".repeat(40) + "b"]),
        &topic(&["#".into()]),
        Series::DEFAULT,
    );
    assert!(comparison.changes.is_empty());
    assert!(
        comparison.left_out[0].contains("ran out of budget at exchange amq.topic"),
        "{:?}",
        comparison.left_out
    );
}
