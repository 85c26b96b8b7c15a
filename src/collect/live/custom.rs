//! Lists the custom resources that make pods, of those kinds that the server has.

use serde_json::{Value, json};

use super::Error;
use super::failure::Failure;
use super::http::{Api, escape};
use crate::collect::{Collection, read_bytes};
use crate::model::{Caveat, Sym};
use crate::policy::CustomKind;

const PAGE_SIZE: usize = 500;
const MOST_PAGES: usize = 1_000;

pub(super) async fn list(
    api: &Api,
    kinds: &[CustomKind],
    into: &mut Collection,
) -> Result<(), Error> {
    let served = match document(api, "/apis").await {
        Ok(served) => served,
        Err(failure) if failure.is_refusal() => return Ok(()),
        Err(failure) => return Err(api.error("list the API groups", failure)),
    };
    let mut refused = Vec::new();
    for kind in kinds {
        let mut groups = served["groups"].as_array().into_iter().flatten();
        let Some(group) = groups.find(|group| group["name"] == kind.group.as_str()) else {
            continue;
        };
        for (name, plural) in kind.listed() {
            match in_any_version(api, group, name, plural).await {
                Ok(listed) => into.custom.extend(listed.custom),
                Err(failure) if failure.is_refusal() => {
                    refused.push(format!("{plural}.{}", kind.group))
                }
                Err(failure) => return Err(api.error(&format!("list {plural}"), failure)),
            }
        }
    }
    if !refused.is_empty() {
        let message = format!(
            "{} could not be read, so they are known only by their pods",
            refused.join(", ")
        );
        into.caveats.push(Caveat::new(Collection::UNREADABLE_CUSTOM_KIND, message));
    }
    Ok(())
}

/// A group lists its versions best first, and each of its kinds may be in only some.
async fn in_any_version(
    api: &Api,
    group: &Value,
    kind: Sym,
    plural: Sym,
) -> Result<Collection, Failure> {
    for version in group["versions"].as_array().into_iter().flatten() {
        let [group, version] =
            [&group["name"], &version["version"]].map(|it| it.as_str().unwrap_or_default());
        match pages(api, group, version, kind, plural).await {
            Err(failure) if failure.code() == Some(::http::StatusCode::NOT_FOUND) => {}
            listed => return listed,
        }
    }
    Ok(Collection::default())
}

async fn pages(
    api: &Api,
    group: &str,
    version: &str,
    kind: Sym,
    plural: Sym,
) -> Result<Collection, Failure> {
    let first = format!("/apis/{group}/{}/{}?limit={PAGE_SIZE}", escape(version), escape(&plural));
    let (mut all, mut path) = (Collection::default(), first.clone());
    for _ in 0..MOST_PAGES {
        let mut page = document(api, &path).await?;
        let Some(items) = page.get_mut("items").and_then(Value::as_array_mut) else {
            return Err(Failure::malformed("the answer is not a list"));
        };
        // An aggregated API leaves the type off its items.
        for item in items.iter_mut().filter(|item| item.is_object()) {
            (item["apiVersion"], item["kind"]) = (json!(format!("{group}/{version}")), json!(kind));
        }
        let list = json!({"kind": "List", "items": items}).to_string();
        let name = format!("the server's list of {plural}");
        all.append(
            read_bytes(&name, list.as_bytes(), "default".into()).map_err(Failure::malformed)?,
        );
        match page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
            Some(token) => path = format!("{first}&continue={}", escape(token)),
            None => return Ok(all),
        }
    }
    Err(Failure::malformed("its pages never end"))
}

/// Not through `get_json`, whose answers a watch asks for again and again: a list is never the same twice.
async fn document(api: &Api, path: &str) -> Result<Value, Failure> {
    serde_json::from_slice(&api.get(path).await?).map_err(Failure::malformed)
}
