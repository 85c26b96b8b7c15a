//! Workloads that are down now, and changes of state that are to blame.

use serde_json::{Value, json};

use super::check::{alarms, audit, findings, silent};
use super::dump::{A_MINUTE_AGO, AN_HOUR_AGO, Dump, LONG_AGO, message, raises, sandbox};
use super::provider::Provider;
use super::render::{HOSTNAME, ZONE};
use super::world::{World, yaml};

/// Each of web's six pods needs a node of its own.
fn full_pool() -> World {
    let mut world = World::eks();
    world.app("web").requests("{cpu: 5}");
    world
}

#[test]
fn a_smaller_pool_is_blamed_once_pods_have_outwaited_the_grace() {
    let mut before = full_pool();
    before.resize("general", 8);
    before.add_app("shop/Deployment/api", 2, "general").requests("{cpu: 5}");
    let mut after = before.later();
    after.resize("general", 6);
    let waiting = |since| Dump::of(&after).pending("api", 2, since);
    let report =
        raises(Dump::of(&before), waiting(AN_HOUR_AGO), &["unschedulable api: pool/general:size"]);
    assert!(
        message(&report).starts_with("2 pods Pending since 2030-01-08 11:00 UTC; "),
        "{report:#}"
    );
    raises(Dump::of(&before), waiting(A_MINUTE_AGO), &[]);

    let sandbox = sandbox(Dump::of(&before), waiting(AN_HOUR_AGO));
    sandbox.write("patient.yaml", "pendingGrace: 2h").write("broken.yaml", "pendingGrace: soon");
    sandbox.run("audit --baseline before.json --from after.json --policy patient.yaml").exits(0);
    sandbox
        .run("audit --from after.json --policy broken.yaml")
        .refuses(&["broken.yaml", "such as"]);
    let explained =
        sandbox.run("explain deploy/api --baseline before.json --from after.json -o json");
    assert_eq!(explained.exits(1).json()["items"][0]["causes"], json!(["pool/general:size"]));
}

#[test]
fn the_pending_pod_itself_is_judged() {
    let world = World::eks();
    let canary = Dump::of(&world).pending("web", 1, AN_HOUR_AGO).edit("Pod", "web", |pod| {
        if pod["spec"]["nodeName"].is_null() {
            pod["spec"]["containers"][0]["resources"]["requests"]["memory"] = "512Gi".into();
        }
    });
    let report = raises(Dump::of(&world), canary, &["stranded web: "]);
    assert!(
        message(&report).ends_with("requests 512Gi memory, the nodes offer 32Gi"),
        "{report:#}"
    );

    let untouched = Dump::of(&world).pending("web", 1, AN_HOUR_AGO);
    let report = raises(Dump::of(&world), untouched, &["stranded web: "]);
    assert!(message(&report).contains("default-scheduler has not looked at it"), "{report:#}");
}

#[test]
fn an_outage_that_is_no_news_is_a_note() {
    let world = World::eks();
    let waiting = |count| Dump::of(&world).pending("web", count, AN_HOUR_AGO);
    raises(waiting(2), waiting(2), &[]);
    raises(waiting(2), waiting(1), &[]);
    raises(waiting(2), waiting(3), &["stranded web: "]);
    for (field, value) in
        [("priority", json!(-10)), ("schedulingGates", json!([{"name": "queue"}]))]
    {
        let meant_to_wait = waiting(2).edit("Pod", "web", |pod| pod["spec"][field] = value.clone());
        raises(Dump::of(&world), meant_to_wait, &[]);
    }

    let sandbox = sandbox(Dump::of(&world), waiting(2));
    let is_stranded =
        |finding: &Value| finding["rule"] == "stranded" && finding["severity"] == "note";
    assert_eq!(findings(&audit(&sandbox, "--from after.json"), is_stranded), ["stranded web: "]);
    // An earlier release did not record who was stranded, so nothing shows that this is old.
    sandbox.write("old.yaml", sandbox.read("config.yaml").replace("stranded: {}\n", ""));
    let report = audit(&sandbox, "--baseline old.yaml --from after.json");
    assert_eq!(findings(&report, |finding| finding["severity"] == "error"), ["stranded web: "]);
}

#[test]
fn pods_that_a_controller_may_not_create_are_an_outage() {
    let world = World::eks();
    let refused = |since: &str| {
        Dump::of(&world).edit("Deployment", "web", |web| {
            web["spec"]["replicas"] = 8.into();
            web["status"]["conditions"] = json!([{
                "type": "ReplicaFailure", "status": "True", "lastTransitionTime": since,
                "message": "pods \"web-x\" is forbidden: violates PodSecurity",
            }]);
        })
    };
    let report = raises(Dump::of(&world), refused(AN_HOUR_AGO), &["stranded web: "]);
    assert_eq!(message(&report), "2 pods refused since 2030-01-08 11:00 UTC; violates PodSecurity");
    raises(Dump::of(&world), refused(A_MINUTE_AGO), &[]);
}

#[test]
fn a_taint_or_cordon_is_blamed_only_when_it_has_outlived_the_grace() {
    let before = full_pool();
    let mut after = before.later();
    after.pool("general").only(0..2).taint("node.cilium.io/agent-not-ready:NoSchedule");
    let cause = "unschedulable web: pool/general:taint/node.cilium.io/agent-not-ready";
    raises(Dump::of(&before), Dump::of(&after), &[cause]);
    let starting = Dump::of(&after)
        .edit("Node", "", |it| it["metadata"]["creationTimestamp"] = A_MINUTE_AGO.into());
    raises(Dump::of(&before), starting, &[]);

    let mut after = before.later();
    after.pool("general").only(0..2).cordon();
    let cordoned = |since: &str| {
        Dump::of(&after).edit("Node", "", |node| {
            if node["spec"]["unschedulable"] == true {
                node["spec"]["taints"][0]["timeAdded"] = since.into();
            }
        })
    };
    let cause = "unschedulable web: pool/general:taint/node.kubernetes.io/unschedulable";
    raises(Dump::of(&before), cordoned(LONG_AGO), &[cause]);
    raises(Dump::of(&before), cordoned(A_MINUTE_AGO), &[]);
}

#[test]
fn a_stateful_sets_pod_on_an_unreachable_node_is_down() {
    let before = World::eks();
    let mut after = before.later();
    for effect in ["NoSchedule", "NoExecute"] {
        after.pool("db").only(0..1).taint(&format!("node.kubernetes.io/unreachable:{effect}"));
    }
    let lost = Dump::of(&after).edit("Node", "", |node| {
        node["status"]["conditions"][0]["lastTransitionTime"] = AN_HOUR_AGO.into();
    });
    let cause = "unschedulable postgres: pool/db:taint/node.kubernetes.io/unreachable";
    let report = raises(Dump::of(&before), lost, &[cause]);
    assert!(message(&report).starts_with("1 pod down since"), "{report:#}");
    assert!(report.to_string().contains("Its 2 pods keep running"), "{report:#}");
}

#[test]
fn an_elastic_pool_is_blamed_for_being_gone_or_for_losing_its_devices() {
    let mut before = World::eks();
    before.add_pool("gpu", 2).label("karpenter.sh/nodepool=gpu").offers("nvidia.com/gpu", "1");
    before.add_app("ml/Deployment/model", 2, "gpu").requests("{nvidia.com/gpu: 1}");
    let mut after = before.later();
    after.pool("gpu").offers("nvidia.com/gpu", "0");
    raises(
        Dump::of(&before),
        Dump::of(&after),
        &["unschedulable model: pool/gpu:allocatable/nvidia.com/gpu"],
    );

    let mut after = before.later();
    after.pools.retain(|pool| pool.name != "gpu");
    after.app("model").runs_on("general");
    let gone = |since| Dump::of(&after).pending("model", 2, since);
    raises(Dump::of(&before), gone(AN_HOUR_AGO), &["unschedulable model: pool/gpu:exists"]);
    raises(Dump::of(&before), gone(A_MINUTE_AGO), &[]);
}

#[test]
fn other_pools_taints_are_not_blamed_for_a_pool_that_is_gone() {
    let mut before = World::eks();
    before.pool("general").label("karpenter.sh/nodepool=general");
    before.app("web").spread_by(ZONE);
    let mut after = before.later();
    after.pools.retain(|pool| pool.name != "general");
    after.app("agent").runs_on("db");
    let replicas = after.app("web").runs_on("db").replicas;
    let down = Dump::of(&after).pending("web", replicas, AN_HOUR_AGO);
    let report = raises(Dump::of(&before), down, &["unschedulable web: pool/general:exists"]);
    assert!(message(&report).contains("the nodes that it could use are gone"), "{report:#}");
}

#[test]
fn explain_blames_what_the_audit_does_for_a_workload_that_was_short_already() {
    let mut before = World::eks();
    before.app("postgres").replicas = 4;
    before.app("postgres").apart_from("postgres", HOSTNAME);
    let mut after = before.later();
    after.pool("db").label("storage=ssd");
    let sandbox = sandbox(Dump::of(&before), Dump::of(&after));
    let sides = "--baseline before.json --from after.json";
    assert_eq!(alarms(&audit(&sandbox, sides)), ["unschedulable postgres: pool/db:label/storage"]);
    let explained = sandbox.run(&format!("explain data/StatefulSet/postgres {sides} -o json"));
    assert_eq!(explained.exits(1).json()["items"][0]["causes"], json!(["pool/db:label/storage"]));
}

#[test]
fn a_label_that_left_the_zone_of_a_volume_is_blamed_once() {
    let mut before = World::eks();
    before.pool("db").only(0..1).label("licensed=yes");
    let postgres = before.app("postgres").spec("nodeSelector: {licensed: 'yes'}");
    (postgres.replicas, postgres.disks) = (1, true);
    let mut after = before.later();
    after.pool("db").only(0..1).label("licensed-");
    after.pool("db").only(1..2).label("licensed=yes");
    let sandbox = sandbox(Dump::of(&before), Dump::of(&after));
    let found = alarms(&audit(&sandbox, "--baseline config.yaml --from after.json"));
    assert_eq!(found, ["unschedulable postgres: pool/db:label/licensed"]);
    // A baseline from after the move knows of it.
    raises(Dump::of(&after), Dump::of(&after), &[]);
}

#[test]
fn a_daemon_set_must_fit_when_its_nodes_shrink() {
    let mut before = World::eks();
    before.app("web").replicas = 12;
    let mut after = before.later();
    after.pool("general").offers("pods", "2");
    after.app("agent").runs_on("db");
    raises(
        Dump::of(&before),
        Dump::of(&after),
        &["unschedulable agent: pool/general:allocatable/pods"],
    );
}

#[test]
fn an_agent_may_find_a_few_autoscaled_nodes_full() {
    let crowded_out = |world: &World, nodes: usize| {
        let mut dump = Dump::of(world);
        for pod in dump.named("Pod", "agent").take(nodes) {
            let node = pod["spec"].as_object_mut().unwrap().remove("nodeName");
            let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
            pod["spec"]["affinity"]["nodeAffinity"] = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
            pod["metadata"]["creationTimestamp"] = AN_HOUR_AGO.into();
            pod["status"] = json!({"phase": "Pending"});
        }
        dump
    };
    let mut world = World::eks();
    world.app("web").requests("{cpu: 7900m}");
    raises(Dump::of(&world), crowded_out(&world, 1), &["stranded agent: "]);
    world.pool("general").label("karpenter.sh/nodepool=general");
    raises(Dump::of(&world), crowded_out(&world, 1), &[]);
    raises(Dump::of(&world), crowded_out(&world, 3), &["stranded agent: "]);
}

#[test]
fn a_claim_that_got_no_class_is_put_down_to_the_lost_default() {
    let class = |is_default: bool| {
        format!(
            "{{provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer,
              metadata: {{annotations: {{storageclass.kubernetes.io/is-default-class: '{is_default}'}}}}}}"
        )
    };
    let mut before = World::eks();
    before.object("StorageClass/standard", &class(true));
    let queue = before.add_app("shop/Deployment/queue", 1, "general");
    queue.spec("volumes: [{name: data, persistentVolumeClaim: {claimName: spool}}]");
    let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let mut after = before.later();
    after.object("StorageClass/standard", &class(false));
    after.object("PersistentVolumeClaim/shop/spool", claim);
    let waiting = Dump::of(&after).pending("queue", 1, AN_HOUR_AGO);
    raises(Dump::of(&before), waiting, &["unschedulable queue: storageclass/standard:default"]);
}

#[test]
fn the_first_matching_toleration_decides_an_eviction() {
    let timed = "{key: patching, operator: Exists, effect: NoExecute, tolerationSeconds: 60}";
    for (tolerations, is_evicted) in [
        (format!("[{timed}, {{key: patching, operator: Exists}}]"), true),
        (format!("[{{key: patching, operator: Exists}}, {timed}]"), false),
    ] {
        let mut world = World::eks();
        world.app("web").spec(&format!("tolerations: {tolerations}"));
        let sandbox = sandbox(Dump::of(&world), Dump::of(&world));
        let report =
            audit(&sandbox, "--from after.json --set pool/general:taint/patching=NoExecute");
        assert_eq!(alarms(&report).iter().any(|it| it.starts_with("evicted web")), is_evicted);
    }
}

#[test]
fn an_agent_may_become_critical() {
    let before = World::eks();
    let mut after = before.later();
    after.app("agent").spec("priorityClassName: system-node-critical");
    raises(Dump::of(&before), Dump::of(&after), &[]);
}

#[test]
fn a_claim_template_replaces_a_volume_of_its_name() {
    let mut world = World::eks();
    world.app("postgres").spec("volumes: [{name: data, persistentVolumeClaim: {claimName: none}}]");
    world.app("postgres").disks = true;
    let sandbox = sandbox(Dump::of(&world), Dump::of(&world));
    sandbox.run("explain sts/postgres --from after.json").exits(0);
}

#[test]
fn all_commands_name_the_volume_that_decides() {
    let mut world = World::eks();
    world.app("postgres").disks = true;
    let sandbox = sandbox(Dump::of(&world), Dump::of(&world));
    for command in ["audit", "explain sts/postgres", "simulate"] {
        let run = sandbox.run(&format!("{command} --from after.json --set pool/db:size=2 -o json"));
        let said = run.exits(1).stdout;
        assert!(
            said.contains("volume data-postgres-") && said.contains("is tied to zone"),
            "{said}"
        );
    }
}

#[test]
fn a_changed_template_is_not_said_to_leave_its_pods_running() {
    let before = World::eks();
    let mut after = before.later();
    after.app("web").spec("nodeSelector: {disk: nvme}");
    let cause = "unschedulable web: workload/shop/Deployment/web:nodeSelector";
    let report = raises(Dump::of(&before), Dump::of(&after), &[cause]);
    assert!(
        report["findings"][0]["runningPods"].as_str().unwrap().contains("takes running pods down")
    );
}

#[test]
fn remedies_leave_alone_what_is_not_the_users_to_set() {
    let mut before = World::eks();
    before
        .pool("db")
        .label("kubernetes.io/arch=amd64")
        .label("eks.amazonaws.com/capacityType=ON_DEMAND");
    before.pool("db").label("nvidia.com/gpu.deploy.driver=true").taint("exclusive:NoExecute");
    let mut after = before.later();
    after.pool("db").label("kubernetes.io/arch=arm64").label("eks.amazonaws.com/capacityType=SPOT");
    after.pool("db").label("nvidia.com/gpu.deploy.driver=paused").label("storage=ssd").untaint();
    let sandbox = sandbox(Dump::of(&before), Dump::of(&after));
    let report =
        sandbox.run("diff --baseline before.json --from after.json -o json").exits(1).json();
    let drifts = report["drift"].as_array().unwrap();
    let with_commands = drifts.iter().filter(|it| it["remedy"]["commands"].get(0).is_some());
    let ids: Vec<_> = with_commands.map(|it| it["id"].as_str().unwrap()).collect();
    assert_eq!(
        (drifts.len(), &ids[..]),
        (6, &["pool/db:label/storage", "pool/db:taint/dedicated"][..])
    );
}

#[test]
fn what_providers_rewrite_by_themselves_is_not_drift() {
    for (constant, key) in [
        ("eks.amazonaws.com/capacityType=SPOT", "node.kubernetes.io/instance-type"),
        ("karpenter.sh/nodepool=general", "kubernetes.azure.com/priority"),
        ("karpenter.sh/nodepool=general", "topology.ebs.csi.eks.amazonaws.com/zone"),
        ("cattle.io/os=linux", "rke.cattle.io/machine"),
    ] {
        let mut before = World::eks();
        before.pool("general").label(constant).label(&format!("{key}=one"));
        let mut after = before.later();
        after.pool("general").label(&format!("{key}=another"));
        silent(&before, &after);
    }
    let mut before = World::on(Provider::Gke);
    let mut after = before.later();
    before.add_pool("nap-e2-standard-2-1a2b", 2);
    after.add_pool("nap-n2-highcpu-8-3c4d", 1);
    silent(&before, &after);
}

#[test]
fn a_new_service_on_fargate_is_not_held_to_the_default_scheduler() {
    let mut before = World::empty(Provider::Eks);
    let fargate = "eks.amazonaws.com/compute-type=fargate";
    before.add_pool("", 2).label(fargate).taint(&format!("{fargate}:NoSchedule"));
    before.add_app("shop/Deployment/web", 1, "");
    let mut after = before.later();
    after.add_app("shop/Deployment/cart", 1, "").apart_from("cart", HOSTNAME);
    let rewritten = |world: &World| {
        Dump::of(world)
            .edit("Pod", "", |pod| pod["spec"]["schedulerName"] = yaml("fargate-scheduler"))
    };
    raises(rewritten(&before), rewritten(&after), &[]);
}
