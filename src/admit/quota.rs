//! The ResourceQuota admission plugin. It is the last step, and the only one that can admit some replicas and not others.

use itertools::Itertools;

use super::pod::Refusal;
use crate::model::well_known::{CPU, MEMORY};
use crate::model::words::named;
use crate::model::{Charged, Cluster, Container, Pod, Quantity, QuotaUse, Sym, in_namespace};

/// How many more such pods the quotas admit, and why not the one after.
pub struct Headroom {
    pub pods: u32,
    quota: Sym,
    limit: Sym,
    hard: Quantity,
    /// In thousandths, once those pods are in.
    used: i128,
    each: Quantity,
}

/// A quota on cpu or memory refuses any pod with a container that does not state it.
pub fn require_amounts(pod: &Pod, cluster: &Cluster) -> Result<(), Refusal> {
    let spec = &pod.spec;
    if !spec.requests.is_empty() || !spec.limits.is_empty() {
        return Ok(());
    }
    let quotas = in_namespace(&cluster.quotas, pod.id.namespace);
    for (id, quota) in quotas.filter(|(_, quota)| quota.covers(spec)) {
        for (name, charged, _) in quota.limits() {
            let is_silent = |container: &&Container| match charged {
                Charged::Requests(it) if it == *CPU || it == *MEMORY => !container.requests.has(it),
                Charged::Limits(it) if it == *CPU || it == *MEMORY => !container.limits.has(it),
                _ => false,
            };
            let silent = spec.all_containers().filter(is_silent).map(|it| it.name).collect_vec();
            if !silent.is_empty() {
                let (quota, containers) = (id.name, named("container", silent));
                return Err(Refusal(format!(
                    "ResourceQuota {quota} needs {name} to be stated for {containers}"
                )));
            }
        }
    }
    Ok(())
}

/// Under the tightest limit, if any charges the pod. `uses` add up to what pods hold now.
pub fn headroom(pod: &Pod, cluster: &Cluster, uses: [&QuotaUse; 2]) -> Option<Headroom> {
    let mut tightest: Option<Headroom> = None;
    let quotas = in_namespace(&cluster.quotas, pod.id.namespace);
    for (id, quota) in quotas.filter(|(_, quota)| quota.covers(&pod.spec)) {
        for (limit, charged, hard) in quota.limits() {
            let each = charged.for_pod(pod, cluster);
            // Even an overdrawn quota admits a pod that asks for none of it.
            if each == Quantity::default() {
                continue;
            }
            let by_others = quota.used_by_others.get(limit).map_or(0, Quantity::millis);
            let used =
                i128::from(by_others) + uses.iter().map(|it| it.millis(*id, limit)).sum::<i128>();
            let room = (i128::from(hard.millis()) - used).max(0) / i128::from(each.millis());
            let pods = u32::try_from(room).unwrap_or(u32::MAX);
            if tightest.as_ref().is_none_or(|it| pods < it.pods) {
                let used = used + room * i128::from(each.millis());
                tightest = Some(Headroom { pods, quota: id.name, limit, hard, used, each });
            }
        }
    }
    tightest
}

impl Headroom {
    pub fn refusal(&self) -> Refusal {
        let Self { quota, limit, hard, each, .. } = self;
        let used = Quantity::from_millis(self.used.clamp(0, i64::MAX.into()) as i64);
        Refusal(format!(
            "ResourceQuota {quota} caps {limit} at {hard}; {used} in use, and the pod needs {each}"
        ))
    }
}
