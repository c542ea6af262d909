//! Finds and reads contracts and topologies.

use super::options::Options;
use crate::{
    broker::live,
    contract,
    contract::Contract,
    source::read,
    topology,
    topology::{Definitions, Vars},
};
use anyhow::Result;
use std::path::Path;

/// Reads a TOPOLOGY argument. `--var` overrides `vars`.
pub async fn definitions(source: &str, options: &Options, vars: &Vars) -> Result<Definitions> {
    if is_address(source) {
        return live::definitions(&options.source_api(source)?, options.vhost.as_deref()).await;
    }
    let mut vars = vars.clone();
    vars.extend(options.vars.iter().cloned());
    let name = if source == "-" { "<stdin>" } else { source };
    topology::parse(name, read(Path::new(source), topology::MAX_BYTES)?, &vars)
}

/// Whatever its scheme, so that a mistyped address is not reported as a missing file, password and all.
pub fn is_address(source: &str) -> bool {
    source.contains("://")
}

pub fn contract(path: &Path) -> Result<Contract> {
    contract::parse(
        &path.display().to_string(),
        read(path, contract::MAX_BYTES)?,
    )
}
