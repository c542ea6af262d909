//! What the tests share: a folder to run in, brokers, a second client, and a tap on the wire.

mod client;
mod own_node;
mod tap;

pub use client::Server;
pub use own_node::{OwnNode, free_port};
pub use tap::{Flow, Tap};

use serde_json::{Value, json};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::LazyLock,
    time::{Duration, Instant},
};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_routeproof");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The node of `broker up` that most tests use, each in vhosts of its own.
pub static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let dir = Dir::new();
    // When this process ends, however it does, the watchdog's stdin closes and it stops the node.
    let script = r#"read -r _; ROUTEPROOF_HOME="$2/home" "$1" broker down; rm -rf "$2""#;
    let mut watchdog = Command::new("sh");
    watchdog
        .args(["-c", script, "watchdog", BINARY])
        .arg(dir.path(""));
    std::os::unix::process::CommandExt::process_group(&mut watchdog, 0);
    let _watchdog = watchdog
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let status = dir
        .run(&format!("broker up --format json {}", series_flag()))
        .exits(0)
        .json();
    let settings: Value =
        serde_json::from_slice(&fs::read(status["credentials_file"].as_str().unwrap()).unwrap())
            .unwrap();
    let server = Server::new(
        settings["url"].as_str().unwrap(),
        settings["api_url"].as_str().unwrap(),
    );
    Shared {
        server,
        version: status["rabbitmq"].as_str().unwrap().into(),
        settings,
        _dir: dir,
        _watchdog,
    }
});

pub struct Shared {
    pub server: Server,
    pub version: String,
    pub settings: Value,
    _dir: Dir,
    _watchdog: Child,
}

pub fn series_flag() -> String {
    env::var("ROUTEPROOF_TEST_SERIES")
        .map(|series| format!("--rabbitmq {series}"))
        .unwrap_or_default()
}

/// Of the shared node, such as `(4, 1)`.
pub fn series() -> (u32, u32) {
    let mut numbers = SHARED
        .version
        .split('.')
        .map(|number| number.parse().unwrap());
    (numbers.next().unwrap(), numbers.next().unwrap())
}

/// A working folder with a `ROUTEPROOF_HOME` that shares nothing with the user's but the installed brokers.
pub struct Dir {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Dir {
    pub fn new() -> Dir {
        let dir = Dir {
            folder: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
        };
        let cache = env::var_os("XDG_CACHE_HOME")
            .map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
        let brokers = env::var_os("ROUTEPROOF_HOME")
            .map_or_else(|| cache.join("routeproof"), PathBuf::from)
            .join("brokers");
        fs::create_dir_all(&brokers).unwrap();
        fs::create_dir(dir.path("home")).unwrap();
        std::os::unix::fs::symlink(brokers.canonicalize().unwrap(), dir.path("home/brokers"))
            .unwrap();
        dir
    }

    pub fn on(server: &Server) -> Dir {
        Dir::new()
            .with("ROUTEPROOF_URL", &server.url)
            .with("ROUTEPROOF_API_URL", &server.api_url)
    }

    /// On the shared node, with the shop's contract and topologies.
    pub fn shop() -> Dir {
        Dir::on(&SHARED.server).holding("tests/data/shop")
    }

    /// On the shared node, with the lab reset in a new vhost.
    pub fn lab() -> (Dir, String) {
        let vhost = unique("lab");
        let dir = Dir::on(&SHARED.server).with("LAB_AMQP_VHOST", &vhost);
        dir.run("reset").exits(0);
        (dir, vhost)
    }

    /// Copies in the files of one of the project's folders.
    pub fn holding(self, folder: &str) -> Dir {
        copy_files(&Path::new(ROOT).join(folder), &self.path(""));
        self
    }

    pub fn with(mut self, name: &str, value: &str) -> Dir {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl ToString) {
        fs::write(self.path(name), contents.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes `definitions.json`, and a `routes.toml` with these cases.
    pub fn contract(&self, definitions: &Value, cases: &[Value]) {
        self.write(
            "definitions.json",
            serde_json::to_string_pretty(definitions).unwrap(),
        );
        self.write(
            "routes.toml",
            toml::to_string(&json!({"definitions": "definitions.json", "case": cases})).unwrap(),
        );
    }

    /// The whole lines of a JSON Lines file.
    pub fn records(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// The only run folder.
    pub fn run_folder(&self) -> String {
        let entries = fs::read_dir(self.path("artifacts"))
            .unwrap()
            .flatten()
            .filter(|entry| entry.path().is_dir());
        let [entry] = &entries.collect::<Vec<_>>()[..] else {
            panic!("not exactly one run folder")
        };
        format!("artifacts/{}", entry.file_name().to_str().unwrap())
    }

    /// The vhosts of the only run's stages so far.
    pub fn sandboxes(&self) -> Vec<String> {
        let records = self.records(&format!("{}/snapshots.jsonl", self.run_folder()));
        of_kind(&records, "stage")
            .map(|stage| stage["vhost"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Everything under `artifacts`, as one text.
    pub fn evidence(&self) -> String {
        fn text(path: &Path) -> String {
            let folder =
                |entries: fs::ReadDir| entries.flatten().map(|entry| text(&entry.path())).collect();
            fs::read_dir(path).map_or_else(|_| fs::read_to_string(path).unwrap(), folder)
        }
        text(&self.path("artifacts"))
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars().filter(|(name, _)| {
            ["ROUTEPROOF_", "LAB_", "GITHUB_"]
                .iter()
                .any(|ours| name.starts_with(ours))
        }) {
            command.env_remove(name);
        }
        command
            .current_dir(self.path(""))
            .env("ROUTEPROOF_HOME", self.path("home"))
            .envs(self.variables.iter().cloned());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.program(BINARY)
            .args(arguments.split_whitespace())
            .spawn()
            .unwrap()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.spawn(arguments))
    }

    /// `$ROUTEPROOF` is the binary.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(
            self.program("bash")
                .args(["-ec", script])
                .env("ROUTEPROOF", BINARY)
                .spawn()
                .unwrap(),
        )
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Ran {
        let Output {
            status,
            stdout,
            stderr,
        } = child.wait_with_output().unwrap();
        Ran {
            code: status.code(),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }

    fn excerpt(&self) -> String {
        format!("{:.6000}\n{:.3000}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "{}", self.excerpt());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}",
            self.excerpt()
        );
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Ran {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in:\n{}",
            self.excerpt()
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.excerpt()))
    }
}

pub fn of_kind<'a>(records: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    records
        .iter()
        .filter(move |record| record["record"] == kind)
}

/// The rows of a file in `tests/data`.
pub fn recorded(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(Path::new(ROOT).join("tests/data").join(name)).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Queues with their arguments, each bound by its own name to the direct exchange `x`.
pub fn direct(queues: &[(&str, Value)]) -> Value {
    json!({
        "exchanges": [{"name": "x", "type": "direct", "durable": true, "auto_delete": false}],
        "queues": queues.iter().map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect::<Value>(),
        "bindings": queues.iter().map(|(name, _)| binding("x", name, name)).collect::<Value>(),
    })
}

pub fn binding(exchange: &str, queue: &str, key: &str) -> Value {
    json!({"source": exchange, "destination": queue, "destination_type": "queue", "routing_key": key})
}

/// A case that the key of this name reaches the queue of this name in a [`direct`] topology.
pub fn reaches(queue: &str) -> Value {
    json!({"name": queue, "exchange": "x", "key": queue, "queues": [queue]})
}

pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{}", uuid::Uuid::new_v4().simple())
}

pub fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

pub fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs `test` on each of `items`, four at a time.
pub fn in_parallel<T: Sync>(items: &[T], test: impl Fn(&T) + Sync) {
    std::thread::scope(|scope| {
        for lane in 0..4 {
            let test = &test;
            scope.spawn(move || items.iter().skip(lane).step_by(4).for_each(test));
        }
    });
}
