//! Compares the links that no message can be followed across: those to a host that is not mapped,
//! those whose address cannot be read, and queue federation, which depends on consumers.

use super::{
    Networks, causes,
    declared::{description, is_same_link},
};
use crate::{
    analysis::diff::{
        accept_id::omission_id,
        change::{Change, ChangeKind, Effect},
        left_out::{LeftOut, LinkGap, Omission},
        sides::{Side, Sides},
        vhosts::ComparedVhost,
    },
    model::links::{Link, LinkKind, LinkName},
};
use serde_json::{Value, json};

struct Described<'a> {
    link: &'a Link,
    description: Value,
}

/// Gives the links of this kind that have not changed.
pub fn add_to(vhosts: &mut [ComparedVhost], networks: &Networks) -> Vec<LinkName> {
    let mut unchanged = Vec::new();
    for (position, vhost) in vhosts.iter_mut().enumerate() {
        let links = Sides::from_fn(|side| links_of(networks, side, position));
        for new in &links.new {
            let old = counterpart(new, &links.old);
            let was_opaque = old.is_some_and(|old| is_opaque(old.link));
            if !is_opaque(new.link) && !was_opaque {
                continue;
            }
            // A host that has lost its mapping may have lost anything.
            let is_newly_hidden = !was_opaque && !has_unread_vhost(networks, Side::New);
            if old.is_some_and(|old| old.description == new.description) && !is_newly_hidden {
                unchanged.push(new.link.name.clone());
            } else {
                let omission = omission(vhost, old, new);
                vhost.comparison.left_out.push(omission);
            }
        }
        for old in &links.old {
            if is_opaque(old.link) && counterpart(old, &links.new).is_none() {
                let change = removal(networks, old.link).with_id(vhost.topologies());
                vhost.comparison.changes.push(change);
            }
        }
    }
    unchanged
}

pub fn is_opaque(link: &Link) -> bool {
    link.doubt.is_some() || link.name.kind == LinkKind::QueueFederation
}

/// With `--vhost`, a broker is not asked for its other vhosts.
fn has_unread_vhost(networks: &Networks, side: Side) -> bool {
    let mut vhosts = networks.models[side].plan.network.vhosts.iter();
    vhosts.any(|vhost| vhost.topology.is_unread)
}

/// The links of `side` that belong to the compared vhost at `position`: those that it declares, and
/// those of vhosts that are not compared which start or end in it.
fn links_of<'a>(networks: &Networks<'a>, side: Side, position: usize) -> Vec<Described<'a>> {
    let belongs_there = |link: &&Link| {
        let ends = [&link.from, &link.to].map(|end| end.vhost.as_ref().ok().copied());
        let mut vhosts = [link.declared_in]
            .into_iter()
            .chain(ends.into_iter().flatten());
        vhosts.find_map(|vhost| networks.positions[side][vhost]) == Some(position)
    };
    let links = networks.models[side].plan.links.iter();
    links
        .filter(belongs_there)
        .map(|link| Described {
            link,
            description: description(networks, side, link),
        })
        .collect()
}

/// The one of `others` that is declared alike under any name, or else the one of the same name.
fn counterpart<'d, 'a>(own: &Described, others: &'d [Described<'a>]) -> Option<&'d Described<'a>> {
    let alike = others
        .iter()
        .find(|other| other.description == own.description);
    alike.or_else(|| {
        others
            .iter()
            .find(|other| is_same_link(other.link, own.link))
    })
}

fn omission(vhost: &ComparedVhost, old: Option<&Described>, new: &Described) -> Omission {
    let about = json!([old.map(|old| &old.description), new.description]);
    let gap = LinkGap::Changed {
        link: new.link.name.clone(),
        is_new: old.is_none(),
        doubt: (new.link.doubt.clone()).or_else(|| old?.link.doubt.clone()),
        location: new.link.location.clone(),
    };
    Omission {
        id: Some(omission_id(vhost.topologies(), "link", &about)),
        what: LeftOut::Link(Box::new(gap)),
    }
}

fn removal(networks: &Networks, link: &Link) -> Change {
    Change {
        causes: vec![causes::of_link(networks, Side::Old, link)],
        ..Change::new(ChangeKind::LinkRemoved(link.name.clone()), Effect::Loss)
    }
}
