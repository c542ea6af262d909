//! Problems that show in a running broker's counters, which are read at both ends of a window.

use super::{About, Code, Finding, Problem, in_vhost_of};
use crate::{
    model::Model,
    rabbitmq::{Behaviour, Series},
    topology::{
        ObjectKey, Topology,
        counters::{Counters, MessageStats},
    },
};
use std::collections::HashMap;

/// `suspects` are the exchanges that passed on fewer messages than they took during the window.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AuditProblem {
    /// The broker collects no statistics.
    NoStatistics,
    /// A counter fell during the window, so its rise is not known.
    CountersReset,
    /// Unroutable messages were dropped during the window.
    Dropped {
        messages: u64,
        suspects: Vec<String>,
    },
    /// Messages to the default exchange were counted as dropped during the window. The counters do
    /// not tell a delivered direct reply from a message to a queue that does not exist.
    MaybeDirectReplies { messages: u64 },
    /// Unroutable messages were returned to their publishers during the window.
    Returned {
        messages: u64,
        suspects: Vec<String>,
    },
    /// None were dropped during the window, but some before it.
    DroppedEarlier { messages: u64 },
    /// None were returned during the window, but some before it.
    ReturnedEarlier { messages: u64 },
    /// Messages were published, yet none was delivered and the queues did not grow.
    PublishesGoNowhere { messages: u64 },
    /// Messages lie in a queue that takes only unroutable messages or dead letters.
    MessagesInCatchQueue { messages: u64 },
}

impl AuditProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::NoStatistics | Self::CountersReset => Code::StatisticsUnavailable,
            Self::Dropped { .. } => Code::UnroutableDropped,
            Self::MaybeDirectReplies { .. } => Code::DirectReplyDropped,
            Self::Returned { .. } => Code::UnroutableReturned,
            Self::DroppedEarlier { .. } | Self::ReturnedEarlier { .. } => Code::UnroutableEarlier,
            Self::PublishesGoNowhere { .. } => Code::PublishesGoNowhere,
            Self::MessagesInCatchQueue { .. } => Code::MessagesInCatchQueue,
        }
    }
}

/// The findings for a vhost of a broker that collects no statistics.
pub fn without_statistics(topology: &Topology) -> Vec<Finding> {
    let finding = of_vhost(topology, AuditProblem::NoStatistics);
    in_vhost_of(topology, vec![finding])
}

/// The findings for a vhost, from its counters at the start and the end of the window.
/// `broker_series` is the one that has counted, whichever the model predicts for.
pub fn audit(
    model: &Model,
    before: &Counters,
    after: &Counters,
    broker_series: Series,
) -> Vec<Finding> {
    let mut check = WindowCheck {
        model,
        broker_series,
        flows: Flow::of_each_exchange(before, after),
        before,
        after,
        findings: Vec::new(),
    };
    match Rise::between(&before.totals, &after.totals) {
        Some(rise) => {
            check.dropped(&rise);
            check.returned(&rise);
            check.publishes_go_nowhere(&rise);
            check.catch_queues();
        }
        None => check.report(AuditProblem::CountersReset),
    }
    in_vhost_of(model.topology, check.findings)
}

fn of_vhost(topology: &Topology, problem: AuditProblem) -> Finding {
    let vhost = ObjectKey::Vhost(topology.vhost.clone().unwrap_or_default());
    Finding::new(
        About::Object(vhost),
        topology.location(),
        Problem::Audit(problem),
    )
}

/// How many messages a vhost counted during the window.
struct Rise {
    published: u64,
    delivered: u64,
    dropped: u64,
    returned: u64,
}

impl Rise {
    /// `None` if a counter fell.
    fn between(before: &MessageStats, after: &MessageStats) -> Option<Rise> {
        Some(Rise {
            published: after.publish.checked_sub(before.publish)?,
            delivered: after.deliver_get.checked_sub(before.deliver_get)?,
            dropped: after.drop_unroutable.checked_sub(before.drop_unroutable)?,
            returned: after
                .return_unroutable
                .checked_sub(before.return_unroutable)?,
        })
    }
}

/// How many messages one exchange counted during the window.
struct Flow<'a> {
    exchange: &'a str,
    taken: u64,
    /// A message counts once for each queue that it reaches.
    passed_on: u64,
}

impl<'a> Flow<'a> {
    fn of_each_exchange(before: &Counters, after: &'a Counters) -> Vec<Flow<'a>> {
        let earlier: HashMap<_, _> = before
            .exchanges
            .iter()
            .map(|exchange| (&exchange.name, exchange.message_stats))
            .collect();
        let mut flows = Vec::new();
        for exchange in &after.exchanges {
            let before = earlier.get(&exchange.name).copied().unwrap_or_default();
            let after = exchange.message_stats;
            flows.push(Flow {
                exchange: &exchange.name,
                taken: after.publish_in.saturating_sub(before.publish_in),
                passed_on: after.publish_out.saturating_sub(before.publish_out),
            });
        }
        flows
    }

    fn is_of_default_exchange(&self) -> bool {
        self.exchange.is_empty()
    }

    fn shortfall(&self) -> u64 {
        self.taken.saturating_sub(self.passed_on)
    }
}

/// The checks of one vhost.
struct WindowCheck<'a, 't> {
    model: &'a Model<'t>,
    broker_series: Series,
    flows: Vec<Flow<'a>>,
    before: &'a Counters,
    after: &'a Counters,
    findings: Vec<Finding>,
}

impl WindowCheck<'_, '_> {
    fn report(&mut self, problem: AuditProblem) {
        self.findings.push(of_vhost(self.model.topology, problem));
    }

    fn dropped(&mut self, rise: &Rise) {
        let replies = self.possible_direct_replies(rise);
        if rise.dropped > replies {
            self.report(AuditProblem::Dropped {
                messages: rise.dropped - replies,
                suspects: self.suspects(),
            });
        }
        if replies > 0 {
            self.report(AuditProblem::MaybeDirectReplies { messages: replies });
        }
        let ever = self.after.totals.drop_unroutable;
        if rise.dropped == 0 && ever > 0 {
            self.report(AuditProblem::DroppedEarlier { messages: ever });
        }
    }

    /// How many of the drops may be direct replies. Those go through the default exchange, and each
    /// answers a request that was delivered.
    fn possible_direct_replies(&self, rise: &Rise) -> u64 {
        let counts_replies = self
            .broker_series
            .has(Behaviour::DirectRepliesCountAsDropped);
        if !counts_replies || self.after.totals.deliver_get == 0 {
            return 0;
        }
        let Some(default) = self.flows.iter().find(|flow| flow.is_of_default_exchange()) else {
            return 0;
        };
        // The broker samples what exchanges take and what they pass on at different moments. So a
        // drop is put down to another exchange only if both shortfalls say so.
        let beyond_default = rise.dropped.saturating_sub(default.shortfall());
        let missed_elsewhere = self
            .flows
            .iter()
            .filter(|flow| !flow.is_of_default_exchange())
            .map(Flow::shortfall)
            .fold(0, u64::saturating_add)
            .saturating_sub(rise.returned);
        let dropped_elsewhere = beyond_default.min(missed_elsewhere);
        default.taken.min(rise.dropped - dropped_elsewhere)
    }

    fn returned(&mut self, rise: &Rise) {
        let ever = self.after.totals.return_unroutable;
        if rise.returned > 0 {
            self.report(AuditProblem::Returned {
                messages: rise.returned,
                suspects: self.suspects(),
            });
        } else if ever > 0 {
            self.report(AuditProblem::ReturnedEarlier { messages: ever });
        }
    }

    fn publishes_go_nowhere(&mut self, rise: &Rise) {
        let queues_grew = total_depth(self.after) > total_depth(self.before);
        if rise.published > 0 && rise.delivered == 0 && !queues_grew {
            self.report(AuditProblem::PublishesGoNowhere {
                messages: rise.published,
            });
        }
    }

    fn catch_queues(&mut self) {
        let depths: HashMap<_, _> = self
            .after
            .queues
            .iter()
            .map(|queue| (queue.name.as_str(), queue.messages.unwrap_or(0)))
            .collect();
        for queue in self.model.catch_queues() {
            if let Some(&messages) = depths.get(queue)
                && messages > 0
            {
                self.findings.push(Finding::new(
                    About::Object(ObjectKey::Queue(queue.to_owned())),
                    self.model.topology.location(),
                    Problem::Audit(AuditProblem::MessagesInCatchQueue { messages }),
                ));
            }
        }
    }

    /// The exchanges that passed on fewer messages than they took during the window.
    fn suspects(&self) -> Vec<String> {
        self.flows
            .iter()
            .filter(|flow| flow.shortfall() > 0)
            .map(|flow| flow.exchange.to_owned())
            .collect()
    }
}

/// The number of messages in all queues together.
fn total_depth(counters: &Counters) -> u64 {
    counters
        .queues
        .iter()
        .filter_map(|queue| queue.messages)
        .fold(0, u64::saturating_add)
}
