//! What all commands share: help, exit codes and pipes.

use crate::support::{BINARY, Run, Sandbox};

#[test]
fn a_usage_error_is_exit_2() {
    Sandbox::new().run("rules --no-such-flag").refuses(&["--no-such-flag"]);
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let sandbox = Sandbox::with_example();
    for (arguments, code) in [
        ("audit --baseline baseline.yaml --from cluster.yaml", 1),
        ("snapshot --from cluster.yaml", 0),
        ("completions bash", 0),
        ("audit --from absent.yaml", 2),
    ] {
        let closed = || std::io::pipe().unwrap().1;
        let mut command = sandbox.command(BINARY);
        let status = command.args(arguments.split(' ')).stdout(closed()).stderr(closed()).status();
        assert_eq!(status.unwrap().code(), Some(code), "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn as_a_plugin_its_help_says_kubectl_schedrift() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(BINARY, sandbox.path("kubectl-schedrift")).unwrap();
    let mut command = sandbox.command(sandbox.path("kubectl-schedrift"));
    command.arg("--help");
    let help = Run::of(command, "").exits(0).stdout;
    assert!(help.contains("Usage: kubectl schedrift "), "{help}");
    assert!(help.contains("\n  kubectl schedrift demo"), "{help}");
}
