//! The scripts in examples/ do their job on a real cluster, with no more rights than `rbac` gives.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{ControlPlane, User};
use crate::live_audit::{RENDERED, running_cluster};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

#[test]
fn each_pipeline_passes_until_something_is_harmed() {
    let plane = prepared_cluster();
    let files = ["github-nightly.yml", "gitlab-ci.yml"];
    let action = concat!("exec ", env!("CARGO_MANIFEST_DIR"), "/.github/action/judge").to_owned();
    let in_checkout = |script: String| {
        if script.contains("--baseline") { script } else { format!("cd repo; {script}") }
    };
    let pipelines: Vec<_> =
        files.into_iter().flat_map(audit_scripts).chain([action]).map(in_checkout).collect();
    let [cron_job] = &audit_scripts("cronjob.yaml")[..] else { panic!("one script") };
    assert_eq!(pipelines.len(), 4);
    let all_end_with = |code: i32| {
        pipelines.iter().for_each(|script| run(&plane, script, code));
        run(&plane, cron_job, 0);
        let pushed = fs::read_to_string(plane.path("pushed")).unwrap();
        assert!(pushed.contains(&format!("\nschedrift_audit_passed {}\n", 1 - code)), "{pushed}");
    };

    let manifest = RENDERED.replace("{name: postgres}", "{name: postgres, namespace: shop}");
    plane.write("repo/postgres.yaml", &manifest);
    plane.write("repo/.gitignore", "*\n!postgres.yaml\n");
    let commit = "git -c user.name=test -c user.email=test@example.com commit -qm first";
    run(&plane, &format!("cd repo; git init -qb main; git add .; {commit}"), 0);
    all_end_with(0);

    plane.write("repo/postgres.yaml", manifest.replace("storage: nvme", "storage: tape"));
    let taint = "taint nodes batch-a batch-b batch-c dedicated=ml:NoSchedule";
    plane.kubectl().args(taint.split(' ')).assert().success();
    all_end_with(1);

    fs::remove_file(plane.path("baseline/baseline.yaml")).unwrap();
    run(&plane, cron_job, 1);
}

#[test]
fn the_manifests_are_fit_for_a_restricted_namespace() {
    let plane = ControlPlane::start();
    let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
    let metadata = json!({"name": "monitoring", "labels": labels});
    plane.api.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    for file in ["cronjob.yaml", "watch-role.yaml", "watch.yaml"] {
        let apply = ["apply", "--warnings-as-errors", "-f", &format!("{EXAMPLES}/{file}")];
        plane.kubectl().args(apply).assert().success();
    }
}

/// With a baseline, a role for the limited user, and a curl that keeps what it would send.
fn prepared_cluster() -> ControlPlane {
    let plane = running_cluster();
    for folder in ["baseline", "bin", "repo"] {
        fs::create_dir(plane.path(folder)).unwrap();
    }
    for file in ["baseline.yaml", "baseline/baseline.yaml"] {
        plane
            .schedrift()
            .args(["snapshot", "--config-only", "--output-file", file])
            .assert()
            .code(0);
    }
    let role = plane.schedrift().arg("rbac").assert().code(0).get_output().stdout.clone();
    plane.grant(&serde_saphyr::from_slice::<Value>(&role).unwrap()["rules"]);
    symlink(env!("CARGO_BIN_EXE_schedrift"), plane.path("bin/schedrift")).unwrap();
    let curl = plane.write("bin/curl", "#!/bin/sh\nmv metrics pushed\n");
    fs::set_permissions(curl, fs::Permissions::from_mode(0o755)).unwrap();
    plane
}

fn audit_scripts(file: &str) -> Vec<String> {
    fn within(value: &Value) -> Vec<String> {
        match value {
            Value::String(text) if text.contains("schedrift audit") => vec![text.clone()],
            Value::Array(items) => items.iter().flat_map(within).collect(),
            Value::Object(fields) => fields.values().flat_map(within).collect(),
            _ => Vec::new(),
        }
    }
    let text = fs::read_to_string(format!("{EXAMPLES}/{file}")).unwrap();
    within(&serde_saphyr::from_multiple::<Value>(&text).unwrap().into())
}

fn run(plane: &ControlPlane, script: &str, code: i32) {
    let credentials = fs::read_to_string(plane.kubeconfig(User::Limited)).unwrap();
    let mut shell = assert_cmd::Command::from(plane.client("/bin/sh"));
    shell.env("PATH", format!("{}:/usr/bin:/bin", plane.path("bin").display()));
    shell.env("KUBECONFIG", plane.write("pipeline-kubeconfig", &credentials));
    shell.env("CREDENTIALS", credentials).env("GITHUB_STEP_SUMMARY", "step-summary");
    shell
        .env("BASE", "main")
        .env("CI_MERGE_REQUEST_DIFF_BASE_SHA", "main")
        .env("RUNNER_TEMP", plane.path("temp"));
    shell.env("BASELINE", "baseline/baseline.yaml");
    shell.args(["-ec", script]).assert().code(code);
}
