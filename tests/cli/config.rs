//! `config` on files.

use serde_json::json;

use crate::support::{Run, Sandbox};

const HEAD: &str = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n";

const TUNED: &str = "
parallelism: 8
extenders:
- {urlPrefix: 'https://jo:canary@gpu.example.com/v1?key=canary', filterVerb: filter, tlsConfig: {keyData: canary},
   managedResources: [{name: example.com/gpu}]}
profiles:
- plugins:
    multiPoint: {enabled: [{name: TaintToleration}]}
    score: {disabled: [{name: ImageLocality}]}
    permit: {enabled: [{name: Gang}]}
  pluginConfig:
  - {name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}
  - {name: Gang, args: {waitSeconds: 5, apiToken: canary}}
";

fn config(text: &str, flags: &str) -> Run {
    Sandbox::new()
        .write("scheduler.yaml", text)
        .run(&format!("config --from scheduler.yaml {flags}"))
}

#[test]
fn shows_what_runs_and_what_differs_from_the_default() {
    insta::assert_snapshot!(config(&format!("{HEAD}{TUNED}"), "").exits(0).stdout);
}

#[test]
fn json_follows_its_schema_and_holds_no_secret() {
    let run = config(&format!("{HEAD}{TUNED}"), "-o json").exits(0);
    let (report, schema) = (run.json(), Sandbox::new().run("schema config").exits(0).json());
    jsonschema::validate(&schema, &report).unwrap();
    let score = &report["schedulers"][0]["profiles"][0]["extensionPoints"][6];
    assert_eq!(
        score["plugins"][0],
        json!({"name": "TaintToleration", "weight": 1, "inTree": true})
    );
    assert!(!run.stdout.contains("canary"), "{}", run.stdout);
}

#[test]
fn the_defaults_are_those_of_the_version() {
    let at = |version| config(HEAD, &format!("--kubernetes-version {version}")).exits(0).stdout;
    assert!(at("1.30").contains("EBSLimits") && !at("1.30").contains("DynamicResources"));
    assert!(!at("1.34").contains("EBSLimits") && at("1.34").contains("DynamicResources"));
}

#[test]
fn every_problem_is_named_with_its_path() {
    let faulty = "
paralelism: 4
percentageOfNodesToScore: 101
profiles:
- plugins: {filter: {enabled: [{name: ImageLocality}]}}
  pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: -1}}]
";
    config(&format!("{HEAD}{faulty}"), "").refuses(&[
        "scheduler.yaml",
        "paralelism: unknown field; did you mean parallelism?",
        "percentageOfNodesToScore: must be from 0 to 100",
        "profiles[0].plugins.filter.enabled[0]: ImageLocality is not a filter plugin",
        "profiles[0].pluginConfig[0].args.hardPodAffinityWeight",
    ]);
}

#[test]
fn no_problem_repeats_the_value_that_it_refuses() {
    let arguments = [
        ("NodeResourcesFit", "{kind: canary}"),
        ("NodeResourcesFit", "{scoringStrategy: {type: Canary}}"),
        ("NodeResourcesFit", "{ignoredResources: [a canary], ignoredResourceGroups: [a/canary]}"),
        ("NodeResourcesBalancedAllocation", "{resources: [{name: canary}, {name: canary}]}"),
        ("PodTopologySpread", "{defaultingType: canary}"),
        (
            "PodTopologySpread",
            "{defaultingType: List, defaultConstraints: [{topologyKey: a canary}]}",
        ),
        ("DynamicResources", "{filterTimeout: canary}"),
        ("InterPodAffinity", "{hardPodAffinityWeight: 424242}"),
    ];
    let in_profile = arguments.map(|(name, args)| {
        format!("profiles: [{{pluginConfig: [{{name: {name}, args: {args}}}]}}]")
    });
    let others = [
        "parallelism: canary",
        "leaderElection: {resourceLock: canary, leaseDuration: canary}",
        "extenders: [{httpTimeout: canary, managedResources: [{name: canary}]}]",
        "profiles: [{schedulerName: canary}, {schedulerName: canary}]",
        "profiles: [{plugins: {'a=canary': {}, bind: {enabled: [{name: canary}, {name: canary}]}}}]",
    ];
    let bodies = in_profile.iter().map(String::as_str).chain(others);
    let texts = bodies.map(|body| format!("{HEAD}{body}")).chain([HEAD.replace("v1", "canary")]);
    for text in texts {
        let said = config(&text, "").exits(2).stderr.to_lowercase();
        assert!(!said.contains("canary") && !said.contains("424242"), "{text}: {said}");
    }
}

#[test]
fn a_configz_of_1_36_is_read_whole() {
    let page = r#"{"componentconfig": {
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "profiles": [{"schedulerName": "default-scheduler",
            "plugins": {"score": {}, "placementGenerate": {}, "placementScore": {},
                "multiPoint": {"enabled": [{"name": "NodeDeclaredFeatures", "weight": 0},
                    {"name": "DynamicResources", "weight": 2}]}},
            "pluginConfig": [
                {"name": "DynamicResources", "args": {"filterTimeout": "10s", "bindingTimeout": "10m0s"}},
                {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}]}]}}"#;
    for flags in ["--kubernetes-version 1.36", ""] {
        let run = config(page, flags).exits(0);
        assert!(run.stderr.is_empty() && run.stdout.contains("MostAllocated"), "{run:#?}");
    }
}

#[test]
fn a_beta_version_is_read_with_a_warning() {
    let run = config(&format!("{}parallelism: 2", HEAD.replace("/v1", "/v1beta3")), "").exits(0);
    assert!(
        run.stderr.contains("removed in Kubernetes 1.29") && run.stdout.contains("16 → 2"),
        "{run:#?}"
    );
}

#[test]
fn a_policy_is_refused_with_the_successors_of_its_names() {
    let policy = "{kind: Policy, apiVersion: v1, predicates: [{name: PodFitsResources}], priorities: [{name: LeastRequestedPriority}]}";
    config(policy, "").refuses(&[
        "PodFitsResources → NodeResourcesFit",
        "LeastRequestedPriority → ",
        "LeastAllocated",
    ]);
}

#[test]
fn names_stay_text() {
    let run = config(&format!("{HEAD}profiles: [{{schedulerName: \"a\\e[2Jb\"}}]"), "").exits(0);
    assert!(run.stdout.contains(r"a\u{1b}[2Jb"), "{}", run.stdout);
}
