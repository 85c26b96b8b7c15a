//! The forms in which node groups and instance types come, and what is wrong with them.

use super::{WORKERS, deployment, items, shop, text, without};
use crate::support::Sandbox;

fn drift_ids(sandbox: &Sandbox, sides: &str) -> Vec<String> {
    let report = sandbox.run(&format!("diff {sides} -o json")).json();
    items(&report["drift"]).map(|change| text(&change["id"]).to_owned()).collect()
}

#[test]
fn the_status_is_read_in_its_older_form_too() {
    let sandbox = shop();
    without(&sandbox, &["kind: ConfigMap"], "rest.yaml");
    let status = format!(
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: renamed, uid: status}}\ndata:\n  status: |
    Cluster-autoscaler status at 2026-01-05 08:00:00 +0000 UTC:
    Cluster-wide:
      Health:      Healthy (ready=5 unready=0)
    NodeGroups:
      Name:        {WORKERS}
      Health:      Healthy (ready=2 unready=0 (resourceUnready=0) cloudProviderTarget=2 (minSize=0, maxSize=9))
                   LastProbeTime:      2026-01-05 08:00:00 +0000 UTC
      ScaleUp:     Backoff (ready=2 cloudProviderTarget=2)\n"
    );
    sandbox.write("old.yaml", sandbox.read("rest.yaml") + &status);
    assert_eq!(
        drift_ids(&sandbox, "--baseline cluster.yaml --from old.yaml"),
        [format!("nodepool/{WORKERS}:maxSize")]
    );
    let run = sandbox.run("simulate --from old.yaml --scale shop/Deployment/mailer=3").exits(1);
    assert!(run.stdout.contains("Backoff"), "{}", run.stdout);
}

#[test]
fn a_machine_set_scales_up_from_what_its_annotations_say() {
    let cluster_api = "{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: ml, namespace: fleet,
      annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '0',
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '2',
        capacity.cluster-autoscaler.kubernetes.io/cpu: '8', capacity.cluster-autoscaler.kubernetes.io/memory: 32Gi,
        capacity.cluster-autoscaler.kubernetes.io/labels: team=ml,
        capacity.cluster-autoscaler.kubernetes.io/taints: 'team=ml:NoSchedule'}}}";
    let openshift = "{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {name: ml, namespace: fleet,
      annotations: {machine.openshift.io/cluster-api-autoscaler-node-group-min-size: '0',
        machine.openshift.io/cluster-api-autoscaler-node-group-max-size: '2',
        machine.openshift.io/vCPU: '8', machine.openshift.io/memoryMb: '32768'}},
      spec: {template: {spec: {metadata: {labels: {team: ml}}, taints: [{key: team, value: ml, effect: NoSchedule}]}}}}";
    let (sandbox, selector) = (shop(), "nodeSelector: {team: ml}");
    let tolerant = format!("{selector}, tolerations: [{{key: team, operator: Exists}}]");
    for group in [cluster_api, openshift] {
        sandbox.write("group.yaml", group);
        let cases = [
            (2, "cpu: 7", &*tolerant, "", 0),
            (3, "cpu: 7", &tolerant, "", 1),
            (3, "cpu: 7", &tolerant, "--set nodepool/fleet/ml:maxSize=3", 0),
            (1, "cpu: 9", &tolerant, "", 1),
            (1, "cpu: 1", selector, "", 1),
        ];
        for (replicas, requests, rules, edit, code) in cases {
            sandbox.write("new.yaml", deployment(replicas, requests, rules));
            sandbox
                .run(&format!("simulate -f new.yaml --from cluster.yaml --from group.yaml {edit}"))
                .exits(code);
        }
    }
}

#[test]
fn the_other_providers_classes_drift() {
    let cases = [
        ("karpenter.azure.com/v1beta1", "AKSNodeClass", "maxPods: N", "nodeclass/x:maxPods"),
        ("eks.amazonaws.com/v1", "NodeClass", "ephemeralStorage: {size: NGi}", "nodeclass/x:disk"),
        (
            "cloud.google.com/v1",
            "ComputeClass",
            "priorities: [{minCores: N}]",
            "computeclass/x:priorities",
        ),
    ];
    let sandbox = Sandbox::new();
    for (version, kind, spec, id) in cases {
        for number in ["30", "60"] {
            let spec = spec.replace('N', number);
            let object = format!(
                "{{apiVersion: {version}, kind: {kind}, metadata: {{name: x, uid: x}}, spec: {{{spec}}}}}"
            );
            sandbox.write(&format!("{number}.yaml"), object);
        }
        sandbox.run("snapshot --from 30.yaml --config-only --output-file kept.yaml").exits(0);
        assert_eq!(drift_ids(&sandbox, "--baseline kept.yaml --from 60.yaml"), [id]);
    }
}

#[test]
fn a_baseline_without_node_groups_says_nothing_about_them() {
    let sandbox = shop();
    without(&sandbox, &["kind: NodePool", "kind: EC2NodeClass", "kind: ConfigMap"], "old.yaml");
    assert_eq!(drift_ids(&sandbox, "--baseline old.yaml --from cluster.yaml"), [""; 0]);
    sandbox.run("audit --baseline old.yaml --from cluster.yaml").exits(0);
}

#[test]
fn a_malformed_definition_is_named_with_its_field_and_refused_unless_a_server_stored_it() {
    let cases = [
        ("operator: Lt, values: [\"17\"]", "operator: Lt, values: [many]", "requirements[2]"),
        ("operator: Lt", "operator: Below", "requirements[2].operator"),
        ("limits: {cpu: \"32\"}", "limits: {cpu: 32 cores}", "spec.limits.cpu"),
        ("value: batch, effect: NoSchedule", "value: batch", "taints[0]"),
        ("maxSize: 4", "maxSize: four", "maxSize"),
    ];
    let sandbox = shop();
    for (sound, broken, field) in cases {
        sandbox.write("broken.yaml", sandbox.read("cluster.yaml").replace(sound, broken));
        let stored = sandbox.run("audit --from broken.yaml -o json").exits(0).json();
        assert!(stored["notJudged"].to_string().contains(field), "{stored}");
        sandbox.write("written.yaml", sandbox.read("broken.yaml").replace("uid:", "id:"));
        sandbox.run("audit --from written.yaml").refuses(&["written.yaml", field]);
    }
}

#[test]
fn a_malformed_catalogue_is_refused_with_its_field() {
    let sandbox = shop();
    let cases = [
        (
            sandbox.read("types.json").replace("\"DefaultVCpus\": 16", "\"DefaultVCpus\": \"x\""),
            "[2].VCpuInfo.DefaultVCpus",
        ),
        (sandbox.read("types.json").replacen('{', "{\"NextToken\": \"abc\", ", 1), "NextToken"),
        (
            "instanceTypes: [{name: a, capacity: {cpu: 2, pods: 9}}]".to_owned(),
            "instanceTypes[0].capacity",
        ),
        ("{}".to_owned(), "instanceTypes"),
    ];
    for (catalogue, field) in cases {
        sandbox.write("broken.json", catalogue);
        sandbox
            .run("audit --from cluster.yaml --instance-types broken.json")
            .refuses(&["broken.json", field]);
    }
}

#[test]
fn an_unknown_api_version_is_said_and_not_guessed() {
    let sandbox = shop();
    sandbox.write(
        "next.yaml",
        "{apiVersion: karpenter.sh/v2, kind: NodePool, metadata: {name: batch}, spec: {}}",
    );
    let sides = "--baseline cluster.yaml --from cluster.yaml --from next.yaml";
    assert_eq!(drift_ids(&sandbox, sides), [""; 0]);
    let report = sandbox.run(&format!("audit {sides} -o json")).exits(1).json();
    assert!(report["notJudged"].to_string().contains("karpenter.sh/v2"), "{report}");
}
