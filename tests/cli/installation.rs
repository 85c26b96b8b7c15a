//! Completions, the man page, and becoming a kubectl plugin.

use crate::support::{BINARY, Run, Sandbox, checkout};

#[test]
fn every_commands_help_has_examples_of_it() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries =
        listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names: Vec<_> = entries.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"audit"), "{help}");
    for name in names.into_iter().filter(|name| *name != "help") {
        let help = sandbox.run(&format!("{name} --help")).exits(0).stdout;
        let (_, examples) = help.split_once("\nExamples:\n").unwrap_or_default();
        assert!(examples.contains(&format!("schedrift {name}")), "{help}");
        // A folded comment or command would leave a line that is neither.
        let mut lines = examples.split("\n\n").next().unwrap().replace("\\\n", "");
        lines.retain(|letter| letter != ' ');
        assert!(lines.lines().all(|it| it.starts_with('#') || it.contains("schedrift")), "{help}");
    }
}

#[test]
fn each_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Sandbox::new().run(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("install-plugin") && script.contains("output-dir"), "{shell}");
    }
    Sandbox::new().run("completions").refuses(&["SHELL"]);
    Sandbox::new().run("completions csh").refuses(&["csh", "powershell"]);
}

#[test]
fn the_committed_completions_are_current() {
    let sandbox = Sandbox::new();
    sandbox.run("completions --output-dir out").exits(0);
    let files: Vec<_> = std::fs::read_dir(sandbox.path("out")).unwrap().flatten().collect();
    assert_eq!(files.len(), 5);
    for file in files {
        let committed = std::path::Path::new(&checkout("completions")).join(file.file_name());
        let is_current = std::fs::read(&committed).ok() == std::fs::read(file.path()).ok();
        assert!(
            is_current,
            "{committed:?} is stale: cargo run -- completions --output-dir completions"
        );
    }
}

#[test]
fn the_man_page_has_a_section_with_examples_for_a_command() {
    let page = Sandbox::new().run("completions man").exits(0).stdout;
    let (_, section) = page.split_once(".SH \"SCHEDRIFT COMPLETIONS\"").unwrap();
    let section = section.split(".SH").next().unwrap();
    assert!(section.contains(r"\-\-output\-dir") && section.contains(".SS EXAMPLES"), "{section}");
}

#[test]
fn an_unwritable_folder_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("taken", "");
    sandbox.run("completions --output-dir taken/out").refuses(&["taken"]);
    sandbox.run("install-plugin --dir taken/bin").refuses(&["taken", "--dir"]);
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flag() {
    let sandbox = Sandbox::new();
    sandbox.run("completions bash --output-dir .").exits(0);
    let press_tab = r#"source schedrift.bash; COMP_WORDS=(schedrift install-plugin --fo); COMP_CWORD=2
        _schedrift schedrift --fo install-plugin; echo "${COMPREPLY[@]}""#;
    let mut bash = sandbox.command("bash");
    bash.args(["-c", press_tab]);
    assert_eq!(Run::of(bash, "").exits(0).stdout, "--force\n");
}

#[cfg(unix)]
#[test]
fn installing_the_plugin_is_repeatable_and_spares_other_files() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/kubectl_complete-schedrift", "somebody else's");
    sandbox.run("install-plugin --dir bin").refuses(&["kubectl_complete-schedrift", "--force"]);
    assert_eq!(sandbox.read("bin/kubectl_complete-schedrift"), "somebody else's");
    assert!(!sandbox.path("bin/kubectl-schedrift").exists());

    sandbox.run("install-plugin --dir bin --force").exits(0);
    let again = sandbox.run("install-plugin --dir bin").exits(0);
    assert!(again.stderr.contains("until bin is on PATH"), "{again:?}");
    for link in ["bin/kubectl-schedrift", "bin/kubectl_complete-schedrift"] {
        assert_eq!(sandbox.path(link).canonicalize().ok(), std::fs::canonicalize(BINARY).ok());
    }
}

#[cfg(unix)]
#[test]
fn answers_kubectls_requests_for_completion() {
    let sandbox = Sandbox::new();
    sandbox.run("install-plugin --dir bin").exits(0);
    let complete = |line: &str| {
        let mut command = sandbox.command(sandbox.path("bin/kubectl_complete-schedrift"));
        command.args(line.split(' '));
        let lines = Run::of(command, "").exits(0).stdout;
        lines.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(complete("inst"), "install-plugin :4");
    assert_eq!(complete("--policy rules inst"), "install-plugin :4");
    assert_eq!(complete("install-plugin --f"), "--force :4");
    assert_eq!(complete("install-plugin --force --col"), "--color :4");
    assert_eq!(complete("install-plugin --dir "), ":0");
    assert_eq!(complete("rules --color a"), "auto always :4");
    assert_eq!(complete("rules --color=n"), "never :4");
    assert_eq!(complete("completions "), "bash zsh fish powershell man :4");
}
