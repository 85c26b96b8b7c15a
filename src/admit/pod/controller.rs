//! What each controller adds to its template: labels, an owner, and a DaemonSet's tolerations.

use std::sync::Arc;

use crate::model::well_known::{
    CONTROLLER_REVISION_HASH, NOT_READY, POD_TEMPLATE_HASH, UNREACHABLE, UNSCHEDULABLE,
};
use crate::model::{
    Cluster, Controller, Effect, Kind, Labels, ObjectId, Operator, Pod, PodSpec, Requirement,
    Selector, Sym, Toleration, Workload, WorkloadId, WorkloadKind,
};

/// What Argo's controller calls a Rollout's `pod-template-hash`.
const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";

/// Which revision new pods belong to. Default spreading and matchLabelKeys count one revision only.
#[derive(Clone, Copy)]
pub enum Revision<'a> {
    /// One that no running pod has.
    Next,
    /// That of this running pod.
    Of(&'a Pod),
}

pub(super) struct Made {
    pub pod: Pod,
    pub selector: Option<Selector>,
}

/// A label whose value differs from replica to replica.
#[derive(Clone, Debug)]
pub(super) struct OrdinalLabel {
    pub key: Sym,
    holds_pod_name: bool,
}

pub(super) fn make_pod(workload: &Workload, cluster: &Cluster, revision: Revision) -> Made {
    let (id, template) = (workload.id, &workload.template);
    let stamped = |labels: &Labels, key: Sym| {
        let running = match revision {
            Revision::Of(pod) => pod.labels.get(key),
            Revision::Next => None,
        };
        labels.with(key, Some(running.unwrap_or_else(|| format!("{}-next", id.name).into())))
    };
    let labels = match id.class() {
        WorkloadKind::Deployment => stamped(&template.labels, *POD_TEMPLATE_HASH),
        WorkloadKind::StatefulSet | WorkloadKind::DaemonSet => {
            stamped(&template.labels, *CONTROLLER_REVISION_HASH)
        }
        WorkloadKind::Job | WorkloadKind::CronJob => {
            let mut labels = template.labels.clone();
            for key in ["job-name", "batch.kubernetes.io/job-name"].map(Sym::new) {
                let own_name = id.class() == WorkloadKind::Job;
                labels =
                    if own_name { labels.with(key, Some(id.name)) } else { stamped(&labels, key) };
            }
            let uid_keys = ["controller-uid", "batch.kubernetes.io/controller-uid"].map(Sym::new);
            uid_keys.into_iter().fold(labels, |labels, key| stamped(&labels, key))
        }
        WorkloadKind::Custom if id.kind == "Rollout" => {
            stamped(&template.labels, ROLLOUT_HASH.into())
        }
        _ => template.labels.clone(),
    };
    // A workload known only by its pods has a selector in the cluster all the same, and it matches their labels.
    let own_selector =
        || workload.selector.clone().unwrap_or_else(|| Selector::from_labels(&template.labels));
    let selector = match id.class() {
        WorkloadKind::Deployment => {
            let hash = labels
                .get(*POD_TEMPLATE_HASH)
                .map(|hash| Requirement::equals(*POD_TEMPLATE_HASH, hash));
            Some(own_selector().and(hash))
        }
        WorkloadKind::ReplicaSet | WorkloadKind::StatefulSet => Some(own_selector()),
        _ => selector_of(id.namespace, workload.controller, cluster),
    };
    let mut spec = template.spec.clone();
    if workload.inferred && id.class() != WorkloadKind::Pod {
        forget_class_values(Arc::make_mut(&mut spec), cluster);
    }
    if workload.is_daemon_set() {
        add_daemon_tolerations(Arc::make_mut(&mut spec));
    }
    let pod = Pod {
        id: ObjectId { namespace: id.namespace, name: id.name },
        workload: id,
        controller: workload.controller,
        spec: apart_from_other_revisions(&spec, &labels),
        labels,
        volumes: template.volumes.clone(),
        node: template.node_name,
        nominated_node: workload.nominated_node,
        ..Pod::default()
    };
    Made { pod, selector }
}

/// A Rollout's `antiAffinity` is read as a term with `mismatchLabelKeys`. Its controller fills the revision in itself,
/// so this holds also where the API server is too old to.
fn apart_from_other_revisions(spec: &Arc<PodSpec>, labels: &Labels) -> Arc<PodSpec> {
    let (key, mut spec) = (Sym::new(ROLLOUT_HASH), spec.clone());
    if let Some(own) = labels.get(key) {
        let affinity = &mut Arc::make_mut(&mut spec).pod_anti_affinity;
        let preferred = affinity.preferred.iter_mut().map(|preferred| &mut preferred.term);
        let terms = affinity.required.iter_mut().chain(preferred);
        for term in terms.filter(|term| term.mismatch_label_keys.contains(&key)) {
            let other = Requirement { key, operator: Operator::NotIn, values: vec![own] };
            term.selector = term.selector.as_ref().map(|selector| selector.and([other]));
        }
    }
    spec
}

/// Clears what an earlier admission copied from classes that are known, so that they are consulted again.
fn forget_class_values(spec: &mut PodSpec, cluster: &Cluster) {
    if cluster.coverage.holds_all(Kind::PriorityClass) {
        (spec.priority, spec.preemption_policy) = (None, None);
    }
    if cluster.coverage.holds_all(Kind::RuntimeClass) {
        spec.overhead = Default::default();
    }
}

pub(super) fn selector_of(
    namespace: Sym,
    controller: Option<Controller>,
    cluster: &Cluster,
) -> Option<Selector> {
    cluster.controllers.get(&(namespace, controller?)).cloned()
}

pub(super) fn pod_name(workload: WorkloadId, ordinal: u64) -> Sym {
    match workload.class() {
        WorkloadKind::Pod => workload.name,
        _ => format!("{}-{ordinal}", workload.name).into(),
    }
}

pub(super) fn ordinal_labels(workload: &Workload) -> Vec<OrdinalLabel> {
    match workload.id.class() {
        WorkloadKind::StatefulSet => vec![
            OrdinalLabel { key: "statefulset.kubernetes.io/pod-name".into(), holds_pod_name: true },
            OrdinalLabel { key: "apps.kubernetes.io/pod-index".into(), holds_pod_name: false },
        ],
        _ => Vec::new(),
    }
}

impl OrdinalLabel {
    pub fn value(&self, pod_name: Sym, ordinal: u64) -> Sym {
        if self.holds_pod_name { pod_name } else { ordinal.to_string().into() }
    }
}

pub(super) fn add_daemon_tolerations(spec: &mut PodSpec) {
    let pressures = ["disk-pressure", "memory-pressure", "pid-pressure"].into_iter();
    let conditions = pressures.chain(spec.host_network.then_some("network-unavailable"));
    let no_schedule =
        conditions.map(|name| format!("node.kubernetes.io/{name}").into()).chain([*UNSCHEDULABLE]);
    spec.tolerations
        .extend(no_schedule.map(|key| Toleration::of_key(key, Some(Effect::NoSchedule))));
    spec.tolerations.extend(
        [*NOT_READY, *UNREACHABLE].map(|key| Toleration::of_key(key, Some(Effect::NoExecute))),
    );
}
