//! Writes down which links ran in a stage, and how their URIs were rewritten.

use super::{StageLinks, link::RewrittenUri};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
struct Evidence<'a> {
    sandboxes: Vec<SandboxEntry<'a>>,
    links: Vec<LinkEntry<'a>>,
}

#[derive(Serialize)]
struct SandboxEntry<'a> {
    /// `None` for the broker of the contract's `definitions`.
    host: Option<&'a str>,
    vhost: &'a str,
    sandbox: &'a str,
}

#[derive(Serialize)]
struct LinkEntry<'a> {
    link: &'a str,
    /// Whether it ran from before the first probe until after the last.
    ran: bool,
    trouble: Option<&'a str>,
    /// A shovel's source comes first. It is empty for a link that was never created.
    uris: &'a [RewrittenUri],
}

impl StageLinks<'_> {
    /// Adds `links.STAGE.json` to the evidence.
    pub fn save(&self, stage_name: &str) -> Result<()> {
        let mut evidence = Evidence {
            sandboxes: Vec::new(),
            links: Vec::new(),
        };
        for (sandbox, &vhost) in self.sandboxes.iter().zip(&self.scope.vhosts) {
            let vhost = &self.scope.network.vhosts[vhost];
            evidence.sandboxes.push(SandboxEntry {
                host: vhost.host,
                vhost: vhost.name(),
                sandbox: sandbox.name(),
            });
        }
        for link in &self.plan.links {
            evidence.links.push(LinkEntry {
                link: &link.title,
                ran: link
                    .running()
                    .is_some_and(|course| course.connection.is_some()),
                trouble: link.trouble.as_deref(),
                uris: link.course.as_ref().map_or(&[], |course| &course.uris),
            });
        }
        let file_name = format!("links.{stage_name}.json");
        self.session.journal.attach(&file_name, |file| {
            serde_json::to_writer_pretty(&mut *file, &evidence)?;
            Ok(file.write_all(b"\n")?)
        })
    }
}
