//! A world's objects with the times and statuses that a real dump has.

use serde_json::{Value, json};

use super::check::{alarms, audit};
use super::render::list;
use super::world::{World, yaml};
use crate::support::Sandbox;

pub const NO_SANDBOX: &str = "{phase: Pending,
    conditions: [{type: PodReadyToStartContainers, status: 'False', lastTransitionTime: THEN}],
    containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]}";
pub const REJECTED: &str = "{phase: Failed, reason: SysctlForbidden,
    message: 'Pod was rejected: forbidden sysctl'}";
pub const CRASHING: &str = "{phase: Running,
    conditions: [{type: Ready, status: 'False', lastTransitionTime: THEN}],
    containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}";
/// The kubelet does not always say that the sandbox is ready before it pulls.
pub const BAD_TAG: &str = "{phase: Pending,
    conditions: [{type: PodReadyToStartContainers, status: 'False', lastTransitionTime: THEN}],
    containerStatuses: [{name: main, state: {waiting: {reason: ErrImagePull, message: 'web:2: not found'}}}]}";

pub const LONG_AGO: &str = "2030-01-01T00:00:00Z";
pub const AN_HOUR_AGO: &str = "2030-01-08T11:00:00Z";
pub const A_MINUTE_AGO: &str = "2030-01-08T11:59:00Z";
pub const NOW: &str = "2030-01-08T12:00:00Z";

#[derive(Clone)]
pub struct Dump(pub Vec<Value>);

impl Dump {
    pub fn of(world: &World) -> Self {
        let mut dump = Self(world.items());
        for node in dump.named("Node", "") {
            node["metadata"]["creationTimestamp"] = LONG_AGO.into();
            node["status"]["conditions"] =
                json!([{"type": "Ready", "status": "True", "lastHeartbeatTime": NOW}]);
        }
        dump
    }

    pub fn named(&mut self, kind: &str, prefix: &str) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().filter(move |it| {
            it["kind"] == kind && it["metadata"]["name"].as_str().unwrap().starts_with(prefix)
        })
    }

    /// Takes an app's last pods off their nodes.
    pub fn pending(mut self, app: &str, count: usize, since: &str) -> Self {
        let pods: Vec<_> = self.named("Pod", app).collect();
        for pod in pods.into_iter().rev().take(count) {
            pod["spec"].as_object_mut().unwrap().remove("nodeName");
            pod["metadata"]["creationTimestamp"] = since.into();
            pod["status"] = json!({"phase": "Pending"});
        }
        self
    }

    /// Gives an app's last pods this status, in YAML, in which THEN stands for `since`.
    pub fn status(mut self, app: &str, count: usize, since: &str, status: &str) -> Self {
        let pods: Vec<_> = self.named("Pod", app).collect();
        for pod in pods.into_iter().rev().take(count) {
            pod["status"] = yaml(&status.replace("THEN", &format!("'{since}'")));
            pod["status"]["startTime"] = since.into();
        }
        self
    }

    /// Takes an app's last pods away, and has its controller's status say so.
    pub fn not_created(mut self, app: &str, count: usize) -> Self {
        let pods = self.named("Pod", app).map(|pod| pod["metadata"]["uid"].clone());
        let pods: Vec<_> = pods.collect();
        let (all, made) = (pods.len(), pods.len() - count);
        self.0.retain(|object| !pods[made..].contains(&object["metadata"]["uid"]));
        for kind in ["StatefulSet", "DaemonSet"] {
            self = self.edit(kind, app, |controller| {
                controller["metadata"]["creationTimestamp"] = LONG_AGO.into();
                controller["status"] = json!({
                    "replicas": made, "currentNumberScheduled": made, "desiredNumberScheduled": all,
                });
            });
        }
        self
    }

    pub fn edit(mut self, kind: &str, prefix: &str, edit: impl FnMut(&mut Value)) -> Self {
        self.named(kind, prefix).for_each(edit);
        self
    }
}

pub fn sandbox(before: Dump, after: Dump) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("before.json", list(before.0)).write("after.json", list(after.0));
    sandbox.run("snapshot --from before.json --output-file config.yaml --config-only").exits(0);
    sandbox
}

/// Asserts the alarms, from the dumps, from a config-only baseline and from a snapshot of the outage.
#[track_caller]
pub fn raises(before: Dump, after: Dump, expected: &[&str]) -> Value {
    let sandbox = sandbox(before, after);
    sandbox.run("snapshot --from after.json --output-file now.json").exits(0);
    for sides in ["config.yaml --from after.json", "before.json --from now.json"] {
        assert_eq!(alarms(&audit(&sandbox, &format!("--baseline {sides}"))), expected, "{sides}");
    }
    let report = audit(&sandbox, "--baseline before.json --from after.json");
    assert_eq!(alarms(&report), expected);
    report
}

pub fn message(report: &Value) -> &str {
    report["findings"][0]["message"].as_str().unwrap()
}
