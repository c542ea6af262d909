//! `reaches`, `never` and `one_of`, and what a choice of cases or a refused import does to a run.

use super::*;
use crate::topology::QueueName;
use crate::{
    contract::QueueRules,
    history::{ImportRefusals, Located, Selection},
};

fn names(names: &[&str]) -> Vec<QueueName> {
    names.iter().map(|name| (*name).into()).collect()
}

fn others_allowed() -> QueueRules {
    QueueRules {
        allows_others: true,
        ..QueueRules::default()
    }
}

/// A case that lists the queue `a`, in a topology that also has `b`, `c` and `eu.1`.
fn with_rules(rules: &QueueRules, found: &[&str]) -> History {
    let case = Case {
        rules: rules.clone(),
        ..expecting(&["a"])
    };
    let mut history = history_of(&case, Answer::Confirmed, found);
    let names = names(&["a", "b", "c", "eu.1"]);
    history.records.push(Record::Queues { vhost: None, names });
    history
}

#[test]
fn reaches_needs_one_copy_in_each_listed_queue_and_allows_any_other() {
    let rules = others_allowed();
    assert_passes(&with_rules(&rules, &["a"]));
    assert_passes(&with_rules(&rules, &["a", "b", "b"]));
    assert_fails(&with_rules(&rules, &["b"]), &[missing("a")]);
    let twice = Reason::WrongNumberOfCopies {
        queue: "a".into(),
        copies: 2,
    };
    assert_fails(&with_rules(&rules, &["a", "a"]), &[twice]);
}

#[test]
fn never_forbids_each_queue_that_it_matches() {
    let rules = QueueRules {
        never: names(&["b", "eu.*"]),
        ..others_allowed()
    };
    assert_passes(&with_rules(&rules, &["a", "c"]));
    assert_fails(&with_rules(&rules, &["a", "b"]), &[unexpected("b")]);
    assert_fails(&with_rules(&rules, &["a", "eu.1"]), &[unexpected("eu.1")]);
}

#[test]
fn never_fails_unless_the_history_names_a_queue_that_it_matches() {
    let guards_nothing = |entry: &str| {
        [Reason::NeverGuardsNothing {
            entry: entry.into(),
        }]
    };
    let rules = QueueRules {
        never: names(&["b", "us.*"]),
        ..others_allowed()
    };
    assert_fails(&with_rules(&rules, &["a"]), &guards_nothing("us.*"));

    let rules = QueueRules {
        never: names(&["b"]),
        ..others_allowed()
    };
    let mut without_names = with_rules(&rules, &["a"]);
    without_names.records.pop();
    assert_fails(&without_names, &guards_nothing("b"));
}

#[test]
fn one_of_needs_exactly_one_copy_among_its_queues() {
    let rules = QueueRules {
        one_of: names(&["b", "c"]),
        ..QueueRules::default()
    };
    let not_one = |copies| {
        [Reason::NotOneOf {
            queues: names(&["b", "c"]),
            copies,
        }]
    };
    assert_passes(&with_rules(&rules, &["a", "b"]));
    assert_passes(&with_rules(&rules, &["a", "c"]));
    assert_fails(&with_rules(&rules, &["a"]), &not_one(0));
    assert_fails(&with_rules(&rules, &["a", "b", "c"]), &not_one(2));
    assert_fails(
        &with_rules(&rules, &["a", "b", "eu.1"]),
        &[unexpected("eu.1")],
    );
}

#[test]
fn a_refused_import_fails_only_a_strict_check() {
    let status = |refusals: usize, strict| {
        let mut history = found_in(&["a"]);
        let import_refused = vec![Located::new("no vhost".to_owned(), None); refusals];
        history.records.push(Record::ImportRefused(ImportRefusals {
            import_refused,
            strict,
        }));
        let verdict = judge(&history);
        assert_eq!(verdict.import_refused().len(), refusals);
        verdict.status
    };
    assert_eq!(status(1, true), Status::Fail);
    assert_eq!(status(1, false), Status::Pass);
    assert_eq!(status(0, true), Status::Pass);
}

#[test]
fn a_history_without_cases_passes_only_as_an_empty_shard() {
    let status = |shard: Option<&str>, tested| {
        let mut history = History::default();
        history.records.push(Record::Selection(Selection {
            tested,
            in_contract: 3,
            case_globs: Vec::new(),
            owners: Vec::new(),
            shard: shard.map(str::to_owned),
        }));
        judge(&history).status
    };
    assert_eq!(status(Some("4/4"), 0), Status::Pass);
    assert_eq!(status(Some("1/4"), 1), Status::Hold);
    assert_eq!(status(None, 0), Status::Hold);
}
