//! The node labels to which autoscalers give a meaning.

use std::sync::LazyLock;

use serde::Deserialize;

use super::well_known::{BETA_REGION, BETA_ZONE, REGION, ZONE};
use super::{Labels, Provider, Sym};

pub static NODE_POOL: LazyLock<Sym> = LazyLock::new(|| "karpenter.sh/nodepool".into());
pub static CAPACITY_TYPE: LazyLock<Sym> = LazyLock::new(|| "karpenter.sh/capacity-type".into());
pub static INSTANCE_TYPE: LazyLock<Sym> =
    LazyLock::new(|| "node.kubernetes.io/instance-type".into());
pub static ARCH: LazyLock<Sym> = LazyLock::new(|| "kubernetes.io/arch".into());
pub static OS: LazyLock<Sym> = LazyLock::new(|| "kubernetes.io/os".into());
pub static ZONE_ID: LazyLock<Sym> = LazyLock::new(|| "topology.k8s.aws/zone-id".into());

pub const CAPACITY_TYPES: [&str; 3] = ["on-demand", "spot", "reserved"];

/// Each with the label whose value it repeats.
static ALIASES: LazyLock<[(Sym, Sym); 9]> = LazyLock::new(|| {
    [
        (*BETA_ZONE, *ZONE),
        (*BETA_REGION, *REGION),
        ("beta.kubernetes.io/arch".into(), *ARCH),
        ("beta.kubernetes.io/os".into(), *OS),
        ("beta.kubernetes.io/instance-type".into(), *INSTANCE_TYPE),
        ("topology.ebs.csi.aws.com/zone".into(), *ZONE),
        ("topology.ebs.csi.eks.amazonaws.com/zone".into(), *ZONE),
        ("topology.disk.csi.azure.com/zone".into(), *ZONE),
        ("topology.gke.io/zone".into(), *ZONE),
    ]
});

/// What policies/karpenter.yaml says of Karpenter's providers.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Facts {
    picked_labels: Vec<String>,
    aws_traits: Vec<String>,
    images: Vec<Image>,
}

/// What follows from a NodeClass's image.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Image {
    family: String,
    pub pods_device: Option<Sym>,
    #[serde(default)]
    pub labels: Labels,
}

static FACTS: LazyLock<Facts> = LazyLock::new(|| super::built_in!("karpenter"));

pub fn image_of_family(family: &str) -> Option<&'static Image> {
    FACTS.images.iter().find(|image| family.starts_with(&image.family))
}

pub fn canonical(key: Sym) -> Sym {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, stable)| *stable)
}

/// Adds the labels that the kubelet and the disk drivers put on a node once it runs.
pub fn with_aliases(labels: &Labels) -> Labels {
    let repeated = ALIASES.iter().filter_map(|(alias, key)| Some((*alias, labels.get(*key)?)));
    repeated.chain(labels.iter()).collect()
}

/// Whether Karpenter takes the label from the machine that it picks, so that a NodePool need not state it.
pub fn is_picked_by_karpenter(key: Sym) -> bool {
    is_of_offering(key)
        || [*REGION, *INSTANCE_TYPE, *ARCH, *OS].contains(&key)
        || trait_named_by(key).is_some()
        || is_added_by_provider(key)
}

/// Whether it is one of the picked labels that no list of instance types need have.
pub fn is_added_by_provider(key: Sym) -> bool {
    FACTS.picked_labels.iter().any(|prefix| key.starts_with(prefix))
}

pub fn is_on_every_machine(key: Sym) -> bool {
    const TRAITS: [&str; 6] = ["category", "cpu", "family", "generation", "memory", "size"];
    [*INSTANCE_TYPE, *ARCH, *OS, *ZONE, *CAPACITY_TYPE].contains(&key)
        || trait_named_by(key).is_some_and(|name| TRAITS.contains(&name))
}

/// Whether it depends on where and how a machine is bought.
pub fn is_of_offering(key: Sym) -> bool {
    key == *ZONE || key == *CAPACITY_TYPE || key == *ZONE_ID
}

/// `cpu` for `karpenter.k8s.aws/instance-cpu`, and likewise for the other providers.
pub fn trait_named_by(key: Sym) -> Option<&'static str> {
    let key = key.as_str();
    let on_aws = key
        .strip_prefix("karpenter.k8s.aws/instance-")
        .or_else(|| key.strip_prefix("eks.amazonaws.com/instance-"));
    match on_aws {
        Some(name) => FACTS.aws_traits.iter().any(|it| it == name).then_some(name),
        None => key.strip_prefix("karpenter.azure.com/sku-"),
    }
}

/// The label that holds a trait of an instance type.
pub fn key_of_trait(provider: Provider, name: &str) -> Sym {
    match provider {
        Provider::Azure => format!("karpenter.azure.com/sku-{name}").into(),
        Provider::EksAutoMode => format!("eks.amazonaws.com/instance-{name}").into(),
        Provider::Aws | Provider::Other => format!("karpenter.k8s.aws/instance-{name}").into(),
    }
}

/// What the name of an AWS instance type says, as `m6i.large` does: category m, generation 6.
pub fn traits_in_name(name: &str) -> Vec<(&'static str, &str)> {
    let Some((family, size)) = name.split_once('.') else { return Vec::new() };
    let mut traits = vec![("family", family), ("size", size)];
    let (category, rest) =
        family.split_at(family.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
    if !category.is_empty() && !category.contains('-') {
        let digits = rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len());
        traits.extend([("category", category), ("generation", &rest[..digits])]);
    }
    traits
}
