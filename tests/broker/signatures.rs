//! `sign`, and `verify --allowed-signers`.

use crate::support::*;
use std::fs;

/// Creates three SSH keys, and a `signers` file that allows each owner's key for its own role.
const CREATE_KEYS: &str = r#"
for key in producer topology stranger; do
  ssh-keygen -q -t ed25519 -N '' -f $key
done
for role in producer topology; do
  echo "$role@example.com namespaces=\"routeproof-$role\" $(cat $role.pub)"
done > signers
"#;

const VERIFY: &str = "verify run --allowed-signers signers --format json";

fn unsigned_bundle() -> Workspace {
    let workspace = Workspace::with_stored_bundle("format-1");
    workspace.shell(CREATE_KEYS).exits(0);
    workspace
}

fn bundle_signed_with(producer_key: &str, topology_key: &str) -> Workspace {
    let workspace = unsigned_bundle();
    workspace
        .run(&format!("sign run --role producer --key {producer_key}"))
        .exits(0);
    workspace
        .run("verify run --allowed-signers signers")
        .exits(27)
        .prints("the topology owner has not signed");
    workspace
        .run(&format!("sign run --role topology --key {topology_key}"))
        .exits(0);
    workspace
}

#[test]
fn both_owners_must_sign_each_with_their_own_key_and_role() {
    let report = bundle_signed_with("producer", "topology")
        .run(VERIFY)
        .exits(0)
        .json();
    assert_eq!(report["signatures"][1]["signer"], "topology@example.com");

    bundle_signed_with("producer", "stranger")
        .run(VERIFY)
        .exits(27)
        .prints("does not allow");
    bundle_signed_with("topology", "producer")
        .run(VERIFY)
        .exits(27)
        .prints("does not allow");
}

#[test]
fn a_signers_file_may_be_saved_on_windows() {
    let workspace = bundle_signed_with("producer", "topology");
    let with_bom_and_crlf = format!(
        "\u{feff}{}",
        workspace.read("signers").replace('\n', "\r\n")
    );
    let utf16: Vec<_> = with_bom_and_crlf
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    fs::write(workspace.path("signers"), utf16).unwrap();
    let report = workspace.run(VERIFY).exits(0).json();
    assert_eq!(report["signatures"][0]["signer"], "producer@example.com");
}

#[test]
fn a_signature_cannot_be_replaced_or_reused_for_the_other_role() {
    let workspace = bundle_signed_with("producer", "topology");
    workspace
        .run("sign run --role topology --key stranger")
        .exits(2)
        .prints("never overwritten");
    workspace
        .shell("cp run/manifest.producer.sig run/manifest.topology.sig")
        .exits(0);
    workspace
        .run(VERIFY)
        .exits(27)
        .prints("not a topology signature");
}

#[test]
fn a_damaged_bundle_is_not_signed() {
    let workspace = unsigned_bundle();
    workspace.write("run/report.html", "all is well");
    workspace
        .run("sign run --role producer --key producer")
        .exits(27);
}

#[test]
fn a_key_outside_its_time_is_refused_with_that_time() {
    let workspace = bundle_signed_with("producer", "topology");
    let signers = workspace.read("signers");
    let verify_with = |option: &str| {
        let limited = signers.replace("namespaces=", &format!("{option},namespaces="));
        workspace.write("signers", limited);
        workspace.run(VERIFY)
    };
    verify_with(r#"valid-before="20200131""#)
        .exits(27)
        .prints("has expired: signers has valid-before 2020-01-31");
    verify_with(r#"valid-after="29990131""#)
        .exits(27)
        .prints("is not valid yet");
    verify_with(r#"valid-before="29990131""#).exits(0);
}

#[test]
fn a_quoted_name_may_hold_a_space() {
    // With one key on both lines, `ssh-keygen` finds only the first name by itself.
    let workspace = bundle_signed_with("producer", "producer");
    let key = workspace.read("producer.pub");
    let line = |role: &str| format!(r#""{role} team" namespaces="routeproof-{role}" {key}"#);
    workspace.write("signers", line("producer") + &line("topology"));
    let report = workspace.run(VERIFY).exits(0).json();
    assert_eq!(report["signatures"][0]["signer"], "producer team");
    assert_eq!(report["signatures"][1]["signer"], "topology team");
}

/// `script` gives the command a terminal, on which the passphrase is typed once it is asked for.
#[cfg(target_os = "linux")]
#[test]
fn a_passphrase_is_asked_for_on_the_terminal_although_there_is_a_display() {
    let workspace = unsigned_bundle()
        .with_env("DISPLAY", "none")
        .with_env("SSH_ASKPASS", "/bin/false");
    let sign_on_a_terminal = r#"
        unset SSH_AUTH_SOCK SSH_ASKPASS_REQUIRE
        ssh-keygen -q -t ed25519 -N 'open sesame' -f locked
        type_when_asked() {
          until grep -qs -e 'Enter passphrase' -e 'Script done' screen; do sleep 0.1; done
          echo 'open sesame'
          until grep -qs 'Script done' screen; do sleep 0.1; done
        }
        type_when_asked | script -fec '"$ROUTEPROOF" sign run --role producer --key locked' screen"#;
    workspace.shell(sign_on_a_terminal).exits(0);
    workspace
        .run("verify run")
        .exits(0)
        .prints("Signed as producer");
}
