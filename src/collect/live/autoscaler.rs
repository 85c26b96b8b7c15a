//! Fetches cluster-autoscaler's status, which lists its node groups.

use super::Error;
use super::http::{Api, Failure};
use crate::collect::Collection;
use crate::kinds::{STATUS_NAME, groups_in_status};
use crate::model::{Kind, Origin};

/// The autoscaler deletes the ConfigMap whenever it stops, so one that is missing says nothing about the groups.
pub async fn status(api: &Api, into: &mut Collection) -> Result<(), Error> {
    let path = format!("/api/v1/namespaces/kube-system/configmaps/{STATUS_NAME}");
    let groups = match api.get_json(&path).await {
        Ok(found) => {
            let text = found["data"]["status"].as_str().unwrap_or("{}");
            groups_in_status(text, &Origin::default())
        }
        Err(Failure::Status { code: ::http::StatusCode::NOT_FOUND, .. }) => return Ok(()),
        Err(failure) if failure.is_refusal() => Err(failure.brief()),
        Err(failure) => return Err(api.error(&format!("get the ConfigMap {STATUS_NAME}"), failure)),
    };
    match groups {
        Ok(groups) => {
            for group in groups {
                into.coverage.complete.insert(Kind::AutoscalerGroup);
                into.objects.upsert(group);
            }
        }
        Err(cause) => drop(into.coverage.unreadable.insert(Kind::AutoscalerGroup, cause)),
    }
    Ok(())
}
