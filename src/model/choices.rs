//! Follows one message under each choice that hash and random exchanges can make.

use super::{
    Model,
    journey::Journey,
    picker::Picker,
    route::{Assumptions, RoutePart},
};
use crate::{contract::Message, rabbitmq::Action};

/// Exchanges that pick multiply each other's choices.
const MAX_CHOICES: usize = 4096;

impl<'t> Model<'t> {
    /// One journey, as [`Model::travel`] gives it, for each way in which the exchanges that pick can
    /// do so. There is exactly one if none picks, and `None` if there are too many.
    ///
    /// Each pass through such an exchange counts as a choice of its own. A hash repeats itself, so
    /// this can give journeys that never happen, but it leaves none out.
    pub fn choices<'a, 's>(
        &self,
        message: &'a Message,
        steps: impl IntoIterator<Item = (Action, &'s str)> + Clone,
        without: Option<RoutePart>,
    ) -> Option<Vec<Journey<'a>>>
    where
        't: 'a,
    {
        each_choice(|picker| {
            let picker = Some(picker);
            self.travel_assuming(message, steps.clone(), Assumptions { without, picker })
        })
    }
}

/// What `travel` gives under each way of picking. `None` if there are too many.
pub(super) fn each_choice<J>(travel: impl Fn(&Picker) -> J) -> Option<Vec<J>> {
    let picker = Picker::default();
    let mut journeys = Vec::with_capacity(1);
    while journeys.len() < MAX_CHOICES {
        journeys.push(travel(&picker));
        if !picker.advance() {
            return Some(journeys);
        }
    }
    None
}
