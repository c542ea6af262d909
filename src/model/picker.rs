//! Picks for hash and random exchanges, so that repeated journeys try every combination once.

use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Picker {
    /// The picks of the current journey, in the order in which it asks for them.
    picks: RefCell<Vec<Pick>>,
    /// How many of them it has asked for.
    asked: Cell<usize>,
}

struct Pick {
    chosen: usize,
    options: usize,
}

impl Picker {
    /// A position among `options`, of which there is at least one.
    pub fn pick(&self, options: usize) -> usize {
        let position = self.asked.replace(self.asked.get() + 1);
        let mut picks = self.picks.borrow_mut();
        if position == picks.len() {
            picks.push(Pick { chosen: 0, options });
        }
        picks[position].chosen
    }

    /// Prepares the next journey, which differs in the last pick that has an option left. Says
    /// whether there is one.
    pub fn advance(&self) -> bool {
        self.asked.set(0);
        let mut picks = self.picks.borrow_mut();
        while let Some(last) = picks.last_mut() {
            last.chosen += 1;
            if last.chosen < last.options {
                return true;
            }
            picks.pop();
        }
        false
    }
}
