//! VolumeRestrictions: inline disks that two pods of a node cannot share, and ReadWriteOncePod claims.

use itertools::Itertools;

use super::Mount;
use crate::model::{AccessMode, InlineDisk, ObjectId, Pod, Volume};
use crate::sim::state::State;
use crate::sim::{NodeId, Reason};

const EBS: &str = "ebs.csi.aws.com";
const SHARED_WHEN_READ_ONLY: [&str; 3] = ["pd.csi.storage.gke.io", "iscsi", "rbd"];

pub struct Restrictions {
    disks: Vec<InlineDisk>,
    /// Empty where the plugin skips the pod.
    exclusive: Vec<ObjectId>,
    /// The scheduler counts each claim in use once, but takes one off for each user that it evicts.
    conflicts: i64,
    first_in_use: Option<ObjectId>,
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
        if disks.is_empty() && conflicts == 0 {
            exclusive.clear();
        }
        Self { disks, exclusive, conflicts, first_in_use }
    }

    /// For a pod tried on or off its node, the scheduler compares claims by name, in any namespace.
    pub fn count_trial(&mut self, other: &Pod, sign: i64) {
        let is_exclusive = |volume: &&Volume| {
            self.exclusive.iter().any(|claim| **volume == Volume::Claim(claim.name))
        };
        self.conflicts += sign * other.volumes.iter().filter(is_exclusive).count() as i64;
    }

    pub fn is_skipped(&self) -> bool {
        self.disks.is_empty() && self.exclusive.is_empty()
    }

    pub fn reason(&self, node: NodeId, state: &State) -> Option<Reason> {
        let is_held = |disk| {
            state.mounting_on(node).flat_map(guarded_disks).any(|other| conflict(disk, other))
        };
        if self.disks.iter().any(is_held) {
            return Some(Reason::DiskInUse);
        }
        let claim = self.first_in_use.or(self.exclusive.first().copied());
        claim.filter(|_| self.conflicts > 0).map(|claim| Reason::SinglePodClaimInUse(claim.name))
    }
}
