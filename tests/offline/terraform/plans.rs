//! Plans, shown state and raw state.

use super::{named, queues};
use crate::support::{Finished, project_path, run, run_with_stdin};
use serde_json::{Value, json};

/// It changes the key of the binding of `billing`, and adds the queue `audit`.
fn plan() -> Value {
    let text = std::fs::read_to_string(project_path("tests/data/terraform/plan.json")).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn export(document: &Value) -> Finished {
    run_with_stdin("export -", document)
}

#[test]
fn a_plan_is_what_it_would_leave() {
    let exported = run("export terraform/plan.json")
        .exits(0)
        .never_prints("hunter2")
        .json();
    assert_eq!(exported["bindings"][0]["routing_key"], "order.*.made");
    assert_eq!(
        named(&exported, "queues", "audit")["arguments"],
        json!({"x-max-length": 100})
    );
}

#[test]
fn diff_compares_the_two_sides_of_a_plan() {
    run("diff terraform/plan.json")
        .exits(26)
        .prints("billing")
        .never_prints("hunter2");
    let mut first = plan();
    first.as_object_mut().unwrap().remove("prior_state");
    run_with_stdin("diff -", first)
        .prints("audit gains")
        .prints("0 with a loss");
    run("diff terraform/terraform.tfstate")
        .exits(2)
        .prints("no plan");
}

#[test]
fn an_unknown_routing_field_is_not_taken_for_its_default() {
    let mut plan = plan();
    let binding = "/planned_values/root_module/child_modules/0/resources/0/values";
    let values = plan.pointer_mut(binding).unwrap().as_object_mut().unwrap();
    values.remove("routing_key").unwrap();
    export(&plan).exits(0);
    plan["resource_changes"][0]["change"]["after_unknown"]["routing_key"] = json!(true);
    export(&plan)
        .exits(2)
        .prints("`routing_key`")
        .prints("after the apply");
}

#[test]
fn a_sensitive_name_is_not_printed() {
    let mut plan = plan();
    let queue = &mut plan["planned_values"]["root_module"]["resources"][1];
    queue["values"]["name"] = json!("hunter2");
    queue["sensitive_values"]["name"] = json!(true);
    export(&plan)
        .exits(2)
        .prints("sensitive")
        .never_prints("hunter2");
}

#[test]
fn a_targeted_plan_keeps_what_it_does_not_touch() {
    let mut plan = plan();
    plan["planned_values"]["root_module"]["child_modules"] = json!([]);
    let changes = plan["resource_changes"].as_array_mut().unwrap();
    changes[1]["change"]["actions"] = json!(["delete"]);
    assert_eq!(queues(export(&plan)), ["audit"]);
    plan["resource_changes"].as_array_mut().unwrap().drain(..2);
    assert_eq!(queues(export(&plan)), ["audit", "billing"]);
}

#[test]
fn a_plan_that_failed_is_refused() {
    let mut plan = plan();
    plan["errored"] = json!(true);
    export(&plan).exits(2).prints("failed");
}

#[test]
fn a_plan_tells_its_aliases() {
    let mut plan = plan();
    let module = "/configuration/root_module/module_calls/consumer/module/resources";
    for resource in plan.pointer_mut(module).unwrap().as_array_mut().unwrap() {
        resource["provider_config_key"] = json!("rabbitmq.dr");
    }
    export(&plan).exits(2).prints("--broker rabbitmq.dr");
    assert_eq!(
        queues(run_with_stdin("export - --broker dr", &plan)),
        ["billing"]
    );
}

#[test]
fn shown_state_and_raw_state_give_the_same_topology() {
    let shown = export(&plan()["prior_state"]).exits(0).json();
    let raw = run("export terraform/terraform.tfstate")
        .exits(0)
        .never_prints("hunter2")
        .json();
    assert_eq!(raw["bindings"][0]["routing_key"], "order.*.created");
    for section in ["exchanges", "queues", "bindings"] {
        assert_eq!(shown[section], raw[section]);
    }
}
