//! What contracts guard, both written ones and drafts.

use crate::{
    analysis::{
        coverage::{Part, coverage, has_negative_control},
        draft::draft,
    },
    contract::Case,
    model::{Model, journey::PredictedHop, test_topologies::*},
    rabbitmq::Series,
    topology::BindingKey,
};

fn unguarded_bindings(model: &Model, cases: &[Case]) -> Vec<BindingKey> {
    let unguarded = coverage(model, cases).unguarded.into_iter();
    unguarded
        .filter_map(|unguarded| match unguarded.part {
            Part::Binding(binding) => Some(binding.key()),
            Part::Alternate { .. } | Part::DeadLetterRoute { .. } | Part::Link(_) => None,
        })
        .collect()
}

fn predict_alike(a: &Model, b: &Model, case: &Case) -> bool {
    let by_a = a.predict(case);
    let by_b = b.predict(case);
    let seen = |hop: &PredictedHop| (hop.fate, hop.queues());
    by_a.outcome == by_b.outcome && by_a.hops.iter().map(seen).eq(by_b.hops.iter().map(seen))
}

#[test]
fn the_shop_contract_leaves_two_bindings_unguarded() {
    let topology = read(data("shop/base.json"));
    let model = Model::new(&topology, Series::DEFAULT);
    let cases = shop_cases();

    let coverage = coverage(&model, &cases);
    assert_eq!(coverage.total, 12);
    let lines: Vec<_> = coverage
        .unguarded
        .iter()
        .map(|part| part.location.line)
        .collect();
    assert_eq!(lines, [Some(138), Some(173)]);

    assert!(has_negative_control(&model, &cases[1..2]));
    assert!(!has_negative_control(&model, &cases[..1]));
    assert_eq!(model.catch_queues(), ["unrouted"]);
}

#[test]
fn drafts_hold_and_their_coverage_is_what_removing_each_binding_shows() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let definitions = random_definitions(&mut random);
        let topology = topology(&definitions);
        let model = Model::new(&topology, Series::DEFAULT);
        let cases: Vec<_> = draft(&model)
            .cases
            .into_iter()
            .map(|drafted| drafted.case)
            .collect();
        for case in &cases {
            let prediction = model.predict(case);
            assert_eq!(case.outcome, prediction.outcome);
            assert_eq!(case.queues, prediction.hops[0].queues());
        }

        let unguarded = unguarded_bindings(&model, &cases);
        for binding in &model.bindings {
            let removed = binding.declared.key();
            let mut smaller = topology.clone();
            smaller.bindings.retain(|other| other.key() != removed);
            let smaller = Model::new(&smaller, Series::DEFAULT);
            let goes_unnoticed = cases
                .iter()
                .all(|case| predict_alike(&model, &smaller, case));
            assert_eq!(
                unguarded.contains(&removed),
                goes_unnoticed,
                "{removed} in {definitions}"
            );
        }
    }
}
