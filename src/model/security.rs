//! What the Pod Security Standards read of a pod, and which of their checks it fails.
//!
//! A namespace's labels name a [`Standard`]: a level, as it stood in some version. The checks grew with the versions,
//! so `restricted:v1.21` admits a pod that does not drop its capabilities, and `restricted:latest` refuses it.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::words::named;
use super::{Cluster, Container, PodSpec, Sym, Workload, is_default};

pub const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";
pub const ENFORCE_VERSION_LABEL: &str = "pod-security.kubernetes.io/enforce-version";

/// Those that the baseline level lets a container add.
const USUAL_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor version from which it counts as safe.
const SAFE_SYSCTLS: [(&str, u16); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

/// The settings of the pod as a whole.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSecurity {
    pub context: SecurityContext,
    pub host_pid: bool,
    pub host_ipc: bool,
    /// `hostUsers: false`.
    pub user_namespace: bool,
    /// `os.name: windows`.
    pub windows: bool,
    pub sysctls: Vec<Sym>,
    /// Its types of volume that the restricted level forbids, such as `hostPath`.
    pub volume_types: Vec<Sym>,
    /// An annotation turns AppArmor off for some container.
    pub unconfined_by_annotation: bool,
}

/// A container's `securityContext`, or the part of it that a pod has too.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SecurityContext {
    pub privileged: bool,
    pub host_process: bool,
    pub allow_privilege_escalation: Option<bool>,
    pub run_as_non_root: Option<bool>,
    /// `runAsUser: 0`.
    pub run_as_root: bool,
    pub added_capabilities: Vec<Sym>,
    pub drops_all_capabilities: bool,
    /// The type of its profile.
    pub seccomp: Option<Sym>,
    pub app_armor_unconfined: bool,
    pub se_linux_type: Option<Sym>,
    pub se_linux_user_or_role: bool,
    pub unmasked_proc_mount: bool,
    /// A probe or a lifecycle handler names a `host`.
    pub probes_host: bool,
}

/// A level that refuses some pods, as it stood in one minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    restricted: bool,
    minor: u16,
    is_pinned: bool,
}

/// Whether Pod Security and kubelets allow the sysctl by default.
pub fn is_safe_sysctl(name: &str, minor: u16) -> bool {
    SAFE_SYSCTLS.iter().any(|(safe, since)| *safe == name && minor >= *since)
}

impl Cluster {
    /// An older snapshot holds neither security contexts nor accounts. A manifest that is laid over it does.
    pub fn knows_security_of(&self, workload: &Workload) -> bool {
        !self.coverage.predates_policies || workload.written.is_some()
    }

    /// Whether new pods of the namespace must pass an expression or a Pod Security level.
    pub fn has_policy_for(&self, namespace: Sym) -> bool {
        self.admission_config.expressions().next().is_some()
            || self.enforced_standard(namespace).is_some()
    }

    /// What the namespace's labels enforce, unless that is nothing.
    pub fn enforced_standard(&self, namespace: Sym) -> Option<Standard> {
        let labels = self.namespaces.get(&namespace)?;
        let level = labels.get(ENFORCE_LABEL.into()).filter(|level| *level != "privileged")?;
        let version = labels.get(ENFORCE_VERSION_LABEL.into());
        let pinned = version.and_then(|text| text.strip_prefix("v1.")?.parse::<u16>().ok());
        let server = self.effective_version().minor;
        Some(Standard {
            // The server reads a level that it does not know as the strictest.
            restricted: level != "baseline",
            minor: pinned.map_or(server, |pinned| pinned.min(server)),
            is_pinned: pinned.is_some(),
        })
    }
}

/// The checks that one pod has failed so far.
struct Review<'a> {
    spec: &'a PodSpec,
    minor: u16,
    failed: Vec<String>,
}

impl Standard {
    /// What the pod does, or leaves out, against the standard. Empty if it is admitted.
    pub fn violations(self, spec: &PodSpec) -> Vec<String> {
        let mut review = Review { spec, minor: self.minor, failed: Vec::new() };
        review.check_host();
        review.check_baseline(self.restricted);
        if self.restricted {
            review.check_restricted();
        }
        review.failed
    }
}

impl Review<'_> {
    fn check_host(&mut self) {
        let (spec, pod) = (self.spec, &self.spec.security);
        self.of_pod("hostNetwork", spec.host_network);
        self.of_pod("hostPID", pod.host_pid);
        self.of_pod("hostIPC", pod.host_ipc);
        self.of_pod("a hostPath volume", pod.volume_types.iter().any(|it| *it == "hostPath"));
        self.of_containers("a hostPort", |it| !it.host_ports.is_empty());
    }

    fn check_baseline(&mut self, restricted: bool) {
        let (pod, minor) = (&self.spec.security, self.minor);
        self.anywhere("privileged", |it| it.privileged);
        self.anywhere("hostProcess", |it| it.host_process);
        let added = self.spec.all_containers().flat_map(|it| &it.security.added_capabilities);
        let only_binds = restricted && minor >= 22 && !self.is_waived_on_windows();
        let allowed: &[&str] = if only_binds { &["NET_BIND_SERVICE"] } else { &USUAL_CAPABILITIES };
        for name in added.unique().filter(|name| !allowed.contains(&name.as_str())) {
            let what = format!("the capability {name}");
            self.anywhere(&what, |it| it.added_capabilities.contains(name));
        }
        self.of_pod("AppArmor unconfined by an annotation", pod.unconfined_by_annotation);
        self.anywhere("AppArmor Unconfined", |it| it.app_armor_unconfined);
        if restricted || !self.is_waived_in_user_namespace() {
            self.anywhere("procMount Unmasked", |it| it.unmasked_proc_mount);
        }
        self.anywhere("an SELinux user or role", |it| it.se_linux_user_or_role);
        self.anywhere("a custom SELinux type", |context| {
            context.se_linux_type.is_some_and(|name| !is_usual_se_linux_type(&name, minor))
        });
        // The restricted level has a check of its own in place of this one, which Windows is spared.
        if minor >= 19 && !(restricted && self.is_waived_on_windows()) {
            self.anywhere("seccomp Unconfined", |it| {
                it.seccomp.is_some_and(|it| it == "Unconfined")
            });
        }
        for name in &pod.sysctls {
            self.of_pod(&format!("the sysctl {name}"), !is_safe_sysctl(name, minor));
        }
        if minor >= 34 {
            self.anywhere("a host in a probe or hook", |it| it.probes_host);
        }
    }

    fn check_restricted(&mut self) {
        let (pod, minor) = (&self.spec.security, self.minor);
        for name in pod.volume_types.iter().filter(|name| **name != "hostPath") {
            self.failed.push(format!("a volume of type {name}"));
        }
        if !self.is_waived_in_user_namespace() {
            self.anywhere("runAsNonRoot: false", |it| it.run_as_non_root == Some(false));
            if pod.context.run_as_non_root.is_none() {
                self.of_containers("no runAsNonRoot: true", |it| {
                    it.security.run_as_non_root.is_none()
                });
            }
            if minor >= 23 {
                self.anywhere("runAsUser: 0", |it| it.run_as_root);
            }
        }
        if self.is_waived_on_windows() {
            return;
        }
        if minor >= 8 {
            self.of_containers("no allowPrivilegeEscalation: false", |container| {
                container.security.allow_privilege_escalation != Some(false)
            });
        }
        if minor >= 19 && pod.context.seccomp.is_none() {
            self.of_containers("no seccompProfile", |it| it.security.seccomp.is_none());
        }
        if minor >= 22 {
            self.of_containers("no capabilities.drop: [ALL]", |it| {
                !it.security.drops_all_capabilities
            });
        }
    }

    fn is_waived_on_windows(&self) -> bool {
        self.minor >= 25 && self.spec.security.windows
    }

    fn is_waived_in_user_namespace(&self) -> bool {
        self.minor >= 35 && self.spec.security.user_namespace
    }

    fn of_pod(&mut self, what: &str, fails: bool) {
        if fails {
            self.failed.push(what.to_owned());
        }
    }

    fn of_containers(&mut self, what: &str, fails: impl Fn(&Container) -> bool) {
        let names =
            self.spec.all_containers().filter(|it| fails(it)).map(|it| it.name).collect_vec();
        if names.is_empty() {
            return;
        }
        // Naming the only container would only lengthen the message.
        if self.spec.all_containers().count() == 1 {
            self.failed.push(what.to_owned());
        } else {
            self.failed.push(format!("{what} ({})", named("container", names)));
        }
    }

    /// A check of the pod's context and of each container's.
    fn anywhere(&mut self, what: &str, fails: impl Fn(&SecurityContext) -> bool) {
        if fails(&self.spec.security.context) {
            self.failed.push(what.to_owned());
        } else {
            self.of_containers(what, |it| fails(&it.security));
        }
    }
}

fn is_usual_se_linux_type(name: &str, minor: u16) -> bool {
    matches!(name, "container_t" | "container_init_t" | "container_kvm_t")
        || (name == "container_engine_t" && minor >= 31)
}

/// As the API server names it: `restricted:latest`.
impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let level = if self.restricted { "restricted" } else { "baseline" };
        if self.is_pinned {
            return write!(f, "{level}:v1.{}", self.minor);
        }
        write!(f, "{level}:latest")
    }
}
