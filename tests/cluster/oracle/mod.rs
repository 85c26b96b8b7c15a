//! Records what the real API server and scheduler make of each pod of a scenario, taken alone.
//!
//! All probes are created first, behind a scheduling gate, so the scheduler starts with its whole
//! world in its caches. Then each gate opens in turn. The relay keeps the cluster as it was.

mod quota;
mod relay;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::case::{Answer, Case, Preemption, Probe, Scores};
use crate::generate::Scenario;
use crate::harness::{Api, ControlPlane, Refusal, Scheduler, eventually, path_of};
use relay::{Attempt, Relay};

/// Replaces whatever the cluster held. A pod that is not valid, or on which the scheduler
/// reports an internal error, gets no answer and is left out.
pub fn record(plane: &ControlPlane, scenario: Scenario) -> Case {
    plane.api.clear();
    load(&plane.api, &scenario.objects);
    quota::count(plane);
    let cluster = plane.api.dump();
    let gated: Vec<_> = scenario.probes.iter().map(behind_gate).collect();
    let over_quota = quota::refusals(&plane.api, &gated);
    let admit = |(pod, refusal): (&Value, Option<Refusal>)| match refusal {
        Some(refusal) => Err(refusal),
        None => create_pod(&plane.api, pod),
    };
    let admitted: Vec<_> = gated.iter().zip(over_quota).map(admit).collect();

    let mut oracle = Oracle::start(plane, scenario.config.as_ref(), &cluster);
    let ask = |(pod, admitted): (Value, Result<Value, Refusal>)| {
        let answer = match admitted {
            Ok(admitted) => oracle.ask(admitted, &pod["status"])?,
            Err(refusal) => is_admission(&refusal).then(|| Answer::of("refused"))?,
        };
        Some(Probe { pod, answer })
    };
    let probes: Vec<_> = scenario.probes.into_iter().zip(admitted).filter_map(ask).collect();
    oracle.confirm_never_tried(&probes);
    Case { kubernetes: plane.version.clone(), scheduler_config: scenario.config, cluster, probes }
}

pub fn load(api: &Api, objects: &[Value]) {
    for object in objects {
        if object["kind"] != "Pod" {
            api.create(object);
        } else if let Err(refusal) = create_pod(api, object) {
            eprintln!("left out {}: {}", object["metadata"]["name"], refusal.message);
        }
    }
}

/// Also creates the claims of its ephemeral volumes and from its claim templates, as their controllers would.
fn create_pod(api: &Api, pod: &Value) -> Result<Value, Refusal> {
    let made = api.try_create(pod)?;
    let (metadata, name) = (&made["metadata"], name_of(&made));
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": metadata["uid"], "controller": true});
    for volume in made["spec"]["volumes"].as_array().into_iter().flatten() {
        if let Some(spec) = volume.pointer("/ephemeral/volumeClaimTemplate/spec") {
            let name = format!("{name}-{}", volume["name"].as_str().unwrap());
            api.create(&json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": spec,
                "metadata": {"name": name, "namespace": metadata["namespace"], "ownerReferences": [owner]}}));
        }
    }
    for entry in made["spec"]["resourceClaims"].as_array().into_iter().flatten() {
        let mut claim = json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate",
            "metadata": {"name": entry["resourceClaimTemplateName"], "namespace": metadata["namespace"]}});
        if claim["metadata"]["name"].is_string() {
            claim["spec"] = api.get(&path_of(&claim))["spec"]["spec"].take();
            claim["kind"] = "ResourceClaim".into();
            claim["metadata"]["ownerReferences"] = json!([owner]);
            api.create(&claim);
            let statuses =
                json!([{"name": entry["name"], "resourceClaimName": claim["metadata"]["name"]}]);
            api.patch(
                &format!("{}/status", path_of(&made)),
                &json!({"status": {"resourceClaimStatuses": statuses}}),
            );
        }
    }
    Ok(made)
}

/// Its status waits too, or its nomination would hold room against the probes before it.
fn behind_gate(pod: &Value) -> Value {
    let mut gates = vec![json!({"name": "example.com/wait-your-turn"})];
    gates.extend(pod["spec"]["schedulingGates"].as_array().into_iter().flatten().cloned());
    let mut gated = pod.clone();
    gated["spec"]["schedulingGates"] = gates.into();
    gated["status"].take();
    gated
}

/// A LimitRange's defaults can contradict what a valid pod states, which validation then rejects.
fn is_admission(refusal: &Refusal) -> bool {
    let counts = refusal.code == 403 || refusal.message.contains(" than or equal to ");
    if !counts {
        eprintln!("left out: {}", refusal.message);
    }
    counts
}

fn name_of(pod: &Value) -> &str {
    pod["metadata"]["name"].as_str().expect("a name")
}

struct Oracle<'a> {
    api: &'a Api,
    cluster: &'a [Value],
    profiles: Vec<Value>,
    scheduler: Scheduler,
    log: BufReader<File>,
    relay: Relay,
}

impl<'a> Oracle<'a> {
    fn start(plane: &'a ControlPlane, config: Option<&Value>, cluster: &'a [Value]) -> Self {
        let relay = Relay::to(plane.api.clone());
        let default = json!({"profiles": [{"schedulerName": "default-scheduler"}]});
        let mut config = config.cloned().unwrap_or(default);
        let name = format!("relay-{}", fastrand::u64(..));
        config["clientConnection"] = json!({
            "kubeconfig": plane.kubeconfig_for(&name, &json!({"server": relay.url()}), &json!({})),
            "contentType": "application/json", "qps": 1000, "burst": 1000,
        });
        config["extenders"] = json!([{
            "urlPrefix": format!("{}/extender", relay.url()), "httpTimeout": "300s",
            "filterVerb": "filter", "preemptVerb": "preempt", "nodeCacheCapable": true,
        }]);
        config["podInitialBackoffSeconds"] = 3600.into();
        config["podMaxBackoffSeconds"] = 3600.into();
        let scheduler = plane.scheduler(&config, &["--secure-port=0", "--vmodule=schedule_one=10"]);
        let log = BufReader::new(File::open(scheduler.log_path()).expect("the scheduler's log"));
        let profiles = config["profiles"].as_array().unwrap();
        let profiles = profiles.iter().map(|profile| profile["schedulerName"].clone()).collect();
        Self { api: &plane.api, cluster, profiles, scheduler, log, relay }
    }

    fn ask(&mut self, mut pod: Value, status: &Value) -> Option<Answer> {
        let is_served = self.profiles.contains(&pod["spec"]["schedulerName"]);
        let is_gated = pod["spec"]["schedulingGates"].get(1).is_some() || self.lacks_claim(&pod);
        if is_served && !is_gated && status.is_object() {
            pod = self.api.patch(&format!("{}/status", path_of(&pod)), &json!({"status": status}));
        }
        let pod = &pod;
        let own_gates = &pod["spec"]["schedulingGates"].as_array().unwrap()[1..];
        self.api.patch(&path_of(pod), &json!({"spec": {"schedulingGates": own_gates}}));
        if !is_served {
            return Some(Answer::of("no-scheduler"));
        }
        if is_gated {
            return Some(Answer::of("gated"));
        }
        let attempt = eventually("the scheduler to try a probe", || {
            self.scheduler.assert_running();
            self.relay.finished_attempt(name_of(pod))
        });
        self.api.delete(&path_of(pod));
        self.interpret(pod, &attempt)
    }

    fn lacks_claim(&self, pod: &Value) -> bool {
        let entries = pod["spec"]["resourceClaims"].as_array().into_iter().flatten();
        let exists = |name| {
            self.cluster.iter().any(|it| it["kind"] == "ResourceClaim" && name_of(it) == name)
        };
        !entries.filter_map(|entry| entry["resourceClaimName"].as_str()).all(exists)
    }

    /// Those two verdicts are a prediction, until the scheduler has let every later probe pass them.
    fn confirm_never_tried(self, probes: &[Probe]) {
        for Probe { pod, answer } in probes {
            if ["gated", "no-scheduler"].contains(&answer.verdict.as_str()) {
                assert!(self.relay.finished_attempt(name_of(pod)).is_none(), "{pod} was tried");
            }
        }
    }

    fn interpret(&mut self, pod: &Value, attempt: &Attempt) -> Option<Answer> {
        let condition = &attempt.status["conditions"][0];
        let message = (condition["message"].as_str())
            .unwrap_or_else(|| panic!("no message in {}", attempt.status));
        let nominated = &pod["status"]["nominatedNodeName"];
        if message.contains("Bind plugin") {
            let mut answer = Answer::placed(self.scores(name_of(pod), &attempt.feasible));
            if json!(attempt.feasible) == json!([nominated]) {
                // It was taken at once, so nothing is known of the other nodes.
                answer.scores = None;
            }
            return Some(answer);
        }
        // Each retry ends the same way. The words name a claim whose name is the controller's choice.
        if message.contains("\"DynamicResources\" filter plugin") {
            return Some(Answer::of("unschedulable"));
        }
        if condition["reason"] != "Unschedulable" {
            eprintln!("left out {}: {message}", name_of(pod));
            return None;
        }
        let preemption = attempt.candidates.is_object().then(|| {
            // A patch holds the node only if it changed.
            let node = attempt.status["nominatedNodeName"].as_str().or(nominated.as_str());
            self.preemption(node.expect("a nominated node"), &attempt.candidates)
        });
        let verdict = if preemption.is_some() { "preempts" } else { "unschedulable" };
        Some(Answer { message: Some(message.to_owned()), preemption, ..Answer::of(verdict) })
    }

    fn preemption(&self, node: &str, candidates: &Value) -> Preemption {
        let id = |victim: &Value| {
            let pod =
                self.cluster.iter().find(|pod| pod["metadata"]["uid"] == victim["UID"]).unwrap();
            format!("{}/{}", pod["metadata"]["namespace"].as_str().unwrap(), name_of(pod))
        };
        let victims =
            candidates[node]["Pods"].as_array().expect("victims").iter().map(id).collect();
        Preemption { node: node.to_owned(), victims }
    }

    /// The scheduler logs each weighted score before it tries to bind.
    fn scores(&mut self, pod: &str, feasible: &[String]) -> Scores {
        let mut scores: Scores =
            feasible.iter().map(|node| (node.clone(), BTreeMap::new())).collect();
        for line in (&mut self.log).lines().map_while(Result::ok) {
            let Some((_, fields)) = line.split_once(r#""Plugin scored node for pod""#) else {
                continue;
            };
            let field = |key: &str| {
                let value =
                    fields.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
                value.unwrap_or_else(|| panic!("no {key} in {line}")).trim_matches('"')
            };
            let score = field("score").parse().expect("a whole score");
            if field("pod").ends_with(&format!("/{pod}")) && score != 0 {
                scores
                    .get_mut(field("node"))
                    .expect("a feasible node")
                    .insert(field("plugin").into(), score);
            }
        }
        scores
    }
}
