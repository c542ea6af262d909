//! A picture of one hop of a case: the queues that were expected against those that were observed.

use crate::{
    judge::{CaseVerdict, Hop},
    report::verdict::case::x_death,
    text::{printable, shown},
};
use std::fmt;

const ROW_HEIGHT: usize = 30;
/// About as many narrow characters as fit a box.
const LABEL_WIDTH: usize = 22;
/// Characters after this one, such as those of East Asian scripts, may be twice as wide.
const LAST_NARROW_CHARACTER: char = '\u{1100}';
/// The label of the only box, when no queue is expected and none was reached.
const NO_QUEUE: &str = "no queue";

/// One box on the left, joined to a column of boxes on the right. All its text is printable.
pub struct Picture {
    /// The label on the left: the exchange, or the step.
    pub source: String,
    pub queues: Vec<QueueBox>,
    pub x_death: Option<String>,
}

pub struct QueueBox {
    pub name: String,
    pub state: State,
    /// The vertical position of its middle.
    pub y: usize,
}

#[derive(Clone, Copy)]
pub enum State {
    /// It was expected, and reached.
    Met,
    Missing,
    /// It was not expected, or this is a second copy in it.
    Extra,
    /// The hop was not observed.
    Unseen,
}

impl Picture {
    pub fn of(case: &CaseVerdict, hop: usize) -> Picture {
        let source = match case.step(hop) {
            Some(step) => step.to_string(),
            None => shown(&case.case.message.exchange).to_owned(),
        };
        let observed = case.hops.get(hop);
        let mut picture = Picture {
            source: printable(&source).into_owned(),
            queues: Vec::new(),
            x_death: observed
                .and_then(x_death)
                .map(|text| printable(&text).into_owned()),
        };
        match observed {
            Some(observed) => picture.add_observed(case.expected(hop), observed),
            None => picture.add_unobserved(case.expected(hop)),
        }
        picture
    }

    /// Adds a box for each copy, and then one for each queue that lacks its copy.
    fn add_observed(&mut self, expected: &[String], hop: &Hop) {
        let mut previous = None;
        for receipt in &hop.receipts {
            let queue = &receipt.queue;
            let is_first_copy = previous != Some(queue);
            if is_first_copy && expected.binary_search(queue).is_ok() {
                self.add(queue, State::Met);
            } else {
                self.add(queue, State::Extra);
            }
            previous = Some(queue);
        }
        for queue in expected {
            if !hop.reached(queue) {
                self.add(queue, State::Missing);
            }
        }
        if self.queues.is_empty() {
            self.add(NO_QUEUE, State::Met);
        }
    }

    fn add_unobserved(&mut self, expected: &[String]) {
        for queue in expected {
            self.add(queue, State::Unseen);
        }
        if self.queues.is_empty() {
            self.add(NO_QUEUE, State::Unseen);
        }
    }

    fn add(&mut self, name: &str, state: State) {
        self.queues.push(QueueBox {
            name: printable(name).into_owned(),
            state,
            y: self.height() + ROW_HEIGHT / 2,
        });
    }

    pub fn height(&self) -> usize {
        self.queues.len() * ROW_HEIGHT
    }

    pub fn middle(&self) -> usize {
        self.height() / 2
    }

    /// `text`, without its middle if it does not fit a box. Long names tend to differ at their
    /// ends, so more of the end is kept.
    pub fn fit(&self, text: &str) -> String {
        let characters: Vec<_> = text.chars().collect();
        let room = if characters.iter().any(|&c| c > LAST_NARROW_CHARACTER) {
            LABEL_WIDTH / 2
        } else {
            LABEL_WIDTH
        };
        if characters.len() <= room {
            return text.to_owned();
        }
        let start_length = room / 3;
        // The ellipsis takes one place.
        let end_length = room - start_length - 1;
        let start = &characters[..start_length];
        let end = &characters[characters.len() - end_length..];
        start.iter().chain(&['…']).chain(end).collect()
    }

    /// Whether a label was shortened, so that the names must be spelled out beneath the picture.
    pub fn has_shortened_label(&self) -> bool {
        let names = self.queues.iter().map(|queue| &queue.name);
        names
            .chain([&self.source])
            .any(|label| self.fit(label) != *label)
    }
}

/// It is both a class of `report.css` and a word for those who cannot see the colour.
impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            State::Met => "met",
            State::Missing => "missing",
            State::Extra => "extra",
            State::Unseen => "unseen",
        })
    }
}
