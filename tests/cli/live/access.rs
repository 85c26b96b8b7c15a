//! The cluster and the credentials are chosen as kubectl chooses them, and used only to read.

use serde_json::{Value, json};

use super::server::{Reply, Server, TOKEN, list};
use crate::support::{BINARY, Run, Sandbox};

fn run_with(sandbox: &Sandbox, variables: &[(&str, &str)], arguments: &str) -> Run {
    let mut command = sandbox.command(BINARY);
    command.envs(variables.iter().copied()).args(arguments.split(' '));
    Run::of(command, "")
}

#[test]
fn kubeconfigs_merge_and_the_report_names_the_context() {
    let (first, second, sandbox) = (Server::healthy(), Server::healthy(), Sandbox::new());
    sandbox
        .write("a", first.kubeconfig("east").to_string())
        .write("b", second.kubeconfig("west").to_string());
    let paths = std::env::join_paths(["absent", "a", "b"]).unwrap().into_string().unwrap();
    let read = |flags| {
        let report =
            run_with(&sandbox, &[("KUBECONFIG", &paths)], &format!("config -o json{flags}"))
                .exits(0)
                .json();
        assert_eq!(report["version"], "v1.33.2");
        (
            report["cluster"].clone(),
            first.requests("/version").len(),
            second.requests("/version").len(),
        )
    };
    assert_eq!(read(""), (json!("east"), 1, 0));
    assert_eq!(read(" --context west"), (json!("west"), 1, 1));
    assert_eq!(read(" --from live:west --context east"), (json!("west"), 1, 2));
    assert_eq!(read(" --kubeconfig b"), (json!("west"), 1, 3));
}

#[test]
fn the_home_folder_is_the_default() {
    let server = Server::healthy();
    run_with(&server.sandbox(), &[("KUBECONFIG", "")], "config").exits(0);
    assert_eq!(server.requests("/version")[0].headers["authorization"], format!("Bearer {TOKEN}"));
}

#[test]
fn a_kubeconfig_that_leads_nowhere_says_why() {
    let server = Server::healthy();
    let sandbox = server.sandbox();
    sandbox.run("config --context prd").refuses(&["no context prd", "did you mean prod?"]);
    sandbox.run("config --kubeconfig absent").refuses(&["absent"]);
    server
        .sandbox_with(|it| it["current-context"] = json!(""))
        .run("config")
        .refuses(&["--context"]);
    Sandbox::new().run("config").refuses(&["no cluster to read", "--from"]);
    assert!(server.requests("").is_empty());
}

#[test]
fn a_broken_kubeconfig_is_neither_quoted_nor_replaced_by_the_service_account() {
    let (server, sandbox) = (Server::healthy(), Sandbox::new());
    sandbox.write(".kube/config", format!("users:\n- name: a\n  user: {TOKEN}: x\n"));
    let port = server.address.port().to_string();
    let in_a_pod = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", &port)];
    let run =
        run_with(&sandbox, &in_a_pod, "config").refuses(&["cannot read the kubeconfig", "line 3"]);
    assert!(!run.stderr.contains(TOKEN) && server.requests("").is_empty(), "{run:#?}");
}

#[test]
fn what_kubectl_overlooks_in_a_kubeconfig_is_overlooked() {
    let server = Server::healthy();
    let sandbox = server.sandbox_with(|it| {
        for field in ["certificate-authority-data", "proxy-url", "tls-server-name"] {
            it["clusters"][0]["cluster"][field] = json!("");
        }
        for field in ["client-certificate", "client-key", "username", "tokenFile", "as"] {
            it["users"][0]["user"][field] = json!("");
        }
        it["users"][0]["user"]["exec"] = Value::Null;
        it["contexts"].as_array_mut().unwrap().push(json!({"name": "unused", "context": 7}));
    });
    let repeated = sandbox.read(".kube/config").replacen('{', r#"{"current-context": "gone","#, 1);
    sandbox.write(".kube/config", format!("\u{feff}{repeated}")).run("config").exits(0);
    assert!(!server.requests("/version")[0].headers.contains_key("impersonate-user"));
}

#[test]
fn a_field_that_cannot_be_used_is_named_and_not_quoted() {
    let server = Server::healthy();
    for (section, field, value, words) in [
        ("cluster", "server", json!(format!("ftp://jo:{TOKEN}@127.0.0.1")), "server is not an"),
        ("cluster", "proxy-url", json!(format!("socks4://jo:{TOKEN}@127.0.0.1")), "proxy-url must"),
        ("cluster", "certificate-authority-data", json!(TOKEN), "is not base64"),
        ("cluster", "insecure-skip-tls-verify", json!(TOKEN), "verify of the cluster prod"),
        ("user", "token", json!(format!("{TOKEN}\n{TOKEN}")), "line break"),
        ("context", "cluster", json!("gone"), "no cluster gone"),
    ] {
        let sandbox =
            server.sandbox_with(|it| it[format!("{section}s")][0][section][field] = value);
        assert!(!sandbox.run("config").refuses(&[words]).stderr.contains(TOKEN), "{field}");
    }
    assert!(server.requests("").is_empty());
}

#[test]
fn every_request_impersonates() {
    let server = Server::healthy();
    server.sandbox().run("snapshot --as jo --as-group dev --as-group ops").exits(0);
    for request in server.requests("") {
        assert_eq!(request.headers["impersonate-user"], "jo");
        assert_eq!(request.headers["impersonate-group"], "dev,ops");
    }
}

#[test]
fn the_kubeconfigs_proxy_is_used_and_the_environments_not_for_this_machine() {
    let (server, proxy) = (Server::healthy(), Server::healthy());
    run_with(&server.sandbox(), &[("HTTPS_PROXY", &proxy.url())], "config").exits(0);
    assert!(proxy.requests("").is_empty());
    let cluster =
        json!({"server": server.url(), "proxy-url": format!("http://jo:p@ss@{}", proxy.address)});
    let sandbox = server.sandbox_with(|it| it["clusters"][0]["cluster"] = cluster);
    run_with(&sandbox, &[("NO_PROXY", "127.0.0.1")], "config").exits(0);
    let tunnel = &proxy.requests(&server.address.to_string())[0];
    assert_eq!(tunnel.method, "CONNECT");
    assert_eq!(tunnel.headers["proxy-authorization"], "Basic am86cEBzcw==");
    assert_eq!(server.requests("/version").len(), 1);
}

#[test]
fn live_is_read_once_however_often_it_is_named() {
    let server = Server::healthy();
    server.sandbox().run("diff --baseline live --from live").exits(0);
    assert_eq!(server.requests("/nodes").len(), 1);
}

#[test]
fn the_role_allows_exactly_what_is_listed() {
    let role = Sandbox::new().run("rbac").exits(0).stdout;
    let parsed: Value = serde_saphyr::from_str(&role).unwrap();
    let group =
        |rule: &Value| json!({"name": rule["apiGroups"][0], "versions": [{"version": "v1"}]});
    let groups: Value = parsed["rules"].as_array().unwrap().iter().map(group).collect();
    let server = Server::with("/apis", move |_| Reply::Json(json!({"groups": groups})));
    server.sandbox().run("snapshot").exits(0);
    let name_in_role = |path: &str| {
        let group = path.strip_prefix("/apis/").and_then(|rest| rest.split('/').next());
        format!("{}/{}", group.unwrap_or_default(), path.rsplit('/').next().unwrap())
    };
    let is_list = |path: &String| {
        path.starts_with("/api") && path != "/apis" && !path.contains("/configmaps/")
    };
    let paths = server.requests("").into_iter().map(|it| it.path).filter(is_list);
    let mut asked: Vec<_> = paths.map(|path| name_in_role(&path)).collect();
    let mut allowed = Vec::new();
    for rule in
        parsed["rules"].as_array().unwrap().iter().filter(|it| it["verbs"] == json!(["list"]))
    {
        let (group, resources) =
            (rule["apiGroups"][0].as_str().unwrap(), rule["resources"].as_array().unwrap());
        allowed.extend(resources.iter().map(|it| format!("{group}/{}", it.as_str().unwrap())));
    }
    // Only a workload that is down makes it ask for these.
    asked.push("/events".to_owned());
    asked.sort();
    allowed.sort();
    assert_eq!(asked, allowed);
    assert!(server.requests("").iter().all(|request| request.method == "GET"));
    assert!(!role.contains("secrets") && !allowed.contains(&"/configmaps".into()));
}

#[test]
fn someone_confined_to_a_namespace_reads_that_one_with_a_caveat() {
    let server = Server::with("/pods", |request| match request.path.as_str() {
        "/api/v1/namespaces/shop/pods" => {
            let metadata = json!({"name": "web", "namespace": "shop", "uid": "u"});
            Reply::Json(list(
                [json!({"metadata": metadata, "spec": {"containers": [{"name": "app"}]}})],
                "",
            ))
        }
        _ => Reply::Status(403),
    });
    let in_shop =
        server.sandbox_with(|it| it["contexts"][0]["context"]["namespace"] = json!("shop"));
    for run in [
        server.sandbox().run("explain pod/web -n shop -o json"),
        in_shop.run("explain pod/web -o json"),
    ] {
        let report = run.exits(0).json();
        assert_eq!(report["items"][0]["workload"], "shop/Pod/web");
        assert!(
            report["caveats"].to_string().contains("403 Forbidden outside namespace shop"),
            "{report}"
        );
    }
}
