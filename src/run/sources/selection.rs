//! Which workloads a command is about: `-f`, `-n`, `-l`, and names as kubectl takes them.

use std::sync::Arc;

use itertools::Itertools;

use super::read::Source;
use crate::format::closest;
use crate::model::{Cluster, Labels, Pod, Selector, Sym, Workload, WorkloadId};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Their workloads are judged instead of the cluster's.
    pub files: Vec<Source>,
    pub namespace: Option<Sym>,
    /// Outranks `namespace`.
    pub all_namespaces: bool,
    pub selector: Option<Selector>,
}

pub enum Target {
    Workload(Arc<Workload>),
    Pod(Pod),
}

/// Where to look for a name.
#[derive(Default)]
pub(super) struct Scope {
    pub selection: Selection,
    /// The namespace that wins when several have the name.
    pub home: Option<Sym>,
}

const SHORT_NAMES: [(&str, &str); 7] = [
    ("po", "Pod"),
    ("deploy", "Deployment"),
    ("rs", "ReplicaSet"),
    ("rc", "ReplicationController"),
    ("sts", "StatefulSet"),
    ("ds", "DaemonSet"),
    ("cj", "CronJob"),
];

impl Selection {
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn admits(&self, namespace: Sym, labels: &Labels) -> bool {
        self.only_namespace().is_none_or(|only| only == namespace)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(labels))
    }

    pub fn admits_workload(&self, workload: &Workload) -> bool {
        self.admits(workload.id.namespace, &workload.labels.or(&workload.template.labels))
    }

    /// The flags that leave some of the cluster's workloads out, if any do.
    pub fn limits(&self) -> Option<String> {
        self.narrowing().or_else(|| self.has_files().then(|| "-f".to_owned()))
    }

    /// The flags that narrow, as they were written.
    pub(super) fn narrowing(&self) -> Option<String> {
        let namespace = self.only_namespace().map(|namespace| format!("-n {namespace}"));
        let selector = self.selector.as_ref().map(|selector| format!("-l {selector}"));
        namespace.into_iter().chain(selector).reduce(|first, second| format!("{first} {second}"))
    }

    fn only_namespace(&self) -> Option<Sym> {
        self.namespace.filter(|_| !self.all_namespaces)
    }
}

impl Scope {
    pub fn resolve(&self, written: &str, cluster: &Cluster) -> Result<Target, String> {
        let only = self.selection.only_namespace();
        let (namespace, kind, name) = match written.split('/').collect_vec()[..] {
            [name] => (only, "Pod", name),
            [kind, name] => (only, kind, name),
            [namespace, kind, name] => (Some(namespace.into()), kind, name),
            _ => {
                return Err(format!(
                    "{written:?} names nothing; write TYPE/NAME, such as deploy/web"
                ));
            }
        };
        let pod_kind = Sym::new("Pod");
        let pods = cluster.pods.iter().filter(|_| is_kind(kind, &pod_kind));
        let pods = pods.map(|pod| WorkloadId {
            namespace: pod.id.namespace,
            kind: pod_kind,
            name: pod.id.name,
        });
        let workloads = cluster.workloads.keys().copied().filter(|id| is_kind(kind, &id.kind));
        let of_kind = pods.chain(workloads).collect_vec();
        let is_near =
            |id: &&WorkloadId| namespace.is_none_or(|namespace| namespace == id.namespace);
        let found =
            of_kind.iter().filter(is_near).filter(|id| id.name == name).unique().collect_vec();
        let home = self.home.unwrap_or_else(|| "default".into());
        let id = match found[..] {
            [] => return Err(not_found(written, name, namespace, &of_kind, cluster)),
            [id] => id,
            _ => found.iter().find(|id| id.namespace == home).ok_or_else(|| {
                let namespaces = found.iter().map(|id| id.namespace).take(8).join(", ");
                format!("{written} is in several namespaces ({namespaces}); choose one with -n")
            })?,
        };
        let is_it = |pod: &&Pod| {
            (pod.id.name, pod.id.namespace, pod_kind) == (id.name, id.namespace, id.kind)
        };
        Ok(match cluster.pods.iter().find(is_it) {
            Some(pod) => Target::Pod(pod.clone()),
            None => Target::Workload(cluster.workloads[id].clone()),
        })
    }
}

/// Takes a kind, its plural or its short name, in any case and with or without its group.
fn is_kind(written: &str, kind: &str) -> bool {
    if written.eq_ignore_ascii_case(kind) {
        return true;
    }
    let word = written.split('.').next().unwrap_or(written);
    [word, word.strip_suffix('s').unwrap_or(word)]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(kind))
        || SHORT_NAMES.iter().any(|(short, long)| short.eq_ignore_ascii_case(word) && *long == kind)
}

fn not_found(
    written: &str,
    name: &str,
    namespace: Option<Sym>,
    of_kind: &[WorkloadId],
    cluster: &Cluster,
) -> String {
    let place = namespace.map_or(String::new(), |namespace| format!("namespace {namespace} of "));
    let namesake = of_kind.iter().chain(cluster.workloads.keys()).find(|id| id.name == name);
    let similar = || {
        let meant = closest(name, of_kind.iter().map(|id| id.name.as_str()))?;
        of_kind.iter().find(|id| id.name == meant)
    };
    let hint =
        namesake.or_else(similar).map_or(String::new(), |id| format!("; did you mean {id}?"));
    format!("there is no {written} in {place}{}{hint}", cluster.name)
}
