//! Runs a kubeconfig's credential plugin. Each run may be a login in a browser, so its answer is kept while it lasts.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kube::config::{Cluster, ExecConfig, ExecInteractiveMode};
use serde_json::{Value, json};

use super::credentials::{self, Credentials, Identity};

/// The cluster's extension that is handed to the plugin.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

/// By command line and environment, since two contexts often share one login.
static GRANTED: Mutex<BTreeMap<String, Credentials>> = Mutex::new(BTreeMap::new());

/// How long a plugin may take. Without it, as in kubectl, the plugin may wait for a person for ever.
static TIME_LIMIT: OnceLock<Duration> = OnceLock::new();
/// The least limit for a plugin that has the terminal, where someone may be logging in.
const INTERACTIVE_LIMIT: Duration = Duration::from_secs(300);

/// Limits every later run, for a process that nobody may be attending.
pub fn limit_time(limit: Duration) {
    TIME_LIMIT.get_or_init(|| limit);
}

pub fn credentials(exec: &ExecConfig, cluster: &Cluster) -> Result<Credentials, String> {
    let interactive = is_interactive(exec)?;
    let mut command = command(exec, cluster, interactive)?;
    let key = format!("{command:?}");
    let mut granted = granted();
    if let Some(known) = granted.get(&key).filter(|known| !known.have_expired()) {
        return Ok(known.clone());
    }
    let name = command.get_program().display().to_string();
    let least = if interactive { INTERACTIVE_LIMIT } else { Duration::ZERO };
    let limit = TIME_LIMIT.get().map_or(Duration::MAX, |limit| least.max(*limit));
    let (status, printed) = run(&mut command, limit).map_err(|cause| {
        let hint = exec.install_hint.as_deref().unwrap_or_default();
        match cause.kind() {
            io::ErrorKind::NotFound => {
                format!("the credential plugin {name} is not installed\n{hint}")
            }
            io::ErrorKind::TimedOut => {
                format!("the credential plugin {name} gave no answer in {limit:?}, and was stopped")
            }
            _ => format!("the credential plugin {name} cannot be run: {cause}\n{hint}"),
        }
    })?;
    // What it printed to stdout may hold a token, and is never quoted.
    if !status.success() {
        return Err(format!("the credential plugin {name} failed ({status})"));
    }
    let fresh =
        parse(&printed).map_err(|cause| format!("the credential plugin {name} printed {cause}"))?;
    granted.insert(key, fresh.clone());
    Ok(fresh)
}

/// For when the server has refused what a plugin gave.
pub fn forget() {
    granted().clear();
}

fn granted() -> MutexGuard<'static, BTreeMap<String, Credentials>> {
    GRANTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a program to its end, and gives what it printed. Past the limit it is killed.
fn run(command: &mut Command, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    let (start, mut child) = (Instant::now(), command.stdout(Stdio::piped()).spawn()?);
    let mut stdout = child.stdout.take().expect("it was piped");
    let reader = thread::spawn(move || {
        let mut printed = Vec::new();
        stdout.read_to_end(&mut printed).map(|_| printed)
    });
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()?
            && reader.is_finished()
        {
            return Ok((status, reader.join().expect("reading does not panic")?));
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait()?;
    Err(io::ErrorKind::TimedOut.into())
}

/// Whether the plugin gets standard input. One that is not a terminal may hold manifests, which are not for it.
fn is_interactive(exec: &ExecConfig) -> Result<bool, String> {
    match (&exec.interactive_mode, io::stdin().is_terminal()) {
        (Some(ExecInteractiveMode::Never), _) => Ok(false),
        (Some(ExecInteractiveMode::Always), false) => Err(format!(
            "the credential plugin {} needs a terminal (interactiveMode: Always), and standard input is not one",
            exec.command.as_deref().unwrap_or_default()
        )),
        (_, is_terminal) => Ok(is_terminal),
    }
}

fn command(exec: &ExecConfig, cluster: &Cluster, interactive: bool) -> Result<Command, String> {
    let program = exec.command.as_ref().ok_or("the kubeconfig's exec names no command")?;
    let mut request = json!({"kind": "ExecCredential", "apiVersion": exec.api_version, "spec": {"interactive": interactive}});
    if exec.provide_cluster_info {
        request["spec"]["cluster"] = cluster_info(cluster)?;
    }
    let mut command = Command::new(program);
    for variable in exec.env.iter().flatten() {
        if let Some(name) = variable.get("name") {
            command.env(name, variable.get("value").map_or("", String::as_str));
        }
    }
    command
        .args(exec.args.iter().flatten())
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        // Where it asks for a code, or says why it failed.
        .stderr(Stdio::inherit());
    Ok(command)
}

fn cluster_info(cluster: &Cluster) -> Result<Value, String> {
    let extension = cluster.extensions.iter().flatten().find(|it| it.name == EXTENSION);
    let authority = credentials::authority(cluster)?.map(|pem| BASE64_STANDARD.encode(pem));
    let mut info = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority,
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": extension.map(|it| &it.extension),
    });
    if let Some(fields) = info.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    Ok(info)
}

fn parse(printed: &[u8]) -> Result<Credentials, String> {
    let answer = crate::format::value(&String::from_utf8_lossy(printed)).unwrap_or_default();
    let field = |name: &str| answer["status"][name].as_str().filter(|text| !text.is_empty());
    let identity = match (field("clientCertificateData"), field("clientKeyData")) {
        (Some(certificate), Some(key)) => {
            Some(Identity { certificate: certificate.into(), key: key.into() })
        }
        (None, None) => None,
        _ => return Err("only one of a certificate and its key".to_owned()),
    };
    let authorization = field("token").map(credentials::bearer).transpose();
    let authorization = authorization.map_err(|_| "a token with a control character")?;
    if authorization.is_none() && identity.is_none() {
        return Err("no ExecCredential with a token or a certificate".to_owned());
    }
    let expires: Option<Timestamp> = field("expirationTimestamp")
        .map(str::parse)
        .transpose()
        .map_err(|_| "an expirationTimestamp that is not a time")?;
    // By a clock that is ahead, a fresh token has expired already. The server decides then, or each request would log in.
    let expires = expires.filter(|moment| *moment > Timestamp::now());
    Ok(Credentials { authorization, identity, expires })
}
