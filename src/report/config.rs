//! The `config` report: each scheduler's effective configuration, and where it came from.

mod provenance;
mod text;

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
pub use text::text;

use super::{Document, Report};
use crate::admit::profile::Expanded;
use crate::drift::scheduler::{self, Difference};
use crate::model::profile::{Enabled, Point};
use crate::model::scheduler::args::Arguments;
use crate::model::scheduler::{Extender, MULTI_POINT, Scheduler, Source, flags};
use crate::model::{Behaviour, Caveat, Cluster, Sym, well_known};

/// The schedulers' effective configurations.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ConfigReport {
    /// The context or the file that was read.
    pub cluster: String,
    /// The Kubernetes version whose defaults apply, stated or assumed.
    pub version: String,
    /// The main one first.
    pub schedulers: Vec<SchedulerEntry>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulerEntry {
    /// The control plane's own, as against a second scheduler that runs beside it.
    pub main: bool,
    pub source: Source,
    /// The source in words, which may change.
    pub origin: String,
    /// False if its configuration could not be read. The main one then shows the defaults, and another nothing.
    pub known: bool,
    /// How to get a surer answer, if there is a way.
    pub advice: Option<String>,
    /// The flags that bear on scheduling, with a `feature-gates/GATE` for each gate. Null if no pod showed them.
    pub flags: Option<BTreeMap<String, String>>,
    /// Those among its flags that kube-scheduler does not have.
    pub unknown_flags: Vec<UnknownFlag>,
    /// Such as parallelism, with defaults filled in.
    pub settings: Map<String, Value>,
    pub extenders: Vec<Extender>,
    /// How the settings and extenders differ from the defaults.
    pub differences: Vec<FromDefault>,
    pub profiles: Vec<ProfileEntry>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct UnknownFlag {
    pub name: String,
    /// The real setting, where there is one.
    pub instead: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileEntry {
    pub name: Sym,
    /// 0 adapts to the cluster's size.
    pub percentage_of_nodes_to_score: i32,
    /// Every extension point, from preEnqueue to postBind.
    pub extension_points: Vec<PointEntry>,
    /// By plugin, with defaults filled in.
    pub args: BTreeMap<&'static str, Arguments>,
    pub differences: Vec<FromDefault>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PointEntry {
    pub name: &'static str,
    /// In the order in which they run.
    pub plugins: Vec<PluginAtPoint>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginAtPoint {
    pub name: &'static str,
    /// Only under score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<i32>,
    pub in_tree: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FromDefault {
    /// As in a drift's id.
    pub field: String,
    /// Null for absent.
    pub default: Value,
    pub value: Value,
    /// For people; its wording may change.
    pub summary: String,
    /// Why it may not be what was meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Report for ConfigReport {
    const KIND: &'static str = "Config";
}

pub fn document(cluster: &Cluster) -> Document<ConfigReport> {
    let (version, all) = (cluster.effective_version(), cluster.scheduling.with_defaults());
    let schedulers = all.iter().map(|scheduler| entry(scheduler, cluster)).collect();
    let caveats = cluster.caveats.iter().cloned().chain(cluster.scheduling.caveats(version));
    let caveats = caveats.chain(all.iter().flat_map(|it| guessed_points(it))).sorted().dedup();
    let (cluster, version) = (cluster.name.clone(), version.to_string());
    Document::new(ConfigReport { cluster, version, schedulers }, caveats.collect())
}

fn entry(scheduler: &Scheduler, cluster: &Cluster) -> SchedulerEntry {
    let (config, version) = (scheduler.config.as_ref(), cluster.effective_version().behaviour());
    let unknown =
        |name: &String| Some(UnknownFlag { instead: flags::instead_of(name)?, name: name.clone() });
    let settings = config.into_iter().flat_map(|config| config.settings());
    let mut profiles = scheduler
        .profile_names()
        .filter_map(|name| profile(scheduler, name, &version))
        .collect_vec();
    profiles.sort_by_key(|profile| profile.name != *well_known::DEFAULT_SCHEDULER);
    SchedulerEntry {
        main: scheduler.main,
        source: scheduler.source,
        origin: provenance::origin(scheduler, cluster),
        known: !scheduler.is_unread(),
        advice: provenance::advice(scheduler, cluster),
        flags: scheduler.flags.as_ref().map(flags::one_by_one),
        unknown_flags: scheduler
            .flags
            .iter()
            .flat_map(BTreeMap::keys)
            .filter_map(unknown)
            .collect(),
        settings: settings.map(|(name, value)| (name.to_owned(), value)).collect(),
        extenders: config.map(|config| config.extenders.clone()).unwrap_or_default(),
        differences: scheduler::setting_changes(scheduler).into_iter().map_into().collect(),
        profiles,
    }
}

fn profile(scheduler: &Scheduler, name: Sym, version: &Behaviour) -> Option<ProfileEntry> {
    let expanded = Expanded::of(scheduler, name, version)?;
    let at = |point: Point| {
        let plugin = |enabled: &Enabled| PluginAtPoint {
            name: enabled.plugin.name(),
            weight: (point == Point::Score).then_some(enabled.weight),
            in_tree: enabled.plugin.is_in_tree(),
        };
        PointEntry { name: point.key(), plugins: expanded.at(point).iter().map(plugin).collect() }
    };
    let arguments = expanded
        .running()
        .unique()
        .map(|it| (it.name(), expanded.canonical_arguments(it, version)));
    Some(ProfileEntry {
        name,
        percentage_of_nodes_to_score: expanded.percentage_of_nodes_to_score,
        extension_points: Point::ALL.map(at).into(),
        args: arguments.filter(|(_, arguments)| !arguments.is_empty()).collect(),
        differences: scheduler::profile_changes(scheduler, name, version)
            .into_iter()
            .map_into()
            .collect(),
    })
}

fn guessed_points(scheduler: &Scheduler) -> impl Iterator<Item = Caveat> {
    let profiles = scheduler.config.iter().flat_map(|config| &config.profiles);
    let listed = profiles.flat_map(|profile| &profile.set(MULTI_POINT).enabled);
    listed.filter(|entry| !entry.plugin().is_in_tree()).map(|entry| {
        let message = format!(
            "{} is an out-of-tree plugin under multiPoint, so only its code knows its extension points; listed it under filter and score",
            entry.name
        );
        Caveat::new("out-of-tree-points", message)
    })
}

impl From<Difference> for FromDefault {
    fn from(difference: Difference) -> Self {
        let Difference { field, before, after, summary, hint, .. } = difference;
        Self { field, default: before, value: after, summary, hint }
    }
}
