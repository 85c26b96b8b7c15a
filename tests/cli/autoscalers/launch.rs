//! What `explain` says an autoscaler would do.

use super::{TYPES, WORKERS, deployment, items, shop, text};
use crate::support::Sandbox;

const APPS: &str = "nodeSelector: {role: apps}";
const BATCH: &str = "tolerations: [{key: dedicated, operator: Exists}]";

/// `yes POOL TYPE,TYPE`, or the answer and its reason.
fn launch(sandbox: &Sandbox, manifest: &str, flags: &str) -> String {
    sandbox.write("new.yaml", manifest);
    let run = sandbox.run(&format!("explain -f new.yaml --from cluster.yaml {flags} -o json"));
    let launch = &run.json()["items"][0]["launch"];
    assert_eq!(run.code, i32::from(launch["answer"] != "yes"), "{manifest}");
    let types: Vec<_> = items(&launch["instanceTypes"]).map(text).collect();
    match text(&launch["answer"]) {
        "yes" => format!("yes {} {}", text(&launch["pool"]), types.join(",")),
        answer => format!("{answer}: {}", text(&launch["reason"])),
    }
}

fn required(terms: &[&str]) -> String {
    let terms: Vec<_> = terms.iter().map(|it| format!("{{matchExpressions: [{it}]}}")).collect();
    let terms = format!("{{nodeSelectorTerms: [{}]}}", terms.join(", "));
    format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}"
    )
}

#[test]
fn without_a_catalogue_only_what_is_sure_is_yes_or_no() {
    let select = |labels: &str| format!("nodeSelector: {{{labels}}}");
    let [open, too_large] = ["--instance-types would settle it", "no machine with room"];
    // Requests, rules, the answer without a catalogue, and the answer with one.
    let cases = [
        (
            "cpu: 3",
            APPS.into(),
            "yes general m6i.xlarge",
            "yes general m7g.xlarge,m6i.xlarge,m6i.4xlarge,g4dn.xlarge",
        ),
        // A DaemonSet takes 200m of the 3920m.
        ("cpu: 3800m", APPS.into(), open, "yes general m6i.4xlarge"),
        ("cpu: 20", APPS.into(), too_large, too_large),
        ("memory: 100Gi", APPS.into(), open, too_large),
        ("nvidia.com/gpu: 1", APPS.into(), open, "yes general g4dn.xlarge"),
        ("nvidia.com/gpus: 1", APPS.into(), too_large, too_large),
        ("cpu: 1", select("role: apps, kubernetes.io/arch: arm64"), open, "yes general m7g.xlarge"),
        (
            "cpu: 1",
            select("role: apps, karpenter.sh/capacity-type: spot"),
            "no node with",
            "no node with",
        ),
        (
            "cpu: 1",
            select("role: apps, topology.kubernetes.io/zone: eu-west-2a"),
            "eu-west-2a",
            "eu-west-2a",
        ),
        (
            "cpu: 1",
            select("karpenter.sh/nodepool: genral"),
            "no NodePool is called genral",
            "genral",
        ),
        ("cpu: 1", select("role: batch"), "taint dedicated=batch", "taint dedicated=batch"),
        ("cpu: 17", select("role: batch") + ", " + BATCH, "limit of 16 cpu", "limit of 16 cpu"),
        (
            "cpu: 3",
            select("kubernetes.io/hostname: general-a"),
            "Karpenter ignores",
            "Karpenter ignores",
        ),
        (
            "cpu: 3",
            select("eks.amazonaws.com/nodegroup: workers"),
            "yes workers m6i.xlarge",
            "yes workers",
        ),
        ("cpu: 5", select("eks.amazonaws.com/nodegroup: workers"), too_large, too_large),
    ];
    let sandbox = shop();
    for (requests, rules, learnt, known) in cases {
        let manifest = deployment(1, requests, &rules);
        for (flags, expected) in [("", learnt), (TYPES, known)] {
            let answer = launch(&sandbox, &manifest, flags);
            let lead = if expected == open {
                "unknown"
            } else if expected.starts_with("yes") {
                "yes"
            } else {
                "no"
            };
            assert!(
                answer.starts_with(lead) && answer.contains(expected),
                "{requests}, {rules} {flags}: {answer}"
            );
        }
    }
}

#[test]
fn the_first_term_beats_weight_and_weight_beats_the_name() {
    let sandbox = shop();
    let role = |name: &str| format!("{{key: role, operator: In, values: [{name}]}}");
    let pool_for = |rules: &str, flags: &str| {
        let answer =
            launch(&sandbox, &deployment(1, "cpu: 3", &format!("{BATCH}, {rules}")), flags);
        answer.split(' ').nth(1).unwrap().to_owned()
    };
    let heavier = "--set nodepool/batch:weight=10";
    assert_eq!(pool_for(&required(&[&role("apps, batch")]), ""), "general");
    assert_eq!(pool_for(&required(&[&role("apps, batch")]), heavier), "batch");
    assert_eq!(pool_for(&required(&[&role("batch"), &role("apps")]), ""), "batch");
    assert_eq!(pool_for(&required(&[&role("apps"), &role("batch")]), heavier), "general");
}

#[test]
fn min_values_shut_out_a_pod_that_leaves_too_few_types() {
    let flags =
        format!("{TYPES} --set nodepool/general:minValues/node.kubernetes.io/instance-type=2");
    assert!(launch(&shop(), &deployment(1, "cpu: 3", APPS), &flags).starts_with("yes"));
    assert!(launch(&shop(), &deployment(1, "cpu: 8", APPS), &flags).contains("minValues"));
}

#[test]
fn a_hard_spread_needs_as_many_zones_as_it_says() {
    let spread = |domains: u32| {
        format!(
            "{APPS}, topologySpreadConstraints: [{{maxSkew: 1, minDomains: {domains}, whenUnsatisfiable: DoNotSchedule,
              topologyKey: topology.kubernetes.io/zone, labelSelector: {{matchLabels: {{app: new}}}}}}]"
        )
    };
    assert!(launch(&shop(), &deployment(4, "cpu: 3", &spread(3)), "").starts_with("yes"));
    assert!(launch(&shop(), &deployment(4, "cpu: 3", &spread(4)), "").contains("minDomains is 4"));
}

#[test]
fn a_node_class_sizes_the_machine() {
    // An m6i.large offers 1930m and 6903Mi, of which the DaemonSet takes 200m and 256Mi.
    let rules = "nodeSelector: {role: apps, node.kubernetes.io/instance-type: m6i.large}";
    let fits = |requests: &str, flags: &str| {
        launch(&shop(), &deployment(1, requests, rules), &format!("{TYPES} {flags}"))
            .starts_with("yes")
    };
    assert!(fits("cpu: 1730m, memory: 6647Mi, ephemeral-storage: 17Gi", ""));
    for requests in ["cpu: 1731m", "memory: 6648Mi", "ephemeral-storage: 18Gi"] {
        assert!(!fits(requests, ""), "{requests}");
    }
    assert!(fits("ephemeral-storage: 80Gi", "--set nodeclass/default:disk=100Gi"));
    assert!(!fits("cpu: 1", "--set nodeclass/default:maxPods=1"));
    assert!(!fits("memory: 6Gi", "--set nodeclass/default:systemReserved=memory=1Gi"));
}

#[test]
fn fixes_raise_a_limit_or_allow_a_zone_by_as_little_as_will_do() {
    let zone_b =
        format!("nodeSelector: {{role: batch, topology.kubernetes.io/zone: eu-west-1b}}, {BATCH}");
    let workers = "nodeSelector: {eks.amazonaws.com/nodegroup: workers}";
    let cases = [
        (deployment(8, "cpu: 3", APPS), "raise NodePool general's limit on cpu to 44".to_owned()),
        (
            deployment(1, "cpu: 3", &zone_b),
            "allow topology.kubernetes.io/zone=eu-west-1b in NodePool batch's requirements".into(),
        ),
        (
            deployment(3, "cpu: 3", workers),
            format!("raise the maximum size of node group {WORKERS} to 5"),
        ),
    ];
    let sandbox = shop();
    let only_small =
        "--set nodepool/general:requirements/node.kubernetes.io/instance-type=m6i.xlarge";
    for (manifest, expected) in cases {
        sandbox.write("new.yaml", manifest);
        let report = sandbox
            .run(&format!("explain -f new.yaml --from cluster.yaml {only_small} -o json"))
            .exits(1)
            .json();
        assert_eq!(report["items"][0]["fixes"][0]["summary"], expected);
    }
}

#[test]
fn a_node_that_would_come_is_the_headline_until_it_is_overdue() {
    let sandbox = shop();
    let run = sandbox.run("explain cronjob/export --from cluster.yaml").exits(0);
    assert!(run.stdout.contains("NEW NODE") && run.stdout.contains("batch"), "{}", run.stdout);

    let pending = |since: &str| {
        format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: late, namespace: shop, uid: late, creationTimestamp: '{since}'}},
              spec: {{containers: [{{name: main, resources: {{requests: {{cpu: 3}}}}}}], {APPS}}}, status: {{phase: Pending}}}}
---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, uid: shop, creationTimestamp: '2026-01-05T09:00:00Z'}}}}"
        )
    };
    for (since, code) in [("2026-01-05T08:59:00Z", 0), ("2026-01-05T08:00:00Z", 1)] {
        sandbox.write("now.yaml", sandbox.read("cluster.yaml") + &pending(since));
        let report = sandbox.run("explain --pending --from now.yaml -o json").exits(code).json();
        assert_eq!(report["items"][0]["launch"]["answer"], "yes");
    }
}
