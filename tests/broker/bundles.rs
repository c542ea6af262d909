//! `verify` and `sign`.

use crate::support::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::{fs, path::Path};

/// A bundle of each format version, as it was sealed. These are never regenerated.
const FROZEN: [&str; 1] = ["format-1"];

fn frozen(name: &str) -> Dir {
    let dir = Dir::new();
    copy_files(
        &Path::new(ROOT).join("tests/data/bundles").join(name),
        &dir.path("run"),
    );
    dir
}

#[test]
fn a_bundle_of_every_format_version_still_opens() {
    for name in FROZEN {
        let found = frozen(name)
            .run("verify run --require-pass --format json")
            .exits(26)
            .json();
        assert_eq!(
            json!([found["intact"], found["verdict"]]),
            json!([true, "fail"])
        );
    }
}

#[test]
fn a_bundle_says_what_ran_and_every_damage_to_every_file_is_found() {
    let dir = Dir::shop();
    let commit = "git init -q . && git add *.* && git -c user.name=t -c user.email=t@example.com commit -qm t && git rev-parse HEAD";
    let commit = dir.shell(commit).exits(0).stdout;
    let digest = dir.run("check --format json").exits(0).json()["digest"]
        .as_str()
        .unwrap()
        .to_owned();
    let run = dir.run_folder();
    let manifest: Value = serde_json::from_str(&dir.read(&format!("{run}/manifest.json"))).unwrap();
    assert_eq!(
        manifest["inputs"],
        json!({"git_commit": commit.trim(), "modified": false})
    );
    assert_eq!(
        json!([manifest["verdict"], manifest["broker"]["rabbitmq_version"]]),
        json!(["pass", SHARED.version])
    );
    let verify = || dir.run(&format!("verify {run}"));
    dir.run(&format!("verify {run} --require-pass --digest {digest}"))
        .exits(0)
        .says("intact")
        .says("Verdict: pass");
    dir.run(&format!("verify {run} --digest {}", "0".repeat(64)))
        .exits(27);

    let files: Vec<_> = manifest["files"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .chain(["manifest.json"])
        .collect();
    assert_eq!(files.len(), 12, "{files:?}");
    for name in files {
        let path = format!("{run}/{name}");
        let whole = dir.read(&path);
        let mut lines: Vec<_> = whole.split_inclusive('\n').collect();
        let without_last_line = lines[..lines.len() - 1].concat();
        lines.swap(1, 2);
        for damaged in [
            whole.replacen("ing", "ong", 1),
            lines.concat(),
            without_last_line,
            whole[..whole.len() / 2].into(),
            whole.clone() + "\n",
        ] {
            assert_ne!(damaged, whole);
            dir.write(&path, damaged);
            verify().exits(27).says(name).says("NOT INTACT");
        }
        fs::remove_file(dir.path(&path)).unwrap();
        verify().exits(27).says(name);
        dir.write(&path, whole);
    }
    verify().exits(0);
    dir.write(&format!("{run}/extra.txt"), "");
    verify().exits(27).says("extra.txt: not listed");
}

#[test]
fn a_forged_verdict_and_a_newer_format_are_refused() {
    let dir = frozen("format-1");
    let whole = dir.read("run/manifest.json");
    let own = serde_json::from_str::<Value>(&whole).unwrap()["manifest_sha256"]
        .as_str()
        .unwrap()
        .to_owned();
    let forged = whole
        .replace(&own, &"0".repeat(64))
        .replace(r#""fail""#, r#""pass""#)
        .replace(r#"code": 26"#, r#"code": 0"#);
    let digest: String = Sha256::digest(&forged)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    dir.write(
        "run/manifest.json",
        forged.replace(&"0".repeat(64), &digest),
    );
    dir.run("verify run")
        .exits(27)
        .says("the history supports fail");
    dir.write(
        "run/manifest.json",
        whole.replace(r#""format_version": 1"#, r#""format_version": 99"#),
    );
    dir.run("verify run").exits(27).says("upgrade routeproof");
}

#[test]
fn both_owners_must_sign_each_with_their_own_key_and_role() {
    let keys = r#"for key in producer topology stranger; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        for role in producer topology; do echo "$role@example.com namespaces=\"routeproof-$role\" $(cat $role.pub)"; done > signers"#;
    let signed = |producer: &str, topology: &str| {
        let dir = frozen("format-1");
        dir.shell(keys).exits(0);
        dir.run(&format!("sign run --role producer --key {producer}"))
            .exits(0);
        dir.run("verify run --allowed-signers signers")
            .exits(27)
            .says("the topology owner has not signed");
        dir.run(&format!("sign run --role topology --key {topology}"))
            .exits(0);
        dir
    };
    let (dir, verify) = (
        signed("producer", "topology"),
        "verify run --allowed-signers signers --format json",
    );
    assert_eq!(
        dir.run(verify).exits(0).json()["signatures"][1]["signer"],
        "topology@example.com"
    );
    let as_on_windows = format!("\u{feff}{}", dir.read("signers").replace('\n', "\r\n"));
    fs::write(
        dir.path("signers"),
        as_on_windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    assert_eq!(
        dir.run(verify).exits(0).json()["signatures"][0]["signer"],
        "producer@example.com"
    );
    dir.run("sign run --role topology --key stranger")
        .exits(2)
        .says("never overwritten");
    dir.shell("cp run/manifest.producer.sig run/manifest.topology.sig")
        .exits(0);
    dir.run(verify).exits(27).says("not a topology signature");
    signed("producer", "stranger")
        .run(verify)
        .exits(27)
        .says("does not allow");
    signed("topology", "producer")
        .run(verify)
        .exits(27)
        .says("does not allow");

    let dir = frozen("format-1");
    dir.shell(keys).exits(0);
    dir.write("run/report.html", "all is well");
    dir.run("sign run --role producer --key producer").exits(27);
}
