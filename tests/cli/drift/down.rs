//! One account of "down": pods that have a node and do not start, or that were never made. And what only looks like it.

use serde_json::{Value, json};

use super::check::{alarms, audit};
use super::dump::{
    A_MINUTE_AGO, AN_HOUR_AGO, BAD_TAG, CRASHING, Dump, LONG_AGO, NO_SANDBOX, REJECTED, message,
    raises, sandbox,
};
use super::world::World;

fn healthy() -> Dump {
    Dump::of(&World::eks())
}

/// Asserts that the audit fails this workload as down and no other, and that `explain` agrees. Returns the message.
#[track_caller]
fn is_down(after: Dump, name: &str) -> String {
    let report = raises(healthy(), after.clone(), &[&format!("stranded {name}: ")]);
    let explained = sandbox(healthy(), after).run("explain --pending --from after.json -o json");
    let down = &explained.exits(1).json()["down"][0];
    assert_eq!(down["workload"], report["findings"][0]["workload"]);
    message(&report).to_owned()
}

#[track_caller]
fn is_quiet(after: Dump) {
    raises(healthy(), after.clone(), &[]);
    sandbox(healthy(), after).run("explain --pending --from after.json").exits(0);
}

#[test]
fn pods_that_wait_on_their_node_for_an_address_or_a_volume_are_down() {
    let said = is_down(healthy().status("web", 6, AN_HOUR_AGO, NO_SANDBOX), "web");
    assert!(said.starts_with("6 pods waiting for an address or a volume since 2030"), "{said}");
    is_quiet(healthy().status("web", 6, A_MINUTE_AGO, NO_SANDBOX));
    let older_kubelet = "{phase: Pending,
        containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]}";
    is_down(healthy().status("web", 1, AN_HOUR_AGO, older_kubelet), "web");
}

#[test]
fn a_crash_loop_is_the_applications() {
    is_quiet(healthy().status("web", 6, AN_HOUR_AGO, CRASHING));
}

#[test]
fn a_bad_image_tag_is_the_applications() {
    is_quiet(healthy().status("web", 6, AN_HOUR_AGO, BAD_TAG));
}

#[test]
fn an_init_container_that_runs_for_long_is_the_applications() {
    let migrating =
        "{phase: Pending, initContainerStatuses: [{name: migrate, state: {running: {}}}],
        containerStatuses: [{name: main, state: {waiting: {reason: PodInitializing}}}]}";
    is_quiet(healthy().status("web", 6, AN_HOUR_AGO, migrating));
}

#[test]
fn pods_that_the_kubelet_keeps_rejecting_are_down() {
    let said = is_down(healthy().status("web", 6, AN_HOUR_AGO, REJECTED), "web");
    assert!(said.contains("SysctlForbidden: forbidden sysctl"), "{said}");
    is_quiet(healthy().status("web", 6, A_MINUTE_AGO, REJECTED));
    // This controller deletes each rejected pod, so the one that is seen is always young.
    is_down(healthy().not_created("agent", 0).status("agent", 2, A_MINUTE_AGO, REJECTED), "agent");
}

#[test]
fn a_rejected_pod_that_was_replaced_is_no_news() {
    let replaced = |replicas: u32| {
        let dump = healthy().status("web", 6, A_MINUTE_AGO, NO_SANDBOX);
        let dump = dump.status("web", 1, LONG_AGO, REJECTED);
        dump.edit("Deployment", "web", |web| web["spec"]["replicas"] = replicas.into())
    };
    is_quiet(replaced(5));
    is_down(replaced(6), "web");
}

#[test]
fn a_daemon_set_or_stateful_set_whose_pods_were_never_created_is_down() {
    let said = is_down(healthy().not_created("agent", 4), "agent");
    assert!(said.starts_with("4 pods never created, 5 running"), "{said}");
    let mut refused = healthy().not_created("postgres", 3);
    refused.0.push(json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "postgres.1", "namespace": "data"},
        "involvedObject": {"kind": "StatefulSet", "namespace": "data", "name": "postgres"},
        "reason": "FailedCreate", "message": "pods \"postgres-0\" is forbidden: no such account",
    }));
    assert_eq!(is_down(refused, "postgres"), "3 pods never created, 0 running; no such account");
}

#[test]
fn pods_are_not_missed_where_the_controller_counts_them_or_has_had_no_time() {
    let short = || healthy().not_created("postgres", 2);
    let edits: [fn(&mut Value); 3] = [
        |set| set["status"]["replicas"] = 3.into(),
        |set| set["metadata"]["creationTimestamp"] = A_MINUTE_AGO.into(),
        |set| {
            (set["metadata"]["generation"], set["status"]["observedGeneration"]) =
                (5.into(), 4.into())
        },
    ];
    edits.into_iter().for_each(|edit| is_quiet(short().edit("StatefulSet", "", edit)));
}

#[test]
fn an_ordered_stateful_set_may_wait_for_an_unready_pod() {
    let waiting =
        || healthy().not_created("postgres", 2).status("postgres", 1, AN_HOUR_AGO, CRASHING);
    is_quiet(waiting());
    let just_ready =
        "{phase: Running, conditions: [{type: Ready, status: 'True', lastTransitionTime: THEN}]}";
    is_quiet(waiting().status("postgres", 1, A_MINUTE_AGO, just_ready));
    is_down(waiting().status("postgres", 1, AN_HOUR_AGO, just_ready), "postgres");
    let parallel = |set: &mut Value| set["spec"]["podManagementPolicy"] = "Parallel".into();
    is_down(waiting().edit("StatefulSet", "", parallel), "postgres");
}

#[test]
fn a_node_that_joined_a_minute_ago_need_not_have_its_agent_yet() {
    let joined = healthy().not_created("agent", 3).edit("Node", "", |node| {
        if node["metadata"]["labels"]["storage"] == "nvme" {
            node["metadata"]["creationTimestamp"] = A_MINUTE_AGO.into();
        }
    });
    is_quiet(joined);
}

#[test]
fn a_daemon_set_may_be_between_two_pods_of_a_rollout() {
    let rolling =
        |since| healthy().not_created("agent", 1).status("agent", 1, since, "{phase: Running}");
    is_quiet(rolling(A_MINUTE_AGO));
    is_down(rolling(AN_HOUR_AGO), "agent");
}

#[test]
fn a_rollouts_pod_that_waits_is_stalled_and_still_fails() {
    let surge = healthy().pending("web", 1, AN_HOUR_AGO);
    let surge = surge.edit("Deployment", "web", |web| web["spec"]["replicas"] = 5.into());
    assert!(is_down(surge, "web").starts_with("rollout stalled: 1 pod Pending"));
    assert!(is_down(healthy().pending("web", 1, AN_HOUR_AGO), "web").starts_with("1 pod Pending"));
}

#[test]
fn a_baseline_that_is_too_old_to_tell_makes_an_outage_news() {
    let sandbox = sandbox(healthy(), healthy().pending("web", 2, AN_HOUR_AGO));
    sandbox.write("old.yaml", sandbox.read("config.yaml").replace("stranded: {}\n", ""));
    let sides = "--baseline old.yaml --from after.json";
    assert_eq!(alarms(&audit(&sandbox, sides)), ["stranded web: "]);
    sandbox.run("snapshot --from after.json --update old.yaml --accept 'workload/*'").exits(0);
    assert_eq!(alarms(&audit(&sandbox, sides)), ["stranded web: "]);
    sandbox.run("snapshot --from after.json --update old.yaml --accept 'stranded/shop/*'").exits(0);
    assert_eq!(alarms(&audit(&sandbox, sides)), [""; 0]);
}

#[test]
fn pods_that_fail_only_on_a_platform_that_is_new_to_them_are_down() {
    let mut before = World::eks();
    before.pool("general").label("kubernetes.io/arch=amd64");
    let mut after = before.later();
    after.pool("general").label("kubernetes.io/arch=arm64");
    let failing = |world: &World, status| Dump::of(world).status("web", 6, AN_HOUR_AGO, status);
    let is_found = |then: &World, now: Dump| {
        let sandbox = sandbox(Dump::of(then), now);
        let found = ["before.json", "config.yaml"].map(|baseline| {
            let report = audit(&sandbox, &format!("--baseline {baseline} --from after.json"));
            report.to_string().contains("failing only on linux/arm64")
        });
        assert_eq!(found[0], found[1]);
        found[0]
    };
    assert!(is_found(&before, failing(&after, CRASHING)));
    assert!(!is_found(&before, failing(&after, BAD_TAG)));
    assert!(!is_found(&after, failing(&after, CRASHING)));

    let mut mixed = before.later();
    mixed.pool("general").only(5..6).label("kubernetes.io/arch=arm64");
    let crashing = |count| Dump::of(&mixed).status("web", count, AN_HOUR_AGO, CRASHING);
    assert!(is_found(&before, crashing(1)));
    assert!(!is_found(&before, crashing(2)));
}

#[test]
fn explain_says_that_a_workload_which_fits_is_down() {
    let sandbox = sandbox(healthy(), healthy().status("web", 2, AN_HOUR_AGO, NO_SANDBOX));
    for (question, code) in [("deploy/web -n shop", 0), ("--pending", 1)] {
        let said = sandbox.run(&format!("explain {question} --from after.json")).exits(code).stdout;
        assert!(said.contains("Down: shop/Deployment/web: 2 pods waiting"), "{said}");
    }
    sandbox.run("explain --pending -n data --from after.json").exits(0);
}
