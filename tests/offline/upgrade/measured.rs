//! Holds the predictions to what `series.jsonl` has measured on real nodes, up and down.

use super::{edits::assert_edits_mend, *};

const MEASURED: [(&str, &str); 3] = [("3.13", "3.13.7"), ("4.1", "4.1.3"), ("4.2", "4.2.5")];

/// The lines whose difference is advice, each with its rule.
const ADVICE: [(&str, u64); 11] = [
    ("message-of-20-MB", 9),
    ("x-death-count-on-republish", 10),
    ("x-death-cycle-on-republish", 11),
    ("x-death-cycle-expire-then-republish-to-wait", 11),
    ("quorum-priority-order", 12),
    ("quorum-drop-head-with-priority", 13),
    ("quorum-ttl-behind-priority", 14),
    ("quorum-drop-head-order", 15),
    ("transient-exchange-after-restart", 17),
    ("reply-to-requester-gone", 18),
    ("node-default-quorum-durable", 19),
];

/// The size of a file is not compared, and a flag that is a string is not read.
const NOT_COMPARED: [&str; 2] = ["definitions-padded-to-9-MB", "exchange-durable-as-string"];

/// One line, from one measured series to another.
struct Move {
    line: Value,
    from: &'static str,
    to: &'static str,
    before: Value,
    after: Value,
}

fn moves() -> Vec<Move> {
    let mut moves = Vec::new();
    for line in data_rows("series.jsonl") {
        for (from, old_version) in MEASURED {
            for (to, new_version) in MEASURED {
                if from != to && !NOT_COMPARED.iter().any(|name| line["name"] == *name) {
                    moves.push(Move {
                        before: line["observed"][old_version].clone(),
                        after: line["observed"][new_version].clone(),
                        line: line.clone(),
                        from,
                        to,
                    });
                }
            }
        }
    }
    moves
}

impl Move {
    fn name(&self) -> &str {
        self.line["name"].as_str().unwrap()
    }

    fn label(&self) -> String {
        format!("{} from {} to {}", self.name(), self.from, self.to)
    }

    fn report(&self) -> Value {
        let mark = if self.name() == "byte-order-mark" {
            "\u{feff}"
        } else {
            ""
        };
        let arguments = format!("diff - --from {} --to {} --format json", self.from, self.to);
        run_with_stdin(&arguments, format!("{mark}{}", self.line["definitions"])).json()
    }

    fn imports_on_both(&self) -> bool {
        self.before["import"] == "accepted" && self.after["import"] == "accepted"
    }

    fn advice(&self) -> Option<u64> {
        let entry = ADVICE.iter().find(|(name, _)| *name == self.name());
        entry.map(|(_, rule)| *rule)
    }

    /// The findings, without the default delivery limit of a queue that the line never exhausts.
    fn findings(&self, report: &Value) -> Vec<u64> {
        let mut rules = rules(&report["findings"]);
        if self.line["then"][0]["exhaust"].is_null() {
            rules.retain(|rule| *rule != 1);
        }
        rules
    }
}

#[test]
fn a_flag_that_is_a_string_never_passes() {
    let mut quoted = exchange("x", "direct");
    quoted["durable"] = "true".into();
    moved(&json!({"exchanges": [quoted]}), "4.2", "4.1")
        .exits(2)
        .prints("without quotes");
}

#[test]
fn an_object_is_refused_where_the_import_was() {
    for one in moves() {
        let is_refused = one.before["import"] == "accepted" && one.after["import"] == "refused";
        let report = one.report();
        assert_eq!(
            !items(&report["refused"]).is_empty(),
            is_refused,
            "{}",
            one.label()
        );
    }
}

#[test]
fn there_is_a_finding_or_advice_where_the_nodes_differed_and_nowhere_else() {
    for one in moves().into_iter().filter(Move::imports_on_both) {
        let report = one.report();
        let differs = one.before != one.after;
        let findings = one.findings(&report);
        if let Some(rule) = one.advice() {
            let is_listed = rules(&report["advice"]).contains(&rule);
            assert_eq!(is_listed, differs, "{}", one.label());
            assert!(findings.is_empty(), "{}", one.label());
        } else {
            assert_eq!(findings.len(), usize::from(differs), "{}", one.label());
        }
    }
}

#[test]
fn an_exhausted_message_ends_where_it_did_and_after_as_many_deliveries() {
    let mut compared = 0;
    for one in moves().into_iter().filter(Move::imports_on_both) {
        if one.line["then"][0]["exhaust"].is_null() || one.before == one.after {
            continue;
        }
        let report = one.report();
        let example = &report["changes"][0];
        let label = one.label();
        assert_eq!(
            example["before"]["queues"], one.before["then"][0]["queues"],
            "{label}"
        );
        assert_eq!(
            example["after"]["queues"], one.after["then"][0]["queues"],
            "{label}"
        );
        let deliveries = &one.after["then"][0]["deliveries"];
        let expected = if *deliveries == one.line["then"][0]["up_to"] {
            "stays for ever".to_owned()
        } else {
            format!("after {deliveries} deliver")
        };
        let text = report["findings"][0]["text"].as_str().unwrap();
        assert!(text.contains(&expected), "{label}: {text}");
        compared += 1;
    }
    assert_eq!(compared, 32);
}

#[test]
fn each_edit_of_a_queue_or_a_policy_makes_its_finding_go() {
    let is_made_here = |edit: &Value| {
        let object = edit["object"].as_str().unwrap_or_default();
        let is_known = ["queue ", "policy ", "exchange "]
            .iter()
            .any(|kind| object.starts_with(kind));
        is_known && edit["do"] != "own-policy"
    };
    let mut mended = 0;
    for one in moves()
        .iter()
        .filter(|one| one.before["import"] == "accepted")
    {
        let report = one.report();
        let findings = items(&report["findings"]);
        let has_edits = |finding: &Value| {
            let edits = items(&finding["edits"]);
            !edits.is_empty() && edits.iter().all(is_made_here)
        };
        if !findings.is_empty() && findings.iter().all(has_edits) {
            println!("{}", one.label());
            assert_edits_mend(&one.line["definitions"], one.from, one.to);
            mended += 1;
        }
    }
    assert!(mended > 60, "only {mended}");
}
