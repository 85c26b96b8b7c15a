//! Requests and host ports, which sit on containers but drift as the pod's. A container's name and image are not drift.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::kinds::manifest;
use crate::model::{Container, PodSpec, Quantity, Resources, Sym, may_overcommit};

/// A limit without a request is the request too.
fn requested(container: &Container) -> Resources {
    container.requests.or(&container.limits)
}

/// What the pod as a whole asks for: its containers and sidecars, or its hungriest init container.
fn total(spec: &PodSpec) -> Resources {
    let add = |sum: &mut BTreeMap<Sym, Quantity>, container: &Container| {
        for (resource, amount) in requested(container).iter() {
            sum.entry(resource).and_modify(|sum| *sum = *sum + amount).or_insert(amount);
        }
    };
    let (mut running, mut peaks) = (BTreeMap::new(), Vec::new());
    for container in &spec.init_containers {
        let mut starting = running.clone();
        add(&mut starting, container);
        if container.sidecar {
            running.clone_from(&starting);
        }
        peaks.extend(starting);
    }
    spec.containers.iter().for_each(|container| add(&mut running, container));
    let largest: Resources = peaks.into_iter().chain(running).sorted().collect();
    let total = spec.requests.or(&largest).or(&spec.limits);
    total.iter().filter(|(_, amount)| *amount != Quantity::default()).collect()
}

pub fn requests_differ(old: &PodSpec, new: &PodSpec, limited: bool) -> bool {
    let parts = |spec: &PodSpec| {
        let parts = spec.all_containers().map(|it| (requested(it), it.limits.clone()));
        parts.sorted().collect_vec()
    };
    let is_refused =
        |spec: &PodSpec| spec.all_containers().any(|it| it.request_above_limit().is_some());
    let parts_matter = limited || is_refused(old) || is_refused(new);
    total(old) != total(new) || (parts_matter && parts(old) != parts(new))
}

/// The pod's total, and each container's part where that is not the whole story.
pub fn requests(spec: &PodSpec) -> Value {
    let simple =
        spec.all_containers().count() == 1 && spec.all_containers().all(|it| it.limits.is_empty());
    let parts = spec.all_containers().filter(|_| !simple).map(|container| {
        (container.name, Some(resources(container)).filter(|it| !it.is_null()).unwrap_or(json!({})))
    });
    let total = total(spec);
    let amounts = total.iter().map(|(resource, amount)| (resource.as_str(), json!(amount)));
    manifest::object(amounts.chain([("containers", manifest::object(parts))]))
}

pub fn say_requests(spec: &PodSpec) -> Vec<String> {
    total(spec).iter().map(|(resource, amount)| format!("{resource}={amount}")).collect()
}

fn resources(container: &Container) -> Value {
    manifest::object([
        ("requests", manifest::or_null(json!(requested(container)))),
        ("limits", manifest::or_null(json!(container.limits))),
    ])
}

/// What the baseline tells of containers' limits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FormerLimits {
    /// A config-only snapshot left them out, so that none says nothing.
    Unknown,
    Known,
    /// A LimitRange or a quota looks at them, which makes them part of the drift.
    Compared,
}

/// The strategic patch of a pod spec that brings back `old`'s requests, if the containers are the same.
///
/// It names single amounts, never a whole map, and touches a limit only if that moved with its request, or
/// keeps the request from coming back.
pub fn patch(old: &PodSpec, new: &PodSpec, limits: FormerLimits) -> Option<Value> {
    let names = |spec: &PodSpec| spec.all_containers().map(|it| it.name).sorted().collect_vec();
    if names(old) != names(new) || (&old.requests, &old.limits) != (&new.requests, &new.limits) {
        return None;
    }
    let list = |containers: &[Container]| {
        manifest::unordered(containers.iter().filter_map(|was| {
            let is = new.all_containers().find(|is| is.name == was.name)?;
            let resources = amounts_patch(was, is, limits);
            (!resources.is_null()).then(|| json!({"name": was.name, "resources": resources}))
        }))
    };
    let lists =
        [("containers", list(&old.containers)), ("initContainers", list(&old.init_containers))];
    Some(manifest::object(lists)).filter(|patch| !patch.is_null())
}

/// The patch of one container's `resources`.
fn amounts_patch(was: &Container, is: &Container, former: FormerLimits) -> Value {
    let (wanted, present) = (requested(was), requested(is));
    let (mut requests, mut limits) = (serde_json::Map::new(), serde_json::Map::new());
    for resource in wanted.keys().merge(present.keys()).dedup() {
        let (request, limit) = (wanted.get(resource), is.limits.get(resource));
        let limit_can_stay = allows(resource, request, limit);
        let has_drifted = request != present.get(resource) || !limit_can_stay;
        let former_limit = was.limits.get(resource);
        let moved_with_it = former_limit == request && limit == present.get(resource);
        let (request, limit) = match former {
            FormerLimits::Compared if has_drifted || limit != former_limit => {
                (was.requests.get(resource), former_limit)
            }
            _ if !has_drifted => continue,
            FormerLimits::Known if moved_with_it || (!limit_can_stay && former_limit.is_some()) => {
                (was.requests.get(resource), former_limit)
            }
            _ if limit_can_stay => (request, limit),
            _ => (request, request),
        };
        if request != is.requests.get(resource) {
            requests.insert(resource.to_string(), json!(request));
        }
        if limit != is.limits.get(resource) {
            limits.insert(resource.to_string(), json!(limit));
        }
    }
    let parts = [("requests", requests), ("limits", limits)];
    manifest::object(parts.map(|(name, amounts)| (name, manifest::or_null(amounts.into()))))
}

/// Whether a container with this limit can have exactly this request. A limit alone is a request too.
fn allows(resource: Sym, request: Option<Quantity>, limit: Option<Quantity>) -> bool {
    match request {
        Some(request) if may_overcommit(resource) => limit.is_none_or(|limit| request <= limit),
        _ => limit == request,
    }
}

/// Takes `from`'s containers, keeping the images and host ports that `to` has.
pub fn copy_requests(to: &mut PodSpec, from: &PodSpec) {
    let current = to.clone();
    let with_images = |wanted: &[Container], present: &[Container]| {
        let mut renamed =
            present.iter().filter(|it| wanted.iter().all(|other| other.name != it.name));
        let containers = wanted.iter().map(|container| {
            let same =
                present.iter().find(|it| it.name == container.name).or_else(|| renamed.next());
            let (name, image) =
                same.map_or((container.name, container.image), |it| (it.name, it.image));
            Container { name, image, ..container.clone() }
        });
        containers.collect()
    };
    to.containers = with_images(&from.containers, &current.containers);
    to.init_containers = with_images(&from.init_containers, &current.init_containers);
    (to.requests, to.limits) = (from.requests.clone(), from.limits.clone());
    copy_ports(to, &current);
}

/// An init container's ports are not held once the pod runs, unless it is a sidecar.
pub fn ports(spec: &PodSpec) -> Vec<String> {
    let lasting = spec.containers.iter().chain(spec.init_containers.iter().filter(|it| it.sidecar));
    let ports = lasting.flat_map(|container| &container.host_ports).sorted().dedup();
    let ports = ports.map(|port| {
        let address = port.ip.map(|ip| format!("{ip}:")).unwrap_or_default();
        format!("{address}{}/{}", port.port, format!("{:?}", port.protocol).to_uppercase())
    });
    ports.collect()
}

pub fn copy_ports(to: &mut PodSpec, from: &PodSpec) {
    for container in to.containers.iter_mut().chain(&mut to.init_containers) {
        container.host_ports.clear();
    }
    for source in from.containers.iter().chain(from.init_containers.iter().filter(|it| it.sidecar))
    {
        let sidecar = to.init_containers.iter_mut().find(|it| it.sidecar && it.name == source.name);
        let position = to.containers.iter().position(|it| it.name == source.name).unwrap_or(0);
        if let Some(holder) = sidecar.or(to.containers.get_mut(position)) {
            holder.host_ports.extend_from_slice(&source.host_ports);
            holder.host_ports.sort();
        }
    }
}

/// The former and the new image of the first container that has another. A config-only snapshot knows none.
pub fn changed_images(old: &PodSpec, new: &PodSpec) -> Option<(Sym, Sym)> {
    new.all_containers().find_map(|container| {
        let former = old.all_containers().find(|it| it.name == container.name)?.image;
        (!former.is_empty() && former != container.image).then_some((former, container.image))
    })
}

pub fn copy_images(to: &mut PodSpec, from: &PodSpec) {
    for container in to.containers.iter_mut().chain(&mut to.init_containers) {
        if let Some(former) = from.all_containers().find(|it| it.name == container.name) {
            container.image = former.image;
        }
    }
}
