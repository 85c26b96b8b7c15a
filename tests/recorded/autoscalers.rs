//! Replays what the real Karpenter and the real cluster-autoscaler did. docs/autoscalers.md says how it was recorded.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};

/// Each file of a folder of fixtures, with its name.
fn recordings(folder: &str) -> Vec<(String, Value)> {
    let files =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(folder)).unwrap();
    let read = |path: &Path| {
        serde_json::from_reader(flate2::read::GzDecoder::new(File::open(path).unwrap())).unwrap()
    };
    let all: Vec<_> = files
        .map(|file| file.unwrap().path())
        .map(|path| (path.display().to_string(), read(&path)))
        .collect();
    assert!(!all.is_empty());
    all
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().unwrap().iter()
}

/// What `explain` says of each subject, in their order.
fn explain<'a>(
    subjects: impl Iterator<Item = &'a Value> + Clone,
    objects: Vec<&Value>,
    types: Option<&Value>,
) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let write =
        |name: &str, value: Value| fs::write(folder.path().join(name), value.to_string()).unwrap();
    write(
        "subjects.json",
        json!({"apiVersion": "v1", "kind": "List", "items": subjects.clone().collect::<Vec<_>>()}),
    );
    write("cluster.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}));
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_schedrift"));
    command.current_dir(&folder).args(
        "explain -f subjects.json --from cluster.json --kubernetes-version 1.34 -o json".split(' '),
    );
    if let Some(types) = types {
        write("types.json", json!({"instanceTypes": types}));
        command.args(["--instance-types", "types.json"]);
    }
    let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let answer_for = |subject: &Value| {
        let ending = format!("/{}", subject["metadata"]["name"].as_str().unwrap());
        items(&report["items"])
            .find(|item| item["workload"].as_str().unwrap().ends_with(&ending))
            .unwrap()
            .clone()
    };
    subjects.map(answer_for).collect()
}

#[test]
fn explain_names_the_pool_and_the_types_that_karpenter_picked() {
    for (name, case) in recordings("recorded-launches") {
        let probes = items(&case["probes"]);
        let answers = explain(
            probes.clone().map(|it| &it["pod"]),
            items(&case["objects"]).collect(),
            Some(&case["instanceTypes"]),
        );
        // A node that the scheduler then refused is as good as none.
        for (probe, answer) in
            probes.zip(answers).filter(|(probe, _)| probe["stillPending"].is_null())
        {
            let launch = &answer["launch"];
            let mut types: Vec<_> = items(&launch["instanceTypes"]).collect();
            types.sort_by_key(|name| name.as_str());
            let ours = (launch["answer"] != "no")
                .then(|| json!({"pool": launch["pool"], "instanceTypes": types}));
            assert_eq!(json!(ours), probe["launch"], "{name}: {answer:#}");
        }
    }
}

#[test]
fn explain_is_never_wrong_about_cluster_autoscaler_and_mostly_sure() {
    let (mut sure, mut all) = (0, 0);
    for (name, case) in recordings("recorded-scale-ups") {
        let (probes, objects) =
            (items(&case["probes"]), items(&case["objects"]).chain([&case["status"]]));
        let answers = explain(
            probes.clone().map(|it| &it["workload"]),
            objects.chain(items(&case["machines"])).collect(),
            None,
        );
        for (probe, answer) in probes.zip(answers) {
            let without_launch = if answer["verdict"] == "unschedulable" { "no" } else { "yes" };
            let ours = answer["launch"]["answer"].as_str().unwrap_or(without_launch);
            let real =
                if probe["placed"] == probe["workload"]["spec"]["replicas"] { "yes" } else { "no" };
            assert!(ours == real || ours == "unknown", "{name}: really {real}: {answer:#}");
            (sure, all) = (sure + usize::from(ours == real), all + 1);
        }
    }
    assert!(sure * 5 >= all * 4, "sure of only {sure} of {all}");
}
