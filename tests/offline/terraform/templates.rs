//! Definitions that are a template for `templatefile`.

use super::queues;
use crate::support::{Finished, run_with_stdin};

/// The queue stands on the line after the users.
fn export(users: &str, queue_name: &str) -> Finished {
    let text = format!(
        "{{\"users\": {users},\n\"vhosts\": [{{\"name\": \"/\"}}], \
         \"queues\": [{{\"name\": {queue_name}, \"vhost\": \"/\", \"durable\": true}}]}}"
    );
    run_with_stdin("export -", text)
}

#[test]
fn expressions_and_directives_among_the_users_are_passed_over() {
    for users in [
        r#"[{"name": "app", "password": "${passwords["app"]}", "tags": ""}]"#,
        r#"[{"name": "app", "password": ${jsonencode(lookup(all, "a}", "hunter2"))}}]"#,
        r#"[{"name": "app", "password": "%{ if a == "b" }x%{ else }y%{ endif }"}]"#,
        "${jsonencode([for u in users : {\n name = u\n}])}",
        "[\n%{ for i, u in users ~}\n{\"name\": \"${u}\"}%{ if i < 2 },%{ endif }\n%{ endfor ~}\n]",
    ] {
        assert_eq!(
            queues(export(users, "\"work\"").never_prints("hunter2")),
            ["work"]
        );
        let line = users.lines().count() + 1;
        export(users, "5")
            .exits(2)
            .prints(&format!("<stdin>:{line}"));
    }
}

#[test]
fn one_in_the_topology_is_refused() {
    for name in [
        r#""${names["work"]}""#,
        "${jsonencode(name)}",
        r#""work%{ if prod }.prod%{ endif }""#,
    ] {
        export("[]", name)
            .exits(2)
            .prints("<stdin>:2")
            .prints("Render it");
    }
    let sections = "[], %{ if prod } \"policies\": [] %{ endif }";
    export(sections, "\"work\"").exits(2).prints("Render it");
}

#[test]
fn a_name_that_only_looks_like_one_is_text() {
    assert_eq!(queues(export("[]", r#""50%{off}""#)), ["50%{off}"]);
}
