//! routeproof proves where RabbitMQ messages go. `docs/design.md` is the map of this source.

mod broker;
mod cli;
#[cfg(test)]
mod damage;
mod diagnostic;
mod engine;
mod evidence;
mod exit;
mod history;
mod judge;
mod model;
mod plan;
mod progress;
mod report;
mod series;
mod text;
mod topology;
mod unix;

/// With the system's allocator, time grows faster than the input once a large contract has fragmented the heap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main().code().into()
}
