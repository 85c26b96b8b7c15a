//! What a report tells a team beyond the harm: when it began, who did it, whose it is, and that it is one event.

use serde_json::{Value, json};

use super::check::{audit, sandbox};
use super::render::{ZONE, list};
use super::world::World;
use crate::support::Sandbox;

const SIDES: &str = "--baseline before.json --from after.json";
const MADE: &str = "2026-11-01T06:00:00Z";
const EDITED: &str = "2026-11-18T14:07:00Z";
const LATER: &str = "2026-11-20T08:00:00Z";

/// The world's dump, with each object of a kind passed through `edit`.
fn dump_with(world: &World, kind: &str, edit: impl Fn(&mut Value)) -> String {
    let mut items = world.items();
    items.iter_mut().filter(|item| item["kind"] == kind).for_each(edit);
    list(items)
}

fn entry(manager: &str, time: &str, fields: Value) -> Value {
    json!({"manager": manager, "operation": "Update", "time": time, "fieldsV1": fields})
}

/// `changedAt` and `changedBy` of the only drift.
#[track_caller]
fn dated(sandbox: &Sandbox, flags: &str) -> Value {
    let report = audit(sandbox, flags);
    let [drift] = &report["drift"].as_array().unwrap()[..] else { panic!("{}", report["drift"]) };
    json!([drift["changedAt"], drift["changedBy"]])
}

#[test]
fn a_drift_is_dated_by_the_entry_that_owns_its_field() {
    let (before, mut after) = (World::eks(), World::eks());
    after.pool("db").label("storage=ssd");
    let sandbox = sandbox(&before, &after);
    let label = |key: &str| json!({"f:metadata": {"f:labels": {".": {}, format!("f:{key}"): {}}}});
    let stamped = dump_with(&after, "Node", |node| {
        node["metadata"]["managedFields"] = json!([
            entry("kubelet", LATER, label("storage.example.com")),
            entry("kubectl-label", EDITED, label("storage")),
        ]);
    });
    assert_eq!(dated(&sandbox, SIDES), json!([null, null]));
    sandbox.write("after.json", stamped);
    assert_eq!(dated(&sandbox, SIDES), json!([EDITED, "kubectl-label"]));
    for format in ["text", "markdown", "html", "junit", "sarif"] {
        let report = sandbox.run(&format!("audit {SIDES} -o {format}")).stdout;
        assert!(report.contains("changed 2026-11-18 14:07 UTC by kubectl-label"), "{report}");
    }
    // An edit that is only tried out was made by nobody, whoever owns the field.
    assert_eq!(
        dated(&sandbox, "--from after.json --set pool/db:label/storage=x"),
        json!([null, null])
    );
}

#[test]
fn a_workloads_drift_is_dated_by_the_owner_of_that_part_of_its_template() {
    let (before, mut after) = (World::eks(), World::eks());
    after.app("web").requests("{cpu: 300m, memory: 256Mi}");
    let container = |fields: Value| {
        let containers = json!({"f:containers": {r#"k:{"name":"main"}"#: fields}});
        json!({"f:spec": {"f:template": {"f:spec": containers}}})
    };
    let stamped = dump_with(&after, "Deployment", |deployment| {
        deployment["metadata"]["managedFields"] = json!([
            entry("helm", LATER, container(json!({".": {}, "f:image": {}}))),
            entry(
                "kubectl-set",
                EDITED,
                container(json!({"f:resources": {"f:requests": {"f:cpu": {}}}}))
            ),
        ]);
    });
    let sandbox = sandbox(&before, &after);
    assert_eq!(dated(sandbox.write("after.json", stamped), SIDES), json!([EDITED, "kubectl-set"]));
}

#[test]
fn a_lost_label_is_as_old_as_its_nodes_only_if_they_never_had_it() {
    let before = World::eks();
    let made = |node: &mut Value| node["metadata"]["creationTimestamp"] = json!(MADE);
    let mut replaced = before.later();
    replaced.pool("db").label("storage-");
    let sandbox = sandbox(&before, &replaced);
    sandbox.write("after.json", dump_with(&replaced, "Node", made));
    assert_eq!(dated(&sandbox, SIDES), json!([MADE, null]));

    let mut relabelled = before.clone();
    relabelled.pool("db").label("storage-");
    sandbox.write("after.json", dump_with(&relabelled, "Node", made));
    sandbox.run("snapshot --from before.json --config-only --output-file config.yaml").exits(0);
    assert_eq!(dated(&sandbox, SIDES), json!([null, null]));
    assert_eq!(dated(&sandbox, "--baseline config.yaml --from after.json"), json!([null, null]));
}

/// Both `web` and `postgres` lose the label that they select.
fn two_teams() -> Sandbox {
    let mut before = World::eks();
    before.pool("general").label("tier=front");
    before.app("web").spec("nodeSelector: {tier: front}").labels["squad"] = json!("storefront");
    before.object("Namespace/shop", "metadata: {labels: {team: retail}}");
    before.object("Namespace/data", "metadata: {labels: {team: orders, squad: other}}");
    let mut after = before.clone();
    after.pool("general").label("tier-");
    after.pool("db").label("storage-");
    let sandbox = sandbox(&before, &after);
    sandbox.write(".schedrift.yaml", "ownerLabels: [team, squad]");
    sandbox
}

#[test]
fn an_owner_comes_from_the_workload_and_else_from_its_namespace() {
    let sandbox = two_teams();
    let report = audit(&sandbox, SIDES);
    let failing = report["findings"].as_array().unwrap().iter().filter(|it| it["fails"] == true);
    let owners: Vec<_> = failing.map(|it| json!([it["workload"], it["owner"]])).collect();
    let expected = [["data/StatefulSet/postgres", "orders"], ["shop/Deployment/web", "storefront"]];
    assert_eq!(json!(owners), json!(expected));
    let metrics = sandbox.run(&format!("audit {SIDES} -o prometheus")).stdout;
    let series = r#"schedrift_finding{rule="unschedulable",severity="error",namespace="data",workload="data/StatefulSet/postgres",owner="orders"} 1"#;
    assert!(metrics.lines().any(|line| line == series), "{metrics}");
    assert!(sandbox.run(&format!("audit {SIDES}")).stdout.contains("(owner orders)"));
}

#[test]
fn the_page_hides_what_a_chosen_owner_has_no_part_in() {
    let page = two_teams().run(&format!("audit {SIDES} -o html")).stdout;
    let option = page.split("<option class=\"").find(|it| it.contains(">orders</option>")).unwrap();
    let class = option.split('"').next().unwrap();
    assert!(
        page.contains(&format!("form:has(.{class}:checked) ~ main .f:not(.{class})")),
        "{page}"
    );
    let is_shown = |workload: &str| {
        let row = page.split("<div class=\"finding ").skip(1).find(|it| it.contains(workload));
        row.unwrap().split('"').next().unwrap().split(' ').any(|own| own == class)
    };
    assert!(is_shown("data/StatefulSet/postgres") && !is_shown("shop/Deployment/web"), "{page}");
}

#[test]
fn a_page_has_no_map_of_a_source_without_pods() {
    let (sandbox, mut items) = (Sandbox::new(), World::eks().items());
    let has_map = |items: &[Value]| {
        sandbox.write("cluster.json", list(items.to_vec()));
        sandbox.run("risks --from cluster.json -o html").stdout.contains("Pools by zone")
    };
    assert!(has_map(&items));
    items.retain(|item| item["kind"] != "Pod");
    assert!(!has_map(&items));
}

#[test]
fn the_map_shows_use_and_harmed_pods_and_the_table_only_what_moves() {
    let page = two_teams().run(&format!("audit {SIDES} -o html")).stdout;
    let pool = page.lines().find(|line| line.contains("<h3>db</h3>")).unwrap();
    // Each zone has one node of 8 cpus, with 2 for postgres and a quarter for the agent.
    assert_eq!(
        (pool.matches(">28%<").count(), pool.matches("data/postgres <b>×1").count()),
        (3, 3)
    );
    let table = page.split("<section class=\"moves\">").nth(1).unwrap();
    assert!(table.contains("postgres") && !table.contains("agent"), "{table}");
}

#[test]
fn one_namespace_is_never_told_that_a_change_moves_nothing() {
    let sandbox = two_teams();
    for format in ["text", "markdown", "html", "json", "junit"] {
        let report = sandbox.run(&format!("audit {SIDES} -n ops -o {format}")).exits(0).stdout;
        assert!(!report.contains("moves nothing") && !report.contains("move nothing"), "{report}");
    }
}

#[test]
fn a_zone_that_fails_is_one_cause_and_whoever_is_down_most_leads() {
    let mut world = World::eks();
    world.app("postgres").disks = true;
    world.add_app("shop/StatefulSet/search", 6, "general").disks = true;
    let sandbox = sandbox(&world, &world);
    let outage = dump_with(&world, "Node", |node| {
        node["status"]["conditions"] = json!([{"type": "Ready", "lastHeartbeatTime": LATER}]);
        if node["metadata"]["labels"][ZONE] == "b" {
            let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule", "timeAdded": EDITED});
            node["spec"]["taints"].as_array_mut().unwrap().push(taint);
        }
    });
    let text = sandbox.write("after.json", outage).run(&format!("audit {SIDES}")).exits(1).stdout;
    let causes: Vec<_> = text.lines().filter(|line| line.starts_with("error")).collect();
    assert_eq!(
        causes,
        ["error    zone b: 3 of 3 nodes are unreachable  (pools db and general)"],
        "{text}"
    );
    assert!(text.starts_with("FAIL  2 workloads down; 1 change affects"), "{text}");
    assert!(
        text.contains("since 2026-11-18 14:07 UTC\n")
            && text.find("search") < text.find("postgres"),
        "{text}"
    );
    // Scripts and waivers still see a drift for each pool.
    let drift = audit(&sandbox, SIDES)["drift"].take();
    assert_eq!(drift[0]["id"], "pool/db:taint/node.kubernetes.io/unreachable");
    assert!(drift[0]["event"].is_string() && drift[0]["event"] == drift[1]["event"], "{drift}");
}
