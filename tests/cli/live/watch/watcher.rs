//! A running `schedrift watch`, with its events and its pages. The cluster tests and the benchmark use it too.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Generous, because a busy machine must not fail a test; only a fault should reach it.
const PATIENCE: Duration = Duration::from_secs(180);

/// Stops when dropped.
pub struct Watcher {
    pub process: Child,
    pub address: String,
    /// Every event that has been taken.
    pub events: Vec<Value>,
    /// By id, as those events leave them.
    pub open: BTreeMap<u64, Value>,
    lines: Receiver<String>,
}

impl Watcher {
    /// Adds `watch` and these flags to the program, and waits until it has audited.
    pub fn start(schedrift: Command, flags: &str) -> Self {
        let mut watcher = Self::spawn(schedrift, flags, Stdio::piped());
        watcher.expect("synced", "");
        watcher
    }

    /// The same without waiting. It has events only if `stdout` is piped.
    pub fn spawn(mut schedrift: Command, flags: &str, stdout: Stdio) -> Self {
        schedrift.args(["watch", "-o", "json", "--listen", "127.0.0.1:0"]);
        schedrift.args(flags.split_whitespace()).stdin(Stdio::null());
        let mut process = schedrift.stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let first = said.next().unwrap();
        let address = first.strip_prefix("Listening on http://").expect(&first);
        let address = address.trim_end_matches('/').to_owned();
        std::thread::spawn(move || said.for_each(|line| eprintln!("watch: {line}")));
        let (sender, lines) = mpsc::channel();
        let stdout = process.stdout.take().map(BufReader::new);
        let mut stdout = stdout.into_iter().flat_map(BufRead::lines).map_while(Result::ok);
        std::thread::spawn(move || stdout.try_for_each(|line| sender.send(line)));
        Self { process, address, events: Vec::new(), open: BTreeMap::new(), lines }
    }

    /// Takes events up to one of this type whose text holds `part`.
    #[track_caller]
    pub fn expect(&mut self, sort: &str, part: &str) -> Value {
        let seen = self.events.len();
        self.until(&format!("{sort} {part}"), |watcher| {
            let last = watcher.events[seen..].last();
            last.is_some_and(|event| event["type"] == sort && event.to_string().contains(part))
        });
        self.events.last().unwrap().clone()
    }

    /// Takes events one by one, until something holds.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !holds(self) {
            let is_late = start.elapsed() > PATIENCE;
            assert!(!is_late, "gave up waiting for {what}; open: {:#?}", self.open);
            if let Ok(line) = self.lines.try_recv() {
                self.take(serde_json::from_str(&line).unwrap());
                continue;
            }
            let has_ended = self.process.try_wait().unwrap().is_some();
            assert!(!has_ended, "the watch ended before {what}; open: {:#?}", self.open);
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn take(&mut self, event: Value) {
        let (id, finding) = (event["id"].as_u64().unwrap_or_default(), event["finding"].clone());
        match event["type"].as_str().unwrap() {
            "opened" => assert_eq!(self.open.insert(id, finding), None),
            "updated" => assert!(self.open.insert(id, finding).is_some()),
            "closed" => assert_eq!(self.open.remove(&id), Some(finding)),
            _ => {}
        }
        self.events.push(event);
    }

    /// The status and the whole response.
    pub fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path} HTTP/1.1\r\nHost: watch\r\n\r\n"))
    }

    /// The status is 0 if the connection was closed without an answer.
    pub fn send(&self, request: &str) -> (u16, String) {
        let (mut socket, mut response) =
            (TcpStream::connect(&self.address).unwrap(), String::new());
        // The server may hang up in the middle of a request that it refuses.
        let _ = socket.write_all(request.as_bytes());
        let _ = socket.read_to_string(&mut response);
        (response.split(' ').nth(1).map_or(0, |code| code.parse().unwrap()), response)
    }

    /// The value of `schedrift_NAME`.
    pub fn metric(&self, name: &str) -> u64 {
        let (page, prefix) = (self.get("/metrics").1, format!("schedrift_{name} "));
        page.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok()).expect(&page)
    }

    /// Sends SIGTERM, and returns the exit code.
    pub fn terminate(&mut self) -> Option<i32> {
        if self.process.try_wait().unwrap().is_none() {
            let kill = format!("kill -TERM {}", self.process.id());
            if !Command::new("sh").args(["-c", &kill]).status().is_ok_and(|it| it.success()) {
                self.process.kill().unwrap();
            }
        }
        self.process.wait().unwrap().code()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.terminate();
    }
}
