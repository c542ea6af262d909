//! What users could do on the old side and cannot on the new: publish a message, or read a queue.

mod publishes;

use super::{
    accept_id::omission_id,
    cause::Cause,
    change::{Change, ChangeKind, Effect},
    comparison::Comparison,
    left_out::{LeftOut, Omission, PermissionGap},
    sides::{Placed, Side, Sides},
};
use crate::{
    model::{
        Model,
        access::{Access, Rights, UnknownAccessCause},
        search::Search,
    },
    topology::{TopicPermission, Topology},
};
use serde_json::{Value, json};
use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeSet, HashSet},
};

/// One user's rights on both sides.
struct UserRights<'a, 't> {
    user: &'a str,
    models: Sides<&'a Model<'t>>,
    rights: Sides<Rights<'a, 't>>,
    /// The old side lists the user, and the new side does not.
    is_removed: bool,
    /// Shared by all users, and made when the first needs it.
    unspent_search: &'a OnceCell<Search>,
    /// The first reason why something could not be compared.
    gap: RefCell<Option<PermissionGap>>,
}

pub fn add_to(comparison: &mut Comparison, models: Sides<&Model>) {
    let topologies = models.map(|model| model.topology);
    let unspent_search = OnceCell::new();
    for user in users_to_compare(topologies) {
        let compared = UserRights {
            user,
            models,
            rights: models.map(|model| model.rights(user)),
            is_removed: is_removed(topologies, user),
            unspent_search: &unspent_search,
            gap: RefCell::default(),
        };
        for change in [compared.lost_publishes(), compared.lost_queues()] {
            comparison
                .changes
                .extend(change.map(|change| change.with_id(topologies)));
        }
        if let Some(gap) = compared.gap.take() {
            let entries = topologies.map(|topology| entries_of(topology, user));
            let about = json!([user, entries.old, entries.new]);
            comparison.left_out.push(Omission {
                id: Some(omission_id(topologies, "permission", &about)),
                what: LeftOut::Permission(gap),
            });
        }
    }
}

/// An entry that could not be read may have been anybody's, so its removal may be a loss.
pub fn unread_and_removed(topologies: Sides<&Topology>) -> Option<Omission> {
    let unread = topologies.map(|topology| topology.users.unread.len());
    (unread.new < unread.old).then(|| Omission {
        id: Some(omission_id(
            topologies,
            "unread permissions",
            &json!([unread.old, unread.new]),
        )),
        what: LeftOut::Permission(PermissionGap::UnreadRemoved),
    })
}

/// Those who may have lost a right.
fn users_to_compare(topologies: Sides<&Topology>) -> BTreeSet<&str> {
    let permissions = topologies.old.permissions.iter();
    let mut users: BTreeSet<_> = permissions.map(|entry| entry.user.as_str()).collect();
    if !topologies.old.users.have_permissions {
        let topic_permissions = topologies
            .iter()
            .flat_map(|topology| &topology.topic_permissions);
        users.extend(topic_permissions.map(|entry| entry.user.as_str()));
    }
    users.retain(|user| {
        let entries = topologies.map(|topology| entries_of(topology, user));
        entries.differ() || is_removed(topologies, user)
    });
    users
}

fn is_removed(topologies: Sides<&Topology>, user: &str) -> bool {
    let users = topologies.map(|topology| &topology.users);
    // Permissions can stand apart from the users whom they name.
    let has_permission = topologies
        .new
        .permissions
        .iter()
        .any(|entry| entry.user == user);
    let are_users_elsewhere = users.new.listed.is_empty() && has_permission;
    users.old.named(user).is_some()
        && users.new.named(user).is_none()
        && users.new.unread.is_empty()
        && !are_users_elsewhere
}

/// All that decides what `user` may publish and read. A topic permission binds only a topic exchange.
fn entries_of(topology: &Topology, user: &str) -> Value {
    let permission = topology
        .permissions
        .iter()
        .rfind(|entry| entry.user == user);
    let with_type = |entry: &TopicPermission| {
        let mut exchanges = topology.exchanges.iter();
        let exchange = exchanges.find(|own| own.name == entry.exchange && !own.is_predeclared());
        json!([entry.exchange, entry.write, exchange.map(|own| &own.kind)]).to_string()
    };
    let topic_permissions = topology.topic_permissions.iter();
    let of_user = topic_permissions.filter(|entry| entry.user == user);
    json!([
        permission.map(|entry| [&entry.write, &entry.read]),
        of_user.map(with_type).collect::<BTreeSet<_>>()
    ])
}

impl UserRights<'_, '_> {
    fn lost_queues(&self) -> Option<Change> {
        let mut lost = BTreeSet::new();
        for queue in &self.models.old.queues {
            if self.models.new.queue(queue.name).is_some()
                && self.is_lost(|rights| rights.may_read(queue.name))
            {
                lost.insert(queue.name.to_owned());
            }
        }
        if lost.is_empty() {
            return None;
        }
        let kind = ChangeKind::CannotRead {
            user: self.user.to_owned(),
            queues: lost,
        };
        Some(Change {
            causes: self.causes(&HashSet::new()),
            ..Change::new(kind, Effect::Loss)
        })
    }

    /// Whether the old side allows what is `asked` and the new side does not. If that is not known
    /// and may be so, it notes a gap.
    fn is_lost(&self, asked: impl Fn(&Rights) -> Access) -> bool {
        let old = asked(&self.rights.old);
        if old.is_denied() {
            return false;
        }
        let unknown = match (old, asked(&self.rights.new)) {
            (Access::Allowed, _) if self.is_removed => return true,
            (Access::Allowed, Access::Denied(_)) => return true,
            (Access::Allowed, Access::Unknown(unknown))
                if matches!(unknown.cause, UnknownAccessCause::UserNotListed) =>
            {
                return true;
            }
            (_, Access::Allowed) if !self.is_removed => return false,
            (Access::Unknown(unknown), _) | (_, Access::Unknown(unknown)) => unknown,
            _ => return false,
        };
        self.note_gap(PermissionGap::Unknown(unknown));
        false
    }

    fn note_gap(&self, gap: PermissionGap) {
        self.gap.borrow_mut().get_or_insert(gap);
    }

    /// The user's permission on each side, and the topic permissions on `exchanges`.
    fn causes(&self, exchanges: &HashSet<&str>) -> Vec<Placed<Cause>> {
        let user = self.user.to_owned();
        let permissions = self.rights.as_ref().map(|rights| rights.permission);
        let patterns = permissions.map(|entry| entry.map(|entry| [&entry.write, &entry.read]));
        let mut causes = Vec::new();
        for side in Side::BOTH {
            let topology = self.models[side].topology;
            if side == Side::New && self.is_removed {
                causes.push(Placed::new(
                    side,
                    Cause::NoUser(user.clone()),
                    &topology.location(),
                ));
                continue;
            }
            if patterns.differ() || self.is_removed {
                causes.push(match permissions[side] {
                    Some(entry) => {
                        Placed::new(side, Cause::Permission(entry.clone()), &entry.location)
                    }
                    None => Placed::new(
                        side,
                        Cause::NoPermission(user.clone()),
                        &topology.location(),
                    ),
                });
            }
            for entry in &topology.topic_permissions {
                if entry.user == user && exchanges.contains(entry.exchange.as_str()) {
                    let cause = Cause::TopicPermission(entry.clone());
                    causes.push(Placed::new(side, cause, &entry.location));
                }
            }
        }
        causes
    }
}
