//! Drafts for several sources, folders, brokers and vhosts.

use super::*;

fn in_vhost(vhost: &str, mut object: Value) -> Value {
    object["vhost"] = vhost.into();
    object
}

/// Each vhost has the same exchange, queue and binding.
pub fn broker(vhosts: &[&str]) -> Value {
    let each = |object: Value| {
        Value::from_iter(vhosts.iter().map(|vhost| in_vhost(vhost, object.clone())))
    };
    json!({
        "vhosts": Value::from_iter(vhosts.iter().map(|name| json!({"name": name}))),
        "exchanges": each(exchange("orders", "topic")),
        "queues": each(queue("billing")),
        "bindings": each(binding("orders", "billing", "order.*")),
    })
}

fn vhosts_of(draft: &Value) -> Vec<&str> {
    let cases = items(&draft["case"]).iter();
    cases
        .map(|case| case["vhost"].as_str().unwrap_or("none"))
        .collect()
}

#[test]
fn folders_and_globs_are_named_as_the_contract_sees_them() {
    let folder = Folder::empty();
    copy_folder(
        &project_path("examples/kubernetes/base"),
        &folder.path("infra"),
    );
    folder.write(
        "more/a.json",
        json!({"queues": [in_vhost("/", queue("jobs"))]}),
    );
    folder.write(
        "gate/first.toml",
        "definitions = ['../infra', '../more/*.json']",
    );
    for (arguments, output, expected) in [
        (
            "./infra/ more/a.json",
            "gate/b.toml",
            json!(["../infra", "../more/a.json"]),
        ),
        ("gate/first.toml", "c.toml", json!(["infra", "more/*.json"])),
        (".", "d.toml", json!(".")),
        (".", "gate/e.toml", json!("..")),
    ] {
        folder
            .run(&format!("init {arguments} -o {output}"))
            .exits(0);
        assert_eq!(draft_in(&folder, output)["definitions"], expected);
        folder
            .run(&format!("check --offline --min-coverage 100 {output}"))
            .exits(0);
    }
}

#[test]
fn the_chosen_broker_is_written() {
    let folder = Folder::empty();
    copy_folder(
        &project_path("examples/kubernetes/base"),
        &folder.path("shop"),
    );
    folder.write(
        "other.yaml",
        folder
            .read("shop/orders.yaml")
            .replace("name: shop", "name: other"),
    );
    folder.run("init .").exits(2).prints("--broker shop");
    folder.run("init . --broker shop").exits(0);
    assert_eq!(draft_in(&folder, "routes.toml")["broker"], "shop");
    assert_eq!(unnoticed(&folder), [0; 0]);
}

#[test]
fn several_vhosts_get_one_contract_unless_one_is_chosen() {
    let folder = drafted(&broker(&["eu", "us"]));
    let draft = draft_in(&folder, "routes.toml");
    assert_eq!(draft.get("vhost"), None);
    assert_eq!(vhosts_of(&draft), ["eu", "eu", "us", "us"]);
    assert_eq!(unnoticed(&folder), [0; 0]);

    folder
        .run("init definitions.json --vhost us -o us.toml")
        .exits(0);
    let draft = draft_in(&folder, "us.toml");
    assert_eq!(draft["vhost"], "us");
    assert_eq!(vhosts_of(&draft), ["none", "none"]);
}

#[test]
fn append_covers_each_vhost_of_a_contract_for_all_and_only_its_own_otherwise() {
    let folder = drafted(&broker(&["eu", "us"]));
    folder
        .run("init definitions.json --vhost us -o us.toml")
        .exits(0);
    folder.write("definitions.json", broker(&["asia", "eu", "us"]));
    folder
        .run("init us.toml --append")
        .exits(0)
        .prints("Added no case");
    folder
        .run("init --append")
        .exits(0)
        .prints("Added 1 case")
        .prints("3 of 3");
    assert_eq!(
        vhosts_of(&draft_in(&folder, "routes.toml")).last(),
        Some(&"asia")
    );
    assert_eq!(unnoticed(&folder), [0; 0]);
}
