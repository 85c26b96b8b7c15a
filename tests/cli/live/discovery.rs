//! Each route to a scheduler's configuration.

use serde_json::{Value, json};

use super::server::{Reply, Server, TOKEN, list, node};

const HOST_FILE: &str = "--config=/etc/kubernetes/scheduler.yaml";

fn config(profile: &str) -> String {
    format!(
        "apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: {profile}
  pluginConfig: [{{name: NodeResourcesFit, args: {{scoringStrategy: {{type: MostAllocated}}}}}}]
"
    )
}

/// A scheduler's pod, with the ConfigMap `tuning` mounted at /tuning.
fn pod(namespace: &str, name: &str, flags: &[&str]) -> Value {
    json!({
        "metadata": {"namespace": namespace, "name": name, "uid": name},
        "spec": {
            "nodeName": "only-node",
            "containers": [{
                "name": "scheduler", "image": "example.com/kube-scheduler:v1.33.2",
                "command": ["kube-scheduler"], "args": flags,
                "volumeMounts": [{"name": "a", "mountPath": "/tuning"}, {"name": "b", "mountPath": "/other"}],
            }],
            "volumes": [
                {"name": "a", "configMap": {"name": "tuning", "items": [{"key": "v2", "path": "s.yaml"}]}},
                {"name": "b", "configMap": {"name": "unrelated"}},
            ],
        },
    })
}

fn main_pod(flags: &[&str]) -> Value {
    pod("kube-system", "kube-scheduler-cp1", flags)
}

/// Serves these pods, and each text at the path with its ending.
fn cluster(pods: &[Value], pages: &[(&'static str, String)]) -> Server {
    let (pods, pages) = (list(pods.to_vec(), ""), pages.to_vec());
    Server::start(move |request| match request.path.as_str() {
        "/api/v1/pods" => Some(Reply::Json(pods.clone())),
        path => {
            pages.iter().find(|page| path.ends_with(page.0)).map(|page| Reply::Text(page.1.clone()))
        }
    })
}

fn config_map(key: &str, text: &str) -> String {
    json!({"data": {key: text}}).to_string()
}

fn log_of(config: &str) -> String {
    let indented: String = config.lines().map(|line| format!("\t{line}\n")).collect();
    format!(
        "I0101 flags.go:64] FLAG: --v=\"2\"\nI0101 configfile.go:94] \"Using component config\" config=<\n{indented} >\n"
    )
}

/// Each scheduler as `SOURCE: PROFILE STRATEGY`, with a question mark if its configuration is unknown.
#[track_caller]
fn found(server: &Server, flags: &str) -> Vec<String> {
    let report = server.sandbox().run(&format!("config -o json {flags}")).exits(0).json();
    let describe = |scheduler: &Value| {
        let (profile, doubt) =
            (&scheduler["profiles"][0], if scheduler["known"] == true { "" } else { "?" });
        let strategy = &profile["args"]["NodeResourcesFit"]["scoringStrategy"]["type"];
        format!("{}{doubt}: {} {strategy}", scheduler["source"], profile["name"]).replace('"', "")
    };
    report["schedulers"].as_array().unwrap().iter().map(describe).collect()
}

#[track_caller]
fn says(server: &Server, phrases: &[&str]) {
    let text = server.sandbox().run("config").exits(0).stdout;
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
    phrases
        .iter()
        .for_each(|phrase| assert!(unwrapped.contains(phrase), "no {phrase:?} in:\n{text}"));
}

#[test]
fn a_managed_control_plane_is_assumed_to_run_the_defaults() {
    let mut eks_node = node("a");
    eks_node["metadata"]["labels"] = json!({"eks.amazonaws.com/nodegroup": "general"});
    let server = Server::with("/nodes", move |_| Reply::Json(list([eks_node.clone()], "")));
    assert_eq!(found(&server, ""), ["hidden?: default-scheduler LeastAllocated"]);
    says(&server, &["shows no scheduler pod", "aws eks describe-cluster"]);
    says(&Server::with("/pods", |_| Reply::Status(403)), &["listing pods gave 403 Forbidden"]);
}

#[test]
fn eks_is_read_from_what_its_api_printed() {
    let sandbox = Server::healthy().sandbox();
    let settings = json!({"nodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}});
    sandbox.write(
        "eks.json",
        json!({"cluster": {"arn": "arn", "kubeSchedulerConfig": settings}}).to_string(),
    );
    let text = sandbox.run("config --scheduler-config eks.json").exits(0).stdout;
    assert!(text.contains("EKS") && text.contains("LeastAllocated → MostAllocated"), "{text}");
}

#[test]
fn a_pod_without_the_flag_is_known_to_run_the_defaults() {
    let server = cluster(&[main_pod(&[])], &[]);
    assert_eq!(found(&server, ""), ["no-config-flag: default-scheduler LeastAllocated"]);
    assert!(server.requests("/namespaces/").is_empty());
}

#[test]
fn a_file_on_the_host_is_known_to_be_unreadable() {
    let server = cluster(&[main_pod(&[HOST_FILE])], &[]);
    assert_eq!(found(&server, ""), ["host-file?: default-scheduler LeastAllocated"]);
    says(&server, &["/etc/kubernetes/scheduler.yaml on the scheduler's host", "--configz"]);
}

#[test]
fn a_second_scheduler_is_followed_to_its_config_map_and_no_other_is_fetched() {
    let pods = [
        main_pod(&[]),
        pod("ml", "packer-1", &["--config", "/tuning/s.yaml"]),
        pod("ml", "packer-2", &["--config=/tuning/s.yaml"]),
    ];
    let server = cluster(&pods, &[("/ml/configmaps/tuning", config_map("v2", &config("packer")))]);
    assert_eq!(found(&server, "")[1..], ["config-map: packer MostAllocated"]);
    assert_eq!(server.requests("configmaps").len(), 1);
}

#[test]
fn a_config_map_that_is_withheld_or_invalid_is_a_caveat() {
    let pods = [main_pod(&[]), pod("ml", "packer", &["--config=/tuning/s.yaml"])];
    says(&cluster(&pods, &[]), &["unknown, because ConfigMap ml/tuning, key v2: 404 Not Found"]);
    let invalid = config_map("v2", &config("packer").replace("MostAllocated", "Fullest"));
    says(&cluster(&pods, &[("/tuning", invalid)]), &["unknown, because", "scoringStrategy.type"]);
}

#[test]
fn openshift_keeps_it_in_a_config_map_of_its_own() {
    let pods = [pod("openshift-kube-scheduler", "openshift-kube-scheduler-cp1", &[HOST_FILE])];
    let page = (
        "/openshift-kube-scheduler/configmaps/config",
        config_map("config.yaml", &config("default-scheduler")),
    );
    assert_eq!(
        found(&cluster(&pods, &[page]), ""),
        ["config-map: default-scheduler MostAllocated"]
    );
}

#[test]
fn aks_keeps_it_in_a_resource_named_upstream() {
    let aks = |name: &str| {
        let item =
            json!({"metadata": {"name": name}, "spec": {"rawConfig": config("default-scheduler")}});
        let page = json!({"kind": "SchedulerConfigurationList", "items": [item]});
        found(&cluster(&[], &[("/schedulerconfigurations", page.to_string())]), "")
    };
    assert_eq!(aks("upstream"), ["aks: default-scheduler MostAllocated"]);
    assert_eq!(aks("draft"), ["aks: default-scheduler LeastAllocated"]);
}

#[test]
fn the_start_up_log_is_used_only_if_it_holds_the_whole_configuration() {
    let from_log =
        |log: String| found(&cluster(&[main_pod(&[HOST_FILE])], &[("cp1/log", log)]), "");
    let (text, whole) = (config("default-scheduler"), log_of(&config("default-scheduler")));
    let structured = json!({"msg": "Using component config", "config": text}).to_string();
    for log in [whole.clone(), structured] {
        assert_eq!(from_log(log), ["log: default-scheduler MostAllocated"]);
    }
    for log in [
        whole[..whole.find("\t  pluginConfig").unwrap()].to_owned(),
        "rotated\n".into(),
        log_of("a: ["),
    ] {
        assert_eq!(from_log(log), ["host-file?: default-scheduler LeastAllocated"]);
    }
}

#[test]
fn a_second_schedulers_log_does_not_speak_for_the_main_one() {
    let pods = [main_pod(&[]), pod("ml", "packer", &["--config=/in/image.yaml"])];
    let server = cluster(&pods, &[("/packer/log", log_of(&config("packer")))]);
    assert_eq!(
        found(&server, ""),
        ["no-config-flag: default-scheduler LeastAllocated", "log: packer MostAllocated"]
    );
}

#[test]
fn configz_is_asked_only_on_request_and_gets_no_credentials_in_the_clear() {
    let body: Value = serde_saphyr::from_str(&config("default-scheduler")).unwrap();
    let scheduler =
        Server::with("/configz", move |_| Reply::Json(json!({"componentconfig": body})));
    let server = cluster(&[main_pod(&[HOST_FILE])], &[]);
    assert_eq!(
        found(&server, &format!("--configz {}", scheduler.url())),
        ["configz: default-scheduler MostAllocated"]
    );
    assert!(!format!("{:?}", scheduler.requests("")).contains(TOKEN));
    assert!(server.requests("configz").is_empty() && server.requests("portforward").is_empty());
}

#[test]
fn a_configz_that_was_asked_for_and_fails_is_an_error() {
    let (server, other) = (Server::healthy(), Server::with("/configz", |_| Reply::Json(json!({}))));
    let sandbox = server.sandbox();
    sandbox.run(&format!("config --configz {}", server.url())).refuses(&["get /configz", "404"]);
    sandbox
        .run(&format!("config --configz {}", other.url()))
        .refuses(&["is this a kube-scheduler?"]);
    sandbox
        .run("config --configz pod/gone")
        .refuses(&["forward a port to the pod kube-system/gone", "404"]);
    sandbox.run("config --configz scheduler").refuses(&["pod/NAME"]);
}

#[test]
fn flags_that_kube_scheduler_lacks_are_pointed_out() {
    let invented = [
        "--unschedulableQSize=1",
        "--backoffQSize=1",
        "--permit-wait-timeout=1s",
        "--node-score-weight=1",
        "--bind-timeout=1s",
        "--percentageOfNodesToScore=50",
    ];
    let server = cluster(&[main_pod(&invented)], &[]);
    let complaints =
        invented.map(|flag| format!("has no flag {}", flag.split('=').next().unwrap()));
    says(&server, &complaints.each_ref().map(String::as_str));
    says(&server, &["set bindTimeoutSeconds in VolumeBinding's args"]);
}

#[test]
fn a_feature_gate_is_drift_and_other_flags_stay_out_of_snapshots() {
    let before =
        cluster(&[main_pod(&["--tls-private-key-file=/canary", "--feature-gates=A=true"])], &[]);
    let after = cluster(&[main_pod(&["--feature-gates=B=false,A=true", "--v=4"])], &[]).sandbox();
    let baseline = before.sandbox().run("snapshot").exits(0).stdout;
    assert!(!baseline.contains("canary"), "{baseline}");
    let drift = after.pipe(&baseline, "diff --baseline - -o json").exits(1).json()["drift"].take();
    assert_eq!(
        (&drift[0]["id"], &drift[1]),
        (&json!("scheduler:flags/feature-gates/B"), &Value::Null)
    );
}

#[test]
fn a_configuration_that_can_no_longer_be_read_fails_the_audit() {
    let baseline = cluster(&[main_pod(&[])], &[]).sandbox().run("snapshot").exits(0).stdout;
    let now = cluster(&[main_pod(&[HOST_FILE])], &[]).sandbox();
    let report = now.pipe(&baseline, "audit --baseline - -o json").exits(1).json();
    assert_eq!(
        (&report["drift"], &report["findings"][0]["rule"]),
        (&json!([]), &json!("unverified"))
    );
}
