//! A real TLS listener with a private CA that demands client certificates.

use crate::support::*;

/// Creates a CA with a server's and a client's certificate, and another CA that has issued neither.
const CREATE_CERTIFICATES: &str = r#"
issue() {
  openssl req -newkey rsa:2048 -nodes -keyout "$1.key" -subj "/CN=$2" |
    openssl x509 -req -CA ca.pem -CAkey ca.key -CAcreateserial -days 2 -out "$1.pem" \
      -extfile <(echo subjectAltName=DNS:localhost)
}
for ca in ca other; do
  openssl req -x509 -newkey rsa:2048 -nodes -keyout $ca.key -out $ca.pem -subj /CN=$ca -days 2
done
issue server localhost
issue client admin
"#;

const TRUST: &str = "--ca-cert ca.pem";
const IDENTITY: &str = "--client-cert client.pem --client-key client.key";

/// Starts a node that also listens for AMQPS and HTTPS, with the certificates in `workspace`.
fn start_tls_node(workspace: &Workspace, amqps_port: u16, https_port: u16) -> OwnNode {
    let mut configuration = format!(
        "listeners.ssl.1 = 127.0.0.1:{amqps_port}\n\
         management.ssl.ip = 127.0.0.1\n\
         management.ssl.port = {https_port}\n\
         auth_mechanisms.1 = PLAIN\n\
         auth_mechanisms.2 = EXTERNAL\n\
         ssl_cert_login_from = common_name\n"
    );
    for listener in ["ssl_options", "management.ssl"] {
        configuration += &format!(
            "{listener}.cacertfile = {}\n\
             {listener}.certfile = {}\n\
             {listener}.keyfile = {}\n\
             {listener}.verify = verify_peer\n\
             {listener}.fail_if_no_peer_cert = true\n",
            workspace.path("ca.pem").display(),
            workspace.path("server.pem").display(),
            workspace.path("server.key").display(),
        );
    }
    OwnNode::start(&configuration)
}

#[test]
fn amqps_and_https_work_with_a_private_ca_and_client_certificates() {
    let amqps_port = free_port();
    let https_port = free_port();
    let url = format!("amqps://{}@localhost:{amqps_port}", OwnNode::login());
    let api_url = format!("https://{}@localhost:{https_port}", OwnNode::login());
    let workspace = Workspace::shop_on(&Broker::new(&url, &api_url));
    workspace.shell(CREATE_CERTIFICATES).exits(0);
    let node = start_tls_node(&workspace, amqps_port, https_port);
    // These two variables stand for a container image without CA certificates.
    let workspace = workspace
        .with_env("SSL_CERT_FILE", "/nowhere")
        .with_env("SSL_CERT_DIR", "/nowhere");

    let lint = format!("lint {api_url}");
    for command in ["check", "matrix", "drill lost-confirm", &lint] {
        workspace
            .run(&format!("{command} {TRUST} {IDENTITY}"))
            .exits(0)
            .never_prints("not checked");
    }
    let login_by_certificate = format!("amqps://localhost:{amqps_port}?auth_mechanism=external");
    workspace
        .run(&format!(
            "check {TRUST} {IDENTITY} --url {login_by_certificate}"
        ))
        .exits(0);
    let plain = &node.broker;
    workspace
        .run(&format!(
            "check --url {} --api-url {}",
            plain.url, plain.api_url
        ))
        .exits(0);

    // `check` meets the API's certificate first, and `matrix` the AMQP listener's.
    for command in ["check", "matrix"] {
        let fails_with = |options: &str| workspace.run(&format!("{command} {options}")).exits(25);
        fails_with(IDENTITY).prints("certificate is not trusted");
        fails_with(&format!("{IDENTITY} --ca-cert other.pem")).prints("certificate is not trusted");
        fails_with(TRUST).prints("--client-cert");
    }
    let other_host_name = url.replace("localhost", "127.0.0.1");
    workspace
        .run(&format!(
            "matrix {TRUST} {IDENTITY} --url {other_host_name}"
        ))
        .exits(25)
        .prints("not trusted");
    workspace
        .run("check --ca-cert base.json")
        .exits(2)
        .prints("no certificate");
    workspace
        .run("check --client-cert client.pem --client-key other.key")
        .exits(2);
}
