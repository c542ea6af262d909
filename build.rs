//! Stamps the binary with the commit that it was built from, for evidence manifests.

use std::{fs, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::rustc-env=ROUTEPROOF_COMMIT={}",
        packaged().or_else(checked_out).unwrap_or_default()
    );
}

/// `cargo package` writes the commit into the crate.
fn packaged() -> Option<String> {
    let info = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    info.split('"')
        .skip_while(|part| *part != "sha1")
        .nth(2)
        .map(str::to_owned)
}

fn checked_out() -> Option<String> {
    let git = |arguments: &[&str]| {
        let output = Command::new("git")
            .args(arguments)
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
    };
    // A copy of the source inside somebody else's repository must not take that repository's commit.
    if !Path::new(".git").exists() {
        return None;
    }
    let log = git(&["rev-parse", "--git-path", "logs/HEAD"]).filter(|log| Path::new(log).exists());
    println!(
        "cargo::rerun-if-changed={}",
        log.as_deref().unwrap_or(".git")
    );
    git(&["rev-parse", "HEAD"])
}
