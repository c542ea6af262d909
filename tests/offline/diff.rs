use crate::run;
use serde_json::{Value, json};

/// The shop, edited.
fn shop(edit: impl FnOnce(&mut Value)) -> String {
    let mut definitions = serde_json::from_str(include_str!("../data/shop/base.json")).unwrap();
    edit(&mut definitions);
    definitions.to_string()
}

fn bind(definitions: &mut Value, source: &str, key: &str, queue: &str) {
    let binding =
        json!({"vhost": "shop", "source": source, "routing_key": key, "destination": queue});
    definitions["bindings"]
        .as_array_mut()
        .unwrap()
        .push(binding);
}

#[test]
fn each_change_to_the_shop_is_one_silent_loss() {
    let reject = json!([{"reject": "billing"}]);
    for (file, key, then, lost) in [
        ("renamed-binding", "order.any.created", json!([]), "billing"),
        ("header-type", "order.eu.paid", json!([]), "ship.express"),
        (
            "misspelled-dlx",
            "order.any.created",
            reject.clone(),
            "billing.wait",
        ),
        (
            "shadowed-policy",
            "order.any.created",
            reject,
            "billing.wait",
        ),
        (
            "retry-key",
            "order.any.created",
            json!([{"reject": "billing"}, {"expire": "billing.wait"}]),
            "billing",
        ),
    ] {
        let run = run(
            &[
                "diff",
                "shop/base.json",
                &format!("shop/{file}.json"),
                "--format",
                "json",
            ],
            "",
        );
        let found = run.json();
        let first = &found["changes"][0];
        assert_eq!(
            (run.code, &found["complete"], &first["silent"]),
            (26, &json!(true), &json!(true)),
            "{file}"
        );
        assert_eq!(
            (&first["message"]["key"], &first["then"], &first["lost"]),
            (&json!(key), &then, &json!([lost]))
        );
        assert!(
            found["changes"]
                .as_array()
                .unwrap()
                .iter()
                .all(|change| change["id"] == first["id"]),
            "{file}"
        );
    }
}

#[test]
fn eu_orders_silently_stop_reaching_billing() {
    let arguments = ["diff", "-", "shop/renamed-binding.json"];
    let text = run(&arguments, include_str!("../data/shop/base.json")).stdout;
    for expected in [
        "  old  binding orders -> billing (order.*.created) (<stdin>:130)\n",
        "  orders <- order.eu.created\n    before  audit.eu, billing (confirmed)\n    \
         after   audit.eu (confirmed); it silently stops reaching billing\n",
        "  binding orders -> billing (order.*.created) would not be removed (<stdin>:130)\n",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    let markdown = run(
        &[&arguments[..], &["--format", "markdown"]].concat(),
        &shop(|_| ()),
    )
    .stdout;
    assert!(
        markdown.contains("| orders &lt;- order.eu.created | audit.eu, billing (confirmed) |"),
        "{markdown}"
    );
}

#[test]
fn reordering_and_rewriting_are_no_change() {
    let rewritten = shop(|definitions| {
        definitions["bindings"][2]["routing_key"] = "order.eu".into();
        bind(definitions, "orders", "order.eu.*.#", "audit.eu");
        definitions["bindings"].as_array_mut().unwrap().reverse();
    });
    let run = run(
        &["diff", "shop/base.json", "-", "--format", "json"],
        &rewritten,
    );
    assert_eq!(
        (run.code, &run.json()["complete"], &run.json()["changes"]),
        (0, &json!(true), &json!([]))
    );
}

#[test]
fn something_unpredictable_or_refused_is_never_no_change() {
    let tied = shop(|definitions| {
        let policy = json!({"vhost": "shop", "name": "t", "pattern": "^billing$", "priority": 1, "definition": {"expires": 9}});
        definitions["policies"].as_array_mut().unwrap().push(policy);
    });
    let dangling = shop(|definitions| bind(definitions, "orders", "k", "nobody"));
    for (new, gap) in [
        (tied, "policies billing-retry, t tie on billing"),
        (dangling, "there is no queue nobody"),
    ] {
        let run = run(&["diff", "shop/base.json", "-"], &new);
        assert_eq!(run.code, 22);
        assert!(
            run.stdout.contains(gap) && !run.stdout.contains("No change"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn fail_on_loss_lets_only_additions_pass() {
    let added = shop(|definitions| bind(definitions, "orders", "order.*.refunded", "billing"));
    assert_eq!(run(&["diff", "shop/base.json", "-"], &added).code, 26);
    assert_eq!(
        run(
            &["diff", "shop/base.json", "-", "--fail-on", "loss"],
            &added
        )
        .code,
        0
    );
    assert_eq!(
        run(
            &["diff", "-", "shop/base.json", "--fail-on", "loss"],
            &added
        )
        .code,
        26
    );
}

#[test]
fn an_accepted_change_passes_until_it_grows_or_goes() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("accepted.txt");
    let diff = |new: &str, flag: &str| {
        run(
            &["diff", "shop/base.json", "-", flag, list.to_str().unwrap()],
            new,
        )
    };
    let added = shop(|definitions| bind(definitions, "orders", "order.*.refunded", "billing"));
    assert_eq!(diff(&added, "--write-accept").code, 26);
    let moved =
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(&added).unwrap()).unwrap();
    assert_eq!(diff(&moved, "--accept").code, 0);

    let grown = shop(|definitions| {
        bind(definitions, "orders", "order.*.refunded", "billing");
        bind(definitions, "orders", "order.*.paid", "billing");
    });
    assert_eq!(diff(&grown, "--accept").code, 26);
    let gone = diff(&shop(|_| ()), "--accept");
    assert!(
        gone.code == 0 && gone.stdout.contains("Stale entries"),
        "{}",
        gone.stdout
    );

    std::fs::write(&list, "{}").unwrap();
    assert_eq!(
        (
            diff(&added, "--accept").code,
            diff(&added, "--write-accept").code
        ),
        (2, 2)
    );
    assert_eq!(std::fs::read_to_string(&list).unwrap(), "{}");
}

#[test]
fn every_vhost_is_compared_and_one_that_is_gone_loses_its_messages() {
    let two = shop(|definitions| {
        definitions["queues"]
            .as_array_mut()
            .unwrap()
            .push(json!({"vhost": "b", "name": "q"}))
    });
    let found = run(&["diff", "-", "shop/base.json", "--format", "json"], &two).json();
    assert_eq!(
        (&found["changes"][0]["vhost"], &found["changes"][0]["lost"]),
        (&json!("b"), &json!(["q"]))
    );
    assert_eq!(
        run(&["diff", "-", "shop/base.json", "--vhost", "shop"], &two).code,
        0
    );
}

#[test]
fn a_lone_vhost_stands_in_for_the_chosen_one() {
    let renamed = shop(|_| {}).replace(r#""shop""#, r#""prod""#);
    assert_eq!(
        run(
            &["diff", "shop/base.json", "-", "--vhost", "prod"],
            &renamed
        )
        .code,
        0
    );
    assert_eq!(
        run(
            &["diff", "shop/base.json", "-", "--vhost", "prdo"],
            &renamed
        )
        .code,
        2
    );
}
