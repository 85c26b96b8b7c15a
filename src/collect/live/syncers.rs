//! Lists the Flux and Argo CD objects that say what a cluster syncs. They are held in memory only, to find where
//! rendering starts.

use serde_json::Value;

use super::Error;
use super::http::{Api, escape};

/// By API group, the resources.
pub const SYNCERS: [(&str, &[&str]); 3] = [
    ("argoproj.io", &["applications", "applicationsets"]),
    ("kustomize.toolkit.fluxcd.io", &["kustomizations"]),
    ("source.toolkit.fluxcd.io", &["gitrepositories", "ocirepositories"]),
];

/// What may not be listed is left out, and the checkout alone then decides.
pub(super) async fn list(api: &Api) -> Result<Vec<Value>, Error> {
    let mut objects = Vec::new();
    let served = get(api, "/apis").await?;
    for (group, resources) in SYNCERS {
        let mut groups = served["groups"].as_array().into_iter().flatten();
        let version = groups
            .find(|it| it["name"] == group)
            .and_then(|it| it["preferredVersion"]["version"].as_str());
        let Some(version) = version else { continue };
        for resource in resources {
            let mut page =
                get(api, &format!("/apis/{group}/{}/{resource}", escape(version))).await?;
            if let Some(Value::Array(items)) = page.get_mut("items").map(Value::take) {
                objects.extend(items);
            }
        }
    }
    Ok(objects)
}

/// Null for what is forbidden or absent.
async fn get(api: &Api, path: &str) -> Result<Value, Error> {
    match api.get_json(path).await {
        Ok(answer) => Ok(answer),
        Err(failure) if failure.is_refusal() => Ok(Value::Null),
        Err(failure) => Err(api.error("list what the cluster syncs", failure)),
    }
}
