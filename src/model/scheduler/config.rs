//! A KubeSchedulerConfiguration in its v1 spelling, less what concerns only the process: connections, leases and TLS.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::args::{Arguments, Duration};
use crate::model::profile::{Plugin, Point};
use crate::model::{Sym, is_default, well_known};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "SchedulerConfig")]
pub struct Config {
    pub parallelism: Option<i32>,
    pub percentage_of_nodes_to_score: i32,
    pub pod_initial_backoff_seconds: Option<i64>,
    pub pod_max_backoff_seconds: Option<i64>,
    pub delay_cache_until_active: bool,
    /// At least one, each with a name.
    pub profiles: Vec<ProfileConfig>,
    pub extenders: Vec<Extender>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProfileConfig {
    pub scheduler_name: Sym,
    pub percentage_of_nodes_to_score: Option<i32>,
    /// By extension point, or `multiPoint`.
    pub plugins: BTreeMap<String, PluginSet>,
    pub plugin_config: Vec<PluginConfig>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginSet {
    pub enabled: Vec<PluginEntry>,
    pub disabled: Vec<PluginEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an entry such as {name: NodeAffinity}")]
pub struct PluginEntry {
    pub name: Sym,
    #[serde(default, skip_serializing_if = "is_default")]
    pub weight: i32,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginConfig {
    pub name: Sym,
    pub args: Arguments,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Extender {
    /// Without credentials or a query.
    pub url_prefix: Sym,
    pub filter_verb: Sym,
    pub preempt_verb: Sym,
    pub prioritize_verb: Sym,
    pub weight: i64,
    pub bind_verb: Sym,
    #[serde(rename = "enableHTTPS")]
    pub enable_https: bool,
    /// Absent for the default, five seconds.
    pub http_timeout: Option<Duration>,
    pub node_cache_capable: bool,
    pub managed_resources: Vec<ManagedResource>,
    pub ignorable: bool,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ManagedResource {
    pub name: Sym,
    pub ignored_by_scheduler: bool,
}

pub const MULTI_POINT: &str = "multiPoint";

impl Config {
    pub fn of_default_profile() -> Self {
        let scheduler_name = *well_known::DEFAULT_SCHEDULER;
        Self {
            profiles: vec![ProfileConfig { scheduler_name, ..ProfileConfig::default() }],
            ..Self::default()
        }
    }

    pub fn profile(&self, name: Sym) -> Option<&ProfileConfig> {
        self.profiles.iter().find(|profile| profile.scheduler_name == name)
    }

    /// The settings that tune the process rather than a profile, with their defaults applied.
    pub fn settings(&self) -> [(&'static str, serde_json::Value); 5] {
        let (initial, max) = self.backoff_seconds();
        [
            ("parallelism", self.parallelism.unwrap_or(16).into()),
            ("percentageOfNodesToScore", self.percentage_of_nodes_to_score.into()),
            ("podInitialBackoffSeconds", initial.into()),
            ("podMaxBackoffSeconds", max.into()),
            ("delayCacheUntilActive", self.delay_cache_until_active.into()),
        ]
    }

    /// Takes one of `settings` from another configuration.
    pub fn copy_setting(&mut self, name: &str, from: &Self) {
        match name {
            "parallelism" => self.parallelism = from.parallelism,
            "percentageOfNodesToScore" => {
                self.percentage_of_nodes_to_score = from.percentage_of_nodes_to_score;
            }
            "podInitialBackoffSeconds" => {
                self.pod_initial_backoff_seconds = from.pod_initial_backoff_seconds;
            }
            "podMaxBackoffSeconds" => self.pod_max_backoff_seconds = from.pod_max_backoff_seconds,
            _ => self.delay_cache_until_active = from.delay_cache_until_active,
        }
    }

    /// The first and the longest wait between a pod's attempts.
    pub fn backoff_seconds(&self) -> (i64, i64) {
        (self.pod_initial_backoff_seconds.unwrap_or(1), self.pod_max_backoff_seconds.unwrap_or(10))
    }
}

impl ProfileConfig {
    pub fn set(&self, key: &str) -> &PluginSet {
        const EMPTY: &PluginSet = &PluginSet { enabled: Vec::new(), disabled: Vec::new() };
        self.plugins.get(key).unwrap_or(EMPTY)
    }

    pub fn set_at(&self, point: Point) -> &PluginSet {
        self.set(point.key())
    }
}

impl PluginSet {
    pub fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|entry| entry.name == name || entry.name == "*")
    }

    pub fn entry(&self, name: &str) -> Option<PluginEntry> {
        self.enabled.iter().copied().find(|entry| entry.name == name)
    }
}

impl PluginEntry {
    pub fn plugin(self) -> Plugin {
        Plugin::named(&self.name)
    }
}

/// The resources that extenders take out of NodeResourcesFit's filter. If there are any, they replace its own list.
pub fn ignored_by(extenders: &[Extender]) -> Vec<Sym> {
    let managed = extenders.iter().flat_map(|extender| &extender.managed_resources);
    managed.filter(|resource| resource.ignored_by_scheduler).map(|resource| resource.name).collect()
}
