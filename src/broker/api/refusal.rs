//! An answer of the management API that is not a success, and what to tell the user about it.

use super::decode;
use reqwest::Method;
use serde_json::Value;

/// The broker escapes some reasons for its web pages. `&amp;` is last, so that nothing is
/// unescaped twice.
const HTML_ENTITIES: [(&str, &str); 4] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&amp;", "&"),
];

/// The reasons that come with a 401 for a wrong login. Any other is about a missing right.
const LOGIN_FAILURES: [&str; 4] = ["", "Not_Authorized", "Login failed", "Unauthorized"];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub status: u16,
    /// In the broker's words, on one line. It may be empty.
    pub reason: String,
    message: String,
}

/// What was asked, and by whom.
pub struct Request<'a> {
    /// The API's address, without a login.
    pub api: &'a str,
    pub user: Option<&'a str>,
    pub method: &'a Method,
    pub path: &'a str,
}

impl Refusal {
    pub(super) fn new(request: &Request, status: u16, body: &[u8]) -> Refusal {
        let reason = reason_in(body);
        Refusal {
            status,
            message: explain(request, status, &reason),
            reason,
        }
    }

    /// `None` if `error` has another cause, such as an API that could not be reached.
    pub fn of(error: &anyhow::Error) -> Option<&Refusal> {
        error.downcast_ref()
    }

    pub fn status(error: &anyhow::Error) -> Option<u16> {
        Refusal::of(error).map(|refusal| refusal.status)
    }
}

fn reason_in(body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = json["reason"].as_str().unwrap_or_default();
    let mut reason = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (entity, character) in HTML_ENTITIES {
        reason = reason.replace(entity, character);
    }
    reason
}

fn explain(request: &Request, status: u16, reason: &str) -> String {
    let api = request.api;
    let without_query = request.path.split('?').next().unwrap_or_default();
    let asked = format!("{} /api/{}", request.method, decode(without_query));
    match (status, request.user) {
        (401, None) => {
            format!("{api} needs a login: set ROUTEPROOF_API_USER and ROUTEPROOF_API_PASSWORD")
        }
        (401, Some(user)) if LOGIN_FAILURES.contains(&reason) => format!(
            "the management API at {api} refused the login of `{user}`: \
             wrong user name or password"
        ),
        (401 | 403, Some(user)) => {
            format!("user `{user}` lacks the right to {asked} at {api}: {reason}")
        }
        _ if reason.is_empty() => format!("{api} answered {asked} with {status}"),
        _ => format!("{api} answered {asked} with {status} {reason}"),
    }
}
