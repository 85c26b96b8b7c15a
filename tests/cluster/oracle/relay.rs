//! Stands between a scheduler and its API server, so that the scheduler decides but changes nothing.
//!
//! Reads pass through and writes stop here. The same port is also an extender that agrees with
//! everything, because an extender is told the feasible nodes and every candidate's victims.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::Api;

/// What the scheduler gave away during its first attempt at a pod.
#[derive(Clone, Default)]
pub struct Attempt {
    pub feasible: Vec<String>,
    /// The victims on each node where preemption would work, as `{NODE: {Pods: [{UID}]}}`.
    pub candidates: Value,
    /// The status patch with which it ended. Even a pod that fits gets one, as binding is refused.
    pub status: Value,
}

struct Shared {
    upstream: Api,
    /// By pod name.
    attempts: Mutex<HashMap<String, Attempt>>,
    closed: AtomicBool,
}

pub struct Relay {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Relay {
    pub fn to(upstream: Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port on loopback");
        let shared =
            Arc::new(Shared { upstream, attempts: Mutex::default(), closed: false.into() });
        let relay = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        std::thread::spawn(move || {
            let open = |_: &TcpStream| !shared.closed.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(open) {
                let shared = shared.clone();
                // An error only means that one side has gone, which is how every watch ends.
                std::thread::spawn(move || shared.serve(&stream).ok());
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn finished_attempt(&self, pod: &str) -> Option<Attempt> {
        let attempts = self.shared.attempts.lock().unwrap();
        attempts.get(pod).filter(|attempt| !attempt.status.is_null()).cloned()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let (method, path, body) = read_request(stream)?;
        if method == "GET" {
            return self.upstream.forward(&path, &mut stream);
        }
        let (status, reply) = self.absorb(&method, &path, &body);
        let head = "Content-Type: application/json\r\nConnection: close";
        stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{reply}").as_bytes())
    }

    fn absorb(&self, method: &str, path: &str, body: &Value) -> (&'static str, Value) {
        let asked_about = body["Pod"]["metadata"]["name"].as_str().unwrap_or_default();
        let segments: Vec<_> = path.split('?').next().unwrap_or(path).split('/').collect();
        match (method, &segments[..]) {
            (_, ["", "extender", "filter"]) => {
                let nodes = serde_json::from_value(body["NodeNames"].clone()).expect("node names");
                self.note(asked_about, |attempt| attempt.feasible = nodes);
                ("200 OK", json!({"NodeNames": body["NodeNames"]}))
            }
            (_, ["", "extender", "preempt"]) => {
                let candidates = &body["NodeNameToMetaVictims"];
                self.note(asked_about, |attempt| attempt.candidates = candidates.clone());
                ("200 OK", json!({"NodeNameToMetaVictims": candidates}))
            }
            ("PATCH", [.., "pods", pod, "status"]) => {
                // A patch that only clears a nomination can come first, and ends nothing.
                if body["status"]["conditions"].is_array() {
                    self.note(pod, |attempt| attempt.status = body["status"].clone());
                }
                ("200 OK", json!({"apiVersion": "v1", "kind": "Pod"}))
            }
            ("DELETE", _) => ("200 OK", json!({"apiVersion": "v1", "kind": "Pod"})),
            _ => (
                "403 Forbidden",
                json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403}),
            ),
        }
    }

    fn note(&self, pod: &str, change: impl FnOnce(&mut Attempt)) {
        let mut attempts = self.attempts.lock().unwrap();
        let attempt = attempts.entry(pod.to_owned()).or_default();
        if attempt.status.is_null() {
            change(attempt);
        }
    }
}

/// The method, path and JSON body of one HTTP/1.1 request.
fn read_request(stream: &TcpStream) -> io::Result<(String, String, Value)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut start = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(str::to_owned);
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (method, path) = (start.next().unwrap_or_default(), start.next().unwrap_or_default());
    Ok((method, path, serde_json::from_slice(&body).unwrap_or_default()))
}
