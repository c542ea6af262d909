//! A verdict as JUnit XML. A violation is a failure; a hold or a disturbed run is an error.

use super::{contract_line, place, problem_label, reasons, story, title};
use crate::{
    exit::{Exit, Status},
    judge::Verdict,
    text::printable,
};
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::io::Write;

pub fn write(verdict: &Verdict, out: &mut dyn Write) -> Result<()> {
    let predicted = if verdict.predicted_for.is_some() {
        " (predicted)"
    } else {
        ""
    };
    let name = format!("routeproof {}{predicted}", verdict.run.command);
    let class = printable(
        verdict
            .run
            .contract
            .as_ref()
            .unwrap_or(&verdict.run.command),
    );
    let mut suite = TestSuite::new(&name);
    let mut add = |name: &str, status| {
        let mut case = TestCase::new(&*printable(name), status);
        case.set_classname(&*class);
        suite.add_test_case(case);
    };
    for (number, problem) in verdict.problems.iter().enumerate() {
        let lines = problem
            .message
            .lines()
            .map(|line| printable(line).into_owned())
            .collect::<Vec<_>>();
        let status = unsuccessful(
            problem.exit == Exit::Violated,
            problem_label(problem),
            &lines.join("; "),
            &lines,
        );
        add(
            &format!("the run as a whole, problem {}", number + 1),
            status,
        );
    }
    for case in &verdict.cases {
        if case.status == Status::Pass {
            add(&title(case), TestCaseStatus::success());
            continue;
        }
        let message: Vec<_> = reasons(verdict, case)
            .iter()
            .map(|line| printable(&line.text).into_owned())
            .collect();
        let mut lines: Vec<_> = story(verdict, case)
            .iter()
            .map(ToString::to_string)
            .collect();
        lines.extend(
            place(verdict.run.contract.as_ref(), contract_line(case))
                .map(|at| format!("at {}", printable(&at))),
        );
        add(
            &title(case),
            unsuccessful(
                case.status == Status::Fail,
                case.status.name(),
                &message.join("; "),
                &lines,
            ),
        );
    }
    let mut report = Report::new(name);
    report.add_test_suite(suite);
    Ok(report.serialize(out)?)
}

fn unsuccessful(is_violation: bool, kind: &str, message: &str, lines: &[String]) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(if is_violation {
        NonSuccessKind::Failure
    } else {
        NonSuccessKind::Error
    });
    status
        .set_type(kind.to_lowercase())
        .set_message(message)
        .set_description(lines.join("\n"));
    status
}
