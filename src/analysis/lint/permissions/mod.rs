//! Permissions that the broker refuses, and queues and exchanges that no user may use.

mod keys;

use super::{About, Code, Finding, Problem, links::Linked};
use crate::{
    model::{
        ExchangeId, Model, QueueId, Target,
        access::{Access, Rights},
    },
    rabbitmq::{
        PolicyPattern,
        links::DEFAULT_USER,
        permissions::{self, Right},
    },
    source::Location,
    topology::{DeclaredBy, Destination, ObjectKey, TopicPermission, Topology},
};
use std::collections::{BTreeSet, HashSet};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PermissionProblem {
    /// The pattern of this right is no regular expression.
    Malformed {
        by: DeclaredBy,
        right: &'static str,
        pattern: String,
    },
    /// The permission is for a user that no source lists.
    UserUndeclared { by: DeclaredBy },
    /// Bindings lead to the queue, and nobody may read it.
    Unreadable,
    /// The exchange has bindings, and nobody may write to it.
    Unwritable,
    /// Some may write to the exchange, and their topic permissions allow no key that it routes.
    NoKeyWritable {
        /// One of them, with the pattern of its topic permission.
        user: String,
        pattern: String,
        /// That of the exchange's first binding.
        binding_key: String,
    },
}

impl PermissionProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Malformed {
                by: DeclaredBy::Import,
                ..
            } => Code::ImportRefused,
            Self::Malformed { .. } => Code::DeclarationRefused,
            Self::UserUndeclared { .. } => Code::UserUndeclared,
            Self::Unreadable => Code::QueueUnreadable,
            Self::Unwritable | Self::NoKeyWritable { .. } => Code::ExchangeUnwritable,
        }
    }
}

/// A permission or a topic permission.
struct Grant<'t> {
    key: ObjectKey,
    user: &'t str,
    patterns: Vec<(Right, &'t str)>,
    location: &'t Location,
    by: DeclaredBy,
}

/// Finds the permissions that the broker refuses, or may refuse.
pub(super) fn check_declarations(topology: &Topology, findings: &mut Vec<Finding>) {
    let users = &topology.users;
    let grants = grants(topology);
    if grants.is_empty() {
        return;
    }
    let listed: HashSet<_> = users.listed.iter().map(|user| user.name.as_str()).collect();
    for grant in grants {
        let by = grant.by;
        let mut problems = Vec::new();
        for (right, pattern) in grant.patterns {
            if PolicyPattern::new(pattern).is_malformed() {
                problems.push(PermissionProblem::Malformed {
                    by,
                    right: right.name(),
                    pattern: pattern.to_owned(),
                });
            }
        }
        // Where no user is listed they are kept elsewhere, which only an import must not assume.
        let lists_users =
            users.unread.is_empty() && (by == DeclaredBy::Import || !listed.is_empty());
        if lists_users && !listed.contains(grant.user) && grant.user != DEFAULT_USER {
            problems.push(PermissionProblem::UserUndeclared { by });
        }
        for problem in problems {
            let about = About::Object(grant.key.clone());
            let problem = Problem::Permission(problem);
            findings.push(Finding::new(about, grant.location.clone(), problem));
        }
    }
}

fn grants(topology: &Topology) -> Vec<Grant<'_>> {
    let mut grants = Vec::new();
    for own in &topology.permissions {
        grants.push(Grant {
            key: ObjectKey::Permission {
                user: own.user.clone(),
            },
            user: &own.user,
            patterns: vec![
                (Right::Configure, &own.configure),
                (Right::Write, &own.write),
                (Right::Read, &own.read),
            ],
            location: &own.location,
            by: own.declared_by,
        });
    }
    for own in &topology.topic_permissions {
        grants.push(Grant {
            key: ObjectKey::TopicPermission {
                user: own.user.clone(),
                exchange: own.exchange.clone(),
            },
            user: &own.user,
            patterns: vec![(Right::Write, &own.write), (Right::Read, &own.read)],
            location: &own.location,
            by: own.declared_by,
        });
    }
    grants
}

/// Finds what nobody may use. That can be told only where the sources list all permissions.
pub(super) fn check_access(model: &Model, linked: &Linked, findings: &mut Vec<Finding>) {
    let topology = model.topology;
    if !topology.users.have_permissions || !topology.users.unread.is_empty() {
        return;
    }
    let permitted = topology.permissions.iter();
    let names: BTreeSet<_> = permitted.map(|own| own.user.as_str()).collect();
    let users: Vec<_> = names.into_iter().map(|name| model.rights(name)).collect();
    let finding = |node, problem| Finding::of_node(model, node, Problem::Permission(problem));

    for queue in 0..model.queues.len() {
        let is_denied = |user: &Rights| user.may_read(model.queues[queue].name).is_denied();
        if needs_a_reader(model, linked, queue) && users.iter().all(is_denied) {
            findings.push(finding(Target::Queue(queue), PermissionProblem::Unreadable));
        }
    }
    for exchange in model.publisher_exchanges() {
        if !needs_a_writer(model, linked, exchange) {
            continue;
        }
        let node = Target::Exchange(exchange);
        match who_may_write(model, &users, exchange) {
            Writers::Some => {}
            Writers::None => findings.push(finding(node, PermissionProblem::Unwritable)),
            Writers::OnlyOfOtherKeys(permission) => {
                let first = model.exchanges[exchange].outgoing[0];
                let problem = PermissionProblem::NoKeyWritable {
                    user: permission.user.clone(),
                    pattern: permission.write.clone(),
                    binding_key: model.bindings[first].declared.routing_key.clone(),
                };
                findings.push(finding(node, problem).at(&permission.location));
            }
        }
    }
}

fn needs_a_reader(model: &Model, linked: &Linked, queue: QueueId) -> bool {
    let mut options = model.settings(queue).options();
    !model.queues[queue].incoming.is_empty()
        && !linked.emptied.contains(&queue)
        && options.all(|settings| settings.ttl.is_none() && settings.on_arrival().keeps())
}

/// `exchange` is one that publishers are taken to use, so no alternate or dead letter explains it.
fn needs_a_writer(model: &Model, linked: &Linked, exchange: ExchangeId) -> bool {
    let node = &model.exchanges[exchange];
    !node.outgoing.is_empty()
        && node.incoming.is_empty()
        && !linked.fed.contains(&Target::Exchange(exchange))
}

enum Writers<'t> {
    /// Somebody may, or it is not known that nobody may.
    Some,
    None,
    /// This is the topic permission of one who may write to the exchange.
    OnlyOfOtherKeys(&'t TopicPermission),
}

fn who_may_write<'t>(model: &Model, users: &[Rights<'_, 't>], exchange: ExchangeId) -> Writers<'t> {
    let node = &model.exchanges[exchange];
    // Topic permissions hold only on this type, and an alternate routes every key.
    let routes_some_keys =
        node.type_name == "topic" && model.alternate_targets(exchange).next().is_none();
    let mut writers = Writers::None;
    for user in users {
        if let Access::Denied(_) = user.may(Right::Write, Destination::Exchange, node.name) {
            continue;
        }
        let (true, Some(permission)) = (routes_some_keys, user.topic_permission(node.name)) else {
            return Writers::Some;
        };
        let allowed = permissions::expanded_topic_pattern(
            &permission.write,
            &permission.user,
            model.vhost_name(),
            model.series,
        );
        let allowed = keys::AllowedKeys::of(&allowed);
        let mut bindings = node.outgoing.iter();
        if bindings.any(|&binding| allowed.may_match(&model.pattern(binding))) {
            return Writers::Some;
        }
        writers = Writers::OnlyOfOtherKeys(permission);
    }
    writers
}
