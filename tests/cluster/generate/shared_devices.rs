//! Devices that pods share: cards that are published as overlapping partitions, and links whose capacity claims
//! divide. Some are tainted, by their driver or by a DeviceTaintRule.
//!
//! In 1.34 the allocator checks the capacity of the wrong device of a slice, and may pick one shareable device twice.
//! So each link is a pool of its own, and every request asks for one device.

use serde_json::{Value, json};

use super::devices::{object, selectors};
use super::{Generator, NAMESPACES, Scenario, without_nulls};

const CARDS: &str = "card.example.com";
const LINKS: &str = "link.example.com";
const SIDE: &str = "card.example.com/side";
/// The name, the memory and the quarters of each partition of a card.
const PARTITIONS: [(&str, &str, &[usize]); 5] = [
    ("whole", "40Gi", &[0, 1, 2, 3]),
    ("left", "20Gi", &[0, 1]),
    ("right", "20Gi", &[2, 3]),
    ("first", "10Gi", &[0]),
    ("last", "10Gi", &[3]),
];
const TAINT_KEYS: [&str; 2] = ["example.com/worn", "example.com/reserved"];

impl Generator {
    /// A usual scenario, in which every pod claims partitions or shares of links.
    pub fn scenario_with_shared_devices(&self, probes: usize) -> Scenario {
        let mut scenario = self.scenario(probes);
        let mut objects = Vec::new();
        for driver in [CARDS, LINKS] {
            let spec = json!({"selectors": selectors(&format!("device.driver == '{driver}'"))});
            objects.push(object("DeviceClass", driver, None, spec));
        }
        for node in &self.nodes {
            objects.push(self.card(node));
            if self.dice.chance(0.7) {
                let partition = self.dice.pick(&PARTITIONS).0;
                let result = json!({"driver": CARDS, "pool": node, "device": partition});
                objects.push(allocated(&format!("card-{node}"), node, result));
            }
            for number in 0..self.dice.between(0, 2) {
                objects.extend(self.link(node, number));
            }
        }
        objects.extend((0..self.dice.between(1, 3)).map(|number| self.taint_rule(number)));
        for probe in &mut scenario.probes {
            let [name, namespace] =
                ["name", "namespace"].map(|it| probe["metadata"][it].as_str().unwrap().to_owned());
            probe["spec"]["resourceClaims"] =
                json!([{"name": "own", "resourceClaimTemplateName": name}]);
            let spec = json!({"spec": {"devices": self.shared_requests()}});
            objects.push(object("ResourceClaimTemplate", &name, Some(&namespace), spec));
        }
        scenario.objects.extend(objects.into_iter().map(without_nulls));
        scenario
    }

    fn card(&self, node: &str) -> Value {
        let counters = |memory: &str, quarters: &[usize]| {
            let quarters =
                quarters.iter().map(|it| (format!("quarter-{it}"), json!({"value": "1"})));
            quarters.chain([("memory".to_owned(), json!({"value": memory}))]).collect::<Value>()
        };
        let device = |&(name, memory, quarters): &(&str, &str, &[usize])| {
            json!({"name": name, "capacity": {"memory": {"value": memory}},
                "attributes": {"quarters": {"int": quarters.len()}, "side": {"int": quarters[0] / 2}},
                "taints": self.dice.chance(0.1).then(|| json!([self.device_taint()])),
                "consumesCounters": [{"counterSet": "card", "counters": counters(memory, quarters)}]})
        };
        let memory = self.dice.pick(&["40Gi", "40Gi", "30Gi"]);
        let spec = json!({"driver": CARDS, "nodeName": node,
            "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
            "sharedCounters": [{"name": "card", "counters": counters(memory, &[0, 1, 2, 3])}],
            "devices": PARTITIONS.iter().map(device).collect::<Value>()});
        object("ResourceSlice", &format!("{node}.{CARDS}"), None, spec)
    }

    /// Its slice, and the claims that have a share of it.
    fn link(&self, node: &str, number: usize) -> Vec<Value> {
        let (dice, pool) = (&self.dice, format!("{node}-{number}"));
        let is_shareable = dice.chance(0.8);
        let policies = [
            Value::Null,
            json!({"default": "2G", "validValues": ["2G", "4G", "7G"]}),
            json!({"default": "1G", "validRange": {"min": "1G", "step": "3G"}}),
            json!({"default": "2G", "validRange": {"min": "2G", "max": "5G"}}),
        ];
        let policy = if is_shareable { dice.pick(&policies) } else { Value::Null };
        let name = dice.pick(&["rate", "rate", "rate", "link.example.com/rate"]);
        let device = json!({"name": "link", "allowMultipleAllocations": is_shareable,
            "capacity": {name: {"value": "10G", "requestPolicy": policy}}});
        let spec = json!({"driver": LINKS, "nodeName": node, "devices": [device],
            "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1}});
        let mut objects = vec![object("ResourceSlice", &format!("{pool}.{LINKS}"), None, spec)];
        for share in 0..if is_shareable { dice.between(0, 2) } else { 0 } {
            let result = json!({"driver": LINKS, "pool": pool, "device": "link",
                "shareID": format!("00000000-0000-4000-8000-00000000000{share}"),
                "consumedCapacity": {name: dice.pick(&["2G", "4G"])}});
            objects.push(allocated(&format!("link-{pool}-{share}"), node, result));
        }
        objects
    }

    fn device_taint(&self) -> Value {
        json!({"key": self.dice.pick(&TAINT_KEYS), "effect": self.dice.pick(&["NoSchedule", "NoExecute"])})
    }

    fn taint_rule(&self, number: usize) -> Value {
        let small = format!("device.attributes['{CARDS}'].quarters == 1");
        let devices = self.dice.pick(&[
            json!({"driver": CARDS, "pool": self.any_node()}),
            json!({"pool": format!("{}-0", self.any_node())}),
            json!({"device": "right"}),
            json!({"driver": LINKS}),
            json!({"deviceClassName": CARDS, "pool": self.any_node(), "selectors": selectors(&small)}),
        ]);
        json!({"apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule",
            "metadata": {"name": format!("rule-{number}")},
            "spec": {"deviceSelector": devices, "taint": self.device_taint()}})
    }

    fn shared_requests(&self) -> Value {
        let dice = &self.dice;
        let tolerations = || {
            dice.chance(0.5).then(|| json!([{"key": dice.pick(&TAINT_KEYS), "operator": "Exists"}]))
        };
        let partition = |number: usize| {
            let size =
                format!("device.attributes['{CARDS}'].quarters == {}", dice.pick(&[1, 1, 2, 2, 4]));
            json!({"name": format!("card-{number}"), "exactly": {"deviceClassName": CARDS,
                "selectors": dice.chance(0.8).then(|| selectors(&size)), "tolerations": tolerations()}})
        };
        let share = |number: usize| {
            let name = dice.pick(&["rate", "rate", "rate", "rate", "link.example.com/rate"]);
            let capacity = json!({"requests": {name: dice.pick(&["1G", "2G", "3G", "5G", "6G", "8G", "11G"])}});
            json!({"name": format!("link-{number}"), "exactly": {"deviceClassName": LINKS,
                "capacity": dice.chance(0.8).then_some(capacity), "tolerations": tolerations()}})
        };
        match dice.between(0, 6) {
            0 | 1 => json!({"requests": dice.several(1, 3, partition)}),
            2 => {
                let constraint = dice.pick(&["matchAttribute", "distinctAttribute"]);
                json!({"requests": dice.several(2, 2, partition), "constraints": [{constraint: SIDE}]})
            }
            3 => json!({"requests": [partition(0), share(0)]}),
            _ => json!({"requests": dice.several(1, 3, share)}),
        }
    }
}

/// A claim that has one device of a node, and that something other than a pod holds.
fn allocated(name: &str, node: &str, mut result: Value) -> Value {
    let requests = json!([{"name": "held", "exactly": {"deviceClassName": result["driver"]}}]);
    let spec = json!({"devices": {"requests": requests}});
    let mut claim = object("ResourceClaim", name, Some(NAMESPACES[0]), spec);
    let here =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    result["request"] = "held".into();
    claim["status"] = json!({"allocation": {
        "nodeSelector": {"nodeSelectorTerms": [here]}, "devices": {"results": [result]}}});
    claim
}
