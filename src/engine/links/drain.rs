//! Proves that links have forwarded everything, without waiting for a fixed time.
//!
//! In a round, a marker is put into the queue of each link, and the trace must show the link
//! publishing it. A link publishes in order, so all that was before the marker has then been routed,
//! whether or not the marker itself reaches a queue. Rounds go on until one has moved no probe.

use super::{
    StageLinks,
    link::{Intake, LinkIndex},
    watch::{Seen, VhostQueue},
};
use crate::{
    broker::{amqp::Sighted, links::LinkStatus},
    error,
    history::AttemptId,
};
use anyhow::Result;
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::{Duration, Instant},
};
use tracing::debug;

/// A link that publishes one message more often than this is in a loop. It is more than the default
/// delivery limit, which ends a loop by itself.
const MAX_FORWARDS: usize = 30;

/// How many rounds are allowed beyond one for each link.
const SPARE_ROUNDS: usize = 200;

/// After this long without progress, the broker is asked about the links that are awaited.
const STATUS_INTERVAL: Duration = Duration::from_millis(200);

/// What has been seen of the messages that pass through links.
#[derive(Default)]
pub struct Traffic {
    /// Whether probes have been published.
    pub has_probes: bool,
    /// The probes that have come to each queue of a link since the last drain.
    pub arrivals: HashMap<VhostQueue, HashSet<AttemptId>>,
    round: usize,
    markers_sent: usize,
    /// The links whose marker of this round has not been seen.
    awaited: BTreeSet<LinkIndex>,
    /// How often a link has published a probe.
    probes_forwarded: usize,
    /// The connections on which no marker has followed the last probe. The broker writes the trace
    /// before it gives a message to its queues, so that probe may still be on its way.
    unfinished: HashSet<String>,
    forwards: HashMap<Forward, usize>,
}

/// One message as one link publishes it.
#[derive(PartialEq, Eq, Hash)]
struct Forward {
    connection: String,
    attempt: Option<AttemptId>,
    body_start: String,
}

/// What the body of a link's marker says.
struct Marker {
    link: LinkIndex,
    round: usize,
}

impl StageLinks<'_> {
    /// Runs rounds before any probe is published. They show a link that fails at its first message,
    /// and each lets the bindings of federated exchanges travel one link further upstream.
    pub async fn settle(&mut self) -> Result<()> {
        for _ in 0..self.longest_federation_chain().max(1) {
            self.round().await?;
        }
        self.traffic.has_probes = true;
        Ok(())
    }

    /// Lets the links forward all that they have, and holds the cases that met one which does not
    /// run. `dead_letter_wait` is given where a queue may dead-letter a message as it arrives.
    pub async fn drain(&mut self, hop: usize, dead_letter_wait: Option<Duration>) -> Result<()> {
        self.run_rounds(dead_letter_wait).await?;
        self.catch_up().await?;
        self.hold_cases_that_met_trouble(hop);
        self.traffic.arrivals.clear();
        self.traffic.forwards.clear();
        Ok(())
    }

    async fn run_rounds(&mut self, dead_letter_wait: Option<Duration>) -> Result<()> {
        let mut needs_wait = false;
        for _ in 0..self.plan.links.len() + SPARE_ROUNDS {
            let was_unfinished = self.has_unfinished_link();
            let forwarded_before = self.traffic.probes_forwarded;
            self.round().await?;
            if was_unfinished || self.traffic.probes_forwarded > forwarded_before {
                needs_wait = true;
            } else if let Some(wait) = dead_letter_wait
                && std::mem::take(&mut needs_wait)
            {
                tokio::time::sleep(wait).await;
            } else {
                return Ok(());
            }
        }
        Err(error::no_answer("links kept forwarding messages"))
    }

    async fn round(&mut self) -> Result<()> {
        self.traffic.round += 1;
        self.traffic.awaited = self.plan.running().into_iter().collect();
        debug!(round = self.traffic.round, "sending markers through links");
        self.send_markers().await?;
        let mut last_progress = Instant::now();
        let mut last_question = Instant::now();
        loop {
            let links = &self.plan.links;
            let awaited = &mut self.traffic.awaited;
            awaited.retain(|&link| links[link].running().is_some());
            if awaited.is_empty() {
                return Ok(());
            }
            if let Some(seen) = self.watch.next(STATUS_INTERVAL).await?
                && self.take_in(seen).await?
            {
                last_progress = Instant::now();
            } else if last_progress.elapsed() > self.timeout {
                let trouble = format!(
                    "did not forward its messages within {:?}, and the broker gives no reason",
                    self.timeout
                );
                for link in std::mem::take(&mut self.traffic.awaited) {
                    self.give_up(link, trouble.clone()).await?;
                }
            } else if last_progress.max(last_question).elapsed() >= STATUS_INTERVAL {
                self.look_after_awaited().await?;
                last_question = Instant::now();
            }
        }
    }

    /// A link that restarts may have lost its marker. It gets another, at which it either shows its
    /// new connection, or fails again and keeps the broker's reason in its status.
    async fn look_after_awaited(&mut self) -> Result<()> {
        let awaited = Vec::from_iter(self.traffic.awaited.iter().copied());
        let statuses = self.statuses(&awaited).await?;
        for (&link, status) in awaited.iter().zip(statuses) {
            if let LinkStatus::Failed(reason) = status {
                let trouble = format!("stopped: {}", self.readable(&reason));
                self.give_up(link, trouble).await?;
            }
        }
        self.find_bound_queues(&awaited).await?;
        self.send_markers().await
    }

    async fn send_markers(&mut self) -> Result<()> {
        for &link in &self.traffic.awaited {
            let own = &self.plan.links[link];
            if let Some(queue) = own.running().and_then(|course| course.queue.as_ref()) {
                // The serial number keeps a marker that is sent again from looking like a loop.
                self.traffic.markers_sent += 1;
                let serial = self.traffic.markers_sent;
                let body = format!("link {link} {} {serial}", self.traffic.round);
                self.watch.send_marker(own.source, queue, &body).await?;
            }
        }
        Ok(())
    }

    /// Sees all that has come to the watched queues so far.
    async fn catch_up(&mut self) -> Result<()> {
        self.traffic.markers_sent += 1;
        let body = format!("watch {}", self.traffic.markers_sent);
        for queue in &self.watch.queues {
            self.watch
                .send_marker(queue.vhost, &queue.name, &body)
                .await?;
        }
        let mut awaited = self.watch.queues.len();
        let mut last_progress = Instant::now();
        while awaited > 0 {
            let time_left = self.timeout.saturating_sub(last_progress.elapsed());
            let seen = self.watch.next(time_left).await?;
            let Some(seen) = seen.filter(|_| !time_left.is_zero()) else {
                return Err(error::no_answer(format!(
                    "could not watch the links: our marker did not come back in {:?}",
                    self.timeout
                )));
            };
            let is_marker = seen.sighting.attempt == Some(*self.watch.marker_id);
            let has_arrived = matches!(seen.sighting.how, Sighted::Arrived);
            if is_marker && has_arrived && seen.sighting.body_start == body {
                awaited -= 1;
            }
            if !is_marker {
                last_progress = Instant::now();
            }
            self.take_in(seen).await?;
        }
        Ok(())
    }

    /// Says whether what was seen is progress: a probe, or a marker that is awaited.
    async fn take_in(&mut self, seen: Seen) -> Result<bool> {
        let Seen {
            vhost,
            sighting,
            queues,
        } = seen;
        let is_marker = sighting.attempt == Some(*self.watch.marker_id);
        if !is_marker && let Some(attempt) = sighting.attempt {
            for name in queues {
                let arrivals = self.traffic.arrivals.entry(VhostQueue { vhost, name });
                arrivals.or_default().insert(attempt);
            }
        }
        let connection = match sighting.how {
            Sighted::Published { connection, .. } if connection.starts_with('<') => connection,
            _ => return Ok(!is_marker),
        };
        let mut is_progress = !is_marker;
        if is_marker {
            self.traffic.unfinished.remove(&connection);
            if let Some(marker) = Marker::read(&sighting.body_start)
                && self.is_awaited(&marker, vhost)
            {
                self.note_marker(marker.link, &connection).await?;
                is_progress = true;
            }
        } else {
            self.traffic.probes_forwarded += 1;
            self.traffic.unfinished.insert(connection.clone());
        }
        self.count_forward(Forward {
            connection,
            attempt: sighting.attempt,
            body_start: sighting.body_start,
        })
        .await?;
        Ok(is_progress)
    }

    /// Other links may carry a marker on. The first record of it in its link's destination is that
    /// link's own.
    fn is_awaited(&self, marker: &Marker, seen_in: usize) -> bool {
        marker.round == self.traffic.round
            && self.traffic.awaited.contains(&marker.link)
            && self.plan.links[marker.link]
                .running()
                .is_some_and(|course| course.destination == seen_in)
    }

    async fn note_marker(&mut self, link: LinkIndex, connection: &str) -> Result<()> {
        self.traffic.awaited.remove(&link);
        let Some(course) = &mut self.plan.links[link].course else {
            return Ok(());
        };
        let first = course
            .connection
            .get_or_insert_with(|| connection.to_owned());
        if first == connection {
            return Ok(());
        }
        let trouble = "restarted, and may have lost or doubled messages. A link does that when \
                       the broker refuses its publish, as for a missing exchange or right";
        self.give_up(link, trouble.into()).await
    }

    async fn count_forward(&mut self, forward: Forward) -> Result<()> {
        let connection = forward.connection.clone();
        let count = self.traffic.forwards.entry(forward).or_default();
        *count += 1;
        if *count <= MAX_FORWARDS {
            return Ok(());
        }
        let is_on_connection = |&link: &LinkIndex| self.connection_of(link) == Some(&connection);
        let Some(link) = (0..self.plan.links.len()).find(is_on_connection) else {
            return Ok(());
        };
        let trouble = format!(
            "forwarded one message more than {MAX_FORWARDS} times, and was stopped: \
             it is in a loop, or a queue at its destination keeps refusing the message"
        );
        self.cut(link, trouble).await
    }

    fn has_unfinished_link(&self) -> bool {
        let mut connections =
            (0..self.plan.links.len()).filter_map(|link| self.connection_of(link));
        connections.any(|connection| self.traffic.unfinished.contains(connection))
    }

    fn connection_of(&self, link: LinkIndex) -> Option<&String> {
        self.plan.links[link].running()?.connection.as_ref()
    }

    /// At most as many as there are vhosts from which federation takes, since a binding never
    /// returns to a vhost that it has left.
    fn longest_federation_chain(&self) -> usize {
        let links = self.plan.links.iter();
        let federation = links.filter(|link| matches!(link.intake, Intake::Federation { .. }));
        BTreeSet::from_iter(federation.map(|link| link.source)).len()
    }
}

impl Marker {
    fn read(body: &str) -> Option<Marker> {
        let mut numbers = body.strip_prefix("link ")?.split(' ');
        Some(Marker {
            link: numbers.next()?.parse().ok()?,
            round: numbers.next()?.parse().ok()?,
        })
    }
}
