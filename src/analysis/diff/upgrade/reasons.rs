//! Why a series refuses an object, the row that this belongs to, and the edit that mends it.

use super::remedy::{self, Remedy};
use crate::{
    analysis::lint::{
        About, Code, Finding, Problem,
        declarations::{DeclarationProblem, Reason},
        import::{ImportProblem, Refusal},
        syntax::SyntaxProblem,
    },
    model::{Model, SkipReason},
    rabbitmq::{
        exchange_types::MAX_HASH_WORDS,
        settings::{LOCAL_RANDOM, PolicyKind},
        upgrade::Row,
    },
    topology::{Destination, ObjectKey, Policy, Topology},
};

/// The reason of a refusal, whatever declares the object and whichever series refuses it.
#[derive(Clone, Copy)]
pub enum Why<'f> {
    Invalid(&'f Refusal),
    NotAllowed(SkipReason),
    Argument(&'static str),
    MissingEnd(Destination, &'f str),
    Syntax(&'f SyntaxProblem),
    Other,
}

pub fn why(finding: &Finding) -> Option<Why<'_>> {
    Some(match &finding.problem {
        Problem::Import(problem) => match problem {
            ImportProblem::Refused { reason, .. } => Why::Invalid(reason),
            ImportProblem::Skipped(reason) => Why::NotAllowed(*reason),
            ImportProblem::SkippedForArgument { key } => Why::Argument(key),
            ImportProblem::BindingTargetMissing { kind, name, .. } => Why::MissingEnd(*kind, name),
            _ => return None,
        },
        Problem::Declaration(DeclarationProblem::Refused { reason, .. }) => match reason {
            Reason::Invalid(reason) => Why::Invalid(reason),
            Reason::NotAllowed(reason) => Why::NotAllowed(*reason),
            Reason::Argument { key } => Why::Argument(key),
            _ => Why::Other,
        },
        Problem::Syntax(problem) if finding.code == Code::ImportRefused => Why::Syntax(problem),
        _ => return None,
    })
}

/// The arguments or policy keys that are to blame.
fn settings_at_fault(why: Why) -> Vec<String> {
    match why {
        Why::Argument(key) => vec![key.to_owned()],
        Why::Invalid(
            Refusal::BadValue { key, .. }
            | Refusal::ArgumentOfOtherQueueType { key, .. }
            | Refusal::DeprecatedKey { key },
        ) => vec![key.clone()],
        Why::Invalid(
            Refusal::MirroringRemoved { keys } | Refusal::UnknownPolicyKeys { keys, .. },
        ) => keys.clone(),
        _ => Vec::new(),
    }
}

/// The row that such a refusal belongs to, if the series differ in it.
pub fn row(finding: &Finding) -> Option<Row> {
    let why = why(finding)?;
    let settings = settings_at_fault(why);
    Some(match (why, settings.first().map_or("", String::as_str)) {
        (Why::Invalid(Refusal::MirroringRemoved { .. }), _) => Row::MirroringKeys,
        (Why::Invalid(Refusal::TooManyHashWords), _) => Row::HashWords,
        (Why::Invalid(Refusal::UnknownExchangeType { type_name }), _)
            if type_name == LOCAL_RANDOM =>
        {
            Row::LocalRandom
        }
        (Why::NotAllowed(SkipReason::TransientDenied), _) => Row::TransientQueue,
        (Why::Syntax(SyntaxProblem::ByteOrderMark { .. }), _) => Row::ByteOrderMark,
        (
            Why::Syntax(
                SyntaxProblem::FieldMissing { field, .. } | SyntaxProblem::FieldNull { field, .. },
            ),
            _,
        ) => match *field {
            "durable" => Row::ExchangeWithoutDurable,
            "routing_key" => Row::TopicBindingWithoutKey,
            _ => return None,
        },
        (Why::Invalid(Refusal::BadValue { .. }), "x-queue-leader-locator") => {
            Row::MinMastersOnQuorum
        }
        (_, "x-queue-leader-locator") => Row::LeaderLocatorOnClassic,
        (Why::Invalid(Refusal::DeprecatedKey { .. }), "queue-master-locator") => {
            Row::MasterLocatorPolicy
        }
        (_, "queue-master-locator") => Row::MasterLocatorValues,
        (Why::Argument(_), "x-queue-master-locator") => Row::MasterLocatorArgument,
        (_, "delivery-limit") => Row::NegativeLimitInPolicy,
        (_, "x-queue-version") => Row::QueueVersion,
        (_, "x-consumer-timeout") => Row::ConsumerTimeoutArgument,
        (_, "x-queue-mode") => Row::QueueMode,
        (_, "routing_key") => Row::HashWeight,
        (_, key) if key.contains("delayed-retry-") => Row::DelayedRetry,
        _ => return None,
    })
}

/// `taken` is the model of a series that takes the object. `None` if no edit keeps what it does there.
pub fn remedies(taken: &Model, finding: &Finding) -> Option<Vec<Remedy>> {
    let row = row(finding);
    let About::Object(object) = &finding.about else {
        return (row == Some(Row::ByteOrderMark)).then(|| vec![Remedy::DropByteOrderMark]);
    };
    let settings = settings_at_fault(why(finding)?);
    let durable = Remedy::SetField(object.clone(), "durable", true.into());
    match (object, row) {
        (ObjectKey::Exchange(_), Some(Row::ExchangeWithoutDurable)) => Some(vec![durable]),
        (ObjectKey::Queue(_), Some(Row::TransientQueue)) => {
            let mut remedies = vec![durable];
            // A durable queue would get the vhost's default type.
            let default_type = taken.topology.default_queue_type.as_deref();
            if default_type.is_some_and(|name| name != "classic") {
                remedies.push(Remedy::Set(
                    object.clone(),
                    "x-queue-type",
                    "classic".into(),
                ));
            }
            Some(remedies)
        }
        (ObjectKey::Queue(_), _) => {
            let unset = |key| Remedy::Unset(object.clone(), key);
            Some(settings.into_iter().map(unset).collect())
        }
        (ObjectKey::Policy(kind, name), _) if !settings.is_empty() => {
            let mut policies = policies_of(taken.topology, *kind).iter();
            let policy = policies.rfind(|policy| policy.name == *name)?;
            Some(remedy::without_keys(taken, object, policy, &settings))
        }
        (ObjectKey::Binding(_), Some(Row::TopicBindingWithoutKey)) => {
            Some(vec![Remedy::Remove(object.clone())])
        }
        (ObjectKey::Binding(binding), Some(Row::HashWords)) => {
            let mut words: Vec<_> = binding.routing_key.split('.').collect();
            words.dedup_by(|one, other| *one == "#" && *other == "#");
            let is_taken = words.iter().filter(|word| **word == "#").count() <= MAX_HASH_WORDS;
            let key = words.join(".").into();
            is_taken.then(|| vec![Remedy::SetField(object.clone(), "routing_key", key)])
        }
        _ => None,
    }
}

pub fn policies_of(topology: &Topology, kind: PolicyKind) -> &[Policy] {
    match kind {
        PolicyKind::Regular => &topology.policies,
        PolicyKind::Operator => &topology.operator_policies,
    }
}
