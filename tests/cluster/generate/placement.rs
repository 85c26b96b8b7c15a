//! The parts of a pod that say where it may go: tolerations, affinities and spread.

use serde_json::{Value, json};

use super::{APPS, EFFECTS, Generator, HOST, NAMESPACES, REGION, TAINT_KEYS, Theme, ZONE, ZONES};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

impl Generator {
    pub(super) fn toleration(&self) -> Value {
        let dice = &self.dice;
        let (key, effect) = (dice.pick(&TAINT_KEYS), dice.maybe(0.4, &EFFECTS));
        match dice.between(0, 9) {
            0 => json!({"operator": "Exists", "effect": effect}),
            1 => {
                json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": effect})
            }
            2 => {
                json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0})
            }
            3..=6 => json!({"key": key, "operator": "Exists", "effect": effect}),
            _ => json!({"key": key, "value": dice.maybe(0.7, &["a", "b"]), "effect": effect}),
        }
    }

    pub(super) fn node_affinity(&self) -> Value {
        let dice = &self.dice;
        // The scheduler narrows its search only if every term names nodes.
        let by_name = dice.chance(0.35);
        let terms = dice.several(1, 3, |_| self.node_term(by_name || dice.chance(0.1)));
        let wish = |_| json!({"weight": dice.between(1, 100), "preference": self.node_term(dice.chance(0.15))});
        json!({
            REQUIRED: dice.chance(0.65).then(|| json!({"nodeSelectorTerms": terms})),
            PREFERRED: dice.chance(0.6).then(|| dice.several(1, 3, wish)),
        })
    }

    fn node_term(&self, by_name: bool) -> Value {
        let dice = &self.dice;
        let name = |_| {
            let node = if dice.chance(0.08) { "node-gone".into() } else { self.any_node() };
            requirement("metadata.name", dice.pick(&["In", "In", "In", "In", "NotIn"]), &[&node])
        };
        let label = |_| match dice.between(0, 4) {
            0 => requirement("row", dice.pick(&["Gt", "Lt"]), &[dice.pick(&["1", "3", "10"])]),
            1 => requirement(
                dice.pick(&["row", REGION]),
                dice.pick(&["Exists", "DoesNotExist"]),
                &[],
            ),
            2 => requirement(
                HOST,
                dice.pick(&["In", "NotIn"]),
                &[&self.any_node(), &self.any_node()],
            ),
            _ => requirement(ZONE, dice.pick(&["In", "NotIn"]), &dice.some(&ZONES, 1, 2)),
        };
        json!({
            "matchFields": by_name.then(|| dice.several(1, dice.pick(&[1, 2]), name)),
            "matchExpressions": dice.chance(if by_name { 0.25 } else { 0.95 }).then(|| dice.several(1, 2, label)),
        })
    }

    /// Running pods get fewer hard anti-affinities, or they would shut every probe out.
    pub(super) fn pod_affinities(&self, app: &str, running: bool) -> Value {
        let dice = &self.dice;
        let rules = |odds, keys: &[&str]| {
            let wish = |_| json!({"weight": dice.between(1, 100), "podAffinityTerm": self.pod_term(app, keys)});
            let terms = || dice.several(1, dice.pick(&[1, 1, 2]), |_| self.pod_term(app, keys));
            json!({
                REQUIRED: dice.maybe_in(Theme::Topology, odds, terms),
                PREFERRED: dice.maybe_in(Theme::Topology, 0.25, || dice.several(1, 3, wish)),
            })
        };
        json!({
            "podAffinity": rules(0.18, &[ZONE, ZONE, REGION, "row", HOST]),
            "podAntiAffinity": rules(if running { 0.08 } else { 0.28 }, &[HOST, HOST, HOST, "row", ZONE]),
        })
    }

    fn pod_term(&self, app: &str, keys: &[&str]) -> Value {
        let dice = &self.dice;
        let namespace_selectors = [
            json!({}),
            json!({"matchLabels": {"stage": "live"}}),
            json!({"matchLabels": {"stage": "retired"}}),
            json!({"matchExpressions": [requirement("stage", "NotIn", &["live"])]}),
            json!({"matchExpressions": [requirement("stage", "DoesNotExist", &[])]}),
            json!({"matchExpressions": [requirement("kubernetes.io/metadata.name", "NotIn", &["retail"])]}),
        ];
        let mut term = json!({
            "topologyKey": dice.pick(keys),
            "labelSelector": self.pod_selector(app),
            "namespaces": dice.chance(0.2).then(|| dice.some(&NAMESPACES, 1, 2)),
            "namespaceSelector": dice.maybe(0.35, &namespace_selectors),
        });
        if term["labelSelector"].is_object() && dice.chance(0.2) {
            term[dice.pick(&["matchLabelKeys", "mismatchLabelKeys"])] = json!(["track"]);
        }
        term
    }

    /// Most often one that selects `app`; sometimes the empty one, or none at all.
    pub(super) fn pod_selector(&self, app: &str) -> Value {
        let dice = &self.dice;
        match dice.between(0, 15) {
            0 => Value::Null,
            1 => json!({}),
            2 => {
                json!({"matchExpressions": [requirement("app", dice.pick(&["Exists", "DoesNotExist"]), &[])]})
            }
            3..=5 => {
                json!({"matchExpressions": [requirement("app", dice.pick(&["In", "NotIn"]), &dice.some(&APPS, 1, 3))]})
            }
            6..=8 => json!({"matchLabels": {"app": dice.pick(&APPS)}}),
            _ => json!({"matchLabels": {"app": app}}),
        }
    }

    /// Without `app`, a profile's default constraints, which may have no selector.
    pub(super) fn spread_constraints(&self, app: Option<&str>) -> Value {
        let dice = &self.dice;
        let all: Vec<_> =
            itertools::iproduct!([ZONE, HOST, "row"], ["DoNotSchedule", "ScheduleAnyway"])
                .collect();
        let constraint = |(key, when): (&str, &str)| {
            let selector = app.map_or(Value::Null, |app| self.pod_selector(app));
            json!({
                "topologyKey": key, "whenUnsatisfiable": when, "maxSkew": dice.pick(&[1, 1, 1, 2, 4]),
                "minDomains": (when == "DoNotSchedule" && dice.chance(0.25)).then(|| dice.between(2, 4)),
                "nodeAffinityPolicy": dice.maybe(0.3, &["Honor", "Ignore"]),
                "nodeTaintsPolicy": dice.maybe(0.3, &["Honor", "Ignore"]),
                "matchLabelKeys": (selector.is_object() && dice.chance(0.25)).then_some(["track", "unset"]),
                "labelSelector": selector,
            })
        };
        dice.some(&all, 1, 3).into_iter().map(constraint).collect()
    }
}

pub(super) fn requirement(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": (!values.is_empty()).then_some(values)})
}
