//! Why the broker would not take an object, and whether the topology or the broker is at fault.

use super::has_reserved_name;
use crate::{
    broker::api::Refusal,
    error::ErrorKind,
    rabbitmq::{exchange_types, plugins::PLUGINS},
    source::Location,
    topology::{Object, ObjectKey},
};
use anyhow::Result;
use std::fmt;

/// Erlang's terms for a process or a node that is gone, or does not answer. The API passes them on
/// with the same status as for an object that is wrong.
const SIGNS_OF_A_FAILING_NODE: [&str; 8] = [
    "{error,noproc}",
    "{noproc,",
    "{badrpc,nodedown}",
    "{nodedown,",
    "{erpc,noconnection}",
    "{error,timeout}",
    "{timeout,",
    "cluster_not_formed",
];

pub struct RefusedObject {
    pub object: ObjectKey,
    location: Location,
    reason: Reason,
}

/// `answer` is the reason that the broker gave, in its own words.
pub enum Reason {
    ReservedName,
    /// `plugin` is `None` for an exchange type whose plugin is not known here.
    MissingPlugin {
        answer: String,
        plugin: Option<&'static str>,
    },
    /// A policy asks for classic queue mirroring, which this series lacks.
    MirroringRemoved {
        answer: String,
    },
    Invalid {
        answer: String,
    },
    /// The broker accepted the object, and then lacked it or had it with other settings.
    NotKept,
}

/// Fails with a line for each of `refused`. A missing plugin makes it an error of the setup, since
/// another broker might take the topology.
pub fn require_none(refused: &[RefusedObject]) -> Result<()> {
    if refused.is_empty() {
        return Ok(());
    }
    let lacks_plugin = refused
        .iter()
        .any(|refused| matches!(refused.reason, Reason::MissingPlugin { .. }));
    let kind = if lacks_plugin {
        ErrorKind::Setup
    } else {
        ErrorKind::TopologyRefused
    };
    let lines: Vec<_> = refused.iter().map(ToString::to_string).collect();
    Err(kind.because(lines.join("\n")))
}

impl RefusedObject {
    pub fn new(object: &Object, reason: Reason) -> RefusedObject {
        RefusedObject {
            object: object.key(),
            location: object.location().clone(),
            reason,
        }
    }
}

impl Reason {
    /// `None` for a refusal that is about the user's rights or the broker's state, and not about
    /// the object. The API has no codes for its reasons, so its text has to be read.
    pub fn of(object: &Object, refusal: &Refusal) -> Option<Reason> {
        if has_reserved_name(object) {
            return Some(Reason::ReservedName);
        }
        let answer = refusal.reason.clone();
        if !matches!(refusal.status, 400 | 404) || is_about_the_broker(&answer) {
            return None;
        }
        let plugin = plugin_needed_by(&answer);
        let has_unknown_key = answer.contains("not recognised");
        Some(match object {
            Object::Exchange(exchange)
                if exchange_types::is_named_like_a_plugin(&exchange.kind)
                    && answer.contains("exchange type") =>
            {
                Reason::MissingPlugin { answer, plugin }
            }
            Object::Policy(_) if has_unknown_key && plugin.is_some() => {
                Reason::MissingPlugin { answer, plugin }
            }
            Object::Policy(policy) | Object::OperatorPolicy(policy)
                if has_unknown_key && policy.definition.contains_key("ha-mode") =>
            {
                Reason::MirroringRemoved { answer }
            }
            _ => Reason::Invalid { answer },
        })
    }
}

/// Whether `answer` says that the broker is full or failing, whatever the object.
fn is_about_the_broker(answer: &str) -> bool {
    let is_limit_reached = answer.contains("limit") && answer.contains("reached");
    // Erlang breaks a long term into lines, which a refusal's reason joins with spaces.
    let term = answer.replace(' ', "");
    let has_sign = |sign: &&str| term.contains(sign);
    is_limit_reached || SIGNS_OF_A_FAILING_NODE.iter().any(has_sign)
}

/// The plugin that adds an exchange type or a policy key that the broker's answer names.
fn plugin_needed_by(answer: &str) -> Option<&'static str> {
    PLUGINS
        .iter()
        .find(|plugin| plugin.adds.iter().any(|added| answer.contains(added)))
        .map(|plugin| plugin.name)
}

impl fmt::Display for RefusedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = &self.object;
        write!(f, "{}: RabbitMQ ", self.location)?;
        match &self.reason {
            Reason::ReservedName => {
                write!(
                    f,
                    "refuses {object}: names that start with amq. are reserved"
                )
            }
            Reason::MissingPlugin { answer, plugin } => write!(
                f,
                "refuses {object}: {answer}. This broker lacks {}; name one that has it with --url",
                plugin.unwrap_or("the plugin for that type")
            ),
            Reason::MirroringRemoved { answer } => write!(
                f,
                "refuses {object}: {answer}. RabbitMQ 4 has no ha-mode; \
                 rabbitmq = \"3.13\" tests this file on the series it was written for"
            ),
            Reason::Invalid { answer } => write!(f, "refuses {object}: {answer}"),
            Reason::NotKept => write!(f, "does not keep {object} as written; is it defined twice?"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_about_the_broker;

    #[test]
    fn a_failing_node_is_not_blamed_on_the_object_and_a_wrong_argument_is() {
        // What RabbitMQ 4.1 answers when a quorum queue cannot start on one node of a cluster.
        assert!(is_about_the_broker(
            "Request to node n2@localhost failed with {'EXIT', {{badmatch,{error,noproc}}, \
             [{rabbit_quorum_queue, start_cluster,1, [{line,295}]}]}}"
        ));
        assert!(is_about_the_broker("{badmatch, {error, noproc}}"));
        assert!(!is_about_the_broker(
            "invalid arg 'x-message-ttl' for queue 'timeout.noproc' in vhost '/': \
             {value_negative,-1}"
        ));
    }
}
