//! A cluster with the real scheduler's answers, and the comparison of `explain` with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::Path;
use std::process::Command;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// For each feasible node, the weighted score of each plugin that gave it any.
pub type Scores = BTreeMap<String, BTreeMap<String, i64>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub kubernetes: String,
    pub scheduler_config: Option<Value>,
    /// As the API server returned it.
    pub cluster: Vec<Value>,
    pub probes: Vec<Probe>,
}

#[derive(Serialize, Deserialize)]
pub struct Probe {
    /// As it was sent, before defaults and admission.
    pub pod: Value,
    pub answer: Answer,
}

#[serde_with::skip_serializing_none]
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub verdict: String,
    pub message: Option<String>,
    pub preemption: Option<Preemption>,
    pub best: Option<BTreeSet<String>>,
    pub scores: Option<Scores>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Preemption {
    pub node: String,
    pub victims: BTreeSet<String>,
}

impl Answer {
    pub fn of(verdict: &str) -> Self {
        Self { verdict: verdict.to_owned(), ..Self::default() }
    }

    pub fn placed(scores: Scores) -> Self {
        let total = |node: &String| scores[node].values().sum::<i64>();
        let top = scores.keys().map(total).max();
        let best = scores.keys().filter(|node| Some(total(node)) == top).cloned().collect();
        Self { best: Some(best), scores: Some(scores), ..Self::of("schedulable") }
    }

    /// Reads one item of `explain -o json`.
    pub fn explained(item: &Value) -> Self {
        let mut answer = Self::deserialize(item).unwrap_or_else(|error| panic!("{error}: {item}"));
        let nodes = item["nodes"].as_array().into_iter().flatten();
        let feasible: Vec<_> = nodes.filter(|node| node["feasible"] == true).collect();
        let scores_of = |node: &&Value| {
            let mut scores: BTreeMap<String, i64> =
                BTreeMap::deserialize(&node["scores"]).unwrap_or_default();
            // The real scheduler does not score a node that has no rival.
            scores.retain(|_, score| *score != 0 && feasible.len() > 1);
            (node["name"].as_str().unwrap().to_owned(), scores)
        };
        answer.scores = Some(feasible.iter().map(scores_of).collect());
        answer
    }

    /// The first of this real answer's parts that `ours` gets wrong.
    pub fn objection_to(&self, ours: &Self) -> Option<String> {
        let (real, ours) = (json!(self), json!(ours));
        ["verdict", "message", "preemption", "scores", "best"].into_iter().find_map(|part| {
            let (mut expected, mut found) = (real.get(part)?.clone(), ours[part].clone());
            if expected == found {
                return None;
            } else if part == "verdict" {
                (expected, found) =
                    (json!([expected, real["message"]]), json!([found, ours["message"]]));
            } else if part == "scores" {
                drop_what_agrees(&mut expected, &mut found);
            }
            Some(format!("{part}\n    real {expected}\n    ours {found}"))
        })
    }
}

fn drop_what_agrees(left: &mut Value, right: &mut Value) {
    let (Value::Object(left), Value::Object(right)) = (left, right) else { return };
    left.retain(|key, ours| match right.get_mut(key) {
        Some(theirs) if theirs == ours => right.shift_remove(key).is_none(),
        Some(theirs) => {
            drop_what_agrees(ours, theirs);
            true
        }
        None => true,
    });
}

impl Case {
    pub fn read(path: &Path) -> Self {
        let bytes = BufReader::new(GzDecoder::new(File::open(path).expect("a recorded case")));
        serde_json::from_reader(bytes).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn write(&self, path: &Path) {
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        packed.write_all(&serde_json::to_vec(self).unwrap()).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, packed.finish().unwrap()).unwrap();
    }

    /// Runs `explain` on the probes and describes each wrong answer. If there is one, the inputs
    /// stay in a folder called `name`, and the command that reads them is printed.
    pub fn disagreements(&self, name: &str) -> Vec<String> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("disagreements").join(name);
        let pods: Vec<_> = self.probes.iter().map(|probe| probe.pod.clone()).collect();
        let mut explain = explain(
            &folder,
            &self.kubernetes,
            self.scheduler_config.as_ref(),
            &self.cluster,
            &pods,
        );
        let answers = answers_of(&mut explain);
        let objection = |Probe { pod, answer }: &Probe| {
            let objection = match answers.get(&id_of(pod)) {
                Some(ours) => answer.objection_to(ours)?,
                None => "no answer".to_owned(),
            };
            Some(format!("{name} {}: {objection}", id_of(pod)))
        };
        let found: Vec<_> = self.probes.iter().filter_map(objection).collect();
        if found.is_empty() {
            fs::remove_dir_all(folder).unwrap();
        } else {
            self.write(&folder.join(format!("{name}.json.gz")));
            println!("{}\n  to see again: {explain:?}", found.join("\n"));
        }
        found
    }
}

pub fn id_of(pod: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
    format!("{namespace}/Pod/{name}")
}

/// Writes the inputs into `folder` and gives the command that explains the pods.
pub fn explain(
    folder: &Path,
    version: &str,
    config: Option<&Value>,
    cluster: &[Value],
    pods: &[Value],
) -> Command {
    fs::create_dir_all(folder).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_schedrift"));
    command.current_dir(folder).args(["explain", "-o", "json", "--kubernetes-version", version]);
    let list = |items: &[Value]| Some(json!({"apiVersion": "v1", "kind": "List", "items": items}));
    let dump = list(cluster).into_iter().chain(empty_lists());
    for (flag, file, content) in [
        ("--from", "cluster.json", Some(dump.map(|it| format!("{it}\n")).collect())),
        ("-f", "pods.json", list(pods).map(|it| it.to_string())),
        ("--scheduler-config", "config.json", config.map(Value::to_string)),
    ] {
        if let Some(content) = content {
            fs::write(folder.join(file), content).unwrap();
            command.args([flag, file]);
        }
    }
    command
}

/// A dump with no object of a kind leaves that kind unknown. These say that it was read, too.
fn empty_lists() -> [Value; 7] {
    [
        ("v1", "ReplicationController"),
        ("apps/v1", "ReplicaSet"),
        ("apps/v1", "StatefulSet"),
        ("v1", "PersistentVolume"),
        ("v1", "PersistentVolumeClaim"),
        ("storage.k8s.io/v1", "StorageClass"),
        ("resource.k8s.io/v1", "ResourceClaim"),
    ]
    .map(|(group, kind)| json!({"apiVersion": group, "kind": format!("{kind}List"), "items": []}))
}

/// By workload id. If the command fails, its complaint is printed and there are no answers.
pub fn answers_of(explain: &mut Command) -> BTreeMap<String, Answer> {
    let output = explain.output().expect("schedrift starts");
    if !matches!(output.status.code(), Some(0 | 1)) {
        println!("{explain:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        return BTreeMap::new();
    }
    let report: Value = serde_json::from_slice(&output.stdout).expect("a JSON report");
    let entry =
        |item: &Value| (item["workload"].as_str().unwrap().to_owned(), Answer::explained(item));
    report["items"].as_array().expect("items").iter().map(entry).collect()
}

/// Counts answers by version and verdict, for the closing lines of a run.
#[derive(Default)]
pub struct Tally {
    verdicts: BTreeMap<String, BTreeMap<String, usize>>,
    wrong: BTreeMap<String, usize>,
}

impl Tally {
    pub fn check(&mut self, name: &str, case: &Case) {
        *self.wrong.entry(case.kubernetes.clone()).or_default() += case.disagreements(name).len();
        let verdicts = self.verdicts.entry(case.kubernetes.clone()).or_default();
        for probe in &case.probes {
            *verdicts.entry(probe.answer.verdict.clone()).or_default() += 1;
        }
    }

    pub fn assert_full_agreement(&self) {
        assert!(!self.verdicts.is_empty(), "there were no cases");
        for (version, verdicts) in &self.verdicts {
            let total: usize = verdicts.values().sum();
            println!(
                "{version}: {} of {total} answers agree; {verdicts:?}",
                total - self.wrong[version]
            );
        }
        assert_eq!(
            self.wrong.values().sum::<usize>(),
            0,
            "answers differ from the real scheduler's"
        );
    }
}
