//! What each provider makes of its resources, mistakes included.

use super::{module, named};
use serde_json::{Value, json};

const RFD59: &str =
    "terraform {\n required_providers {\n rabbitmq = { source = \"rfd59/rabbitmq\" }\n }\n}\n";

const EXCHANGE: &str = r#"
resource "rabbitmq_exchange" "e" {
  name = "e"
  settings { type = "headers" }
}
"#;

fn export(text: &str) -> Value {
    module(text).run("export .").exits(0).json()
}

fn binding(more: &str) -> String {
    EXCHANGE.to_owned()
        + &super::queue("q", "\"q\"")
        + &format!(
            "resource \"rabbitmq_binding\" \"b\" {{\n source = rabbitmq_exchange.e.name\n \
             destination = rabbitmq_queue.q.name\n {more}\n}}\n"
        )
}

#[test]
fn the_two_providers_have_their_own_defaults() {
    assert_eq!(export(EXCHANGE)["exchanges"][0]["durable"], false);
    assert_eq!(
        export(&format!("{RFD59}{EXCHANGE}"))["exchanges"][0]["durable"],
        true
    );
    let fork = RFD59.replace("rfd59", "acme") + EXCHANGE;
    module(&fork).run("lint . --notes").prints("acme/rabbitmq");
    let new_argument = fork.replace("name = \"e\"", "name = \"e\"\n shadow = true");
    module(&new_argument)
        .run("lint .")
        .exits(2)
        .prints("`shadow`");
}

#[test]
fn a_typed_exchange_has_typed_arguments() {
    let text = r#"
resource "rabbitmq_exchange_delayed_message" "e" {
  name               = "e"
  alternate_exchange = "rest"
  dynamic "argument" {
    for_each = { numeric = 5, boolean = true, string = 6 }
    iterator = given
    content {
      key   = given.key
      type  = given.key
      value = given.value
    }
  }
}
"#;
    let exported = export(&format!("{RFD59}{text}"));
    let exchange = named(&exported, "exchanges", "e");
    assert_eq!(exchange["type"], "x-delayed-message");
    assert_eq!(
        exchange["arguments"],
        json!({"numeric": 5, "boolean": true, "string": "6", "x-delayed-type": "direct",
               "alternate-exchange": "rest"})
    );
}

#[test]
fn arguments_are_strings_and_arguments_json_keeps_types() {
    let rest = "vhost = \"/\"\n destination_type = \"queue\"\n";
    let strings = binding(&format!(
        "{rest} arguments = {{ version = 2, gone = null }}"
    ));
    assert_eq!(
        export(&strings)["bindings"][0]["arguments"],
        json!({"version": "2"})
    );
    module(&strings).run("lint .").prints("as strings");
    let typed = binding(&format!(
        "{rest} arguments_json = jsonencode({{ version = 2.0 }})"
    ));
    assert_eq!(
        export(&typed)["bindings"][0]["arguments"],
        json!({"version": 2})
    );
    module(&typed)
        .run("lint .")
        .exits(0)
        .never_prints("as strings");
}

#[test]
fn a_policy_sends_whole_numbers_as_numbers() {
    let text = r#"
resource "rabbitmq_vhost" "v" { name = "shop" }
resource "rabbitmq_policy" "p" {
  name  = "p"
  vhost = rabbitmq_vhost.v.id
  policy {
    pattern    = ".*"
    priority   = "3"
    apply_to   = "queues"
    definition = { dead-letter-routing-key = "123", a = 1.5, b = true, ha-mode = "nodes", ha-params = "x,y" }
  }
}
"#;
    let exported = export(text);
    let policy = named(&exported, "policies", "p");
    assert_eq!(policy["vhost"], "shop");
    assert_eq!(policy["priority"], 3);
    assert_eq!(
        policy["definition"],
        json!({"dead-letter-routing-key": 123, "a": "1.5", "b": "true", "ha-mode": "nodes",
               "ha-params": ["x", "y"]})
    );
}

#[test]
fn what_the_provider_refuses_or_misreads_is_said() {
    for (more, said) in [
        ("destination_type = \"queue\"", "requires `vhost`"),
        (
            "vhost = \"/\"\n destination_type = \"Queue\"",
            "binds to an exchange",
        ),
        (
            "vhost = \"/\"\n destination_type = \"queue\"\n routingKey = \"k\"",
            "has no `routingKey`",
        ),
    ] {
        module(&binding(more)).run("lint .").exits(26).prints(said);
    }
    module(&binding("vhost = \"/\""))
        .run("lint .")
        .exits(2)
        .prints("`destination_type`");
}

#[test]
fn references_see_defaults_and_ids() {
    let name = "\"${rabbitmq_exchange.e.id} ${rabbitmq_exchange.e.settings[0].durable}\"";
    let exported = export(&(super::queue("q", name) + EXCHANGE));
    assert_eq!(exported["queues"][0]["name"], "e@/ false");
}

#[test]
fn a_data_source_says_that_an_exchange_exists() {
    let bound = binding("vhost = \"/\"\n destination_type = \"queue\"");
    let text = bound.replace("rabbitmq_exchange.e.name", "\"theirs\"");
    module(&text).run("lint .").exits(26);
    let with_data = text + "data \"rabbitmq_exchange\" \"d\" { name = \"theirs\" }\n";
    module(&with_data)
        .run("lint .")
        .exits(0)
        .prints("declared-elsewhere");
}
