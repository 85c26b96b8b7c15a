//! PersistentVolumes.

use super::api::disk::Disk;
use super::api::placement::NodeSelector;
use super::api::{Metadata, api_structs, non_empty, sorted};
use super::claim::{Size, Status};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, AccessMode, Sym};

api_structs! {
    struct PersistentVolume {
        metadata: Metadata,
        spec: VolumeSpec,
        status: Status,
    }

    struct VolumeSpec {
        storage_class_name: Sym,
        capacity: Size,
        access_modes: Vec<AccessMode>,
        volume_mode: Sym,
        volume_attributes_class_name: Sym,
        node_affinity: VolumeAffinity,
        claim_ref: Option<ClaimReference>,
        csi: Option<CsiSource>,
        aws_elastic_block_store: Option<Disk>,
        gce_persistent_disk: Option<Disk>,
        azure_disk: Option<Disk>,
        cinder: Option<Disk>,
        portworx_volume: Option<Disk>,
        vsphere_volume: Option<Disk>,
    }

    struct VolumeAffinity {
        required: Option<NodeSelector>,
    }

    struct ClaimReference {
        namespace: Sym,
        name: Sym,
    }

    struct CsiSource {
        driver: Sym,
        volume_handle: Sym,
    }
}

impl Stored for PersistentVolume {
    type Name = Sym;
    type Model = model::PersistentVolume;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(storage.volumes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let Self { metadata, spec, status } = self;
        let in_tree = Disk::migrated([
            &spec.aws_elastic_block_store,
            &spec.gce_persistent_disk,
            &spec.azure_disk,
            &spec.cinder,
            &spec.portworx_volume,
            &spec.vsphere_volume,
        ]);
        let (driver, handle) = (spec.csi.map(|csi| (csi.driver, csi.volume_handle)))
            .or(in_tree.map(|disk| (disk.driver, disk.handle)))
            .unzip();
        let volume = model::PersistentVolume {
            labels: metadata.labels.clone(),
            class: non_empty(metadata.annotations.storage_class.unwrap_or(spec.storage_class_name)),
            capacity: spec.capacity.storage,
            access_modes: sorted(spec.access_modes),
            block: spec.volume_mode == "Block",
            attributes_class: non_empty(spec.volume_attributes_class_name),
            node_affinity: spec.node_affinity.required.map(NodeSelector::into_terms),
            claim: spec.claim_ref.map(|claim| (claim.namespace, claim.name)),
            // A manifest has no phase, and becomes Available once it is applied.
            available: status.phase == "Available" || status.phase.is_empty(),
            deleting: metadata.deletion_timestamp.is_some(),
            driver,
            handle: handle.unwrap_or_default(),
        };
        Ok((metadata, Some(volume)))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if is_manifest {
            (new.claim, new.available) = (new.claim.or(old.claim), old.available);
        }
    }
}
