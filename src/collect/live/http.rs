//! One GET, with its deadline and its retries. Redirects are never followed.

use std::error::Error as _;
use std::fmt::{self, Display};
use std::time::Duration;

use ::http::{Request, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::{AuthError, Body, ClientBuilder, ConfigExt};
use kube::{Client, Config};
use serde_json::Value;
use tower::buffer::BufferLayer;

use super::{Error, LISTS_AT_ONCE};

const ATTEMPTS: u32 = 5;
/// Doubles with each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(150);
/// However long `Retry-After` asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// After decompression. A page of 500 objects of etcd's largest size stays below it.
const LARGEST_BODY: usize = 1 << 30;

pub struct Api {
    pub client: Client,
    pub timeout: Option<Duration>,
    /// The context and the server's address, for messages.
    cluster: String,
}

#[derive(Debug)]
pub enum Failure {
    Status {
        code: StatusCode,
        message: String,
        retry_after: Option<Duration>,
    },
    /// The connection failed or was cut. Another attempt may do better if `passing`.
    Transport {
        cause: String,
        passing: bool,
    },
    Timeout(Duration),
    Malformed(String),
}

impl Api {
    pub fn new(name: &str, config: Config, timeout: Option<Duration>) -> Result<Self, Error> {
        // Without the user and password that a URL may hold.
        let address =
            config.cluster_url.authority().and_then(|all| all.as_str().rsplit('@').next());
        let cluster = format!("{name} ({})", address.unwrap_or("no address"));
        match client(config) {
            Ok(client) => Ok(Self { client, timeout, cluster }),
            Err(error) => {
                Err(Error::Request { doing: "log in".into(), cluster, cause: describe(&error) })
            }
        }
    }

    pub fn error(&self, doing: &str, cause: impl Display) -> Error {
        Error::Request {
            doing: doing.into(),
            cluster: self.cluster.clone(),
            cause: cause.to_string(),
        }
    }

    pub async fn get_json(&self, path: &str) -> Result<Value, Failure> {
        serde_json::from_slice(&self.get(path).await?).map_err(Failure::malformed)
    }

    pub async fn get(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let mut pauses = (0..ATTEMPTS - 1).map(|attempt| FIRST_PAUSE * 2u32.pow(attempt));
        loop {
            let failure = match self.in_time(self.attempt(path)).await {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            match pauses.next().and_then(|pause| failure.worth_a_retry_after(pause)) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(failure),
            }
        }
    }

    pub async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        match self.timeout {
            Some(limit) => {
                tokio::time::timeout(limit, work).await.unwrap_or(Err(Failure::Timeout(limit)))
            }
            None => work.await,
        }
    }

    pub async fn attempt(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let request = Request::get(path)
            .header(header::ACCEPT, "application/json, */*")
            .header(header::USER_AGENT, concat!("schedrift/", env!("CARGO_PKG_VERSION")))
            .body(Body::empty())
            .map_err(Failure::malformed)?;
        let (head, mut body) = self.client.send(request).await?.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
            if bytes.len() > LARGEST_BODY {
                return Err(Failure::malformed("one answer is larger than 1 GiB"));
            }
        }
        if head.status == StatusCode::OK {
            return Ok(bytes);
        }
        let seconds = head
            .headers
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        // Only an API server's own Status is quoted: a proxy's error page may echo the request's headers.
        let status: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let message = status["message"].as_str().unwrap_or_default().chars().take(400).collect();
        Err(Failure::Status {
            code: head.status,
            message,
            retry_after: seconds.map(Duration::from_secs),
        })
    }
}

/// Left to itself, kube runs a credential plugin three times over, which can mean three logins.
fn client(mut config: Config) -> Result<Client, kube::Error> {
    config.default_retry = false;
    if config.auth_info.exec.is_some()
        && let Some(token) = config.auth_layer()?
    {
        config.auth_info.exec = None;
        // The token's layer needs a service that it can clone, which a buffer is.
        let shared = ClientBuilder::try_from(config)?.with_layer(&BufferLayer::new(LISTS_AT_ONCE));
        return Ok(shared.with_layer(&token).build());
    }
    Client::try_from(config)
}

/// The innermost cause, which is the one that says what happened.
fn describe(error: &kube::Error) -> String {
    match error {
        // What a credential plugin printed to stdout may hold a token.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, out }) => {
            let said = String::from_utf8_lossy(&out.stderr);
            format!("the credential plugin {cmd} failed ({}) {}", out.status, said.trim())
                .trim_end()
                .to_owned()
        }
        kube::Error::Auth(AuthError::AuthExecParse(_)) => {
            "the credential plugin printed no ExecCredential".to_owned()
        }
        kube::Error::Auth(AuthError::AuthExecStart(cause)) => {
            format!("the kubeconfig's credential plugin cannot be run: {cause}")
        }
        kube::Error::Auth(cause) => cause.to_string(),
        _ => causes(error).last().map_or_else(|| error.to_string(), ToString::to_string),
    }
}

fn causes(error: &kube::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source())
}

/// For one segment of a path or one value of a query.
pub fn escape(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escaped).collect()
}

impl Failure {
    pub fn malformed(cause: impl Display) -> Self {
        Self::Malformed(cause.to_string())
    }

    fn code(&self) -> Option<StatusCode> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The server works, and will not give this.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code(), Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND))
    }

    /// A list took so long that its continue token ran out.
    pub fn is_expiry(&self) -> bool {
        self.code() == Some(StatusCode::GONE)
    }

    /// Short, and the same for every user, so that it can stand in a snapshot.
    pub fn brief(&self) -> String {
        self.code().map_or_else(|| self.to_string(), |code| code.to_string())
    }

    /// With the command that prints the role which would have been allowed, if that was the trouble.
    pub fn explained(&self, command: &str) -> String {
        match self.code() {
            Some(StatusCode::FORBIDDEN) => {
                format!("{self}\n`schedrift {command}` prints the permissions needed")
            }
            _ => self.to_string(),
        }
    }

    fn worth_a_retry_after(&self, pause: Duration) -> Option<Duration> {
        match self {
            Self::Status { code, retry_after, .. } if is_retryable(*code) => {
                Some(retry_after.unwrap_or_default().clamp(pause, LONGEST_PAUSE))
            }
            Self::Transport { passing: true, .. } => Some(pause),
            _ => None,
        }
    }
}

fn is_retryable(code: StatusCode) -> bool {
    code == StatusCode::TOO_MANY_REQUESTS || code.is_server_error()
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        // A port-forward goes through kube's own API, which has read the server's Status already.
        if let kube::Error::Api(status) = &error
            && let Ok(code) = StatusCode::from_u16(status.code)
        {
            return Self::Status { code, message: status.message.clone(), retry_after: None };
        }
        let cause = describe(&error);
        let is_refused = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == std::io::ErrorKind::ConnectionRefused)
        };
        let lasting = matches!(error, kube::Error::Auth(_))
            || causes(&error).any(is_refused)
            || cause.contains("certificate");
        Self::Transport { cause, passing: !lasting }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status { code, message, .. } => {
                write!(f, "{code}")?;
                if !message.is_empty() && Some(message.as_str()) != code.canonical_reason() {
                    write!(f, ": {message}")?;
                }
                match *code {
                    StatusCode::UNAUTHORIZED => {
                        f.write_str("; the credentials were not accepted, so log in again")
                    }
                    StatusCode::GONE => {
                        f.write_str("; the list expired each time before it was read to the end")
                    }
                    code if code.is_redirection() => f.write_str("; redirects are not followed"),
                    code if is_retryable(code) => write!(f, "; tried {ATTEMPTS} times"),
                    _ => Ok(()),
                }
            }
            Self::Transport { cause, passing: true } => write!(f, "the connection failed: {cause}"),
            Self::Transport { cause, .. } => f.write_str(cause),
            Self::Timeout(limit) => {
                write!(f, "timed out after {limit:?}; --request-timeout sets the limit")
            }
            Self::Malformed(cause) => write!(f, "the answer cannot be used: {cause}"),
        }
    }
}
