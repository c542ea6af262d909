//! Which of the common options apply to which command.
//!
//! Every command takes all of them, so that a script may pass the same ones to each. A command's
//! help shows only those that it uses, and says what they mean for it.

use clap::{Arg, Command};

const SOURCES: &[&str] = &["vhost", "broker", "vars", "rabbitmq"];
/// A topology can be the address of a management API, so its readers use these too.
const NETWORK: &[&str] = &["timeout", "ca_cert", "client_cert", "client_key"];
const OWN_BROKER: &[&str] = &["url", "api_url"];
const FORMAT: &[&str] = &["format"];
const ARTIFACTS: &[&str] = &["artifacts"];
const SERIES: &[&str] = &["rabbitmq"];
const VHOST: &[&str] = &["vhost"];

/// The ids of the common options that a command uses, in groups. `path` is as it is typed.
fn used_by(path: &str) -> &'static [&'static [&'static str]] {
    match path {
        "init" | "explain" | "graph" | "lint" | "record" => &[FORMAT, SOURCES, NETWORK],
        "export" => &[SOURCES, NETWORK],
        "check" | "diff" => &[FORMAT, ARTIFACTS, SOURCES, NETWORK, OWN_BROKER],
        "audit" => &[FORMAT, VHOST, SERIES, NETWORK],
        "drill" => &[FORMAT, ARTIFACTS, SERIES, NETWORK, OWN_BROKER],
        "matrix" => &[FORMAT, ARTIFACTS, VHOST, SERIES, NETWORK, OWN_BROKER],
        "env" | "reset" | "setup" | "publish" | "republish" | "inspect" | "drain" => {
            &[ARTIFACTS, VHOST, SERIES, NETWORK, OWN_BROKER]
        }
        "archive" => &[FORMAT, ARTIFACTS],
        "verify" | "sign" | "broker down" | "broker status" => &[FORMAT],
        "broker install" | "broker up" => &[FORMAT, SERIES],
        "broker sweep" => &[FORMAT, NETWORK, OWN_BROKER],
        _ => &[],
    }
}

/// The help of a common option, for a command in which it means something of its own.
fn own_help(path: &str, option: &str) -> Option<&'static str> {
    let help = match (path, option) {
        ("lint" | "audit" | "check" | "diff", "format") => "How to print the result",
        ("record", "vhost") => {
            "The vhost in the address that the command gets [default: that of --definitions, or /]"
        }
        ("record", "timeout") => {
            "How long to wait for each answer, and for what the command leaves running"
        }
        ("lint" | "audit" | "init" | "graph" | "export" | "diff", "vhost") => {
            "The only vhost to read [default: all]"
        }
        ("check" | "explain", "vhost") => "The vhost in which to publish",
        (_, "vhost") => "The lab's vhost [default: routeproof-lab]",
        ("broker install" | "broker up" | "record", "rabbitmq") => {
            "The RabbitMQ series [default: 4.1]"
        }
        _ => return None,
    };
    Some(help)
}

/// Hides each common option from the help of the commands that do not use it.
pub fn hide_unused_options(mut command: Command) -> Command {
    // This gives each command its own copy of the common options.
    command.build();
    hide_in(command, "")
}

fn hide_in(command: Command, path: &str) -> Command {
    let used = used_by(path).concat();
    let adapt = |option: Arg| {
        let id = option.get_id().as_str();
        if !option.is_global_set() {
            option
        } else if !used.contains(&id) {
            option.hide(true)
        } else if let Some(help) = own_help(path, id) {
            option.help(help)
        } else {
            option
        }
    };
    command.mut_args(adapt).mut_subcommands(|inner| {
        let inner_path = format!("{path} {}", inner.get_name());
        hide_in(inner, inner_path.trim_start())
    })
}
