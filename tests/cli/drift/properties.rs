//! What must hold for any cluster and any changes, tried on seeded random ones.

use fastrand::Rng;

use super::check::{alarms, audit, drift_ids, sandbox};
use super::dump::{self, A_MINUTE_AGO, AN_HOUR_AGO, CRASHING, Dump, NO_SANDBOX, REJECTED};
use super::provider::Provider;
use super::render::{HOSTNAME, ZONE, list};
use super::world::World;

/// A change to make, with the id of the drift that it is.
type Change = (&'static str, fn(&mut World));

const CHANGES: [Change; 16] = [
    ("pool/db:label/storage", |it| _ = it.pool("db").label("storage=ssd")),
    ("pool/db:taint/dedicated", |it| _ = it.pool("db").untaint()),
    ("pool/db:allocatable/memory", |it| _ = it.pool("db").offers("memory", "24Gi")),
    ("pool/db:zones", |it| _ = it.pool("db").zones("ab")),
    ("pool/general:label/team", |it| _ = it.pool("general").only(0..2).label("team=shop")),
    ("pool/general:taint/trial", |it| _ = it.pool("general").only(1..3).taint("trial:NoExecute")),
    ("pool/general:allocatable/cpu", |it| _ = it.pool("general").offers("cpu", "4")),
    ("pool/spot:label/lifecycle", |it| _ = it.pool("spot").label("lifecycle-")),
    ("pool/edge:exists", |it| _ = it.add_pool("edge", 2).taint("edge:NoSchedule")),
    ("workload/data/StatefulSet/postgres:requests", |it| {
        _ = it.app("postgres").requests("{memory: 28Gi}")
    }),
    ("workload/shop/Deployment/web:hostPorts", |it| _ = it.app("web").host_port(443)),
    ("workload/shop/Deployment/web:podAntiAffinity", |it| {
        _ = it.app("web").apart_from("web", ZONE)
    }),
    ("workload/ops/DaemonSet/agent:tolerations", |it| _ = it.app("agent").spec("tolerations: []")),
    ("workload/shop/Deployment/extra:exists", |it| _ = it.add_app("shop/Deployment/extra", 2, "-")),
    ("priorityclass/batch:value", |it| it.priority_class("batch", 500)),
    ("scheduler/default-scheduler:score/NodeAffinity", |it| {
        it.scheduler("plugins: {score: {disabled: [{name: NodeAffinity}]}}");
    }),
];

/// `SCHEDRIFT_FUZZ=100` tries a hundred times as many.
fn seeds() -> impl Iterator<Item = (u64, Rng)> {
    let times = std::env::var("SCHEDRIFT_FUZZ").map_or(1, |times| times.parse().unwrap());
    (0..24 * times).map(|seed| (seed, Rng::with_seed(seed)))
}

fn cluster(rng: &mut Rng) -> World {
    let mut world = World::on(rng.choice(Provider::ALL).unwrap());
    world.version = rng.choice(["v1.29.4", "v1.32.0", "v1.34.1"]).unwrap();
    world.resize("general", rng.usize(3..10));
    world.pool("general").only(0..rng.usize(0..3)).label("rack=old").offers("memory", "16Gi");
    world.add_pool("spot", rng.usize(1..5)).label("lifecycle=spot");
    world.priority_class("batch", -10);
    world.app("agent").runs_on("general db spot");
    world.app("postgres").disks = rng.bool();
    world.app("web").replicas = rng.usize(1..9);
    for number in 0..rng.usize(1..5) {
        let app =
            world.add_app(&format!("shop/Deployment/app{number}"), rng.usize(0..4), "general");
        app.requests(&format!(
            "{{cpu: {}m, memory: {}Mi}}",
            rng.u32(1..9) * 100,
            rng.u32(1..9) * 256
        ));
        match rng.u8(0..6) {
            0 => app.spread_by(ZONE),
            1 => app.apart_from(&format!("app{number}"), HOSTNAME),
            2 => app.spec("nodeSelector: {lifecycle: spot}").runs_on("spot"),
            3 => app.spec("priorityClassName: batch"),
            4 => app.runs_on("spot").spec(
                "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
                   {weight: 50, preference: {matchExpressions: [{key: lifecycle, operator: Exists}]}}]}}",
            ),
            _ => app,
        };
    }
    world
}

fn some_changes(rng: &mut Rng) -> Vec<Change> {
    let count = rng.usize(1..6);
    rng.choose_multiple(CHANGES, count)
}

fn changed<'a>(before: &World, changes: impl IntoIterator<Item = &'a Change>) -> World {
    let mut after = before.later();
    changes.into_iter().for_each(|(_, change)| change(&mut after));
    after
}

fn alarms_between(before: &World, after: &World) -> Vec<String> {
    alarms(&audit(&sandbox(before, after), "--baseline before.json --from after.json"))
}

#[test]
fn a_cluster_never_drifts_from_itself_or_its_snapshots() {
    for (seed, mut rng) in seeds() {
        let world = changed(&cluster(&mut rng), &some_changes(&mut rng));
        let sandbox = sandbox(&world, &World { generation: 9, ..world.clone() });
        sandbox.run("snapshot --from before.json --output-file full.yaml").exits(0);
        sandbox.run("snapshot --from full.yaml --output-file config.yaml --config-only").exits(0);
        for sides in [
            "before.json --from after.json",
            "full.yaml --from before.json",
            "config.yaml --from after.json",
        ] {
            let report = audit(&sandbox, &format!("--baseline {sides}"));
            assert_eq!(
                [drift_ids(&report), alarms(&report)].concat(),
                [""; 0],
                "seed {seed}, {sides}"
            );
        }
    }
}

#[test]
fn order_and_node_names_change_no_finding() {
    for (seed, mut rng) in seeds() {
        let before = cluster(&mut rng);
        let after = changed(&before, &some_changes(&mut rng));
        let sandbox = sandbox(&before, &after);
        let expected = alarms(&audit(&sandbox, "--baseline before.json --from after.json"));
        for (name, world) in [("before.json", before), ("after.json", after)] {
            let mut items = World { generation: rng.u32(3..1000), ..world }.items();
            rng.shuffle(&mut items);
            sandbox.write(name, list(items));
        }
        let found = alarms(&audit(&sandbox, "--baseline before.json --from after.json"));
        assert_eq!(found, expected, "seed {seed}");
    }
}

/// The causes are undone in the input, so that the tool's own undoing is not what checks it.
#[test]
fn undoing_the_causes_of_a_finding_removes_it() {
    let mut checked = 0;
    for (seed, mut rng) in seeds() {
        let (before, changes) = (cluster(&mut rng), some_changes(&mut rng));
        for alarm in alarms_between(&before, &changed(&before, &changes)) {
            let (finding, causes) = alarm.split_once(": ").unwrap();
            let is_cause = |id: &str| causes.split(' ').any(|cause| cause == id);
            let others = changes.iter().filter(|(id, _)| !is_cause(id));
            let left = alarms_between(&before, &changed(&before, others));
            let stays = left.iter().any(|it| it.starts_with(&format!("{finding}:")));
            assert!(!stays, "seed {seed}: without the causes of {alarm} there is still {left:?}");
            checked += 1;
        }
    }
    assert!(checked > 20, "only {checked} findings came up");
}

/// With some of the other changes left out, leaving the cause out too must remove the finding.
#[test]
fn each_listed_cause_makes_a_difference() {
    let mut checked = 0;
    for (seed, mut rng) in seeds().take(12) {
        let (before, changes) = (cluster(&mut rng), rng.choose_multiple(CHANGES, 3));
        // By the set of changes made, as bits.
        let alarms: Vec<_> = (0..8)
            .map(|set| {
                let made = changes.iter().enumerate().filter(|(at, _)| set >> at & 1 == 1);
                alarms_between(&before, &changed(&before, made.map(|(_, change)| change)))
            })
            .collect();
        for alarm in &alarms[7] {
            let (finding, causes) = alarm.split_once(": ").unwrap();
            let holds = |set: usize| {
                let workload = finding.split_once(' ').unwrap().1;
                // A graver finding about the workload hides a lesser one.
                alarms[set].iter().any(|it| {
                    it.starts_with(finding) || it.starts_with(&format!("unschedulable {workload}:"))
                })
            };
            for cause in causes.split(' ') {
                let bit = 1 << changes.iter().position(|(id, _)| *id == cause).expect(cause);
                let matters = (0..8).any(|set| holds(set | bit) && !holds(set & !bit));
                assert!(matters, "seed {seed}: {cause} makes no difference to {finding}");
                checked += 1;
            }
        }
    }
    assert!(checked > 10, "only {checked} causes came up");
}

#[test]
fn audit_explain_and_simulate_agree_on_what_fits_and_why_not() {
    let (mut fitting, mut stuck) = (0, 0);
    for (seed, mut rng) in seeds() {
        let before = cluster(&mut rng);
        let mut after = changed(&before, &some_changes(&mut rng));
        let sandbox = sandbox(&before, &after);
        let sides = "--baseline before.json --from after.json";
        let report = audit(&sandbox, sides);
        for name in ["web", "postgres"] {
            let app = after.app(name);
            let about = |list: &str, rule: Option<&str>| {
                let mut items = report[list].as_array().unwrap().iter();
                items.find(|it| it["workload"] == app.id && it["rule"].as_str() == rule).cloned()
            };
            let landing = &about("workloads", None).unwrap()["after"];
            let fits = landing["placed"] == landing["replicas"];
            let explained = sandbox.run(&format!("explain {} {sides} -o json", app.id));
            let explained = &explained.exits(i32::from(!fits)).json()["items"][0];
            sandbox.write("app.json", app.manifest().to_string());
            let simulated = sandbox.run("simulate -f app.json --from after.json -o json").json();
            let mut simulated = simulated["items"].as_array().unwrap().iter();
            let simulated = simulated.find(|it| it["workload"] == app.id).unwrap();
            assert_eq!(
                [&explained["placed"], &simulated["placed"]],
                [&landing["placed"]; 2],
                "seed {seed}"
            );
            if let Some(finding) = about("findings", Some("unschedulable")) {
                assert_eq!(explained["causes"], finding["causes"], "seed {seed}, {name}");
                stuck += 1;
            }
            fitting += usize::from(fits);
        }
    }
    assert!(fitting > 10 && stuck > 5, "{fitting} fitted and {stuck} did not");
}

#[test]
fn accepting_a_drift_takes_in_that_one_and_no_other() {
    for (seed, mut rng) in seeds() {
        let before = cluster(&mut rng);
        let mut after = changed(&before, &some_changes(&mut rng));
        if rng.bool() {
            after.rename("spot", "spot-2");
        }
        let sides = if rng.bool() { [&before, &after] } else { [&after, &before] };
        let sandbox = sandbox(sides[0], sides[1]);
        let kind = if rng.bool() { "--config-only" } else { "" };
        sandbox
            .run(&format!("snapshot --from before.json --output-file base.yaml {kind}"))
            .exits(0);
        let drift = || {
            drift_ids(&sandbox.run("diff --baseline base.yaml --from after.json -o json").json())
        };
        let mut left = drift();
        while !left.is_empty() {
            let id = left.remove(rng.usize(..left.len()));
            sandbox
                .run(&format!("snapshot --from after.json --update base.yaml --accept {id}"))
                .exits(0);
            // Once its new name is accepted, a pool's other drifts go by that name.
            let unnamed = |ids: &[String]| {
                ids.iter().map(|it| it.replace("spot-2", "spot")).collect::<Vec<_>>()
            };
            let now = drift();
            assert_eq!(unnamed(&now), unnamed(&left), "seed {seed}, after accepting {id}");
            left = now;
        }
    }
}

#[test]
fn after_accepting_everything_nothing_has_drifted() {
    for (seed, mut rng) in seeds() {
        let before = cluster(&mut rng);
        let sandbox = sandbox(&before, &changed(&before, &some_changes(&mut rng)));
        let flags = if rng.bool() { "--config-only" } else { "" };
        sandbox
            .run(&format!("snapshot --from before.json --output-file base.yaml {flags}"))
            .exits(0);
        let update = sandbox.run("snapshot --from after.json --update base.yaml --accept '*'");
        let report = audit(&sandbox, "--baseline base.yaml --from after.json --policy strict");
        assert_eq!(
            [drift_ids(&report), alarms(&report)].concat(),
            [""; 0],
            "seed {seed}: {update:#?}"
        );
    }
}

#[test]
fn explain_names_every_workload_that_an_audit_fails_as_down() {
    let mut checked = 0;
    for (seed, mut rng) in seeds() {
        let before = Dump::of(&cluster(&mut rng));
        let mut after = before.clone();
        for app in ["web", "postgres", "agent", "app0"] {
            let count = rng.usize(0..3);
            let since = rng.choice([AN_HOUR_AGO, A_MINUTE_AGO]).unwrap();
            after = match rng.choice([NO_SANDBOX, REJECTED, CRASHING, "Pending", "none"]).unwrap() {
                "Pending" => after.pending(app, count, since),
                "none" if matches!(app, "postgres" | "agent") => after.not_created(app, count),
                "none" => after,
                status => after.status(app, count, since, status),
            };
        }
        let sandbox = dump::sandbox(before, after);
        let report = audit(&sandbox, "--baseline before.json --from after.json");
        for finding in report["findings"].as_array().unwrap() {
            if finding["rule"] == "stranded" && finding["fails"] == true {
                let answer =
                    sandbox.run("explain --pending -A --from after.json -o json").exits(1).json();
                let lists = ["items", "down"].map(|list| answer[list].as_array());
                let mut named = lists.into_iter().flatten().flatten();
                assert!(named.any(|it| it["workload"] == finding["workload"]), "seed {seed}");
                checked += 1;
            }
        }
    }
    assert!(checked > 15, "only {checked} workloads were down");
}
