//! What goes into the queue: the pods that wait already, and those that each controller makes.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::agenda::{alive, daemon_pods};
use super::{Action, Agenda, Member, Occasion, Settling, own_pods};
use crate::admit::pod::Admitted;
use crate::model::{ObjectId, Pod, Sym};
use crate::sim::{PodId, World};

impl Settling<'_> {
    /// The pods that need a node, in runs that are alike: the longest Pending first, the evicted last. Those of a
    /// workload that replaces its pods, or no longer wants them, are left out.
    pub(super) fn waiting_pods(&mut self, agenda: &Agenda) -> Vec<(Occasion, Vec<PodId>)> {
        let world = self.scheduler.world();
        let unwanted: FxHashSet<PodId> =
            agenda.members.iter().flat_map(|member| unwanted_pods(member, world)).collect();
        let scaled = agenda.members.iter().filter(|member| member.action == Action::Scale);
        let scaled: FxHashSet<_> = scaled.map(|member| member.workload.id).collect();

        let pod = |id: PodId| self.scheduler.pod(id);
        let pending = agenda.pending.iter().sorted_by_key(|id| pod(**id).start_time).map(|id| {
            let is_scaled = scaled.contains(&pod(*id).workload);
            (if is_scaled { Occasion::Scaled } else { Occasion::Pending }, *id)
        });
        let evicted = agenda.evicted.iter().filter(|id| pod(**id).is_recreated_elsewhere());
        let waiting = pending.chain(evicted.map(|id| (Occasion::Displaced, *id)));
        let runs = waiting
            .filter(|(_, id)| !unwanted.contains(id))
            .chunk_by(|(occasion, id)| (*occasion, pod(*id).scheduling_key()));
        let runs = runs.into_iter().map(|((occasion, _), run)| (occasion, run.map(|it| it.1)));
        let runs = runs.map(|(occasion, run)| (occasion, run.collect_vec())).collect_vec();
        for (occasion, pods) in &runs {
            self.account(self.scheduler.pod(pods[0]).workload, *occasion);
        }
        self.queue.doomed = unwanted;
        runs
    }

    /// Queues a run of `waiting_pods`. A quota can refuse the successor of an evicted pod, but not a pod that exists.
    pub(super) fn requeue(&mut self, occasion: Occasion, pods: Vec<PodId>) {
        let cluster = &self.scheduler.world().cluster;
        let mut again = Admitted::recreated(self.scheduler.pod(pods[0]), cluster);
        again.count = pods.len() as u32;
        if occasion == Occasion::Displaced {
            again = again.created_anew();
        }
        self.push(again, pods, occasion);
    }

    /// Deletes the pods of a workload that is scaled down.
    pub(super) fn give_up_pods(&mut self, member: &Member) {
        if member.action == Action::Scale {
            let surplus = unwanted_pods(member, self.scheduler.world());
            surplus.into_iter().for_each(|pod| self.delete(pod));
        }
    }

    /// Lets a member's controller begin.
    pub(super) fn start(&mut self, member: &Member) {
        let (world, workload) = (self.scheduler.world(), &member.workload);
        let pods = match &member.pods {
            Ok(pods) => pods,
            Err(refusal) => {
                let kept =
                    if member.action == Action::Scale { alive(workload, world).count() } else { 0 };
                let account = self.account(workload.id, member.occasion());
                let account = &mut self.accounts[account];
                account.uncreated = world.cluster.replicas_of(workload).saturating_sub(kept as u32);
                account.refusal = Some(refusal.clone());
                return;
            }
        };
        let batches = match member.action {
            Action::Roll => return self.start_rollout(workload, pods),
            Action::Scale => missing_pods(member, pods, world),
            Action::Restart => {
                own_pods(workload, world).into_iter().for_each(|pod| self.delete(pod));
                if workload.is_daemon_set() {
                    daemon_pods(pods, world).into_iter().map(|(_, pod)| pod).collect()
                } else {
                    vec![pods.clone()]
                }
            }
        };
        for batch in batches {
            self.push(batch, Vec::new(), member.occasion());
        }
    }
}

/// The pods that a member's controller deletes sooner or later.
fn unwanted_pods(member: &Member, world: &World) -> Vec<PodId> {
    let workload = &member.workload;
    if member.action != Action::Scale {
        return if member.pods.is_ok() { own_pods(workload, world) } else { Vec::new() };
    }
    if workload.is_daemon_set() {
        return Vec::new();
    }
    let wanted = member.pods.as_ref().map_or(world.cluster.replicas_of(workload), |it| it.count);
    let own = alive(workload, world).sorted_by_key(|(_, pod)| pod.rank_in_scaling_down());
    own.skip(wanted as usize).map(|(id, _)| id).collect()
}

/// A DaemonSet lacks particular nodes and a StatefulSet particular ordinals. Any other lacks a number of pods.
fn missing_pods(member: &Member, pods: &Admitted, world: &World) -> Vec<Admitted> {
    let existing = alive(&member.workload, world).map(|(_, pod)| pod).collect_vec();
    if member.workload.is_daemon_set() {
        let covered: FxHashSet<_> = existing.iter().filter_map(|pod| node_of_daemon(pod)).collect();
        let all = daemon_pods(pods, world).into_iter();
        let uncovered = all.filter(|(node, _)| !covered.contains(&world.nodes.get(*node).name));
        return uncovered.map(|(_, pod)| pod).collect();
    }
    let missing = pods.count.saturating_sub(existing.len() as u32);
    if !pods.replicas_differ() {
        return vec![pods.after(0, missing)];
    }
    let names: FxHashSet<ObjectId> = existing.iter().map(|pod| pod.id).collect();
    let is_missing = |it: &u32| !names.contains(&pods.replica(*it, &world.cluster).pod.id);
    let ordinals = (0..pods.count).filter(is_missing).take(missing as usize);
    let runs = ordinals.map(|ordinal| (ordinal, 1)).coalesce(|(first, count), next| {
        if first + count == next.0 { Ok((first, count + 1)) } else { Err(((first, count), next)) }
    });
    runs.map(|(first, count)| pods.after(first, count)).collect()
}

pub(super) fn node_of_daemon(pod: &Pod) -> Option<Sym> {
    pod.node.or(pod.daemon_node)
}
