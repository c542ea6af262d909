//! A verdict as JUnit XML. A violation is a failure; a hold or a disturbed run is an error.

use super::{
    case::{contract_location, details, reasons, title},
    run::{case_notes, import_refusals, tally},
    sentences::{problem_label, problem_lines, selection},
};
use crate::{
    exit::Status,
    judge::{CaseVerdict, RunProblem, Verdict},
    text::printable,
};
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::io::Write;

/// Writes one suite, with a test for each problem of the run and then one for each case.
pub fn write(verdict: &Verdict, out: &mut dyn Write) -> Result<()> {
    let run = &verdict.run;
    let mut suite_name = format!("routeproof {}", run.command);
    if verdict.predicted_for.is_some() {
        suite_name += " (predicted)";
    }
    let class = printable(run.contract.as_deref().unwrap_or(run.command.name()));

    let mut suite = TestSuite::new(&suite_name);
    for (number, problem) in (1..).zip(&verdict.problems) {
        let name = format!("the run as a whole, problem {number}");
        suite.add_test_case(test(&name, &class, problem_status(problem)));
    }
    for case in &verdict.cases {
        suite.add_test_case(case_test(verdict, case, &class));
    }
    add_remarks(verdict, &mut suite);
    let mut report = Report::new(suite_name);
    report.add_test_suite(suite);
    Ok(report.serialize(out)?)
}

/// A name is unique only in its file, so the class of an included case is that file.
fn case_test(verdict: &Verdict, case: &CaseVerdict, own_class: &str) -> TestCase {
    let class = printable(case.case.file.as_deref().unwrap_or(own_class));
    let mut test = test(&title(case), &class, case_status(verdict, case));
    if let Some(owner) = &case.case.owner {
        test.add_property(("owner", &*printable(owner)));
    }
    test
}

/// Says that only some cases were tested, and that the file would not import. These are no tests,
/// so they are properties for a program, and the suite's output for a person.
fn add_remarks(verdict: &Verdict, suite: &mut TestSuite) {
    let refusals = import_refusals(verdict);
    let notes = case_notes(verdict);
    if verdict.selection.is_none() && refusals.is_none() && notes.is_none() {
        return;
    }
    let mut output = format!("{}.\n", printable(&tally(verdict)));
    if let Some(chosen) = verdict.selection {
        suite.add_property(("selection", &*printable(&selection(chosen))));
    }
    if let Some(refusals) = refusals {
        output += &format!("{}\n", refusals.heading);
        for line in &refusals.lines {
            suite.add_property(("import_refused", line.to_string().as_str()));
            output += &format!("  {line}\n");
        }
    }
    if let Some(notes) = notes {
        output += &format!("{}\n", notes.heading);
        for line in &notes.lines {
            output += &format!("  {line}\n");
        }
    }
    suite.set_system_out(output);
}

fn test(name: &str, class: &str, status: TestCaseStatus) -> TestCase {
    let mut test = TestCase::new(&*printable(name), status);
    test.set_classname(class);
    test
}

fn problem_status(problem: &RunProblem) -> TestCaseStatus {
    let lines: Vec<_> = problem_lines(problem)
        .iter()
        .map(|line| printable(line).into_owned())
        .collect();
    let mut status = unsuccessful(problem.exit().status());
    status
        .set_type(problem_label(problem).to_lowercase())
        .set_message(lines.join("; "))
        .set_description(lines.join("\n"));
    status
}

fn case_status(verdict: &Verdict, case: &CaseVerdict) -> TestCaseStatus {
    if case.status == Status::Pass {
        return TestCaseStatus::success();
    }
    let reasons: Vec<_> = reasons(verdict, case)
        .iter()
        .map(|line| printable(&line.text).into_owned())
        .collect();
    let mut description: Vec<_> = details(verdict, case)
        .iter()
        .map(ToString::to_string)
        .collect();
    if let Some(location) = contract_location(verdict, case) {
        description.push(format!("at {}", printable(&location.to_string())));
    }
    let mut status = unsuccessful(case.status);
    status
        .set_type(case.status.name())
        .set_message(reasons.join("; "))
        .set_description(description.join("\n"));
    status
}

fn unsuccessful(status: Status) -> TestCaseStatus {
    TestCaseStatus::non_success(match status {
        Status::Fail => NonSuccessKind::Failure,
        Status::Hold | Status::Pass => NonSuccessKind::Error,
    })
}
