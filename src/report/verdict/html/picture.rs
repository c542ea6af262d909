//! A picture of one hop of a case: the queues that were expected against those that were observed.

use crate::topology::QueueName;
use crate::{
    judge::{CaseVerdict, Hop},
    report::{
        picture::{is_wide, shortened},
        verdict::case::{expectation, x_death},
    },
    text::{printable, shown, some_of},
};
use std::fmt;

const ROW_HEIGHT: usize = 30;
/// About as many narrow characters as fit a box.
const LABEL_WIDTH: usize = 22;
/// The label of the only box, when no queue is expected and none was reached.
const NO_QUEUE: &str = "no queue";

/// One box on the left, joined to a column of boxes on the right. All its text is printable.
pub struct Picture {
    /// The label on the left: the exchange, or the step.
    pub source: String,
    pub queues: Vec<QueueBox>,
    pub x_death: Option<String>,
    /// What the hop expects, if that is more than the boxes can show.
    pub rules: Option<String>,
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
    /// It was reached, and the case neither lists nor forbids it.
    Allowed,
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
            rules: None,
        };
        if !case.rules(hop).is_exact() {
            picture.rules = Some(printable(&expectation(case, hop)).into_owned());
        }
        match observed {
            Some(observed) => picture.add_observed(case, hop, observed),
            None => picture.add_unobserved(case.expected(hop), &case.rules(hop).one_of),
        }
        picture
    }

    /// Adds a box for each copy, and then one for each queue that lacks its copy.
    fn add_observed(&mut self, case: &CaseVerdict, hop: usize, observed: &Hop) {
        let difference = case.difference(hop);
        let one_of = &case.rules(hop).one_of;
        let copies_in_one_of = observed
            .receipts
            .iter()
            .filter(|receipt| one_of.contains(&receipt.queue))
            .count();

        let mut previous = None;
        for receipt in &observed.receipts {
            let queue = &receipt.queue;
            let is_listed = case.expected(hop).binary_search(queue).is_ok();
            let is_a_choice = one_of.contains(queue);
            let is_one_too_many =
                (is_listed && previous == Some(queue)) || (is_a_choice && copies_in_one_of > 1);
            if is_one_too_many || difference.unexpected.binary_search(queue).is_ok() {
                self.add(queue, State::Extra);
            } else if is_listed || is_a_choice {
                self.add(queue, State::Met);
            } else {
                self.add(queue, State::Allowed);
            }
            previous = Some(queue);
        }
        for queue in &difference.missing {
            self.add(queue, State::Missing);
        }
        if !one_of.is_empty() && copies_in_one_of == 0 {
            self.add(format!("one of {}", some_of(one_of)), State::Missing);
        }
        if self.queues.is_empty() {
            self.add(NO_QUEUE, State::Met);
        }
    }

    fn add_unobserved(&mut self, expected: &[QueueName], one_of: &[QueueName]) {
        for queue in expected {
            self.add(queue, State::Unseen);
        }
        if !one_of.is_empty() {
            self.add(format!("one of {}", some_of(one_of)), State::Unseen);
        }
        if self.queues.is_empty() {
            self.add(NO_QUEUE, State::Unseen);
        }
    }

    fn add(&mut self, name: impl ToString, state: State) {
        self.queues.push(QueueBox {
            name: printable(&name.to_string()).into_owned(),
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

    /// `text`, without its middle if it does not fit a box.
    pub fn fit(&self, text: &str) -> String {
        if text.chars().any(is_wide) {
            shortened(text, LABEL_WIDTH / 2)
        } else {
            shortened(text, LABEL_WIDTH)
        }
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
            State::Allowed => "allowed",
            State::Missing => "missing",
            State::Extra => "extra",
            State::Unseen => "unseen",
        })
    }
}
