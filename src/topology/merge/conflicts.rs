//! Finds the objects of a vhost that are declared more than once, and tells whether those
//! declarations agree.

use crate::{
    rabbitmq::settings::{self, PolicyKind},
    source::Location,
    topology::{DeclaredBy, Exchange, ObjectKey, Policy, Queue, Table, Topology},
};
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap, HashSet, hash_map::Entry};

/// Two declarations of one object that the broker does not take as equal. Both stay in the topology.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub object: ObjectKey,
    pub first: Declaration,
    pub second: Declaration,
    /// There is at least one.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub location: Location,
    pub by: DeclaredBy,
}

/// A field or an argument, with its value in each declaration. `None` where it is absent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Difference {
    pub field: String,
    pub first: Option<Value>,
    pub second: Option<Value>,
}

/// An object as it is compared with others of its name.
struct Compared {
    key: ObjectKey,
    declaration: Declaration,
    fields: Table,
}

/// Drops each declaration that repeats an earlier one, and lists those that contradict one.
pub fn reconcile(topology: &mut Topology) {
    keep_first_temporary_queues(topology);
    let mut found = Vec::new();
    let mut queues = std::mem::take(&mut topology.queues);
    let compared = |queue: &Queue| compared_queue(topology, queue);
    keep_distinct(
        &mut queues,
        |queue| queue.name.clone(),
        compared,
        &mut found,
    );
    topology.queues = queues;

    let exchanges = &mut topology.exchanges;
    keep_distinct(
        exchanges,
        |exchange| exchange.name.clone(),
        compared_exchange,
        &mut found,
    );
    for (kind, policies) in [
        (PolicyKind::Regular, &mut topology.policies),
        (PolicyKind::Operator, &mut topology.operator_policies),
    ] {
        let compared = |policy: &Policy| {
            let key = ObjectKey::Policy(kind, policy.name.clone());
            Compared::new(key, policy, &policy.location, policy.declared_by)
        };
        keep_distinct(policies, |policy| policy.name.clone(), compared, &mut found);
    }
    reconcile_permissions(topology, &mut found);
    reconcile_links(topology, &mut found);

    let mut seen = HashSet::new();
    topology
        .bindings
        .retain(|binding| seen.insert(binding.key()));
    topology.conflicts.append(&mut found);
}

/// The temporary queues of two recordings can have one name, such as `amq.gen-0`, without ever
/// meeting on a broker. Where each recording's queue of a name is temporary, the first stands for all.
fn keep_first_temporary_queues(topology: &mut Topology) {
    let is_recorded = |queue: &Queue| queue.declared_by == DeclaredBy::Client;
    // A recording lists each of its temporary queues once.
    let mut temporary_counts: HashMap<&str, usize> = HashMap::new();
    for name in &topology.recorded.temporary_queues {
        *temporary_counts.entry(name).or_default() += 1;
    }
    let mut declaration_counts: HashMap<String, usize> = HashMap::new();
    for queue in topology.queues.iter().filter(|queue| is_recorded(queue)) {
        *declaration_counts.entry(queue.name.clone()).or_default() += 1;
    }
    let mut seen = HashSet::new();
    topology.queues.retain(|queue| {
        let name = queue.name.as_str();
        let is_always_temporary =
            is_recorded(queue) && temporary_counts.get(name) >= declaration_counts.get(name);
        !is_always_temporary || seen.insert(queue.name.clone())
    });
}

fn reconcile_permissions(topology: &mut Topology, found: &mut Vec<Conflict>) {
    keep_distinct(
        &mut topology.permissions,
        |permission| permission.user.clone(),
        |permission| {
            let key = ObjectKey::Permission {
                user: permission.user.clone(),
            };
            Compared::new(
                key,
                permission,
                &permission.location,
                permission.declared_by,
            )
        },
        found,
    );
    keep_distinct(
        &mut topology.topic_permissions,
        |permission| (permission.user.clone(), permission.exchange.clone()),
        |permission| {
            let key = ObjectKey::TopicPermission {
                user: permission.user.clone(),
                exchange: permission.exchange.clone(),
            };
            Compared::new(
                key,
                permission,
                &permission.location,
                permission.declared_by,
            )
        },
        found,
    );
}

fn reconcile_links(topology: &mut Topology, found: &mut Vec<Conflict>) {
    let links = &mut topology.links;
    keep_distinct(
        &mut links.shovels,
        |link| link.name.clone(),
        |link| Compared::new(link.key(), link, &link.location, link.declared_by),
        found,
    );
    keep_distinct(
        &mut links.upstreams,
        |link| link.name.clone(),
        |link| Compared::new(link.key(), link, &link.location, link.declared_by),
        found,
    );
    keep_distinct(
        &mut links.upstream_sets,
        |link| link.name.clone(),
        |link| Compared::new(link.key(), link, &link.location, link.declared_by),
        found,
    );
}

/// The first source that states a default queue type gives it.
pub fn join_default_queue_types(topology: &mut Topology, later: &Topology) {
    let (Some(first), Some(second)) = (&topology.default_queue_type, &later.default_queue_type)
    else {
        if topology.default_queue_type.is_none() {
            topology
                .default_queue_type
                .clone_from(&later.default_queue_type);
        }
        return;
    };
    if first == second {
        return;
    }
    let declaration = |topology: &Topology| Declaration {
        location: topology.declared_at.clone().unwrap_or(topology.location()),
        by: DeclaredBy::Import,
    };
    let conflict = Conflict {
        object: ObjectKey::Vhost(topology.vhost.clone().unwrap_or_default()),
        first: declaration(topology),
        second: declaration(later),
        differences: vec![Difference {
            field: "default_queue_type".to_owned(),
            first: Some(first.as_str().into()),
            second: Some(second.as_str().into()),
        }],
    };
    topology.conflicts.push(conflict);
}

/// Most objects are declared once, so only those whose `name` repeats are `compared`.
fn keep_distinct<T, Name: Eq + std::hash::Hash>(
    objects: &mut Vec<T>,
    name: impl Fn(&T) -> Name,
    compared: impl Fn(&T) -> Compared,
    conflicts: &mut Vec<Conflict>,
) {
    let mut kept: Vec<T> = Vec::with_capacity(objects.len());
    let mut first_positions = HashMap::new();
    for object in objects.drain(..) {
        match first_positions.entry(name(&object)) {
            Entry::Vacant(entry) => {
                entry.insert(kept.len());
            }
            Entry::Occupied(entry) => {
                let first = compared(&kept[*entry.get()]);
                let second = compared(&object);
                let differences = differences(&first.fields, &second.fields);
                if !first.is_in_one_import_with(&second) {
                    if differences.is_empty() {
                        continue;
                    }
                    conflicts.push(Conflict {
                        object: first.key,
                        first: first.declaration,
                        second: second.declaration,
                        differences,
                    });
                }
            }
        }
        kept.push(object);
    }
    *objects = kept;
}

impl Compared {
    /// The members of `arguments`, `definition` and `settings` count as fields of their own.
    fn new(
        key: ObjectKey,
        object: &impl Serialize,
        location: &Location,
        by: DeclaredBy,
    ) -> Compared {
        let mut fields = match serde_json::to_value(object) {
            Ok(Value::Object(fields)) => fields,
            _ => Table::new(),
        };
        for nested in ["arguments", "definition", "settings"] {
            if let Some(Value::Object(members)) = fields.remove(nested) {
                fields.extend(members);
            }
        }
        let location = location.clone();
        Compared {
            key,
            declaration: Declaration { location, by },
            fields,
        }
    }

    /// What one file declares twice is a matter for the rules of the import.
    fn is_in_one_import_with(&self, other: &Compared) -> bool {
        let (one, other) = (&self.declaration, &other.declaration);
        one.by == DeclaredBy::Import
            && other.by == DeclaredBy::Import
            && one.location.file == other.location.file
    }
}

/// The broker compares only the arguments that it knows.
fn compared_queue(topology: &Topology, queue: &Queue) -> Compared {
    let mut typed = topology.typed(queue);
    typed
        .arguments
        .retain(|name, _| settings::is_compared_queue_argument(name));
    let key = ObjectKey::Queue(queue.name.clone());
    Compared::new(key, &typed, &queue.location, queue.declared_by)
}

fn compared_exchange(exchange: &Exchange) -> Compared {
    let mut reduced = exchange.clone();
    reduced
        .arguments
        .retain(|name, _| settings::ROUTING_EXCHANGE_ARGUMENTS.contains(&name.as_str()));
    let key = ObjectKey::Exchange(exchange.name.clone());
    Compared::new(key, &reduced, &exchange.location, exchange.declared_by)
}

fn differences(first: &Table, second: &Table) -> Vec<Difference> {
    let fields: BTreeSet<_> = first.keys().chain(second.keys()).collect();
    fields
        .into_iter()
        .filter(|field| first.get(*field) != second.get(*field))
        .map(|field| Difference {
            field: field.clone(),
            first: first.get(field).cloned(),
            second: second.get(field).cloned(),
        })
        .collect()
}
