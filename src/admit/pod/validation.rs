//! The checks of a pod as an object that mutation can break: a default limit may be below a stated request.

use itertools::Itertools;

use super::{Refusal, Request, Stage};
use crate::model::requests;

pub(super) fn check(request: &mut Request) -> Result<(), Refusal> {
    let refuse =
        |cause: String, remedy: String| Err(Refusal::new(Stage::Validation, cause, remedy));
    let spec = &request.pod.spec;
    for container in spec.all_containers() {
        if let Some((resource, amount, limit)) = container.request_above_limit() {
            let name = container.name;
            return refuse(
                format!(
                    "container {name} requests {amount} of {resource}, above its limit of {limit}"
                ),
                format!("give container {name} a {resource} limit of at least {amount}"),
            );
        }
    }
    for (resource, amount) in spec.requests.iter() {
        let total = requests::container_total(spec, |container| container.requests.get(resource));
        if total > amount {
            return refuse(
                format!("its containers request {total} of {resource}, above the pod's {amount}"),
                format!("raise the pod's own {resource} request to {total}"),
            );
        }
    }
    if request.is_mutated
        && let Some(name) = spec.all_containers().map(|it| it.name).duplicates().next()
    {
        return refuse(
            format!("a policy adds a second container called {name}"),
            "make the policy skip pods that have that container".to_owned(),
        );
    }
    Ok(())
}
