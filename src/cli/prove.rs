//! The arguments with which `diff` proves its examples on a real broker.

use super::connection::Lending;

#[derive(clap::Args)]
pub struct Proving {
    /// Publishes each example against both topologies on a real broker, and seals the evidence
    #[arg(long)]
    pub prove: bool,
    #[command(flatten)]
    pub lending: Lending,
}
