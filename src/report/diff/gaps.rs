//! The wording of what is left out of a comparison, and of what it does not cover.

use super::sentences::Sentence;
use crate::{
    analysis::diff::{Diff, LeftOut, LinkGap, NotCompared, PermissionGap, SearchGap},
    rabbitmq::MAX_NAME,
    report::{lint, phrases},
    text::{shown, some_of},
    topology::{Definitions, Network},
};

/// What no comparison covers.
const NEVER_COMPARED: [&str; 5] = [
    "CC and BCC headers",
    "per-message TTLs",
    "when a length or delivery limit is reached",
    "when a queue expires or a node restarts",
    "the key that a dead letter ends with",
];

/// The same for a comparison across series, which also tries limits.
const NOT_COMPARED_ACROSS_SERIES: [&str; 5] = [
    "CC and BCC headers",
    "per-message TTLs",
    "when a node restarts",
    "the key that a dead letter ends with",
    "rabbitmq.conf, feature flags, plugins and the size of the file",
];

/// All that this comparison does not cover, and that does not keep it from passing.
pub fn not_compared(diff: &Diff) -> Vec<String> {
    let mut parts = Vec::from(NEVER_COMPARED.map(str::to_owned));
    if diff.is_across_series() {
        parts = Vec::from(NOT_COMPARED_ACROSS_SERIES.map(str::to_owned));
    }
    if diff.definitions.old.users.have_permissions {
        parts.push("rights that users gain, and rights to declare and bind".into());
    }
    let has_links = |side: &Definitions| Network::of(side).has_links();
    if diff.definitions.iter().any(has_links) {
        parts.push(
            "rejects and expiries after a link, and what a link loses when it restarts".into(),
        );
    }
    parts.extend(diff.not_compared.iter().map(Sentence::sentence));
    parts
}

impl Sentence for NotCompared {
    fn sentence(&self) -> String {
        match self {
            NotCompared::Permissions => "users' permissions".into(),
            NotCompared::PermissionsAbsent(side) => {
                format!(
                    "users' permissions, since the {} side lists none",
                    side.name()
                )
            }
            NotCompared::UnreadPermissions => {
                "the users and permissions that could not be read".into()
            }
            NotCompared::UnreadLinks(side) => format!(
                "shovels and federation, since those of the {} side could not be read",
                side.name()
            ),
            NotCompared::LinksWithLogins(side, links) => format!(
                "{}, since the {} side is an export, which has no link with a login",
                some_of(links),
                side.name()
            ),
            NotCompared::BeyondLinks(links) => {
                let links: Vec<_> = links.iter().map(phrases::link).collect();
                format!("what lies beyond {}", some_of(&links))
            }
            NotCompared::Recordings(side) => format!(
                "what applications send, since the {} side has no recording",
                side.name()
            ),
        }
    }
}

impl Sentence for PermissionGap {
    fn sentence(&self) -> String {
        match self {
            PermissionGap::Unknown(unknown) => {
                let text = format!(
                    "user {} may have lost a right: {}",
                    shown(&unknown.user),
                    phrases::unknown_access(unknown)
                );
                phrases::with_place(text, unknown.location.as_ref())
            }
            PermissionGap::Keys { user, exchange } => format!(
                "the keys that user {} may write to exchange {} have changed, and the patterns \
                 could not be compared for every key",
                shown(user),
                shown(exchange)
            ),
            PermissionGap::UnreadRemoved => {
                "a user or a permission has gone that could not be read".into()
            }
        }
    }
}

impl Sentence for LinkGap {
    fn sentence(&self) -> String {
        match self {
            LinkGap::Changed {
                link,
                is_new,
                doubt,
                location,
            } => {
                let what = if *is_new { "is new" } else { "has changed" };
                let why = match doubt {
                    Some(doubt) => format!("it {}", phrases::link_doubt(doubt)),
                    None => "queue federation moves messages only to where consumers are".into(),
                };
                format!(
                    "{} {what}, and the effect is not known: {why} ({location})",
                    phrases::link(link)
                )
            }
            LinkGap::NotFollowed {
                link,
                message,
                uncertainty,
            } => format!(
                "{message} fares differently at {}, and cannot be followed to its end: {}",
                phrases::link(link),
                phrases::uncertainty_with_place(uncertainty)
            ),
            LinkGap::OutOfBudget => {
                "the search across links ran out of budget: too many ways overlap".into()
            }
        }
    }
}

impl Sentence for LeftOut {
    fn sentence(&self) -> String {
        match self {
            LeftOut::Unpredictable(uncertainty) => phrases::uncertainty_with_place(uncertainty),
            LeftOut::DeathHeaderBinding { binding, location } => format!(
                "not every journey was tried against {binding}, which tests how a message died \
                 ({location})"
            ),
            LeftOut::Delay { exchange, location } => format!(
                "messages with an x-delay header were not followed through exchange {} ({location})",
                shown(exchange)
            ),
            LeftOut::ImportRefused(finding) => {
                format!("{} ({})", lint::message(finding), finding.location)
            }
            LeftOut::PartialRecording(location) => format!(
                "the recording {location} is partial, so it may lack declarations and messages; \
                 record it again"
            ),
            LeftOut::RecordedRoute {
                message,
                cause,
                location,
            } => {
                let unknown = lint::recorded::why_unknown(cause);
                format!(
                    "the route of the recorded message {message} is not known: {} ({location}); {}",
                    unknown.why, unknown.fix
                )
            }
            LeftOut::Permission(gap) => gap.sentence(),
            LeftOut::Link(gap) => gap.sentence(),
            LeftOut::Search(SearchGap::KeyTooLong { exchange }) => format!(
                "keys near the limit of {MAX_NAME} bytes on exchange {}",
                shown(exchange)
            ),
            LeftOut::Search(SearchGap::NotFollowed { exchange }) => format!(
                "some messages on exchange {} could not be followed",
                shown(exchange)
            ),
            LeftOut::Search(SearchGap::OutOfBudget { exchange }) => format!(
                "the search ran out of budget at exchange {}: too many ways overlap",
                shown(exchange)
            ),
        }
    }
}
