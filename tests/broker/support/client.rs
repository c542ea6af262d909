//! Somebody else on the broker: an administrator with the HTTP API, or an application with AMQP.

use super::unique_name;
use futures_util::StreamExt;
use lapin::{
    BasicProperties, Channel, Connection,
    message::Delivery,
    options::{BasicConsumeOptions, BasicGetOptions, QueueDeclareOptions},
    types::AMQPValue,
};
use serde_json::{Value, json};
use std::sync::LazyLock;
use tokio::runtime::Runtime;
use url::Url;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// A broker as one user sees it. Both addresses hold that user's name and password.
pub struct Broker {
    pub url: String,
    pub api_url: String,
}

/// An answer of the management API.
struct Response {
    status: u16,
    body: Value,
}

impl Broker {
    pub fn new(url: &str, api_url: &str) -> Broker {
        Broker {
            url: url.to_owned(),
            api_url: api_url.to_owned(),
        }
    }

    pub fn password(&self) -> String {
        Url::parse(&self.url)
            .unwrap()
            .password()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.request_that_must_succeed("GET", path, None)
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) {
        self.request_that_must_succeed("PUT", path, Some(body));
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) {
        self.request_that_must_succeed("POST", path, Some(body));
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.request_that_must_succeed("DELETE", path, None);
    }

    /// The HTTP status of a GET.
    pub fn status_of(&self, path: &str) -> u16 {
        self.request("GET", path, None).status
    }

    /// The HTTP status of a PUT.
    pub fn status_of_put(&self, path: &str, body: Value) -> u16 {
        self.request("PUT", path, Some(body)).status
    }

    pub fn has_vhost(&self, vhost: &str) -> bool {
        self.status_of(&format!("vhosts/{vhost}")) == 200
    }

    /// Creates a vhost that holds `definitions`, and returns its name.
    pub fn create_vhost(&self, definitions: Value) -> String {
        let vhost = unique_name("test");
        self.put(&format!("vhosts/{vhost}"), json!({}));
        self.post(&format!("definitions/{vhost}"), definitions);
        vhost
    }

    /// Creates a user, and returns this broker as that user sees it. In `vhost` the user may
    /// configure, write and read the names that match the pattern `permitted`.
    pub fn create_user(&self, tags: &str, vhost: &str, permitted: &str) -> Broker {
        let name = unique_name("user");
        let password = unique_name("secret");
        self.put(
            &format!("users/{name}"),
            json!({"password": password, "tags": tags}),
        );
        self.put(
            &format!("permissions/{vhost}/{name}"),
            json!({"configure": permitted, "write": permitted, "read": permitted}),
        );
        let with_login = |url: &str| {
            let (scheme, _) = url.split_once("://").unwrap();
            let (_, host) = url.split_once('@').unwrap();
            format!("{scheme}://{name}:{password}@{host}")
        };
        Broker::new(&with_login(&self.url), &with_login(&self.api_url))
    }

    /// Opens an AMQP connection, with publisher confirms.
    pub fn client(&self, vhost: &str) -> Client {
        let url = format!("{}/{vhost}", self.url);
        RUNTIME.block_on(async {
            let connection = Connection::connect(&url, Default::default()).await.unwrap();
            let channel = connection.create_channel().await.unwrap();
            channel.confirm_select(Default::default()).await.unwrap();
            Client {
                connection,
                channel,
            }
        })
    }

    #[track_caller]
    fn request_that_must_succeed(&self, method: &str, path: &str, body: Option<Value>) -> Value {
        let Response { status, body } = self.request(method, path, body);
        assert!(status < 300, "{method} {path}: {status} {body}");
        body
    }

    fn request(&self, method: &str, path: &str, body: Option<Value>) -> Response {
        let url = format!("{}/api/{path}", self.api_url);
        let mut request = http_client().request(method.parse().unwrap(), url);
        if let Some(body) = body {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        RUNTIME.block_on(async {
            let response = request.send().await.unwrap();
            let status = response.status().as_u16();
            let bytes = response.bytes().await.unwrap();
            Response {
                status,
                body: serde_json::from_slice(&bytes).unwrap_or_default(),
            }
        })
    }
}

/// The tests speak plain HTTP, but reqwest needs some TLS configuration all the same.
fn http_client() -> reqwest::Client {
    #[allow(deprecated, reason = "the configuration is never used")]
    let tls = rustls::ClientConfig::builder()
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    reqwest::Client::builder()
        .no_proxy()
        .tls_backend_preconfigured(tls)
        .build()
        .unwrap()
}

/// An application's AMQP connection. It closes when it is dropped.
pub struct Client {
    connection: Connection,
    channel: Channel,
}

impl Client {
    /// Publishes, and waits for the confirm.
    pub fn publish(&self, exchange: &str, key: &str, body: &str) {
        self.publish_with(exchange, key, body.as_bytes(), BasicProperties::default());
    }

    pub fn publish_with(
        &self,
        exchange: &str,
        key: &str,
        body: &[u8],
        properties: BasicProperties,
    ) {
        let publish = self.channel.basic_publish(
            exchange.into(),
            key.into(),
            Default::default(),
            body,
            properties,
        );
        RUNTIME.block_on(async {
            let confirm = publish.await.unwrap();
            confirm.await.unwrap();
        });
    }

    /// Takes every message out of the queue.
    pub fn take_all(&self, queue: &str) -> Vec<Delivery> {
        let get = || {
            self.channel
                .basic_get(queue.into(), BasicGetOptions { no_ack: true })
        };
        let mut deliveries = Vec::new();
        while let Some(message) = RUNTIME.block_on(get()).unwrap() {
            deliveries.push(message.delivery);
        }
        deliveries
    }

    /// Takes every message out of the queue, and returns the attempt id that each carries.
    pub fn take_attempt_ids(&self, queue: &str) -> Vec<String> {
        self.take_all(queue).iter().map(attempt_id).collect()
    }

    /// The number of messages that are ready for delivery.
    pub fn message_count(&self, queue: &str) -> u32 {
        let passive = QueueDeclareOptions::default().passive();
        let declare = self
            .channel
            .queue_declare(queue.into(), passive, Default::default());
        RUNTIME.block_on(declare).unwrap().message_count()
    }

    /// Starts a consumer, which lasts until the result is dropped.
    pub fn consume(&self, queue: &str) -> impl Sized + use<> {
        let consume = self.channel.basic_consume(
            queue.into(),
            "".into(),
            Default::default(),
            Default::default(),
        );
        RUNTIME.block_on(consume).unwrap()
    }

    /// Sends a request to `queue`, answers it over direct reply-to, and waits for the answer.
    pub fn call_and_answer(&self, queue: &str) {
        const REPLY_TO: &str = "amq.rabbitmq.reply-to";
        let no_ack = BasicConsumeOptions {
            no_ack: true,
            ..Default::default()
        };
        let consume =
            self.channel
                .basic_consume(REPLY_TO.into(), "".into(), no_ack, Default::default());
        let mut replies = RUNTIME.block_on(consume).unwrap();
        let properties = BasicProperties::default().with_reply_to(REPLY_TO.into());
        self.publish_with("", queue, b"request", properties);
        for request in self.take_all(queue) {
            let caller = request.properties.reply_to().as_ref().unwrap();
            self.publish("", caller.as_str(), "reply");
        }
        let reply = RUNTIME.block_on(replies.next()).unwrap().unwrap();
        assert_eq!(reply.data, b"reply");
        let cancel = self.channel.basic_cancel(replies.tag(), Default::default());
        RUNTIME.block_on(cancel).unwrap();
    }

    /// Declares an exclusive queue that the server names.
    pub fn declare_exclusive_queue(&self) {
        let declare = self.channel.queue_declare(
            "".into(),
            QueueDeclareOptions::exclusive(),
            Default::default(),
        );
        RUNTIME.block_on(declare).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = RUNTIME.block_on(self.connection.close(200, "".into()));
    }
}

fn attempt_id(delivery: &Delivery) -> String {
    let headers = delivery.properties.headers().as_ref();
    match headers.and_then(|headers| headers.inner().get("publish_attempt_id")) {
        Some(AMQPValue::LongString(id)) => id.to_string(),
        _ => panic!("a message without an attempt id"),
    }
}
