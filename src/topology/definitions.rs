//! All the vhosts of one broker, and the choice among them.

use super::{DeclaredBy, Hosts, Remark, TextDeviation, Topology, Users, VhostId};
use crate::{error, source::Location};
use anyhow::Result;

/// What one source declares for one broker, or what several do once they are merged.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    /// The files, folders or address, as they are shown to people.
    pub source: String,
    /// The files or the address from which something was taken.
    pub files: Vec<String>,
    /// The cluster reference or provider alias, as `--broker` takes it. `None` if the source names none.
    pub broker: Option<String>,
    /// In name order. After a merge there is at least one.
    pub vhosts: Vec<Topology>,
    pub users: Users,
    /// Whether a source is an `export` of ours that left out users, or links with a login.
    pub omits_logins: bool,
    pub hosts: Hosts,
    pub deviations: Vec<TextDeviation>,
    pub remarks: Vec<Remark>,
    /// The names of the placeholders that were given no value, and so still stand in the text.
    pub unfilled: Vec<String>,
    /// The contract whose `[vars]` could fill them, if the source was read for one.
    pub contract: Option<String>,
}

impl Definitions {
    /// The vhost of this name, which is added if it is new.
    pub fn vhost_mut(&mut self, name: &str) -> &mut Topology {
        let found = self
            .vhosts
            .binary_search_by(|topology| topology.vhost.as_deref().cmp(&Some(name)));
        let position = found.unwrap_or_else(|position| {
            let topology = Topology {
                source: self.source.clone(),
                vhost: Some(name.to_owned()),
                ..Topology::default()
            };
            self.vhosts.insert(position, topology);
            position
        });
        &mut self.vhosts[position]
    }

    /// The `wanted` vhost, or else every vhost that is in use. After a merge that is never none.
    pub fn choose_all(&self, wanted: Option<&str>) -> Result<Vec<VhostId>> {
        let chosen = match wanted {
            Some(name) => vec![self.position(name)?],
            None => self.those_in_use(),
        };
        self.require_filled(&chosen)?;
        Ok(chosen)
    }

    /// The `wanted` vhost, or else the only one that holds objects.
    pub fn choose_one(&self, wanted: Option<&str>) -> Result<VhostId> {
        let holding = self.positions(|topology| !topology.is_empty());
        let chosen = match (wanted, &holding[..]) {
            (Some(name), _) => self.position(name)?,
            (None, [only]) => *only,
            (None, []) => self.those_in_use().first().copied().unwrap_or_default(),
            (None, several) => {
                let names = several
                    .iter()
                    .filter_map(|&id| self.vhosts[id].vhost.as_deref());
                return Err(error::bad_input(format!(
                    "{} has several vhosts: {}. Choose one with --vhost",
                    self.source,
                    quoted_names(names)
                )));
            }
        };
        self.require_filled(&[chosen])?;
        Ok(chosen)
    }

    /// The vhost of [`Definitions::choose_one`], without the rest.
    pub fn select_one(self, wanted: Option<&str>) -> Result<Topology> {
        let chosen = self.choose_one(wanted)?;
        Ok(self.vhosts.into_iter().nth(chosen).unwrap_or_default())
    }

    /// Changes the place of everything that has one, here and on the brokers of `hosts`.
    pub fn relocate(&mut self, change: &impl Fn(&mut Location)) {
        let mut locations: Vec<&mut Location> = Vec::new();
        locations.extend(
            self.deviations
                .iter_mut()
                .map(|deviation| &mut deviation.location),
        );
        locations.extend(self.remarks.iter_mut().map(|remark| &mut remark.location));
        locations.extend(self.users.listed.iter_mut().map(|user| &mut user.location));
        locations.extend(&mut self.users.unread);
        locations.extend(self.vhosts.iter_mut().flat_map(Topology::locations_mut));
        for location in locations {
            change(location);
        }
        for other in &mut self.hosts.others {
            other.definitions.relocate(change);
        }
    }

    /// Whether it is all that one definitions file or one management API has, and nothing else.
    pub(super) fn is_one_import(&self) -> bool {
        let mut objects = self.vhosts.iter().flat_map(Topology::objects);
        self.files.len() == 1 && objects.all(|object| object.declared_by() == DeclaredBy::Import)
    }

    pub(super) fn append_all_but_vhosts(&mut self, mut other: Definitions) {
        self.files.append(&mut other.files);
        self.broker = self.broker.take().or(other.broker);
        self.users.listed.append(&mut other.users.listed);
        self.users.unread.append(&mut other.users.unread);
        self.users.have_permissions |= other.users.have_permissions;
        self.users.has_permission_list |= other.users.has_permission_list;
        self.omits_logins |= other.omits_logins;
        self.deviations.append(&mut other.deviations);
        self.remarks.append(&mut other.remarks);
        for name in other.unfilled {
            if !self.unfilled.contains(&name) {
                self.unfilled.push(name);
            }
        }
    }

    /// If no vhost is in use, those whose objects the import ignores, so that this is said.
    fn those_in_use(&self) -> Vec<VhostId> {
        let mut chosen = self.positions(Topology::is_in_use);
        if chosen.is_empty() {
            chosen = self.positions(|topology| !topology.deviations.is_empty());
        }
        if chosen.is_empty() && !self.vhosts.is_empty() {
            chosen.push(0);
        }
        chosen
    }

    fn positions(&self, is_wanted: impl Fn(&Topology) -> bool) -> Vec<VhostId> {
        (0..self.vhosts.len())
            .filter(|&id| is_wanted(&self.vhosts[id]))
            .collect()
    }

    /// A single-vhost export names no vhost, so it serves for any.
    fn position(&self, name: &str) -> Result<VhostId> {
        let serves = |topology: &Topology| topology.vhost.as_deref().is_none_or(|own| own == name);
        self.vhosts.iter().position(serves).ok_or_else(|| {
            let names = self
                .vhosts
                .iter()
                .filter_map(|topology| topology.vhost.as_deref());
            error::bad_input(format!(
                "{} has no vhost `{name}`; it has {}",
                self.source,
                quoted_names(names)
            ))
        })
    }

    /// A placeholder without a value matters only if it stands in a topology that is used.
    pub fn require_filled(&self, used: &[VhostId]) -> Result<()> {
        let in_contract = match &self.contract {
            Some(contract) => format!(" or set it under [vars] in {contract}"),
            None => String::new(),
        };
        let mut problems = Vec::new();
        for name in &self.unfilled {
            let placeholder = format!("${{{name}}}");
            let mut topologies = used.iter().filter_map(|&id| self.vhosts.get(id));
            if let Some(location) = topologies.find_map(|topology| topology.find_text(&placeholder))
            {
                problems.push(format!(
                    "{location}: {placeholder} has no value; \
                     pass --var {name}=VALUE{in_contract}"
                ));
            }
        }
        if problems.is_empty() {
            Ok(())
        } else {
            Err(error::bad_input(problems.join("\n")))
        }
    }
}

pub(super) fn quoted_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format!("`{}`", Vec::from_iter(names).join("`, `"))
}
