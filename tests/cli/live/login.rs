//! Tokens, certificates and credential plugins work as in kubectl, and no secret goes astray.

use serde_json::{Value, json};

use super::server::{Reply, Server, TOKEN, certificate};
use crate::support::{Sandbox, checkout};

fn as_user(server: &Server, user: Value) -> Sandbox {
    server.sandbox_with(|kubeconfig| kubeconfig["users"][0]["user"] = user)
}

#[test]
fn the_user_presents_what_kubectl_would() {
    let oidc =
        json!({"name": "oidc", "config": {"id-token": "from-oidc", "refresh-token": "kept"}});
    for (user, header) in [
        (json!({"tokenFile": "token", "token": "stale"}), "Bearer from-file"),
        (json!({"tokenFile": "absent", "token": "inline"}), "Bearer inline"),
        (json!({"token": "inline", "exec": {"command": "never-run"}}), "Bearer inline"),
        (json!({"username": "jo", "password": "p@ss"}), "Basic am86cEBzcw=="),
        (json!({"auth-provider": oidc}), "Bearer from-oidc"),
    ] {
        let server = Server::healthy();
        as_user(&server, user).write(".kube/token", "from-file\n").run("config").exits(0);
        assert_eq!(server.requests("/version")[0].headers["authorization"], header);
    }
}

#[test]
fn no_token_goes_to_a_server_without_tls() {
    let server = Server::healthy();
    for url in [server.url(), server.address.to_string()] {
        server
            .sandbox_with(|it| it["clusters"][0]["cluster"]["server"] = url.into())
            .run("config")
            .exits(0);
    }
    assert!(server.requests("").iter().all(|it| !it.headers.contains_key("authorization")));
}

#[test]
fn a_token_that_the_server_echoes_is_not_printed() {
    let server = Server::start(|request| {
        let status = json!({"message": format!("cannot use {}", request.headers["authorization"])});
        let length = status.to_string().len();
        Some(Reply::Raw(format!("HTTP/1.1 401 No\r\nContent-Length: {length}\r\n\r\n{status}")))
    });
    let run = server.sandbox().run("config").refuses(&["cannot use Bearer [redacted]"]);
    assert!(!run.stderr.contains(TOKEN));
}

#[test]
fn an_expired_oidc_login_is_left_for_kubectl_to_renew() {
    let (server, issuer) = (Server::start(|_| Some(Reply::Status(401))), Server::healthy());
    let config = json!({"idp-issuer-url": issuer.url(), "id-token": "old", "refresh-token": TOKEN});
    let sandbox = as_user(&server, json!({"auth-provider": {"name": "oidc", "config": config}}));
    sandbox.run("config").refuses(&["401", "any kubectl command"]);
    assert!(issuer.requests("").is_empty());
}

#[test]
fn a_version_1_client_certificate_is_loaded() {
    let user = json!({"client-certificate": certificate("client-v1"), "client-key": checkout("fixtures/tls/test.key")});
    as_user(&Server::healthy(), user).run("config").exits(0);
}

#[test]
fn a_server_is_trusted_as_kubectl_trusts_it() {
    for (presented, trusted, name, refusal) in [
        ("server", "authority", "api.invalid", None),
        ("server", "server", "", None),
        ("own-authority", "own-authority", "", None),
        ("server", "authority", "other.invalid", Some("tls-server-name")),
        ("server", "own-authority", "", Some("did not sign it")),
        ("own-authority", "authority", "", Some("not the kubeconfig's certificate-authority")),
        ("own-authority-expired", "own-authority-expired", "", Some("expired")),
        ("own-authority-elsewhere", "own-authority-elsewhere", "", Some("not valid for name")),
    ] {
        let server = Server::presenting(presented, |_| None);
        let sandbox = server.sandbox_with(|kubeconfig| {
            let cluster = &mut kubeconfig["clusters"][0]["cluster"];
            cluster["certificate-authority"] = certificate(trusted).into();
            cluster["tls-server-name"] = name.into();
        });
        match refusal {
            Some(words) => sandbox.run("config").refuses(&[words]),
            None => sandbox.run("config").exits(0),
        };
        assert_eq!(server.requests("").is_empty(), refusal.is_some(), "{presented}");
    }
}

#[cfg(unix)]
fn with_plugin(server: &Server, script: &str) -> Sandbox {
    let api_version = "client.authentication.k8s.io/v1";
    let exec = json!({"apiVersion": api_version, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"});
    server.sandbox_with(|kubeconfig| kubeconfig["users"][0]["user"] = json!({"exec": exec}))
}

#[test]
#[cfg(unix)]
fn a_credential_plugin_runs_once() {
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(55);
    for expiry in
        [Value::Null, json!("2999-01-01T00:00:00Z"), json!(soon), json!("2001-01-01T00:00:00Z")]
    {
        let server = Server::healthy();
        let credential = json!({"kind": "ExecCredential", "status": {"token": "minted", "expirationTimestamp": expiry}});
        let sandbox = with_plugin(&server, &format!("echo ran >> runs; echo '{credential}'"));
        sandbox.run("diff --baseline live --from live:prod").exits(0);
        assert_eq!(sandbox.read("runs"), "ran\n");
        assert!(
            server.requests("").iter().all(|it| it.headers["authorization"] == "Bearer minted")
        );
    }
}

#[test]
#[cfg(unix)]
fn a_failing_credential_plugin_is_quoted_without_its_output() {
    for (script, cause) in
        [("echo session expired >&2; exit 3", "session expired"), ("true", "no ExecCredential")]
    {
        let sandbox = with_plugin(&Server::healthy(), &format!("echo {TOKEN}; {script}"));
        assert!(!sandbox.run("config").refuses(&["log in", cause]).stderr.contains(TOKEN));
    }
}

#[test]
#[cfg(unix)]
fn a_credential_plugin_gets_no_manifests_and_is_told_that_it_cannot_prompt() {
    let credential = json!({"status": {"token": "minted"}});
    let script = format!("cat > fed; echo $KUBERNETES_EXEC_INFO > told; echo '{credential}'");
    let sandbox = with_plugin(&Server::healthy(), &script);
    sandbox.pipe("kind: Pod", "config").exits(0);
    assert_eq!(sandbox.read("fed"), "");
    assert!(sandbox.read("told").contains(r#""interactive":false"#));
}

#[test]
fn a_missing_credential_plugin_is_named_with_its_hint() {
    let exec = json!({"command": "absent-login", "installHint": "Ask the platform team"});
    as_user(&Server::healthy(), json!({"exec": exec}))
        .run("config")
        .refuses(&["absent-login is not installed", "platform team"]);
}
