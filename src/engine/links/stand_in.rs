//! Gives up on a link, and keeps its source side, so that a probe which comes there is seen.

use super::{
    Position, StageLinks,
    link::{Intake, LinkIndex},
    watch::{self, VhostQueue},
};
use crate::{
    broker::{
        api::Refusal,
        links::{LinkId, ListedExchange, OWN_PREFIX},
    },
    rabbitmq::exchange_types::ExchangeKind,
    topology::{Binding, Topology},
};
use anyhow::Result;

/// The argument by which federation notes where a binding comes from.
const BOUND_FROM: &str = "x-bound-from";

impl StageLinks<'_> {
    /// Notes the `trouble` of a link that should run. A shovel is removed, since it would try again.
    /// A federation link stays, since its upstream may serve others.
    pub(super) async fn give_up(&mut self, link: LinkIndex, trouble: String) -> Result<()> {
        let Some(course) = self.plan.links[link].running() else {
            return Ok(());
        };
        if matches!(course.id, LinkId::Shovel { .. }) {
            self.clear_parameter(course.parameter).await?;
        }
        let own = &mut self.plan.links[link];
        self.session.warn(format!("{} {trouble}", own.title));
        own.trouble = Some(trouble);
        // The queue of such a shovel is gone while it restarts, and so is the trace of what it missed.
        let has_left_a_gap = matches!(own.intake, Intake::Exchange { .. })
            && own.copy_queue.is_none()
            && self.traffic.has_probes;
        own.is_unwatched |= has_left_a_gap;
        self.stand_in_for(link).await
    }

    /// Ends a link that would go on for ever, and with it any other link of the same upstream.
    pub(super) async fn cut(&mut self, link: LinkIndex, trouble: String) -> Result<()> {
        let Some(course) = self.plan.links[link].running() else {
            return Ok(());
        };
        let parameter = course.parameter;
        self.clear_parameter(parameter).await?;
        self.give_up(link, trouble).await?;
        for other in self.links_of_parameter(parameter) {
            let trouble = format!("was stopped with {}", self.plan.links[link].title);
            self.give_up(other, trouble).await?;
        }
        Ok(())
    }

    async fn clear_parameter(&mut self, position: usize) -> Result<()> {
        let parameter = &mut self.plan.parameters[position];
        if std::mem::take(&mut parameter.is_set) {
            self.sandboxes[parameter.vhost]
                .clear(&parameter.value)
                .await?;
        }
        Ok(())
    }

    /// Takes from then on what the link would take.
    pub(super) async fn stand_in_for(&mut self, link: LinkIndex) -> Result<()> {
        let own = &self.plan.links[link];
        let vhost = own.source;
        let mut objects = Topology::default();
        let name = match &own.intake {
            Intake::Queue(name) => name.clone(),
            // The observer reads a stream, whoever else does.
            Intake::Stream(_) => return Ok(()),
            _ if own.copy_queue.is_some() => return Ok(()),
            Intake::Exchange { .. } | Intake::Federation { .. } => {
                objects.bindings = self.bindings_of(link).await?;
                self.plan.links[link].copy_queue = Some(copy_queue(link));
                copy_queue(link)
            }
            Intake::Unknown => {
                self.plan.links[link].is_unwatched = true;
                return Ok(());
            }
        };
        objects.queues.push(watch::classic_queue(&name));
        match self.sandboxes[vhost].add(&objects).await {
            Err(error) if Refusal::status(&error) == Some(400) => {
                self.plan.links[link].is_unwatched = true;
                Ok(())
            }
            Err(error) => Err(error),
            Ok(()) => self.watch.add(VhostQueue { vhost, name }).await,
        }
    }

    /// The bindings that the link makes in its source vhost, but to its copy queue.
    async fn bindings_of(&self, link: LinkIndex) -> Result<Vec<Binding>> {
        let own = &self.plan.links[link];
        let queue = copy_queue(link);
        let mut bindings = Vec::new();
        match &own.intake {
            Intake::Exchange { name, key } => bindings.push(watch::binding(name, &queue, key)),
            Intake::Federation {
                upstream_exchange,
                downstream,
                exchange,
            } => {
                let listed = self.sandboxes[*downstream].bindings().await?;
                for theirs in listed.into_iter().filter(|own| own.source == *exchange) {
                    let mut binding =
                        watch::binding(upstream_exchange, &queue, &theirs.routing_key);
                    binding.arguments = theirs.arguments;
                    binding.arguments.remove(BOUND_FROM);
                    bindings.push(binding);
                }
            }
            _ => {}
        }
        let exchanges = self.sandboxes[own.source].exchanges().await?;
        bindings.retain(|binding| find_bindable(&exchanges, &binding.source).is_some());
        Ok(bindings)
    }

    /// Gives each shovel from an exchange a copy queue from the start, as part of the `objects` for
    /// its vhost. An exchange that picks among its bindings gets none, as that would change its pick.
    pub(super) async fn add_copy_queues(
        &mut self,
        objects: &mut [Topology],
    ) -> Result<Vec<VhostQueue>> {
        let mut added = Vec::new();
        for (vhost, objects) in objects.iter_mut().enumerate() {
            let shovels = self.shovels_from_exchanges(vhost);
            if shovels.is_empty() {
                continue;
            }
            let exchanges = self.sandboxes[vhost].exchanges().await?;
            for link in shovels {
                let own = &mut self.plan.links[link];
                if let Intake::Exchange { name, key } = &own.intake
                    && find_bindable(&exchanges, name).is_some_and(copies_to_every_match)
                {
                    let queue = copy_queue(link);
                    objects.queues.push(watch::classic_queue(&queue));
                    objects.bindings.push(watch::binding(name, &queue, key));
                    own.copy_queue = Some(queue.clone());
                    added.push(VhostQueue { vhost, name: queue });
                }
            }
        }
        Ok(added)
    }

    fn shovels_from_exchanges(&self, vhost: Position) -> Vec<LinkIndex> {
        let mut links = self.plan.running();
        links.retain(|&link| {
            let link = &self.plan.links[link];
            link.source == vhost && matches!(link.intake, Intake::Exchange { .. })
        });
        links
    }
}

fn copy_queue(link: LinkIndex) -> String {
    format!("{OWN_PREFIX}{link}")
}

/// Nothing can be bound to the default exchange.
fn find_bindable<'e>(exchanges: &'e [ListedExchange], name: &str) -> Option<&'e ListedExchange> {
    let mut exchanges = exchanges.iter();
    exchanges.find(|exchange| exchange.name == name && !name.is_empty())
}

fn copies_to_every_match(exchange: &ListedExchange) -> bool {
    !matches!(
        ExchangeKind::of_type(&exchange.kind),
        ExchangeKind::OneOf | ExchangeKind::Plugin
    )
}
