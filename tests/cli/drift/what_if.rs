//! Edits tried on a cluster, with the unedited one as the baseline.

use super::check::{alarms, audit, drift_ids, sandbox};
use super::provider::Provider;
use super::world::World;
use crate::support::Sandbox;

const WEB: &str = "workload/shop/Deployment/web";

fn cluster(provider: Provider) -> Sandbox {
    let mut world = World::on(provider);
    world.app("postgres").disks = true;
    world.priority_class("low", -5);
    world.object("RuntimeClass/kata", "handler: kata");
    world.object("StorageClass/fast", "provisioner: disks.example.com");
    world.object("LimitRange/ops/floor", "spec: {limits: [{type: Container, min: {cpu: 1m}}]}");
    sandbox(&world, &world)
}

fn alarms_of(sandbox: &Sandbox, edits: &str) -> Vec<String> {
    alarms(&audit(sandbox, &format!("--from before.json {edits}")))
}

#[test]
fn a_field_is_set_by_the_id_that_its_drift_has() {
    let sandbox = cluster(Provider::Eks);
    let term = "{topologyKey: rack, labelSelector: {matchLabels: {app: web}}}";
    let anti_affinity = format!("{{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}");
    for (id, value, shown) in [
        ("pool/db:label/storage", "ssd", "ssd"),
        ("pool/db:taint/dedicated", "pg:NoExecute", "dedicated=pg:NoExecute"),
        ("pool/db:taint/patching", "NoSchedule", "patching:NoSchedule"),
        ("pool/db:allocatable/memory", "16384Mi", "16Gi"),
        ("pool/general:zones", "a,d", r#"["a","d"]"#),
        ("pool/db:name", "db-2", "db-2"),
        ("pool/general:size", "3", "3"),
        (&format!("{WEB}:nodeSelector"), "disk=ssd", r#"{"disk":"ssd"}"#),
        (&format!("{WEB}:tolerations"), "[{key: a, operator: Exists}]", r#""key":"a""#),
        (&format!("{WEB}:podAntiAffinity"), &anti_affinity, "rack"),
        (&format!("{WEB}:requests"), "cpu=2", r#""cpu":"2","memory":"256Mi""#),
        (&format!("{WEB}:hostPorts"), "53/udp", "53/UDP"),
        (&format!("{WEB}:priorityClassName"), "low", "low"),
        (&format!("{WEB}:strategy"), "{type: Recreate}", "Recreate"),
        ("priorityclass/low:value", "7", "7"),
        ("runtimeclass/kata:overhead", "cpu=250m", "250m"),
        ("storageclass/fast:default", "true", "true"),
        ("limitrange/ops/floor:max", "memory=1Gi", "1Gi"),
        ("scheduler/default-scheduler:score/NodeAffinity", "5", "5"),
    ] {
        let report = audit(&sandbox, &format!("--from before.json --set '{id}={value}'"));
        assert_eq!(drift_ids(&report), [id]);
        let after = report["drift"][0]["after"].to_string();
        assert!(after.contains(shown), "{id} is {after}");
    }
}

#[test]
fn unsetting_a_field_is_audited_as_its_drift() {
    let sandbox = cluster(Provider::Eks);
    for id in [
        "pool/db:label/storage",
        "pool/db:exists",
        "workload/data/StatefulSet/postgres:tolerations",
    ] {
        assert_eq!(
            alarms_of(&sandbox, &format!("--unset {id}")),
            [format!("unschedulable postgres: {id}")]
        );
    }
}

#[test]
fn a_drain_is_blamed_for_what_it_strands() {
    let sandbox = cluster(Provider::Eks);
    assert_eq!(
        alarms_of(&sandbox, "--drain pool/general"),
        ["unschedulable web: pool/general:drained"]
    );
    let found = alarms_of(&sandbox, "--drain zone=a");
    assert!(found.contains(&"unschedulable postgres: pool/db:drained".to_owned()), "{found:?}");
}

#[test]
fn removing_even_an_elastic_pool_is_blamed_for_what_it_strands() {
    let found = alarms_of(&cluster(Provider::Karpenter), "--remove pool/db");
    assert_eq!(found, ["unschedulable postgres: pool/db:size"]);
}

#[test]
fn a_pool_can_be_replaced_in_either_order() {
    for provider in [Provider::Aks, Provider::Kubeadm] {
        let (add, remove) = ("--add-pool general-v2=general:6", "--remove pool/general");
        for edits in [format!("{add} {remove}"), format!("{remove} {add}")] {
            let report = audit(&cluster(provider), &format!("--from before.json {edits}"));
            assert_eq!(
                (drift_ids(&report), alarms(&report)),
                (vec!["pool/general:name".to_owned()], vec![])
            );
        }
    }
}

#[test]
fn edits_apply_in_the_order_typed() {
    let sandbox = cluster(Provider::Eks);
    let (set, unset) = ("--set pool/db:label/storage=nvme", "--unset pool/db:label/storage");
    assert!(alarms_of(&sandbox, &format!("{unset} {set}")).is_empty());
    assert!(!alarms_of(&sandbox, &format!("{set} {unset}")).is_empty());
}

#[test]
fn an_edit_that_matches_nothing_or_makes_no_sense_is_refused() {
    let sandbox = cluster(Provider::Eks);
    for (edit, words) in [
        ("--drain pool/genral", "did you mean general?"),
        ("--drain zone=nowhere", "there are a, b, c"),
        ("--drain ''", "label selector"),
        ("--remove disk=floppy", "no node has the labels disk=floppy"),
        ("--scale shop/StatefulSet/web=3", "did you mean shop/Deployment/web?"),
        ("--scale ops/DaemonSet/agent=3", "no replica count"),
        ("--scale shop/Deployment/web=-1", "shop/Deployment/web=40"),
        ("--add-pool db=general:2", "pool db exists"),
        ("--add-pool big=general:9999999", "5000"),
        ("--set db=1", "SUBJECT:FIELD"),
        ("--set pool/db:colour=red", "label/KEY"),
        ("--set 'pool/db:label/a b=c'", "not a key"),
        ("--set pool/db:taint/a=b", "has no effect"),
        ("--set pool/db:allocatable/cpu=lots", "not a quantity"),
        ("--unset pool/db:label/storge", "did you mean storage?"),
        ("--set 'workload/shop/Deployment/web:tolerations=[{efect: NoSchedule}]'", "effect"),
        ("--set workload/shop/Deployment/web:tolerations=3", "tolerations"),
        ("--set priorityclass/low:value=high", "value"),
        ("--unset priorityclass/lo:exists", "did you mean low?"),
    ] {
        sandbox.run(&format!("audit --from before.json {edit}")).refuses(&[words]);
    }
}
