//! What a pod takes from its node, and the columns in which that adds up.

use std::sync::Arc;

use smallvec::SmallVec;

use super::NodeId;
use crate::model::requests::{container_resources, container_total, is_pod_level};
use crate::model::well_known::{CPU, MEMORY, PODS};
use crate::model::{Behaviour, Container, PodSpec, Quantity, Sym};

/// Far above any machine, and low enough that sums and percentages cannot overflow.
const LARGEST_AMOUNT: i64 = 1 << 50;

/// What NodeResourcesFit's score assumes for a container that requests no cpu, or no memory.
fn scoring_defaults() -> [(Sym, Quantity); 2] {
    [(*CPU, Quantity::from_millis(100)), (*MEMORY, Quantity::from_units(200 << 20))]
}

/// Millicores for cpu, whole units for the rest.
pub fn amount_of(resource: Sym, quantity: Quantity) -> i64 {
    (if resource == *CPU { quantity.millis() } else { quantity.units() }).min(LARGEST_AMOUNT)
}

/// The inverse of `amount_of`.
pub fn quantity_of(resource: Sym, amount: i64) -> Quantity {
    if resource == *CPU { Quantity::from_millis(amount) } else { Quantity::from_units(amount) }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Each resource requested above zero, after the one pod slot.
    pub requests: SmallVec<[(Sym, i64); 4]>,
    /// Cpu and memory as the scores count them once the pod is bound.
    pub scoring: [i64; 2],
}

impl Footprint {
    pub fn of(spec: &PodSpec, behaviour: &Behaviour) -> Self {
        let mut names: SmallVec<[Sym; 8]> = container_resources(spec).collect();
        let resizes = spec.all_containers().filter_map(|container| container.resize.as_ref());
        let resized =
            resizes.flat_map(|resize| resize.actual.keys().chain(resize.allocated.keys()));
        for name in spec.requests.keys().chain(spec.overhead.keys()).chain(resized) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let totals = names
            .iter()
            .map(|&name| (name, amount_of(name, pod_total(spec, name, None, behaviour))));
        let requests =
            [(*PODS, 1)].into_iter().chain(totals.filter(|(_, amount)| *amount > 0)).collect();
        let pod_level = behaviour.pod_level_resources && !spec.requests.is_empty();
        let scoring = scoring_defaults().map(|(name, default)| {
            let total = if behaviour.bound_sidecars_add_to_scores {
                let default = (!pod_level || !names.contains(&name)).then_some(default);
                pod_total(spec, name, default, behaviour)
            } else {
                total_without_running_sidecars(spec, name, default)
            };
            amount_of(name, total)
        });
        Self { requests, scoring }
    }

    pub fn request(&self, resource: Sym) -> i64 {
        self.requests.iter().find(|(name, _)| *name == resource).map_or(0, |(_, amount)| *amount)
    }

    /// What NodeResourcesFit's score takes an incoming pod to request: its containers with defaults, never pod-level requests.
    pub(super) fn incoming_for_score(spec: &PodSpec, resource: Sym) -> i64 {
        let default = scoring_defaults()
            .into_iter()
            .find(|(name, _)| *name == resource)
            .map(|(_, default)| default);
        let containers =
            container_total(spec, |container| container.requests.get(resource).or(default));
        amount_of(resource, containers + spec.overhead.get(resource).unwrap_or_default())
    }
}

fn pod_total(
    spec: &PodSpec,
    resource: Sym,
    default: Option<Quantity>,
    behaviour: &Behaviour,
) -> Quantity {
    let pod_level = spec
        .requests
        .get(resource)
        .filter(|_| behaviour.pod_level_resources && is_pod_level(resource));
    let own = match (
        pod_level,
        spec.resized_requests.get(resource).filter(|_| behaviour.pod_level_resize),
    ) {
        (Some(_), Some(resized)) if spec.resize_infeasible => resized,
        (Some(stated), resized) => stated.max(resized.unwrap_or_default()),
        (None, _) => containers_during_resize(spec, resource, default, behaviour),
    };
    own + spec.overhead.get(resource).unwrap_or_default()
}

fn containers_during_resize(
    spec: &PodSpec,
    resource: Sym,
    default: Option<Quantity>,
    behaviour: &Behaviour,
) -> Quantity {
    // A container's stated, allocated and actual request.
    let views = |container: &Container| {
        let stated = container.requests.get(resource);
        match container.resize.as_ref().filter(|_| behaviour.in_place_resize) {
            Some(resize) => [
                stated.filter(|_| !spec.resize_infeasible),
                resize.allocated.get(resource),
                resize.actual.get(resource),
            ],
            None => [stated; 3],
        }
    };
    if behaviour.resize_maxed_per_pod {
        // A view that the kubelet has not reported falls back to the one before it.
        let total = |view: usize| {
            container_total(spec, |container| {
                views(container)[..=view].iter().rev().find_map(|a| *a).or(default)
            })
        };
        total(0).max(total(1)).max(total(2))
    } else {
        container_total(spec, |container| views(container).into_iter().flatten().max().or(default))
    }
}

/// Older schedulers score a bound pod by its containers or its largest init step, each defaulted as a whole.
fn total_without_running_sidecars(spec: &PodSpec, resource: Sym, default: Quantity) -> Quantity {
    let request = |container: &Container| container.requests.get(resource);
    let mut peak = spec
        .containers
        .iter()
        .fold(Quantity::default(), |sum, c| sum + request(c).unwrap_or(default));
    let mut sidecars = None;
    for container in &spec.init_containers {
        let step = [sidecars, request(container)].into_iter().flatten().reduce(|a, b| a + b);
        peak = peak.max(step.unwrap_or(default));
        if container.sidecar {
            sidecars = step;
        }
    }
    peak + spec.overhead.get(resource).unwrap_or_default()
}

/// An amount of each resource for each node. A clone shares each column until it writes to it.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    columns: Vec<(Sym, Arc<Vec<i64>>)>,
    zeros: Arc<Vec<i64>>,
}

impl Columns {
    pub fn new(nodes: usize) -> Self {
        Self { columns: Vec::new(), zeros: Arc::new(vec![0; nodes]) }
    }

    #[inline]
    pub fn get(&self, resource: Sym) -> &[i64] {
        self.columns
            .iter()
            .find(|(name, _)| *name == resource)
            .map_or(&self.zeros, |(_, column)| column)
    }

    pub fn add(&mut self, resource: Sym, node: NodeId, amount: i64) {
        let cell = &mut self.column_mut(resource)[node];
        *cell = cell.wrapping_add(amount);
    }

    pub fn column_mut(&mut self, resource: Sym) -> &mut [i64] {
        let index =
            self.columns.iter().position(|(name, _)| *name == resource).unwrap_or_else(|| {
                self.columns.push((resource, self.zeros.clone()));
                self.columns.len() - 1
            });
        Arc::make_mut(&mut self.columns[index].1).as_mut_slice()
    }

    /// Whether one is a clone of the other, and neither has been written to since.
    pub fn shares_all_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.zeros, &other.zeros)
            && self.columns.len() == other.columns.len()
            && self
                .columns
                .iter()
                .zip(&other.columns)
                .all(|(one, other)| Arc::ptr_eq(&one.1, &other.1))
    }

    /// Those two columns alone, each made from the one here.
    pub fn of_cpu_and_memory(&self, make: impl Fn(&[i64]) -> Vec<i64>) -> Self {
        let columns =
            [*CPU, *MEMORY].map(|resource| (resource, Arc::new(make(self.get(resource)))));
        Self { columns: columns.into(), zeros: Arc::default() }
    }

    fn set_back(&mut self, nodes: &[NodeId], original: &Self) {
        for (resource, column) in &mut self.columns {
            // One that is still shared was never written to.
            let Some(column) = Arc::get_mut(column) else { continue };
            let original = original.get(*resource);
            nodes.iter().for_each(|node| column[*node] = original[*node]);
        }
    }
}

/// What the resource scores read of each node.
#[derive(Clone, Copy)]
pub struct Amounts<'a> {
    pub offered: &'a Columns,
    pub usage: &'a Usage,
}

/// What the pods on each node hold.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub requested: Columns,
    /// Cpu and memory with the scoring defaults.
    scoring: Columns,
}

impl Usage {
    pub fn new(nodes: usize) -> Self {
        Self { requested: Columns::new(nodes), scoring: Columns::new(nodes) }
    }

    /// Adds a pod on each of `nodes`, or with a `sign` of -1 takes it away.
    pub fn add(
        &mut self,
        footprint: &Footprint,
        nodes: impl Iterator<Item = NodeId> + Clone,
        sign: i64,
    ) {
        let add = |column: &mut [i64], amount: i64| {
            nodes.clone().for_each(|node| column[node] = column[node].wrapping_add(sign * amount));
        };
        for &(resource, amount) in &footprint.requests {
            add(self.requested.column_mut(resource), amount);
        }
        for (resource, amount) in [*CPU, *MEMORY].into_iter().zip(footprint.scoring) {
            add(self.scoring.column_mut(resource), amount);
        }
    }

    pub fn clear(&mut self, node: NodeId) {
        for (_, column) in self.requested.columns.iter_mut().chain(&mut self.scoring.columns) {
            Arc::make_mut(column)[node] = 0;
        }
    }

    /// Of as many nodes, on which nothing runs.
    pub fn emptied(&self) -> Self {
        let empty = Columns { columns: Vec::new(), zeros: self.requested.zeros.clone() };
        Self { requested: empty.clone(), scoring: empty }
    }

    pub fn shares_all_with(&self, other: &Self) -> bool {
        self.requested.shares_all_with(&other.requested)
            && self.scoring.shares_all_with(&other.scoring)
    }

    pub fn of_cpu_and_memory(&self, make: impl Fn(&[i64]) -> Vec<i64>) -> Self {
        Self {
            requested: self.requested.of_cpu_and_memory(&make),
            scoring: self.scoring.of_cpu_and_memory(&make),
        }
    }

    /// Gives these nodes what they hold in the usage of which this is a clone.
    pub fn set_back(&mut self, nodes: &[NodeId], original: &Self) {
        self.requested.set_back(nodes, &original.requested);
        self.scoring.set_back(nodes, &original.scoring);
    }

    pub fn for_scoring(&self, resource: Sym) -> &[i64] {
        if resource == *CPU || resource == *MEMORY {
            self.scoring.get(resource)
        } else {
            self.requested.get(resource)
        }
    }
}
