//! A launch is sure only as far as the cluster shows what a new node would be.

use super::{TYPES, alarms, deployment, shop, text};
use crate::support::Sandbox;

const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: new}}}]}}";

fn machines() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/dumps/machines.yaml", "cluster.yaml");
    sandbox
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    let cluster = sandbox.read("cluster.yaml");
    assert!(cluster.contains(old), "{old}");
    sandbox.write("cluster.yaml", cluster.replace(old, new));
}

/// The answer and its reason, for replicas that each need a node of their own. A snapshot must say the same.
fn launch(sandbox: &Sandbox, replicas: u32, cpu: &str, selector: &str) -> String {
    sandbox.write(
        "new.yaml",
        deployment(
            replicas,
            &format!("cpu: {cpu}"),
            &format!("nodeSelector: {{{selector}}}, {APART}"),
        ),
    );
    sandbox.run("snapshot --from cluster.yaml --output-file snapshot.json").exits(0);
    let [of_dump, of_snapshot] =
        ["cluster.yaml", "snapshot.json"].map(|file| {
            let launch = &sandbox.run(&format!("explain -f new.yaml --from {file} -o json")).json()
                ["items"][0]["launch"];
            format!("{}: {}", text(&launch["answer"]), text(&launch["reason"]))
        });
    assert_eq!(of_dump, of_snapshot);
    of_dump
}

#[test]
fn a_node_is_in_the_group_that_its_annotations_or_its_machine_name() {
    let sandbox = machines();
    assert_eq!(
        launch(&sandbox, 3, "1", "tier: web"),
        "yes: node group fleet/web would launch a node"
    );
    assert_eq!(
        launch(&sandbox, 4, "1", "tier: web"),
        "no: node group fleet/web is at its maximum size of 3"
    );
    assert_eq!(
        launch(&sandbox, 3, "1", "tier: db"),
        "no: node group fleet/db is at its maximum size of 2"
    );
    assert!(launch(&sandbox, 2, "1", "tier: tools").starts_with("no: "));
}

#[test]
fn what_only_some_of_a_groups_nodes_have_is_not_sure() {
    let sandbox = machines();
    for (selector, doubt) in [
        ("licence: 'yes'", "its nodes differ"),
        ("tier: web, topology.kubernetes.io/zone: b", "the cloud picks"),
    ] {
        let answer = launch(&sandbox, 2, "1", selector);
        assert!(answer.starts_with("unknown: ") && answer.contains(doubt), "{answer}");
    }
}

#[test]
fn an_empty_group_grows_unless_it_is_paused_and_keeps_room_for_kube_proxy() {
    let sandbox = machines();
    assert_eq!(launch(&sandbox, 1, "1", "tier: batch"), "no: node group fleet/batch is paused");
    edit(&sandbox, "paused: true", "paused: false");
    assert!(launch(&sandbox, 1, "3900m", "tier: batch").starts_with("yes: "));
    assert!(launch(&sandbox, 1, "4", "tier: batch").contains("no machine with room"));
}

#[test]
fn a_set_without_an_autoscaler_is_judged_when_a_change_scales_it() {
    let sandbox = machines();
    let change = |spec: &str| {
        let head = "apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: tools, namespace: fleet}";
        sandbox.write("change.yaml", format!("{{{head}, spec: {spec}}}"));
        alarms(&sandbox, "--from cluster.yaml --change change.yaml")
    };
    assert_eq!(change("{replicas: 2}"), [""; 0]);
    assert_eq!(
        change("{replicas: 0}"),
        ["unschedulable wiki: pool/workers:label/tier, pool/workers:size"]
    );
    assert_eq!(
        change("{replicas: 1, template: {spec: {infrastructureRef: {name: tiny}}}}"),
        ["unverified : "]
    );
}

#[test]
fn a_static_node_pool_gets_its_nodes_and_no_more() {
    let sandbox = shop();
    let pool = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: fixed}, spec: {replicas: 2, template: {
        metadata: {labels: {tier: fixed}}, spec: {nodeClassRef: {kind: EC2NodeClass, name: default},
        requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge]}]}}}}";
    let change = |replicas| {
        sandbox.write(
            "change.yaml",
            format!(
                "{pool}\n---\n{}",
                deployment(replicas, "cpu: 3", "nodeSelector: {tier: fixed}")
            ),
        );
        alarms(&sandbox, &format!("--from cluster.yaml --change change.yaml {TYPES}")).len()
    };
    assert_eq!([change(2), change(3)], [0, 1]);
}

#[test]
fn a_limit_counts_whichever_resource_it_names() {
    let sandbox = shop();
    sandbox.write("new.yaml", deployment(2, "nvidia.com/gpu: 1", "nodeSelector: {role: apps}"));
    let code = |gpus: u32| {
        let limit = format!("--set nodepool/general:limits/nvidia.com/gpu={gpus}");
        sandbox.run(&format!("simulate -f new.yaml --from cluster.yaml {TYPES} {limit}")).code
    };
    assert_eq!([code(2), code(1)], [0, 1]);
}
