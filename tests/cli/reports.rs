//! Each format of the audit, the schemas, and names that try to be more than text.

use serde_json::{Value, json};

use crate::support::{BINARY, Run, Sandbox};

const AUDIT: &str = "audit --baseline baseline.yaml --from cluster.yaml";
const FORMATS: [&str; 8] =
    ["text", "json", "yaml", "markdown", "junit", "sarif", "prometheus", "html"];

fn report(format: &str) -> Run {
    Sandbox::with_example().run(&format!("{AUDIT} -o {format}")).exits(1)
}

#[test]
fn the_demo_is_the_audit_of_its_two_files() {
    let (sandbox, demo) = (Sandbox::new(), Sandbox::new().run("demo").exits(0).stdout);
    sandbox.run("demo --save .").exits(0);
    assert_eq!(sandbox.run(AUDIT).exits(1).stdout, demo);
    sandbox.write("baseline.yaml", "mine").run("demo --save .").refuses(&["already exists"]);
    insta::assert_snapshot!(demo);
}

#[test]
fn one_run_writes_every_format_and_none_changes_the_exit_code() {
    let sandbox = Sandbox::with_example();
    let files = FORMATS.map(|format| format!("--report {format}=out.{format}")).join(" ");
    sandbox.run(&format!("{AUDIT} --color always {files}")).exits(1);
    for format in FORMATS {
        // Files are as wide as a pipe, and never coloured.
        let mut command = sandbox.command(BINARY);
        command.env_remove("COLUMNS").args(AUDIT.split(' ')).args(["-o", format]);
        let (saved, printed) =
            (sandbox.read(&format!("out.{format}")), Run::of(command, "").exits(1));
        let is_timeless = |line: &&str| !line.starts_with("<p>Audited <time");
        assert!(
            saved.lines().filter(is_timeless).eq(printed.stdout.lines().filter(is_timeless)),
            "{saved}"
        );
        sandbox
            .run(&format!("audit --baseline cluster.yaml --from cluster.yaml -o {format}"))
            .exits(0);
    }
}

#[test]
fn a_report_that_cannot_be_written_is_exit_2() {
    let sandbox = Sandbox::with_example();
    sandbox.run(&format!("{AUDIT} --report pdf=a.pdf")).refuses(&["the formats are", "sarif"]);
    sandbox.run(&format!("{AUDIT} --report html")).refuses(&["html=audit.html"]);
    let run = sandbox.run(&format!("{AUDIT} --report html=no/a.html")).exits(2);
    assert!(run.stdout.starts_with("FAIL") && run.stderr.contains("no/a.html"), "{run:?}");
}

#[test]
fn every_json_report_follows_its_schema_and_yaml_says_the_same() {
    let sandbox = Sandbox::with_example();
    sandbox
        .copy("fixtures/dumps/everything.yaml", "dump.yaml")
        .copy("fixtures/policies/v1.yaml", "v1.yaml");
    let mut unchecked = sandbox.run("schema").exits(0).stdout.replace("policy\n", "");
    // The tests of watch and of fleets check theirs.
    unchecked = unchecked.replace("auditevent\n", "").replace("fleet\n", "");
    for command in [
        AUDIT,
        "audit --baseline cluster.yaml --from dump.yaml --policy v1.yaml",
        "audit --from dump.yaml --from baseline.yaml",
        "config --from dump.yaml",
        "diff --baseline cluster.yaml --from dump.yaml",
        "explain -f cluster.yaml --from cluster.yaml",
        "explain -f dump.yaml --from dump.yaml",
        "rules",
        "simulate --from dump.yaml --drain pool/general",
        "snapshot --from dump.yaml",
    ] {
        let kind = command.split(' ').next().unwrap();
        let schema = sandbox.run(&format!("schema {kind}")).exits(0).json();
        let mut report = sandbox.run(&format!("{command} -o json")).json();
        jsonschema::validate(&schema, &report).unwrap_or_else(|error| panic!("{command}: {error}"));
        assert!(
            report["apiVersion"] == "schedrift/v1" && report["caveats"].is_array(),
            "{command}"
        );
        let yaml = sandbox.run(&format!("{command} -o yaml")).stdout;
        assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), report, "{command}");
        report["kind"] = json!("Other");
        assert!(!jsonschema::is_valid(&schema, &report), "{kind}'s schema accepts anything");
        unchecked = unchecked.replace(&format!("{kind}\n"), "");
    }
    assert_eq!(unchecked, "");
}

#[test]
fn markdown_gives_the_verdict_the_cause_and_the_remedy() {
    let comment = report("markdown").stdout;
    assert!(comment.starts_with("## ❌ schedrift FAIL: 3 of 6 changes"), "{comment}");
    for part in [
        "`pool/db:label/disk`",
        "**unschedulable** `data/StatefulSet/postgres`",
        "```sh\nkubectl label",
    ] {
        assert!(comment.contains(part), "{comment}");
    }
}

#[test]
fn junit_fails_one_case_for_each_harmed_workload() {
    let xml = report("junit").stdout;
    assert_eq!(xml.matches("<failure ").count(), 3, "{xml}");
    let case = |name: &str| {
        xml.split("<testcase ").find(|it| it.starts_with(&format!("name=\"{name}\""))).unwrap()
    };
    assert!(case("data/StatefulSet/postgres").contains("type=\"unschedulable\""), "{xml}");
    assert!(!case("shop/Deployment/web").contains("<failure"), "{xml}");
}

#[test]
fn sarif_points_at_the_manifest_to_blame_or_else_at_the_baseline() {
    let sandbox = Sandbox::with_example();
    let manifest =
        "# The shop\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: shop}
spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {nodeSelector: {disk: tape}, containers: [{name: web}]}}}";
    let log = sandbox
        .write("k8s/web.yaml", manifest)
        .run(&format!("{AUDIT} --from k8s -o sarif"))
        .exits(1)
        .json();
    let place = |workload: &str| {
        let results = log["runs"][0]["results"].as_array().unwrap().iter();
        let mut places = results.map(|result| &result["locations"][0]);
        let found = places.find(|it| it["logicalLocations"][0]["fullyQualifiedName"] == workload);
        let place = &found.unwrap()["physicalLocation"];
        json!([place["artifactLocation"]["uri"], place["region"]["startLine"]])
    };
    assert_eq!(place("shop/Deployment/web"), json!(["k8s/web.yaml", 6]));
    assert_eq!(place("data/StatefulSet/postgres"), json!(["baseline.yaml", 1]));
}

#[test]
fn metrics_count_findings_and_simulated_attempts() {
    let metrics = report("prometheus").stdout;
    let value = |series: &str| -> u32 {
        let line =
            metrics.lines().find_map(|line| line.strip_prefix(&format!("schedrift_{series} ")));
        line.unwrap_or_else(|| panic!("no {series} in {metrics}")).parse().unwrap()
    };
    assert_eq!((value("audit_passed"), value("drifts")), (0, 6));
    assert_eq!(value(r#"findings{rule="unschedulable",severity="error"}"#), 1);
    assert_eq!(value(r#"findings{rule="evicted",severity="error"}"#), 0);
    let pending = |world| value(&format!("simulated_pending_pods{{world=\"{world}\"}}"));
    assert_eq!(pending("current") - pending("baseline"), 3);
    assert_eq!(
        value(r#"simulated_attempts{world="current",result="unschedulable"}"#),
        pending("current")
    );
}

#[test]
fn html_shows_before_and_after_and_fetches_nothing() {
    let page = report("html").stdout;
    let row = page.lines().find(|line| line.contains("<tr class=\"error ")).unwrap();
    assert!(["postgres", "3 → 0", "0 → 3"].iter().all(|part| row.contains(part)), "{row}");
    for fetcher in ["<script", "<link", "src=", "href=", "url(", "@import"] {
        assert!(!page.contains(fetcher), "{fetcher}");
    }
}

#[test]
fn text_is_coloured_only_on_request_and_fits_the_width() {
    let sandbox = Sandbox::with_example();
    assert!(sandbox.run("demo --color always").stdout.contains('\x1b'));
    for columns in [60, 80] {
        for arguments in ["demo -v", "diff --baseline baseline.yaml --from cluster.yaml", "rules"] {
            let mut command = sandbox.command(BINARY);
            command.env("COLUMNS", columns.to_string()).args(arguments.split(' '));
            let text = Run::of(command, "").stdout;
            // A command stays on one line, so that it can be pasted.
            let fits =
                |line: &str| line.chars().count() <= columns || line.trim().starts_with("kubectl ");
            assert!(!text.is_empty() && !text.contains('\x1b') && text.lines().all(fits), "{text}");
        }
    }
}

#[test]
fn a_diff_is_a_table_where_one_fits_and_always_keeps_ids_whole() {
    let diff = |flags| {
        let command = format!("diff --baseline baseline.yaml --from cluster.yaml {flags}");
        Sandbox::with_example().run(&command).exits(1).stdout
    };
    insta::assert_snapshot!(diff("--only 'pool/*:label/*' --only '*:requests'") + &diff(""));
}

/// An API server refuses such names, but a file can hold them.
#[test]
fn hostile_names_stay_text_from_the_file_to_every_format() {
    const NAME: &str = "x\x1b[2J\n\u{202e}<script>]]>&\"'$(touch ran)`touch ran`;@all";
    let cluster = |disk: &str| {
        let labels = json!({"kops.k8s.io/instancegroup": NAME, "disk": disk});
        let pod = json!({"nodeSelector": {"disk": NAME}, "containers": [{"name": "app"}]});
        json!([
            {"kind": "Node", "metadata": {"name": NAME, "uid": "a", "labels": labels}, "status": {"allocatable": {"pods": 9}}},
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": NAME, "namespace": NAME, "uid": "b"},
             "spec": {"template": {"spec": pod}}},
        ])
    };
    let sandbox = Sandbox::new();
    sandbox
        .write("baseline.yaml", cluster(NAME).to_string())
        .write("cluster.yaml", cluster("ssd").to_string());
    let audits = FORMATS.map(|format| format!("{AUDIT} -v -o {format}"));
    let diffs =
        ["-v", "-o unified"].map(|flags| format!("{} {flags}", AUDIT.replacen("audit", "diff", 1)));
    for command in audits.iter().chain(&diffs) {
        let run = sandbox.run(command).exits(1);
        let said = format!("{}{}", run.stdout, run.stderr);
        let is_data = ["json", "yaml", "sarif"].iter().any(|it| command.ends_with(it));
        assert!(
            !said.contains('\x1b') && (is_data || !said.contains('\u{202e}')),
            "{command}: {said}"
        );
        assert!(!said.contains("2J\n"), "{command}: {said}");
        if command.ends_with("html") || command.ends_with("junit") {
            assert!(said.contains("&lt;script&gt;") && !run.stdout.contains("<script"), "{said}");
        }
    }
    let report = sandbox.run(&format!("{AUDIT} -o json")).json();
    assert_eq!(report["drift"][0]["before"], NAME);
    if cfg!(unix) {
        let remedy = report["drift"][0]["remedy"]["commands"][0].as_str().unwrap();
        let mut shell = sandbox.command("sh");
        shell.args(["-c", &format!("kubectl() {{ printf '%s\\0' \"$@\"; }}; {remedy}")]);
        let words = Run::of(shell, "").exits(0).stdout;
        assert!(words.split('\0').any(|word| word == format!("disk={NAME}")), "{words}");
        assert!(!sandbox.path("ran").exists());
    }
}
