//! VolumeRestrictions: inline disks that two pods of a node cannot share, and ReadWriteOncePod claims.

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
        let mut restrictions = Self {
            disks: guarded_disks(pod).cloned().collect(),
            exclusive: exclusive.map(|mount| mount.id).collect(),
        };
        if restrictions.disks.is_empty() && restrictions.claim_in_use(state).is_none() {
            restrictions.exclusive.clear();
        }
        restrictions
    }

    pub fn is_skipped(&self) -> bool {
        self.disks.is_empty() && self.exclusive.is_empty()
    }

    fn claim_in_use(&self, state: &State) -> Option<ObjectId> {
        self.exclusive.iter().copied().find(|claim| state.using_claim(*claim).next().is_some())
    }

    pub fn reason(&self, node: NodeId, state: &State) -> Option<Reason> {
        let is_held = |disk| {
            state.mounting_on(node).flat_map(guarded_disks).any(|other| conflict(disk, other))
        };
        if self.disks.iter().any(is_held) {
            return Some(Reason::DiskInUse);
        }
        self.claim_in_use(state).map(|claim| Reason::SinglePodClaimInUse(claim.name))
    }
}
