//! Holds what recorded applications send, consume and expect against the topology.

mod consumers;
mod needs;
mod publishes;

pub(super) use needs::excuse_expected;

use super::{About, Code, Finding, Problem, Severity, roles::Roles};
use crate::{
    analysis::recorded::{Cause, RecordedRoute, Router},
    model::Model,
    source::Location,
    topology::{BindingKey, Definitions, Table, recorded::RecordedPublish},
};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RecordingProblem {
    /// A recorded message reaches no queue by a binding.
    Unroutable {
        sent: Sent,
        why: Unroutable,
        /// Whether a recording is partial, and so may lack what the message needs.
        may_be_incomplete: bool,
    },
    /// It is not known where a recorded message goes.
    RouteUnknown { sent: Sent, cause: Cause },
    /// A binding of this consumed queue matches no recorded message. Of those, `nearest` is most alike.
    Starved { binding: BindingKey, nearest: Sent },
    /// No recorded application consumes this queue, which gets `sent`.
    Unconsumed { sent: Sent },
    /// An application expects this exchange or queue, and no source declares it.
    NeedUnmet { how: Use, similar: Option<String> },
    /// The recording may lack declarations and messages.
    Partial,
}

/// A recorded message.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sent {
    pub exchange: String,
    pub key: String,
    /// Those whose values were kept.
    pub headers: Table,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unroutable {
    ExchangeMissing {
        similar: Option<String>,
    },
    ExchangeInternal,
    ExtraKeysNoList,
    /// It is sent to the default exchange, and no queue has its key as a name.
    QueueMissing {
        similar: Option<String>,
    },
    NoBindingMatches {
        nearest: Option<BindingKey>,
    },
    /// It ends at this exchange, to which no source binds anything. Its subscribers may be missing
    /// from the sources.
    NothingBound {
        exchange: String,
    },
    /// It matches no binding of this exchange, whose alternate takes it.
    TakenByAlternate {
        exchange: String,
    },
}

/// How an application shows that it expects an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    PassiveDeclare,
    Consume,
    Bind,
}

impl RecordingProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Unroutable { .. } => Code::PublishUnroutable,
            Self::RouteUnknown { .. } => Code::NotChecked,
            Self::Starved { .. } => Code::QueueStarved,
            Self::Unconsumed { .. } => Code::QueueUnconsumed,
            Self::NeedUnmet { .. } => Code::NeedUnmet,
            Self::Partial => Code::RecordingPartial,
        }
    }

    /// A message that reaches no queue is an error only where its loss is certain.
    pub(super) fn severity(&self) -> Severity {
        match self {
            Self::Unroutable {
                why: Unroutable::NothingBound { .. } | Unroutable::TakenByAlternate { .. },
                ..
            }
            | Self::Unroutable {
                may_be_incomplete: true,
                ..
            } => Severity::Warning,
            _ => self.code().severity(),
        }
    }
}

impl Sent {
    fn of(publish: &RecordedPublish) -> Sent {
        Sent {
            exchange: publish.exchange.clone(),
            key: publish.key.clone(),
            headers: publish.headers.clone(),
            location: publish.location.clone(),
        }
    }
}

/// A recorded message, and where it goes.
struct Routed<'p> {
    publish: &'p RecordedPublish,
    route: RecordedRoute,
}

impl Routed<'_> {
    fn sent(&self) -> Sent {
        Sent::of(self.publish)
    }
}

pub(super) fn check(model: &Model, roles: &Roles, findings: &mut Vec<Finding>) {
    let recorded = &model.topology.recorded;
    if recorded.recordings.is_empty() {
        return;
    }
    let router = Router::new(model);
    let routed = |publish| Routed {
        publish,
        route: router.route(publish),
    };
    let messages: Vec<_> = recorded.publishes.iter().map(routed).collect();
    needs::check(model, findings);
    publishes::check(model, &messages, findings);
    consumers::check(model, roles, &messages, findings);
}

/// A finding for each recording that may lack something, whichever vhosts it has.
pub fn lint_partial(definitions: &Definitions) -> Vec<Finding> {
    let vhosts = definitions.vhosts.iter();
    let partial = vhosts.flat_map(|topology| topology.recorded.partial());
    let places: BTreeSet<_> = partial.map(|recording| &recording.location).collect();
    let finding = |place: &Location| {
        let problem = Problem::Recording(RecordingProblem::Partial);
        Finding::new(About::Source, place.clone(), problem)
    };
    places.into_iter().map(finding).collect()
}

/// How many texts are compared with another, to find the nearest.
const MAX_COMPARED: usize = 1_000;

/// The candidate whose text is most like `wanted`. Of several it is the first.
fn nearest<T>(
    wanted: &str,
    candidates: impl Iterator<Item = T>,
    text: impl Fn(&T) -> String,
) -> Option<T> {
    let cut = |text: &str| String::from_iter(text.chars().take(crate::rabbitmq::MAX_NAME));
    let wanted = cut(wanted);
    candidates
        .take(MAX_COMPARED)
        .min_by_key(|candidate| strsim::levenshtein(&wanted, &cut(&text(candidate))))
}

/// What a binding and a message are compared by: the key, and the headers if there are any.
fn selector(key: &str, headers: &Table) -> String {
    let mut text = key.to_owned();
    for (name, value) in headers.iter().filter(|(name, _)| *name != "x-match") {
        text += &format!(" {name}={value}");
    }
    text
}
