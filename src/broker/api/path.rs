//! The paths of the management API: where they start, and which names can stand in them.

use super::decode;
use crate::error;
use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

/// What can follow `/api/` in an address that was copied from a browser or a script. An `/api/`
/// that anything else follows is part of the broker's `management.path_prefix`, or of a proxy's.
#[rustfmt::skip]
const RESOURCES: &[&str] = &[
    "aliveness-test", "all-configuration", "auth", "bindings", "channels", "cluster-name",
    "connections", "consumers", "definitions", "deprecated-features", "exchanges", "extensions",
    "feature-flags", "federation-links", "global-parameters", "health", "healthchecks",
    "index.html", "nodes", "operator-policies", "overview", "parameters", "permissions", "policies",
    "queues", "shovels", "stream", "topic-permissions", "user-limits", "users", "version",
    "vhost-limits", "vhosts", "whoami",
];

/// The address without the login, and without `/api` or a resource that was pasted after it.
pub fn base_of(url: &Url) -> String {
    let segments: Vec<_> = url.path().trim_end_matches('/').split('/').collect();
    let starts_api = |position: &usize| match &segments[*position..] {
        ["api"] => true,
        ["api", next, ..] => RESOURCES.contains(next),
        _ => false,
    };
    let prefix_length = (0..segments.len()).find(starts_api);
    let prefix = &segments[..prefix_length.unwrap_or(segments.len())];
    format!("{}{}", url.origin().ascii_serialization(), prefix.join("/"))
}

/// A name as one segment of a path.
pub fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

/// In a path, `.` and `..` lead to another resource, however they are encoded.
pub fn is_addressable(name: &str) -> bool {
    !matches!(name, "." | "..")
}

/// Keeps a request from reading, changing or deleting another object than the one that it names.
pub fn require_addressable(path: &str) -> Result<()> {
    for name in path.split(['/', '?']).map(decode) {
        if !is_addressable(&name) {
            return Err(error::setup(format!(
                "the management API has no address for anything that is named `{name}`"
            )));
        }
    }
    Ok(())
}
