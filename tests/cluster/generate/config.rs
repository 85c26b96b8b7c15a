//! Scheduler configurations: plugins moved, reweighted and switched off point by point, and their arguments.

use serde_json::{Value, json};

use super::{FPGA, Generator};

pub(super) const SECOND_PROFILE: &str = "second";
/// Left at its defaults, so that no random change lets the nominated pods move.
pub(super) const PARKING_PROFILE: &str = "parking";

const FILTERS: [&str; 11] = [
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
];
const SCORERS: [&str; 7] = [
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
];

impl Generator {
    pub(super) fn config(&self) -> Value {
        let profile = |name| {
            let plugins = if self.dice.chance(0.25) {
                self.plugins_from_scratch()
            } else {
                self.plugin_changes()
            };
            json!({"schedulerName": name, "plugins": plugins, "pluginConfig": self.plugin_args()})
        };
        json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "profiles": [profile("default-scheduler"), profile(SECOND_PROFILE), {"schedulerName": PARKING_PROFILE}],
        })
    }

    fn weighted(&self, names: Vec<&str>) -> Value {
        let entry = |name| json!({"name": name, "weight": self.dice.maybe(0.7, &[0, 1, 4, 9])});
        names.into_iter().map(entry).collect()
    }

    /// Most of the plugins, in a new order.
    fn plugins_from_scratch(&self) -> Value {
        let optional = [&FILTERS[..], &SCORERS[5..], &["DefaultPreemption"]].concat();
        let mut names = self.dice.some(&optional, optional.len() - 3, optional.len());
        names.extend(["PrioritySort", "SchedulingGates", "DefaultBinder"]);
        json!({"multiPoint": {"disabled": [{"name": "*"}], "enabled": self.weighted(names)}})
    }

    fn plugin_changes(&self) -> Value {
        let dice = &self.dice;
        let named =
            |names: &[&str]| names.iter().map(|name| json!({"name": name})).collect::<Value>();
        let (no_filter, mut no_score) = (dice.some(&FILTERS, 0, 2), dice.some(&SCORERS, 0, 2));
        if dice.chance(0.15) {
            no_score = vec!["*"];
        }
        // These do without their first step; the others fail the whole attempt if they miss it.
        let no_pre_filter = dice.some(&["NodeAffinity", "VolumeZone", "NodeVolumeLimits"], 0, 1);
        let no_pre_score = dice.some(
            &["NodeAffinity", "NodeResourcesFit", "NodeResourcesBalancedAllocation"],
            0,
            2,
        );
        let early = dice.some(&["VolumeBinding", "VolumeRestrictions", "VolumeZone"], 0, 1);
        let mut moved = dice.some(&FILTERS, 0, 2);
        moved.retain(|name| !no_filter.contains(name) || dice.chance(0.5));
        let no_preemption =
            dice.chance(0.15).then(|| named(&[dice.pick(&["DefaultPreemption", "*"])]));
        json!({
            "multiPoint": {"enabled": self.weighted(dice.some(&SCORERS, 0, 2))},
            "preFilter": {"disabled": named(&no_pre_filter), "enabled": named(&early)},
            "filter": {"disabled": named(&no_filter), "enabled": named(&moved)},
            "postFilter": {"disabled": no_preemption},
            "preScore": {"disabled": named(&no_pre_score)},
            "score": {"disabled": named(&no_score), "enabled": self.weighted(dice.some(&SCORERS, 0, 3))},
        })
    }

    fn plugin_args(&self) -> Value {
        let dice = &self.dice;
        let args = |odds, name, args: Value| {
            dice.chance(odds).then(|| json!({"name": name, "args": args}))
        };
        let affinity = json!({
            "hardPodAffinityWeight": dice.maybe(0.8, &[0, 7, 100]),
            "ignorePreferredTermsOfExistingPods": dice.chance(0.5),
        });
        let constraints = dice.chance(0.8).then(|| self.spread_constraints(None));
        json!([
            args(0.8, "NodeResourcesFit", self.fit_args()),
            args(
                0.5,
                "NodeResourcesBalancedAllocation",
                json!({"resources": self.resource_weights(&[1])})
            ),
            args(0.5, "InterPodAffinity", affinity),
            args(0.3, "NodeAffinity", json!({"addedAffinity": self.node_affinity()})),
            args(
                0.4,
                "PodTopologySpread",
                json!({"defaultingType": "List", "defaultConstraints": constraints})
            ),
        ])
    }

    fn fit_args(&self) -> Value {
        let dice = &self.dice;
        let strategy = dice.pick(&["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]);
        let mut steps = dice.some(&[0, 15, 40, 67, 90, 100], 1, 4);
        steps.sort_unstable();
        let shape: Value = steps
            .iter()
            .map(|step| json!({"utilization": step, "score": dice.between(0, 10)}))
            .collect();
        json!({
            "scoringStrategy": {
                "type": strategy,
                "resources": dice.chance(0.7).then(|| self.resource_weights(&[0, 1, 3, 100])),
                "requestedToCapacityRatio": (strategy == "RequestedToCapacityRatio").then(|| json!({"shape": shape})),
            },
            "ignoredResources": dice.chance(0.2).then_some([FPGA, "hugepages-1Gi"]),
            "ignoredResourceGroups": dice.chance(0.15).then_some(["example.com"]),
        })
    }

    fn resource_weights(&self, weights: &[u32]) -> Value {
        let resources =
            self.dice.some(&["cpu", "memory", "ephemeral-storage", "hugepages-1Gi", FPGA], 1, 5);
        resources
            .iter()
            .map(|name| json!({"name": name, "weight": self.dice.pick(weights)}))
            .collect()
    }
}
