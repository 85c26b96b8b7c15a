//! Writing never costs a file that was there.

use super::{NODE, deployment};
use crate::support::Sandbox;

const AUDIT: &str = "audit --baseline baseline.yaml --from cluster.yaml";

/// With a snapshot, and the cluster after one label changed.
fn with_snapshot(syntax: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let labelled = |disk| NODE.replace("uid: n1", &format!("uid: n1, labels: {{disk: {disk}}}"));
    let web = deployment("web", "      nodeSelector: {disk: ssd}\n");
    sandbox.write("before.yaml", format!("{}---\n{web}", labelled("ssd")));
    sandbox.write("after.yaml", format!("{}---\n{web}", labelled("nvme")));
    let snapshot = sandbox.run(&format!("snapshot --from before.yaml --config-only -o {syntax}"));
    (sandbox, snapshot.exits(0).stdout)
}

const UPDATE: &str = "snapshot --from after.yaml --update kept --accept 'pool/*'";

#[test]
fn an_output_replaces_neither_an_input_nor_another_output() {
    let sandbox = Sandbox::with_example();
    let baseline = sandbox.read("baseline.yaml");
    sandbox.write("dump/all.yaml", &baseline).write("team.yaml", "extends: default\n");
    for (command, named) in [
        (format!("{AUDIT} --report json=./baseline.yaml"), "baseline.yaml is an input"),
        (format!("{AUDIT} --policy team.yaml --report yaml=team.yaml"), "team.yaml is an input"),
        (format!("{AUDIT} --report json=out --report html=dump/../out"), "two outputs"),
        ("snapshot --from dump --output-file dump/all.yaml".to_owned(), "all.yaml is an input"),
    ] {
        sandbox.run(&command).refuses(&[named]);
    }
    assert_eq!([sandbox.read("baseline.yaml"), sandbox.read("dump/all.yaml")], [&*baseline; 2]);
    for _ in 0..2 {
        sandbox.run("audit --from dump --report json=dump/audit.json").exits(0);
    }
}

#[cfg(unix)]
#[test]
fn a_report_to_standard_output_adds_to_the_log() {
    for name in ["-", "/dev/stdout", "log"] {
        let sandbox = Sandbox::with_example();
        sandbox.write("log", "earlier\n");
        let log = std::fs::OpenOptions::new().append(true).open(sandbox.path("log")).unwrap();
        let mut command = sandbox.command(crate::support::BINARY);
        command.args(AUDIT.split(' ')).arg(format!("--report=json={name}")).stdout(log);
        assert_eq!(command.status().unwrap().code(), Some(1));
        let log = sandbox.read("log");
        assert!(log.starts_with("earlier\nFAIL") && log.contains("\"kind\": \"Audit\""), "{log}");
    }
}

#[test]
fn an_update_keeps_comments_and_syntax_and_loses_no_document() {
    let (sandbox, snapshot) = with_snapshot("yaml");
    let annotated = |text: &str| {
        let text = text.replace("workloads:\n", "\n# Ours.\nworkloads:\n");
        format!("# Reviewed.\n---\n{text}# The end.\n")
            .replace("configOnly: true\n", "configOnly: true  # small\n")
    };
    sandbox.write("kept", &snapshot).run(UPDATE).exits(0);
    let updated = sandbox.read("kept");
    assert!(updated.contains("disk: nvme") && annotated(&updated).contains("# Ours."));
    sandbox.write("kept", annotated(&snapshot)).run(UPDATE).exits(0);
    assert_eq!(sandbox.read("kept"), annotated(&updated));

    let mixed = format!("{snapshot}---\napiVersion: v1\nkind: ConfigMap\n");
    sandbox.write("kept", &mixed).run(UPDATE).refuses(&["nothing else"]);
    assert_eq!(sandbox.read("kept"), mixed);

    let (sandbox, snapshot) = with_snapshot("json");
    sandbox.write("kept", snapshot).run(UPDATE).exits(0);
    assert!(sandbox.read("kept").starts_with('{') && sandbox.read("kept").contains("nvme"));
}

#[cfg(unix)]
#[test]
fn an_update_refuses_a_file_that_changed_while_it_ran() {
    use std::io::Write;
    use std::process::Stdio;

    let (sandbox, snapshot) = with_snapshot("yaml");
    sandbox.write("kept", &snapshot);
    let mut command = sandbox.command(crate::support::BINARY);
    command.args(["snapshot", "--from=-", "--update=kept", "--accept=pool/*"]);
    let mut slow = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = slow.stdin.take().unwrap();
    // More than a pipe holds, so that it has begun to read when this returns.
    input.write_all("# padding\n".repeat(100_000).as_bytes()).unwrap();
    let edited = format!("# Edited meanwhile.\n{snapshot}");
    sandbox.write("kept.new", &edited);
    std::fs::rename(sandbox.path("kept.new"), sandbox.path("kept")).unwrap();
    input.write_all(sandbox.read("after.yaml").as_bytes()).unwrap();
    drop(input);
    let output = slow.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("changed while"), "{output:?}");
    assert_eq!((output.status.code(), sandbox.read("kept")), (Some(2), edited));
}

#[test]
fn every_sarif_result_names_a_file_that_exists() {
    let (sandbox, snapshot) = with_snapshot("yaml");
    sandbox.write("kept/baseline.yaml", snapshot);
    let piped = deployment("web", "      nodeSelector: {disk: tape}\n");
    for (stdin, flags) in [
        ("", "--baseline kept --from after.yaml"),
        (&piped, "--baseline before.yaml --from before.yaml --from -"),
    ] {
        let log = sandbox.pipe(stdin, &format!("audit {flags} -o sarif")).exits(1).json();
        for result in log["runs"][0]["results"].as_array().unwrap() {
            let file = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
            assert!(sandbox.path(file.as_str().unwrap()).is_file(), "{result}");
        }
    }
}
