//! `--listen`: five pages that only read, with limits on what a client can hold up.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::{HeaderValue, Method, Response, StatusCode, Uri, header};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::status::Status;

const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
/// From accepting a connection to the end of its one answer.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_HEADER: usize = 16 << 10;
/// One more closes the oldest, so that idle ones cannot keep a probe out.
const MOST_CONNECTIONS: usize = 64;

const TEXT: &str = "text/plain; charset=utf-8";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
const JSON: &str = "application/json";
const HTML: &str = "text/html; charset=utf-8";

/// Serves from a thread of its own. As in Go, `:9090` means every address.
pub fn start(address: &str, status: Arc<Mutex<Status>>) -> io::Result<SocketAddr> {
    let socket = match address.strip_prefix(':').and_then(|port| port.parse::<u16>().ok()) {
        Some(port) => std::net::TcpListener::bind(("::", port))
            .or_else(|_| std::net::TcpListener::bind(("0.0.0.0", port)))?,
        None => std::net::TcpListener::bind(address)?,
    };
    socket.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { TcpListener::from_std(socket) })?;
    let bound = listener.local_addr()?;
    std::thread::spawn(move || runtime.block_on(accept(listener, status)));
    Ok(bound)
}

async fn accept(listener: TcpListener, status: Arc<Mutex<Status>>) {
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file descriptors, perhaps.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MOST_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        connections.push_back(tokio::spawn(serve(socket, status.clone())));
        // So that a request which has come already is answered before a flood can push it out.
        tokio::task::yield_now().await;
    }
}

async fn serve(socket: TcpStream, status: Arc<Mutex<Status>>) {
    let service = hyper::service::service_fn(|request| {
        let status = status.lock().unwrap_or_else(PoisonError::into_inner);
        let response = answer(request.method(), request.uri(), &status);
        async { Ok::<_, Infallible>(response) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(LARGEST_HEADER)
        .keep_alive(false)
        .half_close(true)
        .serve_connection(TokioIo::new(socket), service);
    // A client that is slow or hangs up is no concern of the cluster's.
    let _ = tokio::time::timeout(CONNECTION_TIMEOUT, connection).await;
}

fn answer(method: &Method, uri: &Uri, status: &Status) -> Response<String> {
    let plain = |code, text: &str| (code, TEXT, format!("{text}\n"));
    let stale = |cause: String| plain(StatusCode::SERVICE_UNAVAILABLE, &format!("stale: {cause}"));
    let (code, media, body) = match uri.path() {
        _ if method != Method::GET && method != Method::HEAD => {
            plain(StatusCode::METHOD_NOT_ALLOWED, "this server only reads")
        }
        "/" => (StatusCode::OK, HTML, status.html(uri.query().unwrap_or_default())),
        "/report.json" => status.json().map_or_else(stale, |json| (StatusCode::OK, JSON, json)),
        "/metrics" => (StatusCode::OK, METRICS, status.metrics()),
        "/healthz" => match status.liveness() {
            Ok(()) => plain(StatusCode::OK, "ok"),
            Err(cause) => plain(StatusCode::SERVICE_UNAVAILABLE, cause),
        },
        "/readyz" => match status.readiness() {
            Ok(()) => plain(StatusCode::OK, "ok"),
            Err(cause) => stale(cause),
        },
        _ => plain(
            StatusCode::NOT_FOUND,
            "the pages are /, /report.json, /metrics, /healthz and /readyz",
        ),
    };
    let mut response = Response::new(body);
    *response.status_mut() = code;
    let mut set =
        |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
    set(header::CONTENT_TYPE, media);
    set(header::ALLOW, "GET, HEAD");
    set(header::CACHE_CONTROL, "no-store");
    set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    if media == HTML {
        // A page left open must not go on saying PASS.
        set(header::REFRESH, "30");
    }
    response
}
