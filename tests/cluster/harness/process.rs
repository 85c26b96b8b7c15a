//! A server process that cannot outlive the test, however the test ends.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Destructors do not run when a test is killed, but its pipes do close. So a shell waits on one,
/// and kills the server unless it is first told that the test will see to that itself.
const WATCHDOG: &str = r#"exec 3<&0; (read -r _ <&3 || kill -9 $$) & exec "$@" </dev/null 3<&-"#;

pub struct Process {
    child: Child,
    pub log: PathBuf,
}

impl Process {
    pub fn start(program: &Path, args: &[String], log: PathBuf) -> Self {
        let output = File::create(&log).expect("a log file");
        let child = Command::new("sh")
            .args(["-c", WATCHDOG, "sh"])
            .arg(program)
            .args(args)
            .stdin(Stdio::piped())
            .stdout(output.try_clone().expect("a second handle on the log"))
            .stderr(output)
            .spawn()
            .expect("sh starts");
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn logged(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).expect("the log is readable")).into_owned()
    }

    /// Fails the test with the end of the log if the server has exited.
    pub fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().expect("the process can be polled") {
            let log = self.logged();
            let lines: Vec<_> = log.lines().collect();
            let end = lines[lines.len().saturating_sub(12)..].join("\n");
            panic!("the writer of {} ended with {status}:\n{end}", self.log.display());
        }
    }

    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]).status();
        assert!(sent.expect("sh starts").success(), "could not send {name}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Each step fails only if the process is already gone.
        let _ = self.child.kill();
        if let Some(mut watchdog) = self.child.stdin.take() {
            let _ = writeln!(watchdog);
        }
        let _ = self.child.wait();
    }
}
