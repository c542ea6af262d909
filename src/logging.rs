//! Debug logging to stderr, which `ROUTEPROOF_LOG` turns on.
//!
//! Only routeproof's own events are ever written. Those of its libraries can hold the frames of a
//! login, request headers and message bodies, so no value of the variable turns them on.

use crate::{error, progress::say, text::without_logins};
use anyhow::Result;
use std::io;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};

const VARIABLE: &str = "ROUTEPROOF_LOG";

/// Does nothing unless the variable names a level, such as `debug`.
pub fn start() -> Result<()> {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(());
    };
    let level: LevelFilter = value.to_string_lossy().parse().map_err(|_| {
        error::bad_input(format!(
            "{VARIABLE} must be one of off, error, warn, info, debug and trace"
        ))
    })?;
    let subscriber = tracing_subscriber::registry()
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
        .with(fmt::layer().with_writer(|| EventWriter));
    Ok(tracing::subscriber::set_global_default(subscriber)?)
}

/// Writes each event as one line, with users' names as text and without any login in an address.
struct EventWriter;

impl io::Write for EventWriter {
    /// The subscriber formats an event in full, and writes it in one call.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(event)
            .trim_end()
            .replace('\n', "\\n");
        say(&without_logins(&line));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
