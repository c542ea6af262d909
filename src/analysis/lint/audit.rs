//! Findings that need a running broker's counters, read at both ends of a window.

use super::{Code, Finding};
use crate::{
    model::Model,
    text::{count, shown, some_of},
    topology::{
        Topology,
        counters::{Counters, MessageStats},
    },
};
use std::collections::HashMap;

pub fn cannot_tell(topology: &Topology, why: &str) -> Finding {
    let message = format!("cannot tell whether messages are being lost: {why}");
    let fix = "audit again with management statistics on, or watch rabbitmq_global_messages_unroutable_dropped_total in Prometheus";
    Finding::new(
        topology,
        Code::StatisticsUnavailable,
        topology.vhost.as_deref().unwrap_or_default(),
        0,
        message,
        fix,
    )
}

pub fn audit(model: &Model, before: &Counters, after: &Counters) -> Vec<Finding> {
    let topology = model.topology;
    let rise = |counter: fn(&MessageStats) -> u64| {
        counter(&after.totals).checked_sub(counter(&before.totals))
    };
    let (Some(dropped), Some(returned), Some(published), Some(delivered)) = (
        rise(|s| s.drop_unroutable),
        rise(|s| s.return_unroutable),
        rise(|s| s.publish),
        rise(|s| s.deliver_get),
    ) else {
        return vec![cannot_tell(
            topology,
            "the counters were reset during the window",
        )];
    };
    let (mut findings, vhost) = (Vec::new(), topology.vhost.as_deref().unwrap_or_default());
    let mut report = |code, subject: &str, message: String, fix| {
        findings.push(Finding::new(topology, code, subject, 0, message, fix))
    };
    let messages = |number: u64| count(number as usize, "message");
    let suspects = suspects(before, after);
    let repair =
        "correct the publisher's key or the binding; `routeproof explain` shows where a key goes";
    if dropped > 0 {
        let message = format!(
            "{} matched no binding and got dropped during the window, unknown to the publisher{suspects}",
            messages(dropped)
        );
        report(Code::UnroutableDropped, vhost, message, repair);
    } else if after.totals.drop_unroutable > 0 {
        let message = format!(
            "{} matched no binding and got dropped before the window",
            messages(after.totals.drop_unroutable)
        );
        report(
            Code::UnroutableEarlier,
            vhost,
            message,
            "audit with a longer --window, and publish as mandatory",
        );
    }
    if returned > 0 {
        let message = format!(
            "{} matched no binding and got returned during the window{suspects}",
            messages(returned)
        );
        report(Code::UnroutableReturned, vhost, message, repair);
    } else if after.totals.return_unroutable > 0 {
        let message = format!(
            "{} matched no binding and got returned before the window",
            messages(after.totals.return_unroutable)
        );
        report(
            Code::UnroutableEarlier,
            vhost,
            message,
            "check that the publishers handle returns",
        );
    }
    let depth = |counters: &Counters| {
        counters
            .queues
            .iter()
            .filter_map(|queue| queue.messages)
            .fold(0, u64::saturating_add)
    };
    if published > 0 && delivered == 0 && depth(after) <= depth(before) {
        let message = format!(
            "{} came in during the window, yet nothing was delivered and no queue grew",
            messages(published)
        );
        report(
            Code::PublishesGoNowhere,
            vhost,
            message,
            "look for a missing binding, or a TTL or length limit that discards them",
        );
    }
    let depths: HashMap<_, _> = after
        .queues
        .iter()
        .map(|queue| (queue.name.as_str(), queue.messages))
        .collect();
    for queue in model.catch_queues() {
        if let Some(lying) = depths
            .get(queue)
            .copied()
            .flatten()
            .filter(|lying| *lying > 0)
        {
            let message = format!(
                "queue {queue}, which takes unroutable messages or dead letters, holds {}",
                messages(lying)
            );
            report(
                Code::MessagesInCatchQueue,
                queue,
                message,
                "find out from their keys and x-death headers why they are there",
            );
        }
    }
    findings
}

/// A clause that names the exchanges that passed on fewer messages than they took.
fn suspects(before: &Counters, after: &Counters) -> String {
    let earlier: HashMap<_, _> = before
        .exchanges
        .iter()
        .map(|exchange| (&exchange.name, exchange.message_stats))
        .collect();
    let leaking = after.exchanges.iter().filter(|exchange| {
        let (then, now) = (
            earlier.get(&exchange.name).copied().unwrap_or_default(),
            exchange.message_stats,
        );
        now.publish_in.saturating_sub(then.publish_in)
            > now.publish_out.saturating_sub(then.publish_out)
    });
    let names: Vec<_> = leaking.map(|exchange| shown(&exchange.name)).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("; more went into {} than came out", some_of(&names))
    }
}
