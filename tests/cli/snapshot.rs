//! Snapshots: the frozen samples of the format, what stays out of one, and how it is written.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, checkout};

/// Exports of fixtures/dumps/everything.yaml. Later releases must read them, so never edit one.
const FROZEN: [(&str, &str); 3] =
    [("v1.yaml", ""), ("v1.json", ""), ("v1-config-only.yaml", "--config-only")];
/// The same, of fixtures/dumps/extensions.yaml.
const FROZEN_EXTENSIONS: [(&str, &str); 2] =
    [("v1-extensions.yaml", ""), ("v1-extensions-config-only.yaml", "--config-only")];
/// The same, of fixtures/dumps/machines.yaml.
const FROZEN_MACHINES: [(&str, &str); 2] =
    [("v1-machines.yaml", ""), ("v1-machines-config-only.yaml", "--config-only")];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/dumps/everything.yaml", "dump.yaml");
    for (name, _) in FROZEN.into_iter().chain(FROZEN_EXTENSIONS).chain(FROZEN_MACHINES) {
        sandbox.copy(&format!("fixtures/snapshots/{name}"), name);
    }
    sandbox
}

/// Fields may be added to the format, so the new may say more than the old.
fn keeps_all(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps_all(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps_all(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn frozen_samples_open_whole_and_follow_the_schema() {
    let sandbox = sandbox();
    let schema = sandbox.run("schema snapshot").exits(0).json();
    for (name, flags) in FROZEN.into_iter().chain(FROZEN_EXTENSIONS).chain(FROZEN_MACHINES) {
        let frozen: Value = serde_saphyr::from_str(&sandbox.read(name)).unwrap();
        jsonschema::validate(&schema, &frozen).unwrap();
        let again = sandbox.run(&format!("snapshot --from {name} {flags} -o json")).exits(0).json();
        assert!(keeps_all(&again, &frozen), "{name} became {again:#}");
    }
}

#[test]
fn a_new_export_has_every_section_that_the_frozen_one_has() {
    let sandbox = sandbox();
    let frozen: Value = serde_json::from_str(&sandbox.read("v1.json")).unwrap();
    let new = sandbox.run("snapshot --from dump.yaml -o json").exits(0).json();
    for section in frozen.as_object().unwrap().keys() {
        assert!(new.get(section).is_some(), "{section} is gone");
    }
}

#[test]
fn frozen_samples_still_serve_as_baselines() {
    let sandbox = sandbox();
    sandbox.write("later.yaml", sandbox.read("dump.yaml").replace("value: 1000", "value: 7"));
    for (name, _) in FROZEN {
        sandbox.run(&format!("diff --baseline {name} --from dump.yaml")).exits(0);
        let diff =
            sandbox.run(&format!("diff --baseline {name} --from later.yaml -o json")).exits(1);
        let drift = &diff.json()["drift"];
        assert_eq!(drift[0]["id"], "priorityclass/standard:value");
        assert!(drift[1].is_null(), "{drift}");
    }
}

#[test]
fn frozen_samples_with_node_groups_and_quotas_still_serve_as_baselines() {
    let sandbox = sandbox();
    sandbox.copy("fixtures/dumps/extensions.yaml", "dump.yaml");
    let edits = [("weight: 10", "weight: 20"), ("cpu: \"8\"", "cpu: \"9\"")];
    let edit = |text: String, (old, new): (&str, &str)| text.replace(old, new);
    sandbox.write("later.yaml", edits.into_iter().fold(sandbox.read("dump.yaml"), edit));
    for (name, _) in FROZEN_EXTENSIONS {
        sandbox.run(&format!("diff --baseline {name} --from dump.yaml")).exits(0);
        let diff = sandbox.run(&format!("diff --baseline {name} --from later.yaml -o json"));
        let diff = diff.exits(1).json();
        let ids: Vec<_> = diff["drift"].as_array().unwrap().iter().map(|it| &it["id"]).collect();
        assert_eq!(ids, ["nodepool/gpu:weight", "resourcequota/ml/compute:hard/requests.cpu"]);
    }
}

#[test]
fn frozen_samples_with_machines_and_policies_still_serve_as_baselines() {
    let sandbox = sandbox();
    sandbox.copy("fixtures/dumps/machines.yaml", "dump.yaml");
    sandbox
        .write("later.yaml", sandbox.read("dump.yaml").replace("maxReplicas: 2", "maxReplicas: 5"));
    for (name, _) in FROZEN_MACHINES {
        sandbox.run(&format!("diff --baseline {name} --from dump.yaml")).exits(0);
        let diff =
            sandbox.run(&format!("diff --baseline {name} --from later.yaml -o json")).exits(1);
        assert_eq!(diff.json()["drift"][0]["id"], "machineautoscaler/fleet/db:maxReplicas");
    }
}

#[test]
fn no_secret_reaches_a_snapshot_or_a_report() {
    let sandbox = sandbox();
    let secrets = ["canary-secret", "Y2FuYXJ5LXNlY3JldA"];
    assert!(secrets.iter().all(|secret| sandbox.read("dump.yaml").contains(secret)));
    let other = checkout("fixtures/demo/baseline.yaml");
    for command in [
        "snapshot",
        "snapshot -o json",
        "snapshot --config-only",
        "config -v",
        &format!("diff --baseline '{other}' -o unified"),
        &format!("audit --baseline '{other}' -o json"),
    ] {
        let run = sandbox.run(&format!("{command} --from dump.yaml"));
        let said = run.stdout + &run.stderr;
        assert!(run.code < 2 && said.contains("packer"), "{command}: {said}");
        assert!(!secrets.iter().any(|secret| said.contains(secret)), "{command}: {said}");
    }
}

#[test]
fn the_files_ending_picks_the_syntax() {
    let sandbox = sandbox();
    for (name, start) in
        [("a.yaml", &b"apiVersion"[..]), ("a.json", b"{"), ("a.json.gz", b"\x1f\x8b")]
    {
        let run = sandbox.run(&format!("snapshot --from dump.yaml --output-file {name}")).exits(0);
        assert_eq!(run.stdout, "");
        assert!(fs::read(sandbox.path(name)).unwrap().starts_with(start), "{name}");
        sandbox.run(&format!("diff --baseline {name} --from dump.yaml")).exits(0);
    }
}

#[test]
fn a_failed_export_leaves_the_old_file() {
    let sandbox = sandbox();
    let old = sandbox.write("cut.json", r#"{"kind": "List", "items": ["#).read("v1.yaml");
    sandbox.run("snapshot --from cut.json --output-file v1.yaml").refuses(&["cut.json"]);
    assert_eq!(sandbox.read("v1.yaml"), old);
    sandbox
        .run("snapshot --from dump.yaml --output-file no/a.yaml")
        .refuses(&["cannot write no/a.yaml"]);
}

#[test]
fn a_snapshot_that_is_cut_short_or_newer_is_refused() {
    let sandbox = sandbox();
    let whole = sandbox.read("v1.yaml");
    for (text, cause) in [
        (whole[..whole.find("\nworkloads:").unwrap()].to_owned(), "cut short"),
        (whole.replace("schedrift/v1", "schedrift/v2"), "newer schedrift"),
        (whole.replace("hostNetwork:", "gang:"), "newer schedrift"),
    ] {
        sandbox.write("bad.yaml", text);
        sandbox.run("diff --baseline bad.yaml --from dump.yaml").refuses(&["bad.yaml:", cause]);
    }
}
