//! Where one pod or workload goes, and why.

use insta::assert_snapshot;

use super::*;

#[test]
fn a_close_score_shows_what_decided_it() {
    assert_snapshot!(demo("explain pod checkout-7f9c6d584b-g6t2w").text(0));
}

#[test]
fn a_tie_is_called_a_tie() {
    let ask = on(&[node("a", "x"), node("b", "x")], "explain");
    let ask = ask.given(&[deployment("web", 1, spec("1", json!({})))]);
    assert_eq!(ask.item(0)["best"], json!(["a", "b"]));
    assert_snapshot!(ask.text(0));
}

#[test]
fn a_node_that_is_asked_about_lists_every_failing_filter() {
    let ask = demo("explain postgres-1 --node apps-a3");
    let nodes = &ask.item(1)["nodes"];
    assert_eq!(each(nodes, "name"), json!(["apps-a3"]));
    let plugins = each(&nodes[0]["rejections"], "plugin");
    assert_eq!(plugins, json!(["NodeAffinity", "NodeResourcesFit", "VolumeBinding"]));
    assert_snapshot!(ask.text(1));
}

#[test]
fn a_feasible_node_that_is_asked_about_is_ranked() {
    assert_snapshot!(demo("explain deploy/web --node node/apps-a4").text(0));
}

#[test]
fn a_node_that_is_asked_about_answers_for_each_of_several() {
    let text = demo("explain deploy web etl --node batch-a3").text(0);
    assert!(text.contains("On batch-a3: untolerated taint dedicated=analytics"), "{text}");
    assert!(text.contains("On batch-a3: it passes every filter"), "{text}");
}

#[test]
fn a_workload_is_told_through_its_first_replica_without_a_node() {
    let apart = deployment("web", 3, spec("1", requiring("podAntiAffinity", "web")));
    let item = on(&[node("a", "x"), node("b", "x")], "explain").given(&[apart]).item(1);
    assert_eq!([&item["verdict"], &item["placed"]], [&json!("unschedulable"), &json!(2)]);
    assert!(item["message"].as_str().unwrap().contains("2 node(s) didn't match pod anti-affinity"));
}

#[test]
fn the_closest_node_is_one_that_has_the_device() {
    let mut gpu = node("gpu", "x");
    gpu["status"]["allocatable"]["nvidia.com/gpu"] = "1".into();
    gpu["spec"]["taints"] = json!([{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]);
    let mut wishes = spec("1", json!({}));
    wishes["containers"][0]["resources"]["limits"] = json!({"nvidia.com/gpu": "1"});
    let ask = on(&[node("a", "x"), gpu], "explain").given(&[deployment("train", 1, wishes)]);
    assert_eq!(ask.item(1)["reason"], "untolerated taint nvidia.com/gpu:NoSchedule");
}

#[test]
fn specifics_name_the_port_holder_the_rival_and_the_skew() {
    let with_port = |mut spec: Value| {
        spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]);
        spec
    };
    let spread = json!({"topologySpreadConstraints": [{
        "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "old"}},
    }]});
    let cluster = [
        node("a", "x"),
        node("b", "y"),
        pod("old-1", with_port(spec("1", json!({"nodeName": "a"})))),
        pod("old-2", spec("1", json!({"nodeName": "a"}))),
    ];
    let report = on(&cluster, "explain").given(&[
        deployment("port", 1, with_port(spec("1", json!({})))),
        deployment("shy", 1, spec("1", requiring("podAntiAffinity", "old"))),
        deployment("even", 1, spec("1", spread)),
    ]);
    let report = report.json(0);
    let details = (0..3).map(|at| report["items"][at]["funnel"][0]["detail"].clone());
    assert_eq!(
        details.collect::<Vec<_>>(),
        [
            "host port 80/TCP is held by default/old-1",
            "anti-affinity to app=old on the node (default/old-1)",
            "the spread by zone would pass maxSkew 1 (pods now: 2 in x, 0 in y)",
        ]
    );
}

#[test]
fn a_preemption_names_its_victims_and_the_budgets_that_break() {
    let cluster = [
        node("a", "x"),
        class("urgent", 1000),
        budget("batch", 0),
        pod("batch-1", spec("3", json!({"nodeName": "a"}))),
    ];
    let urgent = deployment("api", 1, spec("2", json!({"priorityClassName": "urgent"})));
    let ask = on(&cluster, "explain").given(&[urgent]);
    let expected =
        json!({"node": "a", "victims": ["default/batch-1"], "budgets": ["default/batch"]});
    assert_eq!(ask.item(0)["preemption"], expected);
    assert_snapshot!(ask.text(0));
}

#[test]
fn a_daemon_set_must_have_room_on_each_of_its_nodes() {
    let cluster =
        [node("a", "x"), node("b", "x"), pod("big", spec("3500m", json!({"nodeName": "b"})))];
    let agent = |cpu| [workload("DaemonSet", "agent", 0, spec(cpu, json!({})))];
    assert_eq!(on(&cluster, "explain").given(&agent("500m")).item(0)["placed"], 2);
    assert_snapshot!(on(&cluster, "explain").given(&agent("1")).text(1));
}

#[test]
fn pods_that_no_filter_sees_say_why() {
    let mut classes = class("known", 1);
    classes["metadata"]["uid"] = "u".into();
    let ask = on(&[node("a", "x"), classes], "explain").given(&[
        deployment("gated", 1, spec("1", json!({"schedulingGates": [{"name": "quota"}]}))),
        deployment("foreign", 1, spec("1", json!({"schedulerName": "volcano"}))),
        deployment("lost", 1, spec("1", json!({"nodeName": "gone"}))),
        deployment("pinned", 1, spec("1", json!({"nodeName": "a"}))),
        deployment("refused", 1, spec("1", json!({"priorityClassName": "unknown"}))),
    ]);
    let verdicts = each(&ask.json(1)["items"], "verdict");
    assert_eq!(verdicts, json!(["gated", "no-scheduler", "pinned", "pinned", "refused"]));
    assert_snapshot!(ask.text(1));
}

#[test]
fn edits_reach_the_pod_that_is_explained() {
    let pod = "explain forecast-84d6f5c9b7-x4n9p";
    demo(pod).run().exits(1);
    demo(&format!("{pod} --add-pool batch=batch:1")).run().exits(0);
    demo(&format!("{pod} --set workload/analytics/Deployment/forecast:requests=memory=7Gi"))
        .run()
        .exits(0);
    demo("explain deploy/etl --drain node/batch-a3").run().exits(1);
    let another = [deployment("new", 1, spec("500m", json!({})))];
    demo("explain").given(&another).run().exits(0);
    demo("explain --fill deploy/web").given(&another).run().exits(1);
}

#[test]
fn what_names_nothing_is_exit_2() {
    demo("explain").run().refuses(&["TYPE/NAME"]);
    demo("explain deploy/wab").run().refuses(&["did you mean shop/Deployment/web"]);
    demo("explain deploy/web --node apps-a33").run().refuses(&["--node", "did you mean apps-a3"]);
    demo("explain deploy/web --pending").run().refuses(&["--pending"]);
    demo("explain log-agent-6pd8v --remove node/apps-a3").run().refuses(&["the edits remove"]);
}

#[test]
fn many_nodes_and_reasons_fit_a_screen() {
    let nodes = (0..600).map(|index| {
        let mut node = node(&format!("ip-10-0-{index}.eu-west-1.compute.internal"), "x");
        node["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] =
            format!("p{}", index % 60).into();
        if index % 3 > 0 {
            node["spec"]["taints"] =
                json!([{"key": format!("team-{index}"), "effect": "NoSchedule"}]);
        }
        node
    });
    let nodes: Vec<_> = nodes.collect();
    for (cpu, code) in [("1", 0), ("5", 1)] {
        let web = deployment("web", 20, spec(cpu, json!({})));
        let text = on(&nodes, "explain").given(&[web]).text(code);
        assert!(text.lines().count() <= 40, "{text}");
    }
}

#[test]
fn hostile_names_stay_text() {
    let name = "a$(touch owned);'\u{1b}[2J\n";
    let mut hostile = node(name, "\u{1b}]0;zone\u{7}");
    hostile["spec"]["unschedulable"] = true.into();
    let web = [deployment("web", 1, spec("1", json!({})))];
    let ask = on(std::slice::from_ref(&hostile), "explain").given(&web);
    let command = ask.item(1)["fixes"][0]["commands"][0].take();
    let words = shlex::split(command.as_str().unwrap()).unwrap();
    assert_eq!(words, ["kubectl", "uncordon", &format!("node/{name}")]);

    let drain = on(
        &[hostile, node("b", "x"), pod("web-1", spec("1", json!({"nodeName": name})))],
        "simulate --drain topology.kubernetes.io/zone!=x",
    );
    for text in [ask.run().exits(1).stdout, drain.run().exits(0).stdout] {
        assert!(text.contains(r"\u{1b}[2J\n") && !text.contains(['\u{1b}', '\u{7}']), "{text}");
    }
}
