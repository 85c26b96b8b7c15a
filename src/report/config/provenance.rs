//! Where a configuration came from, how far that can be trusted, and how to do better.

use crate::model::Cluster;
use crate::model::scheduler::{Scheduler, Source};

pub fn origin(scheduler: &Scheduler, cluster: &Cluster) -> String {
    let why = match cluster.scheduling.main() {
        _ if !scheduler.is_unread() => return scheduler.to_string(),
        None if scheduler.main => "it is in none of the sources".to_owned(),
        _ => scheduler.obstacle(),
    };
    match scheduler.main {
        true => format!("the defaults, assumed, because {why}"),
        false => format!("unknown, because {why}"),
    }
}

pub fn advice(scheduler: &Scheduler, cluster: &Cluster) -> Option<String> {
    let advice = match scheduler.source {
        Source::Hidden => for_provider(cluster).unwrap_or(scheduler.advice()),
        _ if scheduler.is_unread() => scheduler.advice(),
        Source::ConfigMap if scheduler.file.is_empty() && scheduler.flags.is_some() => {
            "a scheduler reads its ConfigMap only when it starts; --configz pod/NAMESPACE/NAME asks what it runs now"
        }
        _ => return None,
    };
    Some(advice.to_owned())
}

/// By the prefix of a label that the provider's nodes have.
const PROVIDERS: [(&str, &str); 3] = [
    (
        "eks.amazonaws.com/",
        "EKS keeps its one setting outside the cluster: pass the output of `aws eks describe-cluster --name NAME` with --scheduler-config",
    ),
    (
        "cloud.google.com/gke-",
        "GKE neither shows its scheduler's configuration nor lets it be changed",
    ),
    (
        "kubernetes.azure.com/",
        "on AKS it is the SchedulerConfiguration named upstream, if there is one; `schedrift rbac` allows reading it",
    ),
];

fn for_provider(cluster: &Cluster) -> Option<&'static str> {
    cluster.nodes.iter().flat_map(|node| node.labels.iter()).find_map(|(key, value)| {
        if key.ends_with("/instance-type") && value == "k3s" {
            return Some("k3s runs it inside the server: pass the file from kube-scheduler-arg with --scheduler-config, or on a server use --configz https://127.0.0.1:10259 --configz-insecure");
        }
        PROVIDERS.iter().find(|(prefix, _)| key.starts_with(prefix)).map(|(_, advice)| *advice)
    })
}
