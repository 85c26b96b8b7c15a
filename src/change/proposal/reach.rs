//! The workloads that a change can reach. No other needs to be simulated.

use super::Proposal;
use crate::drift::{Drift, Subject};
use crate::kinds;
use crate::model::{Cluster, Field, Labels, PodAffinity, Workload};

impl Proposal {
    /// A test of whether a workload is one of its own, or could notice one of the drifts. It errs towards yes.
    pub fn reach<'a>(
        &'a self,
        drifts: &'a [Drift],
        sides: [&'a Cluster; 2],
    ) -> impl Fn(&Workload) -> bool + 'a {
        let (mut reaches_all, mut objects, mut neighbours) = (false, Vec::new(), Vec::new());
        for drift in drifts {
            match (drift.subject, drift.field) {
                // Who may preempt whom is a matter between any two workloads.
                (Subject::Workload(_), Field::PriorityClassName) => reaches_all = true,
                (
                    Subject::Workload(id),
                    Field::Exists | Field::PodLabel(_) | Field::PodAntiAffinity,
                ) => {
                    neighbours.extend(sides.iter().filter_map(|side| side.workloads.get(&id)));
                }
                (Subject::Workload(id), Field::Replicas) => {
                    let versions = sides.iter().filter_map(|side| side.workloads.get(&id));
                    neighbours.extend(versions.filter(|it| it.replica_count() == 0));
                }
                (Subject::Workload(_), _) => {}
                (Subject::Object(kind, id), _) => {
                    objects.extend(kinds::table(kind).map(|it| (it, id)))
                }
                _ => reaches_all = true,
            }
        }
        move |workload| {
            reaches_all
                || self.holds(workload)
                || objects.iter().any(|(table, id)| table.can_affect(*id, workload))
                || neighbours.iter().any(|other| are_neighbours(workload, other))
        }
    }
}

/// Whether `workload` looks for the pods of `other`, or is kept away by them.
fn are_neighbours(workload: &Workload, other: &Workload) -> bool {
    let selects = |affinity: &PodAffinity, labels: &Labels| {
        affinity.terms().flat_map(|term| &term.selector).any(|selector| selector.matches(labels))
    };
    let (spec, labels) = (&workload.template.spec, &other.template.labels);
    let mut spread = spec.spread.iter().flat_map(|constraint| &constraint.selector);
    selects(&spec.pod_affinity, labels)
        || selects(&spec.pod_anti_affinity, labels)
        || selects(&other.template.spec.pod_anti_affinity, &workload.template.labels)
        || (workload.id.namespace == other.id.namespace && spread.any(|it| it.matches(labels)))
}
