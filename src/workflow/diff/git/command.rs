//! Runs `git`, and reads its answers.

use crate::{error, text::without_logins};
use anyhow::{Context, Result};
use std::{
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio},
    thread,
};

/// One `git cat-file --batch`, which gives the contents of any number of files.
pub struct Blobs {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn start(root: &Path) -> Result<Blobs> {
        let mut child = spawn(root, &["cat-file", "--batch"], Stdio::null())?;
        let requests = child.stdin.take().context("cannot write to git")?;
        let answers = child.stdout.take().context("cannot read from git")?;
        Ok(Blobs {
            child,
            requests,
            answers: BufReader::new(answers),
        })
    }

    /// The blob with this `id`. `None` if it has more than `limit` bytes.
    pub fn read(&mut self, id: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        writeln!(self.requests, "{id}").context("cannot write to git")?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size = match header.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "blob", size] => size.parse::<u64>()?,
            _ => {
                return Err(error::setup(format!(
                    "git cannot give the object {id}. If this is a partial clone, fetch it"
                )));
            }
        };
        // A line break follows the contents.
        let mut answer = (&mut self.answers).take(size + 1);
        if size > limit {
            std::io::copy(&mut answer, &mut std::io::sink())?;
            return Ok(None);
        }
        let mut contents = Vec::new();
        answer.read_to_end(&mut contents)?;
        contents.pop();
        if contents.len() as u64 != size {
            return Err(error::setup(format!("git cut the object {id} short")));
        }
        Ok(Some(contents))
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        // It only reads, so nothing is lost, and an error means that it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Runs git in `folder` until it ends.
pub fn git(folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Output> {
    let mut child = spawn(folder, arguments, Stdio::piped())?;
    let stdin = child.stdin.take();
    thread::scope(|scope| {
        // If git has ended without reading, its own message says why.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().context("cannot read from git")
    })
}

/// What git printed, or its complaint as an error.
pub fn succeeded(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    Err(error::setup(format!(
        "git failed: {}",
        without_logins(message.trim())
    )))
}

fn spawn(folder: &Path, arguments: &[&str], stderr: Stdio) -> Result<Child> {
    Command::new("git")
        .arg("-C")
        .arg(folder)
        .args(arguments)
        // A partial clone fetches what it lacks, and must not wait for a password.
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(stderr)
        .spawn()
        .map_err(|cause| error::setup(format!("--base needs git, which cannot be run: {cause}")))
}
