//! What a real kubectl prints is read as the cluster itself is.

use crate::live_audit::running_cluster;

#[test]
fn every_kind_of_dump_shows_the_same_cluster_as_the_server() {
    let plane = running_cluster();
    let dump = |name: &str, arguments: &str| {
        let run = plane.kubectl().args(arguments.split(' ')).assert().success();
        plane.write(name, &run.get_output().stdout);
    };
    let script = plane.schedrift().arg("dump-script").assert().success().get_output().clone();
    let script = String::from_utf8(script.stdout).unwrap();
    let required = script.lines().filter(|line| line.ends_with(" required"));
    let kinds: Vec<_> = required.filter_map(|line| line.split(' ').next()).collect();
    dump("get.json", &format!("get -A -o json {}", kinds.join(",")));
    dump("get.yaml", &format!("get -A -o yaml --show-managed-fields {}", kinds.join(",")));
    plane.write("dump.sh", &script);
    plane.shell().args(["dump.sh", "scripted"]).assert().success();
    dump("stream", "cluster-info dump -A");
    let folder = plane.path("folder");
    dump("said", &format!("cluster-info dump -A -o yaml --output-directory {}", folder.display()));

    for source in ["get.json", "get.yaml", "stream", "folder", "scripted"] {
        let audit = ["audit", "--baseline", "live", "--from", source, "-o", "json"];
        let run = plane.schedrift().args(audit).assert().code(0).stderr("");
        let report: serde_json::Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        assert_eq!(report["drift"], serde_json::json!([]), "{source}");
        assert_eq!(report["current"]["nodes"], report["baseline"]["nodes"], "{source}");
        assert_eq!(report["workloads"].as_array().unwrap().len(), 4, "{source}");
        if source == "scripted" {
            let caveats = report["caveats"].to_string();
            assert!(!caveats.contains("-kinds"), "the script leaves something out: {caveats}");
        }
    }
}
