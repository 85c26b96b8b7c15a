//! `audit --fleet` of many small clusters, beside the same audits one after another.

use serde_json::{Map, Value, json};

use crate::bench::{Bench, Failure, ensure};
use crate::everyday::{items, taint_one_pool};
use crate::fleet;

const CLUSTERS: usize = 50;
const NODES: usize = 200;

pub fn audit(bench: &Bench) -> Result<(), Failure> {
    bench.list("scratch.json", fleet::cluster(NODES))?;
    let snapshot = "snapshot --from scratch.json --output-file member.json";
    bench.measure(snapshot, &[0])?;
    let sound = bench.read("member.json")?;
    let taint = |mut object: Value| {
        taint_one_pool(&mut object);
        object
    };
    bench.list("scratch.json", fleet::cluster(NODES).map(taint))?;
    bench.measure(snapshot, &[0])?;
    let tainted = bench.read("member.json")?;

    let mut clusters = Map::new();
    for number in 0..CLUSTERS {
        // Names are interned and never freed, so clusters that shared theirs would flatter the memory.
        let own = |text: &str| {
            text.replace("app-", &format!("app{number}x"))
                .replace("node-", &format!("node{number}x"))
        };
        let [baseline, from] =
            ["baseline", "from"].map(|side| format!("member-{number}-{side}.json"));
        bench.write(&baseline, &own(&sound))?;
        bench.write(&from, &own(if number % 2 == 0 { &tainted } else { &sound }))?;
        clusters.insert(format!("member-{number}"), json!({"baseline": baseline, "from": from}));
    }
    bench.write("members.yaml", &json!({"clusters": clusters}).to_string())?;

    let together = bench.measure("audit --fleet --policy members.yaml -o json", &[1])?;
    let report = bench.report()?;
    let failing = items(&report["clusters"]).filter(|it| it["audit"]["passed"] == false);
    ensure("clusters failing", failing.count(), CLUSTERS / 2)?;
    let each = format!(
        "for n in $(seq 0 {}); do \"$0\" audit --baseline member-$n-baseline.json --from member-$n-from.json -o json; \
         [ $? -lt 2 ] || exit 2; done",
        CLUSTERS - 1
    );
    let one_by_one = || {
        let mut command = bench.under_stopwatch();
        command.args(["sh", "-c", &each]).arg(&bench.binary);
        command
    };
    let apart = bench.measure_command(one_by_one, &[0])?;
    apart.print(&format!("{CLUSTERS} audits of {NODES} nodes, one after another"));
    together
        .print(&format!("the same as a fleet, {:.2} times that", together.seconds / apart.seconds));
    Ok(())
}
