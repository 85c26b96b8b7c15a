//! `explain`: why a pod lands where it does, or nowhere.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sources::{Loaded, Target};
use super::what_if::WhatIf;
use super::{Error, Progress};
use crate::audit;
use crate::audit::gate::{self, Question};
use crate::change::Scenario;
use crate::explain::{Explained, Funnel, explain, fixes, id_of};
use crate::format::closest;
use crate::model::{Caveat, Cluster, Kind, Workload, WorkloadId};
use crate::policy::Policy;
use crate::provision::{Outlook, Provisioner};
use crate::report::explain::{Answer, Detail, DownWorkload, ExplainReport, Item, Launch};
use crate::report::{Change, Document, Side};
use crate::sim::{NodeId, World};
use crate::trial::blame::blame;
use crate::trial::candidates::CandidateDrifts;
use crate::trial::down::Down;
use crate::trial::together::Together;
use crate::trial::worlds::Worlds;
use crate::trial::{Case, Trials, caveats};

/// Fixes are sought for as many subjects as make this many nodes between them, which takes a few seconds.
const MOST_NODES_SEARCHED: usize = 250_000;

pub struct Request {
    /// Pods or workloads, as kubectl takes them.
    pub names: Vec<String>,
    /// Every Pending pod instead.
    pub pending: bool,
    /// Why not this node?
    pub node: Option<String>,
    /// Each answer lists every node.
    pub lists_nodes: bool,
    pub what_if: WhatIf,
}

/// The subjects of a request, and the world in which they are explained.
pub struct Questions<'a> {
    loaded: &'a Loaded,
    policy: &'a Policy,
    scenario: Scenario,
    /// What each edit did.
    steps: Vec<String>,
    /// Other workloads of the change wait for new nodes, which the subjects' answers do not count.
    shares_launches: bool,
    is_about_pending: bool,
    world: World,
    asked: Vec<Asked>,
    detail: Detail,
}

/// A subject, and the ids of all that share its answer.
type Asked = (Explained, Vec<WorkloadId>);

pub fn prepare<'a>(
    request: &Request,
    loaded: &'a Loaded,
    policy: &'a Policy,
) -> Result<Questions<'a>, Error> {
    loaded.require_nodes()?;
    loaded.given()?;
    let scenario = request.what_if.scenario(loaded, policy)?;
    let mut given = Vec::new();
    if loaded.selection().has_files() {
        given.clone_from(&scenario.subjects);
    } else if request.names.is_empty() && !request.pending {
        let edited = loaded.edited_workloads().into_iter();
        given.extend(edited.filter_map(|(_, new)| scenario.after.workloads.get(&new.id).cloned()));
    }
    // A pod that exists meets the nodes and the pods that exist. A workload is judged as an audit judges it.
    let targets: Vec<_> =
        request.written().iter().map(|written| loaded.resolve(written)).try_collect()?;
    let named = targets.iter().map(|target| match target {
        Target::Workload(workload) => Some(workload.id),
        Target::Pod(_) => None,
    });
    let workloads: Option<Vec<_>> = named.chain(given.iter().map(|it| Some(it.id))).collect();
    let workloads = if request.pending { None } else { workloads };
    let mut edited = scenario.once_evicted(workloads.is_some());
    let shares_launches =
        workloads.is_some_and(|it| settle_others(&it, &scenario, &mut edited.cluster, policy));
    let world = World::new(edited.cluster, policy);
    let asked = request.subjects(given, loaded, &world)?;
    if asked.is_empty() && !request.pending {
        return Err(
            "the change adds or edits no workload; name one to explain, or use audit".into()
        );
    }
    let detail = Detail {
        node: request.node.as_deref().map(|name| find_node(name, &world)).transpose()?,
        lists_nodes: request.lists_nodes,
        is_real: edited.steps.is_empty() && !scenario.is_proposal,
    };
    Ok(Questions {
        loaded,
        policy,
        scenario,
        steps: edited.steps,
        shares_launches,
        is_about_pending: request.pending,
        world,
        asked,
        detail,
    })
}

/// Gives the workloads that a proposed change sets in motion the pods that they end up with. A lone subject keeps its
/// own. Returns whether any of the others waits for new nodes.
fn settle_others(
    subjects: &[WorkloadId],
    scenario: &Scenario,
    cluster: &mut Cluster,
    policy: &Policy,
) -> bool {
    if !scenario.drifts.iter().any(|drift| drift.is_proposed()) {
        return false;
    }
    let worlds = Worlds::new(scenario, policy);
    let together = Together::new(&worlds);
    let is_other = |id: WorkloadId| subjects != [id];
    let seats: FxHashMap<_, _> = together.seats().filter(|(id, _)| is_other(*id)).collect();
    if !seats.is_empty() {
        let pods = Arc::make_mut(&mut cluster.pods);
        pods.retain(|pod| !seats.contains_key(&pod.workload));
        let seats = seats.into_iter().sorted_by_key(|(id, _)| *id).flat_map(|(_, seats)| seats);
        pods.extend(seats.map(|(pod, node)| pod.on_node(worlds.current.nodes.get(*node).name)));
    }
    together.launching().any(is_other)
}

pub fn run(questions: &Questions, progress: Progress) -> Document<ExplainReport> {
    let Questions { loaded, policy, scenario, steps, world, asked, .. } = questions;
    let worlds = loaded.baseline.is_some().then(|| Worlds::new(scenario, policy));
    let reach = worlds.as_ref().map(CandidateDrifts::new);
    let provisioner = Provisioner::new(world, policy);
    let searched = MOST_NODES_SEARCHED / world.nodes.count().max(1);
    let items = asked.par_iter().enumerate().flat_map_iter(|(index, (subject, ids))| {
        let mut answer = questions.answer(subject, ids.len(), &provisioner, index < searched);
        if let Some((worlds, reach)) =
            worlds.as_ref().zip(reach.as_ref()).filter(|_| !answer.passes())
        {
            answer.causes = Some(causes(subject, world, worlds, reach));
        }
        progress(asked.len());
        let answer = Arc::new(answer);
        ids.iter().map(move |id| Item { workload: *id, answer: answer.clone() })
    });
    let items: Vec<Item> = items.collect();

    let blamed = items.iter().flat_map(|item| item.answer.causes.iter().flatten()).counts();
    let blamed = scenario.drifts.iter().filter(|drift| blamed.contains_key(&drift.id()));
    let mut caveats = caveats_of(asked, &items, searched, world);
    caveats.extend(questions.unshared_launches());
    let down = questions.down();
    let is_any_down = questions.is_about_pending && down.iter().any(|it| !it.meant_to_wait);
    let report = ExplainReport {
        down,
        passed: !is_any_down
            && items.iter().all(|item| item.answer.passes())
            && !gate::is_blind(&caveats, Question::Placement),
        cluster: Side::of(&world.cluster),
        baseline: loaded.baseline.as_ref().map(Side::of),
        edits: steps.clone(),
        drift: blamed.map(|it| Change::new(it, &loaded.current.kubectl_flags)).collect(),
        items,
    };
    let mut document = Document::new(report, caveats);
    document.ledger = scenario.proposal.as_ref().map(|proposal| document.count(&proposal.ledger));
    document
}

impl Questions<'_> {
    fn answer(
        &self,
        subject: &Explained,
        alike: usize,
        provisioner: &Provisioner,
        seeks_fixes: bool,
    ) -> Answer {
        let mut explanation = match explain(subject, &self.world) {
            Ok(explanation) => explanation,
            Err(refusal) => return Answer::refused(subject, &self.world, refusal, self.detail),
        };
        explanation.stand_for(alike);
        let funnel = Funnel::of(&explanation.specifics());
        let launch = explanation.launch(provisioner);
        let needs_fixes = launch.as_ref().is_none_or(|it| it.outlook != Outlook::Yes);
        let find_fixes =
            || fixes::find(subject, &explanation, &funnel, launch.as_ref(), self.policy);
        let mut fixes = (seeks_fixes && needs_fixes).then(find_fixes);
        // A change that is not applied is fixed in its files.
        if self.scenario.is_written_change() {
            fixes.iter_mut().flatten().for_each(|fix| fix.commands.clear());
        }
        let mut answer = Answer::of(subject, &explanation, &funnel, fixes, self.detail);
        answer.launch = launch.map(|launch| Launch::of(&launch, self.is_overdue(subject)));
        answer
    }

    /// Of the cluster as it is. An edit may be the very cure.
    fn down(&self) -> Vec<DownWorkload> {
        let (world, selection) = (&self.world, self.loaded.selection());
        if !self.detail.is_real || selection.has_files() {
            return Vec::new();
        }
        let is_asked_about = |workload: &&Arc<Workload>| {
            let mut named = self.asked.iter().filter_map(|(subject, _)| subject.workload(world));
            if self.is_about_pending {
                selection.admits_workload(workload)
            } else {
                named.any(|it| it.id == workload.id)
            }
        };
        let stranded = world
            .cluster
            .stranding
            .workloads
            .keys()
            .filter_map(|id| world.cluster.workloads.get(id));
        let down = stranded.filter(is_asked_about).filter_map(|workload| Down::of(workload, world));
        down.map(|down| DownWorkload::of(&down)).collect()
    }

    fn unshared_launches(&self) -> Option<Caveat> {
        let message = "other workloads of the change need new nodes too, which are not counted against limits here; \
                       audit and simulate count them";
        self.shares_launches.then(|| Caveat::new("judged-alone", message))
    }

    /// Whether it is, or has, a real pod that has waited for longer than the grace.
    fn is_overdue(&self, subject: &Explained) -> bool {
        let cluster = &self.world.cluster;
        let pod = subject.pod().map(|pod| &cluster.pods[pod]);
        let workload = pod.map_or_else(|| subject.id(&self.world), |pod| pod.workload);
        let is_real = self.detail.is_real
            && self.loaded.current.overlays.is_empty()
            && !self.loaded.selection().has_files();
        is_real
            && pod.is_none_or(|pod| pod.node.is_none())
            && cluster.stranding.workloads.contains_key(&workload)
    }
}

/// The ids of the drifts that keep the subject from being placed.
fn causes(
    subject: &Explained,
    world: &World,
    worlds: &Worlds,
    reach: &CandidateDrifts,
) -> Vec<String> {
    let Some(subject) = &subject.among(&worlds.current, world) else { return Vec::new() };
    let Some(workload) = subject.workload(&worlds.current) else { return Vec::new() };
    let case = Case::new(worlds, reach, workload);
    let trials = Trials::new(&case);
    let as_audited = || audit::causes_of_unschedulable(&trials);
    // A pod may differ from its template, so its own causes come first.
    let causes = match subject.pod() {
        Some(_) => Some(blame(subject, &trials)).filter(|it| !it.is_empty()).or_else(as_audited),
        None => as_audited().or_else(|| Some(blame(subject, &trials))),
    };
    causes.into_iter().flatten().map(|drift| worlds.drifts[drift].id()).collect()
}

fn caveats_of(asked: &[Asked], items: &[Item], searched: usize, world: &World) -> Vec<Caveat> {
    let workloads = asked.iter().filter_map(|(subject, _)| subject.workload(world).cloned());
    let mut caveats = caveats::about(world, &workloads.unique_by(|it| it.id).collect_vec());
    // Sampling changes which node wins, never whether one does.
    caveats.retain(|it| it.code != "sampling" || items.iter().any(|it| it.answer.is_scored()));
    let searched = asked.iter().take(searched).map(|(_, ids)| ids.len()).sum();
    if items[searched..].iter().any(|item| !item.answer.passes()) {
        let message =
            format!("fixes were sought for the first {searched} only; name another to see its own");
        caveats.push(Caveat::new("fixes-not-sought", message));
    }
    caveats
}

impl Request {
    fn subjects(
        &self,
        given: Vec<Arc<Workload>>,
        loaded: &Loaded,
        world: &World,
    ) -> Result<Vec<Asked>, Error> {
        if self.pending {
            return self.pending_pods(loaded, world);
        }
        let named = self.written().into_iter().map(|written| resolve(&written, loaded, world));
        let subjects = named.chain(given.into_iter().map(|it| Ok(Explained::Workload(it))));
        subjects.map_ok(|subject| (subject.clone(), vec![subject.id(world)])).collect()
    }

    /// `deploy web api` means what it does to kubectl.
    fn written(&self) -> Vec<String> {
        match &self.names[..] {
            [kind, names @ ..]
                if !names.is_empty() && self.names.iter().all(|it| !it.contains('/')) =>
            {
                names.iter().map(|name| format!("{kind}/{name}")).collect()
            }
            names => names.to_vec(),
        }
    }

    /// The largest group first.
    fn pending_pods(&self, loaded: &Loaded, world: &World) -> Result<Vec<Asked>, Error> {
        let (cluster, pods) = (&world.cluster, &world.cluster.pods);
        if pods.is_empty() && !cluster.coverage.holds_all(Kind::Pod) {
            let name = &cluster.name;
            return Err(
                format!("no pods were read from {name}, so it cannot show Pending ones").into()
            );
        }
        let waiting = pods.iter().positions(|pod| {
            pod.node.is_none()
                && !pod.is_terminating()
                && loaded.selection().admits(pod.id.namespace, &pod.labels)
        });
        let groups = waiting
            .into_group_map_by(|id| (pods[*id].scheduling_key(), pods[*id].scheduler_message));
        let groups = groups.into_values().sorted_by_key(|ids| (usize::MAX - ids.len(), ids[0]));
        let asked = groups.map(|ids| {
            (of_pod(ids[0], loaded, world), ids.iter().map(|id| id_of(&pods[*id])).collect())
        });
        Ok(asked.collect())
    }
}

fn resolve(written: &str, loaded: &Loaded, world: &World) -> Result<Explained, Error> {
    let subject = match loaded.resolve(written)? {
        Target::Workload(it) => {
            world.cluster.workloads.get(&it.id).cloned().map(Explained::Workload)
        }
        Target::Pod(pod) => world
            .cluster
            .pods
            .iter()
            .position(|it| it.id == pod.id)
            .map(|id| of_pod(id, loaded, world)),
    };
    Ok(subject.ok_or_else(|| format!("the edits remove {written}, and nothing brings it back"))?)
}

/// An edit to a template is meant for its pods.
fn of_pod(pod: usize, loaded: &Loaded, world: &World) -> Explained {
    let subject = Explained::Pod(pod);
    let is_edited = |new: &&Arc<Workload>| {
        loaded.current.workloads.get(&new.id).is_some_and(|old| old.template != new.template)
            || loaded.proposal.as_ref().is_some_and(|it| it.edits_template_of(new))
    };
    match subject.workload(world).filter(is_edited) {
        Some(workload) => Explained::Successor(pod, workload.clone()),
        None => subject,
    }
}

fn find_node(written: &str, world: &World) -> Result<NodeId, Error> {
    let name = written.strip_prefix("node/").unwrap_or(written);
    world.nodes.named(name.into()).ok_or_else(|| {
        let names = world.cluster.nodes.iter().map(|node| node.name.as_str());
        let hint = closest(name, names).map(|it| format!("; did you mean {it}?"));
        let cluster = &world.cluster.name;
        format!("--node: there is no node {name} in {cluster}{}", hint.unwrap_or_default()).into()
    })
}
