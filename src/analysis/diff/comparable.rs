//! Sets aside what only one side can speak of, so that its absence is not taken for a removal.

use super::{
    sides::{Side, Sides},
    vhosts::VhostPair,
};
use crate::{
    analysis::recorded::temporary_queues,
    model::links::LinkName,
    topology::{
        BrokerExport, DeclaredBy, Definitions, Destination, Links, ObjectKey, Topology, Users,
    },
};
use std::{collections::HashSet, sync::Arc};

/// What the two sides are to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The same sources at two moments, so whatever the new side lacks has been removed.
    BeforeAndAfter,
    /// They may be different kinds of source, such as a broker and a file, or a chart and its export.
    AnyTwo,
}

/// Something that these two sides do not allow to be compared. It does not keep them from passing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotCompared {
    /// Neither side lists a permission.
    Permissions,
    /// This side lists none.
    PermissionsAbsent(Side),
    /// Some users or permissions could not be read.
    UnreadPermissions,
    /// The source of this side did not let its links be read.
    UnreadLinks(Side),
    /// This side is an export, which omits these links of the other.
    LinksWithLogins(Side, Vec<ObjectKey>),
    /// It is not known what these links do, and they have not changed.
    BeyondLinks(Vec<LinkName>),
    /// This side has no recording, so the other side's messages stand for both.
    Recordings(Side),
}

pub fn make_comparable(
    definitions: &mut Sides<Definitions>,
    pairs: &[VhostPair],
    relation: Relation,
) -> Vec<NotCompared> {
    let mut not_compared = Vec::new();
    not_compared.extend(align_permissions(definitions, relation));
    for side in Side::BOTH {
        let mut vhosts = definitions[side].vhosts.iter();
        if vhosts.any(|topology| topology.links.are_unread) {
            not_compared.push(NotCompared::UnreadLinks(side));
            drop_all_links(definitions);
        } else if is_the_only_export(definitions, side, relation) {
            not_compared.extend(align_with_export(definitions, pairs, side));
        }
    }
    not_compared.extend(without_recordings(definitions, relation).map(NotCompared::Recordings));
    for pair in pairs {
        drop_temporary_queues(definitions, *pair);
    }
    not_compared
}

fn is_the_only_export(definitions: &Sides<Definitions>, side: Side, relation: Relation) -> bool {
    relation == Relation::AnyTwo
        && definitions[side].omits_logins
        && !definitions[side.other()].omits_logins
}

fn align_permissions(
    definitions: &mut Sides<Definitions>,
    relation: Relation,
) -> Option<NotCompared> {
    if definitions.old.users.have_permissions && have_all_been_removed(definitions, relation) {
        let users = Users {
            have_permissions: true,
            ..definitions.new.users.clone()
        };
        set_users(&mut definitions.new, users);
    }
    let lacks_them = |side: &Side| !definitions[*side].users.have_permissions;
    let lacking: Vec<_> = Side::BOTH.into_iter().filter(lacks_them).collect();
    let has_export = Side::BOTH
        .into_iter()
        .any(|side| is_the_only_export(definitions, side, relation));
    if lacking.len() == 1 || (has_export && !lacking.is_empty()) {
        for side in Side::BOTH {
            drop_permissions(&mut definitions[side]);
        }
    }
    match lacking[..] {
        [] if definitions.iter().all(|side| side.users.unread.is_empty()) => None,
        [] => Some(NotCompared::UnreadPermissions),
        [side] => Some(NotCompared::PermissionsAbsent(side)),
        _ => Some(NotCompared::Permissions),
    }
}

/// Whether a new side without permissions means that there are none, and not that they are kept
/// elsewhere. It does if it is the place in which they would stand.
fn have_all_been_removed(definitions: &Sides<Definitions>, relation: Relation) -> bool {
    let Sides { old, new } = definitions;
    if new.users.have_permissions {
        return false;
    }
    if relation == Relation::BeforeAndAfter {
        return true;
    }
    let is_a_broker = |side: &Definitions| side.files.iter().any(|file| file.contains("://"));
    if definitions.iter().any(is_a_broker) {
        return false;
    }
    let old_permissions = old.vhosts.iter().flat_map(|topology| &topology.permissions);
    let mut deployers: HashSet<_> = old_permissions.map(|entry| entry.declared_by).collect();
    // Definitions files often hold a topology alone.
    deployers.remove(&DeclaredBy::Import);
    let mut new_objects = new.vhosts.iter().flat_map(Topology::objects);
    new.users.has_permission_list
        || !new.users.listed.is_empty()
        || new_objects.any(|object| deployers.contains(&object.declared_by()))
}

fn drop_permissions(definitions: &mut Definitions) {
    set_users(definitions, Users::default());
    for topology in &mut definitions.vhosts {
        topology.permissions.clear();
        topology.topic_permissions.clear();
    }
}

fn set_users(definitions: &mut Definitions, users: Users) {
    let shared = Arc::new(users.clone());
    for topology in &mut definitions.vhosts {
        topology.users = shared.clone();
    }
    definitions.users = users;
}

fn drop_all_links(definitions: &mut Sides<Definitions>) {
    for side in Side::BOTH {
        for topology in &mut definitions[side].vhosts {
            topology.links = Links {
                are_unread: topology.links.are_unread,
                ..Links::default()
            };
        }
    }
}

/// Takes from the other side the links that no export has, and gives the `export` the exchanges
/// that the other side only refers to.
fn align_with_export(
    definitions: &mut Sides<Definitions>,
    pairs: &[VhostPair],
    export: Side,
) -> Option<NotCompared> {
    let source = export.other();
    let mut all_omitted = Vec::new();
    for topology in &mut definitions[source].vhosts {
        let omitted = BrokerExport::of(&[topology], None).1.links;
        let links = &mut topology.links;
        links.shovels.retain(|link| !omitted.contains(&link.key()));
        links
            .upstreams
            .retain(|link| !omitted.contains(&link.key()));
        links
            .upstream_sets
            .retain(|set| !omitted.contains(&set.key()));
        all_omitted.extend(omitted);
    }
    for pair in pairs {
        if let (Some(from), Some(to)) = (pair[source], pair[export]) {
            let mut referred_to = definitions[source].vhosts[from].exchanges.clone();
            referred_to.retain(|exchange| exchange.declared_by == DeclaredBy::Elsewhere);
            let exchanges = &mut definitions[export].vhosts[to].exchanges;
            referred_to.retain(|stand_in| exchanges.iter().all(|own| own.name != stand_in.name));
            exchanges.append(&mut referred_to);
        }
    }
    (!all_omitted.is_empty()).then_some(NotCompared::LinksWithLogins(export, all_omitted))
}

/// The side that says nothing of what applications send, while the other does. Sources that have
/// lost their last recording do say something: that nobody sends those messages.
fn without_recordings(definitions: &Sides<Definitions>, relation: Relation) -> Option<Side> {
    let has_recordings = definitions.as_ref().map(|side| {
        let mut vhosts = side.vhosts.iter();
        vhosts.any(|topology| !topology.recorded.recordings.is_empty())
    });
    if !has_recordings.differ() {
        None
    } else if has_recordings.new {
        Some(Side::Old)
    } else {
        (relation == Relation::AnyTwo).then_some(Side::New)
    }
}

/// A queue that lasts only as long as its client is no part of the topology. One that has become
/// such a queue, or has stopped being one, stays on both sides.
fn drop_temporary_queues(definitions: &mut Sides<Definitions>, pair: VhostPair) {
    let topologies = Side::BOTH.map(|side| Some(&definitions[side].vhosts[pair[side]?]));
    let topologies = topologies.into_iter().flatten();
    let mut names: HashSet<String> = (topologies.clone())
        .flat_map(temporary_queues)
        .map(str::to_owned)
        .collect();
    if names.is_empty() {
        return;
    }
    for topology in topologies {
        let is_recorded = !topology.recorded.recordings.is_empty();
        let temporary = temporary_queues(topology);
        for queue in &topology.queues {
            // An export of a recording has its temporary queues, and does not mark them.
            let looks_lasting = queue.durable && !queue.auto_delete && !queue.is_server_named();
            if !temporary.contains(queue.name.as_str()) && (is_recorded || looks_lasting) {
                names.remove(&queue.name);
            }
        }
    }
    for side in Side::BOTH {
        if let Some(vhost) = pair[side] {
            let topology = &mut definitions[side].vhosts[vhost];
            topology.queues.retain(|queue| !names.contains(&queue.name));
            topology.bindings.retain(|binding| {
                binding.destination_type != Destination::Queue
                    || !names.contains(&binding.destination)
            });
            topology.deviations.retain(
                |deviation| !matches!(&deviation.object, ObjectKey::Queue(name) if names.contains(name)),
            );
        }
    }
}
