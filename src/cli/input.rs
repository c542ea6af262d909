//! Finds and reads contracts and topologies.

use super::options::Options;
use crate::{
    broker::live,
    exit::Exit,
    plan::contract::{self, Contract},
    topology::{self, Definitions, Vars},
};
use anyhow::Result;
use std::{fs::File, io::Read, path::Path};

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
    contract::parse(&path.display().to_string(), read(path, contract::MAX_BYTES)?)
}

/// Reads a file, or stdin for `-`, and refuses one of more than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = if path == Path::new("-") {
        std::io::stdin().take(limit + 1).read_to_end(&mut bytes).map(|size| size as u64)
    } else {
        File::open(path).and_then(|file| match file.metadata()?.len() {
            size if size > limit => Ok(size),
            _ => file.take(limit + 1).read_to_end(&mut bytes).map(|size| size as u64),
        })
    };
    match size {
        Ok(size) if size <= limit => Ok(bytes),
        Ok(_) => {
            Err(Exit::Usage.because(format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20)))
        }
        Err(error) => Err(Exit::Usage.because(format!("cannot read {}: {error}", path.display()))),
    }
}
