//! Everything that can be wrong with a contract.

use super::ATTEMPT_HEADER;
use crate::rabbitmq::MAX_NAME;

/// A message's properties must fit one 128 KiB frame, with room for what dead-lettering adds.
pub const MAX_HEADER_BYTES: usize = 100_000;

/// Each step costs a wait and a marker through every queue.
pub const MAX_STEPS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("not valid TOML: {0}")]
    NotToml(String),
    #[error("unknown key `{key}`; did you mean `{meant}`?")]
    MisspelledKey { key: String, meant: &'static str },
    #[error("unknown key `{key}`; the keys here are {}", known.join(", "))]
    UnknownKey {
        key: String,
        known: &'static [&'static str],
    },
    #[error("`{key}` must be {wanted}; found {found}")]
    WrongType {
        key: &'static str,
        wanted: &'static str,
        found: &'static str,
    },
    #[error("{0}")]
    NotASeries(String),
    #[error("a variable is a string, a number or a boolean; quote a name that has dots")]
    NestedVariable,
    #[error("the contract has no [[case]], so it would prove nothing")]
    NoCases,
    #[error("a case needs a name that reports can show")]
    BlankCaseName,
    #[error("the case on line {line} has this name too")]
    RepeatedCaseName { line: usize },
    #[error("this case has no `{0}`")]
    CaseLacksKey(&'static str),
    #[error("this case has no `queues`: list the exact queues, or write `queues = []`")]
    CaseLacksQueues,
    #[error("`outcome` must be confirmed, returned, nacked or channel-error")]
    UnknownOutcome,
    #[error("this step has no `queues`: list where the copy goes, or `[]` if it is lost")]
    StepLacksQueues,
    #[error("a copy that reaches no queue has no `key` to check")]
    KeyOfLostCopy,
    #[error("a step needs exactly one of `reject`, `expire`, `overflow` and `exhaust`")]
    NotOneAction,
    #[error("routeproof sets the header `{ATTEMPT_HEADER}` itself")]
    ReservedHeader,
    #[error("headers of more than {MAX_HEADER_BYTES} bytes do not fit a frame")]
    HeadersTooLarge,
    #[error("this does not fit 64 bits")]
    IntegerTooLarge,
    #[error("RabbitMQ closes the connection on a number that is not finite")]
    NotFinite,
    #[error("no binding can match a date or time; quote it to send it as a string")]
    DateOrTime,
    #[error("`{0}` is listed twice")]
    RepeatedName(String),
    #[error("this is {bytes} bytes long, and AMQP allows {MAX_NAME}")]
    NameTooLong { bytes: usize },
    #[error("RabbitMQ closes the connection on a name or key with a NUL character")]
    NulCharacter,
    #[error("`queues` is the exact set and `reaches` allows others, so give only one of them")]
    QueuesAndReaches,
    #[error("`one_of` lists no queue, so it can never be met")]
    EmptyOneOf,
    #[error("`{0}` is in `one_of` and must also get a copy; list it in one place")]
    ListedAndOneOf(String),
    #[error("`never` forbids `{0}`, where a copy is expected")]
    ExpectedAndForbidden(String),
    #[error("a journey has at most {MAX_STEPS} steps, and this one has {0}")]
    TooManySteps(usize),
    #[error(
        "a host is \"self\", a topology, or a table with `definitions`; quote a name that has dots"
    )]
    HostWithoutTopology,
    #[error("a queue in another vhost is written {{ vhost = \"dr\", queue = \"inbox\" }}")]
    FarQueueIncomplete,
    #[error("only a link brings a message to another vhost; add `links = true` to the case")]
    FarQueueWithoutLinks,
    #[error("`{key}` must be a whole number from 0 to {most}")]
    OutOfRange { key: &'static str, most: u64 },
    #[error("`mqtt` takes the place of `{0}`")]
    BesideMqtt(&'static str),
    #[error("an MQTT topic to publish to is not empty, and has no `+` or `#`")]
    NotAnMqttTopic,
    #[error("an MQTT 5 user property is a string, so every header of this case must be one")]
    MqttHeaderNotText,
    #[error("an MQTT publish has no `{0}`")]
    NotInMqtt(&'static str),
    #[error("MQTT gives an expiry in seconds, so `expiration` must be a multiple of 1000")]
    MqttExpiryNotSeconds,
    #[error("`fail_on` must be change or loss")]
    UnknownFailOn,
    #[error("the include `{0}` matches no file")]
    IncludeMatchesNothing(String),
    #[error("cannot read the include `{glob}`: {why}")]
    IncludeUnreadable { glob: String, why: String },
    #[error("by the include `{glob}`, {file} includes itself")]
    IncludesItself { glob: String, file: String },
    #[error(
        "{file} has another `{key}` than the contract that includes it; its cases would not test that"
    )]
    IncludedForOtherTopology { file: String, key: &'static str },
}
