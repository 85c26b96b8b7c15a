//! Dumps that are odd, cut, mixed or incomplete: what stops an audit, and what is only said.

use super::{NODE, deployment};
use crate::support::Sandbox;

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: p, uid: p}
spec: {nodeName: n1, containers: [{name: app}]}\nstatus: {phase: Running}\n";

fn limit_range(least: &str) -> String {
    format!(
        "apiVersion: v1\nkind: LimitRange\nmetadata: {{name: floor, namespace: sandbox, uid: l}}
spec: {{limits: [{{type: Container, min: {{cpu: '{least}'}}}}]}}\n"
    )
}

fn surging(by: &str) -> String {
    let strategy = format!("  strategy: {{rollingUpdate: {{maxSurge: '{by}'}}}}\n");
    deployment("api", &strategy).replace("{name: api}", "{name: api, uid: api}")
}

/// A node with the label that `web` needs, or another, and more objects.
fn dump(disk: &str, more: &[&str]) -> String {
    let node = NODE.replace("uid: n1", &format!("uid: n1, labels: {{disk: {disk}}}"));
    let web = deployment("web", "      nodeSelector: {disk: ssd}\n");
    let web = web.replace("{name: web}", "{name: web, uid: web}");
    [&[node.as_str(), web.as_str()][..], more].concat().join("---\n")
}

fn odd_objects() -> [(String, &'static str); 3] {
    let class = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: c, uid: c}
spec: {kubelet: {maxPods: 'min(110, vcpus * 15)'}}\n";
    [
        (limit_range("-1"), "LimitRange sandbox/floor"),
        (surging("99999999999%"), "Deployment api"),
        (class.to_owned(), "EC2NodeClass c"),
    ]
}

#[test]
fn a_stored_object_that_cannot_be_read_is_not_judged_and_the_rest_is() {
    for (odd, name) in odd_objects() {
        let sandbox = Sandbox::new();
        sandbox.write("before.yaml", dump("ssd", &[&odd])).write("now.yaml", dump("hdd", &[&odd]));
        let audit =
            |now: &str| sandbox.run(&format!("audit --baseline before.yaml --from {now} -o json"));
        let quiet = audit("before.yaml").exits(0).json();
        assert!(quiet["notJudged"][0]["what"].as_str().unwrap().starts_with(name), "{quiet}");
        assert_eq!(audit("now.yaml").exits(1).json()["findings"][0]["rule"], "unschedulable");

        sandbox.write("change.yaml", &odd);
        sandbox
            .run("audit --from before.yaml --change change.yaml")
            .refuses(&["change.yaml", name]);
    }
}

#[test]
fn an_object_that_turned_odd_is_not_taken_for_deleted_and_does_not_pass() {
    for (sound, odd) in
        [(limit_range("1m"), limit_range("-1")), (surging("5%"), surging("99999999999%"))]
    {
        let sandbox = Sandbox::new();
        sandbox.write("sound.yaml", dump("ssd", &[&sound])).write("odd.yaml", dump("ssd", &[&odd]));
        let turned = sandbox.run("audit --baseline sound.yaml --from odd.yaml -o json").exits(1);
        let mended = sandbox.run("audit --baseline odd.yaml --from sound.yaml -o json").exits(0);
        for report in [turned.json(), mended.json()] {
            assert_eq!(report["drift"], serde_json::json!([]));
        }
    }
}

#[test]
fn what_no_server_would_store_is_refused_in_a_dump_too() {
    let sandbox = Sandbox::new();
    sandbox.write("dump.yaml", dump("ssd", &[&limit_range("8 cores")]));
    sandbox.run("audit --from dump.yaml").refuses(&["dump.yaml", "expected a quantity"]);
}

#[test]
fn a_stored_configuration_that_is_invalid_is_a_warning() {
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: scheduler, uid: s}\ndata:\n  config: |
    apiVersion: kubescheduler.config.k8s.io/v1\n    kind: KubeSchedulerConfiguration\n    parallelism: 0\n";
    let sandbox = Sandbox::new();
    sandbox.write("dump.yaml", dump("ssd", &[map]));
    assert!(sandbox.run("audit --from dump.yaml").exits(0).stderr.contains("parallelism"));
}

#[test]
fn dumps_of_two_clusters_are_never_merged() {
    let of = |uid: &str| {
        let system = format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: kube-system, uid: {uid}}}\n"
        );
        dump("ssd", &[&system])
    };
    let sandbox = Sandbox::new();
    sandbox.write("all/east.yaml", of("east")).write("all/west.yaml", of("west"));
    sandbox
        .write("both.yaml", format!("{}---\n{}", of("east"), of("west")))
        .write("again.yaml", of("east"));
    sandbox.run("snapshot --from all/west.yaml --output-file west.json").exits(0);
    for sources in
        ["all", "both.yaml", "again.yaml --from all/west.yaml", "west.json --from again.yaml"]
    {
        sandbox.run(&format!("audit --from {sources}")).refuses(&["another cluster"]);
    }
    sandbox.run("audit --from all/east.yaml --from again.yaml").exits(0);
}

#[test]
fn a_file_that_is_named_after_a_kind_and_cut_after_a_line_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("dump/cluster.yaml", dump("ssd", &[]));
    for start in
        ["apiVersion: v1\n", "kind: Pod\n", "---\n", "items:\n", "- apiVersion: v1\n", "{\n"]
    {
        sandbox.write("dump/pods.yaml", start);
        sandbox.run("audit --from dump").refuses(&["pods.yaml"]);
    }
    sandbox.write("dump/pods.yaml", "---\n# Source: shop/templates/pods.yaml\n");
    sandbox.run("audit --from dump").exits(0);
}

#[test]
fn a_dump_says_which_kinds_it_may_lack_unless_it_lists_them_as_empty() {
    let sandbox = Sandbox::new();
    let unlisted = |more: &str| {
        sandbox.write("dump.yaml", dump("ssd", &[POD, more]));
        let report = sandbox.run("audit --from dump.yaml -o json").exits(0).json();
        let mut caveats = report["caveats"].as_array().unwrap().iter();
        caveats.find(|caveat| caveat["code"] == "unlisted-kinds").unwrap()["message"].to_string()
    };
    assert!(unlisted("").contains("ResourceQuotas, HorizontalPodAutoscalers, ResourceSlices"));
    let none = "{apiVersion: v1, kind: ResourceQuotaList, items: []}\n";
    assert!(!unlisted(none).contains("ResourceQuotas"));
}

#[test]
fn the_dump_script_asks_for_all_that_the_role_may_list() {
    let sandbox = Sandbox::new();
    let script = sandbox.run("dump-script").exits(0).stdout;
    let role: serde_json::Value = serde_saphyr::from_str(&sandbox.run("rbac").stdout).unwrap();
    for rule in role["rules"].as_array().unwrap().iter().filter(|rule| rule["verbs"][0] == "list") {
        let group = rule["apiGroups"][0].as_str().unwrap();
        for resource in rule["resources"].as_array().unwrap() {
            let name = format!("{}.{group}", resource.as_str().unwrap());
            let is_asked_for = script.contains(&format!("\n{} ", name.trim_end_matches('.')));
            // That group holds only a scheduler's configuration, and events are only quoted.
            assert!(is_asked_for || group == "aks.azure.com" || name == "events.", "{name}");
        }
    }
}
