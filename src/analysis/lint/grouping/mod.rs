//! Groups the findings that have one root cause.
//!
//! Findings are first sorted into kinds, by their code and their sort of problem. Within a kind,
//! those whose data names the same cause form a group. Where a kind would still have many groups,
//! the small ones are folded into one, so that the length of a listing is bounded.

mod fingerprint;

pub use fingerprint::Fingerprint;

use super::{
    About, Code, Finding, Problem, Severity,
    bindings::BindingProblem,
    dead_letters::{DeadLetterProblem, RouteProblem},
    declarations::{DeclarationProblem, Reason},
    exchanges::ExchangeProblem,
    import::{ImportProblem, Refusal},
    ladders::LadderProblem,
    lifetimes::LifetimeProblem,
    links::LinkProblem,
    permissions::PermissionProblem,
    policies::PolicyProblem,
    queues::QueueProblem,
    recordings::{RecordingProblem, Unroutable},
    syntax::SyntaxProblem,
};
use crate::{
    analysis::{departure::DeadLetterRoute, recorded},
    rabbitmq::settings::PolicyKind,
    topology::{Destination, Form, ObjectKey},
};
use std::{
    cmp::Reverse,
    collections::HashMap,
    hash::Hash,
    mem::{Discriminant, discriminant},
};

const MAX_GROUPS_OF_A_KIND: usize = 5;

/// Findings that are shown as one.
pub struct Group {
    /// Positions in the list that was grouped, in order. Never empty.
    pub members: Vec<usize>,
    /// How many root causes they have. With more than one, they are only of the same kind.
    pub causes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Kind {
    code: Code,
    severity: Severity,
    variant: Variant,
}

/// The sort of a problem, without its data.
#[derive(PartialEq, Eq, Hash)]
enum Variant {
    Form(Discriminant<Form>),
    Syntax(Discriminant<SyntaxProblem>),
    Refusal(Discriminant<Refusal>),
    Import(Discriminant<ImportProblem>),
    Reason(Discriminant<Reason>),
    Declaration(Discriminant<DeclarationProblem>),
    /// The first word of a remark's fingerprint.
    Remark(Option<String>),
    Exchange(Discriminant<ExchangeProblem>),
    Binding(Discriminant<BindingProblem>),
    Queue(Discriminant<QueueProblem>),
    Lifetime(Discriminant<LifetimeProblem>),
    Ladder(Discriminant<LadderProblem>),
    Unroutable(Discriminant<Unroutable>),
    Permission(Discriminant<PermissionProblem>),
    Link(Discriminant<LinkProblem>),
    Route(Discriminant<RouteProblem>),
    /// The topic and the code say enough.
    Topic(Discriminant<Problem>),
}

/// The one thing whose repair ends all findings of a group.
#[derive(PartialEq, Eq, Hash)]
enum Cause<'f> {
    Exchange(&'f str),
    Queue(&'f str),
    Policy(PolicyKind, &'f str),
    TiedPolicies(PolicyKind, &'f [String]),
    /// The exchange has no binding for the key.
    UnroutableKey {
        exchange: &'f str,
        key: &'f str,
    },
    /// The recording lacks the value of this header.
    Header(&'f str),
    /// Nothing shared is known, so the finding at this position stands alone.
    Own(usize),
}

/// The groups, in the order of their first members.
pub fn group(findings: &[&Finding]) -> Vec<Group> {
    let mut groups = Vec::new();
    for of_a_kind in partition(0..findings.len(), |position| kind(findings[position])) {
        let by_cause = partition(of_a_kind, |position| {
            let finding = findings[position];
            let cause = shared_cause(finding).unwrap_or(Cause::Own(position));
            (&finding.vhost, cause)
        });
        groups.extend(fold(by_cause));
    }
    groups.sort_by_key(|group| group.members[0]);
    groups
}

/// Puts the positions that have the same key together. All orders are kept.
fn partition<K: Eq + Hash>(
    positions: impl IntoIterator<Item = usize>,
    key: impl Fn(usize) -> K,
) -> Vec<Vec<usize>> {
    let mut by_key = HashMap::<K, Vec<usize>>::new();
    for position in positions {
        by_key.entry(key(position)).or_default().push(position);
    }
    let mut parts: Vec<_> = by_key.into_values().collect();
    parts.sort_by_key(|part| part[0]);
    parts
}

/// Where there are too many causes, only those with the most findings keep a group of their own.
fn fold(mut by_cause: Vec<Vec<usize>>) -> Vec<Group> {
    let mut groups = Vec::new();
    if by_cause.len() > MAX_GROUPS_OF_A_KIND {
        by_cause.sort_by_key(|members| Reverse(members.len()));
        let kept =
            by_cause[..MAX_GROUPS_OF_A_KIND - 1].partition_point(|members| members.len() > 1);
        let folded = by_cause.split_off(kept);
        let mut members = folded.concat();
        members.sort_unstable();
        let causes = folded.len();
        groups.push(Group { members, causes });
    }
    for members in by_cause {
        groups.push(Group { members, causes: 1 });
    }
    groups
}

fn kind(finding: &Finding) -> Kind {
    let variant = match &finding.problem {
        Problem::Syntax(SyntaxProblem::Form { form, .. }) => Variant::Form(discriminant(form)),
        Problem::Syntax(problem) => Variant::Syntax(discriminant(problem)),
        Problem::Import(ImportProblem::Refused { reason, .. }) => {
            Variant::Refusal(discriminant(reason))
        }
        Problem::Import(problem) => Variant::Import(discriminant(problem)),
        Problem::Declaration(DeclarationProblem::Refused { reason, .. }) => match reason {
            Reason::Invalid(refusal) => Variant::Refusal(discriminant(refusal)),
            reason => Variant::Reason(discriminant(reason)),
        },
        Problem::Declaration(problem) => Variant::Declaration(discriminant(problem)),
        Problem::Remark(remark) => Variant::Remark(remark.0.fingerprint().into_iter().next()),
        Problem::Exchange(problem) => Variant::Exchange(discriminant(problem)),
        Problem::Binding(problem) => Variant::Binding(discriminant(problem)),
        Problem::Queue(problem) => Variant::Queue(discriminant(problem)),
        Problem::Lifetime(problem) => Variant::Lifetime(discriminant(problem)),
        Problem::Ladder(problem) => Variant::Ladder(discriminant(problem)),
        Problem::DeadLetter(DeadLetterProblem::Route { problem, .. }) => {
            Variant::Route(discriminant(problem))
        }
        Problem::Recording(RecordingProblem::Unroutable { why, .. }) => {
            Variant::Unroutable(discriminant(why))
        }
        Problem::Permission(problem) => Variant::Permission(discriminant(problem)),
        Problem::Link(problem) => Variant::Link(discriminant(problem)),
        problem => Variant::Topic(discriminant(problem)),
    };
    Kind {
        code: finding.code,
        severity: finding.severity(),
        variant,
    }
}

/// The cause that the finding's data names, if other subjects can have it too.
fn shared_cause(finding: &Finding) -> Option<Cause<'_>> {
    match &finding.problem {
        Problem::Import(ImportProblem::BindingTargetMissing { kind, name, .. }) => match kind {
            Destination::Exchange => Some(Cause::Exchange(name)),
            Destination::Queue => Some(Cause::Queue(name)),
        },
        Problem::Import(ImportProblem::InternalExchangeNotExported { name }) => {
            Some(Cause::Exchange(name))
        }
        Problem::Exchange(
            ExchangeProblem::AlternateMissing { alternate, .. }
            | ExchangeProblem::AlternateLeaks { alternate, .. },
        ) => Some(Cause::Exchange(alternate)),
        Problem::Exchange(ExchangeProblem::AlternateSilenced { dead_end, .. }) => {
            Some(Cause::Exchange(dead_end))
        }
        // The type of the exchange is what is wrong.
        Problem::Binding(BindingProblem::WildcardOnDirect) => match &finding.about {
            About::Object(ObjectKey::Binding(binding)) => Some(Cause::Exchange(&binding.source)),
            _ => None,
        },
        Problem::Recording(problem) => cause_in_recording(problem),
        Problem::Queue(problem) => cause_for_queue(problem),
        Problem::Lifetime(problem) => cause_of_expiry(problem),
        Problem::Policy(problem) => cause_among_policies(problem),
        Problem::DeadLetter(DeadLetterProblem::Route { route, problem }) => {
            cause_on_route(route, problem)
        }
        _ => None,
    }
}

fn cause_in_recording(problem: &RecordingProblem) -> Option<Cause<'_>> {
    match problem {
        RecordingProblem::Unroutable { sent, why, .. } => match why {
            Unroutable::ExchangeMissing { .. } | Unroutable::Refused(_) => {
                Some(Cause::Exchange(&sent.exchange))
            }
            Unroutable::NothingBound { exchange } => Some(Cause::Exchange(exchange)),
            _ => None,
        },
        RecordingProblem::RouteUnknown {
            cause: recorded::Cause::HeaderNotKept { header, .. },
            ..
        } => Some(Cause::Header(header)),
        _ => None,
    }
}

fn cause_for_queue(problem: &QueueProblem) -> Option<Cause<'_>> {
    let policy = match problem {
        QueueProblem::DeadLetterKeyUnused { policy } => policy,
        QueueProblem::ArgumentOverridesPolicy(conflict)
        | QueueProblem::PolicyOverridesArgument(conflict) => &conflict.policy,
        _ => return None,
    };
    Some(Cause::Policy(PolicyKind::Regular, policy))
}

fn cause_of_expiry(problem: &LifetimeProblem) -> Option<Cause<'_>> {
    let policy = match problem {
        LifetimeProblem::Expires(expiry)
        | LifetimeProblem::ExpiresWhileMessagesWait(expiry)
        | LifetimeProblem::ExpiresBeforeTtl { expiry, .. } => expiry.policy.as_ref()?,
        _ => return None,
    };
    Some(Cause::Policy(policy.kind, &policy.name))
}

fn cause_among_policies(problem: &PolicyProblem) -> Option<Cause<'_>> {
    match problem {
        PolicyProblem::Tie { kind, policies, .. } => Some(Cause::TiedPolicies(*kind, policies)),
        PolicyProblem::Shadowed { kind, policy, .. }
        | PolicyProblem::Disqualified { kind, policy, .. }
        | PolicyProblem::UnreadablePattern { kind, policy } => Some(Cause::Policy(*kind, policy)),
        _ => None,
    }
}

fn cause_on_route<'f>(route: &'f DeadLetterRoute, problem: &'f RouteProblem) -> Option<Cause<'f>> {
    let exchange = &route.exchange;
    match (problem, &route.policy) {
        (RouteProblem::ExchangeMissing { .. } | RouteProblem::ExchangeUnbound { .. }, _) => {
            Some(Cause::Exchange(exchange))
        }
        (_, Some(policy)) => Some(Cause::Policy(PolicyKind::Regular, policy)),
        (RouteProblem::KeyUnroutable { key, .. }, None) => {
            Some(Cause::UnroutableKey { exchange, key })
        }
        _ => None,
    }
}
