//! Which files of a folder are read, and how variables, modules and aliases work.

use super::{module, named, queue, queues};
use crate::support::{Folder, copy_folder, project_path};
use serde_json::json;
use std::fs;

fn example() -> Folder {
    let folder = Folder::empty();
    copy_folder(&project_path("examples/terraform"), &folder.path("infra"));
    folder
}

#[test]
fn the_example_is_healthy_and_its_module_is_read_once() {
    let folder = example();
    folder.run("lint infra").exits(0);
    assert_eq!(
        queues(folder.run("export infra")),
        [
            "billing",
            "billing.dead",
            "shipping",
            "shipping.dead",
            "unrouted"
        ]
    );
    let exported = folder.run("export infra/main.tf").exits(0).json();
    assert_eq!(
        named(&exported, "queues", "billing")["arguments"]["x-delivery-limit"],
        5
    );
}

#[test]
fn a_finding_points_at_the_resource() {
    let folder = example();
    let ttl = "\nresource \"rabbitmq_queue\" \"late\" {\n name = \"late\"\n vhost = \"shop\"\n \
               settings {\n durable = true\n arguments = { x-message-ttl = 5000 }\n }\n}\n";
    folder.write("infra/late.tf", ttl);
    let finished = folder.run("lint infra").exits(26);
    finished
        .prints("infra/late.tf:2")
        .prints("declaration-refused");
}

#[test]
fn each_source_of_a_variable_beats_the_one_before() {
    let folder = module(&(queue("q", "var.name") + "variable \"name\" { default = \"default\" }"));
    let run = |flags: &str| {
        queues(folder.run_with_env(&format!("export . {flags}"), &[("TF_VAR_name", "env")]))
    };
    assert_eq!(queues(folder.run("export .")), ["default"]);
    assert_eq!(run(""), ["env"]);
    folder.write("terraform.tfvars", "name = \"tfvars\"");
    assert_eq!(run(""), ["tfvars"]);
    folder.write("a.auto.tfvars.json", json!({"name": "auto"}));
    assert_eq!(run(""), ["auto"]);
    assert_eq!(run("--var name=flag"), ["flag"]);
}

#[test]
fn a_value_for_a_variable_that_no_root_declares_is_noted() {
    let folder = module(&(queue("q", "var.name") + "variable \"name\" { default = \"default\" }"));
    folder
        .run("export . --var nmae=secret")
        .exits(0)
        .prints("no Terraform root module declares the variable nmae (did you mean name?)")
        .never_prints("secret");
    folder
        .run("export . --var name=flag --var terraform.workspace=prod")
        .exits(0)
        .never_prints("note:");
}

#[test]
fn a_variable_file_that_is_not_read_is_named() {
    let folder = module(&(queue("q", "var.name") + "variable \"name\" { default = \"default\" }"));
    folder.run("lint . --notes").never_prints("-var-file");
    folder.write("prod.tfvars", "\nname = \"prod\"");
    folder
        .run("lint . --notes")
        .prints("prod.tfvars:2")
        .prints("-var-file");
}

#[test]
fn files_as_people_save_them_are_read_alike() {
    let text = queue("q", "trimspace(<<-EOT\n\t\twörk\n\t\tEOT\n)") + "# the end";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), windows.into_bytes(), utf16] {
        let folder = Folder::empty();
        fs::write(folder.path("main.tf"), bytes).unwrap();
        folder.write("empty.tf", "");
        assert_eq!(queues(folder.run("export .")), ["wörk"]);
    }
}

#[test]
fn state_and_downloaded_modules_beside_the_files_are_not_read() {
    let folder = module(&queue("q", "\"own\""));
    folder.write(".terraform/modules/m/main.tf", queue("q", "\"downloaded\""));
    let state = project_path("tests/data/terraform/terraform.tfstate");
    fs::copy(state, folder.path("terraform.tfstate")).unwrap();
    assert_eq!(queues(folder.run("export .")), ["own"]);
}

#[test]
fn a_key_that_stands_twice_is_reported() {
    let name = |second| queue("q", &format!("{{ a = \"first\", {second} = \"last\" }}.a"));
    let folder = module(&name("a"));
    assert_eq!(queues(folder.run("export .")), ["last"]);
    folder
        .run("lint .")
        .prints("key-repeated")
        .prints("main.tf:2");
    module(&name("b"))
        .run("lint .")
        .never_prints("key-repeated");
}

#[test]
fn each_provider_configuration_is_a_broker() {
    let call =
        "module \"copy\" {\n source = \"./copy\"\n providers = { rabbitmq = rabbitmq.dr }\n}\n";
    let aliased = queue("direct", "\"direct\"\n  provider = rabbitmq.dr");
    let folder = module(&(queue("q", "\"main\"") + &aliased + call));
    folder.write("copy/main.tf", queue("q", "\"passed\""));
    folder.run("lint .").exits(2).prints("--broker rabbitmq.dr");
    assert_eq!(queues(folder.run("export . --broker rabbitmq")), ["main"]);
    assert_eq!(
        queues(folder.run("export . --broker dr")),
        ["direct", "passed"]
    );
}

#[test]
fn a_folder_without_rabbitmq_is_no_topology_and_no_obstacle() {
    let folder = Folder::empty();
    folder.write(
        "aws/main.tf",
        "resource \"aws_vpc\" \"v\" {\n cidr = var.none\n",
    );
    folder.run("lint .").exits(2).prints("no RabbitMQ topology");
    folder.write("broker/main.tf", queue("q", "\"work\""));
    assert_eq!(queues(folder.run("export .")), ["work"]);
}
