//! Reads the keys by which a case or a step names queues.

use super::{
    QueueRules,
    keys::{FAR_QUEUE_KEYS, QUEUE_KEYS},
    problem::Problem,
    reader::{Item, Reader},
};
use crate::topology::{QueueGlob, QueueName, VhostName};
use toml::de::DeTable;

/// How far the copies of a case can get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    OwnVhost,
    /// The case has `links = true`.
    AnyVhost,
}

/// Whether a case or a step says anything about where the message goes.
pub fn names_queues(table: &DeTable) -> bool {
    QUEUE_KEYS.iter().any(|key| table.get(*key).is_some())
}

/// The queues that must each get a copy, and the rules for the rest.
pub fn read_queues(
    reader: &mut Reader,
    table: &DeTable,
    reach: Reach,
) -> (Vec<QueueName>, QueueRules) {
    let is_exact = table.get("queues").is_some() || !names_queues(table);
    let listed = read_list(
        reader,
        table,
        if is_exact { "queues" } else { "reaches" },
        reach,
    );
    let rules = QueueRules {
        allows_others: !is_exact,
        never: read_list(reader, table, "never", reach),
        one_of: read_list(reader, table, "one_of", reach),
    };
    if is_exact && let Some(reaches) = table.get("reaches") {
        reader.report(reaches.span(), Problem::QueuesAndReaches);
    }
    if let Some(one_of) = table.get("one_of") {
        if one_of
            .get_ref()
            .as_array()
            .is_some_and(|names| names.is_empty())
        {
            reader.report(one_of.span(), Problem::EmptyOneOf);
        }
        if let Some(queue) = rules.one_of.iter().find(|queue| listed.contains(queue)) {
            reader.report(one_of.span(), Problem::ListedAndOneOf(queue.to_string()));
        }
    }
    if let Some(never) = table.get("never") {
        for glob in rules.never.iter().map(QueueGlob::new) {
            if let Some(queue) = listed
                .iter()
                .chain(&rules.one_of)
                .find(|queue| glob.matches(queue))
            {
                reader.report(
                    never.span(),
                    Problem::ExpectedAndForbidden(queue.to_string()),
                );
            }
        }
    }
    (listed, rules)
}

/// The queues under `key`, sorted. Only links can bring two copies to one queue.
fn read_list(
    reader: &mut Reader,
    table: &DeTable,
    key: &'static str,
    reach: Reach,
) -> Vec<QueueName> {
    let items = reader.list_at(table, key, r#"a list of names, such as ["billing"]"#);
    let mut names: Vec<_> = items
        .iter()
        .filter_map(|item| read_queue(reader, item, key, reach))
        .collect();
    names.sort();
    let counts_copies = reach == Reach::AnyVhost && matches!(key, "queues" | "reaches");
    if !counts_copies
        && let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1])
        && let Some(list) = table.get(key)
    {
        reader.report(list.span(), Problem::RepeatedName(pair[0].to_string()));
    }
    names
}

/// A name, or `{ vhost = "dr", queue = "inbox" }`.
pub fn read_queue(
    reader: &mut Reader,
    item: &Item,
    key: &'static str,
    reach: Reach,
) -> Option<QueueName> {
    let Some(table) = item.get_ref().as_table() else {
        return reader.name(item, key).map(QueueName::from);
    };
    reader.allow_only(table, FAR_QUEUE_KEYS);
    if table.get("vhost").is_none() || table.get("queue").is_none() {
        reader.report(item.span(), Problem::FarQueueIncomplete);
    } else if reach == Reach::OwnVhost {
        reader.report(item.span(), Problem::FarQueueWithoutLinks);
    }
    let vhost = VhostName {
        host: reader.string_at(table, "host"),
        vhost: reader.name_at(table, "vhost")?,
    };
    Some(QueueName::new(Some(vhost), reader.name_at(table, "queue")?))
}
