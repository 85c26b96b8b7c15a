//! Fetches the parameters that admission policies refer to, and no other object of their kinds.

use itertools::Itertools;

use super::Error;
use super::http::{Api, Failure, escape};
use crate::collect::parameters::{Candidate, Parameters};
use crate::kinds::{self, Body, Object};
use crate::model::{Cluster, ParamKind, ParamRef};

pub type References = Vec<(ParamKind, ParamRef)>;

/// What the policies and bindings among these objects refer to.
pub fn references<'a>(objects: impl Iterator<Item = &'a Object>) -> References {
    let mut cluster = Cluster::default();
    for object in objects.filter(|it| it.kind.configures_admission()) {
        if let (Some(table), Body::Stored(Some(model))) = (kinds::table(object.kind), &object.body)
        {
            table.upsert(&mut cluster, object.id, model);
        }
    }
    let all = cluster.admission_config.bound();
    let all = all.filter_map(|it| it.policy.param_kind.zip(it.binding.param_ref.clone()));
    all.filter(|(kind, _)| kind.kind != "Secret").dedup().collect()
}

/// One that may not be read stays unknown, and its policy is then not judged.
pub async fn fetch(api: &Api, references: &References) -> Result<Parameters, Error> {
    let mut found = Parameters::default();
    for (kind, reference) in references {
        match fetch_one(api, *kind, reference, &mut found).await {
            Ok(()) => {}
            Err(failure) if failure.is_refusal() => {}
            Err(failure) => {
                return Err(api.error(&format!("get a policy's {}", kind.kind), failure));
            }
        }
    }
    Ok(found)
}

async fn fetch_one(
    api: &Api,
    kind: ParamKind,
    reference: &ParamRef,
    found: &mut Parameters,
) -> Result<(), Failure> {
    let Some((list, is_namespaced)) = locate(api, kind, reference).await? else {
        found.unserved.push(kind);
        return Ok(());
    };
    let objects = match reference.name {
        // The usual role may get a ConfigMap, and may not list them.
        Some(name) if reference.namespace.is_some() || !is_namespaced => {
            match api.get_json(&format!("{list}/{}", escape(&name))).await {
                Err(failure) if is_not_found(&failure) => Vec::new(),
                object => vec![object?],
            }
        }
        name => {
            let query = match name {
                Some(name) => format!("fieldSelector={}", escape(&format!("metadata.name={name}"))),
                None => format!("labelSelector={}", escape(&reference.selector.to_string())),
            };
            let page = api.get_json(&format!("{list}?{query}")).await?;
            page["items"].as_array().cloned().unwrap_or_default()
        }
    };
    found.candidates.extend(objects.iter().filter_map(|object| Candidate::fetched(kind, object)));
    found.answered.push((kind, reference.clone()));
    Ok(())
}

/// The path of the kind's list and whether it has namespaces, if the server has the kind.
async fn locate(
    api: &Api,
    kind: ParamKind,
    reference: &ParamRef,
) -> Result<Option<(String, bool)>, Failure> {
    let prefix = if kind.group().is_empty() { "api" } else { "apis" };
    let root = format!("/{prefix}/{}", kind.api_version.splitn(2, '/').map(escape).join("/"));
    let served = match api.get_json(&root).await {
        Err(failure) if is_not_found(&failure) => return Ok(None),
        served => served?,
    };
    let resources = served["resources"].as_array().into_iter().flatten();
    let mut named = resources.filter(|it| it["kind"] == kind.kind.as_str());
    Ok(named.find_map(|resource| {
        let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
        let is_namespaced = resource["namespaced"] == true;
        let within = match reference.namespace {
            Some(namespace) if is_namespaced => format!("/namespaces/{}", escape(&namespace)),
            _ => String::new(),
        };
        Some((format!("{root}{within}/{}", escape(plural)), is_namespaced))
    }))
}

fn is_not_found(failure: &Failure) -> bool {
    failure.code() == Some(::http::StatusCode::NOT_FOUND)
}
