//! Why a request failed, whether another attempt may do better, and how to say so.

use std::error::Error;
use std::fmt::{self, Display};
use std::io;
use std::time::Duration;

use ::http::StatusCode;

use super::tls;

/// However long `Retry-After` asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Failure {
    Status {
        code: StatusCode,
        message: String,
        retry_after: Option<Duration>,
    },
    /// There is no login, or the connection failed or was cut.
    Transport {
        cause: String,
        retryable: bool,
    },
    Timeout(Duration),
    Malformed(String),
}

impl Failure {
    pub fn malformed(cause: impl Display) -> Self {
        Self::Malformed(cause.to_string())
    }

    pub fn code(&self) -> Option<StatusCode> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// Appends a remark to what the server said.
    pub fn add(&mut self, remark: &str) {
        if let Self::Status { message, .. } | Self::Transport { cause: message, .. } = self {
            let separator = if message.is_empty() { "" } else { "; " };
            *message = format!("{message}{separator}{remark}");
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

    pub fn worth_a_retry_after(&self, pause: Duration) -> Option<Duration> {
        match self {
            Self::Status { code, retry_after, .. } if is_retryable(*code) => {
                Some(retry_after.unwrap_or_default().clamp(pause, LONGEST_PAUSE))
            }
            Self::Transport { retryable: true, .. } => Some(pause),
            _ => None,
        }
    }
}

fn is_retryable(code: StatusCode) -> bool {
    code == StatusCode::TOO_MANY_REQUESTS || code.is_server_error()
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let causes =
            || std::iter::successors(Some(&error as &(dyn Error + 'static)), |it| inner(*it));
        if let Some(handshake) = causes().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            return Self::Transport { cause: tls::explain(handshake), retryable: false };
        }
        let is_refused = causes()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|cause| cause.kind() == io::ErrorKind::ConnectionRefused);
        // The innermost is the one that says what happened. The types of a proxy's errors are private.
        let cause = causes().last().map(ToString::to_string).unwrap_or_default();
        let at_proxy = causes()
            .map(ToString::to_string)
            .any(|text| text.starts_with("tunnel error") || text.starts_with("SOCKS error"));
        if at_proxy {
            let cause = format!("the proxy gave no connection: {cause}");
            return Self::Transport { cause, retryable: false };
        }
        Self::Transport { cause, retryable: !is_refused }
    }
}

/// `source`, but for an I/O error, which would skip the error that it wraps.
fn inner<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => Some(wrapper.get_ref()?),
        None => error.source(),
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status { code, message, .. } => {
                write!(f, "{code}")?;
                if !message.is_empty() {
                    write!(f, ": {message}")?;
                }
                match *code {
                    StatusCode::GONE => {
                        f.write_str("; the list expired each time before it was read to the end")
                    }
                    code if code.is_redirection() => f.write_str("; redirects are not followed"),
                    _ => Ok(()),
                }
            }
            Self::Transport { cause, retryable: true } => {
                write!(f, "the connection failed: {cause}")
            }
            Self::Transport { cause, .. } => f.write_str(cause),
            Self::Timeout(limit) => {
                write!(f, "timed out after {limit:?}; --request-timeout sets the limit")
            }
            Self::Malformed(cause) => write!(f, "the answer cannot be used: {cause}"),
        }
    }
}
