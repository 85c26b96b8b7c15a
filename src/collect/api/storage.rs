//! Claims, volumes, classes and the CSI objects.

use serde::Deserialize;

use super::placement::{LabelSelector, NodeSelector};
use super::{Blank, Metadata, Raw, api_structs, non_empty, sorted};
use crate::collect::collection::Body;
use crate::model::{self, AccessMode, InlineDisk, Operator, Quantity, Requirement, Selector, Sym};

api_structs! {
    struct Claim {
        metadata: Metadata,
        spec: ClaimSpec,
        status: Status,
    }

    struct ClaimSpec {
        storage_class_name: Option<Sym>,
        resources: ClaimResources,
        access_modes: Vec<AccessMode>,
        volume_mode: Sym,
        selector: Option<LabelSelector>,
        volume_attributes_class_name: Sym,
        volume_name: Sym,
    }

    struct ClaimResources {
        requests: Size,
    }

    struct Size {
        storage: Quantity,
    }

    struct Status {
        phase: Sym,
    }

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

    /// An in-tree disk of any kind. Each kind has its own name for the field that identifies it.
    struct Disk {
        #[serde(rename = "volumeID", alias = "pdName", alias = "diskURI", alias = "volumePath")]
        #[serde(alias = "iqn", alias = "image")]
        id: Sym,
        pool: Sym,
        read_only: bool,
    }

    struct StorageClass {
        metadata: Metadata,
        provisioner: Sym,
        volume_binding_mode: Blank<BindingMode>,
        allowed_topologies: Vec<Topology>,
    }

    struct Topology {
        match_label_expressions: Vec<TopologyValues>,
    }

    struct TopologyValues {
        key: Sym,
        values: Vec<Sym>,
    }

    struct CsiDriver {
        metadata: Metadata,
        spec: DriverSpec,
    }

    struct DriverSpec {
        storage_capacity: bool,
        prevent_pod_scheduling_if_missing: bool,
    }

    struct CsiNode {
        metadata: Metadata,
        spec: CsiNodeSpec,
    }

    struct CsiNodeSpec {
        drivers: Vec<InstalledDriver>,
    }

    struct InstalledDriver {
        name: Sym,
        allocatable: VolumeLimit,
    }

    struct VolumeLimit {
        count: Option<u32>,
    }

    struct Capacity {
        metadata: Metadata,
        storage_class_name: Sym,
        node_topology: Option<LabelSelector>,
        capacity: Option<Quantity>,
        maximum_volume_size: Option<Quantity>,
    }

    struct Attachment {
        metadata: Metadata,
        spec: AttachmentSpec,
    }

    struct AttachmentSpec {
        attacher: Sym,
        node_name: Sym,
        source: AttachmentSource,
    }

    struct AttachmentSource {
        persistent_volume_name: Sym,
    }
}

#[derive(Deserialize, PartialEq)]
pub enum BindingMode {
    Immediate,
    WaitForFirstConsumer,
}

/// In-tree provisioners, and the CSI drivers that now serve them.
const MIGRATED: [(&str, &str); 7] = [
    ("kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("kubernetes.io/portworx-volume", "pxd.portworx.com"),
    ("kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"),
    ("kubernetes.io/azure-file", "file.csi.azure.com"),
];

impl Disk {
    /// Whichever of an EBS, GCE, Azure, Cinder, Portworx and vSphere disk is set, with its CSI driver.
    pub fn migrated(disks: [&Option<Self>; 6]) -> Option<InlineDisk> {
        let mut drivers = disks.iter().zip(MIGRATED);
        drivers.find_map(|(disk, (_, driver))| Some(disk.as_ref()?.served_by(driver)))
    }

    pub fn served_by(&self, driver: &str) -> InlineDisk {
        let handle = match driver {
            "rbd" => {
                format!("{}/{}", non_empty(self.pool).map_or("rbd", Sym::as_str), self.id).into()
            }
            // Written either as vol-1 or as aws://ZONE/vol-1.
            "ebs.csi.aws.com" => self.id.rsplit('/').next().unwrap_or_default().into(),
            _ => self.id,
        };
        InlineDisk { driver: driver.into(), handle, read_only: self.read_only }
    }
}

impl Claim {
    pub fn into_parts(self) -> (Metadata, model::Claim) {
        let Self { metadata, spec, status } = self;
        let claim = model::Claim {
            class: metadata.annotations.storage_class.or(spec.storage_class_name),
            request: spec.resources.requests.storage,
            access_modes: sorted(spec.access_modes),
            block: spec.volume_mode == "Block",
            selector: spec.selector.map(Into::into),
            attributes_class: non_empty(spec.volume_attributes_class_name),
            volume_name: non_empty(spec.volume_name),
            bind_completed: metadata.annotations.bind_completed.is_some(),
            selected_node: non_empty(metadata.annotations.selected_node),
            lost: status.phase == "Lost",
            deleting: metadata.deletion_timestamp.is_some(),
            planned: false,
        };
        (metadata, claim)
    }
}

impl Raw for Claim {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let (metadata, claim) = self.into_parts();
        Ok((metadata, Body::Claim(Box::new(claim))))
    }
}

impl Raw for PersistentVolume {
    fn into_body(self) -> Result<(Metadata, Body), String> {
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
        Ok((metadata, Body::Volume(Box::new(volume))))
    }
}

impl Raw for StorageClass {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let one_of =
            |TopologyValues { key, values }| Requirement { key, operator: Operator::In, values };
        let topologies = (self.allowed_topologies.into_iter())
            .map(|term| term.match_label_expressions.into_iter().map(one_of).collect::<Selector>());
        let annotations = &self.metadata.annotations;
        let migrated = MIGRATED.iter().find(|(in_tree, _)| self.provisioner == *in_tree);
        let class = model::StorageClass {
            provisioner: migrated.map_or(self.provisioner, |(_, driver)| Sym::new(driver)),
            wait_for_first_consumer: self.volume_binding_mode.0
                == Some(BindingMode::WaitForFirstConsumer),
            allowed_topologies: sorted(topologies),
            default: annotations.default_class == "true"
                || annotations.beta_default_class == "true",
        };
        Ok((self.metadata, Body::StorageClass(class)))
    }
}

impl Raw for CsiDriver {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let DriverSpec { storage_capacity, prevent_pod_scheduling_if_missing } = self.spec;
        let driver = model::CsiDriver { storage_capacity, prevent_pod_scheduling_if_missing };
        Ok((self.metadata, Body::CsiDriver(driver)))
    }
}

impl Raw for CsiNode {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let limits = self.spec.drivers.iter().map(|driver| (driver.name, driver.allocatable.count));
        Ok((self.metadata, Body::CsiNode(limits.collect())))
    }
}

impl Raw for Capacity {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let capacity = model::StorageCapacity {
            class: self.storage_class_name,
            topology: self.node_topology.map(Into::into),
            capacity: self.capacity,
            maximum_volume_size: self.maximum_volume_size,
        };
        Ok((self.metadata, Body::Capacity(Box::new(capacity))))
    }
}

impl Raw for Attachment {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let AttachmentSpec { attacher: driver, node_name: node, source } = self.spec;
        let attachment = model::Attachment { node, driver, volume: source.persistent_volume_name };
        Ok((self.metadata, Body::Attachment(attachment)))
    }
}
