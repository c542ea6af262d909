//! The types of exchange, and how each chooses among its bindings.

use super::{
    Series,
    SeriesRange::{self, Always, From},
    upgrade::Row,
};
use serde_json::{Map, Value};

/// With [`super::Behaviour::LimitOnHashWords`], the most `#` words that a topic binding may have.
pub const MAX_HASH_WORDS: usize = 2;

/// How an exchange chooses among its bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExchangeKind {
    Direct,
    Fanout,
    Topic,
    Headers,
    /// It picks one destination, by hash or at random.
    OneOf,
    /// It is of a plugin whose rules are not known here.
    Plugin,
}

/// What a broker needs in order to have a type of exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    BuiltIn,
    NeedsPlugin,
    NoSuchType,
}

/// A type's name, how it routes, and the series that have it without a plugin.
#[rustfmt::skip]
const TYPES: [(&str, ExchangeKind, Option<SeriesRange>); 8] = [
    ("direct",            ExchangeKind::Direct,  Some(Always)),
    ("fanout",            ExchangeKind::Fanout,  Some(Always)),
    ("topic",             ExchangeKind::Topic,   Some(Always)),
    ("headers",           ExchangeKind::Headers, Some(Always)),
    ("x-local-random",    ExchangeKind::OneOf,   Some(Row::LocalRandom.since())),
    ("x-modulus-hash",    ExchangeKind::OneOf,   Some(From(Series::V4_3))),
    ("x-consistent-hash", ExchangeKind::OneOf,   None),
    ("x-random",          ExchangeKind::OneOf,   None),
];

impl ExchangeKind {
    pub fn of_type(type_name: &str) -> ExchangeKind {
        let row = TYPES.iter().find(|(name, ..)| *name == type_name);
        row.map_or(ExchangeKind::Plugin, |(_, kind, _)| *kind)
    }
}

pub fn availability(type_name: &str, series: Series) -> Availability {
    let is_built_in = TYPES.iter().any(|(name, _, built_in)| {
        *name == type_name && built_in.is_some_and(|range| range.contains(series))
    });
    if is_built_in {
        Availability::BuiltIn
    } else if is_named_like_a_plugin(type_name) {
        Availability::NeedsPlugin
    } else {
        Availability::NoSuchType
    }
}

/// AMQP asks that the name of every type beyond the standard four starts with `x-`.
pub fn is_named_like_a_plugin(type_name: &str) -> bool {
    type_name.starts_with("x-")
}

/// Whether the key of a binding from such an exchange is a weight, and not a pattern.
pub fn binds_by_weight(type_name: &str) -> bool {
    type_name == "x-consistent-hash"
}

/// What a consistent-hash exchange hashes in place of the routing key.
#[derive(Clone, Debug)]
pub enum HashInput {
    Header(String),
    Property(String),
}

impl HashInput {
    /// `None` for an exchange that hashes the key, or nothing.
    pub fn of(type_name: &str, arguments: &Map<String, Value>) -> Option<HashInput> {
        if !binds_by_weight(type_name) {
            return None;
        }
        let text = |name: &str| Some(arguments.get(name)?.as_str()?.to_owned());
        let header = text("hash-header").map(HashInput::Header);
        header.or_else(|| text("hash-property").map(HashInput::Property))
    }
}

/// The type that holds a message back for its `x-delay`, and then routes it as another type does.
pub const DELAYED: &str = "x-delayed-message";
/// The argument that names that other type. The plugin refuses an exchange without it.
pub const DELAYED_TYPE: &str = "x-delayed-type";

/// The type by which a delayed-message exchange routes. `None` for any other exchange, and for one
/// that the plugin would refuse.
pub fn delayed_type<'a>(type_name: &str, arguments: &'a Map<String, Value>) -> Option<&'a str> {
    let inner = arguments.get(DELAYED_TYPE)?.as_str()?;
    let may_exist = ExchangeKind::of_type(inner) != ExchangeKind::Plugin
        || (is_named_like_a_plugin(inner) && inner != DELAYED);
    (type_name == DELAYED && may_exist).then_some(inner)
}
