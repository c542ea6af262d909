//! What a run has created in a vhost, and how that is deleted again.
//!
//! The broker is not asked what the vhost holds: an object can make its lists fail.

use super::single::path;
use crate::{
    broker::{
        Address,
        amqp::Connection,
        api::{Api, Refusal, is_addressable},
    },
    rabbitmq::names,
    topology::{BindingKey, Destination, ObjectKey},
};
use anyhow::{Context, Result};
use std::{cell::RefCell, rc::Rc};

/// The objects in the order of their creation. Every clone of this value shares the one list.
#[derive(Clone, Default)]
pub struct Created {
    objects: Rc<RefCell<Vec<ObjectKey>>>,
}

impl Created {
    pub fn add(&self, object: ObjectKey) {
        self.objects.borrow_mut().push(object);
    }

    pub(super) fn forget_last(&self) {
        self.objects.borrow_mut().pop();
    }

    /// Deletes the objects from the vhost of `address`. It goes on past one that the broker refuses
    /// to delete, and then fails with the first such refusal.
    pub async fn delete_all(&self, api: &Api, address: &Address) -> Result<()> {
        let objects = self.objects.borrow().clone();
        let mut remover = Remover {
            api,
            address,
            connection: None,
        };
        let mut result = Ok(());
        for object in &objects {
            let deleted = remover.delete(object).await;
            let is_out_of_reach = deleted
                .as_ref()
                .is_err_and(|error| Refusal::of(error).is_none());
            result = result.and(deleted.with_context(|| format!("cannot delete {object}")));
            if is_out_of_reach {
                break;
            }
        }
        if let Some(connection) = remover.connection {
            connection.close().await;
        }
        result
    }
}

struct Remover<'a> {
    api: &'a Api,
    address: &'a Address,
    /// It is opened when the first object needs it.
    connection: Option<Connection>,
}

impl Remover<'_> {
    async fn delete(&mut self, object: &ObjectKey) -> Result<()> {
        match object {
            ObjectKey::Exchange(name) | ObjectKey::Queue(name) if names::is_reserved(name) => {
                Ok(())
            }
            ObjectKey::Exchange(name) if !is_addressable(name) => {
                self.connect().await?.delete_exchange(name).await
            }
            ObjectKey::Queue(name) if !is_addressable(name) => {
                self.connect().await?.delete_queue(name).await
            }
            ObjectKey::Binding(binding) if outlasts_our_objects(binding) => {
                self.connect().await?.unbind_exchange(binding).await
            }
            ObjectKey::Binding(_) => Ok(()),
            _ => {
                self.api
                    .delete(&path(self.address.vhost(), object)?, 1)
                    .await
            }
        }
    }

    async fn connect(&mut self) -> Result<&Connection> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(self.address).await?,
        };
        Ok(self.connection.insert(connection))
    }
}

/// A binding goes with the exchange or queue at either end, unless both are the broker's own.
fn outlasts_our_objects(binding: &BindingKey) -> bool {
    binding.destination_type == Destination::Exchange
        && names::is_reserved(&binding.source)
        && names::is_reserved(&binding.destination)
}
