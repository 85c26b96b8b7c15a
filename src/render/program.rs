//! Runs git, helm, kustomize and the command of `--render`, with limits on time and output.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tempfile::TempDir;

use super::tree::Files;

/// Several times the manifests of a large cluster.
const MOST_OUTPUT: usize = 128 << 20;
const LONGEST_MESSAGE: usize = 400;
const NO_FILE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Program {
    Git,
    Helm,
    Kustomize,
    Kubectl,
    Shell,
}

pub enum Failure {
    NotInstalled(Program),
    Failed(String),
}

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Self::Git => "git",
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::Kubectl => "kubectl",
            Self::Shell => "sh",
        }
    }

    /// It has no kubeconfig and no plugins, and asks no questions.
    pub fn command(self, folder: &Path) -> Command {
        let mut command = Command::new(self.name());
        command.current_dir(folder).env("KUBECONFIG", NO_FILE).env("GIT_TERMINAL_PROMPT", "0");
        for variable in ["KUBERNETES_SERVICE_HOST", "HELM_KUBETOKEN", "HELM_KUBEAPISERVER"] {
            command.env_remove(variable);
        }
        match self {
            Self::Helm => command.env("HELM_PLUGINS", NO_FILE).env("HELM_NO_PLUGINS", "1"),
            // Remote bases are fetched for it, once their hosts are known to be allowed.
            Self::Kustomize | Self::Kubectl => command.env("GIT_ALLOW_PROTOCOL", "none"),
            Self::Git | Self::Shell => command.env("GIT_OPTIONAL_LOCKS", "0"),
        };
        command
    }

    /// What a command of this program prints, if it succeeds.
    pub fn run(self, command: &mut Command, limit: Duration) -> Result<Vec<u8>, Failure> {
        self.run_with(command, Stdio::null(), limit)
    }

    pub fn run_with(
        self,
        command: &mut Command,
        input: Stdio,
        limit: Duration,
    ) -> Result<Vec<u8>, Failure> {
        let name = if self == Self::Shell { "the command" } else { self.name() };
        let failed = |cause: String| Failure::Failed(format!("{name} {cause}"));
        let spawned = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Failure::NotInstalled(self),
            _ => failed(format!("cannot be started: {cause}")),
        })?;
        let started = Instant::now();
        let left = || limit.saturating_sub(started.elapsed());
        let out = read_aside(Box::new(child.stdout.take().expect("it is piped")));
        let errors = read_aside(Box::new(child.stderr.take().expect("it is piped")));
        let out = out.recv_timeout(left());
        let floods = out.as_ref().is_ok_and(|out| out.len() > MOST_OUTPUT);
        let mut status = None;
        while status.is_none() && out.is_ok() && !floods && !left().is_zero() {
            thread::sleep(Duration::from_millis(1));
            status = child.try_wait().ok().flatten();
        }
        let (Some(status), Ok(out)) = (status, out) else {
            let _ = child.kill().and_then(|()| child.wait());
            return Err(failed(if floods {
                format!("printed more than {} MiB, and was stopped", MOST_OUTPUT >> 20)
            } else {
                format!(
                    "did not finish in {limit:?}, and was stopped; --render-timeout allows more"
                )
            }));
        };
        if status.success() {
            return Ok(out);
        }
        let errors = errors.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let message = gist(&String::from_utf8_lossy(&errors), command.get_current_dir());
        Err(failed(format!("failed: {}", message.unwrap_or_else(|| status.to_string()))))
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        let (name, page) = match failure {
            Failure::Failed(message) => return message,
            Failure::NotInstalled(Program::Shell) => return "there is no sh on PATH".to_owned(),
            Failure::NotInstalled(Program::Git) => ("git", "git-scm.com/downloads"),
            Failure::NotInstalled(Program::Helm) => ("helm", "helm.sh/docs/intro/install"),
            Failure::NotInstalled(Program::Kustomize | Program::Kubectl) => {
                ("kustomize", "kubectl.docs.kubernetes.io/installation/kustomize")
            }
        };
        format!("{name} is not on PATH; install it as https://{page} says")
    }
}

/// On a thread that is never waited for, since a child's own children may keep the pipe open.
fn read_aside(pipe: Box<dyn Read + Send>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.take(MOST_OUTPUT as u64 + 1).read_to_end(&mut bytes);
        sender.send(bytes)
    });
    receiver
}

/// An error on one line, without the scratch folder, and up to where it quotes an object, which
/// may be a Secret.
fn gist(errors: &str, folder: Option<&Path>) -> Option<String> {
    const ASIDES: [&str; 5] = ["# Warning", "WARNING", "level=", "Use --debug", "Pulled:"];
    let is_told = |line: &&str| !line.is_empty() && !ASIDES.iter().any(|it| line.starts_with(it));
    let mut message = errors.lines().map(str::trim).filter(is_told).take(4).join(" ");
    if let Some(folder) = folder {
        message = message.replace(&format!("{}/", folder.display()), "");
    }
    let quotes = ["map[", "{\"", "apiVersion:"].iter().filter_map(|start| message.find(start));
    let end = quotes.min().unwrap_or(usize::MAX).min(LONGEST_MESSAGE);
    let told = message[..message.floor_char_boundary(end)].trim_start_matches("Error: ");
    let rest = if end < message.len() { "…" } else { "" };
    (!told.is_empty()).then(|| format!("{}{rest}", told.trim_end_matches('.')))
}

/// A scratch folder with copies of a program's inputs, which are all that it can find there.
pub struct Stage {
    /// Where the paths of the files start.
    pub root: PathBuf,
    _scratch: TempDir,
}

impl Stage {
    pub fn of(files: &Files) -> Result<Self, String> {
        Self::write(files).map_err(|cause| format!("cannot write to a scratch folder: {cause}"))
    }

    fn write(files: &Files) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("schedrift-").tempdir()?;
        let mut root = scratch.path().canonicalize()?;
        let levels_up = files.keys().map(|path| path.split('/').filter(|it| *it == "..").count());
        root.extend(std::iter::repeat_n("_", levels_up.max().unwrap_or(0)));
        fs::create_dir_all(&root)?;
        for (path, file) in files {
            let path = root.join(path.trim_start_matches('/'));
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, &file.bytes)?;
        }
        Ok(Self { root, _scratch: scratch })
    }
}
