//! Names that Kubernetes itself gives a meaning, interned once.

use std::sync::LazyLock;

use super::Sym;

macro_rules! names {
    ($($name:ident = $text:literal;)*) => {
        $(pub static $name: LazyLock<Sym> = LazyLock::new(|| Sym::new($text));)*
    };
}

names! {
    CPU = "cpu";
    MEMORY = "memory";
    PODS = "pods";
    EPHEMERAL_STORAGE = "ephemeral-storage";
    HOSTNAME = "kubernetes.io/hostname";
    ZONE = "topology.kubernetes.io/zone";
    BETA_ZONE = "failure-domain.beta.kubernetes.io/zone";
    REGION = "topology.kubernetes.io/region";
    BETA_REGION = "failure-domain.beta.kubernetes.io/region";
    NAMESPACE_NAME = "kubernetes.io/metadata.name";
    POD_TEMPLATE_HASH = "pod-template-hash";
    CONTROLLER_REVISION_HASH = "controller-revision-hash";
    DEFAULT_SCHEDULER = "default-scheduler";
    UNSCHEDULABLE = "node.kubernetes.io/unschedulable";
    FARGATE = "fargate";
    NOT_READY = "node.kubernetes.io/not-ready";
    MEMORY_PRESSURE = "node.kubernetes.io/memory-pressure";
    UNREACHABLE = "node.kubernetes.io/unreachable";
}
