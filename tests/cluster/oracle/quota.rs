//! Lets the real quota controller count, and asks the API server about each pod without charging for it.

use http::Method;
use serde_json::{Value, json};

use crate::harness::{Api, ControlPlane, Refusal, eventually, path_of};

fn quotas(api: &Api) -> Vec<Value> {
    api.list("v1", "ResourceQuota")
}

/// Gives each quota its status.
pub fn count(plane: &ControlPlane) {
    if quotas(&plane.api).is_empty() {
        return;
    }
    let _controller = plane.controllers("resourcequota");
    let is_counted = |quota: &Value| {
        let mut limits = quota["spec"]["hard"].as_object().into_iter().flatten();
        limits.all(|(name, _)| quota["status"]["used"].get(name).is_some())
    };
    eventually("quotas to be counted", || quotas(&plane.api).iter().all(is_counted).then_some(()));
}

/// For each pod, why a quota refuses it. Afterwards the quotas bind nobody, so that all the others can be created.
pub fn refusals(api: &Api, pods: &[Value]) -> Vec<Option<Refusal>> {
    let ask = |pod: &Value| {
        let path = format!("{}?dryRun=All", path_of(pod).rsplit_once('/').unwrap().0);
        api.call(Method::POST, &path, &api.with_owner_uids(pod))
            .err()
            .filter(|it| it.message.contains(" quota: "))
    };
    if quotas(api).is_empty() {
        return pods.iter().map(|_| None).collect();
    }
    // Admission reads quotas from a cache.
    let settle = || std::thread::sleep(std::time::Duration::from_secs(1));
    settle();
    let refusals = pods.iter().map(ask).collect();
    for quota in quotas(api) {
        api.patch(
            &format!("{}/status", path_of(&quota)),
            &json!({"status": {"hard": null, "used": null}}),
        );
    }
    settle();
    refusals
}
