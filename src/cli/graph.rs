//! `graph`: a picture of a topology, or of a part of it.

use super::{
    options::{Format, Options},
    output,
};
use crate::{
    exit::{Exit, Status},
    workflow::graph::{self, Drawing, Language, Request},
};
use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// Definitions JSON, Kubernetes YAML, Terraform, recordings, a folder of those, a contract, - for
    /// stdin, or the address of a management API. Several are merged [default: routes.toml]
    topology: Vec<String>,
    /// Draws only this exchange or queue, where its messages come from and where they go; may be repeated
    #[arg(long, value_name = "NAME")]
    around: Vec<String>,
    /// The language of the picture
    #[arg(long = "as", value_enum, default_value = "mermaid")]
    language: LanguageName,
}

// The values of `--as`. clap would show doc comments as help.
#[derive(Clone, Copy, ValueEnum)]
enum LanguageName {
    Mermaid,
    Dot,
    Svg,
}

pub async fn run(args: Args, options: &Options) -> Result<Exit> {
    let request = Request {
        topology: args.topology,
        series: options.rabbitmq,
        around: args.around,
        language: match args.language {
            LanguageName::Mermaid => Language::Mermaid,
            LanguageName::Dot => Language::Dot,
            LanguageName::Svg => Language::Svg,
        },
    };
    let Drawing { picture, text } = graph::run(request, &options.topology_reader()).await?;
    match options.format() {
        Format::Human => output::print(&text)?,
        Format::Markdown => output::print(&format!("```{}\n{text}```\n", args.language.as_str()))?,
        Format::Json => output::json(&json!({
            "as": args.language.as_str(),
            "picture": text,
            "nodes": picture.nodes.len(),
            "nodes_left_out": picture.nodes_left_out,
        }))?,
    }
    Ok(Status::Pass.into())
}

impl LanguageName {
    fn as_str(self) -> &'static str {
        match self {
            LanguageName::Mermaid => "mermaid",
            LanguageName::Dot => "dot",
            LanguageName::Svg => "svg",
        }
    }
}
