//! What schedrift writes for other programs, read by those programs. .ci/run installs them.

#[path = "cli/support.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use support::{BINARY, Run, Sandbox, checkout};

/// This crate ships the schema that OASIS publishes.
const SARIF_CRATE: (&str, &str) = ("serde-sarif", "0.8.0");

#[test]
fn promtool_accepts_the_metrics_and_the_example_alerts() {
    let sandbox = Sandbox::new();
    let metrics = audits(&sandbox, "prometheus");
    for page in &metrics {
        run(&sandbox, "promtool", &["check", "metrics"], page);
    }
    let alerts = checkout("examples/alerts.yaml");
    let of_watch = checkout("examples/watch-alerts.yaml");
    run(&sandbox, "promtool", &["check", "rules", &alerts, &of_watch], "");

    let alerts = fs::read_to_string(alerts).unwrap();
    let words = alerts.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    for name in words.filter(|word| word.starts_with("schedrift_")) {
        assert!(metrics[0].contains(&format!("# TYPE {name} ")), "there is no metric {name}");
    }
}

#[test]
fn sarif_passes_its_published_schema() {
    let schema =
        jsonschema::options().should_validate_formats(true).build(&sarif_schema()).unwrap();
    for report in audits(&Sandbox::new(), "sarif") {
        let mut report: Value = serde_json::from_str(&report).unwrap();
        let errors: Vec<_> = schema.iter_errors(&report).map(|it| it.to_string()).collect();
        assert_eq!(errors, [""; 0]);
        report["runs"][0]["tool"].take();
        assert!(!schema.is_valid(&report), "this schema accepts anything");
    }
}

#[test]
fn fish_completes_a_value() {
    let script = "source schedrift.fish; complete --do-complete 'schedrift audit --color nev'";
    assert_eq!(
        run(&with_completions(), "fish", &["--no-config", "-c", script], "").trim(),
        "never"
    );
}

#[test]
fn zsh_completes_a_flag() {
    // Its completion works only in the line editor, and so only on a terminal.
    let script = r#"zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath+=($PWD); autoload compinit; compinit -u; schedrift() { echo "got $*." }'
        zpty -w shell $'schedrift audit --def\t'
        zpty -r shell seen '*got audit*.*'; print -r -- $seen"#;
    let seen = run(&with_completions(), "timeout", &["60", "zsh", "-fc", script], "");
    assert!(seen.contains("got audit --default-namespace"), "{seen}");
}

#[test]
fn powershell_completes_a_command() {
    let script =
        ". ./_schedrift.ps1; (TabExpansion2 'schedrift aud' 13).CompletionMatches.CompletionText";
    let sandbox = with_completions();
    let mut pwsh = sandbox.command("pwsh");
    pwsh.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
    pwsh.args(["-NoProfile", "-Command", script]);
    assert_eq!(Run::of(pwsh, "").exits(0).stdout.trim(), "audit");
}

#[test]
fn a_terminal_gets_colour_unless_it_is_declined() {
    let is_coloured = |command: &str| {
        let command = command.replace("schedrift", &shlex::try_quote(BINARY).unwrap());
        let script = r#"zmodload zsh/zpty; zpty terminal "$1"; zpty -r terminal"#;
        let arguments = ["60", "zsh", "-fc", &format!("{script}; true"), "zsh", &command];
        let seen = run(&Sandbox::new(), "timeout", &arguments, "");
        let verdict = seen.lines().find(|line| line.contains("FAIL")).expect(&seen);
        verdict.contains("\x1b[0m")
    };
    assert!(is_coloured("TERM=xterm schedrift demo"));
    assert!(!is_coloured("TERM=xterm NO_COLOR=1 schedrift demo"));
    assert!(!is_coloured("TERM=xterm schedrift demo --color never"));
}

#[test]
fn the_man_page_is_well_formed() {
    run(&with_completions(), "mandoc", &["-T", "lint", "-W", "error", "schedrift.1"], "");
}

#[test]
fn the_release_scripts_make_archives_and_a_krew_manifest_that_agree() {
    let (sandbox, tag) = (Sandbox::new(), concat!("v", env!("CARGO_PKG_VERSION")));
    sandbox.write("build/schedrift", "unix").write("build/schedrift.exe", "windows");
    let script = |name: &str, arguments: &[&str]| {
        let mut command = Command::new(checkout(&format!(".ci/release/{name}")));
        command.args(arguments);
        Run::of(command, "")
    };
    let [build, dist] = ["build", "dist"].map(|name| sandbox.path(name).display().to_string());
    let workflow = fs::read_to_string(checkout(".github/workflows/release.yml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
    let matrix = workflow["jobs"]["archive"]["strategy"]["matrix"]["include"].as_array().unwrap();
    script("archive", &[&build, "v0.0.0", "any", &dist]).exits(1);
    for entry in matrix {
        script("archive", &[&build, tag, entry["target"].as_str().unwrap(), &dist]).exits(0);
    }
    script("manifests", &["https://example.com/schedrift", tag, &dist]).exits(0);

    let manifest: Value = serde_saphyr::from_str(&sandbox.read("dist/schedrift.yaml")).unwrap();
    let platforms = manifest["spec"]["platforms"].as_array().unwrap();
    assert_eq!(platforms.len(), matrix.len());
    for platform in platforms {
        let field = |name| platform[name].as_str().unwrap();
        let archive = format!("dist/{}", field("uri").rsplit('/').next().unwrap());
        assert!(run(&sandbox, "sha256sum", &[&archive], "").starts_with(field("sha256")));
        let files = run(&sandbox, "tar", &["-tf", &archive], "");
        assert!(files.lines().any(|file| file == field("bin")), "{files}");
    }
}

fn run(sandbox: &Sandbox, program: &str, arguments: &[&str], stdin: &str) -> String {
    let mut command = sandbox.command(program);
    command.args(arguments);
    Run::of(command, stdin).exits(0).stdout
}

fn with_completions() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("completions --output-dir .").exits(0);
    sandbox
}

/// The built-in example, the same from files with an awkward name, and an audit that passes.
fn audits(sandbox: &Sandbox, format: &str) -> [String; 3] {
    let fixture = |name| fs::read(checkout(&format!("fixtures/demo/{name}.yaml"))).unwrap();
    sandbox.write("old.yaml", fixture("baseline")).write("nëw \"1\".yaml", fixture("cluster"));
    [
        ("demo", 0),
        ("audit --baseline old.yaml --from 'nëw \"1\".yaml'", 1),
        ("audit --baseline old.yaml --from old.yaml", 0),
    ]
    .map(|(command, code)| sandbox.run(&format!("{command} -o {format}")).exits(code).stdout)
}

/// `cargo info` unpacks a crate into Cargo's own cache.
fn sarif_schema() -> Value {
    let (name, version) = SARIF_CRATE;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env::temp_dir()).args(["info", &format!("{name}@{version}")]);
    Run::of(cargo, "").exits(0);
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).expect("Cargo says where its home is");
    let registries = fs::read_dir(home.join("registry/src")).unwrap().flatten();
    let mut copies =
        registries.map(|it| it.path().join(format!("{name}-{version}/src/schema.json")));
    let schema = copies.find_map(|path| fs::read_to_string(path).ok()).expect("the schema");
    // Its pattern for a language has a bare bracket, which only lenient engines take literally.
    serde_json::from_str(&schema.replace("{2}]?$", r"{2}\\]?$")).unwrap()
}
