//! `record`: runs a command against a throwaway node, and writes down what it declares and sends.

use super::options::Options;
use crate::{error, exit::Exit};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _options: &Options) -> Result<Exit> {
    Err(error::bad_input("record is not built yet"))
}
