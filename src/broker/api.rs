//! The HTTP client for the management API.

use super::{Tls, tls};
use crate::{error, topology::MAX_BYTES};
use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::{Client, Method, RequestBuilder, redirect::Policy};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::{fmt, sync::Arc, time::Duration};
use tokio::sync::Mutex;
use url::Url;

/// Outside this folder it can only read. Its `Display` is its address without credentials.
#[derive(Clone)]
pub struct Api {
    client: Client,
    base: String,
    credentials: Option<(String, String)>,
    timeout: Duration,
    /// Held while a change is under way, so that clean-up after a signal cannot overtake an import.
    changing: Arc<Mutex<()>>,
}

/// The API answered, but not with success.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub reason: String,
    message: String,
}

/// `None` also where an unescaped character has pushed part of the password past the host, from where it would be printed.
pub(super) fn parse_url(text: &str, schemes: [&str; 2]) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_sound = url.host_str().is_some_and(|host| !host.is_empty())
        && !url[url::Position::BeforePath..].contains('@');
    (is_sound && schemes.contains(&url.scheme())).then_some(url)
}

/// A name as one segment of a path.
pub fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

impl Api {
    /// Credentials in `url` come before `fallback`.
    pub fn new(
        url: &str,
        fallback: Option<(String, String)>,
        tls: &Tls,
        timeout: Duration,
    ) -> Result<Api> {
        let url = parse_url(url, ["http", "https"]).ok_or_else(|| {
            error::bad_input(
                "the management API's address is not of the form http(s)://USER:PASSWORD@HOST:PORT; \
                 percent-encode any of / ? # @ % in the password",
            )
        })?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = match (url.username(), url.password()) {
            ("", _) => fallback,
            (user, Some(password)) => Some((decode(user), decode(password))),
            (user, None) => Some((
                decode(user),
                fallback.map(|(_, password)| password).unwrap_or_default(),
            )),
        };
        let path = url.path().trim_end_matches('/');
        let base = format!(
            "{}{}",
            url.origin().ascii_serialization(),
            path.split("/api/")
                .next()
                .unwrap_or(path)
                .trim_end_matches("/api")
        );
        // A redirect or a proxy would lead to an address that the user did not name.
        let builder = Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .connect_timeout(timeout);
        let client = builder
            .tls_backend_preconfigured(tls.config(url.scheme() == "https")?)
            .build()?;
        Ok(Api {
            client,
            base,
            credentials,
            timeout,
            changing: Arc::default(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        // A list fails with 500 if somebody deletes one of its members while the broker is writing it.
        let mut pauses = [20, 50, 100, 200, 400, 800].into_iter();
        let body = loop {
            match (
                self.send(Method::GET, path, self.timeout, |request| request)
                    .await,
                pauses.next(),
            ) {
                (Err(error), Some(pause)) if Refusal::status(&error) == Some(500) => {
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                }
                (answer, _) => break answer?,
            }
        };
        serde_json::from_slice(&body).map_err(|_| {
            error::setup(format!(
                "{self} is not a RabbitMQ management API: /api/{path} gave something else"
            ))
        })
    }

    /// The deadline grows with the number of `objects` that the broker has to create or delete.
    pub(super) async fn change(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
        objects: usize,
    ) -> Result<()> {
        let (api, path, body) = (self.clone(), path.to_owned(), serde_json::to_vec(body)?);
        let timeout = self.timeout + Duration::from_millis(100 * objects as u64);
        let turn = self.changing.clone().lock_owned().await;
        let change = tokio::spawn(async move {
            let with_body = |request: RequestBuilder| {
                request
                    .header("content-type", "application/json")
                    .body(body)
            };
            let sent = match method {
                Method::DELETE => api.send(method, &path, timeout, |request| request).await,
                _ => api.send(method, &path, timeout, with_body).await,
            };
            drop(turn);
            sent.map(drop)
        });
        change.await?
    }

    /// Succeeds if the object is gone already.
    pub(super) async fn delete(&self, path: &str, objects: usize) -> Result<()> {
        match self.change(Method::DELETE, path, &(), objects).await {
            Err(error) if Refusal::status(&error) == Some(404) => Ok(()),
            deleted => deleted,
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        timeout: Duration,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>> {
        let mut request = self
            .client
            .request(method.clone(), format!("{}/api/{path}", self.base))
            .timeout(timeout);
        if let Some((user, password)) = &self.credentials {
            request = request.basic_auth(user, Some(password));
        }
        let unreachable = |error| self.unreachable(error, timeout);
        let mut response = complete(request).send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            anyhow::ensure!(
                body.len() as u64 <= MAX_BYTES,
                "{self} sent more than {} MiB",
                MAX_BYTES >> 20
            );
        }
        if response.status().is_success() {
            return Ok(body);
        }
        let status = response.status().as_u16();
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let reason = json["reason"]
            .as_str()
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        // The broker escapes some reasons for its web pages.
        let entities = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&amp;", "&"),
        ];
        let reason = entities.iter().fold(reason, |reason, (entity, character)| {
            reason.replace(entity, character)
        });
        let request = format!(
            "{method} /api/{}",
            percent_decode_str(path.split('?').next().unwrap_or(path)).decode_utf8_lossy()
        );
        let is_login = matches!(
            reason.as_str(),
            "" | "Not_Authorized" | "Login failed" | "Unauthorized"
        );
        let message = match (status, &self.credentials) {
            (401, None) => {
                format!("{self} needs a login: set ROUTEPROOF_API_USER and ROUTEPROOF_API_PASSWORD")
            }
            (401, Some((user, _))) if is_login => {
                format!(
                    "the management API at {self} refused the login of `{user}`: wrong user name or password"
                )
            }
            (401 | 403, Some((user, _))) => {
                format!("user `{user}` lacks the right to {request} at {self}: {reason}")
            }
            _ => format!("{self} answered {request} with {status} {reason}")
                .trim_end()
                .to_owned(),
        };
        Err(anyhow::Error::new(Refusal {
            status,
            reason,
            message,
        }))
    }

    fn unreachable(&self, error: reqwest::Error, timeout: Duration) -> anyhow::Error {
        let is_timeout = error.is_timeout();
        let cause = anyhow::Error::new(error.without_url())
            .root_cause()
            .to_string();
        error::setup(match cause {
            _ if is_timeout => {
                format!("no answer from the management API at {self} within {timeout:?}")
            }
            _ if cause.contains("refused") => {
                format!("connection refused: no management API listens at {self}")
            }
            _ => format!(
                "cannot reach the management API at {self}: {cause}{}",
                tls::advice(&cause, self.base.starts_with("https"))
            ),
        })
    }
}

impl Refusal {
    pub fn of(error: &anyhow::Error) -> Option<&Refusal> {
        error.downcast_ref()
    }

    pub fn status(error: &anyhow::Error) -> Option<u16> {
        Refusal::of(error).map(|refusal| refusal.status)
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
