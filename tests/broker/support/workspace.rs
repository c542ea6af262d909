//! A temporary folder in which a test runs commands, and reads what they wrote.

use super::{
    BINARY, Broker, Finished, SHARED_NODE, copy_folder, of_kind, project_path, shared_broker,
    unique_name,
};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};
use tempfile::TempDir;

/// The user's variables with these prefixes would change what a command does, so none is passed on.
const HIDDEN_PREFIXES: [&str; 3] = ["ROUTEPROOF_", "LAB_", "GITHUB_"];

/// A working folder, and the environment variables of the commands that run in it.
pub struct Workspace {
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

impl Workspace {
    /// An empty folder, whose commands know of no broker. Its `ROUTEPROOF_HOME` shares only the
    /// installed RabbitMQ releases with the user's, so that they are downloaded once.
    pub fn new() -> Workspace {
        let workspace = Workspace {
            folder: tempfile::tempdir().unwrap(),
            variables: BTreeMap::new(),
        };
        let installed = users_home().join("brokers");
        fs::create_dir_all(&installed).unwrap();
        fs::create_dir(workspace.path("home")).unwrap();
        symlink(
            installed.canonicalize().unwrap(),
            workspace.path("home/brokers"),
        )
        .unwrap();
        workspace
    }

    /// An empty folder, whose commands use `broker`.
    pub fn on(broker: &Broker) -> Workspace {
        Workspace::new()
            .with_env("ROUTEPROOF_URL", &broker.url)
            .with_env("ROUTEPROOF_API_URL", &broker.api_url)
    }

    /// An empty folder, whose commands find the shared node as the node of `broker up`.
    pub fn on_kept_node() -> Workspace {
        let node_folder = Path::new(SHARED_NODE.settings["folder"].as_str().unwrap());
        let home = node_folder.ancestors().nth(2).unwrap();
        Workspace::new().with_env("ROUTEPROOF_HOME", home.to_str().unwrap())
    }

    /// On the shared node, with the contract and the topologies of `tests/data/shop`.
    pub fn shop() -> Workspace {
        Workspace::shop_on(shared_broker())
    }

    pub fn shop_on(broker: &Broker) -> Workspace {
        Workspace::on(broker).with_files("tests/data/shop")
    }

    /// On the shared node, with a contract of these cases.
    pub fn with_contract(definitions: &Value, cases: &[Value]) -> Workspace {
        let workspace = Workspace::on(shared_broker());
        workspace.write_contract(definitions, cases);
        workspace
    }

    /// On the shared node, with the lab reset in a new vhost.
    pub fn lab() -> Workspace {
        let workspace =
            Workspace::on(shared_broker()).with_env("LAB_AMQP_VHOST", &unique_name("lab"));
        workspace.run("reset").exits(0);
        workspace
    }

    /// With a copy of one of `tests/data/bundles` in the folder `run`.
    pub fn with_stored_bundle(name: &str) -> Workspace {
        let workspace = Workspace::new();
        copy_folder(
            &project_path("tests/data/bundles").join(name),
            &workspace.path("run"),
        );
        workspace
    }

    /// Copies in the files of one of the project's folders.
    pub fn with_files(self, folder: &str) -> Workspace {
        copy_folder(&project_path(folder), &self.path(""));
        self
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Workspace {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// The vhost of a [`Workspace::lab`].
    pub fn lab_vhost(&self) -> &str {
        &self.variables["LAB_AMQP_VHOST"]
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl ToString) {
        fs::write(self.path(name), contents.to_string()).unwrap();
    }

    /// Writes `definitions.json`, and a `routes.toml` with these cases.
    pub fn write_contract(&self, definitions: &Value, cases: &[Value]) {
        let contract = json!({"definitions": "definitions.json", "case": cases});
        self.write("definitions.json", format!("{definitions:#}"));
        self.write("routes.toml", toml::to_string(&contract).unwrap());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The records of a JSON Lines file. A killed command may have left no file, or half a line.
    pub fn records(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// The run folder under `artifacts`. There must be exactly one.
    pub fn run_folder(&self) -> String {
        let entries = fs::read_dir(self.path("artifacts")).unwrap().flatten();
        let folders: Vec<_> = entries.filter(|entry| entry.path().is_dir()).collect();
        assert_eq!(folders.len(), 1, "not exactly one run folder");
        format!("artifacts/{}", folders[0].file_name().display())
    }

    /// The text of a file in the run folder.
    pub fn run_file(&self, name: &str) -> String {
        self.read(&format!("{}/{name}", self.run_folder()))
    }

    /// The records of a JSON Lines file in the run folder.
    pub fn run_records(&self, name: &str) -> Vec<Value> {
        self.records(&format!("{}/{name}", self.run_folder()))
    }

    /// The disposable vhosts that the run has recorded so far, one for each stage.
    pub fn sandboxes(&self) -> Vec<String> {
        let records = self.run_records("snapshots.jsonl");
        of_kind(&records, "stage")
            .map(|stage| stage["vhost"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Every file under `artifacts` as one text, to search for what must never be stored.
    pub fn all_evidence(&self) -> String {
        read_recursively(&self.path("artifacts"))
    }

    /// Prepares any program to run in this folder, with its variables.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars() {
            if HIDDEN_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.path(""))
            .env("ROUTEPROOF_HOME", self.path("home"))
            .envs(&self.variables)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Starts routeproof. `arguments` are split at spaces.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(BINARY)
            .args(arguments.split_whitespace())
            .spawn()
            .unwrap()
    }

    /// Runs routeproof. `arguments` are split at spaces.
    pub fn run(&self, arguments: &str) -> Finished {
        Finished::wait_for(self.spawn(arguments))
    }

    /// Runs a bash script, in which `$ROUTEPROOF` is the binary.
    pub fn shell(&self, script: &str) -> Finished {
        let mut bash = self.command("bash");
        bash.args(["-ec", script]).env("ROUTEPROOF", BINARY);
        Finished::wait_for(bash.spawn().unwrap())
    }
}

/// Where routeproof keeps its files for the user who runs the tests.
fn users_home() -> PathBuf {
    if let Some(home) = env::var_os("ROUTEPROOF_HOME") {
        return home.into();
    }
    match env::var_os("XDG_CACHE_HOME") {
        Some(cache) => Path::new(&cache).join("routeproof"),
        None => env::home_dir().unwrap().join(".cache/routeproof"),
    }
}

fn read_recursively(path: &Path) -> String {
    if !path.is_dir() {
        return fs::read_to_string(path).unwrap();
    }
    let entries = fs::read_dir(path).unwrap().flatten();
    entries
        .map(|entry| read_recursively(&entry.path()))
        .collect()
}
