use super::parse;
use crate::{exit::Exit, rabbitmq::Outcome};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

const CONTRACT: &str = r#"definitions = "https://me:hunter2@broker:15671"
[vars]
TTL = 500
PASS = "s3cret"

[[case]]
name = "retry"
exchange = "orders"
headers = { a = 1, b = 1.0, c = "1", CC = ["x"] }
queues = ["work", "audit"]
then = [
  { reject = "work", queues = ["wait"], key = "k" },
]
"#;

fn line(location: &Option<crate::source::Location>) -> Option<usize> {
    location.as_ref()?.line
}

fn problems(text: &str) -> String {
    parse("routes.toml", text.into()).unwrap_err().to_string()
}

#[test]
fn a_case_keeps_its_types_defaults_and_lines() {
    let case = parse("routes.toml", CONTRACT.into())
        .unwrap()
        .cases
        .remove(0);
    assert_eq!(
        json!(case.message.headers),
        json!({"a": 1, "b": 1.0, "c": "1", "CC": ["x"]})
    );
    assert!(
        case.message.mandatory && case.message.persistent && case.outcome == Outcome::Confirmed
    );
    assert_eq!(
        (
            line(&case.location),
            line(&case.then[0].location),
            case.queues
        ),
        (Some(6), Some(12), vec!["audit".into(), "work".into()])
    );
}

#[test]
fn the_copy_for_evidence_has_no_secret_and_the_same_lines() {
    let copy = parse(
        "routes.toml",
        format!("{CONTRACT}# was http://me:hunter2@old").into(),
    )
    .unwrap()
    .files[0]
        .redacted(&[("TTL".into(), "500".into())].into());
    assert!(
        !copy.contains("hunter2") && !copy.contains("s3cret") && copy.contains("TTL = 500"),
        "{copy}"
    );
    assert_eq!(
        line(&parse("copy", copy.into()).unwrap().cases[0].location),
        Some(6)
    );
}

#[test]
fn a_syntax_error_does_not_quote_a_secret() {
    let report = problems(
        &CONTRACT
            .replace("15671\"", "15671")
            .replace("s3cret\"", "s3cret"),
    );
    assert!(
        report.contains("routes.toml:1")
            && !report.contains("hunter2")
            && !report.contains("s3cret"),
        "{report}"
    );
}

#[test]
fn every_problem_is_reported_at_once() {
    let long = "k".repeat(256);
    let report = problems(&format!(
        "[[case]]\nname = 'a'\nexchange = 'x'\nqueue = ['q']\n\
         [[case]]\nname = 'a'\nexchange = 'x'\nkey = '{long}'\nheaders = {{ n = nan }}\noutcome = 'lost'\n"
    ));
    for expected in [
        "did you mean `queues`",
        "routes.toml:4",
        "line 1 has this name",
        "256 bytes",
        "not finite",
        "`outcome`",
    ] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }
}

#[test]
fn the_attempt_header_cannot_be_set_as_a_void_either() {
    let case =
        "[[case]]\nname = 'a'\nexchange = 'x'\nqueues = []\nvoid_headers = ['publish_attempt_id']";
    assert!(problems(case).contains("sets the header"));
}

#[test]
fn a_blank_name_is_refused() {
    assert!(problems("[[case]]\nname = ' '\nexchange = 'x'\nqueues = []").contains("needs a name"));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(problems(&format!("a = {}", "[".repeat(100_000))).contains("not valid TOML"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_contract_is_read_or_refused_by_name(bytes in crate::damage::damaged(CONTRACT)) {
        match parse("routes.toml", bytes) {
            Ok(contract) => prop_assert!(parse("copy", contract.files[0].redacted(&Default::default()).into()).is_ok()),
            Err(error) => prop_assert!(Exit::of(&error) == Exit::Usage && error.to_string().contains("routes.toml")),
        }
    }
}
