//! Holds the source to the floors of `docs/design.md`.
//!
//! A module may import from its own floor and from those below, as long as no modules form a
//! cycle. Unit tests count like any other code.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by a panic"
)]

#[path = "layering/imports.rs"]
mod imports;

use imports::{Import, SourceFile};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::Path,
};

/// The top-level modules on each floor, from floor 0 up. A new module needs a place here.
const FLOORS: [&[&str]; 8] = [
    &[
        "damage", "error", "exit", "glob", "logging", "progress", "text", "unix",
    ],
    &["rabbitmq", "source"],
    &["contract", "topology"],
    &["history", "model"],
    &["analysis", "broker", "evidence", "judge"],
    &["engine", "report"],
    &["lab", "workflow"],
    &["cli"],
];

fn floor(module: &str) -> Option<usize> {
    FLOORS.iter().position(|modules| modules.contains(&module))
}

/// Why an import is forbidden even though it does not point up.
fn reason_to_forbid(import: &Import) -> Option<&'static str> {
    match (import.from.as_str(), import.to.as_str()) {
        ("judge" | "engine" | "evidence" | "broker", "model" | "analysis") => {
            Some("what is observed must not depend on a prediction")
        }
        ("history", "model") => Some("stored records must not depend on the model"),
        ("history", "contract") if import.path != "history/convert.rs" => {
            Some("stored records have types of their own; convert them in history/convert.rs")
        }
        (from, "lab") if from != "cli" => Some("only the command line knows of the lab"),
        _ => None,
    }
}

#[derive(Debug)]
enum Violation {
    NoFloor {
        module: String,
    },
    PointsUp(Import),
    Forbidden {
        import: Import,
        reason: &'static str,
    },
    /// The imported module leads back to the importing one.
    PartOfCycle(Import),
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Violation::NoFloor { module } => {
                write!(
                    f,
                    "{module} has no floor; add it to FLOORS and to docs/design.md"
                )
            }
            Violation::PointsUp(import) => write!(f, "{import}, which is on a higher floor"),
            Violation::Forbidden { import, reason } => write!(f, "{import}, but {reason}"),
            Violation::PartOfCycle(import) => write!(f, "{import}, which leads back to it"),
        }
    }
}

fn violations(files: &[SourceFile]) -> Vec<Violation> {
    let imports: Vec<_> = files.iter().flat_map(SourceFile::imports).collect();
    let mut found = Vec::new();

    let mut modules: BTreeSet<_> = files.iter().filter_map(SourceFile::top_module).collect();
    modules.extend(imports.iter().map(|import| import.to.as_str()));
    for module in modules {
        if floor(module).is_none() {
            found.push(Violation::NoFloor {
                module: module.to_owned(),
            });
        }
    }

    // A cycle across floors has an import that points up, and that one is reported. So cycles are
    // sought only among the imports that stay on one floor.
    let mut within_a_floor = Vec::new();
    for import in imports {
        let (Some(from_floor), Some(to_floor)) = (floor(&import.from), floor(&import.to)) else {
            continue;
        };
        if to_floor > from_floor {
            found.push(Violation::PointsUp(import));
        } else if let Some(reason) = reason_to_forbid(&import) {
            found.push(Violation::Forbidden { import, reason });
        } else if to_floor == from_floor {
            within_a_floor.push(import);
        }
    }
    found.extend(cycles(&within_a_floor));
    found
}

fn cycles(imports: &[Import]) -> Vec<Violation> {
    let mut imports_of: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for import in imports {
        imports_of
            .entry(&import.from)
            .or_default()
            .insert(&import.to);
    }
    let leads_back = |import: &&Import| {
        let mut reached = BTreeSet::new();
        let mut pending = vec![import.to.as_str()];
        while let Some(module) = pending.pop() {
            if reached.insert(module) {
                pending.extend(imports_of.get(module).into_iter().flatten());
            }
        }
        reached.contains(import.from.as_str())
    };
    imports
        .iter()
        .filter(leads_back)
        .cloned()
        .map(Violation::PartOfCycle)
        .collect()
}

#[test]
fn the_source_keeps_to_its_floors() {
    let files = SourceFile::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let is_known_import = |import: Import| import.from == "cli" && import.to == "workflow";
    assert!(
        files
            .iter()
            .flat_map(SourceFile::imports)
            .any(is_known_import),
        "the source was not read"
    );

    let found: Vec<_> = violations(&files).iter().map(ToString::to_string).collect();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

/// The violations in a made-up source tree. Each file is a path under `src/`, and its text.
fn violations_in(files: &[(&str, &str)]) -> Vec<Violation> {
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| SourceFile::new(path, text))
        .collect();
    violations(&files)
}

#[test]
fn an_import_that_points_up_fails_however_it_is_written() {
    for text in [
        "use crate::report::Table;",
        "use crate::report as view;",
        "use crate::{text::{count, shown}, report::{self, Table}};",
        "fn show() { crate::report::table(); }",
        "use super::super::report::Table;",
        "use super::{super::report::Table, Model};",
        "mod tests { use super::super::super::{text, report}; }",
        "fn quote<'a>() -> char { '\"' } use crate::report; const A: &str = \"\";",
    ] {
        let found = violations_in(&[("model/route.rs", text)]);
        assert!(
            matches!(&found[..], [Violation::PointsUp(import)] if import.to == "report"),
            "{text}: {found:?}"
        );
    }
}

#[test]
fn a_violation_names_its_file_and_line() {
    let found = violations_in(&[("text.rs", "/* a\ncomment */\nuse super::{\n    cli,\n};")]);
    assert_eq!(
        found[0].to_string(),
        "src/text.rs:4: text imports cli, which is on a higher floor"
    );
}

#[test]
fn what_only_looks_like_an_import_from_above_passes() {
    for text in [
        "use crate::{model::Model, history::Record, topology::{report, cli}};",
        "use super::report;",
        "mod tests { use super::super::report; }",
        "pub(crate) fn report() {} pub(super) fn cli() {}",
        "// use crate::report;\n/* crate::cli /* nested */ crate::cli */",
        r##"const A: [&str; 2] = ["\" crate::cli", r#"" crate::cli"#];"##,
    ] {
        let found = violations_in(&[("model/route.rs", text)]);
        assert!(found.is_empty(), "{text}: {found:?}");
    }
}

#[test]
fn a_cycle_of_any_length_fails() {
    let two = [
        ("engine/mod.rs", "use crate::report;"),
        ("report/json.rs", "use crate::engine;"),
    ];
    let three = [
        ("broker/mod.rs", "use crate::evidence;"),
        ("evidence/mod.rs", "use crate::judge;"),
        ("judge/mod.rs", "use crate::broker;"),
    ];
    for cycle in [&two[..], &three[..]] {
        let found = violations_in(cycle);
        assert_eq!(found.len(), cycle.len(), "{found:?}");
        for violation in found {
            assert!(
                matches!(violation, Violation::PartOfCycle(_)),
                "{violation}"
            );
        }
        let without_one_import = violations_in(&cycle[1..]);
        assert!(without_one_import.is_empty(), "{without_one_import:?}");
    }
}

#[test]
fn a_module_without_a_floor_fails() {
    for path in ["helpers.rs", "helpers/mod.rs"] {
        let found = violations_in(&[(path, ""), ("main.rs", "mod helpers;")]);
        assert!(
            matches!(&found[..], [Violation::NoFloor { module }] if module == "helpers"),
            "{found:?}"
        );
    }
}

#[test]
fn some_imports_are_forbidden_on_any_floor() {
    let mut forbidden = vec![
        ("history/record.rs", "contract"),
        ("history/record.rs", "model"),
        ("history/convert.rs", "model"),
        ("workflow/check.rs", "lab"),
    ];
    for path in [
        "judge/mod.rs",
        "engine/mod.rs",
        "evidence/mod.rs",
        "broker/mod.rs",
    ] {
        forbidden.extend([(path, "model"), (path, "analysis")]);
    }
    for (path, module) in forbidden {
        let found = violations_in(&[(path, &format!("use crate::{module};"))]);
        assert!(
            matches!(found[..], [Violation::Forbidden { .. }]),
            "{path}, {module}: {found:?}"
        );
    }

    let exceptions = violations_in(&[
        ("history/convert.rs", "use crate::contract;"),
        ("cli/mod.rs", "use crate::lab;"),
    ]);
    assert!(exceptions.is_empty(), "{exceptions:?}");
}
