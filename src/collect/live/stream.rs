//! The watch of one list: where it has got to, and the reading of its events.

use std::time::Duration;

use ::http::StatusCode;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::http::{Api, Failure, escape};
use super::list::{List, resource_of, resource_version};
use crate::collect::Collection;

/// The server is asked to end each watch after this long, or after the request timeout if that is shorter. One that
/// stays silent for longer has been dropped on the way.
const LONGEST_LIFE: Duration = Duration::from_secs(30);
const LONGEST_GRACE: Duration = Duration::from_secs(10);
/// Far above the largest object that etcd holds.
const LONGEST_LINE: usize = 64 << 20;

pub struct Stream {
    list: List,
    life: Duration,
}

pub struct Event {
    pub is_deletion: bool,
    /// The object, as if it were a list of one.
    pub read: Collection,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Stream {
    pub fn new(list: List, timeout: Option<Duration>) -> Self {
        let life = timeout.unwrap_or(LONGEST_LIFE).clamp(Duration::from_secs(1), LONGEST_LIFE);
        Self { list, life }
    }

    pub fn resource(&self) -> &str {
        resource_of(&self.list.path)
    }

    /// The request that goes on from the last event.
    pub fn path(&self) -> String {
        format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
            self.list.path,
            self.life.as_secs(),
            escape(&self.list.resource_version),
        )
    }

    /// Reads one answer until it ends or is cut. Either way, the next can go on from the last whole event.
    pub async fn drain(
        &mut self,
        mut body: Body,
        api: &Api,
        take: &dyn Fn(Event),
    ) -> Result<(), Failure> {
        let patience = self.life + (self.life * 2).min(LONGEST_GRACE);
        let mut pending = Vec::new();
        loop {
            let Ok(frame) = tokio::time::timeout(patience, body.frame()).await else {
                let cause = format!("the connection has been silent for {patience:?}");
                return Err(Failure::Transport { cause, retryable: false });
            };
            let Some(Ok(frame)) = frame else { return Ok(()) };
            let Some(data) = frame.data_ref() else { continue };
            let last_break = memchr::memrchr(b'\n', data).map(|at| pending.len() + at);
            pending.extend_from_slice(data);
            if let Some(end) = last_break {
                for line in pending[..end].split(|byte| *byte == b'\n') {
                    self.read(line, api)?.into_iter().for_each(take);
                }
                pending.drain(..=end);
            }
            if pending.len() > LONGEST_LINE {
                return Err(Failure::malformed("one event is larger than 64 MiB"));
            }
        }
    }

    fn read(&mut self, line: &[u8], api: &Api) -> Result<Option<Event>, Failure> {
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        let not_an_event = || Failure::malformed("it is not a watch event");
        let Line { r#type, object } = serde_json::from_slice(line).map_err(|_| not_an_event())?;
        let event = match r#type {
            "ADDED" | "MODIFIED" | "DELETED" => {
                let page = format!(r#"{{"kind":"List","items":[{object}]}}"#);
                let mut read = Collection::default();
                self.list.content.read(page.as_bytes(), &mut read)?;
                Some(Event { is_deletion: r#type == "DELETED", read })
            }
            "BOOKMARK" => None,
            "ERROR" => {
                let status: Value = serde_json::from_str(object.get()).unwrap_or_default();
                let code = StatusCode::from_bytes(status["code"].to_string().as_bytes());
                return Err(api.refusal(code.map_err(|_| not_an_event())?, &status, None));
            }
            _ => return Err(not_an_event()),
        };
        if let Some(version) = resource_version(object.get().as_bytes()) {
            self.list.resource_version = version;
        }
        Ok(event)
    }
}
