//! The four volume plugins, which share one reading of the pod's claims.

mod binding;
mod index;
mod limits;
mod restrictions;
mod zone;

pub use binding::Binding;
pub use index::StorageIndex;
pub use limits::Limits;
pub use restrictions::Restrictions;
pub use zone::Zones;

use crate::admit::pod::IncomingPod;
use crate::model::profile::Plugin;
use crate::model::{Claim, Cluster, Kind, ObjectId, Pod, StorageClass, Sym, Volume};
use crate::sim::state::State;
use crate::sim::{NodeSet, Reason};

pub struct Volumes<'w> {
    pub binding: Binding<'w>,
    pub zones: Zones,
    pub restrictions: Restrictions,
    pub limits: Limits,
}

/// A claim that the pod mounts.
#[derive(Clone)]
pub struct Mount {
    pub id: ObjectId,
    pub claim: Claim,
    ephemeral: bool,
}

impl<'w> Volumes<'w> {
    pub fn new(incoming: &IncomingPod, state: &State<'w>) -> Option<Self> {
        Self::after(None, incoming, state)
    }

    /// As `new`, for the replica after that of `previous`.
    pub fn after(
        previous: Option<Binding<'w>>,
        incoming: &IncomingPod,
        state: &State<'w>,
    ) -> Option<Self> {
        let (pod, cluster) = (&incoming.pod, &state.world.cluster);
        if pod.volumes.is_empty() {
            return None;
        }
        let (mut mounts, mut refusals) = (Vec::new(), Vec::new());
        for volume in pod.volumes.iter() {
            let Some(id) = pod.claim_of(volume) else { continue };
            let ephemeral = matches!(volume, Volume::Ephemeral(_));
            let new =
                incoming.new_claims.iter().find(|(new, _)| *new == id).map(|(_, claim)| claim);
            match state.claim(id).or(new) {
                Some(claim) => {
                    refusals.extend(unusable(id, claim).map(|text| (Plugin::VolumeBinding, text)));
                    mounts.push(Mount { id, claim: as_created(claim, cluster), ephemeral });
                }
                None if cluster
                    .coverage
                    .holds_all_in(Kind::PersistentVolumeClaim, id.namespace) =>
                {
                    refusals.extend(missing(id.name, ephemeral));
                }
                None => {}
            }
        }
        let mut binding = Binding::new(&mounts, previous, state);
        let unbound = "pod has unbound immediate PersistentVolumeClaims";
        refusals.extend(
            binding.waits_for_controller.then(|| (Plugin::VolumeBinding, unbound.to_owned())),
        );
        // Each PreFilter stops at its first complaint.
        let first = |plugin| refusals.iter().find(|(by, _)| *by == plugin).map(|it| it.1.clone());
        let mut zones = Zones::new(&mounts, state.world);
        let mut restrictions = Restrictions::new(pod, &mounts, state);
        binding.refusal = first(Plugin::VolumeBinding);
        zones.refusal = first(Plugin::VolumeZone).or(zones.refusal);
        restrictions.refusal = first(Plugin::VolumeRestrictions);
        Some(Self { binding, zones, restrictions, limits: Limits::new(pod, &mounts, state.world) })
    }
}

fn refuse(refusal: Option<&String>) -> Result<(), Reason> {
    refusal.map_or(Ok(()), |text| Err(Reason::Claim(text.clone())))
}

/// The nodes on which a pod that ranks below `pod` has volumes.
fn nodes_with_lower_mounts(pod: &Pod, state: &State) -> NodeSet {
    let lower = state.mounting().filter(|(other, _)| state.priority(*other) < pod.priority());
    state.world.nodes.only(lower.map(|(_, node)| node))
}

fn unusable(id: ObjectId, claim: &Claim) -> Option<String> {
    let name = id.name;
    if claim.lost {
        let volume = claim.volume_name.unwrap_or_default();
        return Some(format!(
            "persistentvolumeclaim \"{name}\" bound to non-existent persistentvolume \"{volume}\""
        ));
    }
    claim.deleting.then(|| format!("persistentvolumeclaim \"{name}\" is being deleted"))
}

fn missing(name: Sym, ephemeral: bool) -> Vec<(Plugin, String)> {
    if ephemeral {
        let text = format!(
            "waiting for ephemeral volume controller to create the persistentvolumeclaim \"{name}\""
        );
        return vec![(Plugin::VolumeBinding, text)];
    }
    let plugins = [Plugin::VolumeRestrictions, Plugin::VolumeBinding, Plugin::VolumeZone];
    plugins.map(|plugin| (plugin, format!("persistentvolumeclaim \"{name}\" not found"))).into()
}

/// A claim that does not exist yet gets the default class when it is created.
fn as_created(claim: &Claim, cluster: &Cluster) -> Claim {
    let default = || claim.planned.then(|| cluster.default_storage_class())?;
    Claim { class: claim.class.or_else(default), ..claim.clone() }
}

fn class_of<'c>(claim: &Claim, cluster: &'c Cluster) -> Option<&'c StorageClass> {
    cluster.storage_classes.get(&claim.class?)
}
