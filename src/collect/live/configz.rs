//! Asks a scheduler for its configuration. That shows it the user's credentials, so the user names it.

use std::net::Ipv4Addr;
use std::str::FromStr;

use ::http::{StatusCode, Uri};
use k8s_openapi::api::core::v1::Pod;
use tokio::net::TcpListener;

use super::Error;
use super::http::{Api, Failure};
use super::proxy::is_local;
use crate::collect::scheduler::{DEFAULT_SECURE_PORT, Document, Evidence};
use crate::model::ObjectId;
use crate::model::scheduler::Source;

const ROLE: &str = "rbac --configz";

#[derive(Clone, Debug)]
pub enum Configz {
    /// Its certificate must be signed by the cluster's authority, unless `insecure`.
    Url { url: Uri, insecure: bool },
    /// Through a port-forward. The API server's pod proxy would drop the credentials.
    Pod(ObjectId),
}

impl FromStr for Configz {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let pod = text
            .strip_prefix("pod/")
            .map(|rest| rest.split_once('/').unwrap_or(("kube-system", rest)));
        match (pod, text.trim_end_matches('/').trim_end_matches("/configz").parse::<Uri>()) {
            (Some((namespace, name)), _) if is_name(namespace) && is_name(name) => {
                Ok(Self::Pod(ObjectId { namespace: namespace.into(), name: name.into() }))
            }
            (None, Ok(url)) if matches!(url.scheme_str(), Some("http" | "https")) => {
                Ok(Self::Url { url, insecure: false })
            }
            _ => Err("write a URL such as https://127.0.0.1:10259, pod/NAME or pod/NAMESPACE/NAME"
                .into()),
        }
    }
}

impl Configz {
    pub(super) async fn fetch(&self, api: &Api, evidence: &mut Evidence) -> Result<(), Error> {
        let launch =
            evidence.launches.iter().find(|it| matches!(self, Self::Pod(id) if it.id == *id));
        let mut page = match self {
            Self::Url { url, insecure } => ask(api, url.clone(), *insecure).await?,
            Self::Pod(id) => {
                let port = launch.map_or(DEFAULT_SECURE_PORT, |launch| launch.secure_port);
                let url = api.in_time(forward(api, *id, port)).await;
                let url = url.map_err(|failure| {
                    api.error(&format!("forward a port to the pod {id}"), failure.explained(ROLE))
                })?;
                // The certificate is self-signed, and the tunnel through the API server vouches for the other end.
                ask(api, url, true).await?
            }
        };
        let config = page.get_mut("componentconfig").map(serde_json::Value::take);
        let body = config.ok_or_else(|| {
            "the answer has no componentconfig; is this a kube-scheduler?".to_owned()
        });
        evidence.documents.push(Document::served(Source::Configz, launch, body));
        Ok(())
    }
}

async fn ask(api: &Api, url: Uri, insecure: bool) -> Result<serde_json::Value, Error> {
    let mut target = api.target.clone();
    target.name = "the scheduler".to_owned();
    target.cluster.server = Some(url.to_string());
    target.cluster.insecure_skip_tls_verify = Some(insecure);
    target.cluster.tls_server_name = None;
    // The kubeconfig's proxy leads into the cluster's network, and not to a port-forward on this machine.
    target.cluster.proxy_url.take_if(|_| is_local(&url));
    let scheduler = Api::new(target, api.timeout)?;
    scheduler.get_json("/configz").await.map_err(|failure| {
        let hint = match &failure {
            Failure::Transport { cause, .. } if cause.contains("certificate") => {
                "\nA scheduler's certificate is self-signed by default; --configz-insecure accepts it"
            }
            _ => "",
        };
        scheduler.error("get /configz", failure.explained(ROLE) + hint)
    })
}

/// Opens a loopback port that carries one connection to the pod, so that the ordinary client can speak TLS through it.
async fn forward(api: &Api, pod: ObjectId, port: u16) -> Result<Uri, Failure> {
    let pods = kube::Api::<Pod>::namespaced(api.session()?.client, &pod.namespace);
    let mut forwarder =
        pods.portforward(&pod.name, &[port]).await.map_err(|error| match error {
            // kube has read the server's Status already.
            kube::Error::Api(status) => {
                let code = StatusCode::from_u16(status.code).unwrap_or(StatusCode::BAD_GATEWAY);
                api.refusal(code, &serde_json::json!({"message": status.message}), None)
            }
            other => other.into(),
        })?;
    let mut tunnel = forwarder
        .take_stream(port)
        .ok_or_else(|| Failure::malformed("the port was not forwarded"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Failure::malformed)?;
    let address = listener.local_addr().map_err(Failure::malformed)?;
    tokio::spawn(async move {
        let (mut local, _) = listener.accept().await?;
        drop(listener);
        let copied = tokio::io::copy_bidirectional(&mut local, &mut tunnel).await;
        forwarder.abort();
        copied
    });
    format!("https://{address}").parse().map_err(Failure::malformed)
}
