//! Holds the evaluator to a real OpenTofu. It needs no provider, since its results are outputs.

use super::named;
use crate::support::{Folder, copy_folder, items, project_path, tools};
use serde_json::Value;
use std::{fmt::Write, fs, process::Command};

const VARIABLES: [&str; 2] = ["from_flag=[1,\"two\"]", "untyped_flag=[1]"];
const ENVIRONMENT: [(&str, &str); 2] = [("TF_VAR_from_env", "7"), ("TF_VAR_layered", "env")];

const AS_QUEUES: &str = r#"
resource "rabbitmq_queue" "result" {
  for_each = local.results
  name     = each.key
  settings {
    arguments = { result = each.value }
  }
}
"#;

fn tofu(folder: &Folder, arguments: &[&str]) -> Vec<u8> {
    let output = Command::new(tools::infrastructure("tofu"))
        .args(arguments)
        .current_dir(folder.path(""))
        .envs(ENVIRONMENT)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    output.stdout
}

#[test]
fn every_expression_has_the_value_that_opentofu_gives_it() {
    let text = fs::read_to_string(project_path("tests/data/terraform/expressions.txt")).unwrap();
    let is_expression = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let expressions: Vec<&str> = text.lines().filter(is_expression).collect();
    let mut results = String::from("locals {\n  results = {\n");
    for (number, expression) in expressions.iter().enumerate() {
        writeln!(
            results,
            "e{number} = jsonencode(try([({expression})], \"fails\"))"
        )
        .unwrap();
    }
    results += "  }\n}\noutput \"results\" { value = local.results }\n";
    let folder = Folder::empty();
    copy_folder(
        &project_path("tests/data/terraform/language"),
        &folder.path(""),
    );
    folder.write("results.tf", results);

    let [first, second] = VARIABLES;
    tofu(&folder, &["init", "-no-color"]);
    tofu(
        &folder,
        &[
            "apply",
            "-auto-approve",
            "-no-color",
            "-var",
            first,
            "-var",
            second,
        ],
    );
    let expected = tofu(&folder, &["output", "-json", "results"]);
    let expected: Value = serde_json::from_slice(&expected).unwrap();

    folder.write("queues.tf", AS_QUEUES);
    let command = format!("export . --var {first} --var {second}");
    let exported = folder.run_with_env(&command, &ENVIRONMENT).exits(0).json();
    assert!(expressions.len() > 300);
    assert_eq!(items(&exported["queues"]).len(), expressions.len());
    let mut differences = Vec::new();
    for (number, expression) in expressions.iter().enumerate() {
        let key = format!("e{number}");
        let ours = &named(&exported, "queues", &key)["arguments"]["result"];
        if *ours != expected[&key] {
            differences.push(format!("{expression}: {ours}, and not {}", expected[&key]));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
