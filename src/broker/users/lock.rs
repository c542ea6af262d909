//! The lock by which runs that create users or links take turns on the node of `broker up`.
//!
//! Its holder writes down what it is about to create. The kernel releases the lock however a run
//! ends, so whoever gets the lock and finds such a list knows that a killed run has left it.

use super::{delete_users, existing_users};
use crate::{
    broker::{Broker, Kind, api::Api, node, vhost},
    error,
    progress::say,
    unix,
};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    path::PathBuf,
    time::{Duration, Instant},
};
use uuid::Uuid;

/// Both are in the node's folder.
const LOCK_FILE: &str = "users.lock";
const LIST_FILE: &str = "created.json";

const LOCK_DEADLINE: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A shorter wait for the lock is not worth a message.
const SILENT_WAIT: Duration = Duration::from_secs(2);

/// The size of a killed run's sandbox is not known. Its removal gets the time for this many objects.
const ASSUMED_OBJECTS: usize = 600;

/// What a run has created on the node, or is about to.
#[derive(Default, Serialize, Deserialize)]
pub struct Created {
    pub users: BTreeSet<String>,
    /// A link in one of these runs until its vhost is deleted.
    sandboxes: BTreeSet<String>,
}

/// It is released when it is dropped.
pub struct Lock {
    _file: File,
    list_path: PathBuf,
}

impl Created {
    /// A vhost that the user lent has another name than a sandbox's, and is never deleted.
    pub fn add_sandbox(&mut self, name: &str) {
        let id = name.strip_prefix(&format!("{}-", vhost::SANDBOX_TAG));
        if id.is_some_and(|id| Uuid::try_parse(id).is_ok()) {
            self.sandboxes.insert(name.to_owned());
        }
    }
}

impl Lock {
    /// Takes the lock, and removes what a killed run has left.
    pub async fn wait_for(api: &Api) -> Result<Lock> {
        let started = Instant::now();
        let mut has_said_so = false;
        loop {
            if let Some(lock) = Lock::take_if_free()? {
                lock.remove_leftovers(api).await?;
                return Ok(lock);
            }
            if started.elapsed() > LOCK_DEADLINE {
                return Err(error::setup(format!(
                    "other runs have had users or links on the node of `broker up` \
                     for {LOCK_DEADLINE:?}, and runs with these take turns"
                )));
            }
            if started.elapsed() > SILENT_WAIT && !has_said_so {
                say("waiting for another run that has users or links on the node of `broker up`");
                has_said_so = true;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    fn take_if_free() -> Result<Option<Lock>> {
        let folder = node::kept_folder()?;
        let path = folder.join(LOCK_FILE);
        let failed = || format!("cannot lock {}", path.display());
        let opened = File::options().append(true).create(true).open(&path);
        let file = opened.with_context(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock {
                _file: file,
                list_path: folder.join(LIST_FILE),
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(failed),
        }
    }

    /// The lock, if `broker` is the node of `broker up` and a killed run has left something there.
    fn take_if_abandoned(broker: &Broker) -> Result<Option<Lock>> {
        if broker.kind != Kind::Kept || !node::kept_folder()?.join(LIST_FILE).exists() {
            return Ok(None);
        }
        Lock::take_if_free()
    }

    /// The list is replaced in one step, so that a kill never leaves half of it.
    pub fn note(&self, created: &Created) -> Result<()> {
        let failed = || format!("cannot write {}", self.list_path.display());
        let draft = self.list_path.with_extension("new");
        let _ = fs::remove_file(&draft);
        unix::write_private(&draft, &serde_json::to_string(created)?).with_context(failed)?;
        fs::rename(&draft, &self.list_path).with_context(failed)
    }

    pub fn forget_created(&self) -> Result<()> {
        if !self.list_path.exists() {
            return Ok(());
        }
        fs::remove_file(&self.list_path)
            .with_context(|| format!("cannot delete {}", self.list_path.display()))
    }

    fn noted(&self) -> Created {
        let json = fs::read(&self.list_path).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    async fn remove_leftovers(&self, api: &Api) -> Result<Vec<String>> {
        let left = self.noted();
        for sandbox in &left.sandboxes {
            vhost::delete(api, sandbox, ASSUMED_OBJECTS).await?;
        }
        let users = delete_users(api, &left).await?;
        self.forget_created()?;
        Ok(users)
    }
}

/// The users that a killed run has left on the node of `broker up`. Any other broker has none.
pub async fn find_leftovers(broker: &Broker) -> Result<Vec<String>> {
    match Lock::take_if_abandoned(broker)? {
        Some(lock) => existing_users(broker.api()?, &lock.noted()).await,
        None => Ok(Vec::new()),
    }
}

/// Deletes those users, and the sandboxes of their run with any links. It gives the users' names.
pub async fn remove_leftovers(broker: &Broker) -> Result<Vec<String>> {
    match Lock::take_if_abandoned(broker)? {
        Some(lock) => lock.remove_leftovers(broker.api()?).await,
        None => Ok(Vec::new()),
    }
}
