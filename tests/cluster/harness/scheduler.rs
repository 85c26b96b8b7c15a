//! A real kube-scheduler attached to a test's control plane.

use std::path::Path;

use serde_json::{Value, json};

use super::process::Process;
use super::{Api, ControlPlane, User, eventually, free_port};

/// Stops when dropped.
pub struct Scheduler {
    /// Where it serves `/configz` and `/metrics` on 127.0.0.1, with a self-signed certificate.
    pub port: u16,
    /// A client of that port, signed in as the administrator.
    pub api: Api,
    process: Process,
}

impl ControlPlane {
    /// Starts a scheduler and waits until it has read the cluster. `config` holds any fields of a
    /// KubeSchedulerConfiguration; `flags` come last, so they win over the harness's own.
    pub fn scheduler(&self, config: &Value, flags: &[&str]) -> Scheduler {
        let (port, kubeconfig) = (free_port(), self.kubeconfig(User::Admin));
        let mut config = config.clone();
        config["apiVersion"] = "kubescheduler.config.k8s.io/v1".into();
        config["kind"] = "KubeSchedulerConfiguration".into();
        config["leaderElection"] = json!({"leaderElect": false});
        if config["clientConnection"]["kubeconfig"].is_null() {
            config["clientConnection"]["kubeconfig"] = json!(kubeconfig);
        }
        let file = self.write(&format!("scheduler-{port}.json"), config.to_string());
        let mut all_flags = vec![
            format!("--config={}", file.display()),
            format!("--secure-port={port}"),
            format!("--authentication-kubeconfig={}", kubeconfig.display()),
            format!("--authorization-kubeconfig={}", kubeconfig.display()),
            "--authentication-skip-lookup".into(),
            "--bind-address=127.0.0.1".into(),
            format!("--feature-gates={}", self.gates),
            "-v=3".into(),
        ];
        all_flags.extend(flags.iter().map(|flag| flag.to_string()));
        let program = self.programs.join("kube-scheduler");
        let mut process = Process::start(&program, &all_flags, file.with_extension("log"));
        eventually("kube-scheduler to read the cluster", || {
            process.assert_running();
            process.logged().contains("Handlers synced").then_some(())
        });
        Scheduler { port, api: Api::on_loopback(port, self.token(User::Admin)), process }
    }
}

impl Scheduler {
    pub fn log_path(&self) -> &Path {
        &self.process.log
    }

    pub fn assert_running(&mut self) {
        self.process.assert_running();
    }

    /// Freezes the scheduler while `work` runs, so that it finds all the changes at once.
    pub fn paused(&self, work: impl FnOnce()) {
        self.process.signal("STOP");
        work();
        self.process.signal("CONT");
    }

    /// The value of one series, such as `scheduler_scheduling_algorithm_duration_seconds_sum`.
    pub fn metric(&self, series: &str) -> f64 {
        let page = self.api.get("/metrics");
        let mut lines = page.as_str().expect("metrics are text").lines();
        let value = lines.find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("no metric {series}"))
    }
}
