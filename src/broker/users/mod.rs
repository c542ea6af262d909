//! Creates a topology's users on a private node, with their permissions in sandboxes, and removes
//! them again.
//!
//! A user keeps its real name, so that the broker itself fills in `{username}` and checks
//! `user_id`. Users belong to the whole node, so runs on the node of `broker up` take turns.

mod lock;
mod permissions;

pub use lock::{find_leftovers, remove_leftovers};
pub use permissions::{production_vhost, unknown_rights};

use super::{
    Address, Broker, Kind,
    api::{Api, is_addressable, segment},
    vhost::SANDBOX_TAG,
};
use crate::{error, rabbitmq::permissions::IMPERSONATOR, text::shown, topology::Topology};
use anyhow::Result;
use lock::{Created, Lock};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap, HashSet},
};
use tokio::sync::Mutex;
use tracing::debug;
use uuid::Uuid;

/// The users that one run has created.
#[derive(Default)]
pub struct TestUsers {
    /// `None` until something is created, and again after its removal.
    on_node: Mutex<Option<OnNode>>,
    /// By the user's real name.
    logins: RefCell<HashMap<String, Login>>,
}

/// Who connects to one sandbox.
pub struct SandboxUsers<'a> {
    /// The vhost that the sandbox is a clone of.
    pub topology: &'a Topology,
    pub sandbox: &'a Address,
    /// Their real names.
    pub users: Vec<&'a str>,
}

/// A user on the node. It has no `Debug`, so that the password cannot be printed.
#[derive(Clone)]
pub struct Login {
    name: String,
    password: String,
    is_impersonator: bool,
}

struct OnNode {
    api: Api,
    /// `None` on a throwaway, which no other run uses.
    lock: Option<Lock>,
    created: Created,
    /// The users that the node had before. They are never touched.
    foreign_names: HashSet<String>,
}

/// A user as the API lists it.
#[derive(Deserialize)]
struct ListedUser {
    name: String,
    tags: Vec<String>,
}

impl TestUsers {
    /// Creates each user that does not exist yet, and gives it its permissions in each sandbox that
    /// it connects to. On the node of `broker up` this takes the lock, even if there is no user, and
    /// notes the sandboxes so that they are removed if the run is killed.
    pub async fn create(&self, broker: &Broker, sandboxes: &[SandboxUsers<'_>]) -> Result<()> {
        let mut on_node = self.on_node.lock().await;
        let node = match on_node.take() {
            Some(node) => on_node.insert(node),
            None => on_node.insert(OnNode::enter(broker).await?),
        };
        let new_logins = self.new_logins(node, sandboxes)?;
        for users in sandboxes {
            node.created.add_sandbox(users.sandbox.vhost());
        }
        let new_names = new_logins.values().map(|login| login.name.clone());
        node.created.users.extend(new_names);
        if let Some(lock) = &node.lock {
            lock.note(&node.created)?;
        }

        for (user, login) in new_logins {
            login.create(&node.api).await?;
            self.logins.borrow_mut().insert(user.to_owned(), login);
        }
        let logins = self.logins.borrow().clone();
        for users in sandboxes {
            permissions::grant(broker, users, &logins).await?;
        }
        Ok(())
    }

    /// One name is one user in all sandboxes, so that a `user_id` still fits after a link.
    fn new_logins<'a>(
        &self,
        node: &OnNode,
        sandboxes: &[SandboxUsers<'a>],
    ) -> Result<BTreeMap<&'a str, Login>> {
        let existing = self.logins.borrow();
        let mut new_logins = BTreeMap::new();
        for users in sandboxes {
            for &user in &users.users {
                let listed = users.topology.users.named(user);
                let is_impersonator = listed.is_some_and(|user| user.has_tag(IMPERSONATOR));
                let login: &Login = match existing.get(user) {
                    Some(login) => login,
                    None => new_logins.entry(user).or_insert_with(|| Login {
                        name: node.name_for(user),
                        password: Uuid::new_v4().simple().to_string(),
                        is_impersonator,
                    }),
                };
                if login.is_impersonator != is_impersonator {
                    return Err(error::no_answer(format!(
                        "user {} has the tag {IMPERSONATOR} on one broker and not on another, \
                         so one node cannot stand for both",
                        shown(user)
                    )));
                }
            }
        }
        Ok(new_logins)
    }

    /// `None` unless [`TestUsers::create`] has created the user with this real name.
    pub fn login(&self, user: &str) -> Option<Login> {
        self.logins.borrow().get(user).cloned()
    }

    /// `text` from the broker, which may quote a link's URI, without the password of any user.
    pub fn without_passwords(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for login in self.logins.borrow().values() {
            text = text.replace(&login.password, "***");
        }
        text
    }

    /// Deletes the users, and releases the lock. It gives a warning if they may be left.
    pub async fn remove(&self) -> Vec<String> {
        self.logins.borrow_mut().clear();
        let Some(node) = self.on_node.lock().await.take() else {
            return Vec::new();
        };
        match node.leave().await {
            Ok(()) => Vec::new(),
            Err(error) => vec![format!(
                "users may be left behind; `routeproof broker sweep` removes them: {error:#}"
            )],
        }
    }
}

impl OnNode {
    async fn enter(broker: &Broker) -> Result<OnNode> {
        let api = broker.api()?;
        let lock = match broker.kind {
            Kind::Named => {
                return Err(error::setup(
                    "users and links are created only on a private node, \
                     and never on a broker that you name",
                ));
            }
            Kind::Kept => Some(Lock::wait_for(api).await?),
            Kind::Throwaway => None,
        };
        let listed = list_users(api).await?;
        Ok(OnNode {
            api: api.clone(),
            lock,
            created: Created::default(),
            foreign_names: listed.into_iter().map(|user| user.name).collect(),
        })
    }

    /// The real name, or a new one if that is taken or unusable. A login over HTTP or MQTT ends a
    /// name at a colon.
    fn name_for(&self, user: &str) -> String {
        let is_usable = !user.is_empty()
            && is_addressable(user)
            && !user.contains(|letter: char| letter == ':' || letter.is_control());
        if is_usable && !self.foreign_names.contains(user) {
            return user.to_owned();
        }
        format!("routeproof-{}", Uuid::new_v4().simple())
    }

    async fn leave(self) -> Result<()> {
        delete_users(&self.api, &self.created).await?;
        match self.lock {
            Some(lock) => lock.forget_created(),
            None => Ok(()),
        }
    }
}

impl Login {
    /// Its name on the node.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn password(&self) -> &str {
        &self.password
    }

    /// The same listener and vhost as `address`, for this user.
    pub fn at(&self, address: &Address) -> Address {
        address.with_login(&self.name, &self.password)
    }

    /// Of the user's own tags, only `impersonator` has a bearing on a publish.
    async fn create(&self, api: &Api) -> Result<()> {
        debug!(user = self.name, "creating a user");
        let mut tags = vec![SANDBOX_TAG];
        if self.is_impersonator {
            tags.push(IMPERSONATOR);
        }
        let settings = json!({"password": self.password, "tags": tags.join(",")});
        let path = format!("users/{}", segment(&self.name));
        api.change(Method::PUT, &path, &settings, 0).await
    }
}

async fn list_users(api: &Api) -> Result<Vec<ListedUser>> {
    api.get("users?columns=name,tags").await
}

/// Those of the `created` users that exist. Each must also have our tag, since somebody may have
/// put a user of their own in its place.
async fn existing_users(api: &Api, created: &Created) -> Result<Vec<String>> {
    if created.users.is_empty() {
        return Ok(Vec::new());
    }
    let mut users = list_users(api).await?;
    users.retain(|user| {
        created.users.contains(&user.name) && user.tags.iter().any(|tag| tag == SANDBOX_TAG)
    });
    Ok(users.into_iter().map(|user| user.name).collect())
}

/// Gives the names of the users that it deleted. Their permissions go with them.
async fn delete_users(api: &Api, created: &Created) -> Result<Vec<String>> {
    let names = existing_users(api, created).await?;
    if !names.is_empty() {
        debug!(users = names.len(), "removing users");
        let request = json!({"users": names});
        api.change(Method::POST, "users/bulk-delete", &request, names.len())
            .await?;
    }
    Ok(names)
}
