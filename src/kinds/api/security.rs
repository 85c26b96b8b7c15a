//! Security contexts, probes and hooks, as far as Pod Security reads them.
//!
//! Flags and numbers are read as any value: a placeholder that a tool fills in later must not stop an audit.

use serde_json::Value;

use super::{api_structs, non_empty, sorted};
use crate::model::{self, Sym};

api_structs! {
    /// A pod's or a container's.
    struct SecurityContext {
        privileged: Value,
        allow_privilege_escalation: Value,
        run_as_non_root: Value,
        run_as_user: Value,
        capabilities: Capabilities,
        seccomp_profile: Profile,
        app_armor_profile: Profile,
        se_linux_options: SeLinux,
        windows_options: WindowsOptions,
        proc_mount: Sym,
        sysctls: Vec<Sysctl>,
    }

    struct Capabilities {
        add: Vec<Option<Sym>>,
        drop: Vec<Option<Sym>>,
    }

    struct Profile {
        r#type: Sym,
    }

    struct SeLinux {
        r#type: Sym,
        user: Sym,
        role: Sym,
    }

    struct WindowsOptions {
        host_process: Value,
    }

    struct Sysctl {
        name: Sym,
    }

    /// A probe, or a lifecycle hook.
    struct Handler {
        http_get: Target,
        tcp_socket: Target,
    }

    struct Target {
        host: Sym,
    }

    struct Lifecycle {
        post_start: Handler,
        pre_stop: Handler,
    }
}

impl SecurityContext {
    pub fn to_model(&self) -> model::SecurityContext {
        let (capabilities, se_linux) = (&self.capabilities, &self.se_linux_options);
        model::SecurityContext {
            privileged: self.privileged == true,
            host_process: self.windows_options.host_process == true,
            allow_privilege_escalation: self.allow_privilege_escalation.as_bool(),
            run_as_non_root: self.run_as_non_root.as_bool(),
            run_as_root: self.run_as_user == 0,
            added_capabilities: sorted(capabilities.add.iter().flatten().copied()),
            drops_all_capabilities: capabilities.drop.iter().flatten().any(|name| *name == "ALL"),
            seccomp: non_empty(self.seccomp_profile.r#type),
            app_armor_unconfined: self.app_armor_profile.r#type == "Unconfined",
            se_linux_type: non_empty(se_linux.r#type),
            se_linux_user_or_role: !se_linux.user.is_empty() || !se_linux.role.is_empty(),
            unmasked_proc_mount: self.proc_mount == "Unmasked",
            probes_host: false,
        }
    }
}

impl Handler {
    pub fn names_host(&self) -> bool {
        !self.http_get.host.is_empty() || !self.tcp_socket.host.is_empty()
    }
}
