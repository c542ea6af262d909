//! The differences between release series that touch messages or the import of definitions.
//!
//! This table says at which series each one sets in. [`super::Behaviour`] and the tables of
//! settings take their ranges from it. `tests/data/series.jsonl` has the measurements.

use super::{Series, SeriesRange};

/// The series that the table covers, each with the patch version that was run or read for it.
const VERSIONS: [(Series, &str); 5] = [
    (Series::V3_13, "3.13.7"),
    (Series::V4_0, "4.0.9"),
    (Series::V4_1, "4.1.3"),
    (Series::V4_2, "4.2.5"),
    (Series::V4_3, "4.3.5"),
];

/// One difference. Reports and accept ids hold its number, so a new row goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Row {
    DefaultDeliveryLimit = 1,
    WhatCountsAsDelivery,
    NegativeLimit,
    NegativeLimitBesidePolicy,
    LimitAsString,
    LimitAsFloat,
    LeaderLocatorPolicy,
    ExpiresBesidePolicy,
    MessageSize,
    DeathCount,
    DeathCycle,
    QuorumPriorities,
    DropHeadByPriority,
    ExpiryBehindPriority,
    DropHeadOrder,
    ModulusHashOrder,
    TransientExchange,
    ReplyToGoneRequester,
    NodeDefaultQueueType,
    Mirrors,
    ConsumerTimeout,
    DelayedRetry,
    EmptyTopicKey,
    PurgeOfDeadLetters,
    Amqp10Durability,
    MirroringKeys,
    NegativeLimitInPolicy,
    LeaderLocatorOnClassic,
    MinMastersOnQuorum,
    MasterLocatorValues,
    MasterLocatorPolicy,
    MasterLocatorArgument,
    TransientQueue,
    QueueVersion,
    ConsumerTimeoutArgument,
    QueueMode,
    HashWords,
    HashWeight,
    LocalRandom,
    ExchangeWithoutDurable,
    DurableAsString,
    TopicBindingWithoutKey,
    ByteOrderMark,
    DefinitionsSize,
}

/// How a difference is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// It was run on new single nodes of the series that [`Series::was_measured`].
    Measured,
    /// It was read from RabbitMQ's source and release notes, and never run.
    Read,
}

/// Which way of moving to another series meets a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applies {
    /// An upgrade of the running cluster.
    InPlace,
    /// An import of the definitions into a new cluster.
    Import,
    Both,
}

struct Facts {
    row: Row,
    /// The first series that differs from the one before it.
    first: Series,
    basis: Basis,
    applies: Applies,
    what: &'static str,
}

#[rustfmt::skip]
const TABLE: [Facts; 44] = {
    use Applies::{Both, Import, InPlace};
    use Basis::{Measured, Read};
    const V4_0: Series = Series::V4_0;
    const V4_2: Series = Series::V4_2;
    const V4_3: Series = Series::V4_3;
    [
        facts(Row::DefaultDeliveryLimit, V4_0, Measured, Both,
            "From 4.0 a quorum queue that sets no delivery limit has one of 20"),
        facts(Row::WhatCountsAsDelivery, V4_0, Measured, Both,
            "From 4.0 a reject, a nack and a closed channel all use up the default delivery limit"),
        facts(Row::NegativeLimit, V4_0, Measured, Both,
            "A negative x-delivery-limit acts as 0 on 3.13, and means no limit from 4.0"),
        facts(Row::NegativeLimitBesidePolicy, V4_0, Measured, Both,
            "A negative x-delivery-limit beats a policy's limit on 3.13, and gives way to it from 4.0"),
        facts(Row::LimitAsString, V4_2, Measured, Both,
            "An x-delivery-limit that is a string means no limit, and from 4.2.5 the default of 20"),
        facts(Row::LimitAsFloat, V4_2, Measured, Both,
            "An x-delivery-limit that is a float is a limit, and from 4.2.5 gives way to the default of 20"),
        facts(Row::LeaderLocatorPolicy, V4_0, Measured, Both,
            "A policy with queue-leader-locator is passed over for classic queues on 3.13, and applies from 4.0"),
        facts(Row::ExpiresBesidePolicy, V4_0, Measured, Both,
            "A policy's expires beats a quorum queue's x-expires on 3.13. From 4.0 the shorter holds"),
        facts(Row::MessageSize, V4_0, Measured, Both,
            "By default a body may have 128 MiB on 3.13. From 4.0 one above 16 MiB closes the channel"),
        facts(Row::DeathCount, V4_0, Measured, Both,
            "From 4.0 the count in x-death starts over when a client publishes the message again, \
             so a consumer that gives up at a count never does"),
        facts(Row::DeathCycle, V4_0, Measured, Both,
            "A message that a client publishes again, and that expires towards a queue in its x-death, \
             is dropped as a cycle on 3.13 and delivered from 4.0"),
        facts(Row::QuorumPriorities, V4_0, Measured, Both,
            "A quorum queue ignores priorities on 3.13. From 4.0 those of 5 and above go ahead"),
        facts(Row::DropHeadByPriority, V4_0, Measured, Both,
            "A full quorum queue drops its oldest message on 3.13, and from 4.0 the next in line, \
             which can be the most urgent"),
        facts(Row::ExpiryBehindPriority, V4_0, Measured, Both,
            "From 4.0 an expired message waits in a quorum queue behind those of high priority"),
        facts(Row::DropHeadOrder, V4_2, Measured, Both,
            "Messages that one publish pushes out of a quorum queue are dead-lettered newest first, \
             and from 4.2.1 oldest first"),
        facts(Row::ModulusHashOrder, V4_2, Measured, Import,
            "An x-modulus-hash exchange counts its queues in name order, but on 4.2 with Khepri, \
             which a new cluster has, in the order of their bindings"),
        facts(Row::TransientExchange, V4_2, Measured, Import,
            "An exchange that is not durable is gone after a restart. With Khepri, which a new cluster \
             has from 4.2, it stays"),
        facts(Row::ReplyToGoneRequester, V4_2, Measured, Both,
            "A mandatory reply to a direct reply-to requester that has gone is returned, \
             and from 4.2 confirmed and lost"),
        facts(Row::NodeDefaultQueueType, V4_0, Measured, Import,
            "If rabbitmq.conf has default_queue_type = quorum, a queue without a type is classic on 3.13, \
             and from 4.0 a quorum queue with its delivery limit"),
        facts(Row::Mirrors, V4_0, Read, InPlace,
            "From 4.0 a classic queue has no mirror. Its policy stays, and the ha- keys do nothing"),
        facts(Row::ConsumerTimeout, V4_3, Read, Both,
            "From 4.3 a classic queue has no consumer timeout, so a stuck consumer keeps its messages"),
        facts(Row::DelayedRetry, V4_3, Read, Both,
            "From 4.3 the delayed-retry settings hold back a message that is given back to a quorum queue. \
             Before, they are refused in a policy and ignored as arguments"),
        facts(Row::EmptyTopicKey, V4_3, Read, Both,
            "On 4.3 a topic binding with the empty key also gets such messages of other topic exchanges, \
             until the flag topic_binding_projection_v5 of 4.3.1 is on"),
        facts(Row::PurgeOfDeadLetters, V4_3, Read, Both,
            "From 4.3 purging a quorum queue also removes its undelivered at-least-once dead letters"),
        facts(Row::Amqp10Durability, V4_2, Read, Both,
            "An AMQP 1.0 message without a header section is durable on 4.0 and 4.1, and not from 4.2"),
        facts(Row::MirroringKeys, V4_0, Measured, Import,
            "From 4.0 a policy with an ha- key is refused"),
        facts(Row::NegativeLimitInPolicy, V4_0, Measured, Import,
            "A policy with a negative delivery-limit is refused on 3.13"),
        facts(Row::LeaderLocatorOnClassic, V4_0, Measured, Import,
            "A classic queue with x-queue-leader-locator is refused on 3.13"),
        facts(Row::MinMastersOnQuorum, V4_0, Measured, Import,
            "The x-queue-leader-locator min-masters is refused on 3.13"),
        facts(Row::MasterLocatorValues, V4_0, Measured, Import,
            "A queue-master-locator in an operator policy, or with the value balanced, is refused on 3.13"),
        facts(Row::MasterLocatorPolicy, V4_3, Read, Import,
            "From 4.3 a policy with queue-master-locator is refused, unless the deprecated feature is permitted"),
        facts(Row::MasterLocatorArgument, V4_3, Read, Import,
            "From 4.3 a queue with x-queue-master-locator is skipped, unless the deprecated feature is permitted"),
        facts(Row::TransientQueue, V4_3, Read, Both,
            "From 4.3 a queue that is not durable is skipped, unless the deprecated feature is permitted"),
        facts(Row::QueueVersion, V4_3, Read, Import,
            "From 4.3 a queue with x-queue-version 1 is refused"),
        facts(Row::ConsumerTimeoutArgument, V4_3, Read, Import,
            "From 4.3 a classic queue or a stream with x-consumer-timeout is refused"),
        facts(Row::QueueMode, V4_3, Read, Import,
            "The release notes of 4.3 say that x-queue-mode is refused. Its source takes any value"),
        facts(Row::HashWords, V4_3, Read, Import,
            "From 4.3.5 a topic binding with more than two # words is refused"),
        // The version that stands for 4.2 still takes it.
        facts(Row::HashWeight, V4_3, Read, Import,
            "From 4.2.6 a consistent-hash binding with a weight above 10,000 is refused"),
        facts(Row::LocalRandom, V4_0, Measured, Import,
            "An exchange of the type x-local-random is refused on 3.13"),
        facts(Row::ExchangeWithoutDurable, V4_2, Measured, Import,
            "An exchange without the field durable is refused before 4.2.2"),
        facts(Row::DurableAsString, V4_2, Measured, Import,
            "An exchange whose durable is a string is refused before 4.2"),
        facts(Row::TopicBindingWithoutKey, V4_2, Measured, Import,
            "A topic binding without routing_key is refused before 4.2, where it matches no key"),
        facts(Row::ByteOrderMark, V4_2, Measured, Import,
            "A file that starts with a byte order mark is refused before 4.2.5"),
        facts(Row::DefinitionsSize, V4_0, Measured, Import,
            "By default an import over HTTP may have about 8 MB on 3.13, and 10 MB from 4.0"),
    ]
};

/// The rows that change once more in a later series. All of these were read from source.
#[rustfmt::skip]
const SECOND_CHANGES: [(Row, Series, &str); 5] = [
    (Row::WhatCountsAsDelivery, Series::V4_3, "From 4.3 a nack with requeue uses up no limit, so it can loop for ever"),
    (Row::QuorumPriorities,     Series::V4_3, "From 4.3 there are strict levels from 0 to 31"),
    (Row::ExpiryBehindPriority, Series::V4_3, "From 4.3 expiry looks at each priority"),
    (Row::ModulusHashOrder,     Series::V4_3, "From 4.3 it sorts them again"),
    (Row::MasterLocatorValues,  Series::V4_3, "From 4.3 it is refused again"),
];

// A row is looked up by its number, so the table must be in that order.
const _: () = {
    let mut position = 0;
    while position < TABLE.len() {
        assert!(TABLE[position].row.number() == position + 1);
        position += 1;
    }
};

impl Row {
    pub const fn number(self) -> usize {
        self as usize
    }

    const fn facts(self) -> &'static Facts {
        &TABLE[self.number() - 1]
    }

    /// The series that do not have the change yet.
    pub const fn before(self) -> SeriesRange {
        SeriesRange::Before(self.facts().first)
    }

    /// The series that have it.
    pub const fn since(self) -> SeriesRange {
        SeriesRange::From(self.facts().first)
    }

    /// Whether a move from one series to the other, up or down, meets this difference.
    pub fn lies_between(self, one: Series, other: Series) -> bool {
        let crosses_first = self.facts().first.parts(one, other);
        let crosses_again = self.second_change(one, other).is_some();
        match self {
            // The second change undoes the first.
            Row::ExpiryBehindPriority | Row::ModulusHashOrder => crosses_first != crosses_again,
            _ => crosses_first || crosses_again,
        }
    }

    pub fn basis(self) -> Basis {
        self.facts().basis
    }

    pub fn applies(self) -> Applies {
        self.facts().applies
    }

    /// What changes between the two series, without a full stop.
    pub fn what(self, one: Series, other: Series) -> String {
        let first = self.facts().what;
        match self.second_change(one, other) {
            Some(second) => format!("{first}. {second}"),
            None => first.to_owned(),
        }
    }

    fn second_change(self, one: Series, other: Series) -> Option<&'static str> {
        let mut all = SECOND_CHANGES.into_iter();
        let (.., what) = all.find(|(row, series, _)| *row == self && series.parts(one, other))?;
        Some(what)
    }
}

impl Series {
    /// Whether just one of the two is older than this series.
    fn parts(self, one: Series, other: Series) -> bool {
        (one < self) != (other < self)
    }

    /// The series of this name, if the table covers it. The error lists those that it does.
    pub fn known(name: &str) -> Result<Series, String> {
        let all = VERSIONS.map(|(series, _)| series);
        let found = all.into_iter().find(|series| series.to_string() == name);
        found.ok_or_else(|| {
            let names = all.map(|series| series.to_string()).join(", ");
            format!("the RabbitMQ series that routeproof knows are {names}")
        })
    }

    /// The patch version that stands for the series.
    pub fn version(self) -> Option<&'static str> {
        let row = VERSIONS.iter().find(|(series, _)| *series == self);
        row.map(|(_, version)| *version)
    }

    /// Whether the table was held to a real node of this series. The others were read from source.
    pub fn was_measured(self) -> bool {
        matches!(self, Series::V3_13 | Series::V4_1 | Series::V4_2)
    }

    /// Whether a new cluster's `x-modulus-hash` exchange counts its queues in the order of their
    /// bindings, and not of their names.
    pub fn hashes_in_binding_order(self) -> bool {
        Row::ModulusHashOrder.lies_between(Series::V3_13, self)
    }

    /// Whether patch versions after the one that stands for this series have [`Row::HashWeight`].
    pub fn limits_hash_weight_in_later_patches(self) -> bool {
        self == Series::V4_2
    }
}

const fn facts(
    row: Row,
    first: Series,
    basis: Basis,
    applies: Applies,
    what: &'static str,
) -> Facts {
    Facts {
        row,
        first,
        basis,
        applies,
        what,
    }
}
