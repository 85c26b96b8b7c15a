//! Pods that fail only on an architecture or system that is new to them.
//!
//! A crash or a bad image is the application's trouble. It becomes the scheduler's when every failing pod is on one
//! platform, no pod works there, and something shows that the workload belongs on another: its other pods, the
//! runtime's own words, or a baseline.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Roll;
use super::uncreated::suits;
use crate::kinds::{Failure, Trouble};
use crate::model::{
    Cluster, Health, Hindrance, Platform, Pod, Stranded, Sym, WorkloadId, WorkloadKind,
};

impl<'a> Roll<'a> {
    /// Where the cluster alone shows that the platform is to blame.
    pub(super) fn failing_on_new_platform(&self) -> Option<Stranded> {
        let failing = self.failing_on_one_platform()?;
        let mut failures = self.failures();
        let is_proven = failures.any(|(_, failure, pod)| {
            let has_elsewhere_to_go = || self.suits_another_platform(failing.platform);
            self.working().any(|other| images(other).eq(images(pod)))
                || (failure == Failure::WrongPlatform && has_elsewhere_to_go())
        });
        is_proven.then_some(failing)
    }

    pub(super) fn failing_on_one_platform(&self) -> Option<Stranded> {
        let failures = self.failures().collect_vec();
        let platforms = failures.iter().filter_map(|(.., pod)| self.platform_of(pod));
        let platform = platforms.dedup().exactly_one().ok()?;
        if failures.iter().any(|(_, failure, _)| *failure == Failure::NoImage)
            || self.working().any(|pod| self.platform_of(pod) == Some(platform))
        {
            return None;
        }
        let waits = failures.iter().map(|&(since, _, pod)| (since, pod));
        let stranded = self.overdue(Hindrance::NewPlatform, waits)?;
        let said = match failures[0].1 {
            Failure::WrongPlatform => "its image is not built for that",
            Failure::Pull | Failure::NoImage => "its image cannot be pulled there",
            Failure::Crash => "its containers crash there",
        };
        Some(Stranded {
            pod: stranded.pod.filter(|name| self.live().any(|pod| pod.id.name == *name)),
            refusal: Some(said.into()),
            platform: Some(platform),
            ..stranded
        })
    }

    /// The pods that fail, and since when. A run that failed counts until a later one works.
    fn failures(&self) -> impl Iterator<Item = (i64, Failure, &'a Pod)> + '_ {
        let makes_runs =
            matches!(self.workload.id.class(), WorkloadKind::Job | WorkloadKind::CronJob);
        let (runs, last_success) = if makes_runs {
            (self.finished, self.working().filter_map(|pod| pod.start_time).max())
        } else {
            (&[][..], None)
        };
        let runs = runs.iter().filter(move |pod| pod.start_time > last_success);
        self.live().chain(runs).filter_map(|pod| match self.trouble(pod)? {
            Trouble::Failing { since, failure } => Some((*since, *failure, pod)),
            _ => None,
        })
    }

    /// The pods that are ready, or that ran to their end.
    fn working(&self) -> impl Iterator<Item = &'a Pod> + '_ {
        self.started().chain(self.finished).filter(|pod| pod.health == Health::Ready)
    }

    fn platform_of(&self, pod: &Pod) -> Option<Platform> {
        Platform::of(&self.scene.nodes.get(&pod.node?)?.labels)
    }

    fn suits_another_platform(&self, than: Option<Platform>) -> bool {
        let nodes = self.scene.cluster.nodes.iter();
        let mut others = nodes.filter(|node| Platform::of(&node.labels) != than);
        others.any(|node| suits(&self.workload.template, node))
    }
}

fn images(pod: &Pod) -> impl Iterator<Item = Sym> + '_ {
    pod.spec.all_containers().map(|container| container.image)
}

/// Lets the baseline settle whether a platform is new to the workloads that fail on it.
pub fn compare_platforms(baseline: &Cluster, current: &mut Cluster) {
    let is_about_platform = |it: &Stranded| it.hindrance == Hindrance::NewPlatform;
    if current.stranding.failing.is_empty()
        && !current.stranding.workloads.values().any(is_about_platform)
    {
        return;
    }
    let nodes = baseline.nodes.iter();
    let platforms: FxHashMap<Sym, Platform> =
        nodes.filter_map(|node| Some((node.name, Platform::of(&node.labels)?))).collect();
    let hosts = |id: WorkloadId, test: fn(&Pod) -> bool| -> BTreeSet<Platform> {
        let pods = baseline.pods_as_read(id).iter().filter(|pod| test(pod));
        pods.filter_map(|pod| platforms.get(&pod.node?).copied()).collect()
    };
    let stranding = Arc::make_mut(&mut current.stranding);
    stranding.workloads.retain(|id, stranded| {
        let is_ready = |pod: &Pod| pod.health == Health::Ready;
        stranded.platform.is_none_or(|platform| !hosts(*id, is_ready).contains(&platform))
    });
    for (id, failing) in &stranding.failing {
        let mut former = hosts(*id, |_| true);
        // Without pods, it could have run on any node that suited it.
        if let (true, Some(then)) = (former.is_empty(), baseline.workloads.get(id)) {
            let suited = baseline.nodes.iter().filter(|node| suits(&then.template, node));
            former.extend(suited.filter_map(|node| platforms.get(&node.name)));
        }
        let is_new = failing.platform.is_some_and(|platform| !former.contains(&platform));
        if is_new && !former.is_empty() && !baseline.stranding.failing.contains_key(id) {
            stranding.workloads.insert(*id, failing.clone());
        }
    }
}
