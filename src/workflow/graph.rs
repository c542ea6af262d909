//! The use case of `graph`: draws a topology, or the neighbourhood of some names in it.

use super::inputs::{TopologyReader, series_to_predict};
use crate::{
    analysis::picture::{Focus, Graph, Limit, NetworkView, Picture},
    error,
    model::links::{LinkPlan, NetworkModel},
    progress::say,
    rabbitmq::Series,
    report::picture::{MAX_MERMAID_BYTES, dot, left_out, mermaid, svg},
    text::{nearest, shown},
    topology::VhostId,
};
use anyhow::Result;

/// About as much as a reader can take in.
const NEIGHBOURHOOD: Limit = Limit {
    nodes: 40,
    edges: 120,
};

/// Mermaid refuses more than 500 edges, and a browser takes many seconds to lay out that many.
const WHOLE_IN_MERMAID: Limit = Limit {
    nodes: 200,
    edges: 400,
};

const WHOLE: Limit = Limit {
    nodes: 1000,
    edges: 2000,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Mermaid,
    Dot,
    Svg,
}

pub struct Request {
    /// The TOPOLOGY arguments. With none it is `routes.toml`.
    pub topology: Vec<String>,
    pub series: Option<Series>,
    /// Names of exchanges or queues. With none, the whole topology is drawn.
    pub around: Vec<String>,
    pub language: Language,
}

pub struct Drawing {
    pub picture: Picture,
    pub text: String,
}

pub async fn run(request: Request, reader: &TopologyReader) -> Result<Drawing> {
    let opened = reader.open(&request.topology).await?;
    let series = series_to_predict(opened.series(request.series));
    let definitions = &opened.definitions;
    let plan = LinkPlan::new(definitions, series);
    let mut vhosts = definitions.choose_all(opened.vhost.as_deref())?;
    if opened.vhost.is_none() {
        add_linked_vhosts(&plan, &mut vhosts);
    }
    let graph = Graph::of_network(NetworkView {
        network: &NetworkModel::new(&plan),
        vhosts: &vhosts,
        home: (vhosts.len() == 1).then(|| vhosts[0]),
    });

    let mut focus = Vec::new();
    for name in &request.around {
        focus.extend(named(&graph, name, &definitions.source)?);
    }
    let drawing = draw(&graph, &focus, request.language);
    if let Some(note) = left_out(&drawing.picture) {
        say(&format!(
            "warning: {note}; choose a part with --around NAME"
        ));
    }
    Ok(drawing)
}

/// Adds the vhosts at the ends of links, which may be on the brokers that `[hosts]` maps.
fn add_linked_vhosts(plan: &LinkPlan, vhosts: &mut Vec<VhostId>) {
    for link in &plan.links {
        vhosts.extend(link.from.vhost.iter().chain(&link.to.vhost));
    }
    vhosts.sort_unstable();
    vhosts.dedup();
}

/// The exchanges and queues of this name, in any vhost. There is at least one.
fn named(graph: &Graph, name: &str, source: &str) -> Result<Vec<Focus>> {
    let found: Vec<_> = graph
        .node_keys()
        .filter(|key| key.name == name)
        .map(Focus::on_node)
        .collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let mut message = format!("{source} has no exchange or queue named {}", shown(name));
    if let Some(similar) = similar_name(graph, name) {
        message += &format!("; did you mean {similar}?");
    }
    Err(error::bad_input(message))
}

/// The name of which `name` is a misspelling, or else the shortest of which it is a part.
fn similar_name<'g>(graph: &'g Graph, name: &str) -> Option<&'g str> {
    let names = || graph.node_keys().map(|key| key.name.as_str());
    let part = name.to_lowercase();
    nearest(name, names()).or_else(|| {
        names()
            .filter(|other| other.to_lowercase().contains(&part))
            .min_by_key(|other| other.len())
    })
}

fn draw(graph: &Graph, focus: &[Focus], language: Language) -> Drawing {
    let mut limit = match language {
        _ if !focus.is_empty() => NEIGHBOURHOOD,
        Language::Mermaid => WHOLE_IN_MERMAID,
        Language::Dot | Language::Svg => WHOLE,
    };
    loop {
        let picture = if focus.is_empty() {
            graph.whole(limit)
        } else {
            graph.around(focus, limit)
        };
        let text = match language {
            Language::Mermaid => mermaid(&picture),
            Language::Dot => dot(&picture),
            Language::Svg => svg(&picture),
        };
        if language != Language::Mermaid || text.len() <= MAX_MERMAID_BYTES {
            return Drawing { picture, text };
        }
        // The names are long, so fewer of them fit.
        limit = Limit {
            nodes: limit.nodes * 3 / 4,
            edges: limit.edges * 3 / 4,
        };
    }
}
