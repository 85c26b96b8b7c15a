//! Whose pods must be made anew, or must move, whichever object, flag or drift caused that.

use std::convert::Infallible;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::causes;
use super::worlds::{Undone, Worlds};
use crate::admit::pod::{Admitted, Injected, Refusal, Revision};
use crate::drift::{Drift, Subject};
use crate::model::{Field, ObjectId, Pod, Sym, Workload, WorkloadId, WorkloadKind};
use crate::settle::{Action, Member, can_roll};
use crate::sim::{Footprint, World};

/// A workload with pods to place.
pub struct Mover {
    pub member: Member,
    /// False where only its displaced pods move.
    pub is_edited: bool,
    /// What sets it in motion. With any of these undone, its pods stay as they run.
    pub drifts: Vec<usize>,
}

/// One workload, to be admitted in several worlds.
struct Admission<'w> {
    worlds: &'w Worlds<'w>,
    workload: &'w Arc<Workload>,
    injected: Injected,
}

/// Absent where the workload does not exist.
type Pods = Option<Result<Admitted, Refusal>>;

/// The workloads whose admitted pod or wanted count differs from what runs, by id.
pub fn edited(worlds: &Worlds) -> Vec<Mover> {
    let is_object = |index: &usize| {
        matches!(worlds.drifts[*index].subject, Subject::Object(..) | Subject::Namespace(_))
    };
    let objects = worlds.all.ones().filter(is_object).collect_vec();
    let workloads = worlds.current.cluster.workloads.values();
    let in_reach = workloads.filter(|workload| {
        let is_made_again = match workload.id.class() {
            WorkloadKind::StaticPod => false,
            WorkloadKind::Pod => !workload.inferred,
            _ => true,
        };
        is_made_again && !(objects.is_empty() && worlds.own_drifts(workload).is_empty())
    });
    let mover = |workload| {
        Admission { worlds, workload, injected: worlds.injected_into(workload) }.mover(&objects)
    };
    in_reach.collect_vec().into_par_iter().filter_map(mover).collect()
}

/// The pods that have lost their nodes or are about to, and by workload the drifts that do that to them.
pub fn displaced(worlds: &Worlds) -> (FxHashSet<ObjectId>, FxHashMap<WorkloadId, Vec<usize>>) {
    let scenario = worlds.scenario;
    let (mut pods, mut pools) = (FxHashSet::default(), FxHashMap::<_, Vec<Sym>>::default());
    for displaced in scenario.displaced.iter().chain(&scenario.leaving) {
        pods.insert(displaced.pod.id);
        pools.entry(displaced.pod.workload).or_default().push(displaced.pool);
    }
    let mut by_pool = FxHashMap::<Sym, Vec<usize>>::default();
    for index in worlds.all.ones() {
        let drift = &worlds.drifts[index];
        let names = match drift.subject {
            Subject::Pool(former) if drift.edits_nodes() => {
                vec![former, drift.pool().unwrap_or(former)]
            }
            Subject::Object(_, id) if drift.defines_nodes() => vec![id.name],
            _ => Vec::new(),
        };
        names.into_iter().dedup().for_each(|name| by_pool.entry(name).or_default().push(index));
    }
    let of_any_pool = || by_pool.values().flatten().copied().sorted().dedup().collect_vec();
    let causes = pools.into_iter().map(|(workload, pools)| {
        let own = pools.iter().unique().filter_map(|pool| by_pool.get(pool)).flatten();
        let own = own.copied().sorted().dedup().collect_vec();
        (workload, if own.is_empty() { of_any_pool() } else { own })
    });
    let mut causes: FxHashMap<_, _> = causes.collect();

    // Where nodes have really just gone, the pods that wait and are not yet stranded are theirs.
    let takes_nodes = |index: &usize| {
        let drift = &worlds.drifts[*index];
        !drift.is_proposed() && drift.is_removed_pool()
    };
    let removals = worlds.all.ones().filter(takes_nodes).collect_vec();
    let cluster = &worlds.current.cluster;
    let real_pods = if removals.is_empty() { &[] } else { worlds.real_pods() };
    for pod in real_pods.iter().filter(|pod| pod.node.is_none() && pod.is_recreated_elsewhere()) {
        if !cluster.stranding.workloads.contains_key(&pod.workload) {
            pods.insert(pod.id);
            causes.entry(pod.workload).or_insert_with(|| removals.clone());
        }
    }
    (pods, causes)
}

impl Mover {
    /// A workload of which only some pods have to move.
    pub fn displaced(workload: &Arc<Workload>, drifts: Vec<usize>, worlds: &Worlds) -> Self {
        let (world, injected) = (&worlds.current, worlds.injected_into(workload));
        let pods = world.admit(workload, world.running_revision(workload.id), &injected);
        let member = Member { workload: workload.clone(), pods, action: Action::Scale };
        Self { member, is_edited: false, drifts }
    }

    pub fn is_proposed(&self, worlds: &Worlds) -> bool {
        self.drifts.iter().any(|drift| worlds.drifts[*drift].is_proposed())
    }
}

/// Whether a proposed edit of its template, which `undone` leaves in force, makes its controller replace its pods.
pub fn is_replaced(workload: &Workload, undone: &Undone, worlds: &Worlds) -> bool {
    let in_force = worlds.own_drifts(workload).iter().filter(|drift| !undone.contains(**drift));
    let mut drifts = in_force.map(|drift| &worlds.drifts[*drift]);
    drifts.any(|drift| drift.is_proposed() && drift.edits_template_of(workload.id))
}

impl Admission<'_> {
    /// `objects` are the drifts of all objects that admission may read.
    fn mover(&self, objects: &[usize]) -> Option<Mover> {
        let (worlds, workload, nothing) = (self.worlds, self.workload, self.worlds.only([]));
        let (now, then) = (self.pods(&nothing)?, self.pods(&worlds.all));
        let is_replaced = is_replaced(workload, &nothing, worlds);
        if !is_replaced && are_alike(&then, &now) {
            return None;
        }
        let drifts = self.drifts_behind(&now, objects);
        let is_proposed = drifts.iter().any(|drift| worlds.drifts[*drift].is_proposed());
        let world = &*worlds.current;
        let runs = worlds.running(workload.id).next().is_some();
        let mut existing = world.pods_of(workload.id).map(|(_, pod)| pod);
        let action = match (&then, &now) {
            (None, _) if runs => return None,
            (None, _) => Action::Restart,
            _ if is_replaced && runs && can_roll(workload) => Action::Roll,
            _ if is_replaced => Action::Restart,
            (Some(Ok(then)), Ok(now)) if then.pod() == now.pod() => Action::Scale,
            _ if is_proposed => Action::Restart,
            // The real controller has had its turn, so only pods that still show the former values are to come.
            (Some(Ok(then)), Ok(now))
                if existing.any(|pod| is_outdated(pod, then.pod(), now.pod(), world)) =>
            {
                Action::Restart
            }
            _ => return None,
        };
        let pods = if action == Action::Roll {
            world.admit(workload, Revision::Next, &self.injected)
        } else {
            now
        };
        let member = Member { workload: workload.clone(), pods, action };
        Some(Mover { member, is_edited: true, drifts })
    }

    fn pods(&self, undone: &Undone) -> Pods {
        let (world, workload) =
            (self.worlds.get(undone), self.worlds.template(self.workload, undone)?);
        Some(world.admit(&workload, world.running_revision(workload.id), &self.injected))
    }

    /// The drifts that each change its pods. Failing those, all that might, or that start its rollout.
    fn drifts_behind(&self, now: &Result<Admitted, Refusal>, objects: &[usize]) -> Vec<usize> {
        let worlds = self.worlds;
        let mut suspects = worlds.own_drifts(self.workload).to_vec();
        let changes_pods = |undone: Undone| !are_alike(&self.pods(&undone), now);
        let is_about_objects = !objects.is_empty()
            && (suspects.is_empty() || changes_pods(worlds.only(objects.iter().copied())));
        if is_about_objects {
            let can_affect = |index: &&usize| worlds.drifts[**index].can_affect(self.workload);
            suspects.extend(objects.iter().filter(can_affect));
        }
        if suspects.len() == 1 {
            return suspects;
        }
        let Ok(proved) = causes::each_that(&suspects, |some| {
            Ok::<_, Infallible>(changes_pods(worlds.only(some.iter().copied())))
        });
        if proved.is_empty() { suspects } else { proved }
    }
}

fn are_alike(one: &Pods, other: &Result<Admitted, Refusal>) -> bool {
    match (one, other) {
        (Some(Ok(one)), Ok(other)) => one.count == other.count && one.pod() == other.pod(),
        (Some(Err(_)), Err(_)) => true,
        _ => false,
    }
}

/// Whether a pod still has a former value that decides what room it takes, or where.
fn is_outdated(pod: &Pod, then: &Pod, now: &Pod, world: &World) -> bool {
    fn lags<'p, T: PartialEq>(pods: [&'p Pod; 3], value: impl Fn(&'p Pod) -> T) -> bool {
        let [pod, then, now] = pods.map(value);
        pod == then && then != now
    }
    let pods = [pod, then, now];
    lags(pods, |pod| Footprint::of(&pod.spec, &world.behaviour).requests)
        || lags(pods, |pod| (&pod.spec.node_selector, &pod.spec.node_affinity.required))
        || lags(pods, |pod| &pod.spec.pod_anti_affinity.required)
        || lags(pods, |pod| pod.spec.all_containers().flat_map(|it| &it.host_ports).collect_vec())
}

/// Whether the drift is one that takes room from others, or may.
pub fn takes_room(drift: &Drift) -> bool {
    drift.field != Field::Template && drift.field.parts().0 != "strategy"
}
