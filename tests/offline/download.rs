//! What `broker install` does when it has no conda tool, and the download goes wrong.
//! `scripts/test-release` has the download that succeeds.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use crate::support::*;
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc::{self, Receiver},
    thread,
};

/// A server on loopback that gives every request `answer`. It hands on the first line of each.
fn serve(answer: &'static str) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.first().cloned().unwrap_or_default());
            let _ = stream.write_all(answer.as_bytes());
        }
    });
    (address, requests)
}

/// 3.13 is no system's RabbitMQ, and `PATH` has no conda tool.
fn install(folder: &Folder, settings: &[(&str, &str)]) -> Finished {
    let home = folder.path("").display().to_string();
    let mut variables = vec![
        ("PATH", "/nowhere"),
        ("HOME", &home),
        ("ROUTEPROOF_HOME", &home),
    ];
    for name in [
        "ROUTEPROOF_CONDA_MIRROR",
        "MAMBA_CHANNEL_ALIAS",
        "CONDA_CHANNEL_ALIAS",
        "HTTP_PROXY",
        "http_proxy",
        "ALL_PROXY",
        "all_proxy",
        "NO_PROXY",
        "no_proxy",
    ] {
        variables.push((name, ""));
    }
    variables.extend(settings);
    let finished = folder.run_with_env("broker install --rabbitmq 3.13", &variables);
    let left = fs::read_dir(folder.path("brokers")).unwrap().flatten();
    assert_eq!(
        Vec::from_iter(left.map(|entry| entry.file_name())),
        ["install.lock"]
    );
    finished.exits(25).prints("apt-get install rabbitmq-server")
}

#[test]
fn a_package_that_is_not_the_pinned_one_leaves_nothing_behind() {
    for (answer, cause) in [
        (
            "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nother bytes",
            "its checksum is not",
        ),
        (
            "HTTP/1.1 200 OK\r\ncontent-length: 9000\r\n\r\ncut short",
            "cannot download",
        ),
        ("HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n", "404"),
    ] {
        let (mirror, _) = serve(answer);
        let with_login = mirror.replace("://", "://me:hunter2@");
        install(
            &Folder::empty(),
            &[("ROUTEPROOF_CONDA_MIRROR", &with_login)],
        )
        .prints(cause)
        .never_prints("hunter2");
    }
}

#[test]
fn condas_own_mirror_setting_is_obeyed() {
    let (server, requests) = serve("");
    let folder = Folder::empty();
    folder.write(
        ".condarc",
        format!("\u{feff}channel_alias: '{server}/mirror/' # ours\r\n"),
    );
    install(&folder, &[]);
    let request = requests.try_recv().unwrap();
    assert!(
        request.starts_with("GET /mirror/conda-forge/linux-64/"),
        "{request}"
    );
}

#[test]
fn a_proxy_is_asked_in_place_of_the_mirror() {
    let (mirror, to_mirror) = serve("");
    let (proxy, to_proxy) = serve("");
    install(
        &Folder::empty(),
        &[("ROUTEPROOF_CONDA_MIRROR", &mirror), ("HTTP_PROXY", &proxy)],
    );
    assert!(
        to_proxy
            .try_recv()
            .unwrap()
            .starts_with(&format!("GET {mirror}/"))
    );
    assert!(to_mirror.try_recv().is_err());
}
