//! Each kind of command that undoes a drift is run on a real server, and gives back the whole object as it was.

use serde_json::{Value, json};

use crate::harness::ControlPlane;

const WEB: &str = "deployment/web -n shop";
const POOL: &str = "nodepool/burst";
const CLASS: &str = "ec2nodeclass/default";

/// The object, the end of the drift's id, and the patch that makes it drift. `POD` stands for the way to a pod spec.
const DRIFTS: &[(&str, &str, &str)] = &[
    (WEB, "web:requests", "POD {containers: [{name: main, resources: {requests: {cpu: 1}}}]}"),
    (
        WEB,
        "web:requests",
        "POD {containers: [{name: main, resources: {requests: {memory: null}}}]}",
    ),
    (
        WEB,
        "web:requests",
        "POD {containers: [{name: main, resources: {requests: {example.com/gpu: 2}, limits: {example.com/gpu: 2}}}]}",
    ),
    (WEB, "web:requests", "POD {containers: [{name: helper, resources: {requests: {cpu: 1}}}]}"),
    (WEB, "web:requests", "POD {initContainers: [{name: setup, resources: {requests: {cpu: 3}}}]}"),
    (WEB, "web:nodeSelector", "POD {nodeSelector: {disk: hdd, rack: a}}"),
    (WEB, "web:tolerations", "POD {tolerations: null}"),
    (WEB, "web:nodeAffinity", "POD {affinity: {nodeAffinity: null}}"),
    (
        WEB,
        "web:podAffinity",
        "POD {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: disk}]}}}",
    ),
    (WEB, "web:podAntiAffinity", "POD {affinity: {podAntiAffinity: null}}"),
    (
        WEB,
        "web:topologySpreadConstraints",
        "POD {topologySpreadConstraints: [{topologyKey: disk, maxSkew: 3}]}",
    ),
    (WEB, "web:runtimeClassName", "POD {runtimeClassName: sandbox}"),
    (WEB, "web:schedulerName", "POD {schedulerName: other}"),
    (WEB, "web:priorityClassName", "POD {priorityClassName: null}"),
    (WEB, "web:schedulingGates", "POD {schedulingGates: [{name: example.com/hold}]}"),
    (WEB, "web:nodeName", "POD {nodeName: n1}"),
    (WEB, "/role", "spec: {template: {metadata: {labels: {role: back}}}}"),
    (WEB, "web:strategy", "spec: {strategy: {type: Recreate, rollingUpdate: null}}"),
    (
        "cronjob/nightly -n limited",
        "nightly:requests",
        "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: main, resources: {limits: {cpu: 3}}}]}}}}}",
    ),
    ("node/n1", "apps:label/disk", "metadata: {labels: {disk: hdd}}"),
    ("namespace/shop", "shop:label/tier", "metadata: {labels: {tier: null}}"),
    (
        "namespace/shop",
        "shop:nodeSelector",
        "metadata: {annotations: {scheduler.alpha.kubernetes.io/node-selector: disk=hdd}}",
    ),
    (
        "namespace/shop",
        "shop:tolerations",
        "metadata: {annotations: {scheduler.alpha.kubernetes.io/defaultTolerations: null}}",
    ),
    ("quota/share -n limited", "share:hard/pods", "spec: {hard: {pods: 1}}"),
    ("pdb/web -n shop", "web:minAvailable", "spec: {minAvailable: null, maxUnavailable: 0}"),
    (
        "pdb/web -n shop",
        "web:unhealthyPodEvictionPolicy",
        "spec: {unhealthyPodEvictionPolicy: AlwaysAllow}",
    ),
    ("hpa/web -n shop", "web:minReplicas", "spec: {minReplicas: 7}"),
    ("priorityclass/high", "high:globalDefault", "globalDefault: true"),
    ("runtimeclass/sandbox", "sandbox:overhead", "overhead: {podFixed: {cpu: 1}}"),
    ("runtimeclass/sandbox", "sandbox:nodeSelector", "scheduling: {nodeSelector: null}"),
    ("runtimeclass/sandbox", "sandbox:tolerations", "scheduling: {tolerations: null}"),
    ("storageclass/fast", "fast:allowedTopologies", "allowedTopologies: null"),
    (
        "storageclass/fast",
        "fast:default",
        "metadata: {annotations: {storageclass.kubernetes.io/is-default-class: null}}",
    ),
    ("deviceclass/gpu", "gpu:selectors", "spec: {selectors: null}"),
    (POOL, "burst:label/disk", "spec: {template: {metadata: {labels: {disk: hdd}}}}"),
    (POOL, "burst:limits/cpu", "spec: {limits: {cpu: '1'}}"),
    (POOL, "burst:weight", "spec: {weight: 50}"),
    (POOL, "burst:nodeClassName", "spec: {template: {spec: {nodeClassRef: {name: other}}}}"),
    (CLASS, "default:podsPerCore", "spec: {kubelet: {podsPerCore: 2}}"),
    (CLASS, "default:instanceStorePolicy", "spec: {instanceStorePolicy: RAID0}"),
    (CLASS, "default:kubeReserved", "spec: {kubelet: {kubeReserved: {cpu: '2'}}}"),
    (CLASS, "default:systemReserved", "spec: {kubelet: {systemReserved: null}}"),
    (CLASS, "default:evictionHard", "spec: {kubelet: {evictionHard: {memory.available: 20%}}}"),
];

#[test]
fn each_remedy_changes_the_drifted_field_and_nothing_else() {
    let plane = cluster();
    for (baseline, flags) in [("full.json", ""), ("config.json", "--config-only")] {
        let snapshot = format!("snapshot --output-file {baseline} {flags}");
        plane.schedrift().args(snapshot.split_whitespace()).assert().success();
    }
    // Made since the baseline, and no part of any drift below.
    patch(&plane, WEB, "POD {containers: [{name: main, resources: {limits: {cpu: 3}}}]}");
    patch(&plane, "quota/share -n limited", "spec: {hard: {requests.cpu: 12}}");
    patch(&plane, POOL, "spec: {limits: {memory: 500Gi}}");

    for (object, id, drift) in DRIFTS {
        // A config-only snapshot leaves out limits, so it is tried on what concerns those.
        let baselines = if id.ends_with(":requests") { 2 } else { 1 };
        for baseline in &["full.json", "config.json"][..baselines] {
            let before = whole(&plane, object);
            patch(&plane, object, drift);
            assert_ne!(whole(&plane, object), before, "{drift} changes nothing");
            undo(&plane, baseline, id);
            assert_eq!(whole(&plane, object), before, "{id} from {baseline}, after {drift}");
        }
    }

    let before = whole(&plane, "node/n1");
    kubectl(&plane, "taint node n1 dedicated=batch:NoSchedule --overwrite");
    undo(&plane, "full.json", "apps:taint/dedicated");
    assert_eq!(whole(&plane, "node/n1"), before);

    let before = whole(&plane, "priorityclass/high");
    kubectl(&plane, "delete priorityclass high");
    undo(&plane, "full.json", "high:exists");
    assert_eq!(whole(&plane, "priorityclass/high"), before);

    kubectl(&plane, "create priorityclass new --value=1");
    undo(&plane, "full.json", "new:exists");
    assert!(!kubectl(&plane, "get priorityclasses -o name").contains("/new"));

    // A patch could only replace the whole list, and with it the limit on claims.
    let limits =
        "[{type: PersistentVolumeClaim, max: {storage: 10Gi}}, {type: Container, max: {cpu: 2}}]";
    patch(&plane, "limitrange/bounds -n limited", &format!("spec: {{limits: {limits}}}"));
    assert_eq!(commands(&plane, "full.json", "bounds:max"), Vec::<String>::new());
}

fn cluster() -> ControlPlane {
    let plane = ControlPlane::start();
    for (kind, plural, group) in [
        ("NodePool", "nodepools", "karpenter.sh"),
        ("EC2NodeClass", "ec2nodeclasses", "karpenter.k8s.aws"),
    ] {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": [version]},
        });
        plane.write("definition.json", definition.to_string());
        kubectl(&plane, "create -f definition.json");
    }
    kubectl(&plane, "wait crd --all --for condition=Established");
    plane.write("objects.yaml", include_str!("../../fixtures/remedies.yaml"));
    kubectl(&plane, "create -f objects.yaml");
    plane
}

fn kubectl(plane: &ControlPlane, line: &str) -> String {
    let run = plane.kubectl().args(shlex::split(line).unwrap()).assert().success();
    String::from_utf8_lossy(&run.get_output().stdout).into_owned()
}

fn patch(plane: &ControlPlane, object: &str, yaml: &str) {
    let yaml = match yaml.strip_prefix("POD ") {
        Some(spec) => format!("spec: {{template: {{spec: {spec}}}}}"),
        None => yaml.to_owned(),
    };
    plane.write("patch.yaml", yaml);
    let style = if [POOL, CLASS].contains(&object) { "merge" } else { "strategic" };
    kubectl(plane, &format!("patch {object} --type={style} --patch-file patch.yaml"));
}

/// The object without what the server changes at each write.
fn whole(plane: &ControlPlane, object: &str) -> Value {
    let mut object: Value =
        serde_json::from_str(&kubectl(plane, &format!("get {object} -o json"))).unwrap();
    let metadata = object["metadata"].as_object_mut().unwrap();
    for key in ["resourceVersion", "generation", "uid", "creationTimestamp"] {
        metadata.remove(key);
    }
    object
}

/// The commands of the one drift whose id ends so.
fn commands(plane: &ControlPlane, baseline: &str, id: &str) -> Vec<String> {
    let run =
        plane.schedrift().args(["diff", "--baseline", baseline, "-o", "json"]).assert().code(1);
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let drifts = report["drift"].as_array().unwrap();
    let drift = drifts.iter().find(|drift| drift["id"].as_str().unwrap().ends_with(id));
    let drift = drift.unwrap_or_else(|| panic!("no {id} in {:#}", report["drift"]));
    serde_json::from_value(drift["remedy"]["commands"].clone()).unwrap_or_default()
}

fn undo(plane: &ControlPlane, baseline: &str, id: &str) {
    let commands = commands(plane, baseline, id);
    assert!(!commands.is_empty(), "{id} has no command");
    for command in commands {
        kubectl(plane, command.strip_prefix("kubectl ").unwrap());
    }
}
