//! Why a pod that has a node does not run, as far as its status says.

use super::{ContainerStatus, Status};
use crate::kinds::api::{Time, api_structs};
use crate::kinds::trouble::{Failure, Trouble};

/// How the kubelet's `status.reason` begins when it turns a pod down. Newer ones also say so in the message.
const REJECTIONS: [&str; 9] = [
    "OutOf",
    "AppArmor",
    "NodeAffinity",
    "NodePorts",
    "PodOSNotSupported",
    "SMTAlignmentError",
    "SysctlForbidden",
    "TopologyAffinityError",
    "UnexpectedAdmissionError",
];

/// What containerd, CRI-O, Docker and the kernel say of an image that is built for another platform.
const WRONG_PLATFORM: [&str; 5] = [
    "no match for platform",
    "no image found in",
    "no matching manifest for",
    "cannot be used on this platform",
    "exec format error",
];

/// What registries say of an image that they do not have, or do not give out.
const NO_IMAGE: [&str; 5] =
    ["not found", "manifest unknown", "unauthorized", "denied", "authorize"];

api_structs! {
    /// A container that runs has neither.
    struct State {
        waiting: Option<Box<Stop>>,
        terminated: Option<Box<Stop>>,
    }

    struct Stop {
        reason: String,
        message: String,
        exit_code: i64,
    }
}

impl Status {
    /// `created` dates a pod that no kubelet has dated.
    pub(super) fn trouble(&self, created: Option<Time>) -> Option<Trouble> {
        let start = self.start_time.or(created)?.0;
        if self.is_rejection() {
            let cause = self.message.strip_prefix("Pod was rejected: ").unwrap_or(&self.message);
            let message = format!("{}: {cause}", self.reason);
            return Some(Trouble::Rejected {
                at: start,
                message: message.trim_end_matches(": ").into(),
            });
        }
        // A reason of the pod's own is an eviction, a deadline or a shutdown.
        if self.phase == "Succeeded" || !self.reason.is_empty() {
            return None;
        }
        let since = |condition| self.false_since(condition).unwrap_or(start);
        if let Some(failure) = self.containers().find_map(ContainerStatus::failure) {
            return Some(Trouble::Failing { since: since("Ready"), failure });
        }
        self.lacks_sandbox().then(|| Trouble::NoSandbox { since: since(Self::SANDBOX) })
    }

    const SANDBOX: &str = "PodReadyToStartContainers";

    /// A node that shuts down turns every pod away, and is soon gone.
    fn is_rejection(&self) -> bool {
        let says_so = self.message.starts_with("Pod was rejected")
            || REJECTIONS.iter().any(|start| self.reason.starts_with(start));
        self.phase == "Failed" && says_so && self.reason != "NodeShutdown"
    }

    /// Kubelets before 1.29 have no condition for it. There, no container has got as far as its image.
    fn lacks_sandbox(&self) -> bool {
        let is_untouched = || self.containers().all(ContainerStatus::is_being_created);
        match self.condition(Self::SANDBOX) {
            Some(sandbox) if self.phase == "Running" => sandbox.status == "False",
            Some(sandbox) => sandbox.status == "False" && self.phase == "Pending" && is_untouched(),
            None => self.phase == "Pending" && self.containers().next().is_some() && is_untouched(),
        }
    }

    fn false_since(&self, name: &str) -> Option<i64> {
        let condition = self.condition(name).filter(|it| it.status == "False")?;
        condition.last_transition_time.map(|time| time.0)
    }

    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }
}

impl ContainerStatus {
    fn is_being_created(&self) -> bool {
        let reason = self.state.waiting.as_ref().map(|it| it.reason.as_str());
        matches!(reason, Some("ContainerCreating" | "PodInitializing"))
    }

    fn failure(&self) -> Option<Failure> {
        let stop = self.state.waiting.as_ref().or(self.state.terminated.as_ref())?;
        let last_exit = self.last_state.terminated.as_ref();
        let says = |words: &[&str]| {
            let mut stops = [stop].into_iter().chain(last_exit);
            stops.any(|it| words.iter().any(|word| it.message.contains(word)))
        };
        let failure = match stop.reason.as_str() {
            "ErrImagePull" | "ImagePullBackOff" if says(&NO_IMAGE) => Failure::NoImage,
            "ErrImagePull" | "ImagePullBackOff" => Failure::Pull,
            "CrashLoopBackOff" | "RunContainerError" | "CreateContainerError" => Failure::Crash,
            // The kubelet lost track of it, as after a reboot.
            "Unknown" | "ContainerStatusUnknown" => return None,
            _ if stop.exit_code != 0 => Failure::Crash,
            _ => return None,
        };
        Some(if says(&WRONG_PLATFORM) { Failure::WrongPlatform } else { failure })
    }
}
