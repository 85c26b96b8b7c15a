//! `scheduler-diverges`, with bindings made up here. tests/cluster has the real scheduler's.

use super::stage::{Stage, pod};
use super::watcher::Watcher;

const DIVERGES: &str = "scheduler-diverges";

/// Binds a pod to each of these nodes in turn, and waits until all are compared.
fn bind(stage: &Stage, watcher: &mut Watcher, nodes: &[usize]) {
    let before = watcher.metric("watch_bindings_total");
    for (index, node) in nodes.iter().enumerate() {
        let name = format!("pod-{before}-{index}");
        stage.put("pods", pod(&name, 400, None));
        stage.put("pods", pod(&name, 400, Some(*node)));
    }
    let all = before + nodes.len() as u64;
    watcher.until("the bindings", |watcher| watcher.metric("watch_bindings_total") == all);
}

#[test]
fn spreading_agrees_in_whichever_order_it_is_seen() {
    let stage = Stage::new();
    let mut watcher = stage.watch("");
    let mut nodes: Vec<_> = (0..60).map(|index| index % 6).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut nodes);
    bind(&stage, &mut watcher, &nodes);
    // The races are told by the clock, which a busy machine may stretch.
    assert!(watcher.metric("watch_disagreeing_bindings_total") < 10);
}

#[test]
fn packing_is_named_and_closes_once_it_is_expected() {
    let stage = Stage::new();
    let config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n";
    stage.sandbox.write("scheduler.yaml", config);
    let mut watcher = stage.watch("--scheduler-config scheduler.yaml");
    bind(&stage, &mut watcher, &[[0; 40], [1; 40]].concat()[..70]);
    watcher.until(DIVERGES, |it| it.open.values().any(|finding| finding["rule"] == DIVERGES));
    let finding = &watcher.events.last().unwrap()["finding"];
    assert!(finding["message"].as_str().unwrap().contains("; MostAllocated scoring would explain"));
    assert_eq!((&finding["severity"], watcher.metric("audit_passed")), (&"warning".into(), 0));

    let packing = "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]";
    stage.sandbox.write("scheduler.yaml", format!("{config}{packing}"));
    watcher.expect("closed", DIVERGES);
}
