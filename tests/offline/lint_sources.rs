//! What `lint` says of sources that are not imported, and of several sources together.

use crate::{
    lint_recordings::{publish, recording},
    lint_rules::{Linted, Vhost},
    support::*,
};
use serde_json::json;

const REFUSED: &str = "error[declaration-refused]";
const CONFLICT: &str = "error[declaration-conflict]";

/// A resource of the Topology Operator. `spec` is the inside of a YAML map on one line.
fn resource(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: rabbitmq.com/v1beta1\nkind: {kind}\nmetadata: {{name: {name}}}\n\
         spec: {{{spec}, rabbitmqClusterReference: {{name: main}}}}\n"
    )
}

fn operator_queue(rest: &str) -> String {
    resource("Queue", "jobs", &format!("name: jobs, {rest}"))
}

/// A durable Terraform queue, with a further line in its settings.
fn terraform_queue(setting: &str) -> String {
    format!(
        "resource \"rabbitmq_queue\" \"jobs\" {{\n  name = \"jobs\"\n  settings {{\n    \
         durable = true\n    {setting}\n  }}\n}}\n"
    )
}

fn jobs_with_priority(priority: i64) -> Vhost {
    Vhost::new().queue("jobs", json!({"x-max-priority": priority}))
}

#[test]
fn a_conflict_shows_both_places_and_what_each_declarer_would_meet() {
    let deployed = jobs_with_priority(5).named("/");
    let declarations = |priority: i64| {
        let in_terraform =
            format!("arguments_json = jsonencode({{ \"x-max-priority\" = {priority} }})");
        [
            (
                "b.json",
                jobs_with_priority(priority).named("/").to_string(),
                "import passes over it",
            ),
            (
                "b.json",
                recording(&jobs_with_priority(priority), &[], &[]).to_string(),
                "406",
            ),
            ("b.tf", terraform_queue(&in_terraform), "terraform apply"),
            (
                "b.yaml",
                operator_queue(&format!(
                    "durable: true, arguments: {{x-max-priority: {priority}}}"
                )),
                "never becomes Ready",
            ),
        ]
    };
    for (name, text, outcome) in declarations(9) {
        Linted::files(&[("a.json", &deployed), (name, &text)], 26)
            .gets(&[CONFLICT])
            .says(CONFLICT, "a.json:1")
            .says(CONFLICT, &format!("at {name}:"))
            .says(CONFLICT, "x-max-priority is ")
            .says(CONFLICT, outcome);
    }
    for (name, text, _) in declarations(5) {
        Linted::files(&[("a.json", &deployed), (name, &text)], 0).gets(&[]);
    }
}

#[test]
fn policies_of_one_name_overwrite_each_other() {
    let with = |pattern| {
        Vhost::new()
            .policy("p", pattern, json!({"max-length": 5}))
            .named("/")
    };
    Linted::files(&[("a.json", &with("^a$")), ("b.json", &with("^b$"))], 26)
        .gets(&[CONFLICT])
        .says(CONFLICT, "overwrites the other");
    Linted::files(&[("a.json", &with("^a$")), ("b.json", &with("^a$"))], 0).gets(&[]);
}

#[test]
fn a_declaration_is_refused_where_an_import_skips_in_silence() {
    let reserved = Vhost::new().queue("amq.jobs", json!({}));
    Linted::files(&[("a.json", &reserved.named("/"))], 0).gets(&["warning[setting-ignored]"]);
    Linted::files(&[("a.json", &recording(&reserved, &[], &[]))], 26)
        .gets(&[REFUSED])
        .says(REFUSED, "closes the application's channel");
    Linted::files(
        &[(
            "a.yaml",
            &resource("Queue", "q", "name: amq.jobs, durable: true"),
        )],
        26,
    )
    .gets(&[REFUSED])
    .says(REFUSED, "never becomes Ready");

    let own_topic = Vhost::new().exchange("amq.topic", "topic");
    Linted::files(&[("a.json", &recording(&own_topic, &[], &[]))], 0).gets(&[]);
    let transient = own_topic.with("exchanges", "durable", json!(false));
    Linted::files(&[("a.json", &recording(&transient, &[], &[]))], 26).gets(&[REFUSED]);
}

#[test]
fn a_terraform_number_that_is_sent_as_a_string_is_reported_with_its_cure() {
    let as_string = terraform_queue(r#"arguments = { "x-message-ttl" = 5000 }"#);
    Linted::files(&[("main.tf", &as_string)], 26)
        .gets(&[REFUSED])
        .says(REFUSED, "arguments_json");
    let as_number = terraform_queue(r#"arguments_json = jsonencode({ "x-message-ttl" = 5000 })"#);
    Linted::files(&[("main.tf", &as_number)], 0).lacks("declaration-refused");
}

#[test]
fn check_and_diff_hear_of_a_refused_declaration() {
    let folder = Folder::empty();
    folder.write("old.yaml", operator_queue("durable: true"));
    folder.write(
        "new.yaml",
        operator_queue(r#"durable: true, arguments: {x-max-priority: "5"}"#),
    );
    let case = "[[case]]\nname = 'a'\nexchange = ''\nkey = 'jobs'\nqueues = ['jobs']\n";
    folder.write("routes.toml", format!("definitions = 'new.yaml'\n{case}"));
    let compared = folder.run("diff old.yaml new.yaml");
    assert_ne!(compared.prints("x-max-priority must be").code, Some(0));
    folder
        .run("check --offline")
        .exits(26)
        .prints("x-max-priority must be");
    folder
        .run("check --offline --definitions old.yaml")
        .exits(0);
}

#[test]
fn an_operator_binding_without_a_destination_type_binds_an_exchange() {
    let with = |rest: &str| {
        let spec = format!("source: amq.topic, destination: jobs, routingKey: k{rest}");
        operator_queue("durable: true") + &resource("Binding", "b", &spec)
    };
    Linted::files(&[("a.yaml", &with(""))], 26).says(
        "error[binding-target-missing]",
        "set destinationType: queue",
    );
    Linted::files(&[("a.yaml", &with(", destinationType: queue"))], 0).gets(&[]);
}

#[test]
fn an_exchange_that_is_declared_elsewhere_gets_one_note_and_nothing_else() {
    let queue = terraform_queue(r#"arguments = { "x-dead-letter-exchange" = "shared" }"#);
    Linted::files(&[("main.tf", &queue)], 26).gets(&["error[dead-letter-lost]"]);
    let with_data = queue + "data \"rabbitmq_exchange\" \"shared\" {\n  name = \"shared\"\n}\n";
    let app = recording(&Vhost::new(), &[publish("shared", "k")], &[]);
    Linted::files(&[("main.tf", &with_data), ("app.json", &app)], 0)
        .gets(&[])
        .lacks("plugin-needed")
        .lacks("exchange-unbound")
        .says(
            "note[declared-elsewhere]",
            "nothing that it routes was checked",
        );
}

#[test]
fn a_readers_remarks_are_findings() {
    let misspelt = operator_queue("durable: true, auto_delete: true");
    Linted::files(&[("a.yaml", &misspelt)], 0).says("warning[setting-ignored]", "auto_delete");

    // It can change where messages go, so `check` warns of it too.
    let folder = Folder::empty();
    let case = "[[case]]\nname = 'a'\nexchange = ''\nkey = 'jobs'\nqueues = ['jobs']\n";
    folder.write("routes.toml", format!("definitions = 'a.yaml'\n{case}"));
    folder.write("a.yaml", &misspelt);
    folder.run("check --offline").exits(0).prints("auto_delete");

    let folder = Folder::empty();
    folder.write("infra/a.yaml", operator_queue("durable: true"));
    folder.write(
        "infra/app.json",
        json!({"queues": [{"name": "q", "autoDelete": true}]}),
    );
    Linted::in_folder(folder, "infra", 0).says("note[source-assumed]", "infra/app.json:1");
}

#[test]
fn findings_are_ordered_by_file_and_then_by_line() {
    let lossy = |name: &str| {
        let vhost = Vhost::new().queue(name, json!({"x-dead-letter-exchange": "gone"}));
        vhost.named("/").to_string()
    };
    let folder = Folder::empty();
    folder.write("a.json", "\n".repeat(9) + &lossy("late"));
    folder.write("b.json", lossy("early"));
    folder
        .run("lint b.json a.json")
        .exits(26)
        .prints("at       a.json:10")
        .prints("late, early at b.json:1");
}
