//! Facts about shovels and federation links.

/// When a link lets its source queue forget a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AckMode {
    /// Once the destination has confirmed it. It confirms an unroutable message too.
    OnConfirm,
    OnPublish,
    NoAck,
}

impl AckMode {
    /// Reads the setting `ack-mode`.
    pub fn named(name: Option<&str>) -> AckMode {
        match name {
            Some("on-publish") => AckMode::OnPublish,
            Some("no-ack") => AckMode::NoAck,
            _ => AckMode::OnConfirm,
        }
    }
}

/// The protocol of a shovel's end that names none.
pub const DEFAULT_PROTOCOL: &str = "amqp091";

/// Who logs in by a URI that has a host and no login.
pub const DEFAULT_USER: &str = "guest";

/// The `max-hops` of an upstream that states none.
pub const DEFAULT_MAX_HOPS: usize = 1;

/// The upstream set that every vhost has, with all its upstreams.
pub const ALL_UPSTREAMS: &str = "all";

/// The policy keys that choose upstreams: by name, by set, and by a pattern over their names.
pub const UPSTREAM_KEY: &str = "federation-upstream";
pub const UPSTREAM_SET_KEY: &str = "federation-upstream-set";
pub const UPSTREAM_PATTERN_KEY: &str = "federation-upstream-pattern";

/// How the names of a federation link's queue and exchange start, in the upstream vhost.
pub const FEDERATION_PREFIX: &str = "federation: ";

/// The argument that federation adds to a binding as it passes it upstream.
pub const BOUND_FROM: &str = "x-bound-from";

/// The queue that an AMQP 1.0 address names, if it names one.
pub fn queue_of_address(address: &str) -> Option<&str> {
    if !address.starts_with('/') {
        return Some(address);
    }
    let prefixes = ["/queues/", "/queue/", "/amq/queue/"];
    prefixes
        .into_iter()
        .find_map(|prefix| address.strip_prefix(prefix))
}

/// The name of the queue that an exchange federation link declares upstream. The name of the
/// downstream cluster, which no topology states, stands between its two parts.
pub struct FederationQueueName {
    start: String,
    end: String,
}

/// One end of an exchange federation link.
#[derive(Clone, Copy)]
pub struct ExchangeInVhost<'a> {
    pub vhost: &'a str,
    pub exchange: &'a str,
}

impl FederationQueueName {
    pub fn of(upstream: ExchangeInVhost, downstream: ExchangeInVhost) -> FederationQueueName {
        let end = if upstream.vhost != downstream.vhost {
            format!(":{}:{}", downstream.vhost, downstream.exchange)
        } else if upstream.exchange != downstream.exchange {
            format!(":{}", downstream.exchange)
        } else {
            String::new()
        };
        FederationQueueName {
            start: format!("{FEDERATION_PREFIX}{} -> ", upstream.exchange),
            end,
        }
    }

    pub fn for_cluster(&self, cluster: &str) -> String {
        format!("{}{cluster}{}", self.start, self.end)
    }

    /// Whether `name` is that of the queue, or of the internal exchange in front of it.
    pub fn matches(&self, name: &str) -> bool {
        let queue = name.strip_suffix(" A").or(name.strip_suffix(" B"));
        let rest = queue.unwrap_or(name).strip_prefix(&self.start);
        let cluster = rest.and_then(|rest| rest.strip_suffix(&self.end));
        cluster.is_some_and(|cluster| !cluster.contains(':'))
    }
}
