//! What rendering needs to know of the cluster that a change is for.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::manifest::Id;
use crate::model::{Labels, ObjectId, Sym, Version};

#[derive(Default)]
pub struct Cluster {
    /// Its context, which may be the name of an Argo CD destination.
    pub name: String,
    pub version: Option<Version>,
    /// Those beyond Kubernetes' own, as `GROUP/VERSION` and `GROUP/VERSION/KIND`.
    pub api_versions: BTreeSet<String>,
    /// Its Flux and Argo CD objects.
    pub syncers: Vec<Value>,
    /// That of `--default-namespace` or `-n`.
    pub default_namespace: Option<Sym>,
    /// The namespaces that have an object of each kind and name.
    pub(super) homes: FxHashMap<(Sym, Sym), BTreeSet<Sym>>,
    pub(super) releases: BTreeMap<ObjectId, HelmRelease>,
}

#[derive(Default)]
pub(super) struct HelmRelease {
    /// The names of its chart and subcharts.
    pub charts: BTreeSet<String>,
    pub workloads: BTreeSet<String>,
}

impl Cluster {
    pub fn add_object(&mut self, kind: Sym, id: ObjectId) {
        self.homes.entry((kind, id.name)).or_default().insert(id.namespace);
    }

    /// `release` is that of Helm's annotations. A snapshot has only the labels that charts set.
    pub fn add_workload(&mut self, id: ObjectId, labels: &Labels, release: Option<ObjectId>) {
        let label = |keys: [&str; 2]| keys.iter().find_map(|key| labels.get(Sym::new(key)));
        let chart = label(["helm.sh/chart", "chart"]);
        let labelled = chart.and(label(["app.kubernetes.io/instance", "release"]));
        let Some(release) = release.or(labelled.map(|name| ObjectId { name, ..id })) else {
            return;
        };
        let release = self.releases.entry(release).or_default();
        release.workloads.insert(id.name.to_string());
        release.charts.extend(chart.map(|chart| without_version(&chart).to_owned()));
    }

    /// The namespaces that an object which gets none from anywhere may be meant for.
    pub(super) fn namespaces_of(&self, id: Id) -> Vec<Sym> {
        if !id.namespace.is_empty() || !id.is_namespaced() {
            return Vec::new();
        }
        match self.default_namespace {
            Some(stated) => vec![stated],
            None => self.homes.get(&(id.kind, id.name)).into_iter().flatten().copied().collect(),
        }
    }

    /// The id with its namespace, if there is only one that it can have.
    pub(super) fn settle(&self, id: Id) -> Id {
        match self.namespaces_of(id)[..] {
            [namespace] => Id { namespace, ..id },
            _ => id,
        }
    }

    pub(super) fn runs(&self, id: Id) -> bool {
        let is_workload =
            ["Deployment", "StatefulSet", "DaemonSet", "CronJob"].contains(&id.kind.as_str());
        is_workload
            && self.homes.get(&(id.kind, id.name)).is_some_and(|it| it.contains(&id.namespace))
    }
}

/// `redis` from `redis-1.2.3`.
fn without_version(chart: &str) -> &str {
    let mut dashes = chart.match_indices('-').map(|(at, _)| at);
    let version = dashes.find(|at| super::fetch::is_exact(&chart[at + 1..].replace('_', "+")));
    version.map_or(chart, |at| &chart[..at])
}
