//! What a kubeconfig's user presents to the server, chosen in kubectl's order. Nothing here is ever written back.

use std::fs;

use ::http::HeaderValue;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, AuthProviderConfig, Cluster};
use secrecy::ExposeSecret;

use super::plugin;

/// The kubelet replaces a pod's token well before it expires.
const TOKEN_FILE_LIFE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Default)]
pub struct Credentials {
    pub authorization: Option<HeaderValue>,
    pub identity: Option<Identity>,
    /// When to ask for new ones.
    pub expires: Option<Timestamp>,
}

/// A client certificate and its key, in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Credentials {
    pub fn of(user: &AuthInfo, cluster: &Cluster) -> Result<Self, String> {
        let mut credentials = Self { identity: identity(user)?, ..Self::default() };
        let token = user.token.as_ref().map(|token| token.expose_secret());
        if let Some(path) = &user.token_file {
            let token = match (fs::read_to_string(path), token) {
                (Ok(fresh), _) if !fresh.trim().is_empty() => fresh,
                (_, Some(inline)) => inline.to_owned(),
                (Ok(_), None) => return Err(format!("the tokenFile {path} is empty")),
                (Err(cause), None) => {
                    return Err(format!("cannot read the tokenFile {path}: {cause}"));
                }
            };
            credentials.authorization = Some(bearer(&token)?);
            credentials.expires = Some(Timestamp::now() + TOKEN_FILE_LIFE);
        } else if let Some(token) = token {
            credentials.authorization = Some(bearer(token)?);
        } else if let Some(name) = &user.username {
            let password = user.password.as_ref().map_or("", |it| it.expose_secret());
            credentials.authorization = Some(basic(name, password)?);
        } else if let Some(provider) = &user.auth_provider {
            credentials.authorization = Some(bearer(id_token(provider)?)?);
        } else if let Some(exec) = &user.exec
            && credentials.identity.is_none()
        {
            return plugin::credentials(exec, cluster);
        }
        Ok(credentials)
    }

    pub fn have_expired(&self) -> bool {
        self.expires.is_some_and(|moment| moment <= Timestamp::now())
    }

    /// A server or a gateway may echo the request in its error, and errors end up in logs.
    pub fn redact(&self, text: &str) -> String {
        let header = self.authorization.as_ref().and_then(|value| value.to_str().ok());
        match header.and_then(|header| header.split_once(' ')) {
            Some((_, secret)) if !secret.is_empty() => text.replace(secret, "[redacted]"),
            _ => text.to_owned(),
        }
    }
}

/// What to do when the server does not accept this user's credentials.
pub fn advice(user: &AuthInfo) -> &'static str {
    match user.auth_provider {
        Some(_) => RENEW_OIDC,
        None => "log in again",
    }
}

/// Renewing spends the refresh token, and whoever does that must rewrite the kubeconfig. That is left to kubectl.
const RENEW_OIDC: &str =
    "log in again; any kubectl command, such as `kubectl get nodes`, renews an OIDC login";

fn id_token(provider: &AuthProviderConfig) -> Result<&str, String> {
    let successor = match (provider.name.as_str(), provider.config.get("id-token")) {
        ("oidc", Some(token)) => return Ok(token),
        ("oidc", None) => return Err(format!("the kubeconfig has no id-token, so {RENEW_OIDC}")),
        ("gcp", _) => "gke-gcloud-auth-plugin",
        ("azure", _) => "kubelogin",
        _ => "a credential plugin",
    };
    Err(format!("kubectl no longer has the auth-provider {}; use {successor}", provider.name))
}

fn identity(user: &AuthInfo) -> Result<Option<Identity>, String> {
    let certificate = data_or_file(
        "client-certificate",
        user.client_certificate_data.as_deref(),
        user.client_certificate.as_deref(),
    )?;
    let Some(certificate) = certificate else { return Ok(None) };
    let key_data = user.client_key_data.as_ref().map(|data| data.expose_secret());
    let key = data_or_file("client-key", key_data, user.client_key.as_deref())?
        .ok_or("the kubeconfig has a client-certificate and no client-key")?;
    Ok(Some(Identity { certificate, key }))
}

pub fn authority(cluster: &Cluster) -> Result<Option<Vec<u8>>, String> {
    data_or_file(
        "certificate-authority",
        cluster.certificate_authority_data.as_deref(),
        cluster.certificate_authority.as_deref(),
    )
}

/// A kubeconfig gives `FIELD-data` in base64, which may be broken into lines, or `FIELD` as a path.
fn data_or_file(
    field: &str,
    data: Option<&str>,
    path: Option<&str>,
) -> Result<Option<Vec<u8>>, String> {
    let bytes = match (data, path) {
        (Some(data), _) => BASE64_STANDARD
            .decode(data.split_whitespace().collect::<String>())
            .map_err(|_| format!("{field}-data is not base64")),
        (None, Some(path)) => {
            fs::read(path).map_err(|cause| format!("cannot read the {field} {path}: {cause}"))
        }
        (None, None) => return Ok(None),
    };
    bytes.map(Some)
}

pub fn bearer(token: &str) -> Result<HeaderValue, String> {
    secret_header(&format!("Bearer {}", token.trim()))
}

pub fn basic(name: &str, password: &str) -> Result<HeaderValue, String> {
    secret_header(&format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}"))))
}

fn secret_header(text: &str) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::from_str(text)
        .map_err(|_| "the token holds a line break or another control character")?;
    value.set_sensitive(true);
    Ok(value)
}
