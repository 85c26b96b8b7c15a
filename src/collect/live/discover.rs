//! Looks for the schedulers' configurations, which are not API objects, where the pods that were listed point.

use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;

use super::http::{Api, escape};
use super::{AKS_GROUP, AKS_RESOURCE, Error};
use crate::collect::scheduler::{ConfigFlag, Document, Evidence, Launch, parse};
use crate::model::scheduler::Source;
use crate::model::{Kind, ObjectId};

/// The configuration is among the first lines of a log, after the flags.
const LOG_BYTES: usize = 1 << 20;
/// For each scheduler: as many as a control plane usually has.
const MOST_LOGS: usize = 3;
/// A log comes from a kubelet, which may be down. It is only a bonus, so it gets less time than a list.
const LOG_PATIENCE: Duration = Duration::from_secs(5);
const LOG_MARK: &str = "Using component config";

pub async fn schedulers(api: &Api, evidence: &mut Evidence) -> Result<(), Error> {
    evidence.searched = true;
    config_maps(api, evidence).await?;
    logs(api, evidence).await;
    match evidence.launches.iter().any(Launch::is_named_as_main) {
        true => Ok(()),
        false => aks(api, evidence).await,
    }
}

/// Tries the start-up log of each scheduler whose file the API does not give.
async fn logs(api: &Api, evidence: &mut Evidence) {
    let is_unread = |launch: &&Launch| match &launch.config {
        ConfigFlag::Absent => false,
        ConfigFlag::ConfigMap(id, _) => evidence.withheld.contains_key(id),
        ConfigFlag::File(_) => true,
    };
    let pods = evidence.launches.iter().filter(|launch| launch.kind == Kind::Pod && launch.stock);
    let peers = pods.filter(is_unread).into_group_map_by(|launch| launch.config.location());
    for (location, pods) in peers.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        if evidence.documents.iter().any(|document| document.location == location) {
            continue;
        }
        for launch in pods.into_iter().take(MOST_LOGS) {
            if let Some(body) = logged_config(api, launch).await {
                evidence.documents.push(Document::served(Source::Log, Some(launch), body));
                break;
            }
        }
    }
}

/// Fetches each ConfigMap that a scheduler's `--config` leads to, and no other.
async fn config_maps(api: &Api, evidence: &mut Evidence) -> Result<(), Error> {
    let mounted = evidence.launches.iter().filter_map(|launch| match &launch.config {
        ConfigFlag::ConfigMap(id, key) => Some((*id, key.clone())),
        _ => None,
    });
    for (id, key) in mounted.sorted().dedup().collect_vec() {
        match api.get_json(&path_of("configmaps", id)).await {
            Ok(found) => drop(evidence.add_config_map(
                id,
                &key,
                found["data"][&key].as_str().unwrap_or_default(),
                "",
            )),
            Err(failure) if failure.is_refusal() => {
                drop(evidence.withheld.insert(id, failure.brief()))
            }
            Err(failure) => return Err(api.error(&format!("get the ConfigMap {id}"), failure)),
        }
    }
    Ok(())
}

async fn aks(api: &Api, evidence: &mut Evidence) -> Result<(), Error> {
    let list = match api.get_json(&format!("/apis/{AKS_GROUP}/v1alpha1/{AKS_RESOURCE}")).await {
        Ok(list) => list,
        Err(failure) if failure.is_refusal() => return Ok(()),
        Err(failure) => return Err(api.error(&format!("list {AKS_RESOURCE}"), failure)),
    };
    // Anything that answers every path with an empty list is not AKS.
    if list["kind"] != "SchedulerConfigurationList" {
        return Ok(());
    }
    let mut items = list["items"].as_array().into_iter().flatten();
    let upstream = items.find(|item| item["metadata"]["name"] == "upstream");
    // AKS reads only that one, and runs the defaults without it.
    let text = upstream.and_then(|item| item["spec"]["rawConfig"].as_str());
    let body = parse(text.unwrap_or("apiVersion: kubescheduler.config.k8s.io/v1"));
    evidence.documents.push(Document::served(Source::Aks, None, body));
    Ok(())
}

/// A log that is forbidden, rotated or behind a dead kubelet only leaves the configuration unknown.
async fn logged_config(api: &Api, launch: &Launch) -> Option<Result<Value, String>> {
    let container = escape(&launch.container);
    let path =
        format!("{}/log?container={container}&limitBytes={LOG_BYTES}", path_of("pods", launch.id));
    let log = tokio::time::timeout(LOG_PATIENCE, api.attempt(&path)).await.ok()?.ok()?;
    Some(parse(&config_in_log(&String::from_utf8_lossy(&log))?))
}

fn path_of(resource: &str, id: ObjectId) -> String {
    format!("/api/v1/namespaces/{}/{resource}/{}", escape(&id.namespace), escape(&id.name))
}

/// klog's text form indents a long value between `<` and `>`; its JSON form has it as a field.
fn config_in_log(log: &str) -> Option<String> {
    let mut lines = log.lines().skip_while(|line| !line.contains(LOG_MARK));
    let first = lines.next()?;
    if let Ok(record) = serde_json::from_str::<Value>(first) {
        return record["config"].as_str().map(str::to_owned);
    }
    let mut text = String::new();
    for line in lines {
        match line.strip_prefix('\t') {
            Some(line) => text.extend([line, "\n"]),
            // Without its closing mark it was cut short, and the part that is there could pass for the whole.
            None => return (line.trim() == ">").then_some(text),
        }
    }
    None
}
