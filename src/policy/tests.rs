use super::*;

fn mistakes(text: &str) -> Vec<String> {
    let found = PolicyFile::parse(text).unwrap_err();
    found.iter().map(|mistake| format!("{}: {}", mistake.line, mistake.message)).collect()
}

#[test]
fn the_built_in_policies_pass_the_schema_and_rate_every_rule() {
    for (name, _) in BUILT_IN {
        let text = std::fs::read_to_string(format!("policies/{name}.yaml")).unwrap();
        let file = PolicyFile::parse(&text).unwrap();
        assert!(file.extends.is_none_or(|base| base == "default"), "{name}");
        assert_eq!(Policy::named(name).unwrap().severities.len(), Rule::ALL.len());
    }
}

#[test]
fn a_version_1_policy_still_means_the_same() {
    let file = PolicyFile::parse(include_str!("../../fixtures/policies/v1.yaml")).unwrap();
    let base = Policy::named(file.extends.as_deref().unwrap()).unwrap();
    let policy = file.over(base, "v1.yaml");

    assert_eq!(policy.fail_on, FailOn::Warning);
    assert_eq!(policy.severities[&Rule::Shifted], Severity::Note);
    assert!(!policy.severities.contains_key(&Rule::Misplaced));
    assert_eq!(policy.pool_labels, ["example.com/pool"]);
    assert!(policy.is_elastic("spot-a".into()) && !policy.is_elastic("db".into()));
    assert!(policy.ignores("workload/sandbox/Deployment/a:tolerations"));
    assert_eq!(
        policy.noise.class_of("example.com/hall".into()),
        crate::policy::noise::LabelClass::Zone
    );
    assert_eq!(policy.waivers[0].until, Some(jiff::civil::date(2031, 6, 30)));
    assert!(policy.stand_ins[&"Coscheduling".into()].is_empty());
    assert_eq!(policy.stand_ins[&"RackAware".into()].to_string(), "example.com/racked=true");
    let [Expectation::Workload(orders), Expectation::Workload(agent), Expectation::Pool(gpu)] =
        &policy.expectations[..]
    else {
        panic!("{:?}", policy.expectations)
    };
    assert_eq!((orders.min_zones, orders.survives), (Some(2), Some(Outage::Node)));
    assert!(agent.covers_all && !orders.covers_all);
    assert!(Glob::any(&gpu.only, "vision/Job/train"));
}

#[test]
fn a_version_1_policy_with_a_grace_and_a_workload_kind_still_means_the_same() {
    let text = include_str!("../../fixtures/policies/v1-extensions.yaml");
    let policy = PolicyFile::parse(text).unwrap().over(Policy::default(), "v1-extensions.yaml");

    assert_eq!(policy.pending_grace.as_secs(), 7200);
    assert_eq!(policy.severities[&Rule::Stranded], Severity::Warning);
    assert!(policy.workload_kinds.iter().any(|it| it.kind == "ShardSet"));
}

#[test]
fn an_empty_policy_or_key_changes_nothing() {
    for text in ["", "# nothing yet\n", "ignore:\n  # - pool/*\n"] {
        assert!(PolicyFile::parse(text).unwrap().over(Policy::default(), "").ignore.is_empty());
    }
}

#[test]
fn every_mistake_has_its_line_and_a_suggestion() {
    let text = "\
ignores: []
severity:
  narrowd: note
  shifted: warn
waivers:
  - rule: evict
    reason: known
  - workload: a/*
expect:
  - workload: a/*
    survives: rack
    minzones: 2
plugins:
  A: none
  B: {requireLabels: {}}
elastic: spot
";
    insta::assert_snapshot!(mistakes(text).join("\n"), @r#"
    1: ignores: unknown key; did you mean `ignore`?
    3: severity.narrowd: unknown rule; did you mean `narrowed`?
    4: severity.shifted: unknown value `warn`; did you mean `warning`?
    6: waivers[0].rule: unknown rule `evict`; did you mean `evicted`?
    8: waivers[1]: "reason" is missing
    11: expect[0].survives: unknown value `rack`; choose from zone, node
    12: expect[0].minzones: unknown key; did you mean `minZones`?
    14: plugins.A: unknown stand-in `none`; write no-effect or {requireNodeLabels: {…}}
    15: plugins.B.requireLabels: unknown key; did you mean `requireNodeLabels`?
    15: plugins.B: "requireNodeLabels" is missing
    16: elastic: expected a list
    "#);
}

#[test]
fn what_the_schema_cannot_say_is_checked_too() {
    for (text, start) in [
        ("expect:\n  - {pool: a, only: []}\n  - {workload: a/*}", "3: expect[1]: write `workload`"),
        ("expect:\n  - {pool: a, only: [], minZones: 2}", "2: expect[0]: write `workload`"),
        ("waivers:\n  - reason: all of it", "2: waivers[0]: name a rule"),
        (
            "waivers:\n  - rule: drift\n    reason: x\n    until: 2030-02-31",
            "4: waivers[0].until: ",
        ),
        ("ignore: []\nignore: []", "2: "),
        ("ignore:\n  - */DaemonSet/*", "2: "),
        ("- a list", "1: the policy: "),
    ] {
        let found = mistakes(text);
        assert!(found[0].starts_with(start), "{found:?}");
    }
}
