//! VolumeRestrictions: inline disks that two pods of a node cannot share, and ReadWriteOncePod claims.

use itertools::Itertools;

use super::{Mount, nodes_with_lower_mounts, refuse};
use crate::model::{AccessMode, InlineDisk, ObjectId, Pod, Volume};
use crate::sim::filter::{Filter, PreFiltered, Scope, retain_each};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, Reason, World};

const EBS: &str = "ebs.csi.aws.com";
const SHARED_WHEN_READ_ONLY: [&str; 3] = ["pd.csi.storage.gke.io", "iscsi", "rbd"];

pub struct Restrictions {
    disks: Vec<InlineDisk>,
    /// Empty where the plugin skips the pod.
    exclusive: Vec<ObjectId>,
    /// The scheduler counts each claim in use once, but takes one off for each user that it evicts.
    conflicts: i64,
    first_in_use: Option<ObjectId>,
    /// The first replica will take a claim that the next cannot have on any node.
    takes_exclusive: bool,
    pub refusal: Option<String>,
}

fn guarded_disks(pod: &Pod) -> impl Iterator<Item = &InlineDisk> {
    pod.volumes.iter().filter_map(|volume| match volume {
        Volume::Inline(disk)
            if disk.driver == EBS || SHARED_WHEN_READ_ONLY.contains(&disk.driver.as_str()) =>
        {
            Some(disk)
        }
        _ => None,
    })
}

fn conflict(one: &InlineDisk, other: &InlineDisk) -> bool {
    (one.driver, one.handle) == (other.driver, other.handle)
        && (one.driver == EBS || !(one.read_only && other.read_only))
}

impl Restrictions {
    pub fn new(pod: &Pod, mounts: &[Mount], state: &State) -> Self {
        let exclusive = mounts.iter().filter(|mount| {
            !mount.ephemeral && mount.claim.access_modes.contains(&AccessMode::ReadWriteOncePod)
        });
        let mut exclusive = exclusive.map(|mount| mount.id).unique().collect_vec();
        let in_use = exclusive.iter().filter(|claim| state.using_claim(**claim).next().is_some());
        let (first_in_use, conflicts) = (in_use.clone().next().copied(), in_use.count() as i64);
        let disks = guarded_disks(pod).cloned().collect_vec();
        let takes_exclusive = !exclusive.is_empty();
        if disks.is_empty() && conflicts == 0 {
            exclusive.clear();
        }
        Self { disks, exclusive, conflicts, first_in_use, takes_exclusive, refusal: None }
    }

    fn is_skipped(&self) -> bool {
        self.disks.is_empty() && self.exclusive.is_empty()
    }
}

impl Filter<'_> for Restrictions {
    fn scope(&self) -> Scope {
        if self.takes_exclusive { Scope::Cluster } else { Scope::PodsOnNode }
    }

    fn pre_filter(&self) -> PreFiltered<'_> {
        refuse(self.refusal.as_ref()).map(|()| None)
    }

    fn reasons(&self, node: NodeId, state: &State) -> Reasons {
        let is_held = |disk| {
            state.mounting_on(node).flat_map(guarded_disks).any(|other| conflict(disk, other))
        };
        if self.disks.iter().any(is_held) {
            return [Reason::DiskInUse].into();
        }
        let claim = self.first_in_use.or(self.exclusive.first().copied());
        let in_use = claim.filter(|_| self.conflicts > 0);
        in_use.map(|claim| Reason::SinglePodClaimInUse(claim.name)).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, state: &State) {
        if !self.is_skipped() {
            retain_each(nodes, |node| self.admits(node, state));
        }
    }

    fn swayed_by_evictions(&self, pod: &Pod, state: &State) -> Option<NodeSet> {
        (!self.is_skipped()).then(|| nodes_with_lower_mounts(pod, state))
    }

    /// The scheduler compares claims by name, in any namespace.
    fn count_trial(&mut self, _: &Pod, other: &Pod, _: NodeId, sign: i64, _: &World) {
        let is_exclusive = |volume: &&Volume| {
            self.exclusive.iter().any(|claim| **volume == Volume::Claim(claim.name))
        };
        self.conflicts += sign * other.volumes.iter().filter(is_exclusive).count() as i64;
    }
}
