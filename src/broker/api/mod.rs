//! The HTTP client for the management API.

mod path;
mod refusal;

pub use path::{is_addressable, segment};
pub use refusal::Refusal;

use super::{Tls, address::parse_url, tls};
use crate::{error, topology::MAX_BYTES};
use anyhow::Result;
use percent_encoding::percent_decode_str;
use reqwest::{Client, Method, Response, redirect::Policy};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt, sync::Arc, time::Duration};
use tokio::sync::RwLock;
use tracing::debug;
use url::Url;

/// The pause before each new try of a GET that failed with 500. A list fails in that way if
/// somebody deletes one of its members while the broker is writing it.
const RETRY_PAUSES_MS: [u64; 6] = [20, 50, 100, 200, 400, 800];

/// How long an idle connection is used again. The broker closes one after 5 s, and a request that
/// crosses that close fails.
const MAX_IDLE: Duration = Duration::from_secs(2);

/// The extra time that a change gets for each object that the broker has to create or delete.
const MS_PER_OBJECT: u64 = 100;

/// Outside `broker/` it can only read. Its `Display` is its address without the login.
#[derive(Clone)]
pub struct Api {
    client: Client,
    /// What stands before `/api/` in a request's URL.
    base: String,
    login: Option<Login>,
    timeout: Duration,
    /// Shared by the requests that create something. A deletion waits for those, so that clean-up
    /// after a signal cannot overtake an import.
    creating: Arc<RwLock<()>>,
}

/// It has no `Debug`, so that the password cannot be printed.
#[derive(Clone)]
struct Login {
    user: String,
    password: String,
}

impl Api {
    /// `fallback_login` is a user and a password, for whichever of them `url` lacks.
    pub fn new(
        url: &str,
        fallback_login: Option<(String, String)>,
        tls: &Tls,
        timeout: Duration,
    ) -> Result<Api> {
        let url = parse_url(url, &["http", "https"]).ok_or_else(|| {
            error::bad_input(
                "the management API's address is not of the form \
                 http(s)://USER:PASSWORD@HOST:PORT; \
                 percent-encode any of / ? # @ % in the password",
            )
        })?;
        let tls_config = if url.scheme() == "https" {
            tls.config()?
        } else {
            tls.config_without_system_authorities()?
        };
        // A redirect or a proxy would lead to an address that the user did not name.
        let client = Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .connect_timeout(timeout)
            .pool_idle_timeout(MAX_IDLE)
            .tls_backend_preconfigured(tls_config)
            .build()?;
        let fallback_login = fallback_login.map(|(user, password)| Login { user, password });
        Ok(Api {
            client,
            base: path::base_of(&url),
            login: login_of(&url, fallback_login),
            timeout,
            creating: Arc::default(),
        })
    }

    /// `path` is what follows `/api/`.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let body = self.get_with_retries(path).await?;
        serde_json::from_slice(&body).map_err(|_| {
            error::setup(format!(
                "{self} is not a RabbitMQ management API: /api/{path} gave something else"
            ))
        })
    }

    /// Like [`Api::get`], but a 404 gives `None`.
    pub(super) async fn get_if_exists<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.get(path).await {
            Err(error) if Refusal::status(&error) == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    async fn get_with_retries(&self, path: &str) -> Result<Vec<u8>> {
        for pause in RETRY_PAUSES_MS {
            match self.send(Method::GET, path, None, self.timeout).await {
                Err(error) if Refusal::status(&error) == Some(500) => {}
                answer => return answer,
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
        self.send(Method::GET, path, None, self.timeout).await
    }

    /// Sends a PUT or a POST that creates `object_count` objects. The deadline grows with that.
    pub(super) async fn change(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
        object_count: usize,
    ) -> Result<()> {
        let json = serde_json::to_vec(body)?;
        self.send_change(method, path, Some(json), object_count)
            .await
    }

    /// It also succeeds if the object is gone already.
    pub(super) async fn delete(&self, path: &str, object_count: usize) -> Result<()> {
        match self
            .send_change(Method::DELETE, path, None, object_count)
            .await
        {
            Err(error) if Refusal::status(&error) == Some(404) => Ok(()),
            deleted => deleted,
        }
    }

    /// The request runs as a task of its own. So it goes on, and keeps the lock, when a signal
    /// abandons the caller.
    async fn send_change(
        &self,
        method: Method,
        path: &str,
        json: Option<Vec<u8>>,
        object_count: usize,
    ) -> Result<()> {
        let api = self.clone();
        let path = path.to_owned();
        let timeout = self.timeout + Duration::from_millis(MS_PER_OBJECT * object_count as u64);
        let lock = if method == Method::DELETE {
            drop(self.creating.write().await);
            None
        } else {
            Some(self.creating.clone().read_owned().await)
        };
        let task = tokio::spawn(async move {
            let answer = api.send(method, &path, json, timeout).await;
            drop(lock);
            answer.map(drop)
        });
        task.await?
    }

    /// Gives the body of a successful answer. Any other answer is a [`Refusal`].
    async fn send(
        &self,
        method: Method,
        path: &str,
        json: Option<Vec<u8>>,
        timeout: Duration,
    ) -> Result<Vec<u8>> {
        path::require_addressable(path)?;
        let url = format!("{}/api/{path}", self.base);
        let mut request = self.client.request(method.clone(), url).timeout(timeout);
        if let Some(login) = &self.login {
            request = request.basic_auth(&login.user, Some(&login.password));
        }
        if let Some(json) = json {
            request = request
                .header("content-type", "application/json")
                .body(json);
        }
        let response = request.send().await.map_err(|error| {
            debug!(%method, path, "the management API did not answer");
            self.unreachable(error, timeout)
        })?;
        let status = response.status();
        debug!(%method, path, status = status.as_u16(), "the management API answered");
        let body = self.read_body(response, timeout).await?;
        if status.is_success() {
            return Ok(body);
        }
        let refused = refusal::Request {
            api: &self.base,
            user: self.login.as_ref().map(|login| login.user.as_str()),
            method: &method,
            path,
        };
        Err(Refusal::new(&refused, status.as_u16(), &body).into())
    }

    async fn read_body(&self, mut response: Response, timeout: Duration) -> Result<Vec<u8>> {
        let unreachable = |error| self.unreachable(error, timeout);
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > MAX_BYTES {
                anyhow::bail!("{self} sent more than {} MiB", MAX_BYTES >> 20);
            }
        }
        Ok(body)
    }

    fn unreachable(&self, error: reqwest::Error, timeout: Duration) -> anyhow::Error {
        if error.is_timeout() {
            return error::setup(format!(
                "no answer from the management API at {self} within {timeout:?}"
            ));
        }
        let error = anyhow::Error::new(error.without_url());
        let cause = error.root_cause().to_string();
        if cause.contains("refused") {
            return error::setup(format!(
                "connection refused: no management API listens at {self}"
            ));
        }
        let advice = if self.base.starts_with("https") {
            tls::advice(&cause)
        } else {
            ""
        };
        error::setup(format!(
            "cannot reach the management API at {self}: {cause}{advice}"
        ))
    }
}

fn login_of(url: &Url, fallback: Option<Login>) -> Option<Login> {
    if url.username().is_empty() {
        return fallback;
    }
    let password = match url.password() {
        Some(password) => decode(password),
        None => fallback.map(|login| login.password).unwrap_or_default(),
    };
    let user = decode(url.username());
    Some(Login { user, password })
}

fn decode(percent_encoded: &str) -> String {
    let decoded = percent_decode_str(percent_encoded).decode_utf8_lossy();
    decoded.into_owned()
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}
