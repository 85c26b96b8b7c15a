//! From a configuration as written to the profiles that take effect.

mod arguments;
mod expanded;

use std::collections::{BTreeMap, BTreeSet};

pub use arguments::node_affinity;
pub use expanded::Expanded;
use itertools::Itertools;

use crate::model::profile::{Plugin, Profile, Scoring};
use crate::model::{Backend, Behaviour, Cluster, Sym, well_known};
use crate::policy::Policy;

/// GKE gives this name to pods under its optimize-utilization autoscaling profile, and does not publish its plugins.
const GKE_PACKER: &str = "gke.io/optimize-utilization-scheduler";

/// The profiles of every scheduler in one world.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profiles {
    by_name: BTreeMap<Sym, Profile>,
    complete: bool,
    /// The names of the second schedulers that have no ready pod. They have no profile either.
    down: BTreeSet<Sym>,
}

pub fn profiles(cluster: &Cluster, policy: &Policy) -> Profiles {
    let (scheduling, version) = (&cluster.scheduling, cluster.effective_version().behaviour());
    let mut by_name = BTreeMap::new();
    for scheduler in scheduling.with_defaults() {
        for name in scheduler.profile_names() {
            let expanded = Expanded::of(&scheduler, name, &version);
            by_name
                .extend(expanded.map(|expanded| (name, finish(name, expanded, policy, &version))));
        }
    }
    by_name.entry(GKE_PACKER.into()).or_insert_with(|| gke_packer(policy, &version));
    let complete =
        scheduling.main().is_some() && scheduling.schedulers.iter().all(|s| !s.is_unread());
    let is_down = |name: &Sym| cluster.backends.why_down(Backend::Scheduler(*name)).is_some();
    let down: BTreeSet<_> =
        cluster.admission.scheduler_workloads.keys().copied().filter(is_down).collect();
    by_name.retain(|name, _| !down.contains(name));
    Profiles { by_name, complete, down }
}

fn finish(name: Sym, expanded: Expanded, policy: &Policy, version: &Behaviour) -> Profile {
    let mut args = arguments::typed(&expanded, version);
    let stand_ins =
        policy.stand_ins.iter().filter(|(name, _)| expanded.runs(Plugin::OutOfTree(**name)));
    args.stand_ins = stand_ins.map(|(name, labels)| (*name, labels.clone())).collect();
    Profile {
        name,
        args,
        percentage_of_nodes_to_score: expanded.percentage_of_nodes_to_score,
        extender_urls: expanded
            .extenders
            .iter()
            .map(|extender| extender.url_prefix)
            .unique()
            .collect(),
        plugins: expanded.plugins,
        assumed: false,
    }
}

fn gke_packer(policy: &Policy, version: &Behaviour) -> Profile {
    let mut profile = finish(GKE_PACKER.into(), Expanded::default_at(version), policy, version);
    profile.args.scoring = Scoring::MostAllocated;
    profile.assumed = true;
    profile
}

impl Profiles {
    pub fn get(&self, name: Sym) -> Option<&Profile> {
        self.by_name.get(&name)
    }

    pub fn is_down(&self, name: Sym) -> bool {
        self.down.contains(&name)
    }

    /// A copy with one change made to each.
    pub fn edited(&self, edit: fn(&mut Profile)) -> Self {
        let mut copy = self.clone();
        copy.by_name.values_mut().for_each(edit);
        copy
    }

    /// By name.
    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.by_name.values()
    }

    /// Whether every scheduler that was found has a known configuration, the main one among them.
    /// If not, a name that `get` lacks may well be one of their profiles.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// The node labels that any profile's own settings select on.
    pub fn label_keys(&self) -> BTreeSet<Sym> {
        let mut keys = BTreeSet::new();
        for Profile { args, .. } in self.iter() {
            keys.extend(args.added_affinity.terms().flat_map(|term| term.labels.keys()));
            keys.extend(args.default_constraints.iter().flatten().map(|each| each.topology_key));
            keys.extend(args.stand_ins.values().flat_map(|labels| labels.keys()));
        }
        keys.remove(&well_known::HOSTNAME);
        keys
    }
}
