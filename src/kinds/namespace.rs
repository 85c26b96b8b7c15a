//! Namespaces.

use super::Body;
use super::api::{Metadata, api_structs, non_empty};
use super::object::Raw;

api_structs! {
    struct Namespace {
        metadata: Metadata,
    }
}

impl Raw for Namespace {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let uid = non_empty(self.metadata.uid.as_str().into());
        let body = Body::Namespace { labels: self.metadata.labels.clone(), uid };
        Ok((self.metadata, body))
    }
}
