//! Holds what recorded applications send, consume and expect against the topology.

mod carried;
mod consumers;
mod nearest;
mod needs;
mod publishes;

pub(super) use carried::{Carried, carry, check_carried};
pub(super) use needs::excuse_expected;

use super::{About, Code, Finding, Problem, Severity, links::Linked, roles::Roles};
use crate::{
    analysis::recorded::{Cause, RecordedRoute, Router},
    model::{Model, links::LinkName, refusal::PublishRefusal},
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
    /// The link that publishes it again, with this exchange and key. `None` as the application sends it.
    pub link: Option<Box<LinkName>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unroutable {
    ExchangeMissing {
        similar: Option<String>,
    },
    /// The broker closes the publisher's channel for another reason.
    Refused(PublishRefusal),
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

/// A recorded message, and where it goes.
struct Routed<'p> {
    publish: &'p RecordedPublish,
    /// The link that has brought it to this vhost.
    link: Option<&'p LinkName>,
    route: RecordedRoute,
}

impl<'p> Routed<'p> {
    fn carried(router: &Router, carried: &'p Carried) -> Routed<'p> {
        Routed {
            publish: &carried.publish,
            link: Some(carried.link),
            route: router.route(&carried.publish),
        }
    }

    fn text(&self) -> String {
        nearest::text(&self.publish.key, &self.publish.headers)
    }

    fn sent(&self) -> Sent {
        Sent {
            exchange: self.publish.exchange.clone(),
            key: self.publish.key.clone(),
            headers: self.publish.headers.clone(),
            location: self.publish.location.clone(),
            link: self.link.cloned().map(Box::new),
        }
    }
}

pub(super) fn check(
    model: &Model,
    roles: &Roles,
    linked: &Linked,
    arriving: &[&Carried],
    findings: &mut Vec<Finding>,
) {
    let recorded = &model.topology.recorded;
    if recorded.recordings.is_empty() && arriving.is_empty() {
        return;
    }
    let router = Router::new(model);
    let routed = |publish| Routed {
        publish,
        link: None,
        route: router.route(publish),
    };
    let mut messages: Vec<_> = recorded.publishes.iter().map(routed).collect();
    needs::check(model, findings);
    publishes::check(model, linked, &messages, findings);
    messages.extend(arriving.iter().map(|own| Routed::carried(&router, own)));
    consumers::check(model, roles, linked, &messages, findings);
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
