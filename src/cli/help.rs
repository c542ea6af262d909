//! What the tool says about itself: the top-level help, completions, the man page and the schema.

use super::output;
use crate::{
    contract::keys,
    exit::{Exit, Status},
};
use anyhow::Result;
use clap::Command;

const JOBS: [(&str, &[&str]); 5] = [
    (
        "Test your topology",
        &[
            "init", "check", "explain", "graph", "lint", "diff", "record", "export", "audit",
        ],
    ),
    (
        "See what a confirm means",
        &[
            "matrix",
            "drill",
            "env",
            "reset",
            "publish",
            "republish",
            "inspect",
            "drain",
        ],
    ),
    ("Keep evidence", &["archive", "verify", "sign"]),
    ("Get a broker", &["broker"]),
    ("Set up your tools", &["schema", "completions", "man"]),
];

const CLOSING: &str = "\
Examples:
  routeproof lint definitions.json
  routeproof init definitions.json && routeproof check
  routeproof explain definitions.json --exchange orders --key order.eu.created
  routeproof diff --base main definitions.json

Exit codes:
   0  accepted, or the gate passed     23  interference: the result means nothing
   2  bad arguments or input           24  the broker closed the channel
  20  unroutable: returned             25  setup: no broker, rights or disk
  21  nacked                           26  violated: a case, lint, diff or drill
  22  unknown: hold                    27  evidence altered or incomplete";

/// Lists the commands by job, which clap cannot do.
pub fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let header = *styles.get_header();
    let literal = *styles.get_literal();
    let mut groups = String::new();
    for (job, names) in JOBS {
        groups += &format!("{header}{job}:{header:#}\n");
        for name in names {
            let about = command
                .find_subcommand(name)
                .and_then(Command::get_about)
                .map(ToString::to_string);
            groups += &format!(
                "  {literal}{name:<12}{literal:#} {}\n",
                about.unwrap_or_default()
            );
        }
        groups.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}\
         {header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template).after_help(CLOSING)
}

pub fn completions(shell: clap_complete::Shell, mut command: Command) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "routeproof", &mut script);
    print(&String::from_utf8(script)?)
}

pub fn schema() -> Result<Exit> {
    print(keys::SCHEMA)
}

/// One page, with a section for each command's own arguments.
pub fn man(command: Command) -> Result<Exit> {
    let mut opening = Vec::new();
    let top = clap_mangen::Man::new(command.clone().disable_help_subcommand(true));
    top.render_title(&mut opening)?;
    top.render_name_section(&mut opening)?;
    top.render_synopsis_section(&mut opening)?;
    top.render_options_section(&mut opening)?;

    let mut page = String::from_utf8(opening)?;
    page += ".SH COMMANDS\n";
    for subcommand in shown(&command) {
        let name = subcommand.get_name();
        let help = subcommand
            .clone()
            .bin_name(format!("routeproof {name}"))
            .term_width(72)
            .disable_help_flag(true)
            .render_help();
        page += &format!(".SS {name}\n{}", verbatim_roff(help.to_string().trim_end()));
    }
    page += &format!(".SH EXAMPLES AND EXIT CODES\n{}", verbatim_roff(CLOSING));
    print(&page)
}

/// A block that `man` shows as it is. `\&` keeps a line that starts with a dot from being a request.
fn verbatim_roff(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\e")
        .replace('-', "\\-")
        .replace('\n', "\n\\&");
    format!(".nf\n\\&{escaped}\n.fi\n")
}

fn print(text: &str) -> Result<Exit> {
    output::print(text)?;
    Ok(Status::Pass.into())
}

fn shown(command: &Command) -> impl Iterator<Item = &Command> {
    command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_listed_under_one_job() {
        let command = crate::cli::Cli::command();
        let mut defined: Vec<_> = super::shown(&command)
            .map(clap::Command::get_name)
            .collect();
        let mut listed: Vec<_> = super::JOBS
            .iter()
            .flat_map(|(_, names)| names.iter().copied())
            .collect();
        defined.sort_unstable();
        listed.sort_unstable();
        assert_eq!(defined, listed);
    }
}
