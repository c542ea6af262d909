//! What cannot be read is refused if it could affect routing, and is silent if it could not.

use super::{module, queue, queues};
use crate::support::Folder;
use serde_json::json;

const SECRET: &str = "variable \"secret\" {\n default = \"hunter2\"\n sensitive = true\n}\n";

fn remote(source: &str, more: &str) -> String {
    format!("module \"m\" {{\n source = \"{source}\"\n {more}\n}}\n") + &queue("q", "\"work\"")
}

#[test]
fn an_unknown_name_is_refused_with_its_cause_and_a_way_out() {
    let declared = "variable \"env\" {}\nresource \"random_id\" \"r\" {}\n";
    for (name, cause) in [
        ("\"q-${var.env}\"", "--var env=VALUE"),
        (
            "try(var.env, \"fallback\")",
            "the variable `env` has no value (main.tf:7)",
        ),
        ("try(uuid(), \"fallback\")", "the function `uuid`"),
        (
            "random_id.r.hex",
            "`random_id.r` gets its value from a provider",
        ),
        ("terraform.workspace", "--var terraform.workspace=NAME"),
        ("local.typo", "`local.typo` is not declared"),
        ("\"q\"\n  for_each = toset([var.env])", "the variable `env`"),
        (
            "\"q\"\n  count = var.env == \"\" ? 0 : 1",
            "the variable `env`",
        ),
    ] {
        let finished = module(&(queue("q", name) + declared))
            .run("lint .")
            .exits(2);
        finished
            .prints("main.tf:1")
            .prints(cause)
            .prints("terraform show -json");
    }
}

#[test]
fn an_unknown_value_beside_a_known_one_does_no_harm() {
    let name = "merge({ name = \"work\" }, { password = var.none, other = uuid() }).name";
    let text = queue("q", name)
        + "variable \"none\" {}\n\
           resource \"aws_instance\" \"a\" { for_each = var.none }\n\
           resource \"rabbitmq_user\" \"u\" {\n name = var.none\n password = var.none\n}\n";
    assert_eq!(queues(module(&text).run("export .")), ["work"]);
}

#[test]
fn a_module_that_cannot_be_read_is_refused_unless_it_is_for_another_provider() {
    for text in [
        remote("git::https://me:hunter2@git.example/queues.git", ""),
        remote("acme/queues/rabbitmq", ""),
        remote("acme/service/aws", "vhost = \"shop\""),
        remote("acme/service/aws", "providers = { rabbitmq = rabbitmq }"),
        remote("./missing", ""),
    ] {
        let finished = module(&text).run("lint .").exits(2);
        finished
            .prints("main.tf:1: module.m")
            .never_prints("hunter2");
    }
    for text in [
        remote("terraform-aws-modules/vpc/aws", ""),
        remote(
            "git::https://git.example/network.git",
            "providers = { aws = aws }",
        ),
        remote("acme/queues/rabbitmq", "count = 0"),
    ] {
        module(&text)
            .run("lint . --notes")
            .exits(0)
            .never_prints("module.m");
    }
    let assumed = module(&remote("acme/service/aws", "")).run("lint . --notes");
    assumed.exits(0).prints("module.m is remote");
}

#[test]
fn overrides_and_the_json_syntax_are_refused_only_where_they_matter() {
    let text = queue("q", "var.name") + "variable \"name\" { default = \"work\" }\n";
    let with = |file: &str, contents: String| {
        let folder = module(&text);
        folder.write(file, contents);
        folder.run("lint .")
    };
    let json_resource = |of: &str| json!({"resource": {of: {"more": {"name": "x"}}}}).to_string();
    let variable = |name: &str| format!("variable \"{name}\" {{ default = \"x\" }}");
    with("a_override.tf", variable("name"))
        .exits(2)
        .prints("a_override.tf:1");
    with("override.tf", queue("q", "\"x\""))
        .exits(2)
        .prints("override.tf:1");
    with("more.tf.json", json_resource("rabbitmq_queue"))
        .exits(2)
        .prints("more.tf.json");
    with("a_override.tf", variable("region")).exits(0);
    with("more.tf.json", json_resource("aws_sqs_queue")).exits(0);
}

#[test]
fn no_message_shows_a_sensitive_value_or_a_line_with_a_password() {
    for name in [
        "var.secret",
        "upper(\"q-${var.secret}\")",
        "[for c in split(\",\", var.secret) : c][0]",
        "{ a = 1 }[var.secret]",
        "tonumber(var.secret)",
        "file(var.secret)",
        "jsondecode(jsonencode({ a = var.secret })).a",
        "\"hunter2\" \"oops\"",
    ] {
        let finished = module(&(queue("q", name) + SECRET))
            .run("export .")
            .exits(2);
        finished.never_prints("hunter2").never_prints("HUNTER2");
    }
    let unmarked = module(&(queue("q", "nonsensitive(upper(var.secret))") + SECRET));
    assert_eq!(queues(unmarked.run("export .")), ["HUNTER2"]);
}

#[test]
fn a_uri_whose_login_is_unknown_or_secret_still_gives_its_host() {
    let shovel = |uri: &str| {
        let text = format!(
            "resource \"rabbitmq_shovel\" \"s\" {{\n name = \"s\"\n vhost = \"/\"\n info {{\n \
             source_uri = \"amqp://\"\n source_queue = \"work\"\n destination_uri = {uri}\n \
             destination_queue = \"inbox\"\n }}\n}}\nvariable \"none\" {{}}\n"
        );
        text + &queue("q", "\"work\"") + SECRET
    };
    let compared_with_plain = |uri: &str| {
        let folder = Folder::empty();
        folder.write("old/main.tf", shovel("\"amqp://app:plain@far.example/dr\""));
        folder.write("new/main.tf", shovel(uri));
        folder.run("diff old new").never_prints("hunter2")
    };
    for uri in [
        "\"amqp://app:${var.none}@far.example/dr\"",
        "format(\"amqp://app:%s@%s/dr\", urlencode(var.secret), \"far.example\")",
        "sensitive(\"amqp://app:hunter2@far.example/dr\")",
    ] {
        compared_with_plain(uri).exits(0).prints("No change");
    }
    compared_with_plain("\"amqp://app:hunter2@${var.none}/dr\"").exits(22);
}

#[test]
fn an_operator_resource_that_terraform_deploys_is_refused() {
    let manifest = |spec: &str| {
        format!("resource \"kubernetes_manifest\" \"m\" {{\n manifest = {{ spec = {spec} }}\n}}\n")
    };
    let folder = Folder::empty();
    folder.write("main.tf", queue("q", "\"work\""));
    folder.write("k8s.tf", manifest("{ replicas = 3 }"));
    folder.run("lint .").exits(0);
    folder.write(
        "k8s.tf",
        manifest("{ rabbitmqClusterReference = { name = \"r\" } }"),
    );
    folder
        .run("lint .")
        .exits(2)
        .prints("k8s.tf:2: Terraform deploys a Topology Operator resource");
}

#[test]
fn a_change_in_a_variable_file_that_is_not_read_is_no_pass() {
    let folder = Folder::empty();
    for side in ["old", "new"] {
        let main = queue("q", "var.name") + "variable \"name\" {\n default = \"work\"\n}\n";
        folder.write(&format!("{side}/main.tf"), main);
    }
    folder.write("old/prod.tfvars", "name = \"prod\"\n");
    folder.write("new/prod.tfvars", "region = \"eu\"\nname = \"prod\"\n");
    folder.write("new/staging.tfvars", "name = \"staging\"\n");
    folder.run("diff old new").exits(0);
    folder.write("new/prod.tfvars", "name = \"renamed\"\n");
    folder
        .run("diff old new")
        .exits(2)
        .prints("new/prod.tfvars:1: the variable `name` has changed");
}

#[test]
fn a_chart_that_loads_definitions_is_refused() {
    let release =
        |value: &str| format!("resource \"helm_release\" \"r\" {{\n values = [\"{value}\"]\n}}\n");
    let folder = Folder::empty();
    folder.write("main.tf", queue("q", "\"work\""));
    folder.write("helm.tf", release("replicaCount: 3"));
    folder.run("lint .").exits(0);
    folder.write("helm.tf", release("loadDefinition: {enabled: true}"));
    folder
        .run("lint .")
        .exits(2)
        .prints("helm.tf:2: Terraform deploys a chart");
}
