//! Tells whether a link is declared alike on both sides.

use super::Networks;
use crate::{
    analysis::diff::sides::Side,
    model::links::{Link, LinkKind},
    topology::{LinkAddress, Table},
};
use serde_json::{Value, json};

/// The link that the other side has in place of `link`, which is one of `side`.
pub fn namesake<'a>(networks: &Networks<'a>, side: Side, link: &Link) -> Option<&'a Link> {
    let vhost = networks.counterparts[side][link.declared_in]?;
    let mut others = networks.models[side.other()].plan.links.iter();
    others.find(|other| other.declared_in == vhost && is_same_link(other, link))
}

/// Whether the other side lacks `link`, or declares it otherwise.
pub fn has_changed(networks: &Networks, side: Side, link: &Link) -> bool {
    namesake(networks, side, link).is_none_or(|other| {
        description(networks, side, link) != description(networks, side.other(), other)
    })
}

/// The vhost in which they are declared may have another name on each side.
pub fn is_same_link(one: &Link, other: &Link) -> bool {
    let (one, other) = (&one.name, &other.name);
    one.kind == other.kind && one.name == other.name && one.federated == other.federated
}

/// All that is declared of a link but its name. It has no password, since none is ever read.
pub fn description(networks: &Networks, side: Side, link: &Link) -> Value {
    let network = &networks.models[side].plan.network;
    let declared = &network.vhosts[link.declared_in].topology.links;
    let name = &link.name.name;
    if link.name.kind == LinkKind::Shovel {
        let shovel = declared.shovels.iter().rfind(|shovel| shovel.name == *name);
        return json!(shovel.map(|shovel| json!([
            addresses(&shovel.source),
            addresses(&shovel.destination),
            without_tuning(&shovel.settings)
        ])));
    }
    let upstream = declared
        .upstreams
        .iter()
        .rfind(|upstream| upstream.name == *name);
    let members = declared.upstream_sets.iter().flat_map(|set| &set.members);
    let overrides: Vec<_> = members
        .filter(|member| member.upstream == *name)
        .map(|member| {
            (
                addresses(&member.addresses),
                without_tuning(&member.settings),
            )
        })
        .filter(|(addresses, settings)| !addresses.is_empty() || !settings.is_empty())
        .collect();
    json!([
        link.name.kind == LinkKind::QueueFederation,
        link.name.federated,
        upstream.map(|upstream| json!([
            addresses(&upstream.addresses),
            without_tuning(&upstream.settings)
        ])),
        overrides
    ])
}

/// The broker picks one at random, so their order does not count.
fn addresses(addresses: &[LinkAddress]) -> Vec<String> {
    let uris = addresses.iter().map(LinkAddress::uri);
    let mut described: Vec<_> = uris
        .map(|uri| {
            json!(uri.map(|uri| json!([uri.host, uri.port, uri.vhost, uri.user]))).to_string()
        })
        .collect();
    described.sort();
    described
}

/// Without the settings that only decide how fast a link works.
fn without_tuning(settings: &Table) -> Table {
    let mut settings = settings.clone();
    settings.retain(|name, _| !name.ends_with("prefetch-count") && name != "reconnect-delay");
    settings
}
