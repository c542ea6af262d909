//! Chooses the settings of a new contract, so that `check` reads the topology that `init` read.

use super::reference::references_to;
use crate::{
    analysis::lint::import_refusals,
    contract::{Contract, Host},
    model::Model,
    progress::say,
    rabbitmq::Series,
    report::draft::HostSetting,
    text::some_of,
    topology::{DeclaredBy, Topology, Vars, suggests_secret},
};
use std::path::Path;

/// The default series, unless 3.13 refuses less of the topologies.
pub fn series_for(topologies: &[&Topology]) -> Series {
    let refusals = |series| -> usize {
        let models = topologies
            .iter()
            .map(|topology| Model::new(topology, series));
        models.map(|model| import_refusals(&model).len()).sum()
    };
    if refusals(Series::V3_13) < refusals(Series::DEFAULT) {
        Series::V3_13
    } else {
        Series::DEFAULT
    }
}

/// Those of `vars` that the topologies use, unless they seem secret.
pub fn public_vars(topologies: &[&Topology], vars: &Vars) -> Vars {
    let mut public = Vars::new();
    for topology in topologies {
        public.extend(topology.public(vars.clone()));
    }
    let mut objects = topologies.iter().flat_map(|topology| topology.objects());
    if !objects.any(|object| object.declared_by() == DeclaredBy::Terraform) {
        return public;
    }
    // A variable of Terraform's can decide what is declared, and yet stand nowhere in the result.
    let mut left_out = Vec::new();
    for (name, value) in vars {
        if suggests_secret(name) || public.contains_key(name) {
            continue;
        }
        if value.parse::<bool>().is_ok() || value.parse::<u16>().is_ok() {
            public.insert(name.clone(), value.clone());
        } else {
            left_out.push(name);
        }
    }
    if !left_out.is_empty() {
        say(&format!(
            "warning: the draft has no value for {}, which may be secret; if the topology depends \
             on one, add it under [vars]",
            some_of(&left_out)
        ));
    }
    public
}

/// The `[hosts]` of `contract`, as a contract at `output` writes them.
pub fn hosts_of<'c>(contract: &'c Contract, output: &Path) -> Vec<HostSetting<'c>> {
    let mut settings = Vec::new();
    for (host, stands_for) in &contract.hosts {
        settings.push(match stands_for {
            Host::Own => HostSetting {
                host,
                definitions: vec!["self".to_owned()],
                broker: None,
            },
            Host::Other {
                definitions,
                broker,
            } => HostSetting {
                host,
                definitions: references_to(&contract.sources_of(definitions), output),
                broker: broker.as_deref(),
            },
        });
    }
    settings.retain(|setting| !setting.definitions.is_empty());
    settings
}
