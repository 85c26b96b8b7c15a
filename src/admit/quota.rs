//! The ResourceQuota admission plugin. It is the last step, and the only one that can admit some replicas and not others.

use std::sync::Arc;

use itertools::Itertools;

use super::pod::{IncomingPod, Refusal, Stage};
use crate::model::well_known::{CPU, MEMORY};
use crate::model::words::named;
use crate::model::{
    Charged, Claim, Cluster, Container, Kind, ObjectId, Pod, Quantity, QuotaUse, Sym, Volume,
    Workload, WorkloadId, in_namespace,
};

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

/// The claims that are made for a workload's pods, where some quota counts claims.
#[derive(Clone, Debug, Default)]
pub struct ClaimNeeds {
    /// Of ephemeral volumes: every pod needs new ones.
    ephemeral: Arc<[Claim]>,
    /// A StatefulSet's, which outlive its pods.
    lasting: Arc<[Claim]>,
    /// How many of the first replicas have their lasting claims already.
    equipped: u32,
}

impl ClaimNeeds {
    pub fn of(workload: &Workload, cluster: &Cluster) -> Self {
        let WorkloadId { namespace, name, .. } = workload.id;
        if workload.claim_templates.is_empty()
            || in_namespace(&cluster.quotas, namespace).next().is_none()
        {
            return Self::default();
        }
        let is_ephemeral =
            |it: &&(Sym, Claim)| workload.template.volumes.contains(&Volume::Ephemeral(it.0));
        let (ephemeral, lasting): (Vec<_>, Vec<_>) =
            workload.claim_templates.iter().partition(is_ephemeral);
        let has_claims = |ordinal: &u64| {
            lasting.iter().all(|(template, _)| {
                let name = format!("{template}-{name}-{ordinal}").into();
                cluster.storage.claims.contains_key(&ObjectId { namespace, name })
            })
        };
        let equipped = if lasting.is_empty() {
            0
        } else if cluster.coverage.holds_all_in(Kind::PersistentVolumeClaim, namespace) {
            (u64::from(workload.first_ordinal)..).take_while(has_claims).count()
        } else {
            // The claims were not read, and each pod that exists has its own.
            cluster.pods.iter().filter(|pod| pod.workload == workload.id).count()
        };
        let claims =
            |templates: &[&(Sym, Claim)]| templates.iter().map(|it| it.1.clone()).collect();
        Self { ephemeral: claims(&ephemeral), lasting: claims(&lasting), equipped: equipped as u32 }
    }

    /// Those of the replicas that follow the first `skipped`.
    pub fn after(&self, skipped: u32) -> Self {
        Self { equipped: self.equipped.saturating_sub(skipped), ..self.clone() }
    }
}

/// A claim that a change adds is refused if the quota has no room for all that the change adds.
pub fn require_claims(pod: &Pod, cluster: &Cluster) -> Result<(), Refusal> {
    for (id, quota) in in_namespace(&cluster.quotas, pod.id.namespace) {
        let claims =
            pod.claims().filter_map(|id| Some((id.name, cluster.storage.claims.get(&id)?)));
        for (name, claim) in claims.filter(|(_, claim)| claim.planned) {
            for (limit, charged, hard) in quota.limits() {
                let wanted = quota.used_by_others.get(limit).unwrap_or_default();
                if wanted > hard && charged.for_claim(claim, cluster) > Quantity::default() {
                    let cause = format!(
                        "ResourceQuota {} caps {limit} at {hard}, and with claim {name} it would be {wanted}",
                        id.name
                    );
                    return Err(Refusal::new(
                        Stage::ResourceQuota,
                        cause,
                        format!("raise {limit} to {wanted}"),
                    ));
                }
            }
        }
    }
    Ok(())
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
                return Err(Refusal::new(
                    Stage::ResourceQuota,
                    format!("ResourceQuota {quota} needs {name} to be stated for {containers}"),
                    "state it in the template, or give the namespace a LimitRange with a default",
                ));
            }
        }
    }
    Ok(())
}

/// Under the tightest limit, if any charges the pod. `uses` add up to what pods hold now.
pub fn headroom(
    incoming: &IncomingPod,
    cluster: &Cluster,
    uses: [&QuotaUse; 2],
) -> Option<Headroom> {
    let (pod, needs) = (&*incoming.pod, &incoming.claim_needs);
    let mut tightest: Option<Headroom> = None;
    let quotas = in_namespace(&cluster.quotas, pod.id.namespace);
    for (id, quota) in quotas.filter(|(_, quota)| quota.covers(&pod.spec)) {
        for (limit, charged, hard) in quota.limits() {
            let of_claims = |claims: &[Claim]| {
                claims
                    .iter()
                    .fold(Quantity::default(), |sum, it| sum + charged.for_claim(it, cluster))
            };
            // A replica that has its lasting claims pays only the first part.
            let always = if charged.is_for_claims() {
                of_claims(&needs.ephemeral)
            } else {
                charged.for_pod(pod, cluster)
            };
            let each = always + of_claims(&needs.lasting);
            // Even an overdrawn quota admits a pod that asks for none of it.
            if each == Quantity::default() {
                continue;
            }
            let by_others = quota.used_by_others.get(limit).map_or(0, Quantity::millis);
            let used =
                i128::from(by_others) + uses.iter().map(|it| it.millis(*id, limit)).sum::<i128>();
            let free = (i128::from(hard.millis()) - used).max(0);
            let (cheap, full) = (i128::from(always.millis()), i128::from(each.millis()));
            let equipped =
                i128::from(needs.equipped).min(free.checked_div(cheap).unwrap_or(i128::MAX));
            let others = (free - equipped * cheap) / full;
            let pods = u32::try_from(equipped + others).unwrap_or(u32::MAX);
            if tightest.as_ref().is_none_or(|it| pods < it.pods) {
                let used = used + equipped * cheap + others * full;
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
        Refusal::new(
            Stage::ResourceQuota,
            format!(
                "ResourceQuota {quota} caps {limit} at {hard}; {used} in use, and the pod needs {each}"
            ),
            format!("raise {limit} to {} for one more pod", used + *each),
        )
    }
}
