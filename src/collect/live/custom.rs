//! Lists the custom resources that make pods, of those kinds that the server has.

use serde_json::{Value, json};

use super::Error;
use super::failure::Failure;
use super::http::escape;
use super::list::{Content, Lister};
use crate::collect::{Collection, read_bytes};
use crate::model::{Caveat, Sym};
use crate::policy::CustomKind;

pub(super) async fn list(
    lister: &Lister<'_>,
    kinds: &[CustomKind],
    into: &mut Collection,
) -> Result<(), Error> {
    let api = lister.api;
    let served = match api.get_json("/apis").await {
        Ok(served) => served,
        Err(failure) if failure.is_refusal() => return Ok(()),
        Err(failure) => return Err(api.error("list the API groups", failure)),
    };
    let versions = served["groups"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["versions"].as_array());
    into.api_versions
        .extend(versions.flatten().filter_map(|it| Some(it["groupVersion"].as_str()?.to_owned())));
    let mut refused = Vec::new();
    for kind in kinds {
        let mut groups = served["groups"].as_array().into_iter().flatten();
        let Some(group) = groups.find(|group| group["name"] == kind.group.as_str()) else {
            continue;
        };
        for (name, plural) in kind.listed() {
            match in_any_version(lister, group, name, plural).await {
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
    lister: &Lister<'_>,
    group: &Value,
    kind: Sym,
    plural: Sym,
) -> Result<Collection, Failure> {
    for version in group["versions"].as_array().into_iter().flatten() {
        let [group, version] =
            [&group["name"], &version["version"]].map(|it| it.as_str().unwrap_or_default());
        let content = Content::Custom { api_version: format!("{group}/{version}").into(), kind };
        let path = format!("/apis/{group}/{}/{}", escape(version), escape(&plural));
        match lister.read(content, &path).await {
            Err(failure) if failure.code() == Some(::http::StatusCode::NOT_FOUND) => {}
            listed => return listed,
        }
    }
    Ok(Collection::default())
}

/// Adds one page, and returns the token for the next if there is one.
pub(super) fn read_page(
    api_version: Sym,
    kind: Sym,
    page: &[u8],
    into: &mut Collection,
) -> Result<Option<String>, Failure> {
    let mut page: Value = serde_json::from_slice(page).map_err(Failure::malformed)?;
    let Some(items) = page.get_mut("items").and_then(Value::as_array_mut) else {
        return Err(Failure::malformed("the answer is not a list"));
    };
    // An aggregated API leaves the type off its items.
    for item in items.iter_mut().filter(|item| item.is_object()) {
        (item["apiVersion"], item["kind"]) = (json!(api_version), json!(kind));
    }
    let list = json!({"kind": "List", "items": items}).to_string();
    let name = format!("the server's list of {kind} objects");
    let read = read_bytes(&name, list.as_bytes(), "default".into()).map_err(Failure::malformed)?;
    into.custom.extend(read.custom);
    Ok(page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()).map(str::to_owned))
}
