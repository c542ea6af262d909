//! Which of the common options apply to which command.
//!
//! Every command takes all of them, so that a script may pass the same ones to each. A command's
//! help shows only those that it uses.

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

/// Hides each common option from the help of the commands that do not use it.
pub fn hide_unused_options(mut command: Command) -> Command {
    // This gives each command its own copy of the common options.
    command.build();
    hide_in(command, "")
}

fn hide_in(command: Command, path: &str) -> Command {
    let used = used_by(path).concat();
    let hide_if_unused = |option: Arg| {
        let is_unused = option.is_global_set() && !used.contains(&option.get_id().as_str());
        if is_unused { option.hide(true) } else { option }
    };
    command.mut_args(hide_if_unused).mut_subcommands(|inner| {
        let inner_path = format!("{path} {}", inner.get_name());
        hide_in(inner, inner_path.trim_start())
    })
}
