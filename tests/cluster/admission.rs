//! Admission against the real API server: for seeded pods and policies, its dry run and `explain` refuse at the same
//! stage, or agree on what the scheduler reads of the pod.
//!
//! No report prints an admitted pod. So the pod that the server returns is explained too, which skips admission, and
//! every node must give both the same answer and the same scores.

use http::Method;
use serde_json::{Value, json};

use crate::generate::Dice;
use crate::generate::admission::{self, MUTATING, NAMESPACES, VALIDATING};
use crate::harness::{ControlPlane, Refusal, eventually};

const PODS: usize = 150;

#[test]
fn admission_gives_the_real_servers_answers() {
    for seed in crate::differential::seeds().unwrap_or(0..2) {
        let plane = ControlPlane::start_with_admission();
        let dice = Dice::only(seed, &[]);
        plane.api.load(&admission::cluster(&dice));
        wait_for_policies(&plane);
        // The API does not say which plugins are on. A pod that passed them does.
        let container =
            json!({"name": "a", "image": "a", "resources": {"requests": {"cpu": "1m"}}});
        plane.api.create(&json!({"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "witness", "namespace": NAMESPACES[0]},
            "spec": {"nodeName": "n0", "containers": [container]}}));

        let pods: Vec<_> = (0..PODS).map(|index| admission::pod(&dice, index)).collect();
        let real: Vec<_> = pods.iter().map(|pod| dry_run(&plane, pod)).collect();
        let predicted = explain(&plane, pods.iter());
        let mut returned = explain(&plane, real.iter().flatten()).into_iter();
        let mut differences = Vec::new();
        for ((pod, real), predicted) in pods.iter().zip(&real).zip(&predicted) {
            let agree = match real {
                Err(refusal) => predicted["refusedBy"] == stage_of(refusal),
                Ok(_) => placement(predicted) == placement(&returned.next().unwrap()),
            };
            if !agree {
                let real = real.as_ref().map(|pod| pod["spec"].to_string());
                differences.push(format!(
                    "{pod}\n  server: {real:?}\n  schedrift: {}",
                    predicted["reason"]
                ));
            }
        }
        let admitted = real.iter().flatten().count();
        eprintln!(
            "seed {seed}: {admitted} admitted, {} refused, {} differ",
            PODS - admitted,
            differences.len()
        );
        assert!(differences.is_empty(), "seed {seed}:\n{}", differences.join("\n"));
        assert!(
            (PODS / 5..PODS * 4 / 5).contains(&admitted),
            "seed {seed} is too one-sided to show much"
        );
    }
}

/// Admission reads policies from caches that fill in order, so one more of each kind is made last.
fn wait_for_policies(plane: &ControlPlane) {
    let add_label = "[JSONPatch{op: 'add', path: '/metadata/labels/seen', value: 'yes'}]";
    let mutation =
        json!({"mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": add_label}}]});
    let validation =
        json!({"validations": [{"expression": "!('seen' in object.metadata.labels)"}]});
    plane.api.load(&admission::policy(MUTATING, "marker-a", mutation, json!({})));
    plane.api.load(&admission::policy(
        VALIDATING,
        "marker-b",
        validation,
        json!({"validationActions": ["Deny"]}),
    ));
    let probe = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a", "image": "a"}]},
        "metadata": {"name": "probe", "namespace": NAMESPACES[0], "labels": {"marker-a": "on", "marker-b": "on"}}});
    eventually("the policies to be in force", || {
        dry_run(plane, &probe).err().filter(|it| it.message.contains("marker-b"))
    });
}

fn dry_run(plane: &ControlPlane, pod: &Value) -> Result<Value, Refusal> {
    let namespace = pod["metadata"]["namespace"].as_str().unwrap();
    plane.api.call(Method::POST, &format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), pod)
}

/// The answers, in the order of the pods.
fn explain<'a>(plane: &ControlPlane, pods: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    let pods: Vec<_> = pods.collect();
    plane
        .write("pods.json", json!({"apiVersion": "v1", "kind": "List", "items": pods}).to_string());
    let output =
        plane.schedrift().args(["explain", "-f", "pods.json", "-o", "json"]).output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(report["notJudged"].as_array().is_none_or(Vec::is_empty), "{}", report["notJudged"]);
    let answer_for = |pod: &&Value| {
        let ending = format!("/{}", pod["metadata"]["name"].as_str().unwrap());
        let mut answers = report["items"].as_array().unwrap().iter();
        answers.find(|it| it["workload"].as_str().unwrap().ends_with(&ending)).unwrap().clone()
    };
    pods.iter().map(answer_for).collect()
}

fn placement(answer: &Value) -> [Value; 4] {
    ["verdict", "best", "nodes", "preemption"].map(|key| answer[key].clone())
}

/// By the words that each plugin's refusals have.
fn stage_of(refusal: &Refusal) -> &'static str {
    const WORDS: [(&str, &str); 10] = [
        ("violates PodSecurity", "PodSecurity"),
        ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicy"),
        ("policy 'mutate-", "MutatingAdmissionPolicy"),
        ("failed calling webhook", "ValidatingAdmissionWebhook"),
        ("service account", "ServiceAccount"),
        ("whitelist", "PodTolerationRestriction"),
        ("priority", "Priority"),
        ("RuntimeClass", "RuntimeClass"),
        ("conflict: runtimeClass", "RuntimeClass"),
        ("is invalid", "Validation"),
    ];
    let known = WORDS.iter().find(|(words, _)| refusal.message.contains(words));
    known.map_or("a stage that this test does not know", |(_, stage)| stage)
}
