//! The channels over which the observer talks to queues, and the deliveries outstanding on each.

use super::QueueIndex;
use crate::broker::amqp::{Channel, Connection};
use anyhow::Result;
use futures_util::future::try_join_all;
use std::collections::BTreeSet;

const MAX_CHANNELS: usize = 8;

/// A queue always uses the same channel, so all that is sent to it arrives in order.
#[derive(Default)]
pub struct Channels {
    all: Vec<TrackedChannel>,
    /// For each queue, the position of its channel.
    positions: Vec<usize>,
}

/// A channel, with the delivery tags that have been taken from it.
struct TrackedChannel {
    channel: Channel,
    unacked_tags: BTreeSet<u64>,
    deliveries: u64,
    highest_tag: u64,
}

impl Channels {
    /// Channels for the queues of one vhost.
    pub async fn open(connection: &Connection, queue_count: usize) -> Result<Channels> {
        let count = connection.channels(MAX_CHANNELS.min(queue_count));
        let opened = try_join_all((0..count).map(|_| connection.channel())).await?;
        let tracked = opened.into_iter().map(|channel| TrackedChannel {
            channel,
            unacked_tags: BTreeSet::new(),
            deliveries: 0,
            highest_tag: 0,
        });
        Ok(Channels {
            all: tracked.collect(),
            positions: (0..queue_count).map(|queue| queue % count).collect(),
        })
    }

    /// Adds the channels of another vhost, whose queues come next in the observer's list.
    pub fn append(&mut self, other: Channels) {
        let offset = self.all.len();
        let positions = other.positions.iter().map(|position| offset + position);
        self.positions.extend(positions);
        self.all.extend(other.all);
    }

    pub fn of(&self, queue: QueueIndex) -> &Channel {
        &self.all[self.position(queue)].channel
    }

    /// Runs `request` for each of `queues`. The channels work side by side, each on one request at
    /// a time, so the answers are not in the order of `queues`.
    pub async fn ask_each<T>(
        &self,
        queues: &[QueueIndex],
        request: impl AsyncFn(&Channel, QueueIndex) -> Result<T>,
    ) -> Result<Vec<T>> {
        let ask_on_channel = async |position: usize| {
            let mut answers = Vec::new();
            for &queue in queues {
                if self.position(queue) == position {
                    answers.push(request(self.of(queue), queue).await?);
                }
            }
            anyhow::Ok(answers)
        };
        let answers = try_join_all((0..self.all.len()).map(ask_on_channel)).await?;
        Ok(answers.into_iter().flatten().collect())
    }

    pub fn note_delivery(&mut self, queue: QueueIndex, tag: u64) {
        let position = self.position(queue);
        let tracked = &mut self.all[position];
        tracked.unacked_tags.insert(tag);
        tracked.deliveries += 1;
        tracked.highest_tag = tracked.highest_tag.max(tag);
    }

    /// Leaves a delivery out of [`Channels::ack_all`].
    pub fn forget_delivery(&mut self, queue: QueueIndex, tag: u64) {
        let position = self.position(queue);
        self.all[position].unacked_tags.remove(&tag);
    }

    pub async fn ack_all(&mut self) -> Result<()> {
        for tracked in &mut self.all {
            tracked.ack_all().await?;
        }
        Ok(())
    }

    fn position(&self, queue: QueueIndex) -> usize {
        self.positions[queue]
    }
}

impl TrackedChannel {
    async fn ack_all(&mut self) -> Result<()> {
        let tags = std::mem::take(&mut self.unacked_tags);
        let Some(&last_tag) = tags.last() else {
            return Ok(());
        };
        // While a lower tag is still on its way to us, one ack for all would take that message
        // unrecorded.
        let has_every_lower_tag = self.deliveries == self.highest_tag;
        if has_every_lower_tag {
            return self.channel.ack_up_to(last_tag).await;
        }
        try_join_all(tags.iter().map(|tag| self.channel.ack_one(*tag))).await?;
        Ok(())
    }
}
