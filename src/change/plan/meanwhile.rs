//! What can go wrong while a plan replaces a pool's nodes, although its end state is sound.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::change::Edited;
use crate::model::words::some_of;
use crate::model::{Caveat, Pod, Sym, WorkloadId};
use crate::policy::Policy;
use crate::provision::Provisioner;
use crate::settle::{Agenda, Settling};
use crate::sim::{Scheduler, TieBreak, World};

/// A pool that is destroyed before its successor exists.
#[derive(Clone)]
pub struct Gap {
    pub address: Sym,
    pub file: Sym,
    /// The workloads that have no pod meanwhile.
    pub dark: Vec<WorkloadId>,
}

impl Edited {
    /// Plays out the time without the pool's `nodes`, on the cluster as the plan has left it so far.
    pub(super) fn note_gap(&mut self, nodes: &[usize], address: Sym, file: Sym, policy: &Policy) {
        let mut without = Edited::new(&self.cluster);
        without.remove_nodes(nodes);
        for pool in nodes.iter().map(|index| self.cluster.nodes[*index].pool.name).unique() {
            without.stop_autoscaling(pool);
        }
        let displaced =
            without.displaced.iter().map(|it| &it.pod).filter(|pod| pod.is_recreated_elsewhere());
        let evicted: FxHashSet<_> = displaced.clone().map(|pod| pod.id).collect();
        let world = World::new(without.cluster.clone(), policy);
        let provisioner = Provisioner::new(&world, policy);
        let plan = provisioner.has_groups().then(|| provisioner.plan(&world));
        let settling = Settling::new(Scheduler::new(&world, TieBreak::Apart), plan)
            .play(&Agenda::evicting(&evicted, &world));
        let is_dark = |id: &WorkloadId| {
            settling.seats_of(*id).is_empty()
                && settling.account_of(*id).is_none_or(|it| it.launched.is_empty())
        };
        let dark = displaced.map(|pod| pod.workload).unique().filter(is_dark).collect_vec();
        let message = format!(
            "{address} is destroyed before it is made again, so all its pods are evicted at once"
        );
        self.cluster.caveats.push(Caveat::new("pool-gap", message));
        self.gaps.extend((!dark.is_empty()).then_some(Gap { address, file, dark }));
    }

    /// A pool with fewer nodes than zones may get its new ones in other zones, and a disk cannot follow.
    pub(super) fn note_choice_of_zones(&mut self, nodes: &[usize], address: Sym) {
        let (cluster, storage) = (&self.cluster, &self.cluster.storage);
        let names: FxHashSet<Sym> = nodes.iter().map(|index| cluster.nodes[*index].name).collect();
        let has_tied_disk = |pod: &&Pod| {
            let mut volumes = pod
                .claims()
                .filter_map(|id| storage.volumes.get(&storage.claims.get(&id)?.volume_name?));
            volumes.any(|volume| volume.node_affinity.is_some())
        };
        let residents =
            cluster.pods.iter().filter(|pod| pod.node.is_some_and(|node| names.contains(&node)));
        let workloads =
            residents.filter(has_tied_disk).map(|pod| pod.workload).unique().collect_vec();
        if !workloads.is_empty() {
            let message = format!(
                "{address} has fewer nodes than zones, so the cloud may put the new ones where the disk of {} is not",
                some_of(&workloads, 3)
            );
            self.cluster.caveats.push(Caveat::new("zone-not-chosen", message));
        }
    }
}
