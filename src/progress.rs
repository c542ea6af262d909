//! What goes to stderr: messages, and progress when that is a terminal.

use crate::text::{printable, without_workflow_commands};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use std::{io::Write, sync::LazyLock, time::Duration};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Tells the person at the terminal. If stderr is closed there is nobody to tell.
pub fn say(message: &str) {
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    let _ = BARS.suspend(|| {
        writeln!(
            std::io::stderr(),
            "{}",
            without_workflow_commands(&lines.join("\n"))
        )
    });
}

/// Gives a command to GitHub Actions. The caller has escaped the users' text in it.
pub fn workflow_command(command: &str) {
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{command}"));
}

/// A bar that vanishes when it is dropped.
pub fn bar(doing: &str, total: usize) -> ProgressBar {
    show(
        ProgressBar::new(total as u64),
        "{msg} {bar:30} {pos}/{len}",
        doing,
    )
}

/// A bar that counts bytes. It vanishes when it is dropped.
pub fn download_bar(bytes: u64) -> ProgressBar {
    let template = "{msg} {bar:30} {bytes}/{total_bytes}";
    show(ProgressBar::new(bytes), template, "downloading")
}

/// For work of unknown length. It vanishes when it is dropped.
pub fn spinner(doing: &str) -> ProgressBar {
    let spinner = show(
        ProgressBar::new_spinner(),
        "{spinner} {msg} {elapsed}",
        doing,
    );
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

fn show(bar: ProgressBar, template: &str, doing: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    BARS.add(
        bar.with_style(style)
            .with_message(doing.to_owned())
            .with_finish(ProgressFinish::AndClear),
    )
}
