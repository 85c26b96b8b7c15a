//! Which node labels and taints are state rather than configuration. The lists are data, in policies/noise.yaml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::PoolLabel;
use crate::model::{Sym, Taint};

/// Globs of label and taint keys. `Default` holds none; `Noise::built_in` holds the providers' lists.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Noise {
    /// Labels that differ on every node. They are never compared.
    machine_labels: Globs,
    /// Labels that upgrades and replacements change. They are compared only when something selects on them.
    volatile_labels: Globs,
    /// Labels that name a zone.
    zone_labels: Globs,
    /// Labels that carry a pool's name.
    name_labels: Globs,
    /// Labels that describe the machine type. They are state in an elastic pool.
    instance_labels: Globs,
    /// Taints, as KEY or KEY=VALUE, of a node that has not finished starting.
    startup_taints: Globs,
    /// Other taints, as KEY or KEY=VALUE, that come and go by themselves.
    passing_taints: Globs,
    /// Labels and taints that state a fact about the machine, or that a provider or an operator sets. No remedy edits them.
    managed_keys: Globs,
    /// Labels, each with its value, that mark a spot machine.
    spot_labels: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelClass {
    Machine,
    Volatile,
    Zone,
    Name,
    Instance,
    Plain,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(from = "Vec<String>")]
#[schemars(inline)]
struct Globs(#[schemars(with = "Vec<String>")] Vec<WildMatch>);

impl Noise {
    pub fn built_in() -> Self {
        static LISTS: LazyLock<Noise> = LazyLock::new(|| {
            let mut noise: Noise = crate::model::built_in!("noise");
            let of_pools = PoolLabel::all().iter().filter(|row| row.always_names_a_pool());
            noise.name_labels.0.extend(of_pools.map(|row| WildMatch::new(&row.label)));
            noise
        });
        LISTS.clone()
    }

    pub fn extend(&mut self, more: Self) {
        self.machine_labels.0.extend(more.machine_labels.0);
        self.volatile_labels.0.extend(more.volatile_labels.0);
        self.zone_labels.0.extend(more.zone_labels.0);
        self.name_labels.0.extend(more.name_labels.0);
        self.instance_labels.0.extend(more.instance_labels.0);
        self.startup_taints.0.extend(more.startup_taints.0);
        self.passing_taints.0.extend(more.passing_taints.0);
        self.managed_keys.0.extend(more.managed_keys.0);
        self.spot_labels.extend(more.spot_labels);
    }

    /// This tries every glob, so a loop over nodes should remember the answer for each key.
    pub fn class_of(&self, label: Sym) -> LabelClass {
        let lists = [
            (&self.machine_labels, LabelClass::Machine),
            (&self.volatile_labels, LabelClass::Volatile),
            (&self.zone_labels, LabelClass::Zone),
            (&self.name_labels, LabelClass::Name),
            (&self.instance_labels, LabelClass::Instance),
        ];
        lists.iter().find(|(globs, _)| globs.hold(&label)).map_or(LabelClass::Plain, |list| list.1)
    }

    /// Whether a healthy node would be without it. Start-up taints are passing too.
    pub fn is_transient(&self, taint: &Taint) -> bool {
        self.is_startup(taint) || self.passing_taints.hold_taint(taint)
    }

    /// Whether it is safe to set this label or taint on a node by hand.
    pub fn may_be_set_by_hand(&self, key: Sym) -> bool {
        self.class_of(key) == LabelClass::Plain && !self.managed_keys.hold(&key)
    }

    pub fn spot_labels(&self) -> impl Iterator<Item = (Sym, Sym)> {
        self.spot_labels.iter().map(|(key, value)| (Sym::new(key), Sym::new(value)))
    }

    pub fn is_startup(&self, taint: &Taint) -> bool {
        self.startup_taints.hold_taint(taint)
    }
}

impl Globs {
    fn hold(&self, text: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(text))
    }

    fn hold_taint(&self, taint: &Taint) -> bool {
        self.hold(&taint.key) || self.hold(&format!("{}={}", taint.key, taint.value))
    }
}

impl From<Vec<String>> for Globs {
    fn from(patterns: Vec<String>) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taint(key: &str, value: &str) -> Taint {
        Taint { key: key.into(), value: value.into(), ..Taint::default() }
    }

    #[test]
    fn the_built_in_lists_sort_labels() {
        let noise = Noise::built_in();
        for (key, class) in [
            ("kubernetes.io/hostname", LabelClass::Machine),
            ("nvidia.com/cuda.driver.major", LabelClass::Volatile),
            ("topology.gke.io/zone", LabelClass::Zone),
            ("agentpool", LabelClass::Name),
            ("karpenter.k8s.aws/instance-cpu", LabelClass::Instance),
            ("kubernetes.io/arch", LabelClass::Plain),
        ] {
            assert_eq!(noise.class_of(key.into()), class, "{key}");
        }
    }

    #[test]
    fn a_taint_can_be_passing_for_one_value_only() {
        let noise = Noise::built_in();
        assert!(noise.is_transient(&taint("eks.amazonaws.com/nodegroup", "unschedulable")));
        assert!(!noise.is_transient(&taint("eks.amazonaws.com/nodegroup", "db")));
    }

    #[test]
    fn a_policy_adds_to_the_lists() {
        let mut noise = Noise::built_in();
        let warming = taint("example.com/warming", "");
        assert!(!noise.is_transient(&warming));
        noise.extend(serde_saphyr::from_str("startupTaints: [example.com/*]").unwrap());
        assert!(noise.is_transient(&warming));
        assert!(noise.is_transient(&taint("karpenter.sh/disrupted", "")));
    }
}
