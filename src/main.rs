//! routeproof proves where RabbitMQ messages go. `docs/design.md` is the map of this source.

mod analysis;
mod broker;
mod cli;
mod contract;
#[cfg(test)]
mod damage;
mod engine;
mod error;
mod evidence;
mod exit;
mod glob;
mod history;
mod judge;
mod lab;
mod logging;
mod model;
mod progress;
mod rabbitmq;
mod report;
mod source;
mod text;
mod topology;
mod unix;
mod workflow;

/// With the system's allocator, time grows faster than the input once a large contract has
/// fragmented the heap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main().code().into()
}
