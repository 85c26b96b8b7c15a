//! An audit of a cluster with admission policies that match every pod, beside the same cluster without them.

use serde_json::{Value, json};

use crate::bench::{Bench, Failure, ensure};
use crate::everyday::{audit_of_every_workload, items, taint_one_pool};
use crate::fleet;

const POLICIES: usize = 50;
const API_VERSION: &str = "admissionregistration.k8s.io/v1";

/// What platform teams demand. Every workload meets each, and `NUMBER` makes each policy's text its own.
const DEMANDS: [&str; 5] = [
    "variables.containers.all(c, c.image.startsWith('example.com/') || c.image.startsWith('mirror-NUMBER.example/'))",
    "variables.containers.all(c, quantity(c.resources.requests.memory).isLessThan(quantity('1NUMBERGi')))",
    "'app' in object.metadata.labels || 'team-NUMBER' in object.metadata.labels",
    "!object.spec.?volumes.orValue([]).exists(v, has(v.hostPath) && v.name != 'logs-NUMBER')",
    "variables.containers.all(c, !c.?securityContext.?privileged.orValue(false) || c.name == 'agent-NUMBER')",
];

pub fn audit(bench: &Bench) -> Result<(), Failure> {
    let mut costs = Vec::new();
    for policies in [0, POLICIES] {
        let cluster = || fleet::cluster(bench.nodes).chain((0..policies).flat_map(policy));
        let tainted = cluster().map(|mut object| {
            taint_one_pool(&mut object);
            object
        });
        bench.list("guarded-dump.json", cluster())?;
        bench.list("guarded-tainted-dump.json", tainted)?;
        for (dump, name) in [
            ("guarded", "guarded"),
            ("guarded", "guarded-again"),
            ("guarded-tainted", "guarded-tainted"),
        ] {
            bench.measure(
                &format!("snapshot --from {dump}-dump.json --output-file {name}.json"),
                &[0],
            )?;
        }
        let quiet = bench
            .measure("audit --baseline guarded.json --from guarded-again.json -o json", &[0])?;
        ensure("things not judged", items(&bench.report()?["notJudged"]).count(), 0)?;
        let drifted =
            audit_of_every_workload(bench, "--baseline guarded.json --from guarded-tainted.json")?;
        costs.push([quiet, drifted]);
    }
    for (index, work) in ["no drift", "two drifts that reach every workload"].iter().enumerate() {
        let (without, with) = (costs[0][index], costs[1][index]);
        without.print(&format!("audit without policies, {work}"));
        with.print(&format!(
            "  with {POLICIES} policies: {:.2} times",
            with.seconds / without.seconds
        ));
    }
    Ok(())
}

fn policy(index: usize) -> [Value; 2] {
    let name = format!("rule-{index}");
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let containers = "object.spec.containers + object.spec.?initContainers.orValue([])";
    let mut policy = fleet::object(API_VERSION, "ValidatingAdmissionPolicy", &name, None);
    policy["spec"] = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "variables": [{"name": "containers", "expression": containers}],
        "validations": [{"expression": DEMANDS[index % DEMANDS.len()].replace("NUMBER", &index.to_string())}],
    });
    let mut binding = fleet::object(API_VERSION, "ValidatingAdmissionPolicyBinding", &name, None);
    binding["spec"] = json!({"policyName": name, "validationActions": ["Deny"]});
    [policy, binding]
}
