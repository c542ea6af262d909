//! The examples, as the real Helm and kustomize render them.

use super::*;
use std::process::Command;

fn render(program: &str, arguments: &str) -> String {
    let output = Command::new(tools::infrastructure(program))
        .args(arguments.split(' '))
        .current_dir(project_path("examples"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_chart_is_read_once_helm_has_rendered_it() {
    run("lint ../../examples/helm")
        .exits(2)
        .prints("helm template ../../examples/helm");
    let rendered = render("helm", "template helm");
    assert!(rendered.contains("1e+06"));
    lint(&rendered).exits(0);
    let exported = export(&rendered);
    assert_eq!(names(&exported["queues"]), ["audit", "billing"]);
    assert_eq!(
        exported["queues"][0]["arguments"]["x-max-length"],
        1_000_000
    );
    assert_eq!(exported["bindings"][0]["routing_key"], "#");
}

#[test]
fn a_base_reads_as_kustomize_builds_it_and_an_overlay_differs() {
    let diff = "diff ../../examples/kubernetes/base -";
    run("lint ../../examples/kubernetes/base").exits(0);
    run_with_stdin(diff, render("kustomize", "build kubernetes/base")).exits(0);
    run_with_stdin(
        diff,
        render("kustomize", "build kubernetes/overlays/staging"),
    )
    .exits(26)
    .prints("billing");
    for folder in ["kubernetes", "kubernetes/overlays/staging"] {
        run(&format!("lint ../../examples/{folder}"))
            .exits(2)
            .prints("kustomize build");
    }
}
