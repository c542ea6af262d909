//! A verdict as one HTML file for somebody with no broker and no context. `templates/` holds the markup.

use super::{
    Line, alterations, answer, contract_line, coverage, picture::Picture, place, problem_label,
    reasons, tally, title,
};
use crate::{
    evidence::bundle::Tool,
    exit::Status,
    history::{Attempt, Fact},
    judge::{CaseVerdict, Verdict},
    rabbitmq::Outcome,
    text::{printable, queue_list},
};
use anyhow::Result;
use askama::Template;
use std::{borrow::Cow, collections::BTreeMap, io::Write};

/// More cases than this are rows, in folded pages, which keeps a large report quick to open.
const MAX_CARDS: usize = 200;
const ROWS_PER_PAGE: usize = 500;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'v, 'a> {
    verdict: &'v Verdict<'a>,
    tool: Tool,
    groups: [Group<'v, 'a>; 3],
    /// Those with more than one attempt, by logical id.
    messages: BTreeMap<&'a str, Vec<&'v CaseVerdict<'a>>>,
}

/// The cases of one status.
struct Group<'v, 'a> {
    status: Status,
    heading: &'static str,
    cases: Vec<&'v CaseVerdict<'a>>,
}

pub fn write(verdict: &Verdict, out: &mut dyn Write) -> Result<()> {
    let groups = [
        (Status::Fail, "Failed"),
        (Status::Hold, "Held"),
        (Status::Pass, "Passed"),
    ]
    .map(|(status, heading)| Group {
        status,
        heading,
        cases: verdict
            .cases
            .iter()
            .filter(|case| case.status == status)
            .collect(),
    });
    let mut messages = BTreeMap::<_, Vec<_>>::new();
    for (case, attempt) in verdict
        .cases
        .iter()
        .filter_map(|case| Some((case, case.attempt?)))
    {
        messages
            .entry(attempt.intent.logical_message_id.0.as_str())
            .or_default()
            .push(case);
    }
    messages.retain(|_, cases| cases.len() > 1);
    messages.values_mut().for_each(|cases| {
        cases.sort_by_key(|case| case.attempt.map(|attempt| &attempt.intent.ts_started))
    });
    Ok(Report {
        verdict,
        tool: Tool::this(),
        groups,
        messages,
    }
    .write_into(out)?)
}

impl<'v, 'a> Group<'v, 'a> {
    fn cards(&self) -> &[&'v CaseVerdict<'a>] {
        &self.cases[..self.cases.len().min(MAX_CARDS)]
    }

    /// Each with the number of its first case.
    fn pages(&self) -> Vec<(usize, &[&'v CaseVerdict<'a>])> {
        let pages = self.cases[self.cards().len()..]
            .chunks(ROWS_PER_PAGE)
            .enumerate();
        pages
            .map(|(page, cases)| (MAX_CARDS + page * ROWS_PER_PAGE + 1, cases))
            .collect()
    }
}

impl Report<'_, '_> {
    /// Askama escapes markup. This spells out what a browser would hide or obey.
    fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        printable(text)
    }

    fn meaning(&self) -> &'static str {
        match self.verdict.status {
            Status::Pass => "Every case did on a real broker exactly what was expected of it.",
            Status::Fail => "Something that was expected did not hold on a real broker.",
            Status::Hold => "This run has no answer. It is neither a pass nor a failure.",
        }
    }

    fn place(&self, case: &CaseVerdict) -> Option<String> {
        place(self.verdict.run.contract.as_ref(), contract_line(case))
    }

    fn pictures(&self, case: &CaseVerdict) -> Vec<Picture> {
        (0..=case.case.then.len())
            .map(|hop| Picture::of(case, hop))
            .collect()
    }

    fn confirm(&self, case: &CaseVerdict) -> String {
        match case.outcome {
            Outcome::Confirmed | Outcome::Returned => "ack".into(),
            Outcome::Nacked => "nack".into(),
            _ => answer(self.verdict, case),
        }
    }

    fn returned(&self, case: &CaseVerdict) -> String {
        match (
            case.attempt
                .and_then(|attempt| attempt.returned_messages.first()),
            case.outcome,
        ) {
            (Some(back), _) => format!("{} {}", back.reply_code, back.reply_text),
            (None, _) if !case.case.message.mandatory => "not asked for".into(),
            (None, Outcome::Unknown) => "unknown".into(),
            (None, _) => "none".into(),
        }
    }

    fn receipts(&self, case: &CaseVerdict) -> String {
        case.hops
            .first()
            .map_or("not observed".into(), |hop| queue_list(&hop.queues()))
    }

    /// The model's route, each entry with its depth.
    fn route(&self, case: &CaseVerdict) -> Vec<(usize, Line)> {
        let entries = case
            .explanation
            .iter()
            .flat_map(|explanation| &explanation.route);
        let file = self.verdict.run.definitions.as_ref();
        entries
            .map(|(depth, entry)| {
                (
                    *depth,
                    Line {
                        text: entry.text.clone(),
                        place: place(file, entry.line),
                    },
                )
            })
            .collect()
    }

    fn attempts(&self) -> impl Iterator<Item = (&CaseVerdict<'_>, &Attempt)> {
        self.verdict
            .cases
            .iter()
            .filter_map(|case| Some((case, case.attempt?)))
    }

    /// What publishers saw, how often, and what that means to them.
    fn answers(&self) -> Vec<(usize, &'static str, &'static str)> {
        let kind = |(case, attempt): (&CaseVerdict, &Attempt)| match attempt.outcome() {
            Outcome::Confirmed if case.hops.first().is_some_and(|hop| hop.receipts.is_empty()) => (
                "Confirmed, yet in no queue",
                "A producer would not notice. Publish as mandatory, and handle returns.",
            ),
            Outcome::Confirmed => (
                "Confirmed",
                "The broker took it. A confirm does not say which queues have it.",
            ),
            Outcome::Returned => (
                "Returned",
                "No queue matched. It is safe to send again once the route is repaired.",
            ),
            Outcome::Nacked => (
                "Nacked",
                "A queue refused it. Others may hold a copy, so a retry can double it.",
            ),
            Outcome::ChannelError => (
                "Channel error",
                "The broker refused the publish. It is safe to repair and send again.",
            ),
            Outcome::Unknown => (
                "No answer",
                "It may or may not have arrived. A retry can double it.",
            ),
        };
        let mut counts = BTreeMap::<_, usize>::new();
        self.attempts()
            .for_each(|one| *counts.entry(kind(one)).or_default() += 1);
        counts
            .into_iter()
            .map(|((name, meaning), number)| (number, name, meaning))
            .collect()
    }

    /// For each queue that a failed case is about, how many cases missed it and how many it should not have got.
    fn wrong_queues(&self) -> BTreeMap<String, (usize, usize)> {
        let mut queues = BTreeMap::<_, (usize, usize)>::new();
        for case in self
            .verdict
            .cases
            .iter()
            .filter(|case| case.status == Status::Fail)
        {
            let (missing, unexpected) = case.difference(case.at);
            missing
                .into_iter()
                .for_each(|queue| queues.entry(queue).or_default().0 += 1);
            unexpected
                .into_iter()
                .for_each(|queue| queues.entry(queue).or_default().1 += 1);
        }
        queues
    }

    fn is_met(&self, fact: &Fact) -> bool {
        fact.expected == fact.observed
    }
}
