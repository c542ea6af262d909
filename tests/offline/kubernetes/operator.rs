//! What each kind of the Topology Operator declares, with its own defaults and mistakes.

use super::*;
use serde_json::json;

fn secret(name: &str, entries: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData: {{{entries}}}\n---\n"
    )
}

#[test]
fn each_kind_has_the_operators_defaults() {
    let yaml = resource("Exchange", "a", "name: events")
        + &resource(
            "Queue",
            "a",
            "name: jobs; type: quorum; arguments: {x-queue-type: classic}",
        )
        + &resource("Binding", "a", "source: events; destination: events")
        + &resource(
            "Policy",
            "a",
            "name: p; pattern: ^j; definition: {max-length: 5}",
        )
        + &resource(
            "OperatorPolicy",
            "a",
            "name: o; pattern: ^j; definition: {max-length: 9}",
        )
        + &resource("Vhost", "a", "name: /test; defaultQueueType: quorum");
    let exported = export(&yaml);
    assert_eq!(
        exported["exchanges"],
        json!([{"vhost": "/", "name": "events", "type": "direct", "durable": false,
                "auto_delete": false, "internal": false, "arguments": {}}])
    );
    assert_eq!(
        exported["queues"],
        json!([{"vhost": "/", "name": "jobs", "durable": true, "auto_delete": false,
                "arguments": {"x-queue-type": "quorum"}}])
    );
    assert_eq!(exported["bindings"][0]["destination_type"], "exchange");
    assert_eq!(exported["bindings"][0]["routing_key"], "");
    assert_eq!(exported["policies"][0]["apply-to"], "all");
    assert_eq!(exported["policies"][0]["priority"], 0);
    assert_eq!(exported["parameters"][0]["component"], "operator_policy");
    assert_eq!(exported["parameters"][0]["value"]["apply-to"], "queues");
    assert_eq!(exported["vhosts"][1]["name"], "/test");
    assert_eq!(
        exported["vhosts"][1]["metadata"]["default_queue_type"],
        "quorum"
    );
    lint(&yaml)
        .prints("queue jobs has no durable, and is taken to be durable")
        .prints("overwrites the x-queue-type of queue jobs");
}

#[test]
fn a_resource_needs_both_the_group_and_the_kind() {
    let kyverno =
        "apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: {name: a}\nspec: {name: a}\n---\n";
    let knative = queue("foreign").replace("rabbitmq.com/v1beta1", "sources.knative.dev/v1");
    let exported = export(&(orders() + kyverno + &knative));
    assert_eq!(names(&exported["queues"]), ["billing"]);
    assert_eq!(exported["policies"], json!([]));
    lint(&knative).exits(2).prints("no RabbitMQ topology");
}

#[test]
fn a_binding_without_a_destination_type_binds_to_an_exchange() {
    lint(&orders()).exits(0).never_prints("warning:");
    lint(&orders().replace("  destinationType: queue\n", ""))
        .exits(26)
        .prints("add destinationType: queue");
}

#[test]
fn a_super_stream_is_named_after_its_resource() {
    let stream = |fields: &str| resource("SuperStream", "sales", &format!("name: other{fields}"));
    assert_eq!(
        names(&export(&stream(""))["queues"]),
        ["sales-0", "sales-1", "sales-2"]
    );
    lint(&stream("")).prints("ignores spec.name");

    let exported = export(&stream("; partitions: 2; routingKeys: [eu, us]"));
    assert_eq!(names(&exported["exchanges"]), ["sales"]);
    assert_eq!(
        exported["bindings"][1],
        json!({"vhost": "/", "source": "sales", "destination": "sales-us", "routing_key": "us",
               "destination_type": "queue", "arguments": {"x-stream-partition-order": 1}})
    );

    let uneven = stream("; routingKeys: [eu, us]");
    assert_eq!(export(&uneven)["queues"], json!([]));
    lint(&uneven).exits(26).prints("partitions is 3");
    lint(&stream("; partitions: 9000000000"))
        .exits(2)
        .prints("limit of 100000");
}

#[test]
fn a_misspelt_field_is_never_honoured() {
    let yaml = orders().replace(
        "source: orders",
        "source: orders\n  routing_key: order.created",
    );
    assert_eq!(export(&yaml)["bindings"][0]["routing_key"], "");
    lint(&yaml)
        .prints("<stdin>:26")
        .prints("name it routingKey");
}

#[test]
fn what_kubernetes_refuses_is_an_error_and_no_part_of_the_topology() {
    let sound = queue("extra");
    for (from, to, why) in [
        (
            "durable: true",
            "durable: \"true\"",
            "spec.durable must be true or false",
        ),
        (
            "  name: extra\n  durable",
            "  name: 12\n  durable",
            "spec.name must be text",
        ),
        (
            "  name: extra\n  durable",
            "  durable",
            "it has no spec.name",
        ),
        ("name: extra\nspec", "name: Extra_1\nspec", "no DNS name"),
        ("v1beta1", "v1", "write apiVersion: rabbitmq.com/v1beta1"),
        ("kind: Queue", "kind: Queues", "write kind: Queue"),
        ("{name: main}", "{}", "exactly one of"),
        (
            "{name: main}",
            "{name: main, connectionSecret: {name: s}}",
            "exactly one of",
        ),
    ] {
        let yaml = orders() + &sound.replace(from, to);
        lint(&yaml).exits(26).prints(why);
        assert_eq!(names(&export(&yaml)["queues"]), ["billing"], "{why}");
    }
    let transient = resource("Queue", "a", "name: a; type: quorum; durable: false");
    lint(&transient).exits(26).prints("declaration-refused");
}

#[test]
fn a_ttl_in_quotes_stays_text_and_is_refused() {
    let yaml = resource(
        "Queue",
        "a",
        "name: a; durable: true; arguments: {x-message-ttl: \"60000\"}",
    );
    assert_eq!(
        export(&yaml)["queues"][0]["arguments"]["x-message-ttl"],
        "60000"
    );
    lint(&yaml).exits(26).never_prints("import-refused");
}

#[test]
fn two_resources_with_one_identity_or_one_object_conflict() {
    let one_identity = queue("a") + &resource("Queue", "a", "name: b; durable: true");
    lint(&one_identity)
        .exits(26)
        .prints("declaration-conflict")
        .prints("the one at <stdin>:6");
    let one_object = queue("a") + &resource("Queue", "b", "name: a; durable: false");
    lint(&one_object).exits(26).prints("declaration-conflict");
    lint(&(orders() + &orders()))
        .exits(0)
        .never_prints("conflict");
}

#[test]
fn cluster_references_tell_brokers_apart() {
    let at = |name: &str, reference: &str| queue(name).replace("{name: main}", reference);
    let yaml = at("a", "{name: main, namespace: eu}")
        + &queue("b")
        + &at("c", "{connectionSecret: {name: cloud}}");
    lint(&yaml)
        .exits(2)
        .prints("--broker main")
        .prints("--broker cloud");
    let chosen = run_with_stdin("export - --broker main", &yaml)
        .exits(0)
        .json();
    assert_eq!(names(&chosen["queues"]), ["a", "b"]);

    let yaml = at("a", "{name: main, namespace: eu}") + &at("b", "{name: main, namespace: us}");
    lint(&yaml).exits(2).prints("--broker eu/main");
    let chosen = run_with_stdin("export - --broker us/main", &yaml)
        .exits(0)
        .json();
    assert_eq!(names(&chosen["queues"]), ["b"]);
}

#[test]
fn a_cluster_must_allow_a_reference_from_another_namespace() {
    let cluster = |annotations: &str| {
        format!(
            "apiVersion: rabbitmq.com/v1beta1\nkind: RabbitmqCluster\n\
             metadata: {{name: main, namespace: mq, annotations: {{{annotations}}}}}\n---\n"
        )
    };
    let resources = orders()
        .replace("spec:", "  namespace: shop\nspec:")
        .replace("{name: main}", "{name: main, namespace: mq}");
    lint(&(cluster("") + &resources))
        .exits(26)
        .prints("does not allow the namespace shop");
    let allowing = cluster("rabbitmq.com/topology-allowed-namespaces: 'ops,shop'");
    lint(&(allowing + &resources)).exits(0);
}

#[test]
fn a_user_has_the_name_in_its_secret() {
    let access = resource("User", "app", "importCredentialsSecret: {name: login}")
        + &resource(
            "Permission",
            "app",
            "vhost: /; userReference: {name: app}; permissions: {write: ^orders$, read: .*}",
        );
    let login = secret("login", &format!("username: shop, password: {PASSWORD}"));
    run_with_stdin("export -", orders() + &access + &login)
        .exits(0)
        .prints("shop")
        .never_prints(PASSWORD);
    lint(&(orders() + &access + &login))
        .exits(0)
        .never_prints("User/app");

    let encrypted = secret("login", "username: 'ENC[AES256_GCM,data:abc]'");
    lint(&(orders() + &access + &encrypted))
        .exits(0)
        .prints("no readable username in the Secret login");
}

#[test]
fn a_link_takes_its_uris_from_its_secret() {
    let links = resource(
        "Shovel",
        "a",
        "name: move; uriSecret: {name: uris}; srcQueue: billing; destExchange: amq.topic; \
         destExchangeKey: k; ackMode: on-confirm; destQueue: ''",
    ) + &resource(
        "Federation",
        "a",
        "name: up; uriSecret: {name: uris}; maxHops: 2",
    );
    let uris = secret(
        "uris",
        "srcUri: 'amqp://', destUri: 'amqp://a,amqp://b', uri: 'amqp://c'",
    );
    let exported = export(&(orders() + &links + &uris));
    let value_of = |component: &str| {
        let mut parameters = items(&exported["parameters"]).iter();
        parameters
            .find(|each| each["component"] == component)
            .unwrap()["value"]
            .clone()
    };
    assert_eq!(
        value_of("shovel"),
        json!({"src-uri": "amqp://", "dest-uri": ["amqp://a", "amqp://b"], "src-queue": "billing",
               "dest-exchange": "amq.topic", "dest-exchange-key": "k", "ack-mode": "on-confirm"})
    );
    assert_eq!(
        value_of("federation-upstream"),
        json!({"uri": "amqp://c", "max-hops": 2})
    );

    let with_login = uris.replace("amqp://", &format!("amqp://app:{PASSWORD}@"));
    for command in ["export -", "lint -", "lint - --format json", "init - -o -"] {
        run_with_stdin(command, orders() + &links + &with_login).never_prints(PASSWORD);
    }
    lint(&(orders() + &links)).prints("no readable URI in the Secret uris");
}

#[test]
fn a_placeholder_needs_a_value_where_routing_depends_on_it() {
    let yaml = resource("Queue", "a", "name: ${ENV}.jobs; durable: ${DURABLE:=true}");
    lint(&yaml)
        .exits(2)
        .prints("<stdin>:6: ${ENV} has no value");
    let filled = run_with_stdin("export - --var ENV=eu", &yaml)
        .exits(0)
        .json();
    assert_eq!(names(&filled["queues"]), ["eu.jobs"]);
    lint(&orders().replace("spec:", "  namespace: ${NS}\nspec:")).exits(0);
}
