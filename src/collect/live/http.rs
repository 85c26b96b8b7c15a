//! One GET, with its deadline and its retries. Redirects are never followed.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::Duration;

use ::http::{Request, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::answers::Answers;
pub use super::failure::Failure;
use super::kubeconfig::Target;
use super::session::{self, Session};
use super::{Error, credentials, plugin};

const ATTEMPTS: u32 = 5;
/// Doubles with each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(150);
/// After decompression. A page of 500 objects of etcd's largest size stays below it.
const LARGEST_BODY: usize = 1 << 30;
/// Of a server's message, in characters.
const LONGEST_QUOTE: usize = 400;

pub struct Api {
    pub target: Target,
    pub timeout: Option<Duration>,
    /// Every document and every refusal so far.
    pub answers: RefCell<Answers>,
    session: RefCell<Session>,
    /// The context and the server's address, for messages.
    cluster: String,
}

impl Api {
    pub fn new(target: Target, timeout: Option<Duration>) -> Result<Self, Error> {
        let server = session::server(&target.cluster).ok();
        let address = server.as_ref().and_then(|url| url.authority());
        let cluster =
            format!("{} ({})", target.name, address.map_or("no address", |it| it.as_str()));
        match Session::open(&target) {
            Ok(session) => {
                let (answers, session) = (RefCell::default(), RefCell::new(session));
                Ok(Self { target, timeout, answers, session, cluster })
            }
            Err(cause) => Err(Error::Login { cluster, cause }),
        }
    }

    pub fn error(&self, doing: &str, cause: impl Display) -> Error {
        Error::Request {
            doing: doing.into(),
            cluster: self.cluster.clone(),
            cause: cause.to_string(),
        }
    }

    /// Logs in again if the credentials have expired.
    pub fn session(&self) -> Result<Session, Failure> {
        let mut session = self.session.borrow_mut();
        if session.credentials.have_expired() {
            *session = Session::open(&self.target)
                .map_err(|cause| Failure::Transport { cause, retryable: false })?;
        }
        Ok(session.clone())
    }

    pub async fn get_json(&self, path: &str) -> Result<Value, Failure> {
        let body = self.get(path).await?;
        self.answers.borrow_mut().note_document(path, &body);
        serde_json::from_slice(&body).map_err(Failure::malformed)
    }

    pub async fn get(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let answer = Self::retrying(async || self.attempt(path).await).await;
        if let Err(failure) = &answer
            && let Some(code) = failure.code().filter(|_| failure.is_refusal())
        {
            self.answers.borrow_mut().note_refusal(path, code);
        }
        answer
    }

    /// The deadline and the retries end when the body begins.
    pub async fn stream(&self, path: &str) -> Result<Body, Failure> {
        Self::retrying(async || self.in_time(self.open(&self.session()?, path)).await).await
    }

    async fn retrying<T>(attempt: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
        let mut attempts = 1;
        loop {
            let mut failure = match attempt().await {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            let Some(pause) = failure.worth_a_retry_after(FIRST_PAUSE * 2u32.pow(attempts - 1))
            else {
                return Err(failure);
            };
            if attempts == ATTEMPTS {
                failure.add(&format!("tried {ATTEMPTS} times"));
                return Err(failure);
            }
            tokio::time::sleep(pause).await;
            attempts += 1;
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
        // Outside the deadline, since a credential plugin may be waiting for someone to log in.
        let session = self.session()?;
        self.in_time(async { whole(self.open(&session, path).await?).await }).await
    }

    /// The body of a 200, as it arrives.
    async fn open(&self, session: &Session, path: &str) -> Result<Body, Failure> {
        let request = Request::get(path)
            .header(header::ACCEPT, "application/json, */*")
            .header(header::USER_AGENT, concat!("schedrift/", env!("CARGO_PKG_VERSION")))
            .body(Body::empty())
            .map_err(Failure::malformed)?;
        let (head, body) = session.client.send(request).await?.into_parts();
        if head.status == StatusCode::OK {
            return Ok(body);
        }
        let seconds = head
            .headers
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        // A page that is cut short must not hide its code.
        let page = whole(body).await.unwrap_or_default();
        let status = serde_json::from_slice(&page).unwrap_or_default();
        Err(self.refusal(head.status, &status, seconds.map(Duration::from_secs)))
    }

    /// Only the message of a Status is quoted: a proxy's error page may echo the request's headers.
    pub fn refusal(
        &self,
        code: StatusCode,
        status: &Value,
        retry_after: Option<Duration>,
    ) -> Failure {
        let said = status["message"].as_str().filter(|it| Some(*it) != code.canonical_reason());
        let message = self.session.borrow().credentials.redact(said.unwrap_or_default());
        let message = message.chars().take(LONGEST_QUOTE).collect();
        let mut failure = Failure::Status { code, message, retry_after };
        if code == StatusCode::UNAUTHORIZED {
            plugin::forget();
            failure.add(&self.login_advice());
        }
        failure
    }

    fn login_advice(&self) -> String {
        if session::server(&self.target.cluster).is_ok_and(|url| url.scheme_str() == Some("http")) {
            return "credentials are never sent to an http:// server, so use https://".to_owned();
        }
        format!("the credentials were not accepted, so {}", credentials::advice(&self.target.user))
    }
}

async fn whole(mut body: Body) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
        if bytes.len() > LARGEST_BODY {
            return Err(Failure::malformed("one answer is larger than 1 GiB"));
        }
    }
    Ok(bytes)
}

/// For one segment of a path or one value of a query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
