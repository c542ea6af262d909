//! Each limit gives a refusal that names it, and input just within it is read.

use super::{module, queue, queues};
use std::fmt::Write;

/// A queue named by the last of `count` local values, of which each is made of the one before.
fn chain(first: &str, next: &str, count: usize) -> String {
    let mut text = queue("q", &format!("jsonencode(local.l{count})"));
    writeln!(text, "locals {{\n l0 = {first}").unwrap();
    for number in 0..count {
        let value = next.replace('@', &format!("local.l{number}"));
        writeln!(text, " l{} = {value}", number + 1).unwrap();
    }
    text + "}\n"
}

#[test]
fn every_shape_of_deep_nesting_is_refused_with_its_line() {
    for opening in [
        "(",
        "[",
        "{a=",
        "f(",
        "!",
        "- ",
        "true?1:",
        "a[",
        "\"${",
        "1+",
        "[for a in ",
    ] {
        let name = format!("{}1", opening.repeat(20_000));
        let finished = module(&queue("q", &name)).run("lint .");
        finished.exits(2).prints("main.tf:2").prints("at most");
    }
    let directives = format!("\"{}\"", "%{ if true }".repeat(20_000));
    module(&queue("q", &directives))
        .run("lint .")
        .exits(2)
        .prints("at most 64");
    let blocks = queue("q", "1") + &"a {\n".repeat(20_000);
    module(&blocks).run("lint .").exits(2).prints("at most 64");

    let within = format!("{}1{}", "(".repeat(55), ")".repeat(55));
    assert_eq!(queues(module(&queue("q", &within)).run("export .")), ["1"]);
}

#[test]
fn an_error_inside_many_chains_of_operators_is_found_at_once() {
    let name = format!("{}1!2{}", "1+1+{a=".repeat(50), "}".repeat(50));
    module(&queue("q", &name))
        .run("lint .")
        .exits(2)
        .prints("chains of operators");
}

#[test]
fn values_that_grow_without_bound_are_refused() {
    for (text, limit) in [
        (chain("\"ab\"", "\"${@}${@}\"", 60), "16 MiB"),
        (chain("[1]", "[@, @]", 60), "4000000 parts"),
        (chain("[1]", "[@]", 70), "64 levels"),
        (chain("[1]", "@", 5000), "400 expressions"),
        (chain("[1]", "concat(@)", 5000), "400 expressions"),
        (
            chain("range(1000)", "setproduct(@, @, @)", 1),
            "4000000 parts",
        ),
        (chain("1", "format(\"%99999999999d\", @)", 1), "16 MiB"),
    ] {
        module(&text).run("lint .").exits(2).prints(limit);
    }
    assert_eq!(
        queues(module(&chain("[1]", "@", 300)).run("export .")),
        ["[1]"]
    );
}

#[test]
fn try_does_not_hide_a_limit() {
    let name = "try(format(\"%99999999999d\", 1), \"fallback\")";
    module(&queue("q", name))
        .run("lint .")
        .exits(2)
        .prints("16 MiB");
}

#[test]
fn a_vast_count_is_refused() {
    let text = queue("q", "count.index\n  count = 1000000000000");
    module(&text)
        .run("lint .")
        .exits(2)
        .prints("200000 instances");
}

#[test]
fn cycles_are_refused() {
    let text = queue("q", "local.a") + "locals {\n a = local.b\n b = local.a\n}\n";
    module(&text)
        .run("lint .")
        .exits(2)
        .prints("`local.a` depends on itself");
    let text = queue("q", "1") + "module \"again\" { source = \"./\" }\n";
    module(&text).run("lint .").exits(2).prints("32 calls");
}

#[test]
fn endless_work_is_refused() {
    let work = "[for n in range(1000) : length(format(\"%9000000d\", n))]";
    module(&queue("q", &format!("sum({work})")))
        .run("lint .")
        .exits(2)
        .prints("20000000 steps");
}
