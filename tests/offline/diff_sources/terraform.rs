//! `diff` of Terraform modules and plans.

use crate::{diff_base::repository, support::*};
use serde_json::{Value, json};

/// A module whose queue is bound to an exchange that a data source stands for, and to `amq.topic`.
fn module(key: &str, foreign_key: &str, durable: &str) -> String {
    let binding = |name: &str, source: &str, key: &str| {
        format!(
            "resource \"rabbitmq_binding\" \"{name}\" {{\n source = {source}\n vhost = \"/\"\n \
             destination = \"jobs\"\n destination_type = \"queue\"\n routing_key = \"{key}\"\n}}\n"
        )
    };
    format!(
        "data \"rabbitmq_exchange\" \"events\" {{\n name = \"events\"\n}}\n\
         resource \"rabbitmq_queue\" \"jobs\" {{\n name = \"jobs\"\n settings {{\n durable = {durable}\n }}\n}}\n"
    ) + &binding("own", "\"amq.topic\"", key)
        + &binding("foreign", "data.rabbitmq_exchange.events.name", foreign_key)
}

#[test]
fn a_terraform_module_is_compared_with_its_past() {
    let folder = repository(&[("infra/main.tf", &module("a", "x", "true"))]);
    folder.run("diff --base main infra").exits(0);

    folder.write("infra/main.tf", module("b", "x", "true"));
    for source in ["infra", "infra/main.tf"] {
        folder
            .run(&format!("diff --base main {source}"))
            .exits(26)
            .prints("would be destroyed");
    }
    folder.write("infra/main.tf", module("a", "x", "false"));
    folder
        .run("diff --base main infra")
        .prints("queue jobs would be destroyed and recreated. Its messages are lost")
        .never_prints("import");

    folder.write("infra/main.tf", module("a", "y", "true"));
    folder
        .run("diff --base main infra")
        .exits(22)
        .prints("events");
}

#[test]
fn an_exchange_that_is_declared_elsewhere_is_no_difference_from_an_export() {
    let folder = Folder::empty();
    folder.write("infra/main.tf", module("a", "x", "true"));
    folder.write("export.json", folder.run("export infra").exits(0).stdout);
    folder.run("diff infra export.json").exits(0);
    folder.run("diff export.json infra").exits(0);
}

/// Terraform's view of a queue that is bound to `amq.topic` by `key`.
fn values(key: &str) -> Value {
    let resource = |kind: &str, values: Value| {
        json!({
            "address": format!("{kind}.jobs"),
            "mode": "managed",
            "type": kind,
            "name": "jobs",
            "provider_name": "registry.terraform.io/cyrilgdn/rabbitmq",
            "values": values,
        })
    };
    let mut bound = binding("amq.topic", "jobs", key);
    bound["vhost"] = json!("/");
    let queue = json!({"name": "jobs", "vhost": "/", "settings": [{"durable": true}]});
    let resources = [
        resource("rabbitmq_queue", queue),
        resource("rabbitmq_binding", bound),
    ];
    json!({"root_module": {"resources": resources}})
}

#[test]
fn a_plan_alone_is_compared_before_and_after() {
    let plan = |key: &str| {
        json!({
            "format_version": "1.2",
            "terraform_version": "1.9.0",
            "prior_state": {"values": values("a")},
            "planned_values": values(key),
            "resource_changes": [],
        })
    };
    run_with_stdin("diff -", plan("a")).exits(0);
    run_with_stdin("diff -", plan("b"))
        .exits(26)
        .prints("amq.topic <- a");

    let mut first = plan("a");
    first.as_object_mut().unwrap().remove("prior_state");
    run_with_stdin("diff - --fail-on loss", first)
        .exits(0)
        .prints("jobs gains");
}

#[test]
fn nothing_but_a_plan_is_compared_alone() {
    let folder = Folder::empty();
    folder.write("infra/main.tf", module("a", "x", "true"));
    folder.write("routes.toml", "definitions = \"infra\"");
    folder.write("definitions.json", SHOP);
    for source in ["infra", "infra/main.tf", "routes.toml", "definitions.json"] {
        folder
            .run(&format!("diff {source}"))
            .exits(2)
            .prints("is no Terraform plan");
    }
}
