//! Custom resources that make pods.

use serde_json::{Value, json};

use super::{Dump, NONE, audit, deployment, failures, on_apps, yaml};

/// Each built-in kind, with the workloads that it makes and their replicas. POD is a pod's spec, and FIELDS its keys
/// but for the containers. AFFINITY stands in for those where there is no nodeSelector.
const KINDS: [(&str, &str, &str); 16] = [
    ("argoproj.io/v1alpha1 Rollout", "{replicas: 2, template: {spec: POD}}", "it=2"),
    ("apps.kruise.io/v1alpha1 CloneSet", "{replicas: 2, template: {spec: POD}}", "it=2"),
    ("apps.kruise.io/v1beta1 StatefulSet", "{template: {spec: POD}}", "it=1"),
    (
        "apps.openshift.io/v1 DeploymentConfig",
        "{replicas: 2, selector: {a: b}, template: {spec: POD}}",
        "it=2",
    ),
    (
        "keda.sh/v1alpha1 ScaledJob",
        "{maxReplicaCount: 90, jobTargetRef: {template: {spec: POD}}}",
        "it=1",
    ),
    (
        "serving.knative.dev/v1 Service",
        "{template: {metadata: {annotations: {autoscaling.knative.dev/min-scale: '2'}}, spec: {FIELDS, containers: [{image: a}]}}}",
        "it=2",
    ),
    ("monitoring.coreos.com/v1 Prometheus", "{replicas: 2, shards: 2, FIELDS}", "it=4"),
    ("monitoring.coreos.com/v1 Alertmanager", "{replicas: 3, FIELDS}", "it=3"),
    ("postgresql.cnpg.io/v1 Cluster", "{instances: 3, affinity: {FIELDS}}", "it=3"),
    (
        "elasticsearch.k8s.elastic.co/v1 Elasticsearch",
        "{nodeSets: [{name: hot, count: 2, podTemplate: {spec: {FIELDS}}}]}",
        "it.hot=2",
    ),
    ("kafka.strimzi.io/v1 KafkaNodePool", "{replicas: 3, template: {pod: {AFFINITY}}}", "it=3"),
    (
        "ray.io/v1 RayCluster",
        "{headGroupSpec: {template: {spec: POD}}, workerGroupSpecs: [{groupName: a, replicas: 9, maxReplicas: 2, numOfHosts: 2, template: {spec: POD}}]}",
        "it.a=4 it.headgroup=1",
    ),
    (
        "kubeflow.org/v1 PyTorchJob",
        "{pytorchReplicaSpecs: {Master: {template: {spec: POD}}, Worker: {replicas: 2, template: {spec: POD}}}}",
        "it.master=1 it.worker=2",
    ),
    (
        "jobset.x-k8s.io/v1alpha2 JobSet",
        "{replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 3, template: {spec: POD}}}}]}",
        "it.a=6",
    ),
    (
        "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
        "{replicas: 2, leaderWorkerTemplate: {size: 3, workerTemplate: {spec: POD}}}",
        "it.leader=2 it.worker=4",
    ),
    (
        "sparkoperator.k8s.io/v1beta2 SparkApplication",
        "{driver: {FIELDS, coreRequest: 100m}, executor: {FIELDS, instances: 2, coreRequest: 100m, memory: 512m}}",
        "it.driver=1 it.executor=2",
    ),
];

fn resource(kind: &str, spec: &str, role: &str) -> Value {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let term =
        "{matchExpressions: [{key: role, operator: In, values: [ROLE]}]}".replace("ROLE", role);
    let required =
        format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}");
    let spec = spec.replace("AFFINITY", &format!("affinity: {{nodeAffinity: {{{required}}}}}"));
    let spec = spec.replace("POD", "{FIELDS, containers: [{name: main}]}");
    let spec = yaml(&spec.replace("FIELDS", &format!("nodeSelector: {{role: {role}}}")));
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "it", "namespace": "shop"}, "spec": spec})
}

fn replicas(report: &Value) -> String {
    let workloads = report["workloads"].as_array().unwrap().iter().map(|it| {
        let name = it["workload"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{name}={}", it["after"]["replicas"])
    });
    workloads.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_built_in_kind_is_judged_group_by_group() {
    let sandbox = Dump::shop().sandbox();
    for (kind, spec, expected) in KINDS {
        let fitting = audit(&sandbox, &[resource(kind, spec, "apps")]).exits(0).json();
        assert_eq!(replicas(&fitting), expected, "{kind}");
        assert_eq!(fitting["notJudged"], json!([]), "{kind}");
        let failures = failures(&audit(&sandbox, &[resource(kind, spec, "typo")]));
        assert_eq!(failures.len(), expected.split(' ').count(), "{kind}: {failures:?}");
    }
}

#[test]
fn a_resource_takes_the_place_of_its_pods_with_or_without_its_own_dump() {
    let ray = |cpu| {
        let group = |name, cpu| json!({"groupName": name, "replicas": 3, "template": {"spec": on_apps(cpu)}});
        let head = json!({"template": {"spec": on_apps("0")}});
        let spec = json!({"headGroupSpec": head, "workerGroupSpecs": [group("large", cpu), group("small", "500m")]});
        resource("ray.io/v1 RayCluster", &spec.to_string(), "")
    };
    // Its pods fill the nodes, so they could not run twice.
    let mut dump = Dump::shop();
    for (group, cpu, nodes) in [("headgroup", "0", 1), ("large", "1500m", 3), ("small", "500m", 3)]
    {
        for node in 1..=nodes {
            let labels = json!({"ray.io/cluster": "it", "ray.io/group": group});
            dump.pod(
                ("ray.io/v1", "RayCluster", "it"),
                &labels,
                &on_apps(cpu),
                &format!("apps-{node}"),
            );
        }
    }
    let without = dump.sandbox();
    dump.add(ray("1500m"));
    let from_snapshot = dump.sandbox();
    from_snapshot
        .write("cluster.json", from_snapshot.run("snapshot --from cluster.json").exits(0).stdout);
    for sandbox in [without, dump.sandbox(), from_snapshot] {
        assert_eq!(audit(&sandbox, &[ray("1500m")]).exits(0).json()["drift"], json!([]));
        let expected = ["unschedulable it.large <- RayCluster/it.large:requests"];
        assert_eq!(failures(&audit(&sandbox, &[ray("2")])), expected);
    }
}

#[test]
fn an_edit_is_laid_over_what_the_operator_made() {
    let prometheus = |cpu: &str| {
        let spec = format!("{{FIELDS, resources: {{requests: {{cpu: {cpu}}}}}}}");
        resource("monitoring.coreos.com/v1 Prometheus", &spec, "apps")
    };
    let labels = json!({"operator.prometheus.io/name": "it"});
    let spec = yaml(
        "{nodeSelector: {role: apps}, containers: [{name: prometheus, resources: {requests: {cpu: 1}}},
         {name: sidecar, resources: {requests: {cpu: 500m}}}]}",
    );
    let mut dump = Dump::shop();
    dump.add(prometheus("1"));
    dump.add(json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "prometheus-it", "namespace": "shop"},
        "spec": {"replicas": 1, "template": {"metadata": {"labels": labels}, "spec": spec}},
    }));
    dump.pod(("apps/v1", "StatefulSet", "prometheus-it"), &labels, &spec, "apps-1");
    let sandbox = dump.sandbox();
    assert_eq!(failures(&audit(&sandbox, &[prometheus("1500m")])), NONE);
    // It would fit but for the sidecar.
    let expected = ["unschedulable prometheus-it <- StatefulSet/prometheus-it:requests"];
    assert_eq!(failures(&audit(&sandbox, &[prometheus("1600m")])), expected);
}

#[test]
fn a_rollout_follows_the_workload_that_it_names_even_in_a_snapshot() {
    let mut dump = Dump::shop();
    dump.add(deployment("template", 0, on_apps("1")));
    let spec = "{replicas: 4, workloadRef: {kind: Deployment, name: template}}";
    dump.add(resource("argoproj.io/v1alpha1 Rollout", spec, ""));
    let sandbox = dump.sandbox();
    sandbox.write("cluster.json", sandbox.run("snapshot --from cluster.json").exits(0).stdout);
    let bigger = audit(&sandbox, &[deployment("template", 0, on_apps("2"))]);
    assert_eq!(failures(&bigger), ["unschedulable it <- Rollout/it:requests"]);
}

#[test]
fn the_rules_that_operators_imply_are_kept() {
    let sandbox = Dump::shop().sandbox();
    let database = "postgresql.cnpg.io/v1 Cluster";
    let spark = "sparkoperator.k8s.io/v1beta2 SparkApplication";
    for (kind, spec, code) in [
        (database, "{instances: 4, affinity: {FIELDS}}", 0),
        (database, "{instances: 4, affinity: {FIELDS, podAntiAffinityType: required}}", 1),
        (
            database,
            "{instances: 4, affinity: {podAntiAffinityType: required, enablePodAntiAffinity: false}}",
            0,
        ),
        // A tenth on top of the heap, and two fifths outside the JVM.
        (spark, "{type: Scala, executor: {memory: 14g}}", 0),
        (spark, "{type: Python, executor: {memory: 14g}}", 1),
        (
            "ray.io/v1 RayJob",
            "{rayClusterSpec: {headGroupSpec: {template: {spec: {containers: [{name: a}], nodeSelector: {a: b}}}}}}",
            1,
        ),
    ] {
        let run = audit(&sandbox, &[resource(kind, spec, "apps")]).exits(code);
        assert!(failures(&run).iter().all(|it| it.starts_with("unschedulable")), "{spec}");
    }
    let mut pool = resource("kafka.strimzi.io/v1 KafkaNodePool", "{replicas: 1}", "");
    pool["metadata"]["labels"] = json!({"strimzi.io/cluster": "it"});
    let kafka =
        resource("kafka.strimzi.io/v1 Kafka", "{kafka: {resources: {requests: {cpu: 9}}}}", "");
    assert_eq!(
        failures(&audit(&sandbox, &[pool, kafka])),
        ["unschedulable it <- KafkaNodePool/it:exists"]
    );
}

#[test]
fn a_policy_adds_a_kind() {
    let sandbox = Dump::shop().sandbox();
    let shard = [resource("example.com/v1 Shard", "{copies: 2, pod: {spec: POD}}", "typo")];
    assert_eq!(failures(&audit(&sandbox, &shard)), ["unverified - <- "]);
    let kind = "{group: example.com, kind: Shard, plural: shards, pods: [{template: /spec/pod, replicas: [/spec/copies]}]}";
    sandbox.write(".schedrift.yaml", format!("workloadKinds: [{kind}]"));
    assert_eq!(failures(&audit(&sandbox, &shard)), ["unschedulable it <- Shard/it:exists"]);
    let explained =
        sandbox.run("explain --from cluster.json -f change.yaml -o json").exits(1).json();
    assert_eq!(explained["items"][0]["replicas"], 2);

    audit(
        &sandbox,
        &[resource("example.com/v1 Shard", "{copies: many, pod: {spec: POD}}", "apps")],
    )
    .refuses(&["change.yaml:2", "Shard shop/it", "/spec/copies"]);
}

#[test]
fn another_trainers_pods_are_not_a_pytorch_jobs() {
    let mut dump = Dump::shop();
    let labels = json!({"training.kubeflow.org/job-name": "it", "training.kubeflow.org/replica-type": "worker"});
    dump.pod(("kubeflow.org/v1", "TFJob", "it"), &labels, &on_apps("1"), "apps-1");
    let snapshot = dump.sandbox().run("snapshot --from cluster.json").exits(0).stdout;
    assert!(!snapshot.contains("PyTorchJob"), "{snapshot}");
}
