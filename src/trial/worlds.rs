//! The current cluster with any set of drifts undone, under the same load.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::recent::Recent;
use crate::admit::pod::{Injected, Revision};
use crate::change::Scenario;
use crate::drift::{Drift, Nature, Subject, Undo};
use crate::model::{Cluster, Controller, Node, Pod, Workload, WorkloadId, WorkloadKind};
use crate::policy::Policy;
use crate::provision::{Provisioner, as_replaced};
use crate::settle::{Action, Agenda, Member, Settling};
use crate::sim::{Footprint, NodeId, NodeTable, PodId, Resize, Scheduler, TieBreak, World};

/// Indices of drifts.
pub type Undone = FixedBitSet;

pub struct Worlds<'a> {
    pub scenario: &'a Scenario,
    pub drifts: &'a [Drift],
    pub policy: &'a Policy,
    pub baseline: Option<&'a Cluster>,
    pub current: Arc<World>,
    /// Every drift of configuration.
    pub all: Undone,
    /// Those, and the changes of state, which only a second pass undoes.
    pub with_state: Undone,
    /// Pods from this index on do not exist: they stand for workloads that do not run yet.
    real_pods: usize,
    by_workload: FxHashMap<WorkloadId, Vec<usize>>,
    /// For a `requests` drift that running pods already have: how undoing it resizes them.
    resizes: FxHashMap<usize, Resize>,
    /// The drifts of DaemonSets, where an autoscaler may launch nodes: they decide what a new node has left.
    pub of_agents: Vec<usize>,
    /// The drifts that change a world, rather than only a template.
    shared: Undone,
    editing_nodes: Undone,
    /// The current world as the baseline's version would index it.
    former_version: OnceLock<World>,
    worlds: Recent<World>,
    /// As `worlds`, under the settled load.
    settled_worlds: Recent<World>,
    tables: Recent<NodeTable>,
    provisioners: Recent<Provisioner>,
    /// For each pool, the drifts that edit its nodes and bring back none.
    by_pool: Vec<Undone>,
    pools: Recent<Vec<(NodeId, Arc<Node>)>>,
}

impl<'a> Worlds<'a> {
    pub fn new(scenario: &'a Scenario, policy: &'a Policy) -> Self {
        let (baseline, current, drifts) =
            (scenario.before.as_ref(), &scenario.after, &scenario.drifts[..]);
        let those = |test: &dyn Fn(usize, &Drift) -> bool| {
            let mut set = Undone::with_capacity(drifts.len());
            set.extend((0..drifts.len()).filter(|index| test(*index, &drifts[*index])));
            set
        };
        let mut by_workload = FxHashMap::<_, Vec<_>>::default();
        for (index, drift) in drifts.iter().enumerate() {
            if let Some(id) = drift.workload() {
                by_workload.entry(id).or_default().push(index);
            }
        }
        let mut cluster = current.clone();
        cluster.nodes = as_replaced(&cluster).unwrap_or(cluster.nodes);
        let mut worlds = Self {
            scenario,
            drifts,
            policy,
            baseline,
            current: Arc::new(World::new(cluster, policy).ranking_pods_by_class()),
            all: those(&|_, drift| drift.nature != Nature::State),
            with_state: those(&|_, _| true),
            real_pods: current.pods.len(),
            by_workload,
            resizes: FxHashMap::default(),
            of_agents: Vec::new(),
            shared: those(&|_, drift| drift.workload().is_none()),
            editing_nodes: those(&|_, drift| drift.edits_nodes()),
            former_version: OnceLock::new(),
            worlds: Recent::default(),
            settled_worlds: Recent::default(),
            tables: Recent::default(),
            provisioners: Recent::default(),
            by_pool: Vec::new(),
            pools: Recent::default(),
        };
        worlds.by_pool = worlds.in_place_edits_by_pool();
        worlds.resizes = worlds.find_resizes();
        worlds.shared.extend(worlds.resizes.keys().copied());
        let of_agents =
            drifts.iter().positions(|it| it.is_of_daemon_set() && super::movers::takes_room(it));
        let of_agents = of_agents.collect_vec();
        if !of_agents.is_empty() && worlds.provisioner(&worlds.only([])).has_groups() {
            worlds.shared.extend(of_agents.iter().copied());
            worlds.of_agents = of_agents;
        }
        worlds
    }

    /// Adds to the load the pods of workloads that the baseline has and that are known only by their templates. They
    /// are placed by the baseline's rules, as if they had been running all along.
    pub fn with_assumed_pods(self) -> Self {
        let (subjects, current) = (&self.scenario.subjects, &*self.current);
        // In a cluster that is known with its pods, a workload without any has had its chance.
        let podless = subjects.iter().filter(|workload| {
            (workload.is_manifest() || current.cluster.pods.is_empty())
                && workload.id.class() != WorkloadKind::StaticPod
                && current.pods_of(workload.id).next().is_none()
        });
        let podless =
            podless.filter_map(|workload| self.template(workload, &self.all)).collect_vec();
        if podless.is_empty() || subjects.len() == 1 {
            return self;
        }
        let former = self.get(&self.all);
        let members = podless.iter().map(|workload| Member {
            workload: workload.clone(),
            pods: former.admit(workload, Revision::Next, &Injected::default()),
            action: Action::Restart,
        });
        let mut scheduler = Scheduler::new(&former, TieBreak::Apart).without_preemption();
        former.nodes.restored.ones().for_each(|node| scheduler.close(node));
        let agenda = Agenda { members: members.collect(), ..Agenda::default() };
        let settling = Settling::new(scheduler, None).play(&agenda);
        let seats = podless.iter().flat_map(|workload| settling.seats_of(workload.id));
        let assumed = seats.map(|(pod, node)| {
            let WorkloadId { kind, name, .. } = pod.workload;
            let controller =
                (pod.workload.class() != WorkloadKind::Pod).then_some(Controller { kind, name });
            Pod {
                controller: pod.controller.or(controller),
                ..pod.on_node(former.nodes.get(node).name)
            }
        });
        let pods = current.cluster.pods.iter().cloned().chain(assumed).collect();
        let cluster = Cluster { pods: Arc::new(pods), ..current.cluster.clone() };
        let mut worlds = Self {
            current: Arc::new(World::new(cluster, self.policy).ranking_pods_by_class()),
            former_version: OnceLock::new(),
            worlds: Recent::default(),
            provisioners: Recent::default(),
            ..self
        };
        worlds.resizes = worlds.find_resizes();
        worlds
    }

    /// Empty if two pools' drifts edit one node, since each pool's edits are then not its own.
    fn in_place_edits_by_pool(&self) -> Vec<Undone> {
        let (mut by_pool, mut editors) = (BTreeMap::new(), FxHashMap::default());
        for (index, drift) in self.drifts.iter().enumerate() {
            let Undo::Pool(change) = &drift.change else { continue };
            if change
                .edits
                .iter()
                .any(|(node, _)| *editors.entry(*node).or_insert(change.pool) != change.pool)
            {
                return Vec::new();
            }
            if change.restored.is_empty() {
                by_pool.entry(change.pool).or_insert_with(|| self.only([])).insert(index);
            }
        }
        by_pool.into_values().collect()
    }

    fn find_resizes(&self) -> FxHashMap<usize, Resize> {
        (0..self.drifts.len()).filter_map(|index| Some((index, self.resize_by(index)?))).collect()
    }

    fn resize_by(&self, index: usize) -> Option<Resize> {
        let id = self.drifts[index].workload().filter(|_| self.drifts[index].is_requests())?;
        let workload = self.current.cluster.workloads.get(&id)?;
        let injected = self.injected_into(workload);
        let footprint = |workload: &Workload| {
            let admitted = self.current.admit(workload, Revision::Next, &injected).ok()?;
            Some(Footprint::of(&admitted.pod().spec, &self.current.behaviour))
        };
        let (now, before) =
            (footprint(workload)?, footprint(&*self.template(workload, &self.only([index]))?)?);
        let has_them = |(_, pod, _): (_, &Pod, _)| {
            Footprint::of(&pod.spec, &self.current.behaviour).requests == now.requests
        };
        self.running(id).any(has_them).then(|| self.current.resize_of(id, &now, before))
    }

    pub fn only(&self, drifts: impl IntoIterator<Item = usize>) -> Undone {
        let mut set = Undone::with_capacity(self.drifts.len());
        set.extend(drifts);
        set
    }

    /// The drifts of a workload's own template. One given beside the cluster has none.
    pub fn own_drifts(&self, workload: &Workload) -> &[usize] {
        if workload.given { &[] } else { self.drifts_of(workload.id) }
    }

    pub fn drifts_of(&self, workload: WorkloadId) -> &[usize] {
        self.by_workload.get(&workload).map_or(&[], Vec::as_slice)
    }

    pub fn resize(&self, drift: usize) -> Option<&Resize> {
        self.resizes.get(&drift)
    }

    pub fn resizes_running_pods(&self, drift: usize) -> bool {
        self.resizes.contains_key(&drift)
    }

    /// The workload with those of its drifts undone that `undone` holds; nothing if it was new.
    pub fn template(&self, workload: &Arc<Workload>, undone: &Undone) -> Option<Arc<Workload>> {
        let mut drifts =
            self.own_drifts(workload).iter().filter(|drift| undone.contains(**drift)).peekable();
        if drifts.peek().is_none() {
            return Some(workload.clone());
        }
        let workloads = Arc::new(BTreeMap::from([(workload.id, workload.clone())]));
        let mut alone = Cluster { workloads, ..Cluster::default() };
        drifts.for_each(|drift| self.drifts[*drift].undo(&mut alone));
        alone.workloads.get(&workload.id).cloned()
    }

    pub fn injected_into(&self, workload: &Workload) -> Injected {
        let (id, current) = (workload.id, &self.current.cluster);
        let sides = self.baseline.into_iter().chain([current]);
        let known = sides.filter_map(|side| Some((&**side.workloads.get(&id)?, side)));
        self.current.injected_into(id, &known.chain([(workload, current)]).collect::<Vec<_>>())
    }

    /// Without those that stand for workloads that do not run yet.
    pub fn real_pods(&self) -> &[Pod] {
        &self.current.cluster.pods[..self.real_pods]
    }

    /// The workload's pods that really run, with their nodes.
    pub fn running(
        &self,
        workload: WorkloadId,
    ) -> impl Iterator<Item = (PodId, &Pod, NodeId)> + Clone {
        let real = self
            .current
            .pods_of(workload)
            .filter(|(id, pod)| *id < self.real_pods && !pod.is_terminating());
        real.filter_map(|(id, pod)| Some((id, pod, self.current.node_of(id)?)))
    }

    /// Its workloads stay the current ones, but for the DaemonSets of `of_agents`: ask `template` for a workload.
    pub fn get(&self, undone: &Undone) -> Arc<World> {
        self.derived(&self.current, &self.worlds, undone)
    }

    /// As `get`, where `settled` is the current world under the settled load.
    pub fn get_under(&self, settled: &Arc<World>, undone: &Undone) -> Arc<World> {
        self.derived(settled, &self.settled_worlds, undone)
    }

    fn derived(&self, root: &Arc<World>, known: &Recent<World>, undone: &Undone) -> Arc<World> {
        let key = undone & &self.shared;
        if key.is_clear() { root.clone() } else { known.get(&key, || self.build(root, &key)) }
    }

    /// The node groups of the world that `get` gives.
    pub fn provisioner(&self, undone: &Undone) -> Arc<Provisioner> {
        let key = undone & &self.shared;
        self.provisioners.get(&key, || Provisioner::new(&self.get(&key), self.policy))
    }

    /// A search tries many sets of drifts but few of any one pool's, so worlds share each pool's edited nodes.
    fn nodes_with(&self, undone: &Undone) -> Arc<Vec<Arc<Node>>> {
        let current = &self.current.cluster.nodes;
        let undo = |drifts: &Undone, nodes: &Arc<Vec<_>>| {
            let mut cluster = Cluster { nodes: nodes.clone(), ..Cluster::default() };
            drifts.ones().for_each(|index| self.drifts[index].undo(&mut cluster));
            cluster.nodes
        };
        let mut nodes = current.to_vec();
        for of_pool in self.by_pool.iter().map(|drifts| drifts & undone).filter(|it| !it.is_clear())
        {
            let edited = self.pools.get(&of_pool, || {
                let edited = Arc::unwrap_or_clone(undo(&of_pool, current)).into_iter().enumerate();
                edited.filter(|(id, node)| !Arc::ptr_eq(node, &current[*id])).collect()
            });
            edited.iter().for_each(|(id, node)| nodes[*id] = node.clone());
        }
        let mut others = undone.clone();
        for of_pool in &self.by_pool {
            others.difference_with(of_pool);
        }
        undo(&others, &Arc::new(nodes))
    }

    fn build(&self, root: &Arc<World>, undone: &Undone) -> World {
        let undo = |drifts: &Undone, cluster: &mut Cluster| {
            for index in drifts.ones() {
                if self.drifts[index].workload().is_none() || self.of_agents.contains(&index) {
                    self.drifts[index].undo(cluster);
                }
            }
        };
        let (mut cluster, on_nodes) = (root.cluster.clone(), undone & &self.editing_nodes);
        let mut table = root.nodes.clone();
        if !on_nodes.is_clear() {
            table = self.tables.get(&on_nodes, || root.nodes.derive(self.nodes_with(&on_nodes)));
        }
        cluster.nodes = table.nodes.clone();
        undo(&(undone ^ &on_nodes), &mut cluster);
        if !Arc::ptr_eq(&cluster.node_groups, &self.current.cluster.node_groups)
            && let Some(nodes) = as_replaced(&cluster)
        {
            table = Arc::new(table.derive(nodes.clone()));
            cluster.nodes = nodes;
        }
        give_former_default_class(&mut cluster, &self.current.cluster);
        let root = if cluster.version != root.cluster.version && Arc::ptr_eq(root, &self.current) {
            self.former_version.get_or_init(|| {
                let cluster = Cluster { version: cluster.version, ..root.cluster.clone() };
                root.derive(cluster, root.nodes.clone(), false, self.policy)
            })
        } else {
            &**root
        };
        let of_scheduler = |index: usize| {
            matches!(self.drifts[index].subject, Subject::Scheduler | Subject::Profile(_))
        };
        let mut world = root.derive(cluster, table, !undone.ones().any(of_scheduler), self.policy);
        world.resize(undone.ones().filter_map(|index| self.resize(index)));
        world
    }
}

/// A claim that waits for want of a default StorageClass would have been given the one of then.
fn give_former_default_class(former: &mut Cluster, current: &Cluster) {
    if Arc::ptr_eq(&former.storage_classes, &current.storage_classes)
        || current.default_storage_class().is_some()
    {
        return;
    }
    let Some(default) = former.default_storage_class() else { return };
    for claim in Arc::make_mut(&mut former.storage).claims.values_mut() {
        if claim.class.is_none() && claim.volume_name.is_none() {
            claim.class = Some(default);
        }
    }
}
