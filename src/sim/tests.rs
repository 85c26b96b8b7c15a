//! The shortcuts against the long way, in which everything is built afresh.

use std::io::Read;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::cycle_state::CycleState;
use super::state::Reservations;
use super::{NodeTable, Outcome, Placement, Scheduler, TieBreak, World};
use crate::admit::pod::{Admitted, IncomingPod, Injected, Revision};
use crate::model::{Cluster, Node, Pod, Sym, Taint, UndoState, well_known};
use crate::policy::Policy;
use crate::testing;

#[test]
fn a_run_of_replicas_equals_placing_each_in_a_fresh_cluster() {
    let (mut placed, mut preempting, mut stuck, mut binding, mut counted) = (0, 0, 0, 0, 0);
    for (seed, mut random, world) in enlarged_worlds() {
        let is_probe = |name: Sym| name.starts_with("probe-");
        for probe in world.cluster.workloads.values().filter(|it| is_probe(it.id.name)) {
            let Ok(admitted) = world.admit(probe, Revision::Next, &Injected::default()) else {
                continue;
            };
            let admitted = admitted.after(0, [1, 2, 5, 12, 30][random.usize(..5)]);
            let tie = TieBreak::BOTH[random.usize(..2)];
            let run = Scheduler::new(&world, tie).place(&admitted);
            if Scheduler::new(&world, tie).has_room_for(&admitted) {
                assert_eq!(run.stuck, None, "seed {seed}, {}", probe.id);
                counted += 1;
            }
            let mut cluster = world.cluster.clone();
            for placement in &run.placements {
                let context = format!("seed {seed}, {}, replica {}", probe.id, placement.replica);
                let incoming = admitted.replica(placement.replica, &cluster);
                let took = check_step(&mut cluster, &incoming, placement, &context);
                binding += usize::from(!took.volumes.is_empty() || !took.provisioning.is_empty());
                record(took, &mut cluster);
                placed += 1;
                preempting += usize::from(!placement.victims.is_empty());
            }
            if let Some((replica, _)) = run.stuck {
                let incoming = admitted.replica(replica, &cluster);
                let fresh = World::new(cluster, &Policy::default());
                let outcome = Scheduler::new(&fresh, tie).examine(&incoming).outcome;
                let fits = matches!(outcome, Outcome::Fits { .. } | Outcome::Preempts { .. });
                assert!(!fits, "seed {seed}, {}: stuck, yet {outcome:?}", probe.id);
                stuck += 1;
            }
        }
    }
    assert!(placed > 1000 && preempting > 100 && stuck > 30, "{placed} {preempting} {stuck}");
    assert!(binding > 10, "only {binding} placements bound a claim");
    assert!(counted > 10, "counting settled only {counted} runs");
}

#[test]
fn preempting_placed_pods_equals_preempting_them_in_a_fresh_cluster() {
    let mut evicted = 0;
    for (seed, mut random, world) in enlarged_worlds() {
        let probes = world.cluster.workloads.values().filter(|it| it.id.name.starts_with("probe-"));
        let probes =
            probes.filter_map(|it| world.admit(it, Revision::Next, &Injected::default()).ok());
        // Replicas with one name each would be placed three times over.
        let probes = probes.filter(|it| !it.replicas_differ());
        for probe in probes.take(2) {
            let mut scheduler = Scheduler::new(&world, TieBreak::Apart);
            let mut cluster = world.cluster.clone();
            for (priority, count) in
                [(-5, random.u32(1..12)), (-10, 20), (500, 2), (500, 2), (-5, 2)]
            {
                let admitted = probe.clone().edited(|pod| {
                    let spec = Arc::make_mut(&mut pod.spec);
                    spec.priority = Some(priority);
                    spec.containers[0].requests =
                        serde_json::from_value(json!({"cpu": "3"})).unwrap();
                });
                for placement in scheduler.place(&admitted.after(0, count)).placements {
                    let context =
                        format!("seed {seed}, priority {priority}, replica {}", placement.replica);
                    let incoming = admitted.replica(placement.replica, &cluster);
                    record(check_step(&mut cluster, &incoming, &placement, &context), &mut cluster);
                    evicted += placement
                        .victims
                        .iter()
                        .filter(|it| **it >= world.cluster.pods.len())
                        .count();
                }
            }
        }
    }
    assert!(evicted > 30, "only {evicted} placed pods were preempted");
}

#[test]
fn losing_nodes_equals_closing_them_and_removing_each_pod() {
    let mut changed = 0;
    for (seed, mut random, world) in enlarged_worlds() {
        let lost = (0..world.nodes.count()).filter(|_| random.bool()).collect_vec();
        for probe in world.cluster.workloads.values().filter(|it| it.id.name.starts_with("probe-"))
        {
            let Ok(admitted) = world.admit(probe, Revision::Next, &Injected::default()) else {
                continue;
            };
            let nodes_after = |take_away: fn(&mut Scheduler, usize)| {
                let mut scheduler = Scheduler::new(&world, TieBreak::Apart);
                scheduler.place(&admitted.after(0, 1));
                lost.iter().for_each(|node| take_away(&mut scheduler, *node));
                let run = scheduler.place(&admitted.after(1, 8));
                run.placements.into_iter().map(|it| (it.node, it.victims)).collect_vec()
            };
            let one_by_one = nodes_after(|scheduler, node| {
                let pods = scheduler.on_node(node).collect_vec();
                pods.into_iter().for_each(|pod| scheduler.remove_pod(pod));
                scheduler.close(node);
            });
            let at_once = nodes_after(|scheduler, node| scheduler.lose(node));
            assert_eq!(at_once, one_by_one, "seed {seed}, {}", probe.id);
            changed += usize::from(nodes_after(|scheduler, node| scheduler.close(node)) != at_once);
        }
    }
    assert!(changed > 5, "the pods on lost nodes mattered to only {changed} runs");
}

/// Each recorded case, enlarged, with its seed and the generator that did it.
fn enlarged_worlds() -> impl Iterator<Item = (usize, fastrand::Rng, World)> {
    let cases = recorded_cases();
    (0..testing::rounds(cases.len())).map(move |seed| {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let cluster = enlarged(&cases[seed % cases.len()], &mut random);
        (seed, random, World::new(cluster, &Policy::default()))
    })
}

/// Checks one placement against `cluster`, and then makes it there. Returns the storage that it takes.
fn check_step(
    cluster: &mut Cluster,
    incoming: &IncomingPod,
    placement: &Placement,
    context: &str,
) -> Reservations {
    let fresh = World::new(cluster.clone(), &Policy::default());
    let mut scheduler = Scheduler::new(&fresh, TieBreak::Apart);
    let profile = scheduler.profile_for(&incoming.pod).unwrap();
    let mut cycle = CycleState::new(incoming, profile, &scheduler.state);
    match scheduler.examine(incoming).outcome {
        Outcome::Fits { best } => {
            assert!(best.contains(&placement.node), "{context}: {placement:?} is not in {best:?}");
            assert_eq!(placement.victims, [0; 0], "{context}");
        }
        Outcome::Preempts { preemption, .. } => {
            let ours =
                super::preemption::try_node(&mut cycle, placement.node, &mut scheduler.state);
            let ours = ours.unwrap_or_else(|_| panic!("{context}: {placement:?} does not help"));
            assert!(ours.ties_with(&preemption), "{context}: {ours:?}, not {preemption:?}");
            assert_eq!(ours.victims, placement.victims, "{context}");
        }
        outcome => panic!("{context}: {placement:?}, yet {outcome:?}"),
    }
    let pods = Arc::make_mut(&mut cluster.pods);
    // A victim keeps its index, and is on no node.
    placement.victims.iter().for_each(|victim| pods[*victim].node = None);
    pods.push(Pod { node: Some(fresh.nodes.get(placement.node).name), ..(*incoming.pod).clone() });
    cycle.filters.for_each(|it| it.reserve(placement.pod_id, placement.node, &mut scheduler.state));
    scheduler.state.reservations
}

/// Writes what a pod took into the cluster, as the scheduler does before it binds the pod.
fn record(took: Reservations, cluster: &mut Cluster) {
    let storage = Arc::make_mut(&mut cluster.storage);
    storage.claims.extend(took.created);
    for (claim, volume) in took.volumes {
        storage.volumes.get_mut(&volume).unwrap().claim = Some((claim.namespace, claim.name));
    }
    for (claim, node) in took.provisioning {
        storage.claims.get_mut(&claim).unwrap().selected_node = Some(cluster.nodes[node].name);
    }
}

fn recorded_cases() -> Vec<Value> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/recorded"));
    let mut paths: Vec<_> = folder.unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path| {
        let mut text = String::new();
        let file = std::fs::File::open(path).unwrap();
        flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
        serde_json::from_str(&text).unwrap()
    };
    paths.iter().map(read).collect()
}

/// A recorded cluster with copies of its nodes, so that groups hold several, and some of its probes.
fn enlarged(case: &Value, random: &mut fastrand::Rng) -> Cluster {
    let original = case["cluster"].as_array().unwrap();
    let mut objects = original.clone();
    for copy in 0..random.usize(..4) {
        for object in original {
            let mut object = object.clone();
            let places = match object["kind"].as_str() {
                Some("Node") => ["/metadata/name", "/metadata/labels/kubernetes.io~1hostname"],
                Some("Pod") if random.u8(..8) > 0 => ["/metadata/name", "/spec/nodeName"],
                _ => continue,
            };
            for place in places {
                if let Some(Value::String(name)) = object.pointer_mut(place) {
                    *name += &format!("-{copy}");
                }
            }
            objects.push(object);
        }
    }
    let probes = case["probes"].as_array().unwrap().iter().map(|probe| &probe["pod"]);
    objects.extend(random.choose_multiple(probes.cloned(), 10));
    objects.extend(Some(case["schedulerConfig"].clone()).filter(|config| !config.is_null()));
    let mut cluster = testing::cluster(
        &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    );
    cluster.version = case["kubernetes"].as_str().and_then(|version| version.parse().ok());
    cluster
}

#[test]
fn a_derived_node_table_equals_one_built_afresh() {
    let cluster = testing::cluster(testing::EVERYTHING);
    let (first, zone) = (NodeTable::new(cluster.nodes.clone()), *well_known::ZONE);
    // Built before the edit, so that a stale index would be there to share.
    first.label(zone);
    let mut nodes = cluster.nodes.to_vec();
    let node = Arc::make_mut(&mut nodes[0]);
    node.labels = node.labels.with(zone, Some("elsewhere".into())).with("new".into(), Some(zone));
    node.taints = vec![Taint { key: "edited".into(), ..Taint::default() }];
    node.allocatable = node.allocatable.with(*well_known::CPU, None);
    (node.cordoned, node.undo_state) = (!node.cordoned, UndoState::Closed);
    let nodes = Arc::new(nodes);
    let describe = |table: NodeTable| {
        let labels = [&table.zones, table.label(zone), table.label("new".into())];
        let domains = labels.map(|label| (label.values.clone(), label.present.clone()));
        let cpu = table.offered(*well_known::CPU).to_vec();
        (domains, cpu, table.taints, table.cordoned, table.open)
    };
    assert_eq!(describe(first.derive(nodes.clone())), describe(NodeTable::new(nodes)));
}

/// Makes one of the edits that undoing a drift can make.
fn edit_at_random(cluster: &mut Cluster, random: &mut fastrand::Rng) {
    let index = random.usize(..cluster.nodes.len());
    let edit_node = |cluster: &mut Cluster, edit: &dyn Fn(&mut Node)| {
        edit(Arc::make_mut(&mut Arc::make_mut(&mut cluster.nodes)[index]));
    };
    match random.u8(..8) {
        0 => edit_node(cluster, &|node| {
            node.labels = node.labels.with(*well_known::ZONE, Some("new".into()))
        }),
        1 => edit_node(cluster, &|node| {
            node.taints.push(Taint { key: "new".into(), ..Taint::default() })
        }),
        2 => edit_node(cluster, &|node| {
            node.allocatable = node.allocatable.with(*well_known::CPU, None)
        }),
        3 => cluster.services = Arc::default(),
        4 => cluster.budgets = Arc::default(),
        5 => Arc::make_mut(&mut cluster.storage).volumes.clear(),
        6 => cluster.version = format!("1.{}", random.u8(29..=34)).parse().ok(),
        _ => {
            let copy = Node {
                name: format!("copy-{}", cluster.nodes.len()).into(),
                ..(*cluster.nodes[index]).clone()
            };
            Arc::make_mut(&mut cluster.nodes).push(Arc::new(copy));
        }
    }
}

#[test]
fn a_derived_world_answers_as_one_built_afresh() {
    let answers = |world: &World| -> Vec<_> {
        let admitted =
            world.cluster.workloads.values().filter(|it| it.id.name.starts_with("probe-"));
        let admitted =
            admitted.filter_map(|it| world.admit(it, Revision::Next, &Injected::default()).ok());
        let examine = |admitted: Admitted| {
            let incoming = admitted.replica(0, &world.cluster);
            match Scheduler::new(world, TieBreak::Apart).examine(&incoming).outcome {
                Outcome::Fits { best } => Ok(best.into_iter().sorted().collect_vec()),
                other => Err(std::mem::discriminant(&other)),
            }
        };
        admitted.map(examine).collect()
    };
    let (cases, policy, mut changed) = (recorded_cases(), Policy::default(), 0);
    for seed in 0..testing::rounds(cases.len()) {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let first = World::new(enlarged(&cases[seed % cases.len()], &mut random), &policy);
        // Asked first, so that stale indexes would be there to share.
        let before = answers(&first);
        let mut cluster = first.cluster.clone();
        (0..3).for_each(|_| edit_at_random(&mut cluster, &mut random));
        let nodes = Arc::new(first.nodes.derive(cluster.nodes.clone()));
        let after = answers(&first.derive(cluster.clone(), nodes, false, &policy));
        assert_eq!(after, answers(&World::new(cluster, &policy)), "seed {seed}");
        changed += usize::from(after != before);
    }
    assert!(changed > 5, "the edits changed only {changed} answers");
}

/// Hundreds of nodes in three sizes and three zones, each with its own load, and workloads of many shapes.
fn large_cluster(random: &mut fastrand::Rng, scoring: &str) -> Cluster {
    let requests = |random: &mut fastrand::Rng, most: u32| {
        let (cpu, memory) =
            (format!("{}m", random.u32(1..most)), format!("{}Mi", random.u32(1..4 * most)));
        json!([{"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu, "memory": memory}}}])
    };
    let mut objects = vec![json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": scoring}}}]}],
    })];
    for index in 0..400 {
        let (name, cores) = (format!("node-{index}"), [4, 8, 16][index % 3]);
        let labels = json!({"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": format!("zone-{}", random.u8(..3))});
        let memory = format!("{}Mi", cores * 4096 + random.u32(..50));
        objects.push(json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "uid": name, "labels": labels},
            "status": {"allocatable": {"cpu": cores.to_string(), "memory": memory, "pods": "110"}},
        }));
        objects.push(json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("pod-{index}"), "uid": index.to_string()},
            "spec": {"nodeName": name, "containers": requests(random, cores * 1000)}, "status": {"phase": "Running"},
        }));
    }
    testing::cluster(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
}

#[test]
fn shelves_and_reused_usage_change_no_placement() {
    let cases = [("LeastAllocated", "1.30"), ("MostAllocated", "1.34"), ("LeastAllocated", "1.36")];
    for (seed, (scoring, version)) in (0..).zip(cases) {
        let mut random = fastrand::Rng::with_seed(seed);
        let cluster =
            Cluster { version: version.parse().ok(), ..large_cluster(&mut random, scoring) };
        let [sorted, plain] = [(); 2].map(|()| World::new(cluster.clone(), &Policy::default()));
        assert!((0..1000).any(|_| sorted.shelves().is_some()));
        for workload in cluster.workloads.values().take(40) {
            let admitted = plain.admit(workload, Revision::Next, &Injected::default()).unwrap();
            let admitted = admitted.after(0, [1, 3, 20][random.usize(..3)]);
            let tie = TieBreak::BOTH[random.usize(..2)];
            let place = |world: &World| {
                let mut scheduler = Scheduler::new(world, tie);
                assert_eq!(
                    scheduler.requested(*well_known::CPU),
                    world.usage.requested.get(*well_known::CPU)
                );
                scheduler.remove_pods_of(workload.id);
                let room = scheduler.room_for(&admitted).unwrap().replicas();
                let run = scheduler.place(&admitted);
                assert_eq!(run.placements.len() as i64, room.min(admitted.count.into()));
                run.placements.iter().map(|placement| placement.node).collect::<Vec<_>>()
            };
            assert_eq!(place(&sorted), place(&plain), "seed {seed}, {}", workload.id);
        }
        assert!(plain.shelves().is_none());
    }
}

#[test]
fn replicas_with_claims_of_their_own_equal_placing_each_in_a_fresh_cluster() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let provisioner = ["kubernetes.io/no-provisioner", "disk.example.com"][seed as usize % 2];
        let labels = json!({"app": "db"});
        let claim = json!({"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}});
        let container =
            json!({"name": "db", "image": "db", "resources": {"requests": {"cpu": "1"}}});
        let mut objects = vec![
            json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "disk"},
                   "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}),
            json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": {
                "replicas": 40, "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
                "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
            }}),
        ];
        for index in 0..6 {
            let name = format!("node-{index}");
            objects.push(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
                                "status": {"allocatable": {"cpu": random.u8(2..6).to_string(), "memory": "8Gi", "pods": "110"}}}));
        }
        for index in 0..15 {
            let host = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [format!("node-{}", random.u8(..6))]});
            objects.push(json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("disk-{index}")},
                "status": {"phase": "Available"},
                "spec": {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": format!("{}Gi", random.u8(3..12))},
                         "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [host]}]}}}}));
        }
        let mut cluster = testing::cluster(
            &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        );
        let world = World::new(cluster.clone(), &Policy::default());
        let database = world.cluster.workloads.values().next().unwrap();
        let admitted = world.admit(database, Revision::Next, &Injected::default()).unwrap();
        let run = Scheduler::new(&world, TieBreak::Apart).place(&admitted);
        assert!(run.placements.len() > 4, "seed {seed}");
        for placement in &run.placements {
            let incoming = admitted.replica(placement.replica, &cluster);
            record(
                check_step(&mut cluster, &incoming, placement, &format!("seed {seed}")),
                &mut cluster,
            );
        }
        let left_over = admitted.replica(run.stuck.unwrap().0, &cluster);
        let fresh = World::new(cluster, &Policy::default());
        let outcome = Scheduler::new(&fresh, TieBreak::Apart).examine(&left_over).outcome;
        assert!(!matches!(outcome, Outcome::Fits { .. }), "seed {seed}");
    }
}
