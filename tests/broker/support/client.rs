//! Somebody else on the broker: an administrator with the HTTP API, and an application with AMQP.

use lapin::{BasicProperties, Channel, Connection, options::*, types::AMQPValue};
use serde_json::{Value, json};
use std::sync::LazyLock;
use tokio::runtime::Runtime;
use url::Url;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Both addresses hold credentials.
#[derive(Clone)]
pub struct Server {
    pub url: String,
    pub api_url: String,
}

impl Server {
    pub fn new(url: &str, api_url: &str) -> Server {
        Server {
            url: url.into(),
            api_url: api_url.into(),
        }
    }

    pub fn password(&self) -> String {
        Url::parse(&self.url).unwrap().password().unwrap().into()
    }

    /// The status and the body.
    pub fn try_api(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        #[allow(
            deprecated,
            reason = "this client speaks plain HTTP, and reqwest only needs some configuration"
        )]
        let tls = rustls::ClientConfig::builder()
            .with_root_certificates(rustls::RootCertStore::empty())
            .with_no_client_auth();
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_backend_preconfigured(tls)
            .build()
            .unwrap();
        let mut request = client.request(
            method.parse().unwrap(),
            format!("{}/api/{path}", self.api_url),
        );
        if !body.is_null() {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        RUNTIME.block_on(async {
            let response = request.send().await.unwrap();
            (
                response.status().as_u16(),
                serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default(),
            )
        })
    }

    #[track_caller]
    pub fn api(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.try_api(method, path, &body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    pub fn has_vhost(&self, vhost: &str) -> bool {
        self.try_api("GET", &format!("vhosts/{vhost}"), &Value::Null)
            .0
            == 200
    }

    /// A new vhost that holds `definitions`.
    pub fn vhost(&self, definitions: Value) -> String {
        let vhost = super::unique("test");
        self.api("PUT", &format!("vhosts/{vhost}"), json!({}));
        self.api("POST", &format!("definitions/{vhost}"), definitions);
        vhost
    }

    /// This server as a new user sees it, who has `tags`, and `rights` to all three operations in `vhost`.
    pub fn user(&self, tags: &str, vhost: &str, rights: &str) -> Server {
        let (name, password) = (super::unique("user"), super::unique("secret"));
        self.api(
            "PUT",
            &format!("users/{name}"),
            json!({"password": password, "tags": tags}),
        );
        self.api(
            "PUT",
            &format!("permissions/{vhost}/{name}"),
            json!({"configure": rights, "write": rights, "read": rights}),
        );
        let login = |url: &str| {
            url.replace(
                &url[url.find("//").unwrap()..url.find('@').unwrap()],
                &format!("//{name}:{password}"),
            )
        };
        Server {
            url: login(&self.url),
            api_url: login(&self.api_url),
        }
    }

    pub fn client(&self, vhost: &str) -> Client {
        RUNTIME.block_on(async {
            let connection =
                Connection::connect(&format!("{}/{vhost}", self.url), Default::default())
                    .await
                    .unwrap();
            let channel = connection.create_channel().await.unwrap();
            channel.confirm_select(Default::default()).await.unwrap();
            Client {
                connection,
                channel,
            }
        })
    }
}

pub struct Client {
    connection: Connection,
    channel: Channel,
}

impl Client {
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
        RUNTIME.block_on(async { publish.await.unwrap().await.unwrap() });
    }

    /// Takes every message, and gives its body and properties.
    pub fn take(&self, queue: &str) -> Vec<(Vec<u8>, BasicProperties)> {
        let get = || {
            RUNTIME
                .block_on(
                    self.channel
                        .basic_get(queue.into(), BasicGetOptions { no_ack: true }),
                )
                .unwrap()
        };
        std::iter::from_fn(get)
            .map(|message| (message.delivery.data, message.delivery.properties))
            .collect()
    }

    /// Takes every message, and gives its attempt id.
    pub fn take_ids(&self, queue: &str) -> Vec<String> {
        let id = |(_, properties): (_, BasicProperties)| match properties
            .headers()
            .as_ref()?
            .inner()
            .get("publish_attempt_id")?
        {
            AMQPValue::LongString(id) => Some(id.to_string()),
            _ => None,
        };
        self.take(queue)
            .into_iter()
            .map(|message| id(message).expect("a message without an attempt id"))
            .collect()
    }

    /// Ready messages.
    pub fn depth(&self, queue: &str) -> u32 {
        let declare = self.channel.queue_declare(
            queue.into(),
            QueueDeclareOptions::default().passive(),
            Default::default(),
        );
        RUNTIME.block_on(declare).unwrap().message_count()
    }

    /// The consumer lasts as long as the result.
    pub fn consume(&self, queue: &str) -> impl Sized + Send + use<> {
        RUNTIME
            .block_on(self.channel.basic_consume(
                queue.into(),
                "".into(),
                Default::default(),
                Default::default(),
            ))
            .unwrap()
    }

    pub fn declare_exclusive(&self) {
        RUNTIME
            .block_on(self.channel.queue_declare(
                "".into(),
                QueueDeclareOptions::exclusive(),
                Default::default(),
            ))
            .unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = RUNTIME.block_on(self.connection.close(200, "".into()));
    }
}
