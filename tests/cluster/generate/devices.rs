//! Devices and the claims on them, and quotas that are nearly used up.
//!
//! Up to 1.35 the allocator visits pools in no fixed order. So a selector fails on every device of its class or on
//! none, and no constraint covers a request for all devices.

use serde_json::{Value, json};

use super::{FPGA, Generator, NAMESPACES, PRIORITIES, Scenario, ZONE, ZONES, without_nulls};

const API: &str = "resource.k8s.io/v1";
const CARDS: &str = "card.example.com";
const LINKS: &str = "link.example.com";
const BUS: &str = "example.com/bus";
/// `it` stands for the card's attributes, and `room` for its capacity.
const SELECTORS: [&str; 12] = [
    "it.slot < 2",
    "it.slot % 2 == 1",
    "it.family in ['kite', 'wren']",
    "it.family.upperAscii().startsWith('K')",
    "it.family.matches('e.?$')",
    "it.firmware.isGreaterThan(semver('3.0.0-beta.2'))",
    "it.firmware.major() == 3",
    "room.memory.compareTo(quantity('24G')) >= 0",
    "room.memory.add(quantity('8Gi')) == quantity('24576Mi')",
    "has(it.cooled) && it.cooled",
    "it.?cooled.orValue(false) || it.slot == 0",
    "it.cooled || it.slot >= 0",
];

pub(super) fn object(kind: &str, name: &str, namespace: Option<&str>, spec: Value) -> Value {
    json!({"apiVersion": API, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

pub(super) fn selectors(expression: &str) -> Value {
    json!([{"cel": {"expression": expression}}])
}

impl Generator {
    /// A usual scenario, in which most pods claim devices and the last namespace but one has quotas.
    pub fn scenario_with_devices(&self, probes: usize) -> Scenario {
        let mut scenario = self.scenario(probes);
        let mut objects = Vec::new();
        for driver in [CARDS, LINKS] {
            let spec = json!({"selectors": selectors(&format!("device.driver == '{driver}'"))});
            objects.push(object("DeviceClass", driver, None, spec));
        }
        for node in self.nodes.iter().filter(|_| self.dice.chance(0.85)) {
            objects.push(self.slice(CARDS, node, json!({"nodeName": node})));
            if self.dice.chance(0.5) {
                objects.extend(self.holder(node));
            }
        }
        for zone in self.dice.some(&ZONES, 1, 3) {
            let term =
                json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]});
            objects.push(self.slice(
                LINKS,
                zone,
                json!({"nodeSelector": {"nodeSelectorTerms": [term]}}),
            ));
        }
        for probe in &mut scenario.probes {
            objects.extend(self.claim_for(probe));
            if self.dice.chance(0.2) {
                probe["spec"]["activeDeadlineSeconds"] = 600.into();
            }
        }
        // A real quota counts a terminating pod for its last seconds, and schedrift does not.
        for pod in scenario.objects.iter_mut().filter(|object| object["kind"] == "Pod") {
            pod["metadata"].as_object_mut().unwrap().remove("deletionTimestamp");
        }
        objects.extend((0..self.dice.between(1, 3)).map(|index| self.quota(index)));
        scenario.objects.extend(objects.into_iter().map(without_nulls));
        scenario
    }

    fn slice(&self, driver: &str, pool: &str, mut spec: Value) -> Value {
        let dice = &self.dice;
        let device = |slot: usize| {
            json!({"name": format!("device-{slot}"),
            "capacity": {"memory": {"value": dice.pick(&["16Gi", "24Gi", "22G"])}},
            "attributes": {
                "slot": {"int": slot},
                "family": {"string": dice.pick(&["kite", "wren", "heron"])},
                "firmware": {"version": dice.pick(&["2.11.0", "3.0.0-beta.1", "3.0.0-beta.11", "3.0.0"])},
                "cooled": dice.chance(0.6).then(|| json!({"bool": dice.chance(0.5)})),
                BUS: dice.chance(0.9).then(|| json!({"int": dice.between(0, 1)})),
            }})
        };
        spec["driver"] = driver.into();
        spec["pool"] = json!({"name": pool, "generation": 1, "resourceSliceCount": 1});
        spec["devices"] = dice.several(1, 5, device);
        object("ResourceSlice", &format!("{pool}.{driver}"), None, spec)
    }

    /// A running pod whose claim has the node's first card.
    fn holder(&self, node: &str) -> [Value; 2] {
        let (name, namespace) = (format!("holder-{node}"), NAMESPACES[0]);
        let requests = json!([{"name": "card", "exactly": {"deviceClassName": CARDS}}]);
        let mut claim = object(
            "ResourceClaim",
            &name,
            Some(namespace),
            json!({"devices": {"requests": requests}}),
        );
        let here =
            json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        claim["status"] = json!({
            "reservedFor": [{"resource": "pods", "name": name, "uid": name}],
            "allocation": {
                "nodeSelector": {"nodeSelectorTerms": [here]},
                "devices": {"results": [{"request": "card", "driver": CARDS, "pool": node, "device": "device-0"}]},
            },
        });
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
            "spec": {"nodeName": node, "priorityClassName": "urgent", "containers": [{"name": "main", "image": "proxy"}],
                "resourceClaims": [{"name": "card", "resourceClaimName": name}]}});
        [claim, pod]
    }

    /// Gives the pod a claim, and returns the template that it comes from.
    fn claim_for(&self, pod: &mut Value) -> Option<Value> {
        let dice = &self.dice;
        let [name, namespace] =
            ["name", "namespace"].map(|it| pod["metadata"][it].as_str().unwrap().to_owned());
        if namespace == NAMESPACES[0] && dice.chance(0.12) {
            let shared = format!("holder-{}", self.any_node());
            pod["spec"]["resourceClaims"] =
                json!([{"name": "shared", "resourceClaimName": shared}]);
            return None;
        }
        if dice.chance(0.15) {
            return None;
        }
        pod["spec"]["resourceClaims"] = json!([{"name": "own", "resourceClaimTemplateName": name}]);
        let spec = json!({"spec": {"devices": self.wish()}});
        Some(object("ResourceClaimTemplate", &name, Some(&namespace), spec))
    }

    fn wish(&self) -> Value {
        let dice = &self.dice;
        let card = || {
            let bound = format!(
                "cel.bind(it, device.attributes['{CARDS}'], cel.bind(room, device.capacity['{CARDS}'], {}))",
                dice.pick(&SELECTORS)
            );
            json!({"deviceClassName": CARDS, "count": dice.pick(&[1, 1, 1, 2, 3]),
                "selectors": dice.chance(0.6).then(|| selectors(&bound))})
        };
        let exactly = |name: &str, request: Value| json!({"name": name, "exactly": request});
        let link = json!({"deviceClassName": LINKS});
        let on_one_bus = json!([{"matchAttribute": BUS}]);
        match dice.between(0, 11) {
            0 => {
                json!({"requests": [exactly("all", json!({"deviceClassName": CARDS, "allocationMode": "All"}))]})
            }
            1 | 2 => json!({"requests": [exactly("one", card()), exactly("other", card())]}),
            3 | 4 => {
                json!({"requests": [exactly("card", card()), exactly("link", link)], "constraints": on_one_bus})
            }
            5 | 6 => {
                let alternative = |index: usize| {
                    let mut request = card();
                    request["name"] = format!("choice-{index}").into();
                    request
                };
                json!({"requests": [{"name": "card", "firstAvailable": dice.several(2, 3, alternative)}]})
            }
            7 if dice.chance(0.5) => {
                json!({"requests": [exactly("card", json!({"deviceClassName": "gone.example.com"}))]})
            }
            7 => {
                let misspelt = selectors(&format!("device.attributes['{CARDS}'].famliy == 'kite'"));
                json!({"requests": [exactly("card", json!({"deviceClassName": CARDS, "selectors": misspelt}))]})
            }
            _ => json!({"requests": [exactly("card", card())]}),
        }
    }

    fn quota(&self, index: usize) -> Value {
        let dice = &self.dice;
        let limits: [(String, &[&str]); 6] = [
            ("pods".into(), &["2", "6", "40"]),
            ("cpu".into(), &["3", "8", "20"]),
            ("requests.memory".into(), &["6Gi", "14G", "40Gi"]),
            ("limits.memory".into(), &["9Gi", "40Gi"]),
            ("requests.ephemeral-storage".into(), &["2Gi", "30Gi"]),
            (format!("requests.{FPGA}"), &["0", "2"]),
        ];
        let by_class = json!({"scopeName": "PriorityClass", "operator": dice.pick(&["In", "NotIn"]),
            "values": [dice.pick(&PRIORITIES).0]});
        let scope = |name: &str| json!({"scopeName": name, "operator": "Exists"});
        let scopes = [
            Value::Null,
            Value::Null,
            by_class,
            scope("Terminating"),
            scope("NotBestEffort"),
            scope("CrossNamespacePodAffinity"),
        ];
        let scope = dice.pick(&scopes);
        // A scope allows only pods, cpu and memory.
        let allowed = if scope.is_null() { &limits[..] } else { &limits[..4] };
        let hard =
            dice.some(allowed, 1, 2).into_iter().map(|(name, amounts)| (name, dice.pick(amounts)));
        json!({"apiVersion": "v1", "kind": "ResourceQuota",
            "metadata": {"name": format!("quota-{index}"), "namespace": NAMESPACES[1]},
            "spec": {"hard": hard.collect::<Value>(),
                "scopeSelector": scope.is_object().then(|| json!({"matchExpressions": [scope]}))}})
    }
}
