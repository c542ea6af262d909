//! routeproof proves where RabbitMQ messages go. `docs/design.md` is the map of this source.

mod cli;
#[cfg(test)]
mod damage;
mod diagnostic;
mod exit;
mod plan;
mod series;
mod text;
mod topology;

fn main() -> std::process::ExitCode {
    cli::main().code().into()
}
