//! Deletes the sandboxes that a run has created, and empties the one that it was lent.

use crate::broker::{Address, api::Api, import::Created, vhost};
use anyhow::Result;
use futures_util::future::join_all;
use std::cell::RefCell;
use tracing::debug;

/// What must be removed from brokers that outlast the run. It is kept apart from the work, which a
/// signal abandons.
#[derive(Default)]
pub struct Cleanup {
    pending: RefCell<Vec<Removal>>,
}

#[derive(Clone)]
struct Removal {
    api: Api,
    vhost: String,
    extent: Extent,
}

#[derive(Clone)]
pub(super) enum Extent {
    WholeVhost {
        object_count: usize,
    },
    /// These objects are deleted from a lent vhost, and the vhost stays.
    Objects {
        address: Box<Address>,
        created: Created,
    },
}

impl Cleanup {
    /// Deletes what was created, and gives a warning for each sandbox that may be left.
    pub async fn run(&self) -> Vec<String> {
        let removals = self.pending.borrow().clone();
        let remove = async |removal: &Removal| {
            let removed = removal.run().await;
            // It stays on the list until here, in case a signal abandons this very call.
            self.forget(&removal.vhost);
            removed.err().map(|error| removal.warning(&error))
        };
        let warnings = join_all(removals.iter().map(remove)).await;
        warnings.into_iter().flatten().collect()
    }

    pub(super) fn add(&self, api: &Api, vhost: &str, extent: Extent) {
        self.pending.borrow_mut().push(Removal {
            api: api.clone(),
            vhost: vhost.to_owned(),
            extent,
        });
    }

    /// It is false for a lent vhost, and on a throwaway node.
    pub(super) fn will_delete_vhost(&self, vhost: &str) -> bool {
        self.pending.borrow().iter().any(|removal| {
            removal.vhost == vhost && matches!(removal.extent, Extent::WholeVhost { .. })
        })
    }

    pub(super) fn forget(&self, vhost: &str) {
        let mut pending = self.pending.borrow_mut();
        pending.retain(|removal| removal.vhost != vhost);
    }
}

impl Removal {
    async fn run(&self) -> Result<()> {
        let Removal { api, vhost, extent } = self;
        match extent {
            Extent::WholeVhost { object_count } => {
                debug!(vhost, "removing the sandbox");
                vhost::delete(api, vhost, *object_count).await
            }
            Extent::Objects { address, created } => {
                debug!(vhost, "emptying the lent vhost");
                created.delete_all(api, address).await
            }
        }
    }

    fn warning(&self, error: &anyhow::Error) -> String {
        let remedy = match self.extent {
            Extent::WholeVhost { .. } => "`routeproof broker sweep` removes it",
            Extent::Objects { .. } => "empty it by hand",
        };
        let vhost = &self.vhost;
        format!("the sandbox {vhost} may be left behind; {remedy}: {error:#}")
    }
}
