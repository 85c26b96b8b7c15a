//! An API server on loopback that does as a script says, and otherwise serves a cluster of one node.
//! Its one port speaks both TLS and plain HTTP.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};

use flate2::write::GzEncoder;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::support::{Sandbox, checkout};

pub const TOKEN: &str = "canary-token";

pub struct Server {
    pub address: SocketAddr,
    log: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// By name in lower case. Repeated ones are joined with commas.
    pub headers: BTreeMap<String, String>,
    /// How many requests for this path came before it.
    pub nth: usize,
}

pub enum Reply {
    Json(Value),
    Text(String),
    Status(u16),
    /// Half of what its Content-Length promises.
    Cut(Value),
    /// These bytes, in place of an HTTP response.
    Raw(String),
    /// Nothing, until the client hangs up.
    Silence,
    /// A 200 with these lines as they come, which ends when their sender is dropped.
    Stream(mpsc::Receiver<Value>),
}

type Script = dyn Fn(&Request) -> Option<Reply> + Send + Sync;

impl Server {
    pub fn start(script: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> Self {
        Self::presenting("server", script)
    }

    /// With this certificate of fixtures/tls.
    pub fn presenting(
        name: &str,
        script: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let chain = vec![CertificateDer::from_pem_file(certificate(name)).unwrap()];
        let key = PrivateKeyDer::from_pem_file(checkout("fixtures/tls/test.key")).unwrap();
        #[allow(deprecated, reason = "it is ring that is deprecated, and kube links that anyway")]
        let tls = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        let tls = Arc::new(tls.unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let (log, script): (_, Arc<Script>) = (server.log.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (tls, log, script) = (tls.clone(), log.clone(), script.clone());
                std::thread::spawn(move || serve(&mut *accept(connection, tls)?, &log, &*script));
            }
        });
        server
    }

    pub fn healthy() -> Self {
        Self::start(|_| None)
    }

    /// Scripted for the paths with this ending only.
    pub fn with(
        ending: &'static str,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::start(move |request| request.path.ends_with(ending).then(|| script(request)))
    }

    /// Without TLS.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A kubeconfig whose current context, `name`, leads here.
    pub fn kubeconfig(&self, name: &str) -> Value {
        let cluster = json!({"server": format!("https://{}", self.address), "certificate-authority": certificate("authority")});
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": TOKEN}}],
        })
    }

    /// A sandbox in which `live` is this server, under the name `prod`.
    pub fn sandbox(&self) -> Sandbox {
        self.sandbox_with(|_| ())
    }

    pub fn sandbox_with(&self, edit: impl FnOnce(&mut Value)) -> Sandbox {
        let (sandbox, mut kubeconfig) = (Sandbox::new(), self.kubeconfig("prod"));
        edit(&mut kubeconfig);
        sandbox.write(".kube/config", kubeconfig.to_string());
        sandbox
    }

    /// The requests so far whose path holds `part`.
    pub fn requests(&self, part: &str) -> Vec<Request> {
        self.log.lock().unwrap().iter().filter(|it| it.path.contains(part)).cloned().collect()
    }
}

pub fn certificate(name: &str) -> String {
    checkout(&format!("fixtures/tls/{name}.crt"))
}

/// Items of a real list have no kind of their own.
pub fn list(items: impl IntoIterator<Item = Value>, next_page: &str) -> Value {
    let items = Value::from_iter(items);
    json!({"kind": "List", "apiVersion": "v1", "metadata": {"continue": next_page}, "items": items})
}

pub fn node(name: &str) -> Value {
    let allocatable = json!({"cpu": "4", "memory": "8Gi", "pods": "110"});
    json!({"metadata": {"name": name, "uid": name}, "status": {"allocatable": allocatable}})
}

fn usual(request: &Request) -> Reply {
    match request.path.as_str() {
        "/version" => Reply::Json(json!({"gitVersion": "v1.33.2-eks-1a2b"})),
        "/api/v1/nodes" => Reply::Json(list([node("only-node")], "")),
        _ if request.query.starts_with("limit=") => Reply::Json(list([], "")),
        _ => Reply::Status(404),
    }
}

trait Connection: Read + Write {}
impl<T: Read + Write> Connection for T {}

fn accept(socket: TcpStream, tls: Arc<ServerConfig>) -> io::Result<Box<dyn Connection>> {
    const HANDSHAKE: u8 = 0x16;
    let mut first = [0];
    socket.set_nodelay(true)?;
    socket.peek(&mut first)?;
    if first == [HANDSHAKE] {
        return Ok(Box::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket)));
    }
    Ok(Box::new(socket))
}

fn serve(
    connection: &mut dyn Connection,
    log: &Mutex<Vec<Request>>,
    script: &Script,
) -> io::Result<()> {
    let mut reader = BufReader::new(connection);
    while let Some(mut request) = read_request(&mut reader) {
        {
            let mut log = log.lock().unwrap();
            request.nth = log.iter().filter(|earlier| earlier.path == request.path).count();
            log.push(request.clone());
        }
        // As a proxy, it is its own destination.
        if request.method == "CONNECT" {
            reader.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            continue;
        }
        let respond = |code, body: &str| response(code, body, &request);
        let answer = match script(&request).unwrap_or_else(|| usual(&request)) {
            Reply::Json(body) => respond(200, &body.to_string()),
            Reply::Text(body) => respond(200, &body),
            Reply::Status(code) => respond(
                code,
                &json!({"kind": "Status", "code": code, "message": "as scripted"}).to_string(),
            ),
            Reply::Cut(body) => {
                let whole = respond(200, &body.to_string());
                return reader.get_mut().write_all(&whole[..whole.len() - 30]);
            }
            Reply::Raw(bytes) => return reader.get_mut().write_all(bytes.as_bytes()),
            Reply::Silence => return io::copy(&mut reader, &mut io::sink()).map(drop),
            Reply::Stream(lines) => {
                stream(lines, reader.get_mut())?;
                continue;
            }
        };
        reader.get_mut().write_all(&answer)?;
    }
    Ok(())
}

fn stream(lines: mpsc::Receiver<Value>, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")?;
    for line in lines {
        let line = format!("{line}\n");
        out.write_all(format!("{:x}\r\n{line}\r\n", line.len()).as_bytes())?;
    }
    out.write_all(b"0\r\n\r\n")
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, target) = first.strip_suffix(" HTTP/1.1")?.split_once(' ')?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut headers = BTreeMap::<_, String>::new();
    for line in lines {
        let (name, value) = line.split_once(": ")?;
        let known = headers.entry(name.to_lowercase()).or_default();
        *known = if known.is_empty() { value.to_owned() } else { format!("{known},{value}") };
    }
    Some(Request { method: method.into(), path: path.into(), query: query.into(), headers, nth: 0 })
}

/// Always compressed, so a client that did not ask for that fails.
fn response(code: u16, body: &str, request: &Request) -> Vec<u8> {
    assert_eq!(request.headers["accept-encoding"], "gzip");
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(body.as_bytes()).unwrap();
    let body = packer.finish().unwrap();
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {code} Scripted\r\nContent-Encoding: gzip\r\nContent-Length: {length}\r\n\r\n"
    );
    [head.into_bytes(), body].concat()
}
