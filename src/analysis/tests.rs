use crate::{
    analysis::lint::{self, import_refusals},
    contract::Message,
    model::{Model, test_topologies::*},
    rabbitmq::{Action, Fate, Outcome, Series},
    topology::Topology,
};
use serde_json::{Value, json};

#[test]
fn every_recorded_publish_is_predicted_for_each_series() {
    let rows = rows("cases.jsonl");
    assert_eq!(rows.len(), 190);
    for row in rows {
        let (topology, publish) = (topology(&row["definitions"]), &row["publish"]);
        let message = Message {
            headers: publish["headers"].as_object().cloned().unwrap_or_default(),
            mandatory: publish["mandatory"] == true,
            ..Message::new(
                publish["exchange"].as_str().unwrap(),
                publish["routing_key"].as_str().unwrap(),
            )
        };
        for (version, observed) in row["observed"].as_object().unwrap() {
            let series = Series::of_version(version).unwrap();
            let explained = Model::new(&topology, series).explain(&message);
            let outcome = match explained.outcome {
                Some(Outcome::Confirmed) => "ack",
                Some(Outcome::Nacked) => "nack",
                Some(Outcome::ChannelError) => "channel_error",
                Some(other) => other.name(),
                None => "unpredictable",
            };
            assert_eq!(
                json!({"outcome": outcome, "queues": explained.queues}),
                *observed,
                "{} {version}",
                row["name"]
            );
            assert_eq!(
                import_refusals(&Model::new(&topology, series)).len(),
                0,
                "{} {version}",
                row["name"]
            );
        }
    }
}

#[test]
fn every_recorded_journey_is_predicted() {
    for row in rows("defects.jsonl") {
        let (topology, observed) = (topology(&row["definitions"]), &row["observed"]);
        let steps = observed["then"].as_array().unwrap();
        let action = |step| {
            Action::ALL
                .into_iter()
                .find_map(|a| Some((a, Value::get(step, a.name())?.as_str()?)))
        };
        let taken: Vec<_> = steps.iter().filter_map(action).collect();
        let case = case(
            observed["exchange"].as_str().unwrap(),
            observed["key"].as_str().unwrap(),
            &taken,
        );
        let prediction = Model::new(&topology, Series::DEFAULT).predict(&case);
        let expected: Value = [observed]
            .into_iter()
            .chain(steps)
            .map(|hop| hop["queues"].clone())
            .collect();
        assert_eq!(
            prediction.outcome.name(),
            observed["outcome"],
            "{}",
            row["name"]
        );
        assert_eq!(
            prediction
                .hops
                .iter()
                .map(|hop| hop.queues())
                .collect::<Value>(),
            expected,
            "{}",
            row["name"]
        );
    }
}

#[test]
fn a_tie_is_chance_only_from_the_hop_that_it_decides() {
    let rows = rows("defects.jsonl");
    let topology =
        topology(&rows.iter().find(|row| row["lint"] == "policy-tie").unwrap()["definitions"]);
    let case = case(
        "in",
        "job.a",
        &[(Action::Reject, "work"), (Action::Expire, "work.wait")],
    );
    let prediction = Model::new(&topology, Series::DEFAULT).predict(&case);
    assert_eq!(prediction.hops[1].queues(), ["work.wait"]);
    let uncertainty = prediction.uncertainty.unwrap();
    assert_eq!(
        (
            prediction.hops.len(),
            Model::new(&topology, Series::DEFAULT).caveats(&[(0, &case)])[0].hop
        ),
        (2, 2)
    );
    assert_eq!(
        crate::report::phrases::uncertainty_with_place(&uncertainty),
        "policies a, b tie on work.wait, and RabbitMQ picks one of them arbitrarily (t.json:1)"
    );
}

#[test]
fn what_only_the_model_cannot_know_is_held_only_if_chance_may_lie_behind_it() {
    let name = format!("{}b", "a".repeat(60));
    let mut topology = topology(&json!({
        "exchanges": [{"name": "late", "type": "x-delayed-message"}, {"name": "dice", "type": "x-random"}],
        "queues": [{"name": name}, {"name": "full", "arguments":
            {"x-queue-type": "quorum", "x-max-length": 0, "x-overflow": "reject-publish"}}],
        "bindings": [{"source": "dice", "destination": name}, {"source": "dice", "destination": "full"}],
        "policies": [{"name": "slow", "pattern": r"^(a+)+\1(?=c)", "definition": {"max-length": 0}}],
    }));
    let cases = [
        case("late", "", &[]),
        case("", &name, &[]),
        case("", "full", &[]),
        case("dice", "", &[]),
    ];
    let held = |topology: &Topology, chosen: &[usize]| {
        let (model, cases) = (
            Model::new(topology, Series::DEFAULT),
            chosen.iter().map(|at| &cases[*at]),
        );
        model
            .caveats(&cases.enumerate().collect::<Vec<_>>())
            .iter()
            .map(|caveat| caveat.case)
            .collect::<Vec<_>>()
    };
    assert!(cases.iter().all(|case| {
        Model::new(&topology, Series::DEFAULT)
            .predict(case)
            .uncertainty
            .is_some()
    }));
    assert_eq!(held(&topology, &[0, 1, 2, 3]), [0, 1, 3]);
    topology.bindings.pop();
    assert_eq!(held(&topology, &[0, 1, 2]), [0; 0]);
    assert_eq!(held(&topology, &[2, 0, 2]), [0, 2]);
}

#[test]
fn a_step_needs_a_copy_and_a_setting_that_moves_it() {
    let topology = read(data("shop/base.json"));
    let steps = [
        (Action::Expire, "billing"),
        (Action::Reject, "refunds"),
        (Action::Exhaust, "billing"),
    ];
    for (series, last) in [(Series::V3_13, Fate::Stayed), (Series::V4_1, Fate::Moved)] {
        let prediction =
            Model::new(&topology, series).predict(&case("orders", "order.us.created", &steps));
        let fates: Vec<_> = prediction.hops.iter().map(|hop| hop.fate).collect();
        assert_eq!(fates, [Fate::Moved, Fate::Stayed, Fate::NoCopy, last]);
    }
}

#[test]
fn each_change_to_the_shop_is_explained_with_its_line() {
    let cases = shop_cases();
    for (file, case, hop, queue, line, why) in [
        (
            "renamed-binding",
            0,
            0,
            "billing",
            130,
            "its nearest binding is order.*.placed, which has `placed` where",
        ),
        (
            "header-type",
            2,
            0,
            "ship.express",
            162,
            r#"needs tier = "1" where the message has 1; the types differ"#,
        ),
        (
            "misspelled-dlx",
            4,
            1,
            "billing.wait",
            220,
            "exchange retyr does not exist (did you mean retry?)",
        ),
        (
            "shadowed-policy",
            4,
            1,
            "billing.wait",
            230,
            "since policy cap outranks policy billing-retry",
        ),
        (
            "retry-key",
            4,
            2,
            "billing",
            200,
            "its nearest binding is billing.v2",
        ),
    ] {
        let topology = read(data(&format!("shop/{file}.json")));
        let (reasons, _) = Model::new(&topology, Series::DEFAULT).explain_case(
            &cases[case],
            hop,
            &[queue.into()],
            &[],
        );
        assert!(
            reasons[0]
                .text
                .starts_with(&format!("{queue} is missing: ")),
            "{reasons:?}"
        );
        assert!(
            reasons[0].text.contains(why) && reasons[0].line == line,
            "{reasons:?}"
        );
    }
}

#[test]
fn the_shop_contract_leaves_two_bindings_unguarded() {
    let (topology, cases) = (read(data("shop/base.json")), shop_cases());
    let model = Model::new(&topology, Series::DEFAULT);
    let coverage = model.coverage(&cases);
    assert_eq!(coverage.total, 12);
    assert_eq!(
        coverage
            .unnoticed
            .iter()
            .map(|part| part.line)
            .collect::<Vec<_>>(),
        [138, 173]
    );
    assert!(model.has_negative_control(&cases[1..2]) && !model.has_negative_control(&cases[..1]));
    assert_eq!(model.catch_queues(), ["unrouted"]);
}

#[test]
fn drafts_hold_and_their_coverage_is_what_removing_each_binding_shows() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let definitions = random_definitions(&mut random);
        let mut topology = topology(&definitions);
        topology
            .bindings
            .iter_mut()
            .enumerate()
            .for_each(|(index, binding)| binding.line = 100 + index);
        let model = Model::new(&topology, Series::DEFAULT);
        let cases: Vec<_> = model
            .draft()
            .cases
            .into_iter()
            .map(|drafted| drafted.case)
            .collect();
        let results = |model: &Model| {
            let predictions = cases.iter().map(|case| model.predict(case));
            predictions
                .map(|found| (found.outcome, found.hops))
                .collect::<Vec<_>>()
        };
        for (case, (outcome, hops)) in cases.iter().zip(results(&model)) {
            assert_eq!((case.outcome, &case.queues), (outcome, &hops[0].queues()));
        }
        let unnoticed: Vec<_> = model
            .coverage(&cases)
            .unnoticed
            .iter()
            .map(|part| part.line)
            .collect();
        for link in &model.bindings {
            let mut smaller = topology.clone();
            smaller
                .bindings
                .retain(|binding| binding.to_string() != link.declared.to_string());
            let is_same = results(&Model::new(&smaller, Series::DEFAULT)) == results(&model);
            assert_eq!(
                unnoticed.contains(&link.declared.line),
                is_same,
                "{} in {definitions}",
                link.declared
            );
        }
    }
}

#[test]
fn the_example_of_a_lost_dead_letter_is_really_lost() {
    let (mut random, mut checked) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..300 {
        let definitions = random_definitions(&mut random);
        let topology = topology(&definitions);
        let model = Model::new(&topology, Series::DEFAULT);
        let rests = |name: &str| {
            model
                .on_arrival(model.queue(name).unwrap())
                .unwrap()
                .keeps()
        };
        for finding in lint::lint(&topology, Series::DEFAULT) {
            let Some(example) = finding
                .example
                .filter(|_| finding.code == lint::Code::DeadLetterLost)
            else {
                continue;
            };
            // With more steps, the copy that the last one takes may be an earlier one.
            if let ([(action, queue)], true) = (&example.steps[..], rests(&finding.subject)) {
                let journey = model.travel(&example.message, [(*action, queue.as_str())], None);
                let copies = journey.hops[0]
                    .copies
                    .iter()
                    .filter(|(holder, _)| model.queues[*holder].name == queue);
                assert_eq!(
                    journey.hops[1].fate,
                    Fate::Moved,
                    "{example:?} in {definitions}"
                );
                assert!(
                    journey.hops[1].copies.is_empty() || copies.count() > 1,
                    "{example:?} in {definitions}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn ties_and_exchanges_that_pick_never_give_a_clean_diff_or_a_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..150 {
        let [old, new] = [(); 2].map(|()| {
            let mut definitions = random_definitions(&mut random);
            definitions["exchanges"][0]["type"] = pick(&mut random, &["x-delayed-message", "x-other"]).into();
            definitions["exchanges"][1]["type"] = "x-random".into();
            definitions["queues"][0]["arguments"]["x-queue-type"] =
                pick(&mut random, &["quorum", "stream", "?"]).into();
            let policy = |name| {
                let (key, value) = pick(
                    &mut random,
                    &[
                        ("dead-letter-exchange", json!("x2")),
                        ("alternate-exchange", json!("x3")),
                        ("message-ttl", json!(0)),
                        ("max-length", json!("many")),
                    ],
                );
                json!({"name": name, "pattern": pick(&mut random, &["", "^q", "(", r"\h"]), "definition": {key: value}})
            };
            definitions["policies"] = ["p1", "p2", "p3"].into_iter().map(policy).collect();
            topology(&definitions)
        });
        lint::lint(&old, Series::DEFAULT);
        let model = Model::new(&new, Series::DEFAULT);
        for drafted in Model::new(&old, Series::DEFAULT).draft().cases {
            let (case, all) = (
                &drafted.case,
                ["a", "b", "q", "r", "none"].map(String::from),
            );
            assert_eq!(
                model.explain(&case.message).outcome.is_none(),
                model
                    .travel(&case.message, [], None)
                    .uncertainty_when_alone()
                    .is_some()
            );
            assert!(
                !model
                    .explain_case(case, case.then.len(), &all, &all)
                    .0
                    .is_empty()
            );
        }
    }
}
