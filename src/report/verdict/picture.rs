//! One hop of a case, as the queues that were expected against those that were observed.

use super::deaths;
use crate::{
    judge::CaseVerdict,
    text::{printable, shown},
};

const ROW: usize = 30;
/// About as many narrow characters as fit a box.
const LABEL_WIDTH: usize = 22;

pub struct Picture {
    /// The exchange, or the step.
    pub source: String,
    pub queues: Vec<Mark>,
    pub deaths: Option<String>,
}

pub struct Mark {
    pub name: String,
    /// `met`, `missing`, `extra` or `unseen`. It is a CSS class, and a word for those who cannot see the colour.
    pub state: &'static str,
    /// Of the middle of its row.
    pub y: usize,
}

impl Picture {
    pub fn of(case: &CaseVerdict, hop: usize) -> Picture {
        let (expected, observed) = (case.expected(hop), case.hops.get(hop));
        let reached = observed.map(|hop| hop.queues()).unwrap_or_default();
        let mut marks: Vec<_> = reached
            .iter()
            .enumerate()
            .map(|(at, queue)| {
                let is_wanted = expected
                    .binary_search_by(|other| other.as_str().cmp(queue))
                    .is_ok();
                (
                    *queue,
                    if is_wanted && reached[..at].last() != Some(queue) {
                        "met"
                    } else {
                        "extra"
                    },
                )
            })
            .collect();
        let absent = expected
            .iter()
            .filter(|queue| reached.binary_search(&queue.as_str()).is_err());
        marks.extend(absent.map(|queue| {
            (
                queue.as_str(),
                if observed.is_some() {
                    "missing"
                } else {
                    "unseen"
                },
            )
        }));
        if marks.is_empty() {
            marks.push((
                "no queue",
                if observed.is_some() { "met" } else { "unseen" },
            ));
        }
        let mark = |(row, (name, state))| Mark {
            name: printable(name).into_owned(),
            state,
            y: row * ROW + ROW / 2,
        };
        let source = case.step(hop).map_or_else(
            || shown(&case.case.message.exchange).to_owned(),
            ToString::to_string,
        );
        Picture {
            source: printable(&source).into_owned(),
            queues: marks.into_iter().enumerate().map(mark).collect(),
            deaths: observed
                .and_then(|hop| deaths(hop.receipts.first()?))
                .map(|text| printable(&text).into_owned()),
        }
    }

    pub fn height(&self) -> usize {
        self.queues.len() * ROW
    }

    pub fn middle(&self) -> usize {
        self.height() / 2
    }

    /// `text`, without its middle if it does not fit a box. Long names tend to differ at their ends.
    pub fn fit(&self, text: &str) -> String {
        let characters: Vec<_> = text.chars().collect();
        let room = if characters.iter().any(|c| *c > '\u{1100}') {
            LABEL_WIDTH / 2
        } else {
            LABEL_WIDTH
        };
        if characters.len() <= room {
            return text.to_owned();
        }
        let (start, end) = (
            &characters[..room / 3],
            &characters[characters.len() + 1 + room / 3 - room..],
        );
        start.iter().chain(&['…']).chain(end).collect()
    }

    /// Whether the names must be spelled out beneath it.
    pub fn is_cut(&self) -> bool {
        self.queues
            .iter()
            .map(|mark| &mark.name)
            .chain([&self.source])
            .any(|text| self.fit(text) != *text)
    }
}
