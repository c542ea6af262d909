//! TRANSITIONAL: use `Options::topology_reader` and `workflow::inputs`.

use super::options::Options;
use crate::topology::{Definitions, Vars};
pub use crate::workflow::inputs::{is_address, read_contract as contract};

pub async fn definitions(
    source: &str,
    options: &Options,
    vars: &Vars,
) -> anyhow::Result<Definitions> {
    options.topology_reader().read(source, vars).await
}
