//! A real TLS listener with a private CA that demands client certificates.

use crate::support::*;

const CERTIFICATES: &str = r#"
issue() {
  openssl req -newkey rsa:2048 -nodes -keyout "$1.key" -subj "/CN=$2" |
    openssl x509 -req -CA ca.pem -CAkey ca.key -CAcreateserial -days 2 -out "$1.pem" -extfile <(echo subjectAltName=DNS:localhost)
}
for ca in ca other; do openssl req -x509 -newkey rsa:2048 -nodes -keyout $ca.key -out $ca.pem -subj /CN=$ca -days 2; done
issue server localhost
issue client admin
"#;

#[test]
fn amqps_and_https_work_with_a_private_ca_and_client_certificates() {
    let dir = Dir::new().holding("tests/data/shop");
    dir.shell(CERTIFICATES).exits(0);
    let (amqps, https, folder) = (free_port(), free_port(), dir.path("").display().to_string());
    let options = ["ssl_options", "management.ssl"].map(|prefix| {
        let files = format!("{prefix}.cacertfile = {folder}ca.pem\n{prefix}.certfile = {folder}server.pem\n{prefix}.keyfile = {folder}server.key");
        format!("{files}\n{prefix}.verify = verify_peer\n{prefix}.fail_if_no_peer_cert = true\n")
    });
    let listeners = format!(
        "listeners.ssl.1 = 127.0.0.1:{amqps}\nmanagement.ssl.ip = 127.0.0.1\nmanagement.ssl.port = {https}"
    );
    let mechanisms = "auth_mechanisms.1 = PLAIN\nauth_mechanisms.2 = EXTERNAL\nssl_cert_login_from = common_name";
    let node = OwnNode::start(
        &format!("{listeners}\n{mechanisms}\n{}", options.concat()),
        None,
    );
    let login = "admin:test-only-password";
    let (url, api_url) = (
        format!("amqps://{login}@localhost:{amqps}"),
        format!("https://{login}@localhost:{https}"),
    );
    // These two variables stand for an image without CA certificates.
    let dir = dir
        .with("SSL_CERT_FILE", "/nowhere")
        .with("SSL_CERT_DIR", "/nowhere");
    let dir = dir
        .with("ROUTEPROOF_URL", &url)
        .with("ROUTEPROOF_API_URL", &api_url);
    let (identity, trust) = (
        "--client-cert client.pem --client-key client.key",
        "--ca-cert ca.pem",
    );
    for command in [
        "check",
        "matrix",
        "drill lost-confirm",
        &format!("lint {api_url}"),
    ] {
        dir.run(&format!("{command} {trust} {identity}"))
            .exits(0)
            .hides("not checked");
    }
    dir.run(&format!(
        "check {trust} {identity} --url amqps://localhost:{amqps}?auth_mechanism=external"
    ))
    .exits(0);
    dir.run(&format!(
        "check --url {} --api-url {}",
        node.server.url, node.server.api_url
    ))
    .exits(0);

    // `check` meets the API's certificate first, and `matrix` the AMQP listener's.
    for command in ["check", "matrix"] {
        dir.run(&format!("{command} {identity}"))
            .exits(25)
            .says("certificate is not trusted");
        dir.run(&format!("{command} {identity} --ca-cert other.pem"))
            .exits(25)
            .says("certificate is not trusted");
        dir.run(&format!("{command} {trust}"))
            .exits(25)
            .says("--client-cert");
    }
    dir.run(&format!(
        "matrix {trust} {identity} --url {}",
        url.replace("localhost", "127.0.0.1")
    ))
    .exits(25)
    .says("not trusted");
    dir.run("check --ca-cert base.json")
        .exits(2)
        .says("no certificate");
    dir.run("check --client-cert client.pem --client-key other.key")
        .exits(2);
}
