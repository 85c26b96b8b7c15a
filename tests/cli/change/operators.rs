//! What operators add to the pods of their resources, and what is said where that is not known.

use serde_json::{Value, json};

use super::{Dump, NONE, audit, deployment, documents, failures, on_apps, yaml};

const KAFKA: &str = "kafka.strimzi.io/v1 Kafka";
const DATABASE: &str = "postgresql.cnpg.io/v1 Cluster";
const ELASTIC: &str = "elasticsearch.k8s.elastic.co/v1 Elasticsearch";
const PROMETHEUS: &str = "monitoring.coreos.com/v1 Prometheus";
const RAY: &str = "ray.io/v1 RayCluster";
const SPARK: &str = "sparkoperator.k8s.io/v1beta2 SparkApplication";

/// In `spec`, `POD(CPU)` is a pod template of that size. The apps nodes have 2 CPUs free each.
fn resource(kind: &str, spec: &str) -> Value {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let mut parts = spec.split("POD(");
    let mut spec = parts.next().unwrap().to_owned();
    for (cpu, rest) in parts.map(|part| part.split_once(')').unwrap()) {
        spec += &format!("{}{rest}", json!({"spec": on_apps(cpu)}));
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "it", "namespace": "shop"}, "spec": yaml(&spec)})
}

fn pool(spec: &str) -> Value {
    let mut pool = resource("kafka.strimzi.io/v1 KafkaNodePool", spec);
    pool["metadata"]["labels"] = json!({"strimzi.io/cluster": "it"});
    pool
}

fn apart_by(label: &str, value: &str) -> String {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {label: value}}});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
        .to_string()
}

/// `fits`, `fails` or `not judged: WHY`.
#[track_caller]
fn verdict(dump: &Dump, change: &[Value]) -> String {
    let run = audit(&dump.sandbox(), change);
    let failures = failures(&run);
    if failures.is_empty() {
        "fits".to_owned()
    } else if failures.iter().all(|it| it.starts_with("unverified")) {
        format!("not judged: {}", run.json()["notJudged"])
    } else {
        "fails".to_owned()
    }
}

/// With a default class `disks`, whose volumes any node can get.
fn with_storage() -> Dump {
    let mut dump = Dump::shop();
    dump.add(yaml(
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disk.example.com,
          volumeBindingMode: WaitForFirstConsumer,
          metadata: {name: disks, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}",
    ));
    dump
}

#[test]
fn what_each_operator_adds_decides_whether_its_pods_fit() {
    let job_set = "jobset.x-k8s.io/v1alpha2 JobSet";
    // In each spec, X is first a value with which the pods fit, and then one with which they do not.
    let rows = [
        (
            RAY,
            "{enableInTreeAutoscaling: X, headGroupSpec: {template: POD(1800m)}}",
            "false",
            "true",
        ),
        (RAY, "{suspend: X, headGroupSpec: {template: POD(3)}}", "true", "false"),
        (
            RAY,
            "{headGroupSpec: {template: POD(1)}, workerGroupSpecs: [{groupName: a, replicas: 9, suspend: X, template: POD(1)}]}",
            "true",
            "false",
        ),
        (
            "ray.io/v1 RayJob",
            "{suspend: X, rayClusterSpec: {headGroupSpec: {template: POD(3)}}}",
            "true",
            "false",
        ),
        (
            "ray.io/v1 RayJob",
            "{submitterPodTemplate: POD(X), rayClusterSpec: {headGroupSpec: {template: POD(1)}}}",
            "1",
            "9",
        ),
        (
            job_set,
            "{replicatedJobs: [{name: a, template: {spec: {parallelism: 30, completions: X, template: POD(1)}}}]}",
            "2",
            "30",
        ),
        (
            job_set,
            "{suspend: X, replicatedJobs: [{name: a, template: {spec: {template: POD(3)}}}]}",
            "true",
            "false",
        ),
        (
            "keda.sh/v1alpha1 ScaledJob",
            "{minReplicaCount: X, jobTargetRef: {template: POD(1)}}",
            "0",
            "7",
        ),
        (PROMETHEUS, "{thanos: {resources: {requests: {cpu: X}}}}", "1", "9"),
        (
            PROMETHEUS,
            "{storage: {volumeClaimTemplate: {spec: {storageClassName: X}}}}",
            "disks",
            "typo",
        ),
        (
            DATABASE,
            "{storage: {size: 1Gi}, walStorage: {size: 1Gi, storageClass: X}}",
            "disks",
            "typo",
        ),
        (
            ELASTIC,
            "{nodeSets: [{name: a, count: 2, zoneAwareness: {zones: [X]}}]}",
            "west-1",
            "east-1",
        ),
        (ELASTIC, "{nodeSets: [{name: a, resources: {requests: {memory: X}}}]}", "4Gi", "40Gi"),
        (KAFKA, "{cruiseControl: {resources: {requests: {memory: X}}}}", "4Gi", "40Gi"),
        (KAFKA, "{entityOperator: {userOperator: {resources: {requests: {cpu: X}}}}}", "1", "9"),
        (SPARK, "{sparkConf: {spark.executor.memory: X}}", "4g", "40g"),
        (
            SPARK,
            "{sparkConf: {spark.memory.offHeap.enabled: 'true', spark.memory.offHeap.size: X}}",
            "4g",
            "40g",
        ),
        (SPARK, "{sparkConf: {spark.kubernetes.node.selector.role: X}}", "apps", "typo"),
        (
            SPARK,
            "{nodeSelector: {role: X}, driver: {nodeSelector: {kubernetes.io/os: linux}}}",
            "apps",
            "typo",
        ),
        (
            SPARK,
            "{executor: {sidecars: [{name: a, resources: {requests: {cpu: X}}}]}}",
            "500m",
            "9",
        ),
        (SPARK, "{dynamicAllocation: {enabled: X, minExecutors: 9}}", "false", "true"),
        (
            "serving.knative.dev/v1 Service",
            "{template: {metadata: {annotations: {queue.sidecar.serving.knative.dev/cpu-resource-request: X}}, spec: {containers: [{image: a}]}}}",
            "100m",
            "9000m",
        ),
    ];
    let dump = with_storage();
    for (kind, spec, fitting, failing) in rows {
        for (value, expected) in [(fitting, "fits"), (failing, "fails")] {
            let spec = spec.replace('X', value);
            assert_eq!(verdict(&dump, &[resource(kind, &spec)]), expected, "{kind} {spec}");
        }
    }
}

#[test]
fn brokers_get_their_operators_labels_rack_and_template() {
    let apart = apart_by("strimzi.io/name", "it-kafka");
    let nowhere = "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}";
    let dump = with_storage();
    for (kafka, own, expected) in [
        ("{}", format!("replicas: 3, template: {{pod: {{affinity: {apart}}}}}"), "fits"),
        ("{}", format!("replicas: 4, template: {{pod: {{affinity: {apart}}}}}"), "fails"),
        ("{rack: {topologyKey: topology.kubernetes.io/zone}}", "roles: [broker]".into(), "fits"),
        ("{rack: {topologyKey: rack}}", "roles: [broker]".into(), "fails"),
        ("{rack: {topologyKey: rack}}", "roles: [controller]".into(), "fits"),
        (
            "{template: {pod: {affinity: NOWHERE}}}",
            "template: {kafkaContainer: {env: []}}".into(),
            "fails",
        ),
        (
            "{template: {pod: {affinity: NOWHERE}}}",
            "template: {pod: {tolerations: []}}".into(),
            "fits",
        ),
        (
            "{}",
            "storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, class: typo}]}".into(),
            "fails",
        ),
    ] {
        let kafka = format!("{{kafka: {}}}", kafka.replace("NOWHERE", nowhere));
        let change = [resource(KAFKA, &kafka), pool(&format!("{{{own}}}"))];
        assert_eq!(verdict(&dump, &change), expected, "{kafka} {own}");
    }
}

#[test]
fn a_quota_on_limits_admits_the_limits_that_operators_set() {
    let mut dump = with_storage();
    dump.add(yaml(
        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: caps, namespace: data},
          spec: {hard: {limits.memory: 9Gi}}, status: {hard: {limits.memory: 9Gi}, used: {limits.memory: '0'}}}",
    ));
    let with_init =
        "{nodeSets: [{name: a, podTemplate: {spec: {initContainers: [{name: sysctl}]}}}]}";
    for (kind, spec, expected) in [
        (SPARK, "{executor: {instances: 2}}", "fits"),
        (SPARK, "{executor: {instances: 2, memoryLimit: 5g}}", "fails"),
        (PROMETHEUS, "{resources: {limits: {memory: 1Gi}}}", "fits"),
        (ELASTIC, with_init, "fits"),
        (ELASTIC, "{nodeSets: [{name: a, count: 5}]}", "fails"),
    ] {
        let mut resource = resource(kind, spec);
        resource["metadata"]["namespace"] = "data".into();
        assert_eq!(verdict(&dump, &[resource]), expected, "{kind} {spec}");
    }
}

#[test]
fn what_a_row_does_not_cover_is_not_judged() {
    let by_role = apart_by("cnpg.io/instanceRole", "primary");
    let by_role = by_role.replace("podAntiAffinity", "additionalPodAntiAffinity");
    for (change, words) in [
        (resource(DATABASE, "{plugins: [{name: backups}]}"), "spec.plugins.0.name"),
        (resource(DATABASE, &format!("{{affinity: {by_role}}}")), "cnpg.io/instanceRole"),
        (
            resource(DATABASE, "{pooling: {resources: {requests: {cpu: 9}}}}"),
            "spec.pooling.resources",
        ),
        (resource(PROMETHEUS, "{runtimeClassName: sandbox}"), "spec.runtimeClassName"),
        (resource(PROMETHEUS, "{nodeSelecter: {role: apps}}"), "spec.nodeSelecter"),
        (
            resource(PROMETHEUS, "{shardingStrategy: {mode: Topology}}"),
            "spec.shardingStrategy.mode",
        ),
        (resource(KAFKA, "{kafka: {rack: {topologyKey: rack}}}"), "spec.kafka.rack.topologyKey"),
        (pool("{replicas: 1}"), "Kafka shop/it, which was not read"),
    ] {
        let verdict = verdict(&Dump::shop(), &[change]);
        assert!(verdict.starts_with("not judged") && verdict.contains(words), "{words}: {verdict}");
    }
}

#[test]
fn an_uncovered_field_that_the_change_leaves_alone_does_not_fail_it() {
    let database = |instances: u32| {
        resource(DATABASE, &format!("{{instances: {instances}, plugins: [{{name: backups}}]}}"))
    };
    let mut dump = Dump::shop();
    dump.add(database(1));
    assert_eq!(verdict(&dump, &[database(2)]), "fits");

    let sandbox = Dump::shop().sandbox();
    sandbox.write("before.yaml", documents(&[database(1)]));
    for after in [database(2), deployment("other", 1, on_apps("1"))] {
        sandbox.write("after.yaml", documents(&[after]));
        sandbox
            .run("audit --from cluster.json --previous before.yaml --change after.yaml")
            .exits(0);
    }
}

#[test]
fn running_pods_overrule_the_rows_defaults() {
    // This operator gives the autoscaler 100m, where the row expects 500m.
    let ray = |cpu| {
        let spec =
            format!("{{enableInTreeAutoscaling: true, headGroupSpec: {{template: POD({cpu})}}}}");
        resource(RAY, &spec)
    };
    let mut head = on_apps("1");
    let autoscaler = yaml("{name: autoscaler, resources: {requests: {cpu: 100m}}}");
    head["containers"].as_array_mut().unwrap().push(autoscaler);
    let labels = json!({"ray.io/cluster": "it", "ray.io/group": "headgroup"});
    let mut dump = Dump::shop();
    dump.pod(("ray.io/v1", "RayCluster", "it"), &labels, &head, "apps-1");
    for _with_and_without_the_resource in 0..2 {
        assert_eq!(verdict(&dump, &[ray("1900m")]), "fits");
        assert_eq!(verdict(&dump, &[ray("1950m")]), "fails");
        dump.add(ray("1"));
    }
}

#[test]
fn an_edit_keeps_what_the_operator_added_to_the_same_field() {
    let database = |fields: &str| {
        resource(DATABASE, &format!("{{affinity: {{nodeSelector: {{disk: ssd}}}}, {fields}}}"))
    };
    let sized = |cpu: &str| format!("resources: {{requests: {{cpu: {cpu}}}}}");
    let size = sized("2");
    // The pod tolerates the db node's taint, though the resource does not, and its init container is as large as it.
    let spec = yaml(&format!(
        "{{nodeSelector: {{disk: ssd}}, tolerations: [{{key: dedicated, value: db}}],
          containers: [{{name: postgres, {size}}}], initContainers: [{{name: bootstrap, {size}}}]}}"
    ));
    let mut dump = Dump::shop();
    dump.add(database(&size));
    let labels = json!({"cnpg.io/cluster": "it", "cnpg.io/podRole": "instance"});
    dump.pod(("postgresql.cnpg.io/v1", "Cluster", "it"), &labels, &spec, "db-1");
    let mut smaller = database(&format!("instances: 3, {}", sized("1")));
    smaller["spec"]["affinity"]["tolerations"] = yaml("[{key: other, operator: Exists}]");
    assert_eq!(verdict(&dump, &[smaller.clone()]), "fits");
    smaller["spec"]["instances"] = 4.into();
    assert_eq!(verdict(&dump, &[smaller]), "fails");
}

#[test]
fn a_scaled_object_bounds_replicas_and_wakes_its_target() {
    let scaler = |target: &str, least: u32| {
        let spec = format!("{{scaleTargetRef: {{name: {target}}}, minReplicaCount: {least}}}");
        resource("keda.sh/v1alpha1 ScaledObject", &spec)
    };
    let mut dump = Dump::shop();
    dump.add(deployment("asleep", 0, on_apps("1")));
    let sandbox = dump.sandbox();
    assert_eq!(failures(&audit(&sandbox, &[scaler("web", 9)])), NONE);
    let too_many = failures(&audit(&sandbox, &[scaler("web", 10)])).concat();
    assert!(too_many.contains("web <- horizontalpodautoscaler/shop/keda-hpa-it"), "{too_many}");
    assert_eq!(verdict(&dump, &[scaler("asleep", 0)]), "fits");
    assert_eq!(verdict(&dump, &[scaler("asleep", 7)]), "fails");
    let mut paused = scaler("web", 10);
    paused["metadata"]["annotations"] = json!({"autoscaling.keda.sh/paused-replicas": "3"});
    assert_eq!(verdict(&dump, &[paused]), "fits");
}

#[test]
fn a_rollouts_required_anti_affinity_needs_nodes_without_the_stable_revision() {
    let rollout = |replicas: u32, cpu: &str| {
        let mut rollout = resource(
            "argoproj.io/v1alpha1 Rollout",
            &format!(
                "{{replicas: {replicas}, selector: {{matchLabels: {{app: it}}}}, template: POD({cpu}),
                  strategy: {{blueGreen: {{antiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{}}}}}}}}}}"
            ),
        );
        rollout["spec"]["template"]["metadata"] = json!({"labels": {"app": "it"}});
        rollout
    };
    let running_on = |nodes: &[&str]| {
        let mut dump = Dump::shop();
        dump.add(rollout(3, "100m"));
        let labels = json!({"app": "it", "rollouts-pod-template-hash": "h"});
        for node in nodes {
            dump.pod(("apps/v1", "ReplicaSet", "it-h"), &labels, &on_apps("100m"), node);
        }
        dump
    };
    let everywhere = running_on(&["apps-1", "apps-2", "apps-3"]);
    assert_eq!(verdict(&everywhere, &[rollout(3, "200m")]), "fails");
    assert_eq!(verdict(&everywhere, &[rollout(5, "100m")]), "fits");
    assert_eq!(
        verdict(&running_on(&["apps-1", "apps-1", "apps-2"]), &[rollout(3, "200m")]),
        "fits"
    );
}
