//! A change is played out: its workloads together, and each rollout beside its old pods.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Dump, NONE, audit, deployment, documents, failures, on_apps, pod_spec, yaml};

const APPS: [&str; 3] = ["apps-1", "apps-2", "apps-3"];

fn on_each_node() -> Vec<String> {
    APPS.map(String::from).into()
}

fn apart(name: &str) -> Value {
    let term = format!(
        "{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: {name}}}}}}}"
    );
    let affinity = format!(
        "{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    );
    pod_spec("100m", &format!("{{nodeSelector: {{role: apps}}, affinity: {affinity}}}"))
}

fn rolling(mut deployment: Value, unavailable: u32) -> Value {
    deployment["spec"]["strategy"] = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}});
    deployment
}

fn with_image(mut workload: Value, image: &str) -> Value {
    workload["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
    workload
}

/// The shop with `vault` on these nodes, of which no pod may be unavailable.
fn shop_with_vault(spec: Value, nodes: &[String]) -> (Dump, Value) {
    let mut dump = Dump::shop();
    let (index, vault) = (dump.0.len(), rolling(deployment("vault", nodes.len(), spec.clone()), 0));
    dump.app("vault", spec, nodes);
    dump.0[index]["spec"] = vault["spec"].clone();
    (dump, vault)
}

fn simulate(dump: &Dump, change: &[Value], code: i32) -> Value {
    let sandbox = dump.sandbox();
    sandbox.write("change.yaml", documents(change));
    sandbox.run("simulate --from cluster.json --change change.yaml -o json").exits(code).json()
}

#[test]
fn any_edit_of_a_template_starts_a_rollout_and_the_same_manifest_starts_none() {
    let (dump, vault) = shop_with_vault(apart("vault"), &on_each_node());
    let sandbox = dump.sandbox();
    let mut configured = vault.clone();
    configured["spec"]["template"]["metadata"]["annotations"] = json!({"checksum/config": "2"});
    let stalls = ["rollout-blocked vault <- Deployment/vault:template"];

    assert_eq!(failures(&audit(&sandbox, std::slice::from_ref(&vault))), NONE);
    assert_eq!(failures(&audit(&sandbox, &[with_image(vault.clone(), "app:2")])), stalls);
    assert_eq!(failures(&audit(&sandbox, &[configured])), stalls);
    let cured = audit(&sandbox, &[rolling(with_image(vault.clone(), "app:2"), 1)]);
    assert_eq!(failures(&cured), NONE);
    assert_eq!(
        cured.json()["drift"].as_array().unwrap().len(),
        1,
        "an image is drift only as a cause"
    );

    let item = &simulate(&dump, &[with_image(vault, "app:2")], 1)["items"][0];
    assert_eq!((&item["replicas"], &item["placed"]), (&json!(3), &json!(0)));
    assert_eq!(item["pending"][1]["cause"], "rollout");
}

#[test]
fn old_pods_repel_successors_that_no_longer_keep_apart() {
    let (dump, _) = shop_with_vault(apart("vault"), &on_each_node());
    let relaxed = deployment("vault", 3, on_apps("100m"));
    assert_eq!(failures(&audit(&dump.sandbox(), std::slice::from_ref(&relaxed))), NONE);
    let found = failures(&audit(&dump.sandbox(), &[rolling(relaxed, 0)]));
    assert_eq!(found, ["rollout-blocked vault <- Deployment/vault:podAntiAffinity"]);
}

#[test]
fn a_rollout_of_a_workload_that_is_short_already_fails_only_if_it_leaves_it_shorter() {
    let (mut dump, mut vault) = shop_with_vault(apart("vault"), &on_each_node());
    vault["spec"]["replicas"] = json!(4);
    let running = dump.0.iter_mut().find(|it| it["metadata"]["name"] == "vault").unwrap();
    running["spec"]["replicas"] = json!(4);
    assert_eq!(failures(&audit(&dump.sandbox(), &[with_image(vault, "app:2")])), NONE);
}

#[test]
fn an_old_pod_keeps_its_disk_unless_the_driver_attaches_nothing() {
    let spec = pod_spec(
        "1",
        "{nodeSelector: {role: apps}, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}",
    );
    let (mut dump, vault) = shop_with_vault(spec, &["apps-1".to_owned()]);
    dump.add(yaml(
        "{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound},
          metadata: {name: data, namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
          spec: {accessModes: [ReadWriteOnce], volumeName: disk}}",
    ));
    dump.add(yaml(
        "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk},
          spec: {accessModes: [ReadWriteOnce], csi: {driver: disks.example.com, volumeHandle: one}}}",
    ));
    let change = [with_image(vault, "app:2")];
    let run = audit(&dump.sandbox(), &change);
    assert_eq!(failures(&run), ["rollout-blocked vault <- Deployment/vault:template"]);
    assert!(run.stdout.contains("keeps disk data attached to apps-1"), "{}", run.stdout);

    dump.add(yaml(
        "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disks.example.com}, spec: {attachRequired: false}}",
    ));
    assert_eq!(failures(&audit(&dump.sandbox(), &change)), NONE);
}

/// A StatefulSet or DaemonSet with a pod on each node of the pool, and its manifest.
fn shop_with_set(kind: &str, spec: Value) -> (Dump, Value) {
    let mut set = deployment("set", 3, spec.clone());
    set["kind"] = json!(kind);
    let fields = set["spec"].as_object_mut().unwrap();
    fields.retain(|key, _| key != "strategy" && (key != "replicas" || kind == "StatefulSet"));
    let mut dump = Dump::shop();
    dump.add(set.clone());
    for (ordinal, node) in APPS.into_iter().enumerate() {
        dump.pod(("apps/v1", kind, "set"), &json!({"app": "set"}), &spec, node);
        dump.0.last_mut().unwrap()["metadata"]["name"] = json!(format!("set-{ordinal}"));
    }
    (dump, set)
}

#[test]
fn a_daemon_set_that_surges_meets_its_own_host_port() {
    let mut spec = on_apps("100m");
    spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]);
    let (dump, set) = shop_with_set("DaemonSet", spec);
    let mut change = with_image(set, "app:2");
    assert_eq!(failures(&audit(&dump.sandbox(), std::slice::from_ref(&change))), NONE);
    change["spec"]["updateStrategy"] = yaml("rollingUpdate: {maxSurge: 1, maxUnavailable: 0}");
    assert_eq!(
        failures(&audit(&dump.sandbox(), &[change])),
        ["rollout-blocked set <- DaemonSet/set:template"]
    );
}

#[test]
fn a_stateful_set_stops_at_the_first_pod_that_does_not_fit() {
    let (dump, mut set) = shop_with_set("StatefulSet", on_apps("1"));
    set["spec"]["template"]["spec"] = on_apps("3");
    let item = &simulate(&dump, &[set], 1)["items"][0];
    let pending = item["pending"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["cause"].clone(), it["count"].clone()));
    assert_eq!(
        pending.collect::<Vec<_>>(),
        [(json!("unschedulable"), json!(1)), (json!("rollout"), json!(2))]
    );
}

#[test]
fn a_default_request_grows_every_workload_that_takes_it() {
    let mut dump = Dump::shop();
    for name in ["one", "two"] {
        let mut spec = on_apps("0");
        spec["containers"][0]["resources"] = json!({});
        dump.app(name, spec, &on_each_node());
    }
    let range = |cpu| {
        yaml(&format!(
            "{{apiVersion: v1, kind: LimitRange, metadata: {{name: defaults, namespace: shop}},
              spec: {{limits: [{{type: Container, defaultRequest: {{cpu: {cpu}}}}}]}}}}"
        ))
    };
    assert_eq!(failures(&audit(&dump.sandbox(), &[range("1")])), NONE);
    let found = failures(&audit(&dump.sandbox(), &[range("1500m")]));
    assert_eq!(found, ["unschedulable two <- limitrange/shop/defaults:exists"]);
    simulate(&dump, &[range("1500m")], 1);
}

#[test]
fn an_autoscaler_holds_the_count_between_what_runs_and_its_maximum() {
    let mut dump = Dump::shop();
    dump.add(yaml(
        "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: shop},
          spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 1, maxReplicas: 5}}",
    ));
    let replicas = |stated, cpu| {
        simulate(&dump, &[deployment("web", stated, on_apps(cpu))], 0)["items"][0]["replicas"]
            .clone()
    };
    assert_eq!([replicas(1, "1100m"), replicas(40, "1")], [3, 5]);
}

#[test]
fn nodes_that_become_too_small_displace_their_pods() {
    let sandbox = Dump::shop().sandbox();
    for command in ["audit", "simulate"] {
        for (cpu, code) in [("2", 0), ("1500m", 1)] {
            sandbox
                .run(&format!(
                    "{command} --from cluster.json --set pool/apps:allocatable/cpu={cpu}"
                ))
                .exits(code);
        }
    }
}

#[test]
fn old_trouble_that_a_change_eases_does_not_fail_it() {
    let mut dump = Dump::shop();
    dump.app("lone", apart("lone"), &["apps-1".to_owned()]);
    dump.app("pair", apart("pair"), &on_each_node()[..2]);
    let sandbox = dump.sandbox();
    sandbox.write(
        ".schedrift.yaml",
        "expect: [{workload: '*/lone', minZones: 3}, {workload: '*/pair', minZones: 3}]",
    );
    assert_eq!(failures(&audit(&sandbox, &[deployment("lone", 2, apart("lone"))])), NONE);
    assert_eq!(
        failures(&audit(&sandbox, &[deployment("pair", 1, apart("pair"))])),
        ["expectation pair <- "]
    );
}

/// Four workloads share three nodes of 4 cpus. One to four of them get another count or request.
#[test]
fn an_audit_fails_what_a_simulation_leaves_pending_as_flags_and_as_manifests() {
    let (mut pending, mut placed) = (0, 0);
    for seed in 0..24 {
        let mut dice = Rng::with_seed(seed);
        let mut dump = Dump::shop();
        dump.0.retain(|object| object["kind"] == "Node");
        let (mut manifests, mut flags, edited) = (Vec::new(), String::new(), dice.usize(1..=4));
        for (index, name) in ["a", "b", "c", "d"].into_iter().enumerate() {
            let (mut replicas, mut cpu) =
                (dice.usize(0..=3), format!("{}m", 100 * dice.u32(3..=9)));
            let strategy = dice.u32(0..3);
            let manifest = |replicas, cpu: &str| {
                let recreated = deployment(name, replicas, on_apps(cpu));
                if strategy == 2 { recreated } else { rolling(recreated, strategy) }
            };
            let first = dump.0.len();
            dump.app(name, on_apps(&cpu), &on_each_node()[..replicas]);
            dump.0[first]["spec"] = manifest(replicas, &cpu)["spec"].clone();
            if index >= edited {
                continue;
            }
            if dice.bool() {
                replicas = dice.usize(0..=9);
                flags += &format!(" --scale shop/Deployment/{name}={replicas}");
            } else {
                cpu = format!("{}m", 100 * dice.u32(2..=28));
                flags += &format!(" --set workload/shop/Deployment/{name}:requests=cpu={cpu}");
            }
            manifests.push(manifest(replicas, &cpu));
        }
        let sandbox = dump.sandbox();
        sandbox.write("change.yaml", documents(&manifests));
        let code =
            |command, change| sandbox.run(&format!("{command} --from cluster.json {change}")).code;
        let [as_flags, as_manifests] = [flags.as_str(), "--change change.yaml"]
            .map(|change| [code("audit", change), code("simulate", change)]);
        assert_eq!(as_flags, as_manifests, "seed {seed}:{flags}");
        assert!(matches!(as_flags, [0, 0] | [1, 0 | 1]), "seed {seed}: {as_flags:?} for{flags}");
        *(if as_flags[1] == 1 { &mut pending } else { &mut placed }) += 1;
    }
    assert!(pending >= 5 && placed >= 5, "{pending} and {placed} prove too little");
}
