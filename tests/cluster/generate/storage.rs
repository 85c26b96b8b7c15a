//! Storage classes, volumes, claims in every state, and the volumes that pods mount.

use serde_json::{Value, json};

use super::placement::requirement;
use super::{Generator, HOST, NAMESPACES, OLD_ZONE, REGION, Theme, ZONE, ZONES};

const STORAGE: &str = "storage.k8s.io/v1";
const DRIVER: &str = "block.example.com";
/// Every namespace has claims of the same names, so that a pod need not know which exist.
const BOUND_CLAIMS: usize = 6;
const WAITING_CLAIMS: usize = 5;

impl Generator {
    pub(super) fn storage(&self) -> Vec<Value> {
        let mut objects = self.storage_classes();
        objects.extend(self.nodes.iter().map(|node| self.csi_node(node)));
        objects.extend((0..self.nodes.len()).map(|index| self.free_volume(index)));
        for namespace in NAMESPACES {
            objects.extend((0..BOUND_CLAIMS).flat_map(|index| self.bound_claim(namespace, index)));
            objects
                .extend((0..WAITING_CLAIMS).flat_map(|index| self.waiting_claim(namespace, index)));
        }
        objects
    }

    fn storage_classes(&self) -> Vec<Value> {
        let dice = &self.dice;
        let class = |name, provisioner, mode| {
            json!({"apiVersion": STORAGE, "kind": "StorageClass", "metadata": {"name": name},
                "provisioner": provisioner, "volumeBindingMode": mode})
        };
        let mut on_demand = class("on-demand", DRIVER, "WaitForFirstConsumer");
        on_demand["metadata"]["annotations"] =
            json!({"storageclass.kubernetes.io/is-default-class": dice.maybe(0.7, &["true"])});
        let mut fenced = class("fenced", DRIVER, "WaitForFirstConsumer");
        fenced["allowedTopologies"] = dice.several(
            1,
            2,
            |_| json!({"matchLabelExpressions": [{"key": ZONE, "values": [dice.pick(&ZONES)]}]}),
        );
        fenced["allowedTopologies"].as_array_mut().unwrap().dedup();
        let mut objects = vec![
            on_demand,
            fenced,
            class("at-once", DRIVER, "Immediate"),
            class("by-hand", "kubernetes.io/no-provisioner", "WaitForFirstConsumer"),
            json!({"apiVersion": STORAGE, "kind": "CSIDriver", "metadata": {"name": DRIVER},
                "spec": {"storageCapacity": dice.chance(0.4)}}),
        ];
        objects.extend(itertools::iproduct!(["on-demand", "fenced"], ZONES).map(
            |(class, zone)| {
                json!({
                    "apiVersion": STORAGE, "kind": "CSIStorageCapacity", "storageClassName": class,
                    "metadata": {"name": format!("{class}-{zone}"), "namespace": "kube-system"},
                    "capacity": dice.maybe(0.9, &["6Gi", "400Gi"]),
                    "maximumVolumeSize": dice.maybe(0.3, &["3Gi", "50Gi"]),
                    "nodeTopology": dice.chance(0.9).then(|| json!({"matchLabels": {ZONE: zone}})),
                })
            },
        ));
        objects
    }

    fn csi_node(&self, node: &str) -> Value {
        let dice = &self.dice;
        let driver = |name| json!({"name": name, "nodeID": node, "allocatable": {"count": dice.maybe(0.85, &[1, 2, 3, 4, 16])}});
        let migrated = dice.maybe(0.6, &["kubernetes.io/aws-ebs"]);
        dice.maybe_in(Theme::Volumes, 0.85, || {
            json!({
                "apiVersion": STORAGE, "kind": "CSINode",
                "metadata": {"name": node, "annotations": {"storage.alpha.kubernetes.io/migrated-plugins": migrated}},
                "spec": {"drivers": [driver(DRIVER), dice.chance(0.5).then(|| driver("ebs.csi.aws.com"))]},
            })
        })
    }

    fn volume(&self, name: &str, class: &Value, gibibytes: usize) -> Value {
        let dice = &self.dice;
        let reach = match dice.between(0, 5) {
            0 => Some(requirement(HOST, "In", &[&self.any_node(), &self.any_node()])),
            1 | 2 => Some(requirement(ZONE, "In", &dice.some(&ZONES, 1, 2))),
            _ => None,
        };
        json!({
            "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
            "spec": {
                "storageClassName": class, "accessModes": ["ReadWriteOnce"],
                "capacity": {"storage": format!("{gibibytes}Gi")},
                "csi": {"driver": DRIVER, "volumeHandle": name},
                "nodeAffinity": reach.map(|it| json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [it]}]}})),
            },
            "status": {"phase": "Available"},
        })
    }

    fn free_volume(&self, index: usize) -> Value {
        let dice = &self.dice;
        let class = dice.pick(&["by-hand", "by-hand", "by-hand", "fenced"]).into();
        let mut volume = self.volume(&format!("free-{index}"), &class, 3 + index * 4);
        volume["metadata"]["labels"] = json!({"speed": dice.maybe(0.5, &["fast"])});
        match dice.between(0, 9) {
            0 => volume["spec"]["volumeMode"] = "Block".into(),
            1 => volume["spec"]["accessModes"] = json!(["ReadWriteMany", "ReadWriteOnce"]),
            2 => volume["status"]["phase"] = "Released".into(),
            _ => {}
        }
        volume
    }

    /// The claim, its volume, and perhaps an attachment that no pod accounts for.
    fn bound_claim(&self, namespace: &str, index: usize) -> [Value; 3] {
        let dice = &self.dice;
        let (name, volume_name) = (format!("bound-{index}"), format!("{namespace}-{index}"));
        let mode = json!([if dice.chance(0.15) { "ReadWriteOncePod" } else { "ReadWriteOnce" }]);
        let mut volume = self.volume(&volume_name, &"on-demand".into(), 5);
        volume["spec"]["accessModes"] = mode.clone();
        volume["spec"]["claimRef"] = json!({"namespace": namespace, "name": name});
        volume["status"]["phase"] = "Bound".into();
        volume["metadata"]["labels"] = match dice.between(0, 7) {
            0 | 1 => json!({dice.pick(&[ZONE, OLD_ZONE]): dice.some(&ZONES, 1, 2).join("__")}),
            2 => json!({REGION: "inland"}),
            _ => Value::Null,
        };
        let mut claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim",
            "metadata": {"name": name, "namespace": namespace, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {"volumeName": volume_name, "storageClassName": "on-demand", "accessModes": mode,
                "resources": {"requests": {"storage": "5Gi"}}},
            "status": {"phase": "Bound"},
        });
        match dice.between(0, 39) {
            0 => claim["status"]["phase"] = "Lost".into(),
            1 => claim["metadata"]["annotations"] = Value::Null,
            2 => volume = Value::Null,
            3 => {
                claim["metadata"]["finalizers"] = json!(["kubernetes.io/pvc-protection"]);
                claim["metadata"]["deletionTimestamp"] = "2026-03-02T00:00:00Z".into();
            }
            _ => {}
        }
        let attachment = dice.maybe_in(Theme::Volumes, 0.35, || {
            json!({"apiVersion": STORAGE, "kind": "VolumeAttachment", "metadata": {"name": volume_name},
                "spec": {"attacher": DRIVER, "nodeName": self.any_node(), "source": {"persistentVolumeName": volume_name}}})
        });
        [claim, volume, attachment]
    }

    /// The claim, and perhaps a volume that is set aside for it.
    fn waiting_claim(&self, namespace: &str, index: usize) -> [Value; 2] {
        let (dice, name) = (&self.dice, format!("waiting-{index}"));
        let spec = self.claim_spec(2 + index * 3);
        let reserved = dice.chance(0.2).then(|| {
            let size = dice.pick(&[4, 100]);
            let mut volume =
                self.volume(&format!("{namespace}-{name}"), &spec["storageClassName"], size);
            volume["spec"]["claimRef"] = json!({"namespace": namespace, "name": name});
            volume
        });
        let annotations =
            json!({"volume.kubernetes.io/selected-node": dice.maybe(0.2, &self.nodes)});
        let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": spec,
            "metadata": {"name": name, "namespace": namespace, "annotations": annotations}});
        [claim, reserved.into()]
    }

    /// No provisioner runs here, so a claim that one would bind at once would wait for ever.
    fn ephemeral_spec(&self, gibibytes: usize) -> Value {
        let mut spec = self.claim_spec(gibibytes);
        if spec["storageClassName"] == "at-once" {
            spec["storageClassName"] = "undefined".into();
        }
        spec
    }

    fn claim_spec(&self, gibibytes: usize) -> Value {
        let dice = &self.dice;
        let class = match dice.chance(0.08) {
            true => dice.pick(&["at-once", "undefined", ""]).into(),
            false => dice.maybe(0.9, &["on-demand", "fenced", "by-hand"]),
        };
        json!({
            "storageClassName": class,
            "accessModes": [if dice.chance(0.08) { "ReadWriteMany" } else { "ReadWriteOnce" }],
            "resources": {"requests": {"storage": format!("{gibibytes}Gi")}},
            "volumeMode": dice.maybe(0.08, &["Block"]),
            "selector": dice.chance(0.15).then(|| json!({"matchLabels": {"speed": "fast"}})),
        })
    }

    /// Only a probe may mount a claim that is missing or waits.
    pub(super) fn volumes(&self, for_probe: bool) -> Value {
        let dice = &self.dice;
        let claim = |name: String| json!({"persistentVolumeClaim": {"claimName": name}});
        dice.several(1, dice.pick(&[1, 2, 3]), |index| {
            let mut volume = match dice.between(0, if for_probe { 39 } else { 24 }) {
                0..=16 => claim(format!("bound-{}", dice.between(0, BOUND_CLAIMS - 1))),
                17..=21 => self.inline_disk(),
                22..=26 => json!({"ephemeral": {"volumeClaimTemplate": {"spec": self.ephemeral_spec(1 + index * 3)}}}),
                27 => claim("absent".into()),
                _ => claim(format!("waiting-{}", dice.between(0, WAITING_CLAIMS - 1))),
            };
            volume["name"] = format!("volume-{index}").into();
            volume
        })
    }

    fn inline_disk(&self) -> Value {
        let dice = &self.dice;
        let (disk, read_only) = (dice.pick(&["vol-0a", "vol-0b"]), dice.chance(0.5));
        let monitors = dice.some(&["127.0.0.4:6789", "127.0.0.5:6789"], 1, 2);
        match dice.between(0, 4) {
            0 => json!({"gcePersistentDisk": {"pdName": disk, "readOnly": read_only}}),
            1 => {
                json!({"rbd": {"monitors": monitors, "image": disk, "pool": dice.maybe(0.5, &["rbd", "cold"]), "readOnly": read_only}})
            }
            2 => {
                json!({"iscsi": {"targetPortal": "127.0.0.6", "iqn": format!("iqn.2026-03.com.example:{disk}"),
                "lun": dice.between(0, 1), "readOnly": read_only}})
            }
            _ => json!({"awsElasticBlockStore": {"volumeID": disk, "readOnly": read_only}}),
        }
    }
}
