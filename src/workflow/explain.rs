//! The use case of `explain`: predicts where one message goes.

use super::inputs::{TopologyReader, series_to_predict};
use crate::{
    analysis::{explain::explain_publish, lint::import_refusals},
    contract::Message,
    exit::Status,
    model::{
        Model,
        links::{LinkPlan, NetworkModel, Scope},
    },
    progress::say,
    rabbitmq::Series,
    report::{self, explain::RouteView},
};
use anyhow::Result;

pub struct Request {
    /// The TOPOLOGY arguments. With none it is `routes.toml`.
    pub topology: Vec<String>,
    pub series: Option<Series>,
    pub message: Message,
}

pub struct Answer {
    pub view: RouteView,
    /// A hold if the route is unpredictable. Nothing is expected of it, so it cannot fail.
    pub status: Status,
}

pub async fn run(request: Request, reader: &TopologyReader) -> Result<Answer> {
    let opened = reader.open(&request.topology).await?;
    let series = series_to_predict(opened.series(request.series));
    let definitions = &opened.definitions;
    let start = definitions.choose_one(opened.vhost.as_deref())?;
    let plan = LinkPlan::new(definitions, series);
    let network = &NetworkModel::new(&plan);
    if plan.touches(start) {
        warn_if_the_import_fails(&Model::new(&definitions.vhosts[start], series));
    } else {
        warn_if_the_import_fails(network.model(start));
    }
    if definitions.vhosts[start].links.are_unread {
        say("warning: the shovels and upstreams could not be read, so no link is followed");
    }

    let explained = explain_publish(Scope::Network { network, start }, &request.message);
    let status = match explained.outcome {
        Some(_) => Status::Pass,
        None => Status::Hold,
    };
    let view = RouteView {
        series,
        message: request.message,
        explained,
    };
    Ok(Answer { view, status })
}

fn warn_if_the_import_fails(model: &Model) {
    if let Some(refusal) = import_refusals(model).first() {
        say(&format!(
            "warning: {}: {}; `routeproof lint` tells more",
            refusal.location,
            report::lint::message(refusal)
        ));
    }
}
