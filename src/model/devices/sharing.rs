//! The two ways in which pods share hardware: several claims divide one device's capacity, and several devices are
//! overlapping partitions that draw on the same counters, as the MIG profiles of one GPU do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Device;
use crate::model::{Quantity, Resources, Sym, is_default};

/// Amounts by the name of their counter set: those that a pool has, or those that a device draws.
pub type Counters = Vec<(Sym, Resources)>;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "DeviceSharing")]
pub struct Sharing {
    /// By capacity, the amounts in which it is handed out.
    pub request_policies: Vec<(Sym, RequestPolicy)>,
    pub counters: Counters,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RequestPolicy {
    /// What a claim gets that asks for none.
    pub default: Option<Quantity>,
    /// In rising order.
    pub valid_values: Vec<Quantity>,
    pub min: Option<Quantity>,
    pub max: Option<Quantity>,
    pub step: Option<Quantity>,
}

impl Device {
    /// Whether it shares something of which the amounts are not known.
    pub fn shares_unknown_amounts(&self) -> bool {
        (self.shareable || self.consumes_counters) && self.sharing.is_none()
    }

    /// What a request for these amounts takes of each capacity. None if the device could not serve it even when idle.
    pub fn share_for(&self, driver: Sym, asked: &Resources) -> Option<Resources> {
        let asked_of = |name: Sym| asked.get(self.capacity_as_written(driver, name));
        let known = self.capacity.keys().filter(|name| asked_of(*name).is_some());
        if known.count() < asked.iter().len() {
            return None;
        }
        let policies = self.sharing.iter().flat_map(|sharing| &sharing.request_policies);
        let taken = |(name, whole): (Sym, Quantity)| {
            let policy = policies.clone().find(|it| it.0 == name).map(|it| &it.1);
            let amount = match (asked_of(name), policy) {
                (Some(amount), Some(policy)) => policy.rounded_up(amount)?,
                (Some(amount), None) => amount,
                (None, _) => policy.and_then(|it| it.default).unwrap_or(whole),
            };
            (amount <= whole).then_some((name, amount))
        };
        self.capacity.iter().map(taken).collect()
    }

    /// Selectors take `memory` and `DRIVER/memory` for one name, but requests and allocations go by the driver's spelling.
    pub fn capacity_as_written(&self, driver: Sym, name: Sym) -> Sym {
        match name.split_once('/') {
            Some((domain, bare)) if driver == domain && !self.named_in_full.contains(&name) => {
                bare.into()
            }
            _ => name,
        }
    }
}

impl RequestPolicy {
    /// The least valid amount that is as large, if there is one.
    fn rounded_up(&self, asked: Quantity) -> Option<Quantity> {
        let Some(min) = self.min else {
            let mut valid = self.valid_values.iter().copied();
            return if self.valid_values.is_empty() {
                Some(asked)
            } else {
                valid.find(|it| *it >= asked)
            };
        };
        let amount = match self.step.map(Quantity::units) {
            Some(step @ 1..) if asked > min => {
                let steps = (asked.units() - min.units()).saturating_add(step - 1) / step;
                Quantity::from_units(min.units().saturating_add(steps.saturating_mul(step)))
            }
            _ => asked.max(min),
        };
        self.max.is_none_or(|max| amount <= max).then_some(amount)
    }
}
