//! Pods: those that run, those that wait with a nomination, and those that are asked about.

use serde_json::{Value, json};

use super::config::{PARKING_PROFILE, SECOND_PROFILE};
use super::{APPS, FPGA, Generator, PRIORITIES, Theme, owner_kind};

const IMAGE_NAMES: [&str; 7] = [
    "example.com/cart:4",
    "example.com/cart:stable",
    "example.com:8443/model",
    "example.com/jdk:21",
    "example.com/jdk",
    "proxy",
    "docker.io/library/proxy:latest",
];

impl Generator {
    pub(super) fn running_pod(&self, index: usize) -> Value {
        let dice = &self.dice;
        let mut pod = self.pod(format!("running-{index}"), false);
        pod["spec"]["nodeName"] = self.any_node().into();
        pod["spec"]["priorityClassName"] =
            dice.maybe_in(Theme::Preemption, 0.9, || dice.pick(&PRIORITIES[..3]).0.into());
        // Unique, and in no relation to the name.
        let started =
            format!("2026-03-01T{:02}:{:02}:{:02}Z", dice.between(0, 23), index / 60, index % 60);
        pod["status"] = json!({"phase": "Running", "startTime": started});
        if dice.chance(0.04) {
            pod["status"]["phase"] = dice.pick(&["Succeeded", "Failed"]).into();
        } else if dice.chance(0.12) {
            pod["metadata"]["deletionTimestamp"] = "2026-03-02T00:00:00Z".into();
            let reason = dice.pick(&[
                "PreemptionByScheduler",
                "PreemptionByScheduler",
                "EvictionByEvictionAPI",
            ]);
            pod["status"]["conditions"] =
                json!([{"type": "DisruptionTarget", "status": "True", "reason": reason}]);
        } else if dice.chance_in(Theme::Resources, 0.4) {
            self.catch_in_mid_resize(&mut pod);
        }
        pod
    }

    /// Gives the containers statuses whose resources differ from their specs'.
    fn catch_in_mid_resize(&self, pod: &mut Value) {
        let dice = &self.dice;
        let status = |container: &Value| {
            json!({"name": container["name"], "image": container["image"], "imageID": "", "ready": true, "restartCount": 0,
                "resources": dice.chance(0.8).then(|| json!({"requests": self.amounts(dice.chance(0.3))})),
                "allocatedResources": dice.chance(0.7).then(|| self.amounts(dice.chance(0.3)))})
        };
        for (specs, statuses) in
            [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")]
        {
            let made = pod["spec"][specs]
                .as_array()
                .map(|list| list.iter().map(status).collect::<Value>());
            pod["status"][statuses] = made.into();
        }
        pod["status"]["conditions"] = json!([dice.chance(0.6).then(|| {
            json!({"type": "PodResizePending", "status": "True", "reason": dice.pick(&["Infeasible", "Deferred"])})
        })]);
    }

    /// It fits nowhere and never preempts, so the real scheduler leaves its nomination alone.
    pub(super) fn nominated_pod(&self, index: usize) -> Value {
        let dice = &self.dice;
        let mut pod = self.pod(format!("nominated-{index}"), dice.chance(0.3));
        let spec = &mut pod["spec"];
        spec["nodeSelector"] = json!({"nowhere": "true"});
        spec["priorityClassName"] = format!("{}-polite", dice.pick(&PRIORITIES[1..]).0).into();
        spec["schedulerName"] = self.has_config.then_some(PARKING_PROFILE).into();
        match dice.between(0, 11) {
            0 => spec["schedulerName"] = "somebody-else".into(),
            1 => spec["schedulingGates"] = json!([{"name": "example.com/budget"}]),
            _ => {}
        }
        pod["status"] = json!({"nominatedNodeName": self.any_node()});
        pod
    }

    pub(super) fn probe(&self, index: usize) -> Value {
        let dice = &self.dice;
        let mut pod = self.pod(format!("probe-{index}"), dice.chance_in(Theme::Preemption, 0.8));
        let app = pod["metadata"]["labels"]["app"].as_str().unwrap_or("cart").to_owned();
        pod["status"] = dice.maybe_in(
            Theme::Preemption,
            0.15,
            || json!({"nominatedNodeName": self.any_node()}),
        );
        let spec = &mut pod["spec"];
        spec["affinity"]["nodeAffinity"] =
            dice.maybe_in(Theme::Nodes, 0.65, || self.node_affinity());
        spec["nodeSelector"] =
            dice.maybe_in(Theme::Nodes, 0.15, || json!({"class": dice.pick(&["steady", "burst"])}));
        spec["tolerations"] =
            dice.maybe_in(Theme::Nodes, 0.7, || dice.several(1, 4, |_| self.toleration()));
        spec["topologySpreadConstraints"] =
            dice.maybe_in(Theme::Topology, 0.5, || self.spread_constraints(Some(&app)));
        spec["priorityClassName"] = dice.maybe_in(Theme::Preemption, 0.95, || {
            dice.pick(&[
                "urgent",
                "urgent",
                "urgent",
                "urgent",
                "usual",
                "usual",
                "bulk",
                "urgent-polite",
            ])
            .into()
        });
        spec["schedulerName"] =
            dice.maybe(if self.has_config { 0.45 } else { 0.0 }, &[SECOND_PROFILE]);
        if dice.chance_in(Theme::Volumes, 0.85) {
            spec["volumes"] = self.volumes(true);
        }
        if dice.chance_in(Theme::Admission, 0.3) {
            match dice.between(0, 9) {
                0 => spec["schedulerName"] = "somebody-else".into(),
                1 => spec["schedulingGates"] = json!([{"name": "example.com/budget"}]),
                2 => {
                    spec["priorityClassName"] =
                        dice.pick(&["undefined", "system-cluster-critical"]).into()
                }
                3 => spec["runtimeClassName"] = "undefined".into(),
                _ => spec["runtimeClassName"] = "microvm".into(),
            }
        }
        pod
    }

    fn pod(&self, name: String, large: bool) -> Value {
        let dice = &self.dice;
        let app = dice.pick(&APPS);
        let labels = json!({"app": app, "track": dice.maybe(0.8, &["blue", "green"])});
        let (api_version, kind) = owner_kind(app);
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": app, "uid": app, "controller": dice.chance(0.9)});
        let init_container = |index| {
            let mut container = self.container(format!("init-{index}"), dice.chance(0.15));
            container["restartPolicy"] = dice.maybe(0.55, &["Always"]);
            container
        };
        let mut spec = json!({
            "containers": dice.several(1, dice.pick(&[1, 2]), |index| self.container(format!("main-{index}"), large && index == 0)),
            "initContainers": dice.maybe_in(Theme::Resources, 0.45, || dice.several(1, 3, init_container)),
            "affinity": self.pod_affinities(app, name.starts_with("running")),
            "volumes": dice.maybe_in(Theme::Volumes, 0.6, || self.volumes(false)),
        });
        if dice.chance_in(Theme::Nodes, 0.3) || dice.chance_in(Theme::Preemption, 0.12) {
            self.claim_host_port(&mut spec);
        }
        if dice.chance_in(Theme::Resources, 0.22) {
            self.size_whole_pod(&mut spec);
        }
        json!({
            "apiVersion": "v1", "kind": "Pod", "spec": spec,
            "metadata": {
                "name": name, "namespace": self.namespace(),
                "labels": dice.chance(0.95).then_some(labels),
                "ownerReferences": dice.chance(0.6).then_some([owner]),
            },
        })
    }

    fn amounts(&self, large: bool) -> Value {
        let (cpu, memory): (&[&str], &[&str]) = match large {
            true => (&["1100m", "1.75", "2", "2400m"], &["1Gi", "3500Mi", "5e9"]),
            false => (
                &["0", "0.0105", "120m", "300m", "450m", "0.6", "850m"],
                &["0", "90M", "200Mi", "0.7Gi", "1100Mi"],
            ),
        };
        json!({"cpu": self.dice.maybe(0.9, cpu), "memory": self.dice.maybe(0.8, memory)})
    }

    fn container(&self, name: String, large: bool) -> Value {
        let dice = &self.dice;
        let mut resources = json!({"requests": self.amounts(large), "limits": {}});
        if dice.chance_in(Theme::Admission, 0.3) {
            resources["limits"] = resources["requests"].take();
        } else if dice.chance_in(Theme::Admission, 0.2) {
            resources["limits"] = json!({"cpu": "3"});
        }
        let limits = &mut resources["limits"];
        limits[FPGA] = dice.maybe_in(Theme::Resources, 0.12, || dice.pick(&["0", "1", "2"]).into());
        limits["ephemeral-storage"] =
            dice.maybe_in(Theme::Resources, 0.12, || dice.pick(&["2Gi", "9G"]).into());
        if dice.chance_in(Theme::Resources, 0.04) {
            limits["hugepages-1Gi"] = "2Gi".into();
            limits["memory"] = "6Gi".into();
        }
        json!({"name": name, "image": dice.pick(&IMAGE_NAMES), "resources": resources})
    }

    fn claim_host_port(&self, spec: &mut Value) {
        let dice = &self.dice;
        let on_host_network = dice.chance(0.2);
        let number = dice.pick(&[9100, 9100, 53]);
        let port = json!({
            "containerPort": number, "hostPort": (!on_host_network).then_some(number),
            "protocol": dice.maybe(0.3, &["TCP", "UDP", "SCTP"]),
            "hostIP": dice.maybe(0.35, &["0.0.0.0", "127.0.0.7", "127.0.0.8", "::"]),
        });
        let in_init = spec["initContainers"].is_array() && dice.chance(0.6);
        spec[if in_init { "initContainers" } else { "containers" }][0]["ports"] = json!([port]);
        spec["hostNetwork"] = on_host_network.then_some(true).into();
    }

    /// Pod-level resources, which must be at least the containers' total.
    fn size_whole_pod(&self, spec: &mut Value) {
        let dice = &self.dice;
        for list in ["containers", "initContainers"] {
            for container in spec[list].as_array_mut().into_iter().flatten() {
                container["resources"] = json!({"requests": {"cpu": dice.maybe(0.4, &["70m"]), "memory": dice.maybe(0.4, &["50Mi"])}});
            }
        }
        let whole = json!({"cpu": dice.maybe(0.75, &["600m", "2200m"]), "memory": dice.maybe(0.75, &["800Mi", "4Gi"])});
        spec["resources"] = json!({dice.pick(&["requests", "requests", "limits"]): whole});
    }
}
