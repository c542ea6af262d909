//! Release series such as 4.1, and the behaviours in which they differ.

use super::upgrade::Row;
use std::{fmt, str::FromStr};

/// A major and a minor version. The patch releases of one series are taken to behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Series {
    major: u16,
    minor: u16,
}

/// The series for which a row of a table holds.
#[derive(Clone, Copy, Debug)]
pub enum SeriesRange {
    Always,
    Before(Series),
    From(Series),
}

/// Something that some series do and others do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    /// Classic queues can be mirrored, by the policy keys that start with `ha-`.
    ClassicQueueMirroring,
    /// A quorum queue that sets no delivery limit has one all the same.
    DefaultDeliveryLimit,
    /// A negative delivery limit means that there is none. Without this it acts as 0.
    NegativeDeliveryLimitIsUnlimited,
    /// A queue that is not durable can be imported.
    TransientQueues,
    /// The import gives an exchange the usual `durable` and `auto_delete`. Without this it refuses one
    /// that lacks the first, and stores an undefined value for the second.
    ImportFillsExchangeFlags,
    /// The import takes a file that starts with a byte order mark. That is so from 4.2.5.
    ImportTakesByteOrderMark,
    /// The import refuses a binding of a topic exchange that has no `routing_key`.
    ImportNeedsTopicBindingKey,
    /// A topic binding may have only a few `#` words.
    LimitOnHashWords,
    /// The weight of a consistent-hash binding has a limit.
    LimitOnHashWeight,
    /// A reply over direct reply-to is counted as an unroutable message, although it is delivered.
    DirectRepliesCountAsDropped,
    /// A topic permission must allow the keys of CC and BCC too. That is so from 4.0.3.
    ExtraKeysNeedPermission,
    /// What fills `{username}` and `{vhost}` in a topic permission matches only itself. Without this
    /// it is read as a pattern. That is so from 4.2.4.
    TopicVariablesAreEscaped,
    /// The largest message is 16 MiB by default, over MQTT too, and not 128 MiB.
    SmallMessageSizeLimit,
    /// A quorum queue tells high priorities from normal ones.
    QuorumPriorities,
}

impl Behaviour {
    fn series(self) -> SeriesRange {
        use SeriesRange::{Before, From};
        match self {
            Behaviour::ClassicQueueMirroring => Row::MirroringKeys.before(),
            Behaviour::DefaultDeliveryLimit => Row::DefaultDeliveryLimit.since(),
            Behaviour::NegativeDeliveryLimitIsUnlimited => Row::NegativeLimit.since(),
            Behaviour::TransientQueues => Row::TransientQueue.before(),
            Behaviour::ImportFillsExchangeFlags => Row::ExchangeWithoutDurable.since(),
            Behaviour::ImportTakesByteOrderMark => Row::ByteOrderMark.since(),
            Behaviour::ImportNeedsTopicBindingKey => Row::TopicBindingWithoutKey.before(),
            Behaviour::LimitOnHashWords => Row::HashWords.since(),
            Behaviour::LimitOnHashWeight => Row::HashWeight.since(),
            Behaviour::DirectRepliesCountAsDropped => Before(Series::V4_2),
            Behaviour::ExtraKeysNeedPermission => From(Series::V4_0),
            Behaviour::TopicVariablesAreEscaped => From(Series::V4_2),
            Behaviour::SmallMessageSizeLimit => Row::MessageSize.since(),
            Behaviour::QuorumPriorities => Row::QuorumPriorities.since(),
        }
    }
}

impl Series {
    pub const V3_13: Series = Series::new(3, 13);
    pub const V4_0: Series = Series::new(4, 0);
    pub const V4_1: Series = Series::new(4, 1);
    pub const V4_2: Series = Series::new(4, 2);
    pub const V4_3: Series = Series::new(4, 3);

    /// The series to test on and predict for when the user names none.
    pub const DEFAULT: Series = Series::V4_1;
    /// The oldest series on which these tables have been compared with a real broker.
    pub const OLDEST_TESTED: Series = Series::V3_13;
    /// The newest such series.
    pub const NEWEST_TESTED: Series = Series::V4_2;
    /// The newest series whose source these tables have been compared with.
    pub const NEWEST_READ: Series = Series::V4_3;

    const fn new(major: u16, minor: u16) -> Series {
        Series { major, minor }
    }

    /// The series of a full version such as `4.1.3`.
    pub fn of_version(version: &str) -> Option<Series> {
        let mut numbers = version.split('.');
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next()?.parse().ok()?;
        Some(Series::new(major, minor))
    }

    pub fn has(self, behaviour: Behaviour) -> bool {
        behaviour.series().contains(self)
    }

    pub fn is_tested(self) -> bool {
        (Series::OLDEST_TESTED..=Series::NEWEST_TESTED).contains(&self)
    }
}

impl SeriesRange {
    pub fn contains(self, series: Series) -> bool {
        match self {
            SeriesRange::Always => true,
            SeriesRange::Before(first_without) => series < first_without,
            SeriesRange::From(first_with) => series >= first_with,
        }
    }
}

impl FromStr for Series {
    type Err = String;

    fn from_str(text: &str) -> Result<Series, String> {
        Series::of_version(text)
            .filter(|series| series.to_string() == text)
            .ok_or_else(|| format!("`{text}` is not a RabbitMQ series such as 3.13, 4.1 or 4.2"))
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
