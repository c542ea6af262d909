//! Links connect only to sandboxes, exist only on a private node, and are removed again.

use super::*;
use std::{io::ErrorKind, net::TcpListener};

const PASSWORD: &str = "hunter2-from-the-file";

/// A loopback port that stands for a user's other broker.
struct Listener(TcpListener);

impl Listener {
    fn new() -> Listener {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Listener(listener)
    }

    fn uri(&self, vhost: &str) -> String {
        let address = self.0.local_addr().unwrap();
        format!("amqp://mover:{PASSWORD}@{address}/{vhost}")
    }

    fn was_dialled(&self) -> bool {
        !matches!(self.0.accept(), Err(error) if error.kind() == ErrorKind::WouldBlock)
    }
}

/// The listener's address stands in a URI, a list, an upstream, a set, and a misspelt setting.
fn with_every_kind_of_uri(listener: &Listener) -> Workspace {
    let to_b = listener.uri("b");
    let to_a = listener.uri("a");
    let member = json!({"upstream": "up", "exchange": "x"});
    let member_with_uri = json!({"upstream": "up", "uri": [to_a, to_a], "exchange": "x"});
    let vhosts = Vhosts::two()
        .exchange("b", "x", "topic")
        .exchange("b", "by-set", "topic")
        .bind("b", "x", "us.*", "inbox")
        .bind("b", "by-set", "asia.*", "inbox")
        .shovel(
            "s",
            json!({"src-queue": "out", "dest-uri": [to_b, to_b], "dest-exchange": "in"}),
        )
        .parameter(
            "b",
            "federation-upstream",
            "up",
            json!({"uri": to_a, "url": to_a}),
        )
        .parameter("b", "federation-upstream-set", "set", json!([member]))
        .parameter(
            "b",
            "federation-upstream-set",
            "refused",
            json!([member_with_uri]),
        )
        .exchange("b", "by-refused-set", "topic")
        .bind("b", "by-refused-set", "africa.*", "inbox")
        .policy(
            "b",
            "^by-refused-set$",
            json!({"federation-upstream-set": "refused"}),
        )
        .policy("b", "^x$", json!({"federation-upstream": "up"}))
        .policy("b", "^by-set$", json!({"federation-upstream-set": "set"}));
    let mut cases = vec![bystander()];
    for key in ["eu.new", "us.new", "asia.new", "africa.new"] {
        cases.push(linked(key, json!([in_b("inbox")])));
    }
    vhosts.with_cases(&cases)
}

#[test]
fn no_address_from_a_file_is_dialled_whether_it_is_mapped_or_not() {
    let listener = Listener::new();
    let unmapped = with_every_kind_of_uri(&listener);
    check(&unmapped, 22, &["pass", "hold", "hold", "hold", "hold"]).never_prints(PASSWORD);
    assert_eq!(
        observed_holds(&unmapped)
            .matches("does not map 127.0.0.1")
            .count(),
        3
    );

    let mapped = with_every_kind_of_uri(&listener);
    let contract = mapped.read("routes.toml");
    mapped.write(
        "routes.toml",
        format!("{contract}\n[hosts]\n\"127.0.0.1\" = \"self\"\n"),
    );
    check(&mapped, 22, &["pass", "pass", "pass", "pass", "hold"])
        .prints("a member of a set cannot have a uri")
        .never_prints(PASSWORD);

    assert!(!listener.was_dialled());
    for workspace in [unmapped, mapped] {
        let evidence = workspace.all_evidence();
        assert!(!evidence.contains(PASSWORD));
        // Nor the password that the run made up for the user.
        assert!(!evidence.contains("mover:"));
    }
    let _control = std::net::TcpStream::connect(listener.0.local_addr().unwrap()).unwrap();
    eventually("the listener notices a connection", || {
        listener.was_dialled()
    });
}

fn one_shovel() -> Vhosts {
    Vhosts::two().shovel("s", json!({"src-queue": "out", "dest-exchange": "in"}))
}

#[test]
fn a_named_broker_gets_no_link_and_no_sandbox_for_one() {
    let crossing = linked("eu.new", json!([in_b("inbox")]));
    let workspace = Workspace::with_contract(&one_shovel().0, std::slice::from_ref(&crossing));
    workspace
        .run("check")
        .exits(25)
        .prints("only on a private node");
    assert!(workspace.sandboxes().is_empty());

    let mut plain = bystander();
    plain["links"] = json!(false);
    let mixed = Workspace::with_contract(&one_shovel().0, &[crossing, plain]);
    mixed.run("check").exits(25);
    assert_eq!(mixed.sandboxes().len(), 1);
}

/// Whether the node has any of the run's sandboxes, or a link in one.
fn has_leftovers(workspace: &Workspace) -> bool {
    let broker = shared_broker();
    let links = format!("{}{}", broker.get("parameters"), broker.get("shovels"));
    let mut sandboxes = workspace.sandboxes().into_iter();
    sandboxes.any(|sandbox| broker.has_vhost(&sandbox) || links.contains(&sandbox))
}

#[test]
fn the_kept_node_is_left_without_links() {
    let workspace = one_shovel().with_cases(&[linked("eu.new", json!([in_b("inbox")]))]);
    check(&workspace, 0, &["pass"]);
    assert_eq!(workspace.sandboxes().len(), 2);
    assert!(!has_leftovers(&workspace));
}

#[test]
fn sweep_removes_the_links_of_a_killed_run() {
    // Each step waits for a copy that never comes, so the run lasts until it is killed.
    let slow = |number: usize| {
        let mut case = linked(&format!("eu.{number}"), json!([in_b("inbox")]));
        case["then"] = json!([{"reject": in_b("inbox"), "queues": ["local"]}]);
        case
    };
    // A sweep of the shared node would take what other tests have left on purpose.
    let workspace = Workspace::new();
    workspace.write_contract(&one_shovel().0, &Vec::from_iter((0..2000).map(slow)));
    let node = KeptNode::start(&workspace);
    let run = workspace.spawn("check");
    eventually("the stage has a shovel", || {
        let has_shovel = || !items(&node.broker.get("shovels")).is_empty();
        // The first shovel shows that the run's folder is there.
        has_shovel() && workspace.sandboxes().len() == 2 && has_shovel()
    });
    kill(run);
    assert_eq!(items(&node.broker.get("parameters")).len(), 1);

    workspace.run("broker sweep").exits(0);
    assert_eq!(node.broker.get("parameters"), json!([]));
    assert_eq!(items(&node.broker.get("vhosts")).len(), 1);
    eventually("the shovel has ended", || {
        node.broker.get("shovels") == json!([])
    });
}

/// The node of `broker up` in a workspace's own home. It is stopped when this is dropped.
struct KeptNode<'a> {
    workspace: &'a Workspace,
    broker: Broker,
}

impl KeptNode<'_> {
    fn start(workspace: &Workspace) -> KeptNode<'_> {
        let up = format!("broker up --format json {}", series_flag());
        let status = workspace.run(&up).exits(0).json();
        let settings = workspace.read_json(status["credentials_file"].as_str().unwrap());
        let address = |key: &str| settings[key].as_str().unwrap();
        let broker = Broker::new(address("url"), address("api_url"));
        KeptNode { workspace, broker }
    }
}

impl Drop for KeptNode<'_> {
    fn drop(&mut self) {
        self.workspace.run("broker down");
    }
}

#[test]
fn a_throwaway_node_gets_the_plugins_that_links_need() {
    let workspace = Workspace::new().with_files("examples/links");
    workspace.run(&format!("check {}", series_flag())).exits(0);
}
