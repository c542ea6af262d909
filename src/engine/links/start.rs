//! Starts the links of a stage, waits until the broker says that they run, and stops them again.

use super::{
    ClonedVhost, Position, Scope, StageLinks,
    drain::Traffic,
    ends::Ends,
    federation,
    link::{Intake, LinkIndex, LinkPlan},
    shovels,
    watch::{self, VhostQueue, Watch},
};
use crate::{
    broker::{
        Broker,
        api::Refusal,
        links::{LinkId, LinkStatus},
    },
    engine::Session,
    progress::spinner,
    rabbitmq::names,
};
use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};
use tracing::debug;

/// The pause between two questions about links that are starting.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The longest reason of the broker that is passed on, in characters. It can hold a whole stack.
const MAX_REASON: usize = 400;

impl<'a> StageLinks<'a> {
    /// Works out the links of `vhosts`, which are the clones of `scope`. None is created yet.
    pub async fn plan(
        session: &'a Session<'a>,
        broker: &Broker,
        scope: &'a Scope<'a>,
        vhosts: &[ClonedVhost<'_>],
        cases: Vec<usize>,
    ) -> Result<StageLinks<'a>> {
        let ends = Ends {
            session,
            scope,
            vhosts,
        };
        let connecting = Watch::connect(vhosts, session.journal.marker()?);
        let (watch, ()) = tokio::try_join!(connecting, ends.create_users(broker))?;
        let mut plan = LinkPlan::default();
        shovels::add_to(&mut plan, &ends);
        federation::add_to(&mut plan, &ends).await?;
        plan.rule_out_shared_queues();
        Ok(StageLinks {
            session,
            scope,
            sandboxes: vhosts.iter().map(|vhost| vhost.sandbox.clone()).collect(),
            plan,
            cases,
            watch,
            traffic: Traffic::default(),
            timeout: broker.address.timeout,
        })
    }

    /// Afterwards each link either runs, or has its trouble noted and a stand-in.
    pub async fn start(&mut self, vhosts: &[ClonedVhost<'_>]) -> Result<()> {
        let _spinner = spinner("starting links");
        self.start_watching(vhosts).await?;
        // A change to a set restarts every federation link of the node, so sets come first.
        for set in &self.plan.upstream_sets {
            match self.sandboxes[set.vhost].set(&set.value).await {
                // The links of such a set do not appear, and are given up at the deadline.
                Err(error) if Refusal::status(&error) == Some(400) => self
                    .session
                    .warn(format!("RabbitMQ refuses a set of upstreams: {error:#}")),
                created => created?,
            }
        }
        let ruled_out: Vec<_> = (0..self.plan.links.len())
            .filter(|&link| self.plan.links[link].trouble.is_some())
            .collect();
        let mut waiting = self.plan.running();
        while !waiting.is_empty() {
            let wave = self.take_wave(&mut waiting);
            self.set_parameters(&wave).await?;
            self.await_running(&wave).await?;
            self.find_bound_queues(&wave).await?;
        }
        // These come last, since the stand-in for federation copies the bindings of other links.
        for link in ruled_out {
            self.stand_in_for(link).await?;
        }
        debug!(running = self.plan.running().len(), "started links");
        Ok(())
    }

    /// Removes the links. The broker would restart one whose other vhost is deleted first.
    pub async fn stop(&self) {
        let _spinner = spinner("stopping links");
        let set = self.plan.parameters.iter().filter(|own| own.is_set);
        let clearing = set.map(|parameter| self.sandboxes[parameter.vhost].clear(&parameter.value));
        // A link that this fails to remove goes with its vhost.
        let (_cleared, ()) = tokio::join!(join_all(clearing), self.watch.close());
    }

    async fn start_watching(&mut self, vhosts: &[ClonedVhost<'_>]) -> Result<()> {
        let shovels_declare_arguments = shovels::any_declares_arguments(self.scope.network);
        let mut objects = Vec::new();
        for (position, vhost) in vhosts.iter().enumerate() {
            // Dead-lettering leaves no record, so a dead letter shows only as its link takes it.
            let mut link_queues = Vec::new();
            if shovels_declare_arguments || watch::may_dead_letter(vhost.topology) {
                let links = self
                    .plan
                    .links
                    .iter()
                    .filter(|link| link.source == position);
                link_queues.extend(links.flat_map(|link| link.queues()));
            }
            objects.push(watch::objects_for_tracing(vhost.topology, &link_queues));
        }
        let mut watched = self.add_copy_queues(&mut objects).await?;
        let sandboxes = self.sandboxes.iter().zip(&objects);
        let adding = try_join_all(sandboxes.map(|(sandbox, objects)| sandbox.add(objects)));
        tokio::try_join!(adding, self.start_tracing())?;
        for vhost in 0..vhosts.len() {
            let name = watch::trace_queue();
            watched.push(VhostQueue { vhost, name });
        }
        for queue in watched {
            self.watch.add(queue).await?;
        }
        Ok(())
    }

    /// One vhost after another, or the node may lose a request.
    async fn start_tracing(&self) -> Result<()> {
        for (position, sandbox) in self.sandboxes.iter().enumerate() {
            sandbox.start_tracing(self.scope.topology(position)).await?;
        }
        Ok(())
    }

    /// The links that can start together. The queue of a shovel from an exchange is known only by
    /// its binding, so two with the same binding start one after the other.
    fn take_wave(&self, waiting: &mut Vec<LinkIndex>) -> Vec<LinkIndex> {
        let mut bindings = BTreeSet::new();
        let can_start = |link: &mut LinkIndex| {
            let link = &self.plan.links[*link];
            match &link.intake {
                Intake::Exchange { name, key } => bindings.insert((link.source, name, key)),
                _ => true,
            }
        };
        waiting.extract_if(.., can_start).collect()
    }

    async fn set_parameters(&mut self, links: &[LinkIndex]) -> Result<()> {
        let courses = links
            .iter()
            .filter_map(|&link| self.plan.links[link].running());
        let positions: BTreeSet<_> = courses.map(|course| course.parameter).collect();
        for &position in &positions {
            self.plan.parameters[position].is_set = true;
        }
        // Setting an upstream restarts the links of its namesakes in every vhost. Two such requests
        // at once can leave a link running twice, so namesakes are set one after another.
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for position in positions {
            let name = self.plan.parameters[position].value.name();
            by_name.entry(name).or_default().push(position);
        }
        let set_in_turn = async |namesakes: Vec<usize>| {
            let mut answers = Vec::new();
            for position in namesakes {
                let parameter = &self.plan.parameters[position];
                let answer = self.sandboxes[parameter.vhost].set(&parameter.value).await;
                answers.push((position, answer));
            }
            answers
        };
        let answers = join_all(by_name.into_values().map(&set_in_turn)).await;
        for (position, answer) in answers.into_iter().flatten() {
            let Err(error) = answer else {
                continue;
            };
            let Some(refusal) = Refusal::of(&error).filter(|refusal| refusal.status == 400) else {
                return Err(error.context("cannot create a link"));
            };
            let trouble = format!("is refused by RabbitMQ: {}", self.readable(&refusal.reason));
            for link in self.links_of_parameter(position) {
                self.give_up(link, trouble.clone()).await?;
            }
        }
        Ok(())
    }

    async fn await_running(&mut self, links: &[LinkIndex]) -> Result<()> {
        let mut starting = links.to_vec();
        let mut last_progress = Instant::now();
        loop {
            starting.retain(|&link| self.plan.links[link].running().is_some());
            let is_overdue = last_progress.elapsed() > self.timeout;
            let statuses = self.statuses(&starting).await?;
            for (link, status) in std::mem::take(&mut starting).into_iter().zip(statuses) {
                match status {
                    LinkStatus::Running => last_progress = Instant::now(),
                    LinkStatus::Failed(reason) => {
                        let trouble = format!("did not start: {}", self.readable(&reason));
                        self.give_up(link, trouble).await?;
                    }
                    LinkStatus::Starting if is_overdue => {
                        let trouble = format!(
                            "did not start within {:?}, and the broker gives no reason",
                            self.timeout
                        );
                        self.give_up(link, trouble).await?;
                    }
                    LinkStatus::Starting => starting.push(link),
                }
            }
            if starting.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// What the broker says of each of `links`, in their order.
    pub(super) async fn statuses(&self, links: &[LinkIndex]) -> Result<Vec<LinkStatus>> {
        let mut with_shovels = BTreeSet::new();
        let mut with_federation = BTreeSet::new();
        let mut wanted = Vec::new();
        for &link in links {
            let declared = self.declaration(link);
            match declared {
                Some((vhost, LinkId::Shovel { .. })) => with_shovels.insert(vhost),
                Some((vhost, LinkId::Federation { .. })) => with_federation.insert(vhost),
                None => false,
            };
            wanted.push(declared);
        }
        let shovels = with_shovels.iter().map(|&v| self.sandboxes[v].shovels());
        let federation = with_federation
            .iter()
            .map(|&vhost| self.sandboxes[vhost].federation_links());
        let (shovels, federation) =
            tokio::try_join!(try_join_all(shovels), try_join_all(federation))?;

        let mut statuses = vec![LinkStatus::Starting; links.len()];
        let vhosts = with_shovels.iter().chain(&with_federation);
        for (&vhost, listed) in vhosts.zip(shovels.iter().chain(&federation)) {
            for (id, status) in listed {
                if let Some(position) = wanted.iter().position(|own| *own == Some((vhost, id))) {
                    statuses[position] = status.clone();
                }
            }
        }
        Ok(statuses)
    }

    /// The sandbox that has the parameter of `link`, and the link's id there.
    fn declaration(&self, link: LinkIndex) -> Option<(Position, &LinkId)> {
        let course = self.plan.links[link].course.as_ref()?;
        Some((self.plan.parameters[course.parameter].vhost, &course.id))
    }

    pub(super) fn links_of_parameter(&self, parameter: usize) -> Vec<LinkIndex> {
        let mut links = self.plan.running();
        links.retain(|&link| {
            let course = self.plan.links[link].course.as_ref();
            course.is_some_and(|course| course.parameter == parameter)
        });
        links
    }

    /// Finds the queue that each shovel from an exchange has bound. It is a new one after a restart.
    pub(super) async fn find_bound_queues(&mut self, links: &[LinkIndex]) -> Result<()> {
        for vhost in 0..self.sandboxes.len() {
            let mut binding_here = links.to_vec();
            binding_here.retain(|&link| {
                let link = &self.plan.links[link];
                link.source == vhost && matches!(link.intake, Intake::Exchange { .. })
            });
            if binding_here.is_empty() {
                continue;
            }
            let mut bindings = self.sandboxes[vhost].bindings().await?;
            bindings.retain(|binding| names::is_server_named(&binding.destination));
            for link in binding_here {
                let is_claimed = |queue: &str| {
                    let mut others = self.plan.links.iter().enumerate();
                    others.any(|(other, own)| other != link && own.queues().contains(&queue))
                };
                let bound = bindings.iter().find(|binding| {
                    let intake = Intake::Exchange {
                        name: binding.source.clone(),
                        key: binding.routing_key.clone(),
                    };
                    intake == self.plan.links[link].intake && !is_claimed(&binding.destination)
                });
                if let Some(binding) = bound
                    && let Some(course) = &mut self.plan.links[link].course
                {
                    course.queue = Some(binding.destination.clone());
                }
            }
        }
        Ok(())
    }

    /// A reason of the broker on one line, with the user's names for the vhosts and no password.
    pub(super) fn readable(&self, reason: &str) -> String {
        let reason = self.session.users.without_passwords(reason);
        let mut reason = Vec::from_iter(reason.split_whitespace()).join(" ");
        for (sandbox, &vhost) in self.sandboxes.iter().zip(&self.scope.vhosts) {
            reason = reason.replace(sandbox.name(), self.scope.network.vhosts[vhost].name());
        }
        reason.chars().take(MAX_REASON).collect()
    }
}
