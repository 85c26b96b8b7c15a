//! Pull requests to small repositories, rendered by the real git, helm and kustomize. .ci/run installs them.
#![cfg(unix)]

#[path = "cli/support.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::Value;
use support::{BINARY, Run, Sandbox, checkout};

const CHART: [(&str, &str); 3] = [
    ("charts/app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n"),
    ("charts/app/values.yaml", "replicas: 1\ncpu: 100m\nnote: none\n"),
    (
        "charts/app/templates/app.yaml",
        "apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, annotations: {note: {{ .Values.note }} } }
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: {{ .Release.Name }} } }
  template:
    metadata: {labels: {app: {{ .Release.Name }} } }
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: {{ .Values.cpu | quote }} } } }]
",
    ),
];
const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
";
const PATCH: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: search}
spec:
  template:
    spec:
      containers:
        - name: main
          resources:
            requests:
              cpu: 200m
";
const ORIGIN: &str = "https://git.example.com/shop/deploy.git";

/// A checkout in the folder `repo`, whose branch `main` has one commit. The cluster is the example's.
struct Repository(Sandbox);

impl Repository {
    fn of(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.copy("fixtures/demo/baseline.yaml", "cluster.yaml");
        for (name, text) in files {
            sandbox.write(&format!("repo/{name}"), text);
        }
        let repository = Self(sandbox);
        let commit = "git -c user.name=test -c user.email=test@example.com commit -qm first";
        repository
            .shell(&format!(
                "git init -qb main && git remote add origin {ORIGIN} && git add . && {commit}"
            ))
            .exits(0);
        repository
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.0.command(program);
        command.current_dir(self.0.path("repo"));
        command
    }

    fn shell(&self, script: &str) -> Run {
        let mut shell = self.command("bash");
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        shell.env("PATH", path).env("RUNNER_TEMP", self.0.path("")).args(["-ec", script]);
        Run::of(shell, "")
    }

    fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let (name, text) = (format!("repo/{name}"), self.0.read(&format!("repo/{name}")));
        assert!(text.contains(old), "no {old} in {name}");
        self.0.write(&name, text.replacen(old, new, 1));
        self
    }

    fn audit(&self, flags: &str) -> Run {
        let mut command = self.command(BINARY);
        command.args(
            "audit --base main --from ../cluster.yaml --default-namespace shop -o json".split(' '),
        );
        command.args(shlex::split(flags).unwrap());
        Run::of(command, "")
    }

    /// Each failing finding, as `RULE WORKLOAD FILE:LINE`.
    fn failures(&self, flags: &str) -> Vec<String> {
        let report = self.audit(flags).json();
        let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
        let failing =
            report["findings"].as_array().unwrap().iter().filter(|it| it["fails"] == true);
        let line = |it: &Value| {
            format!(
                "{} {} {}:{}",
                text(&it["rule"]),
                text(&it["workload"]),
                text(&it["location"]["file"]),
                it["location"]["line"]
            )
        };
        failing.map(line).collect()
    }

    /// A stand-in for a program, first on the PATH of `shell`.
    fn stand_in(&self, name: &str, script: &str) {
        self.0.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.0.path(&format!("bin/{name}")), fs::Permissions::from_mode(0o755))
            .unwrap();
    }
}

fn with_chart(more: &[(&str, &str)]) -> Repository {
    Repository::of(&[&CHART[..], more].concat())
}

fn overlay() -> Repository {
    Repository::of(&[
        ("base/kustomization.yaml", "resources: [search.yaml]\n"),
        ("base/search.yaml", DEPLOYMENT),
        (
            "prod/kustomization.yaml",
            "namespace: shop\nresources: [../base]\npatches: [{path: size.yaml}]\n",
        ),
        ("prod/size.yaml", PATCH),
    ])
}

/// A HelmRelease of this chart, whose values are in a ConfigMap.
fn flux(chart: &str) -> Repository {
    let release = format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {{name: own, namespace: shop}}, spec: {{url: '{ORIGIN}'}}}}
---
{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: far, namespace: shop}}, spec: {{url: 'http://127.0.0.1:1'}}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: search, namespace: shop}}
spec:
  interval: 5m
  chart: {{spec: {chart}}}
  valuesFrom: [{{kind: ConfigMap, name: sizes}}]
"
    );
    let sizes = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sizes, namespace: shop}\ndata:\n  values.yaml: |\n    replicas: 2\n    cpu: 200m\n";
    with_chart(&[("apps/release.yaml", &release), ("apps/sizes.yaml", sizes)])
}

const NONE: [&str; 0] = [];

#[test]
fn a_bare_chart_is_judged_by_its_edited_value() {
    let repository = with_chart(&[]);
    assert_eq!(repository.edit("charts/app/values.yaml", "none", "some").failures(""), NONE);
    repository.edit("charts/app/values.yaml", "100m", "900");
    assert_eq!(
        repository.failures(""),
        ["unschedulable shop/Deployment/app charts/app/values.yaml:2"]
    );
    assert_eq!(repository.shell("git status --porcelain").stdout, " M charts/app/values.yaml\n");
}

#[test]
fn a_finding_points_at_the_patch_and_not_at_the_base() {
    let repository = overlay();
    assert_eq!(repository.edit("prod/size.yaml", "200m", "300m").failures(""), NONE);
    repository.edit("prod/size.yaml", "300m", "900");
    assert_eq!(repository.failures(""), ["unschedulable shop/Deployment/search prod/size.yaml:11"]);
}

#[test]
fn flux_takes_values_from_a_config_map() {
    let repository = flux("{chart: ./charts/app, sourceRef: {kind: GitRepository, name: own}}");
    repository.edit("apps/sizes.yaml", "200m", "900");
    assert_eq!(
        repository.failures("--change apps"),
        ["unschedulable shop/Deployment/search apps/sizes.yaml:7"]
    );
}

#[test]
fn a_chart_that_cannot_be_fetched_fails_only_a_change_to_its_inputs() {
    let repository =
        flux("{chart: app, version: 1.0.0, sourceRef: {kind: HelmRepository, name: far}}");
    repository.edit("apps/release.yaml", "5m", "9m").audit("--change apps").exits(0);
    let report =
        repository.edit("apps/sizes.yaml", "200m", "300m").audit("--change apps").exits(1).json();
    assert!(report["notJudged"].to_string().contains("HelmRelease shop/search"), "{report:#}");
}

#[test]
fn a_new_folder_is_a_new_application() {
    let set = format!(
        "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: all, namespace: argocd}}
spec:
  generators: [{{git: {{repoURL: '{ORIGIN}', revision: HEAD, directories: [{{path: 'apps/*'}}]}}}}]
  template:
    metadata: {{name: '{{{{path.basename}}}}'}}
    spec:
      source: {{repoURL: '{ORIGIN}', path: '{{{{path}}}}'}}
      destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}
"
    );
    let repository =
        Repository::of(&[("argo/set.yaml", &set), ("apps/search/app.yaml", DEPLOYMENT)]);
    repository.0.write(
        "repo/apps/index/app.yaml",
        DEPLOYMENT.replace("search", "index").replace("100m", "900"),
    );
    let failures = repository.failures("--change argo");
    assert!(
        matches!(&failures[..], [only] if only.starts_with("unschedulable shop/Deployment/index apps/index/app.yaml:")),
        "{failures:?}"
    );
}

#[test]
fn a_pull_request_reaches_no_new_host_and_nothing_outside_the_checkout() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap().to_string();
    let repository = overlay();
    repository.edit(
        "prod/kustomization.yaml",
        "../base",
        &format!("../base, 'http://{host}/more.yaml'"),
    );
    assert!(repository.audit("").exits(1).stdout.contains(&format!("--fetch-from {host}")));
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "it connected");

    let repository = overlay();
    repository.0.write("outside.yaml", DEPLOYMENT.replace("search", "private"));
    symlink(repository.0.path("outside.yaml"), repository.0.path("repo/base/link.yaml")).unwrap();
    let run = repository
        .edit("base/kustomization.yaml", "search.yaml", "search.yaml, link.yaml")
        .audit("");
    assert!(run.code != 0 && !run.stdout.contains("private"), "{run:#?}");
}

#[test]
fn another_renderer_is_judged_and_stopped_if_it_hangs() {
    let repository = Repository::of(&[("app.txt", DEPLOYMENT)]);
    repository.edit("app.txt", "100m", "900");
    assert_eq!(repository.failures("--render 'cat app.txt'").len(), 1);
    repository.audit("--render 'sleep 600' --render-timeout 1").refuses(&["--render-timeout"]);
}

#[test]
fn a_missing_program_is_named() {
    let repository = with_chart(&[]);
    repository.edit("charts/app/values.yaml", "100m", "200m");
    let script = format!(
        "mkdir ../only; ln -s $(type -P git) ../only; PATH=$PWD/../only {BINARY} audit --base main --from ../cluster.yaml"
    );
    assert!(
        repository
            .shell(&format!("{script} -o json"))
            .exits(1)
            .stdout
            .contains("helm is not on PATH; install it")
    );
}

#[test]
fn the_action_installs_a_release_marks_the_line_and_keeps_one_comment() {
    let (repository, action) = (overlay(), checkout(".github/action"));
    repository.edit("prod/size.yaml", "200m", "900");
    let folder = std::path::Path::new(BINARY).parent().unwrap().display();
    let download = format!("tar -cf - -C '{folder}' schedrift | gzip -1 > \"$9/$7\"");
    repository.stand_in("gh", &format!("case $2 in download) {download};; --paginate) cat ../comments;; *) echo \"$@\" >> ../calls;; esac"));
    repository
        .shell(&format!("VERSION=v1 REPOSITORY=a/b GITHUB_PATH=../path {action}/install"))
        .exits(0);

    let judge = format!(
        "PATH=$(cat ../path):$PATH BASE=main ARGS='--from ../cluster.yaml' GITHUB_STEP_SUMMARY=../summary {action}/judge"
    );
    let log = repository.shell(&judge).exits(1).stdout;
    assert!(
        log.contains(
            "\n::error title=unschedulable,file=prod/size.yaml,line=11::shop/Deployment/search: "
        ),
        "{log}"
    );
    assert!(repository.0.read("summary").contains("schedrift FAIL"));

    let comment = |kind: &str| {
        format!(r#"[{{"id": 7, "user": {{"type": "{kind}"}}, "body": "<!-- schedrift: x -->"}}]"#)
    };
    for author in ["User", "Bot"] {
        repository.0.write("comments", comment(author));
        repository
            .shell(&format!("NAME=x PULL_REQUEST=3 GITHUB_REPOSITORY=a/b {action}/comment"))
            .exits(0);
    }
    let calls = repository.0.read("calls");
    let calls: Vec<_> =
        calls.lines().map(|call| call.split(' ').skip(3).take(2).collect::<Vec<_>>()).collect();
    assert_eq!(
        calls,
        [["POST", "repos/a/b/issues/3/comments"], ["PATCH", "repos/a/b/issues/comments/7"]]
    );
}

#[test]
fn the_gitlab_example_marks_the_line_and_keeps_one_comment() {
    let repository = overlay();
    repository.edit("prod/size.yaml", "200m", "900");
    repository.stand_in("schedrift", &format!("exec {BINARY} \"$@\" --from ../cluster.yaml"));
    let listing = r#"[{"id": 7, "body": "<!-- schedrift -->"}]"#;
    repository.stand_in(
        "curl",
        &format!("case $* in *per_page*) echo '{listing}';; *) echo \"$@\" > ../calls;; esac"),
    );
    let pipeline: Value =
        serde_saphyr::from_str(&fs::read_to_string(checkout("examples/gitlab-ci.yml")).unwrap())
            .unwrap();
    let [script, after] = ["script", "after_script"]
        .map(|part| pipeline["scheduling-gate"][part][0].as_str().unwrap().to_owned());
    repository.shell(&format!("CI_MERGE_REQUEST_DIFF_BASE_SHA=main; {script}")).exits(1);
    repository.shell(&format!("SCHEDRIFT_TOKEN=token; {after}")).exits(0);
    let quality: Value = serde_json::from_str(&repository.0.read("repo/quality.json")).unwrap();
    assert_eq!(
        quality[0]["location"],
        serde_json::json!({"path": "prod/size.yaml", "lines": {"begin": 11}})
    );
    assert!(
        repository.0.read("calls").contains("--request PUT /projects//merge_requests//notes/7")
    );
}

#[test]
fn manifests_of_one_name_and_no_namespace_stop_only_a_change_to_them() {
    let other = DEPLOYMENT.replace("100m", "300m");
    let repository = with_chart(&[("a/search.yaml", DEPLOYMENT), ("b/search.yaml", &other)]);
    let audit = |flags: &str| {
        repository.shell(&format!("{BINARY} audit --base main --from ../cluster.yaml {flags}"))
    };
    repository.0.write("repo/README.md", "Edited.\n");
    audit("").exits(0);
    assert!(audit("--default-namespace shop").exits(2).stderr.contains("b/search.yaml"));
    repository.edit("b/search.yaml", "300m", "400m");
    assert!(audit("").exits(1).stdout.contains("b/search.yaml"));
}
