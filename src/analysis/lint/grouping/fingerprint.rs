//! What tells a finding from every other, from one run and one version to the next.
//!
//! Baselines store fingerprints, so the words here must not change. A fingerprint holds no line, no
//! series, no sentence and no suggestion, since those change while the mistake stays the same.

use crate::{
    analysis::departure::DeadLetterRoute,
    analysis::lint::{
        About, Finding, Problem,
        arguments::ArgumentProblem,
        bindings::BindingProblem,
        dead_letters::{DeadLetterProblem, RouteProblem},
        declarations::{DeclarationProblem, PluginFeature, Reason},
        exchanges::ExchangeProblem,
        import::{Ignored, ImportProblem, Refusal},
        ladders::LadderProblem,
        lifetimes::LifetimeProblem,
        links::LinkProblem,
        permissions::PermissionProblem,
        policies::PolicyProblem,
        queues::{Limit, QueueProblem},
        recordings::{RecordingProblem, Sent},
        syntax::SyntaxProblem,
    },
    analysis::recorded::Cause,
    model::links::{LinkDoubt, LinkName, UnlinkedCause},
    rabbitmq::settings::PolicyKind,
    topology::{Destination, Form, ObjectKey},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fingerprint {
    /// `/` where the source names none.
    pub vhost: String,
    /// It stays text, so that a baseline with a code of another version can be read.
    pub code: String,
    /// The kind of the object, and then its key.
    pub object: Vec<String>,
    /// What tells this problem from others of the same code and object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub detail: Vec<String>,
}

/// A `Vec<String>` of anything that can be displayed.
macro_rules! words {
    ($($word:expr),*) => { vec![$($word.to_string()),*] };
}

impl Fingerprint {
    pub fn of(finding: &Finding) -> Fingerprint {
        Fingerprint {
            vhost: finding.vhost.as_deref().unwrap_or("/").to_owned(),
            code: finding.code.name().to_owned(),
            object: object(&finding.about),
            detail: detail(&finding.problem),
        }
    }
}

fn object(about: &About) -> Vec<String> {
    let key = match about {
        About::Json | About::Source => return words!["file"],
        About::DeadLetters => return words!["dead-letters"],
        About::Object(key) => key,
    };
    match key {
        ObjectKey::Vhost(name) => words!["vhost", name],
        ObjectKey::Exchange(name) => words!["exchange", name],
        ObjectKey::Queue(name) => words!["queue", name],
        ObjectKey::Policy(PolicyKind::Regular, name) => words!["policy", name],
        ObjectKey::Policy(PolicyKind::Operator, name) => words!["operator-policy", name],
        ObjectKey::Parameter { component, name } => words!["parameter", component, name],
        ObjectKey::User(name) => words!["user", name],
        ObjectKey::Permission { user } => words!["permission", user],
        ObjectKey::TopicPermission { user, exchange } => words!["topic-permission", user, exchange],
        ObjectKey::Binding(binding) => {
            let mut words = words![
                "binding",
                binding.source,
                destination(binding.destination_type),
                binding.destination,
                binding.routing_key
            ];
            if !binding.arguments.is_empty() {
                words.push(Value::Object(binding.arguments.clone()).to_string());
            }
            words
        }
    }
}

fn destination(kind: Destination) -> &'static str {
    match kind {
        Destination::Exchange => "exchange",
        Destination::Queue => "queue",
    }
}

/// A problem that is not named here has no detail. A baseline then tells only by their number that
/// an object has one more of them.
fn detail(problem: &Problem) -> Vec<String> {
    match problem {
        Problem::Syntax(problem) => of_syntax(problem),
        Problem::Import(problem) => of_import(problem),
        Problem::Declaration(problem) => of_declaration(problem),
        Problem::Remark(remark) => remark.0.fingerprint(),
        Problem::Exchange(problem) => of_exchange(problem),
        Problem::Binding(problem) => of_binding(problem),
        Problem::Queue(problem) => of_queue(problem),
        Problem::Argument(ArgumentProblem::Unknown { keys, .. }) => list("unknown-arguments", keys),
        Problem::Lifetime(LifetimeProblem::ExpiresWhileMessagesWait(_)) => words!["while-waiting"],
        Problem::Recording(problem) => of_recording(problem),
        Problem::Permission(PermissionProblem::Malformed { right, pattern, .. }) => {
            words!["pattern", right, pattern]
        }
        Problem::Link(problem) => of_link(problem),
        Problem::Ladder(problem) => of_ladder(problem),
        Problem::Policy(problem) => of_policy(problem),
        Problem::DeadLetter(DeadLetterProblem::Route { route, problem }) => {
            let mut words = words![route.exchange];
            words.extend(of_route(route, problem));
            words
        }
        _ => Vec::new(),
    }
}

/// The names are sorted, since their order in the file is of no account.
fn list(label: &str, names: &[String]) -> Vec<String> {
    let mut words = words![label];
    words.extend_from_slice(names);
    words[1..].sort_unstable();
    words
}

fn of_syntax(problem: &SyntaxProblem) -> Vec<String> {
    match problem {
        SyntaxProblem::NotJson { construct } => words!["not-json", construct],
        SyntaxProblem::ByteOrderMark { .. } => words!["byte-order-mark"],
        SyntaxProblem::Utf16 { .. } => words!["utf-16"],
        SyntaxProblem::AutoDeleteUndefined => words!["missing", "auto_delete"],
        SyntaxProblem::Form { form, .. } => of_form(form),
        SyntaxProblem::FieldMissing { field, .. } => words!["missing", field],
        SyntaxProblem::FieldNull { field, .. } => words!["null", field],
        _ => Vec::new(),
    }
}

fn of_form(form: &Form) -> Vec<String> {
    match form {
        Form::KeyRepeated(key) => words![key],
        Form::MisspeltField { field, .. } | Form::UnknownFieldInValue(field) => {
            words!["unknown-field", field]
        }
        Form::OutsideArguments(key) => words!["misplaced", key],
        Form::OutsideMetadata => words!["misplaced", "default_queue_type"],
        Form::QueueTypeAsField => words!["misplaced", "type"],
        Form::PairsIgnored => words!["pairs", "arguments"],
        Form::PairsRefused(field) => words!["pairs", field],
        Form::NoRoutingKey => words!["missing", "routing_key"],
        Form::NoApplyTo => words!["missing", "apply-to"],
        Form::InOperatorPoliciesSection | Form::PolicyAsParameter => words!["wrong-section"],
        _ => Vec::new(),
    }
}

fn of_import(problem: &ImportProblem) -> Vec<String> {
    match problem {
        ImportProblem::Refused { reason, .. } => of_refusal(reason),
        ImportProblem::BindingTargetMissing { kind, name, .. } => words![destination(*kind), name],
        ImportProblem::Skipped(_) | ImportProblem::ServerNamedQueue => words!["skipped"],
        ImportProblem::DeclaredDifferently(_) | ImportProblem::Replaced(_) => {
            words!["declared-twice"]
        }
        ImportProblem::InternalExchangeNotExported { name } => words!["exchange", name],
        ImportProblem::UnusableName => words!["name"],
        ImportProblem::SkippedForArgument { key } => words!["skipped", key],
        ImportProblem::Ignored(ignored) => of_ignored(ignored),
        ImportProblem::KeyNeedsPlugin { key } => words!["key", key],
        _ => Vec::new(),
    }
}

fn of_declaration(problem: &DeclarationProblem) -> Vec<String> {
    match problem {
        DeclarationProblem::Refused { reason, .. } => match reason {
            Reason::Invalid(refusal) => of_refusal(refusal),
            Reason::NotAllowed(_) => words!["not-allowed"],
            Reason::Argument { key } => words!["not-allowed", key],
            Reason::SentAsString { key, .. } => words!["sent-as-string", key],
            Reason::SentAsNumber { key, .. } => words!["sent-as-number", key],
            Reason::BindingOfDefaultExchange => words!["default-exchange"],
            Reason::DiffersFromPredeclared => words!["predeclared"],
        },
        DeclarationProblem::BindsQueueAsExchange { .. } => words!["queue-as-exchange"],
        DeclarationProblem::UnusableName => words!["name"],
        DeclarationProblem::NeedsPlugin {
            feature: PluginFeature::PolicyKey(key),
        } => words!["key", key],
        DeclarationProblem::NeedsPlugin { .. } | DeclarationProblem::Elsewhere => Vec::new(),
        DeclarationProblem::Conflict { differences, .. } => {
            let fields = differences.iter().map(|differing| differing.field.clone());
            list("differs-in", &Vec::from_iter(fields))
        }
    }
}

fn of_refusal(reason: &Refusal) -> Vec<String> {
    match reason {
        Refusal::BadValue { key, value, .. } => words!["bad-value", key, value],
        Refusal::UnknownExchangeType { type_name } | Refusal::UnknownQueueType { type_name } => {
            words!["unknown-type", type_name]
        }
        Refusal::ArgumentOfOtherQueueType { key, .. } => words!["not-for-type", key],
        Refusal::NullArgument { key } | Refusal::NullBindingArgument { key } => {
            words!["null-argument", key]
        }
        Refusal::DeadLetterKeyWithoutExchange => words!["key-without-exchange"],
        Refusal::KeyIsNoWeight => words!["no-weight"],
        Refusal::TooManyHashWords => words!["hash-words"],
        Refusal::KeyOnLocalRandom => words!["key-on-local-random"],
        Refusal::KeyNeedsOther { key, other } => words!["needs", key, other],
        Refusal::KeysExcludeEachOther { key, other } => words!["excludes", key, other],
        Refusal::DeprecatedKey { key } => words!["deprecated", key],
        Refusal::EmptyPolicy => words!["empty"],
        Refusal::MalformedPattern { pattern } => words!["pattern", pattern],
        Refusal::MirroringRemoved { keys } => list("mirroring", keys),
        Refusal::UnknownPolicyKeys { keys, .. } => list("unknown-keys", keys),
        _ => Vec::new(),
    }
}

fn of_ignored(ignored: &Ignored) -> Vec<String> {
    match ignored {
        Ignored::AlternateIsNoName { .. } => words!["argument", "alternate-exchange"],
        Ignored::MisspeltArgument { key, .. } | Ignored::QueueArgumentOnExchange { key } => {
            words!["argument", key]
        }
        Ignored::BindingOfDefaultExchange => words!["default-exchange"],
        _ => Vec::new(),
    }
}

fn of_exchange(problem: &ExchangeProblem) -> Vec<String> {
    match problem {
        ExchangeProblem::AlternateMissing { alternate, .. }
        | ExchangeProblem::AlternateLeaks { alternate } => words![alternate],
        ExchangeProblem::AlternateSilenced { dead_end, .. } => words!["silenced-by", dead_end],
        ExchangeProblem::DelayedWithAlternate { .. } => words!["delayed"],
        _ => Vec::new(),
    }
}

/// The object of a binding holds its key and its arguments already.
fn of_binding(problem: &BindingProblem) -> Vec<String> {
    match problem {
        BindingProblem::WildcardInsideWord => words!["wildcard-in-word"],
        BindingProblem::MqttFilter { .. } => words!["mqtt-filter"],
        BindingProblem::AnyOfNoHeaders => words!["no-headers"],
        BindingProblem::HeadersSkipped { .. } => words!["headers-skipped"],
        _ => Vec::new(),
    }
}

fn of_queue(problem: &QueueProblem) -> Vec<String> {
    let name = |limit: &Limit| match limit {
        Limit::Ttl { .. } => "ttl".to_owned(),
        Limit::Length => "length".to_owned(),
        Limit::Deliveries(_) => "deliveries".to_owned(),
    };
    match problem {
        QueueProblem::Discards { limits } | QueueProblem::Retention { limits } => {
            limits.iter().map(name).collect()
        }
        QueueProblem::QuorumRejectPublishDlx => words!["reject-publish-dlx"],
        QueueProblem::AtLeastOnceNotInForce => words!["at-least-once"],
        QueueProblem::DeadLetterKeyUnused { policy } => words!["key-unused", policy],
        QueueProblem::ArgumentOverridesPolicy(conflict) => {
            words!["overridden-policy", conflict.policy, conflict.key]
        }
        QueueProblem::PolicyOverridesArgument(conflict) => {
            words!["overridden-argument", conflict.key]
        }
        _ => Vec::new(),
    }
}

fn of_policy(problem: &PolicyProblem) -> Vec<String> {
    match problem {
        PolicyProblem::Tie { policies, .. } => list("between", policies),
        PolicyProblem::Shadowed {
            policy, lost_keys, ..
        }
        | PolicyProblem::Disqualified {
            policy, lost_keys, ..
        } => list(policy, lost_keys),
        PolicyProblem::UnreadablePattern { policy, .. } => words![policy],
        PolicyProblem::Unanchored { others, .. } => list("also-matches", others),
    }
}

/// Which message is the nearest, or the first to reach a queue, is only a suggestion.
fn of_recording(problem: &RecordingProblem) -> Vec<String> {
    let message = |sent: &Sent| {
        let mut words = words!["sends", sent.key];
        if let Some(link) = &sent.link {
            words.extend(words!["by-link", link.name]);
        }
        if !sent.headers.is_empty() {
            words.push(Value::Object(sent.headers.clone()).to_string());
        }
        words
    };
    match problem {
        RecordingProblem::Unroutable { sent, .. } => {
            let mut words = message(sent);
            // An entry for a warning must not hide the error that the same message may become.
            words.push(problem.severity().name().to_owned());
            words
        }
        RecordingProblem::RouteUnknown { sent, cause } => {
            let mut words = message(sent);
            if let Cause::HeaderNotKept { header, .. } = cause {
                words.extend(words!["not-kept", header]);
            }
            words
        }
        RecordingProblem::Starved { binding, .. } => {
            object(&About::Object(ObjectKey::Binding(binding.clone())))
        }
        RecordingProblem::Unconsumed { .. }
        | RecordingProblem::NeedUnmet { .. }
        | RecordingProblem::Partial => Vec::new(),
    }
}

/// The key of a lost message is an example, and which is found depends on the order of the file.
fn of_link(problem: &LinkProblem) -> Vec<String> {
    // An upstream has a link for each exchange or queue that it federates.
    let federated = |link: &LinkName| Vec::from_iter(link.federated.clone());
    match problem {
        LinkProblem::CannotStart { .. } => words!["cannot-start"],
        LinkProblem::Undelivered { link, .. } => {
            [federated(link), words![problem.severity().name()]].concat()
        }
        LinkProblem::Loop { links } => list(
            "through",
            &Vec::from_iter(links.iter().map(|link| link.name.clone())),
        ),
        LinkProblem::Doubles { queue, .. } | LinkProblem::LostOnDeparture { queue, .. } => {
            let mut words = Vec::from_iter(queue.vhost.iter().map(|own| own.vhost.clone()));
            words.push(queue.name.clone());
            words
        }
        LinkProblem::Unlinked(cause) => match cause {
            UnlinkedCause::NoSuchUpstream { name, .. } => words!["no-upstream", name],
            UnlinkedCause::NoSuchSet { name, .. } => words!["no-set", name],
            UnlinkedCause::NoUpstreamChosen => words!["none-chosen"],
            UnlinkedCause::Outranked { object: key, .. } => {
                object(&About::Object(ObjectKey::clone(key)))
            }
            UnlinkedCause::InternalExchange(name) => words!["internal", name],
            UnlinkedCause::MatchesNothing => words!["matches-nothing"],
            UnlinkedCause::UpstreamUnused => Vec::new(),
        },
        LinkProblem::VhostMissing { vhost, .. } => words!["no-vhost", vhost],
        LinkProblem::TypesDiffer { link, .. } | LinkProblem::QueueFederation { link } => {
            federated(link)
        }
        LinkProblem::Unchecked { doubt, .. } => match doubt {
            LinkDoubt::Source(_) => words!["source"],
            LinkDoubt::Destination(_) => words!["destination"],
            _ => Vec::new(),
        },
        LinkProblem::Placeholder { .. } => words!["placeholder"],
        LinkProblem::DeclaresQueue { queue, .. } => words![queue],
        LinkProblem::Unread | LinkProblem::SearchIncomplete => words!["links"],
        LinkProblem::EmptySourceKey { .. } | LinkProblem::BindingNeedsLink { .. } => Vec::new(),
    }
}

fn of_ladder(problem: &LadderProblem) -> Vec<String> {
    match problem {
        LadderProblem::NoQueue { .. } => words!["no-queue"],
        LadderProblem::NoBindingToNext { next, .. } => words!["no-binding", next],
        LadderProblem::NoDeadLetterToNext { next } => words!["no-dead-letter", next],
        LadderProblem::KeyReplaced => words!["key-replaced"],
        LadderProblem::NoTtl { .. } => words!["no-ttl"],
        LadderProblem::WrongTtl { ttl, .. } => words!["wrong-ttl", ttl],
        LadderProblem::EndpointUnbound { delivery, .. } => words!["unbound-from", delivery],
    }
}

fn of_route(route: &DeadLetterRoute, problem: &RouteProblem) -> Vec<String> {
    match problem {
        RouteProblem::ExchangeMissing { .. } => words!["missing"],
        RouteProblem::ExchangeUnbound { .. } => words!["unbound"],
        // The key and the queue that these problems hold are examples, and which example is found
        // depends on the order of the file.
        RouteProblem::KeyUnroutable { .. } => match &route.key {
            Some(key) => words!["key", key],
            None => words!["own-key"],
        },
        RouteProblem::Cycle { .. } | RouteProblem::RetryUncapped { .. } => words!["loop"],
        RouteProblem::RetryReachesOthers { others, .. }
        | RouteProblem::ReachesOthers { others } => list("also-reaches", others),
        RouteProblem::RetryReachesAll { subscribers } => list("reaches-all", subscribers),
        _ => Vec::new(),
    }
}
