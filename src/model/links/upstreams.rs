//! The upstreams that a federation policy chooses.

use super::{Unlinked, UnlinkedCause};
use crate::{
    rabbitmq::{
        PolicyPattern,
        links::{ALL_UPSTREAMS, UPSTREAM_KEY, UPSTREAM_PATTERN_KEY, UPSTREAM_SET_KEY},
        settings::PolicyKind,
    },
    text::nearest,
    topology::{
        LinkAddress, Links, ObjectKey, Policy, VhostId,
        links::{SetMember, Upstream},
    },
};
use serde_json::Value;

/// An upstream as one policy uses it.
#[derive(Clone, Copy)]
pub(super) struct ChosenUpstream<'t> {
    pub upstream: &'t Upstream,
    /// What this states takes the place of the upstream's own.
    member: Option<&'t SetMember>,
    /// Whether the policy's pattern could not be evaluated on the upstream's name.
    pub is_in_doubt: bool,
    /// The name of its set, if the broker would refuse that.
    pub refused_set: Option<&'t str>,
}

/// What one policy chooses, and what it names in vain.
#[derive(Default)]
pub(super) struct Choice<'t> {
    pub upstreams: Vec<ChosenUpstream<'t>>,
    pub unlinked: Vec<Unlinked>,
}

impl<'t> ChosenUpstream<'t> {
    fn plain(upstream: &'t Upstream) -> ChosenUpstream<'t> {
        ChosenUpstream {
            upstream,
            member: None,
            is_in_doubt: false,
            refused_set: None,
        }
    }

    pub fn setting(self, key: &str) -> Option<&'t Value> {
        let of_member = self.member.and_then(|member| member.settings.get(key));
        of_member.or(self.upstream.settings.get(key))
    }

    pub fn text(self, key: &str) -> Option<&'t str> {
        self.setting(key)?.as_str()
    }

    pub fn addresses(self) -> &'t [LinkAddress] {
        match self.member {
            Some(member) if !member.addresses.is_empty() => &member.addresses,
            _ => &self.upstream.addresses,
        }
    }
}

impl<'t> Choice<'t> {
    /// `links` are those of `vhost`, which has `policy`.
    pub fn of(policy: &Policy, links: &'t Links, vhost: VhostId) -> Choice<'t> {
        let text = |key: &str| policy.definition.get(key).and_then(Value::as_str);
        let mut choice = Choice::default();
        let mut cause = UnlinkedCause::NoUpstreamChosen;
        if let Some(name) = text(UPSTREAM_KEY) {
            match upstream_named(links, name) {
                Ok(upstream) => choice.upstreams.push(ChosenUpstream::plain(upstream)),
                Err(missing) => cause = missing,
            }
        } else if let Some(pattern) = text(UPSTREAM_PATTERN_KEY) {
            choice.add_matching(links, pattern);
        } else if let Some(name) = text(UPSTREAM_SET_KEY) {
            if name == ALL_UPSTREAMS {
                choice.upstreams = each_upstream(links).map(ChosenUpstream::plain).collect();
            } else if let Err(missing) = choice.add_set(links, name, vhost) {
                cause = missing;
            }
        }
        if choice.upstreams.is_empty() && choice.unlinked.is_empty() {
            choice.unlinked.push(Unlinked::policy(vhost, policy, cause));
        }
        choice
    }

    fn add_matching(&mut self, links: &'t Links, pattern: &str) {
        let pattern = PolicyPattern::new(pattern);
        for upstream in each_upstream(links) {
            let found = pattern.matches(&upstream.name);
            if found != Some(false) {
                self.upstreams.push(ChosenUpstream {
                    is_in_doubt: found.is_none(),
                    ..ChosenUpstream::plain(upstream)
                });
            }
        }
    }

    fn add_set(
        &mut self,
        links: &'t Links,
        name: &str,
        vhost: VhostId,
    ) -> Result<(), UnlinkedCause> {
        let sets = &links.upstream_sets;
        let Some(set) = sets.iter().rfind(|set| set.name == name) else {
            let names = sets.iter().map(|set| set.name.as_str());
            return Err(UnlinkedCause::NoSuchSet {
                name: name.to_owned(),
                similar: nearest(name, names.chain([ALL_UPSTREAMS])).map(str::to_owned),
            });
        };
        let has_uri = set
            .members
            .iter()
            .any(|member| !member.addresses.is_empty());
        for member in &set.members {
            match upstream_named(links, &member.upstream) {
                Ok(upstream) => self.upstreams.push(ChosenUpstream {
                    member: Some(member),
                    refused_set: has_uri.then_some(set.name.as_str()),
                    ..ChosenUpstream::plain(upstream)
                }),
                Err(cause) => self.unlinked.push(Unlinked {
                    vhost,
                    declared: set.key(),
                    location: set.location.clone(),
                    cause,
                }),
            }
        }
        Ok(())
    }
}

impl Unlinked {
    pub(super) fn policy(vhost: VhostId, policy: &Policy, cause: UnlinkedCause) -> Unlinked {
        Unlinked {
            vhost,
            declared: ObjectKey::Policy(PolicyKind::Regular, policy.name.clone()),
            location: policy.location.clone(),
            cause,
        }
    }
}

/// A later upstream replaces an earlier one of the same name, as it does in an import.
pub(super) fn each_upstream(links: &Links) -> impl Iterator<Item = &Upstream> {
    let all = &links.upstreams;
    let is_last = move |(position, upstream): &(usize, &Upstream)| {
        let mut later = all[position + 1..].iter();
        later.all(|other| other.name != upstream.name)
    };
    let numbered = all.iter().enumerate();
    numbered.filter(is_last).map(|(_, upstream)| upstream)
}

fn upstream_named<'t>(links: &'t Links, name: &str) -> Result<&'t Upstream, UnlinkedCause> {
    let all = &links.upstreams;
    let found = all.iter().rfind(|upstream| upstream.name == name);
    found.ok_or_else(|| {
        let mut names = all.iter().map(|upstream| upstream.name.as_str());
        let similar = match all.len() {
            1 => names.next(),
            _ => nearest(name, names),
        };
        UnlinkedCause::NoSuchUpstream {
            name: name.to_owned(),
            similar: similar.map(str::to_owned),
        }
    })
}
