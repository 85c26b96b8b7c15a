//! The real scheduler fills a cluster one pod at a time, and `explain` foretells every step.

use serde_json::json;

use crate::case::{answers_of, explain, id_of};
use crate::generate::{Dice, Generator, Theme};
use crate::harness::{ControlPlane, path_of};

const BINDINGS: usize = 250;

#[test]
fn every_real_pick_is_in_our_tied_set() {
    let plane = ControlPlane::start();
    let dice = Dice::only(6, &[Theme::Resources, Theme::Nodes, Theme::Topology]);
    let scenario = Generator::sized(dice, 60, 0).scenario(2 * BINDINGS);
    plane.api.load(&scenario.objects);
    let mut cluster = plane.api.dump();
    let _scheduler = plane.scheduler(&json!({"clientConnection": {"qps": 500, "burst": 500}}), &[]);

    let (mut bound, mut refused, mut foretold_exactly) = (0, 0, 0);
    for pod in scenario.probes.chunks(1) {
        let mut command = explain(&plane.path("step"), &plane.version, None, &cluster, pod);
        let (pod, id) = (&pod[0], id_of(&pod[0]));
        let ours = answers_of(&mut command).remove(&id).expect("an answer");
        if plane.api.try_create(pod).is_err() {
            assert_eq!(ours.verdict, "refused", "{id}");
            continue;
        }
        let [namespace, name] =
            ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
        match plane.api.outcome(namespace, name) {
            Ok(node) => {
                let best = ours.best.unwrap_or_default();
                assert!(
                    best.contains(&node),
                    "after {bound} pods, {id} went to {node}, not {best:?}"
                );
                foretold_exactly += usize::from(best.len() == 1);
                cluster.push(plane.api.get(&path_of(pod)));
                bound += 1;
            }
            Err(message) => {
                assert_eq!(ours.message, Some(message), "after {bound} pods, {id}");
                plane.api.delete(&path_of(pod));
                refused += 1;
            }
        }
        if bound == BINDINGS {
            break;
        }
    }
    println!(
        "{bound} pods bound, {foretold_exactly} of them without a tie; {refused} fitted nowhere"
    );
    assert_eq!(bound, BINDINGS);
    // A tied set that held every node would pass the rest of this test.
    assert!(foretold_exactly > BINDINGS / 2);
}
