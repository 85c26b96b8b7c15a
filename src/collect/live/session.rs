//! One login to one server: a kube client over this folder's credentials, TLS settings and proxy.

use std::time::Duration;

use ::http::{Uri, header};
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::Cluster;
use kube::{Client, Config};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tower_http::decompression::DecompressionLayer;

use super::credentials::{self, Credentials};
use super::kubeconfig::Target;
use super::proxy::{self, Proxy};
use super::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps a load balancer from forgetting a quiet watch.
const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Session {
    pub client: Client,
    pub credentials: Credentials,
}

impl Session {
    pub fn open(target: &Target) -> Result<Self, String> {
        let Target { cluster, user, .. } = target;
        let server = server(cluster)?;
        let proxy =
            proxy::choose(cluster.proxy_url.as_deref(), &server, |name| std::env::var(name).ok())?;
        // As in kubectl, nothing secret is sent in the clear.
        let is_encrypted = server.scheme_str() == Some("https");
        let credentials =
            if is_encrypted { Credentials::of(user, cluster)? } else { Credentials::default() };
        let needs_tls =
            is_encrypted || proxy.as_ref().is_some_and(|it| it.url.scheme_str() == Some("https"));
        // A machine that has no trust store can still speak plain HTTP.
        let unused = Cluster { insecure_skip_tls_verify: Some(true), ..Cluster::default() };
        let trust = if needs_tls { cluster } else { &unused };
        let tls = tls::config(trust, credentials.identity.as_ref())?;

        let mut config = Config::new(server);
        config.auth_info = user.clone();
        config
            .headers
            .extend(credentials.authorization.clone().map(|it| (header::AUTHORIZATION, it)));
        let headers = config.extra_headers_layer().map_err(|_| "cannot impersonate that name")?;
        let mut connector =
            HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
        if let Some(name) = cluster.tls_server_name.clone() {
            let name = ServerName::try_from(name).map_err(|_| "tls-server-name is not a name")?;
            connector = connector.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let route = tower::service_fn(move |server| dial(server, proxy.clone(), tls.clone()));
        let pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .build::<_, Body>(connector.enable_http1().wrap_connector(route));
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .layer(headers)
            .layer(DecompressionLayer::new().gzip(cluster.disable_compression != Some(true)))
            .service(pool);
        Ok(Self { client: Client::new(service, "default"), credentials })
    }
}

/// Without the user and password that a URL may hold. One without a scheme is plain HTTP, as in kubectl.
pub fn server(cluster: &Cluster) -> Result<Uri, String> {
    let written = cluster.server.as_deref().ok_or("the kubeconfig's cluster has no server")?;
    let (scheme, rest) = written.split_once("://").unwrap_or(("http", written));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let address = authority.rsplit('@').next().unwrap_or(authority);
    let url = format!("{}://{address}/{path}", scheme.to_lowercase()).parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or_else(|| "the kubeconfig's server is not an https:// or http:// URL".to_owned())
}

/// A stream that reaches the server, directly or through the proxy. TLS to the server goes on top of it.
async fn dial(
    server: Uri,
    proxy: Option<Proxy>,
    tls: ClientConfig,
) -> Result<MaybeHttpsStream<TokioIo<TcpStream>>, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(KEEPALIVE));
    let Some(Proxy { url, is_socks, login }) = proxy else {
        return Ok(MaybeHttpsStream::Http(tcp.oneshot(server).await?));
    };
    if is_socks {
        let mut socks = SocksV5::new(url, tcp);
        if let Some((name, password)) = login {
            socks = socks.with_auth(name, password);
        }
        return Ok(MaybeHttpsStream::Http(socks.oneshot(server).await?));
    }
    let mut tunnel = Tunnel::new(url, HttpsConnector::from((tcp, tls)));
    if let Some((name, password)) = login {
        tunnel = tunnel.with_auth(credentials::basic(&name, &password)?);
    }
    Ok(tunnel.oneshot(server).await?)
}
