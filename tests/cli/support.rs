//! Runs the binary in a folder of its own, cut off from the developer's clusters and settings.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_schedrift");

/// A temporary working folder, which is also the home folder, with an empty kubeconfig.
pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The path of something in the checkout, such as `fixtures/demo/baseline`.
pub fn checkout(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.disable_cleanup(true);
            eprintln!("the files are kept in {}", self.0.path().display());
        }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write(".kube/config", "");
        sandbox
    }

    /// With the built-in example's baseline.yaml and cluster.yaml.
    pub fn with_example() -> Self {
        let sandbox = Self::new();
        for name in ["baseline.yaml", "cluster.yaml"] {
            sandbox.copy(&format!("fixtures/demo/{name}"), name);
        }
        sandbox
    }

    /// Copies a file of the checkout in.
    pub fn copy(&self, original: &str, name: &str) -> &Self {
        self.write(name, std::fs::read(checkout(original)).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs schedrift with arguments split as a shell would.
    pub fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, stdin: &str, arguments: &str) -> Run {
        let mut command = self.command(BINARY);
        command.args(shlex::split(arguments).unwrap());
        Run::of(command, stdin)
    }

    /// A program with the sandbox's folder and environment, 80 columns wide.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let kept = ["PATH", "SYSTEMROOT", "LLVM_PROFILE_FILE"];
        command
            .current_dir(self.0.path())
            .env_clear()
            .envs(kept.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env("HOME", self.0.path())
            .env("KUBECONFIG", self.path(".kube/config"))
            .env("COLUMNS", "80");
        command
    }
}

impl Run {
    pub fn of(command: Command, stdin: &str) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap();
        Self {
            code: output.status.code().expect("it was ended by a signal"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit 2, with no report and an error that holds each of these words.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) -> Self {
        let run = self.exits(2);
        assert_eq!(run.stdout, "");
        for word in words {
            assert!(run.stderr.contains(word), "no {word:?} in:\n{}", run.stderr);
        }
        run
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
