//! What the server said to the requests that cannot be watched, so that asking again shows whether anything changed.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use ::http::StatusCode;
use rustc_hash::FxBuildHasher;

use super::http::{Api, Failure};

/// By path: a hash of the document, or the refusal.
#[derive(Default)]
pub struct Answers(BTreeMap<String, Result<u64, StatusCode>>);

impl Answers {
    pub fn note_document(&mut self, path: &str, body: &[u8]) {
        self.0.insert(path.to_owned(), Ok(FxBuildHasher.hash_one(body)));
    }

    pub fn note_refusal(&mut self, path: &str, code: StatusCode) {
        self.0.insert(path.to_owned(), Err(code));
    }

    pub async fn have_changed(&self, api: &Api) -> Result<bool, Failure> {
        // Paths are sorted, so an API group that is not installed comes before all that it would hold.
        let mut absent_group: Option<String> = None;
        for (path, before) in &self.0 {
            if absent_group.as_ref().is_some_and(|group| path.starts_with(group)) {
                continue;
            }
            let now = match api.get(path).await {
                Ok(body) => Ok(FxBuildHasher.hash_one(&body[..])),
                Err(failure) => {
                    Err(failure.code().filter(|_| failure.is_refusal()).ok_or(failure)?)
                }
            };
            if now != *before {
                return Ok(true);
            }
            if now == Err(StatusCode::NOT_FOUND) && path.starts_with("/apis/") {
                absent_group = Some(format!("{path}/"));
            }
        }
        Ok(false)
    }
}
