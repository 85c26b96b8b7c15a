//! In-tree disks, which pods and PersistentVolumes both name.

use super::{api_structs, non_empty};
use crate::model::{InlineDisk, Sym};

api_structs! {
    /// An in-tree disk of any kind. Each kind has its own name for the field that identifies it.
    struct Disk {
        #[serde(rename = "volumeID", alias = "pdName", alias = "diskURI", alias = "volumePath")]
        #[serde(alias = "iqn", alias = "image")]
        id: Sym,
        pool: Sym,
        read_only: bool,
    }
}

/// In-tree provisioners, and the CSI drivers that now serve them.
pub const MIGRATED: [(&str, &str); 7] = [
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
