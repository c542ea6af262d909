//! The example of a lint finding does what the finding says, when the model follows it.

use crate::{
    analysis::lint::{self, Code},
    model::{Model, test_topologies::*},
    rabbitmq::{Fate, Series},
};

#[test]
fn the_example_of_a_lost_dead_letter_is_really_lost() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut checked = 0;
    for _ in 0..300 {
        let definitions = random_definitions(&mut random);
        let topology = topology(&definitions);
        let model = Model::new(&topology, Series::DEFAULT);
        for finding in lint::lint(&topology, Series::DEFAULT) {
            if finding.code != Code::DeadLetterLost {
                continue;
            }
            let Some(example) = &finding.example else {
                continue;
            };
            // With more steps, the copy that the last one takes may be an earlier one.
            let [(action, queue)] = &example.steps[..] else {
                continue;
            };
            // A queue with a limit of 0 loses the message without a step.
            let losing_queue = model.queue(&finding.subject).unwrap();
            if !model.on_arrival(losing_queue).unwrap().keeps() {
                continue;
            }

            let journey = model.travel(&example.message, [(*action, queue.as_str())], None);
            let copies_in_queue = journey.hops[0]
                .copies
                .iter()
                .filter(|(holder, _)| model.queues[*holder].name == queue)
                .count();
            let step = &journey.hops[1];
            assert_eq!(step.fate, Fate::Moved, "{example:?} in {definitions}");
            assert!(
                step.copies.is_empty() || copies_in_queue > 1,
                "{example:?} in {definitions}"
            );
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
