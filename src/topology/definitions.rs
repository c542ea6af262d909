//! All the vhosts of one source, and the choice among them.

use super::{TextDeviation, Topology};
use crate::error;
use anyhow::Result;

/// A whole definitions file, or what a management API showed.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    /// The file or address, as it is shown to people.
    pub source: String,
    /// In name order.
    pub vhosts: Vec<Topology>,
    pub deviations: Vec<TextDeviation>,
    /// The names of the placeholders that were given no value, and so still stand in the text.
    pub unfilled: Vec<String>,
    /// The contract whose `[vars]` could fill them, if the source was read for one.
    pub contract: Option<String>,
}

impl Definitions {
    /// The `wanted` vhost, or else every vhost that holds objects. Never empty.
    pub fn select_all(mut self, wanted: Option<&str>) -> Result<Vec<Topology>> {
        match wanted {
            Some(name) => self.keep_only(name)?,
            None => self.keep_those_in_use(),
        }
        self.require_filled()?;
        if self.vhosts.is_empty() {
            self.vhosts.push(Topology {
                source: self.source,
                ..Topology::default()
            });
        }
        Ok(self.vhosts)
    }

    /// The `wanted` vhost, or else the only one that holds objects.
    pub fn select_one(self, wanted: Option<&str>) -> Result<Topology> {
        let holding: Vec<_> = self
            .vhosts
            .iter()
            .filter(|topology| !topology.is_empty())
            .collect();
        if wanted.is_none() && holding.len() > 1 {
            return Err(error::bad_input(format!(
                "{} has several vhosts: {}. Choose one with --vhost",
                self.source,
                quoted_names(holding)
            )));
        }
        Ok(self
            .select_all(wanted)?
            .into_iter()
            .next()
            .unwrap_or_default())
    }

    /// Takes out the vhost that [`Definitions::select_one`] would give, and leaves the others.
    pub fn take_one(&mut self, wanted: Option<&str>) -> Result<Topology> {
        // Most sources have one vhost, which can be large, so that one is not copied.
        if self.vhosts.len() == 1 {
            let vhosts = std::mem::take(&mut self.vhosts);
            return Definitions {
                vhosts,
                ..self.clone()
            }
            .select_one(wanted);
        }
        let taken = self.clone().select_one(wanted)?;
        self.vhosts.retain(|topology| topology.vhost != taken.vhost);
        Ok(taken)
    }

    /// If no vhost holds objects, those are kept whose objects the import ignores, so that this is said.
    fn keep_those_in_use(&mut self) {
        if self.vhosts.iter().all(Topology::is_empty) {
            self.vhosts
                .retain(|topology| !topology.deviations.is_empty());
        } else {
            self.vhosts.retain(|topology| !topology.is_empty());
        }
    }

    fn keep_only(&mut self, name: &str) -> Result<()> {
        // A single-vhost export names no vhost, so it serves for any.
        if self.vhosts.iter().all(|topology| topology.vhost.is_none()) {
            return Ok(());
        }
        let is_wanted = |topology: &Topology| topology.vhost.as_deref() == Some(name);
        if !self.vhosts.iter().any(is_wanted) {
            return Err(error::bad_input(format!(
                "{} has no vhost `{name}`; it has {}",
                self.source,
                quoted_names(&self.vhosts)
            )));
        }
        self.vhosts.retain(is_wanted);
        Ok(())
    }

    /// A placeholder without a value matters only if it stands in a topology that is used.
    fn require_filled(&self) -> Result<()> {
        let in_contract = match &self.contract {
            Some(contract) => format!(" or set it under [vars] in {contract}"),
            None => String::new(),
        };
        let mut problems = Vec::new();
        for name in &self.unfilled {
            let placeholder = format!("${{{name}}}");
            if let Some(location) = self
                .vhosts
                .iter()
                .find_map(|topology| topology.find_text(&placeholder))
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

fn quoted_names<'a>(vhosts: impl IntoIterator<Item = &'a Topology>) -> String {
    let names: Vec<_> = vhosts
        .into_iter()
        .filter_map(|topology| topology.vhost.as_deref())
        .collect();
    format!("`{}`", names.join("`, `"))
}
