use crate::{model::Model, rabbitmq::Action};

impl Model<'_> {
    // TRANSITIONAL: use Model::similar_exchange and report::phrases::did_you_mean.
    pub fn old_exchange_hint(&self, name: &str) -> String {
        crate::report::phrases::did_you_mean(self.similar_exchange(name))
    }

    // TRANSITIONAL: use Model::similar_queue and report::phrases::did_you_mean.
    pub fn old_queue_hint(&self, name: &str) -> String {
        crate::report::phrases::did_you_mean(self.similar_queue(name))
    }

    // TRANSITIONAL: use analysis::departure::DepartureRule and report::phrases::departure.
    pub fn old_departure_text(&self, queue: usize, action: Action) -> (usize, String) {
        let rule = crate::analysis::departure::DepartureRule::of(self, queue, action);
        (
            crate::history::stored_line(rule.location.as_ref()),
            crate::report::phrases::departure(&rule.kind),
        )
    }

    // TRANSITIONAL: use analysis::departure::DeadLetterRoute and report::phrases::dead_letter_route.
    pub fn old_route_text(&self, route: crate::model::settings::DeadLetter) -> String {
        crate::report::phrases::dead_letter_route(&route.into())
    }
}
