use itertools::Itertools;
use serde_json::json;

use super::{compare, edit};
use crate::collect::scheduler::Evidence;
use crate::drift::Drift;
use crate::model::Cluster;
use crate::model::scheduler::flags;
use crate::normalize::scheduler::scheduling;

/// A cluster that has only these configurations, each given as the fields of a flow mapping.
fn cluster(version: &str, configs: &[&str]) -> Cluster {
    let (mut evidence, version) = (Evidence::default(), version.parse().unwrap());
    for fields in configs {
        let head = "apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration";
        let document = crate::format::value(&format!("{{{head}, {fields}}}")).unwrap();
        assert!(evidence.add_document(document, "config.yaml:3"));
    }
    let scheduling = scheduling(&evidence, version).unwrap();
    Cluster { version: Some(version), scheduling, ..Cluster::default() }
}

fn with_profile(fields: &str) -> Cluster {
    cluster("1.34", &[&format!("profiles: [{{{fields}}}]")])
}

fn ids(drifts: &[Drift]) -> Vec<String> {
    drifts.iter().map(|drift| drift.id().replace("/default-scheduler", "/-")).sorted().collect()
}

/// Also holds the drifts to their contract: the same ids both ways, and each undone alone, in any order.
#[track_caller]
fn drifts(baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let found = compare(baseline, current);
    assert_eq!(ids(&found), ids(&compare(current, baseline)));
    for drift in &found {
        let mut world = current.clone();
        drift.undo(&mut world);
        let others = found.iter().filter(|other| other.id() != drift.id()).cloned().collect_vec();
        assert_eq!(ids(&compare(baseline, &world)), ids(&others), "undoing {}", drift.id());
    }
    for order in [found.iter().collect_vec(), found.iter().rev().collect()] {
        let mut world = current.clone();
        order.iter().for_each(|drift| drift.undo(&mut world));
        assert_eq!(ids(&compare(baseline, &world)), [""; 0]);
    }
    found
}

#[track_caller]
fn from_default(profile: &str) -> Vec<Drift> {
    drifts(&cluster("1.34", &[]), &with_profile(profile))
}

#[test]
fn spelling_out_the_defaults_is_not_drift() {
    let spelled = "plugins: {multiPoint: {enabled: [{name: NodeAffinity, weight: 2}]}, filter: {enabled: [{name: NodePorts}]}},
        pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated, resources: [{name: memory}, {name: cpu}]}}}]";
    assert!(from_default(spelled).is_empty());
}

#[test]
fn a_weight_lost_under_multi_point_is_explained() {
    let found = from_default("plugins: {multiPoint: {enabled: [{name: TaintToleration}]}}");
    assert_eq!(ids(&found), ["scheduler/-:score/TaintToleration"]);
    assert_eq!((&found[0].before, &found[0].after), (&json!(3), &json!(1)));
    assert!(found[0].remedy.advice.contains("without a weight, which means 1: write weight: 3"));
    assert_eq!(found[0].origin.as_ref().and_then(|origin| origin.line), Some(3));
}

#[test]
fn a_plugin_and_its_preparation_go_together() {
    let found = from_default("plugins: {multiPoint: {disabled: [{name: NodeAffinity}]}}");
    assert_eq!(ids(&found), ["scheduler/-:filter/NodeAffinity", "scheduler/-:score/NodeAffinity"]);
    assert!(found.iter().all(|drift| drift.modelled));
    let alone = from_default("plugins: {preFilter: {disabled: [{name: NodePorts}]}}");
    assert_eq!(ids(&alone), ["scheduler/-:preFilter/NodePorts"]);
    assert!(!alone[0].modelled);
}

#[test]
fn each_score_that_a_star_disables_returns_alone() {
    let found = from_default(
        "plugins: {preScore: {disabled: [{name: '*'}]}, score: {disabled: [{name: '*'}]}}",
    );
    assert!(found.len() == 8 && found.iter().all(|drift| drift.field.parts().0 == "score"));
}

#[test]
fn arguments_drift_one_by_one() {
    let found = from_default(
        "pluginConfig: [
          {name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}, ignoredResources: [example.com/a]}},
          {name: PodTopologySpread, args: {defaultingType: List}},
          {name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
            {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [a]}]}]}}}}]",
    );
    let summaries =
        found.iter().map(|it| it.summary.split_once(": ").unwrap().1).sorted().collect_vec();
    assert_eq!(
        summaries,
        [
            "NodeAffinity addedAffinity requires pool=a added",
            "NodeResourcesFit ignoredResources example.com/a added",
            "NodeResourcesFit scoringStrategy  LeastAllocated → MostAllocated",
            "PodTopologySpread defaultConstraints  System → none",
        ]
    );
}

#[test]
fn what_the_simulator_cannot_run_is_marked() {
    let current = cluster(
        "1.34",
        &["percentageOfNodesToScore: 20, parallelism: 4, extenders: [{urlPrefix: 'http://gpu', filterVerb: filter}],
           profiles: [{plugins: {queueSort: {enabled: [{name: Gang}], disabled: [{name: '*'}]}, permit: {enabled: [{name: Gang}]}}}]"],
    );
    let (modelled, not): (Vec<_>, Vec<_>) =
        drifts(&cluster("1.34", &[]), &current).into_iter().partition(|drift| drift.modelled);
    assert_eq!(ids(&modelled), ["scheduler:parallelism"]);
    assert_eq!(
        ids(&not),
        [
            "scheduler/-:permit/Gang",
            "scheduler/-:queueSort",
            "scheduler:extenders/http://gpu",
            "scheduler:percentageOfNodesToScore"
        ]
    );
}

#[test]
fn order_counts_where_the_first_success_ends_the_turn() {
    let post_filter = |list| {
        with_profile(&format!(
            "plugins: {{postFilter: {{disabled: [{{name: '*'}}], enabled: [{list}]}}}}"
        ))
    };
    let baseline = post_filter("{name: Quota}, {name: DefaultPreemption}");
    let swapped = drifts(&baseline, &post_filter("{name: DefaultPreemption}, {name: Quota}"));
    assert_eq!(ids(&swapped), ["scheduler/-:order/postFilter"]);
    assert_eq!(
        ids(&drifts(&baseline, &post_filter("{name: DefaultPreemption}"))),
        ["scheduler/-:postFilter/Quota"]
    );
}

#[test]
fn profiles_and_second_schedulers_come_and_go() {
    let main = |other| {
        format!("profiles: [{{schedulerName: default-scheduler}}, {{schedulerName: {other}}}]")
    };
    let baseline =
        cluster("1.34", &[&main("packer"), "profiles: [{schedulerName: a}, {schedulerName: b}]"]);
    let found = drifts(&baseline, &cluster("1.34", &[&main("spreader")]));
    let expected = ["a", "b", "packer", "spreader"].map(|name| format!("scheduler/{name}:exists"));
    assert_eq!(ids(&found), expected);
}

#[test]
fn an_upgrade_is_one_drift_even_where_the_defaults_are_spelled_out() {
    let spelled = "profiles: [{plugins: {multiPoint: {enabled: [{name: EBSLimits}]}}}]";
    let found = drifts(&cluster("1.30", &[spelled]), &cluster("1.34", &["parallelism: 16"]));
    assert_eq!(ids(&found), ["scheduler:version"]);
}

#[test]
fn a_patch_release_counts_only_if_it_changes_placements() {
    let between = |old, new| ids(&drifts(&cluster(old, &[]), &cluster(new, &[])));
    assert_eq!(between("1.34.1", "1.34.3"), [""; 0]);
    assert_eq!(between("1.33", "1.33.1"), [""; 0]);
    assert_eq!(between("1.33.5", "1.33.6"), ["scheduler:version"]);
}

#[test]
fn flags_and_gates_drift_where_both_sides_show_them() {
    let with_flags = |given: &[(&str, &str)]| {
        let mut cluster = with_profile("");
        let given = given.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        std::sync::Arc::make_mut(&mut cluster.scheduling.schedulers[0]).flags =
            Some(given.collect());
        cluster
    };
    let current = with_flags(&[(flags::FEATURE_GATES, "A=true,B=false"), ("backoffQSize", "9")]);
    let found = drifts(&with_flags(&[(flags::FEATURE_GATES, "A=true,B=true")]), &current);
    assert_eq!(ids(&found), ["scheduler:flags/backoffQSize", "scheduler:flags/feature-gates/B"]);
    assert!(found[0].remedy.advice.contains("podMaxBackoffSeconds") && !found[1].modelled);
    assert!(drifts(&with_profile(""), &current).is_empty());
}

#[test]
fn an_edit_makes_the_drift_of_its_own_id() {
    let plain = cluster("1.34", &[]);
    for (profile, field, value) in [
        (None, "parallelism", Some("2")),
        (None, "version", Some("1.33")),
        (Some("default-scheduler"), "score/NodeAffinity", Some("7")),
        (Some("default-scheduler"), "filter/NodePorts", None),
        (Some("default-scheduler"), "args/NodeResourcesFit/scoringStrategy", Some("MostAllocated")),
        (Some("default-scheduler"), "args/PodTopologySpread/defaultConstraints", Some("[]")),
        (Some("default-scheduler"), "exists", None),
    ] {
        let mut edited = plain.clone();
        edit(&plain, profile.map(Into::into), field, value).unwrap().apply(&mut edited);
        assert_eq!(
            drifts(&plain, &edited).iter().map(|it| it.field.to_string()).collect_vec(),
            [field]
        );
    }
}

#[test]
fn an_edit_that_the_scheduler_would_refuse_is_refused() {
    let plain = cluster("1.34", &[]);
    for (field, value, cause) in [
        ("score/NodeAfinity", "2", "did you mean NodeAffinity?"),
        ("score/NodePorts", "2", "not a score plugin"),
        ("score/NodeAffinity", "0", "at least 1"),
        ("args/NodeResourcesFit/scoringStrategy", "Fullest", "expected one of LeastAllocated"),
        ("args/InterPodAffinity/hardPodAffinityWeight", "101", "100"),
        ("args/NodeResourcesFit/strategy", "x", "it has scoringStrategy"),
    ] {
        let error = edit(&plain, Some("default-scheduler".into()), field, Some(value)).unwrap_err();
        assert!(error.contains(cause), "{field}: {error}");
    }
}
