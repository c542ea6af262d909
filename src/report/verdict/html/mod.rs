//! A verdict as one HTML file, for somebody with no broker and no context.
//!
//! `templates/` holds the markup. There, `name(..)` calls a method of [`Report`], and
//! `self::name(..)` a function that this file imports.

mod picture;
mod tables;

use super::{
    case::{answer, contract_location, expectation, owner_heading, reasons, title},
    causes::{Finding, findings, unexplained_note},
    line::Line,
    run::{alterations, case_notes, coverage, import_refusals, owners, tally},
    sentences::{MEANING_OF_A_PROOF, problem_label, problem_lines},
};
use crate::{
    evidence::bundle::Tool,
    exit::Status,
    history::Command,
    judge::{CaseVerdict, Verdict},
    rabbitmq::Outcome,
    text::{printable, queue_list},
};
use anyhow::Result;
use askama::Template;
use picture::Picture;
use std::{borrow::Cow, collections::BTreeMap, io::Write};
use tables::{answers, repeated_messages, wrong_queues};

/// Of each status, this many cases get a card with pictures. The rest are rows in folded pages,
/// which keeps a large report quick to open.
const MAX_CARDS: usize = 200;
const ROWS_PER_PAGE: usize = 500;
/// With more cases of a status than this, each card is folded.
const MAX_OPEN_CARDS: usize = 5;
/// With more cases of a status than this, their whole list is folded.
const MAX_IN_OPEN_LIST: usize = 12;

const MAX_FINDINGS: usize = 100;
/// The pictures of later findings are folded.
const MAX_OPEN_FINDINGS: usize = 5;
/// How many of a finding's cases it links to.
const MAX_LINKED_CASES: usize = 100;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'v, 'a> {
    verdict: &'v Verdict<'a>,
    tool: Tool,
    findings: Vec<Finding<'v, 'a>>,
    groups: [Group<'v, 'a>; 3],
    /// The cases of each message that has more than one attempt, by the message's id.
    repeated_messages: BTreeMap<&'a str, Vec<&'v CaseVerdict<'a>>>,
}

/// The cases of one status, sorted by owner.
struct Group<'v, 'a> {
    status: Status,
    heading: &'static str,
    cases: Vec<&'v CaseVerdict<'a>>,
}

struct Card<'v, 'a> {
    /// Only the first card of an owner has one.
    owner_heading: Option<String>,
    case: &'v CaseVerdict<'a>,
}

/// A folded table of cases. The numbers count from 1 within the group.
struct Page<'g, 'a> {
    first_number: usize,
    last_number: usize,
    cases: &'g [&'g CaseVerdict<'a>],
}

/// An entry of the route that the model predicts.
struct RouteEntry {
    depth: usize,
    line: Line,
}

pub fn write(verdict: &Verdict, out: &mut dyn Write) -> Result<()> {
    let group = |status, heading| {
        let mut cases: Vec<_> = verdict.cases_with(status).collect();
        cases.sort_by_key(|case| case.case.owner.as_deref());
        Group {
            status,
            heading,
            cases,
        }
    };
    let report = Report {
        verdict,
        tool: Tool::this(),
        findings: findings(verdict),
        groups: [
            group(Status::Fail, "Failed"),
            group(Status::Hold, "Held"),
            group(Status::Pass, "Passed"),
        ],
        repeated_messages: repeated_messages(verdict),
    };
    Ok(report.write_into(out)?)
}

impl<'v, 'a> Group<'v, 'a> {
    fn cards(&self) -> Vec<Card<'v, 'a>> {
        let mut cards = Vec::new();
        let mut previous = None;
        for &case in self.cases.iter().take(MAX_CARDS) {
            cards.push(Card {
                owner_heading: owner_heading(previous, case),
                case,
            });
            previous = Some(case);
        }
        cards
    }

    fn is_folded(&self) -> bool {
        self.cases.len() > MAX_IN_OPEN_LIST
    }

    /// The cases that get no card.
    fn pages(&self) -> Vec<Page<'_, 'a>> {
        let mut shown = self.cases.len().min(MAX_CARDS);
        let mut pages = Vec::new();
        for cases in self.cases[shown..].chunks(ROWS_PER_PAGE) {
            pages.push(Page {
                first_number: shown + 1,
                last_number: shown + cases.len(),
                cases,
            });
            shown += cases.len();
        }
        pages
    }
}

impl Report<'_, '_> {
    /// Askama escapes markup. This spells out the characters that a browser would hide or obey.
    fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        printable(text)
    }

    /// Beside a failure, the cases that passed are of little interest.
    fn has_open_cards(&self, group: &Group) -> bool {
        let is_of_interest = group.status != Status::Pass || self.verdict.status == Status::Pass;
        is_of_interest && group.cases.len() <= MAX_OPEN_CARDS
    }

    /// How many failed cases have no cause in the topology, or none that the model can name.
    fn failures_without_cause(&self) -> usize {
        let explanations = self
            .verdict
            .cases_with(Status::Fail)
            .filter_map(|case| case.explanation.as_deref());
        explanations
            .filter(|explanation| explanation.causes.is_empty())
            .count()
    }

    fn meaning(&self) -> &'static str {
        match self.verdict.status {
            Status::Pass if self.verdict.run.command == Command::DiffProve => MEANING_OF_A_PROOF,
            Status::Pass => "Every case did on a real broker exactly what was expected of it.",
            Status::Fail => "Something that was expected did not hold on a real broker.",
            Status::Hold => "This run has no answer. It is neither a pass nor a failure.",
        }
    }

    /// One for the publish, and one for each step.
    fn pictures(&self, case: &CaseVerdict) -> Vec<Picture> {
        (0..=case.case.then.len())
            .map(|hop| Picture::of(case, hop))
            .collect()
    }

    /// The publisher confirm, or what came in its place.
    fn confirm(&self, case: &CaseVerdict) -> String {
        match case.outcome {
            Outcome::Confirmed | Outcome::Returned => "ack".into(),
            Outcome::Nacked => "nack".into(),
            Outcome::ChannelError | Outcome::Unknown => answer(self.verdict, case),
        }
    }

    /// The `basic.return`, or why there is none.
    fn returned(&self, case: &CaseVerdict) -> String {
        let returned = case
            .attempt
            .and_then(|attempt| attempt.returned_messages.first());
        match returned {
            Some(returned) => format!("{} {}", returned.reply_code, returned.reply_text),
            None if !case.case.message.mandatory => "not asked for".into(),
            None if case.outcome == Outcome::Unknown => "unknown".into(),
            None => "none".into(),
        }
    }

    /// The queues in which the message was found after the publish.
    fn receipts(&self, case: &CaseVerdict) -> String {
        match case.hops.first() {
            Some(publish) => queue_list(&publish.queues()),
            None => "not observed".into(),
        }
    }

    /// It is empty for a case that the model has not explained.
    fn route(&self, case: &CaseVerdict) -> Vec<RouteEntry> {
        let Some(explanation) = &case.explanation else {
            return Vec::new();
        };
        let entries = explanation.route.iter().map(|(depth, stored)| RouteEntry {
            depth: *depth,
            line: Line::about_definitions(self.verdict, stored),
        });
        entries.collect()
    }
}
