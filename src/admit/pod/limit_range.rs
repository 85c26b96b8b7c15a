//! The LimitRanger admission plugin.

use super::{Refusal, Request, Stage};
use crate::model::{
    Cluster, Container, Limits, PodSpec, Quantity, Resources, Sym, in_namespace, requests,
};

pub(super) fn fill_defaults(request: &mut Request) -> Result<(), Refusal> {
    let cluster = request.cluster;
    for (_, range) in in_namespace(&cluster.limit_ranges, request.namespace()) {
        let spec = request.spec_mut();
        for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
            container.limits = container.limits.or(&range.container.default);
            container.requests = container.requests.or(&range.container.default_request);
        }
    }
    Ok(())
}

pub(super) fn check(request: &mut Request) -> Result<(), Refusal> {
    enforce(&request.pod.spec, request.namespace(), request.cluster)
}

pub(super) fn enforce(spec: &PodSpec, namespace: Sym, cluster: &Cluster) -> Result<(), Refusal> {
    for (id, range) in in_namespace(&cluster.limit_ranges, namespace) {
        let refusal = |scope: &str, breach: String| {
            let remedy = format!("change the resources of {scope}, or widen the LimitRange");
            Refusal::new(
                Stage::LimitRanger,
                format!("LimitRange {}: {scope} {breach}", id.name),
                remedy,
            )
        };
        for container in spec.all_containers() {
            if let Some(breach) = breach(&range.container, &container.requests, &container.limits) {
                return Err(refusal(&format!("container {}", container.name), breach));
            }
        }
        if range.pod != Limits::default() {
            let requests = spec.requests.or(&totals(spec, |container| &container.requests));
            let limits = spec.limits.or(&totals(spec, |container| &container.limits));
            if let Some(breach) = breach(&range.pod, &requests, &limits) {
                return Err(refusal("the pod", breach));
            }
        }
    }
    Ok(())
}

fn totals(spec: &PodSpec, list: impl Fn(&Container) -> &Resources) -> Resources {
    let names = spec.all_containers().flat_map(|container| list(container).keys());
    names
        .map(|name| (name, requests::container_total(spec, |container| list(container).get(name))))
        .collect()
}

fn breach(bounds: &Limits, requests: &Resources, limits: &Resources) -> Option<String> {
    let stated = |resource| [requests.get(resource), limits.get(resource)].into_iter().flatten();
    for (resource, min) in bounds.min.iter() {
        if !requests.has(resource) {
            return Some(format!("must request at least {min} of {resource}"));
        }
        if let Some(amount) = stated(resource).find(|amount| *amount < min) {
            return Some(format!("asks for {amount} of {resource}, below the minimum of {min}"));
        }
    }
    for (resource, max) in bounds.max.iter() {
        if !limits.has(resource) {
            return Some(format!("must limit {resource} to at most {max}"));
        }
        if let Some(amount) = stated(resource).find(|amount| *amount > max) {
            return Some(format!("asks for {amount} of {resource}, above the maximum of {max}"));
        }
    }
    bounds.max_limit_request_ratio.iter().find_map(|(resource, ratio)| {
        let millis = |list: &Resources| i128::from(list.get(resource).map_or(0, Quantity::millis));
        let (request, limit) = (millis(requests), millis(limits));
        (request == 0 || limit == 0 || limit * 1000 > request * i128::from(ratio.millis())).then(
            || format!("must state a {resource} request and a limit of at most {ratio} times that"),
        )
    })
}
