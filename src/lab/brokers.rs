//! Chooses the broker that a command of the lab works on.

use crate::{
    broker::{Access, Broker},
    error,
};
use anyhow::Result;

/// Addresses a broker to the vhost that the user has chosen for the lab.
pub type InLabVhost<'a> = &'a dyn Fn(Broker) -> Result<Broker>;

/// The broker for a single step. It must exist already, since a throwaway node would lose the
/// queue between one step and the next.
pub fn for_step(access: &Access, in_lab_vhost: InLabVhost) -> Result<Broker> {
    let Some(broker) = access.existing()? else {
        return Err(error::setup(
            "no broker: start a private one with `routeproof broker up`, or name yours with --url",
        ));
    };
    let broker = in_lab_vhost(broker)?;
    refuse_default_vhost(&broker)?;
    Ok(broker)
}

/// The broker for `env`, which changes nothing and also works without one.
pub fn for_description(access: &Access, in_lab_vhost: InLabVhost) -> Result<Option<Broker>> {
    access.existing()?.map(in_lab_vhost).transpose()
}

pub(super) fn refuse_default_vhost(broker: &Broker) -> Result<()> {
    if broker.address.vhost() == "/" {
        return Err(error::setup(
            "the lab deletes what it uses, so it needs a vhost of its own, not /",
        ));
    }
    Ok(())
}
