//! Whatever goes wrong ends in a retry, a caveat or exit 2, and a part of a list never passes for the whole.

use std::process::Stdio;
use std::sync::{Barrier, mpsc};

use serde_json::json;

use super::server::{Reply, Request, Server, TOKEN, list, node};
use crate::support::{BINARY, Run};

const NODES: &str = "/api/v1/nodes";
const OLD: &str = "the old baseline";

/// The first of two pages of nodes, or the second as `then` has it.
fn paged(request: &Request, then: impl FnOnce() -> Reply) -> Reply {
    match request.query.ends_with("&continue=a%2Bb%3D") {
        true => then(),
        false => Reply::Json(list([node("first-node")], "a+b=")),
    }
}

fn last_page() -> Reply {
    Reply::Json(list([node("second-node")], ""))
}

#[track_caller]
fn reads_both_pages(server: &Server) {
    let snapshot = server.sandbox().run("snapshot").exits(0).stdout;
    assert!(snapshot.contains("first-node") && snapshot.contains("second-node"), "{snapshot}");
}

#[track_caller]
fn fails(server: &Server, flags: &str, words: &[&str]) -> Run {
    let sandbox = server.sandbox();
    sandbox.write("out/baseline.yaml", OLD);
    let run =
        sandbox.run(&format!("snapshot --output-file out/baseline.yaml {flags}")).refuses(words);
    assert_eq!(sandbox.read("out/baseline.yaml"), OLD);
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
    assert!(!run.stderr.contains(TOKEN), "{}", run.stderr);
    run
}

#[test]
fn lists_are_paged() {
    let server = Server::with(NODES, |request| paged(request, last_page));
    reads_both_pages(&server);
    let queries: Vec<_> = server.requests(NODES).into_iter().map(|request| request.query).collect();
    assert_eq!(queries, ["limit=500", "limit=500&continue=a%2Bb%3D"]);
}

#[test]
fn lists_are_concurrent() {
    let both_asked = Barrier::new(2);
    let server = Server::start(move |request| {
        if [NODES, "/api/v1/pods"].contains(&request.path.as_str()) {
            both_asked.wait();
        }
        None
    });
    server.sandbox().run("snapshot").exits(0);
}

#[test]
fn a_stale_login_fails_at_the_first_request() {
    let server = Server::start(|_| Some(Reply::Status(401)));
    fails(&server, "", &["prod", "401 Unauthorized", "log in again"]);
    assert_eq!(server.requests("").len(), 1);
}

#[test]
fn a_login_that_expires_in_mid_list_fails() {
    fails(
        &Server::with(NODES, |request| paged(request, || Reply::Status(401))),
        "",
        &["list nodes", "401"],
    );
}

#[test]
fn a_kind_that_is_forbidden_or_not_served_is_unknown_and_not_deleted() {
    for code in [403, 404] {
        let server = Server::with("/priorityclasses", move |request| match request.nth {
            0 => Reply::Json(list(
                [json!({"metadata": {"name": "high", "uid": "u"}, "value": 9})],
                "",
            )),
            _ => Reply::Status(code),
        });
        let sandbox = server.sandbox();
        sandbox.run("snapshot --output-file baseline.yaml").exits(0);
        let report = sandbox.run("audit --baseline baseline.yaml -o json").exits(1).json();
        assert_eq!(report["drift"], json!([]));
        let mut caveats = report["caveats"].as_array().unwrap().iter();
        let blind = caveats.find(|caveat| caveat["blind"] == true).unwrap().to_string();
        assert!(blind.contains("PriorityClass") && blind.contains(&code.to_string()), "{blind}");
    }
}

#[test]
fn pages_before_a_refusal_are_dropped() {
    let server = Server::with("/priorityclasses", |request| match request.nth {
        0 => Reply::Json(list([json!({"metadata": {"name": "half-read"}, "value": 9})], "more")),
        _ => Reply::Status(403),
    });
    let run = server.sandbox().run("snapshot").exits(0);
    assert!(!run.stdout.contains("half-read") && run.stderr.contains("403"), "{run:#?}");
}

#[test]
fn forbidden_nodes_stop_everything_but_config() {
    let server = Server::with(NODES, |_| Reply::Status(403));
    fails(&server, "", &["list nodes", "403 Forbidden", "schedrift rbac"]);
    server.sandbox().run("config").exits(0);
}

#[test]
fn an_expired_list_starts_again_from_nothing() {
    let server = Server::with(NODES, |request| match request.nth {
        0 => Reply::Json(list([node("since-deleted")], "stale")),
        1 => Reply::Status(410),
        _ => paged(request, last_page),
    });
    let snapshot = server.sandbox().run("snapshot").exits(0).stdout;
    assert!(snapshot.contains("second-node") && !snapshot.contains("since-deleted"), "{snapshot}");
}

#[test]
fn a_list_that_always_expires_fails() {
    fails(
        &Server::with(NODES, |request| paged(request, || Reply::Status(410))),
        "",
        &["410", "expired"],
    );
}

#[test]
fn passing_faults_are_retried_at_the_page_that_failed() {
    let faults: [fn() -> Reply; 6] = [
        || Reply::Status(429),
        || Reply::Status(500),
        || Reply::Status(503),
        || {
            Reply::Raw(
                "HTTP/1.1 429 Slow down\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n".into(),
            )
        },
        || Reply::Raw(String::new()),
        || Reply::Cut(list([node("cut-node")], "")),
    ];
    for fault in faults {
        let script = move |it: &Request| paged(it, if it.nth == 1 { fault } else { last_page });
        let server = Server::with(NODES, script);
        reads_both_pages(&server);
        assert_eq!(server.requests(NODES).len(), 3);
    }
}

#[test]
fn a_server_that_keeps_failing_is_given_up_on() {
    let server = Server::with("/services", |_| Reply::Status(503));
    fails(&server, "", &["list services", "503", "as scripted", "tried 5 times"]);
    assert_eq!(server.requests("/services").len(), 5);
}

#[test]
fn a_connection_that_is_always_cut_fails() {
    let server = Server::with(NODES, |_| Reply::Cut(list([node("a"), node("b")], "")));
    fails(&server, "", &["list nodes", "the connection failed"]);
}

#[test]
fn an_answer_that_is_not_a_whole_list_fails() {
    let whole = list([node("a"), node("b")], "").to_string();
    let cut_between_items = whole[..whole.rfind(r#",{"metadata""#).unwrap()].to_owned();
    for body in
        ["", "{}", "<html>Sign in</html>", r#"{"kind": "Status", "code": 500}"#, &cut_between_items]
    {
        let body = body.to_owned();
        fails(&Server::with(NODES, move |_| Reply::Text(body.clone())), "", &["list nodes"]);
    }
}

#[test]
fn pages_that_never_end_fail() {
    fails(&Server::with(NODES, |_| Reply::Json(list([], "again"))), "", &["never end"]);
}

#[test]
fn a_server_that_never_answers_times_out() {
    let words = ["timed out after 1s", "--request-timeout"];
    fails(&Server::start(|_| Some(Reply::Silence)), "--request-timeout 1", &words);
    let stalls = Server::with(NODES, |request| paged(request, || Reply::Silence));
    fails(&stalls, "--request-timeout 1s", &words);
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::healthy();
    let reply = format!(
        "HTTP/1.1 302 Found\r\nLocation: {}/\r\nContent-Length: 0\r\n\r\n",
        elsewhere.url()
    );
    fails(&Server::start(move |_| Some(Reply::Raw(reply.clone()))), "", &["302", "not followed"]);
    assert!(elsewhere.requests("").is_empty());
}

#[test]
fn an_error_page_that_echoes_the_request_is_not_quoted() {
    let echo = |request: &Request| format!("HTTP/1.1 400 Bad\r\n\r\n{:?}", request.headers);
    fails(&Server::start(move |request| Some(Reply::Raw(echo(request)))), "", &["400 Bad Request"]);
}

#[test]
fn an_interrupted_snapshot_leaves_the_old_file() {
    let (reached, midway) = mpsc::channel();
    let stall = move || reached.send(()).map_or(Reply::Status(500), |()| Reply::Silence);
    let sandbox = Server::with(NODES, move |request| paged(request, &stall)).sandbox();
    sandbox.write("out/baseline.yaml", OLD);
    let mut command = sandbox.command(BINARY);
    command.args(["snapshot", "--output-file", "out/baseline.yaml"]).stdin(Stdio::null());
    let mut child = command.spawn().unwrap();
    midway.recv_timeout(std::time::Duration::from_secs(300)).unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(sandbox.read("out/baseline.yaml"), OLD);
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}
