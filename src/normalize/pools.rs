//! Which pool a node belongs to.

use std::sync::LazyLock;

use crate::model::{Labels, Pool, Sym};
use crate::policy::Policy;

const GKE_POOL: &str = "cloud.google.com/gke-nodepool";
const ROLE_PREFIX: &str = "node-role.kubernetes.io/";

/// In the order tried, each with whether its pools are elastic.
static PROVIDERS: LazyLock<[(Sym, bool); 10]> = LazyLock::new(|| {
    [
        ("karpenter.sh/nodepool", true),
        ("karpenter.sh/provisioner-name", true),
        ("eks.amazonaws.com/nodegroup", false),
        ("alpha.eksctl.io/nodegroup-name", false),
        (GKE_POOL, false),
        ("kubernetes.azure.com/agentpool", false),
        ("agentpool", false),
        ("kops.k8s.io/instancegroup", false),
        ("hypershift.openshift.io/nodePool", false),
        ("doks.digitalocean.com/node-pool", false),
    ]
    .map(|(key, elastic)| (Sym::new(key), elastic))
});

pub fn pool_of(labels: &Labels, policy: &Policy) -> Pool {
    let named_by = |key: Sym| Some((labels.get(key).filter(|name| !name.is_empty())?, key));
    let mut keys = policy.pool_labels.iter().copied().chain(PROVIDERS.iter().map(|(key, _)| *key));
    // Fargate makes a node to measure for each pod.
    let fargate = named_by("eks.amazonaws.com/compute-type".into()).filter(|it| it.0 == "fargate");
    let (name, label) = keys.find_map(named_by).or(fargate).or_else(|| role(labels)).unzip();
    let name = name.unwrap_or_else(|| "workers".into());
    let autoscaled = PROVIDERS.iter().any(|&(key, elastic)| elastic && labels.has(key));
    // GKE makes and deletes these by itself.
    let provisioned = label.is_some_and(|key| key == GKE_POOL) && name.starts_with("nap-");
    Pool {
        name,
        label,
        elastic: autoscaled || provisioned || fargate.is_some() || policy.is_elastic(name),
    }
}

/// Of several roles, the one that says most: every OpenShift infra node is also a worker.
fn role(labels: &Labels) -> Option<(Sym, Sym)> {
    let roles =
        labels.keys().filter_map(|key| Some((key.as_str().strip_prefix(ROLE_PREFIX)?, key)));
    let rank = |role: &str| match role {
        "control-plane" => 0,
        "controlplane" | "master" => 1,
        "worker" | "node" => 3,
        _ => 2,
    };
    let (role, key) =
        roles.filter(|(role, _)| !role.is_empty()).min_by_key(|(role, _)| rank(role))?;
    Some((role.into(), key))
}
