//! Reads a configuration strictly, as kube-scheduler does, from any of the forms in which it is written or printed.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::problems::Problems;
use super::words::{Words, say};
use super::{legacy, redact, validate, validate_args};
use crate::format::{self, closest};
use crate::model::profile::Plugin;
use crate::model::scheduler::args::Duration;
use crate::model::scheduler::{Config, ignored_by};
use crate::model::{Sym, Version, is_default, well_known};

const GROUP: &str = "kubescheduler.config.k8s.io";

pub fn config(body: &Value, version: Version, problems: &mut Problems) -> Option<Config> {
    if body["kind"] == "Policy" {
        problems.error("", legacy::policy(body));
        return None;
    }
    // Up to 1.35, /configz prints the Go struct, whose fields start with capitals.
    let is_internal = body.get("Profiles").is_some();
    let Value::Object(mut fields) = tidied(body, is_internal) else {
        problems.error("", "not a KubeSchedulerConfiguration");
        return None;
    };
    let api_version = fields.remove("apiVersion");
    if !is_internal {
        accept_version(api_version.as_ref().and_then(Value::as_str), &mut fields, problems)?;
    }
    // Newer schedulers have fields that no verified one has.
    problems.lenient |= version.minor > Version::NEWEST_VERIFIED.minor;
    remove_process_settings(&mut fields, problems);
    let mut config: Config = strictly(Value::Object(fields), "", problems)?;
    match &mut config.profiles[..] {
        [] => config.profiles = Config::of_default_profile().profiles,
        [only] if only.scheduler_name.is_empty() => {
            only.scheduler_name = *well_known::DEFAULT_SCHEDULER
        }
        _ => {}
    }
    for (index, profile) in config.profiles.iter_mut().enumerate() {
        for (position, entry) in profile.plugin_config.iter_mut().enumerate() {
            validate_args::untag(
                entry,
                &format!("profiles[{index}].pluginConfig[{position}].args"),
                problems,
            );
        }
    }
    validate::config(&config, Some(version), problems);
    settle(&mut config);
    Some(config)
}

fn accept_version(
    api_version: Option<&str>,
    fields: &mut Map<String, Value>,
    problems: &mut Problems,
) -> Option<()> {
    let stated = api_version.and_then(|stated| stated.strip_prefix(GROUP)?.strip_prefix('/'));
    let older = ["v1alpha1", "v1alpha2", "v1beta1", "v1beta2", "v1beta3"];
    match older.into_iter().find(|older| stated == Some(older)) {
        None if stated == Some("v1") => {}
        Some(beta @ ("v1beta2" | "v1beta3")) => {
            let removed = if beta == "v1beta2" { "1.28" } else { "1.29" };
            let advice = say!("{} was removed in Kubernetes {}; read it as v1", beta, removed);
            problems.warn("apiVersion", advice);
            problems.lenient = true;
            fields.retain(|key, _| !key.ends_with("BindAddress"));
        }
        older => {
            let fault = match (api_version, older) {
                (None, _) => "missing".into(),
                (_, older) => say!("{} is not supported", older.unwrap_or("this version")),
            };
            let advice = say!(
                "{}; write {}/v1, which sets plugins and their arguments under profiles{}",
                fault,
                GROUP,
                legacy::successors_in(&Value::Object(fields.clone()))
            );
            problems.error("apiVersion", advice);
            return None;
        }
    }
    Some(())
}

/// Without nulls, which Go reads as absent, and with Go's field names spelled as v1 spells them.
fn tidied(value: &Value, is_internal: bool) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            let name = |key: &String| if is_internal { lower_camel(key) } else { key.clone() };
            present.map(|(key, value)| (name(key), tidied(value, is_internal))).collect()
        }
        Value::Array(items) => items.iter().map(|item| tidied(item, is_internal)).collect(),
        scalar => scalar.clone(),
    }
}

/// `URLPrefix` becomes `urlPrefix`, and `QPS` `qps`.
fn lower_camel(name: &str) -> String {
    let capitals = name.bytes().take_while(u8::is_ascii_uppercase).count();
    let lowered = if capitals > 1 && capitals < name.len() { capitals - 1 } else { capitals };
    name[..lowered].to_ascii_lowercase() + &name[lowered..]
}

/// Checks the settings that concern only the process, and drops them: they hold paths and keys.
fn remove_process_settings(fields: &mut Map<String, Value>, problems: &mut Problems) {
    fn take<T: DeserializeOwned>(
        fields: &mut Map<String, Value>,
        key: &str,
        problems: &mut Problems,
    ) -> Option<T> {
        strictly(fields.remove(key)?, key, problems)
    }
    fields.remove("kind");
    for key in ["enableProfiling", "enableContentionProfiling"] {
        take::<bool>(fields, key, problems);
    }
    if let Some(connection) = take::<Connection>(fields, "clientConnection", problems) {
        problems.within("clientConnection.burst", connection.burst, 0..=i64::MAX);
    }
    if let Some(election) = take::<Election>(fields, "leaderElection", problems)
        .filter(|e| e.leader_elect != Some(false))
    {
        let lock = election.resource_lock;
        if !matches!(&*lock, "" | "leases") {
            problems.dated("leaderElection.resourceLock", "must be leases");
        }
        let or = |written: Duration, seconds| {
            if is_default(&written) { Duration::seconds(seconds) } else { written }
        };
        let (lease, renew) = (or(election.lease_duration, 15), or(election.renew_deadline, 10));
        problems.require(
            lease > renew,
            "leaderElection.leaseDuration",
            "must be longer than renewDeadline, which is 10s unless it is set",
        );
    }
    let extenders = fields.get_mut("extenders").and_then(Value::as_array_mut);
    for extender in extenders.into_iter().flatten().filter_map(Value::as_object_mut) {
        extender.remove("tlsConfig");
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map")]
struct Connection {
    burst: i32,
    #[serde(rename = "qps")]
    _qps: f32,
    #[serde(rename = "kubeconfig")]
    _kubeconfig: IgnoredAny,
    #[serde(rename = "acceptContentTypes")]
    _accepted_types: IgnoredAny,
    #[serde(rename = "contentType")]
    _content_type: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "a map")]
struct Election {
    leader_elect: Option<bool>,
    lease_duration: Duration,
    renew_deadline: Duration,
    resource_lock: String,
    #[serde(rename = "retryPeriod")]
    _retry_period: Duration,
    #[serde(rename = "resourceName")]
    _name: IgnoredAny,
    #[serde(rename = "resourceNamespace")]
    _namespace: IgnoredAny,
}

/// Deserializes `value`, reporting and dropping each field that is in the way, so that later ones are checked too.
pub fn strictly<T: DeserializeOwned>(
    mut value: Value,
    prefix: &str,
    problems: &mut Problems,
) -> Option<T> {
    const MOST_PROBLEMS: usize = 25;
    for _ in 0..MOST_PROBLEMS {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(typed) => return Some(typed),
            Err(error) => error,
        };
        let segments: Vec<_> = error.path().iter().collect();
        let path = segments.iter().fold(prefix.to_owned(), |path, segment| match segment {
            Segment::Seq { .. } => format!("{path}{segment}"),
            Segment::Map { key } if !format::is_name(key) => format!("{path}.?"),
            _ if path.is_empty() => segment.to_string(),
            _ => format!("{path}.{segment}"),
        });
        let message = error.inner().to_string();
        if message.starts_with("unknown field") {
            problems.dated(&path, unknown_field(&message));
        } else {
            problems.error(&path, Words::of_field(error.inner()));
        }
        remove_field(&mut value, &segments)?;
    }
    problems.error(prefix, "too many problems to list");
    None
}

/// serde quotes the field and then the known ones in backticks.
fn unknown_field(message: &str) -> Words {
    let (written, known) = message.rsplit_once("`, expected").unwrap_or_default();
    let written = written.trim_start_matches("unknown field `");
    match closest(written, known.split('`').skip(1).step_by(2)) {
        // The name is one of a struct's own, so it is ours.
        Some(meant) => say!("unknown field; did you mean {}?", Sym::new(meant).as_str()),
        None => "unknown field".into(),
    }
}

/// Removes the innermost field on the path. Removing an item of a list would renumber the later ones.
fn remove_field(mut value: &mut Value, path: &[&Segment]) -> Option<Value> {
    let last = path.iter().rposition(|segment| matches!(segment, Segment::Map { .. }))?;
    for segment in &path[..last] {
        value = match segment {
            Segment::Seq { index } => value.get_mut(index)?,
            other => value.get_mut(other.to_string())?,
        };
    }
    value.as_object_mut()?.shift_remove(&path[last].to_string())
}

/// Removes secrets, and whatever says nothing, so that a snapshot holds neither.
fn settle(config: &mut Config) {
    for extender in &mut config.extenders {
        extender.url_prefix = redact::url(&extender.url_prefix).trim_end_matches('/').into();
        extender
            .http_timeout
            .take_if(|timeout| is_default(timeout) || *timeout == Duration::seconds(5));
        extender.managed_resources.sort_by_key(|resource| resource.name);
    }
    let overridden = !ignored_by(&config.extenders).is_empty();
    for profile in &mut config.profiles {
        profile.plugins.retain(|_, set| !is_default(set));
        for entry in &mut profile.plugin_config {
            match Plugin::named(&entry.name) {
                Plugin::OutOfTree(_) => redact::arguments(&mut entry.args),
                Plugin::NodeResourcesFit if overridden => {
                    drop(entry.args.remove("ignoredResources"))
                }
                plugin if !validate_args::takes_arguments(plugin) => entry.args.clear(),
                _ => {}
            }
            entry.args.values_mut().for_each(Value::sort_all_objects);
            entry.args.sort_keys();
        }
        profile.plugin_config.retain(|entry| !entry.args.is_empty());
        profile.plugin_config.sort_by_key(|entry| entry.name);
    }
    config.profiles.sort_by_key(|profile| profile.scheduler_name);
}
