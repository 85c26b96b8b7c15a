//! One workload in one world, and which drifts are to blame for how it fares there.
//!
//! [`Worlds`] gives the cluster with any set of drifts undone. A [`Trial`] restarts one workload in one of them, beside
//! everything else; whatever takes a simulation is worked out when a rule first asks. A [`Case`] is what the trials of
//! one workload share.
//!
//! Say that pool `db` has two drifts: its label `disk` went from `ssd` to `nvme`, and it gained `team=data`. `postgres`
//! selects `disk=ssd`. With both undone its trial places 3 replicas, and with none undone 0, so a rule holds.
//! [`CandidateDrifts`] leaves out the second drift, which no selector of `postgres` reads. [`Trials::causes`] then
//! asks the rule again with subsets of the rest undone, and names `pool/db:label/disk`.
//!
//! Where several workloads have pods to place, `movers` finds them and `together` settles them once. `played` follows
//! one of them through its rollout.

pub mod blame;
pub mod candidates;
pub mod causes;
pub mod caveats;
pub mod crowding;
pub mod demand;
pub mod down;
pub mod elastic;
mod inputs;
pub mod landing;
pub mod loss;
pub mod movers;
pub mod neighbours;
pub mod obstacle;
pub mod outcomes;
pub mod played;
mod recent;
pub mod together;
pub mod volumes;
pub mod words;
pub mod worlds;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::admit::pod::{Admitted, Injected, Refusal, Revision};
use crate::model::profile::Profile;
use crate::model::well_known::DEFAULT_SCHEDULER;
use crate::model::{Pod, Sym, Workload};
use crate::settle::{Action, Agenda, Member, Settling};
use crate::sim::{Eligibility, NodeSet, Scheduler, TieBreak, World, term_selects};
use candidates::CandidateDrifts;
use landing::DaemonFit;
use outcomes::Outcomes;
use played::Played;
use worlds::{Undone, Worlds};

/// What all trials of one workload share.
pub struct Case<'a> {
    pub worlds: &'a Worlds<'a>,
    pub reach: &'a CandidateDrifts,
    pub workload: &'a Arc<Workload>,
    pub injected: Injected,
}

pub struct Trial<'a> {
    pub case: &'a Case<'a>,
    pub undone: Undone,
    pub world: Arc<World>,
    /// Whether the world has the load as a change leaves it, and not as it runs.
    pub is_settled: bool,
    /// Absent where the workload does not exist.
    pub workload: Option<Arc<Workload>>,
    pub schedulability: Schedulability,
    eligibility: OnceCell<Option<Eligibility>>,
    outcomes: outcomes::Known,
    real_outcomes: outcomes::Known,
    daemon_fit: OnceCell<DaemonFit>,
    played: OnceCell<Played>,
}

/// How far the workload's pods get.
pub enum Schedulability {
    Absent,
    Refused(Refusal),
    /// No scheduler has the profile that it names.
    Unserved(Sym),
    /// It is gated, or its scheduler is not ours to simulate. Only its eligibility is known.
    Unsimulated(Admitted),
    Served(Admitted),
}

/// The trials of one workload, each made once.
pub struct Trials<'a> {
    pub case: &'a Case<'a>,
    made: RefCell<FxHashMap<Undone, Rc<Trial<'a>>>>,
}

impl<'a> Case<'a> {
    pub fn new(
        worlds: &'a Worlds<'a>,
        reach: &'a CandidateDrifts,
        workload: &'a Arc<Workload>,
    ) -> Self {
        Self { worlds, reach, workload, injected: worlds.injected_into(workload) }
    }
}

impl<'a> Trials<'a> {
    /// A trial keeps its world alive, so only this many are remembered.
    const KEPT: usize = 32;

    pub fn new(case: &'a Case<'a>) -> Self {
        Self { case, made: RefCell::default() }
    }

    pub fn get(&self, undone: &Undone) -> Rc<Trial<'a>> {
        let mut made = self.made.borrow_mut();
        if made.len() >= Self::KEPT {
            made.clear();
        }
        made.entry(undone.clone()).or_insert_with(|| Rc::new(Trial::new(self.case, undone))).clone()
    }
}

impl<'a> Trial<'a> {
    pub fn new(case: &'a Case<'a>, undone: &Undone) -> Self {
        let settled = case.reach.together.world_for(case.workload, undone, case.worlds);
        let world = match settled {
            Some(settled) => case.worlds.get_under(settled, undone),
            None => case.worlds.get(undone),
        };
        let workload = case.worlds.template(case.workload, undone);
        let admit = |workload: &Arc<Workload>| {
            world.admit(workload, world.running_revision(workload.id), &case.injected)
        };
        let schedulability = match workload.as_ref().map(admit) {
            None => Schedulability::Absent,
            Some(Err(refusal)) => Schedulability::Refused(refusal),
            Some(Ok(admitted)) => schedulability_of(admitted, &world, case.reach),
        };
        Self {
            case,
            undone: undone.clone(),
            world,
            is_settled: settled.is_some(),
            workload,
            schedulability,
            eligibility: OnceCell::new(),
            outcomes: Default::default(),
            real_outcomes: Default::default(),
            daemon_fit: OnceCell::new(),
            played: OnceCell::new(),
        }
    }

    pub fn admitted(&self) -> Option<&Admitted> {
        match &self.schedulability {
            Schedulability::Served(admitted) | Schedulability::Unsimulated(admitted) => {
                Some(admitted)
            }
            _ => None,
        }
    }

    pub fn pod(&self) -> Option<&Pod> {
        self.admitted().map(Admitted::pod)
    }

    pub fn is_daemon_set(&self) -> bool {
        self.case.workload.is_daemon_set()
    }

    /// Whether replicas are placed at all: a DaemonSet's are not, nor those of a scheduler that is not ours.
    pub fn is_placed(&self) -> bool {
        matches!(self.schedulability, Schedulability::Served(_)) && !self.is_daemon_set()
    }

    pub fn wanted(&self) -> u32 {
        self.world.cluster.replicas_of(self.workload.as_ref().unwrap_or(self.case.workload))
    }

    pub fn eligibility(&self) -> Option<&Eligibility> {
        let work_out = || {
            let (incoming, world) = (self.admitted()?.shared(), &*self.world);
            let plain = Profile::with_taint_filter();
            let profile = world.profile_for(&incoming.pod.spec).unwrap_or(plain);
            Some(Eligibility::of(incoming, profile, world, &self.case.worlds.policy.noise))
        };
        self.eligibility.get_or_init(work_out).as_ref()
    }

    pub fn eligible(&self) -> &NodeSet {
        self.eligibility().map_or(self.world.nodes.empty_set(), |eligibility| &eligibility.nodes)
    }

    /// Without the copies of nodes that are gone, and so as long as any other world's set.
    pub fn real(&self, nodes: &NodeSet) -> NodeSet {
        let mut real = self.case.worlds.current.nodes.all();
        real.intersect_with(nodes);
        real
    }

    pub fn really_eligible(&self) -> NodeSet {
        self.real(self.eligible())
    }

    /// Where the replicas land under each tie-break.
    pub fn outcomes(&self) -> Outcomes<'_, 'a> {
        Outcomes { trial: self, known: &self.outcomes, closed: None }
    }

    /// As `outcomes`, on nodes that exist. An empty copy of a lost node proves nothing about spreading or room.
    pub fn real_outcomes(&self) -> Outcomes<'_, 'a> {
        let restored = &self.world.nodes.restored;
        if restored.is_clear() {
            return self.outcomes();
        }
        Outcomes { trial: self, known: &self.real_outcomes, closed: Some(restored) }
    }

    /// Whether, under some tie-break, every replica gets a node or well may.
    pub fn all_may_fit(&self) -> bool {
        // A search for causes asks nothing else of its trials, so counting may spare them the simulation.
        let has_room = |admitted| {
            let mut scheduler = Scheduler::new(&self.world, TieBreak::Apart);
            self.prepare(&mut scheduler);
            scheduler.has_room_for(admitted)
        };
        (!self.undone.is_clear() && self.admitted().is_some_and(has_room))
            || self.outcomes().iter().any(|outcome| outcome.expected() >= self.wanted())
    }

    pub fn daemon_fit(&self) -> &DaemonFit {
        self.daemon_fit.get_or_init(|| landing::fit_daemon(self))
    }

    pub fn played(&self) -> &Played {
        self.played.get_or_init(|| played::of_change(self))
    }

    /// Readies a scheduler for a restart of the workload.
    pub fn prepare(&self, scheduler: &mut Scheduler) {
        scheduler.remove_pods_of(self.case.workload.id);
        self.restore_neighbours(scheduler);
    }

    /// Gives other workloads' running pods what they would have had in this world.
    pub fn restore_neighbours(&self, scheduler: &mut Scheduler) {
        let worlds = self.case.worlds;
        for drift in
            self.case.reach.new_daemon_sets(self.case).filter(|it| self.undone.contains(*it))
        {
            worlds.drifts[drift].workload().into_iter().for_each(|id| scheduler.remove_pods_of(id));
        }
        let Some(pod) = self.pod() else { return };
        let (together, neighbours) = (&self.case.reach.together, &self.case.reach.neighbours);
        let seen = || {
            let drifts = neighbours.drifts_seen_by(pod, worlds).into_iter();
            drifts.filter_map(|drift| worlds.drifts[drift].workload()).unique().collect()
        };
        together.arrange(self, seen, scheduler);
        for other in neighbours.changed_for(pod, &self.undone, worlds) {
            if together.has_moved(other, &self.undone) {
                continue;
            }
            let Some(now) = worlds.current.cluster.workloads.get(&other) else {
                let removed = worlds.baseline.and_then(|baseline| baseline.workloads.get(&other));
                if let Some(removed) = removed.filter(|it| self.needs_company_of(pod, it)) {
                    bring_back(removed, scheduler);
                }
                continue;
            };
            // A mover's running pods are still those of the former template.
            let is_mover =
                together.of(now).is_some_and(|it| it.mover.is_proposed(worlds) || self.is_settled);
            let (Some(then), false) = (worlds.template(now, &self.undone), is_mover) else {
                continue;
            };
            for (pod_id, running, node) in worlds.running(other) {
                scheduler.remove_pod(pod_id);
                scheduler.assume_pod(&Arc::new(as_made_by(running, now, &then)), node);
            }
        }
    }

    fn needs_company_of(&self, pod: &Pod, other: &Workload) -> bool {
        let (namespace, labels) = (other.id.namespace, &other.template.labels);
        let mut terms = pod.spec.pod_affinity.required.iter();
        terms.any(|term| term_selects(term, pod.id.namespace, namespace, labels, &self.world))
    }
}

/// Brings back the pods of a workload that is gone, for one that must run beside them.
fn bring_back(removed: &Arc<Workload>, scheduler: &mut Scheduler) {
    let world = scheduler.world();
    let pods = world.admit(removed, Revision::Next, &Injected::default());
    let member = Member { workload: removed.clone(), pods, action: Action::Restart };
    let own = std::mem::replace(scheduler, Scheduler::new(world, TieBreak::Apart));
    let agenda = Agenda { members: vec![member], ..Agenda::default() };
    *scheduler = Settling::new(own, None).play(&agenda).scheduler;
}

fn schedulability_of(admitted: Admitted, world: &World, reach: &CandidateDrifts) -> Schedulability {
    let pod = admitted.pod();
    let name = pod.spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER);
    match world.profile_for(&pod.spec) {
        _ if pod.node.is_some() => Schedulability::Served(admitted),
        Some(_) if pod.spec.scheduling_gates.is_empty() => Schedulability::Served(admitted),
        None if !reach.may_be_served_elsewhere(name, world) => Schedulability::Unserved(name),
        _ => Schedulability::Unsimulated(admitted),
    }
}

/// A running pod with the labels and anti-affinity of the former template, where it has those of the present one.
fn as_made_by(running: &Pod, now: &Workload, then: &Workload) -> Pod {
    let (now, then, mut pod) = (&now.template, &then.template, running.clone());
    for key in now
        .labels
        .keys()
        .chain(then.labels.keys())
        .filter(|key| running.labels.get(*key) == now.labels.get(*key))
    {
        pod.labels = pod.labels.with(key, then.labels.get(key));
    }
    if running.spec.pod_anti_affinity == now.spec.pod_anti_affinity {
        Arc::make_mut(&mut pod.spec).pod_anti_affinity = then.spec.pod_anti_affinity.clone();
    }
    pod
}
