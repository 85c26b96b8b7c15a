//! `--instance-types`: a list of instance types, or the output of `aws ec2 describe-instance-types`.

use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;

use super::Error;
use crate::format::{self, Malformed};
use crate::model::node_labels::{ARCH, INSTANCE_TYPE, key_of_trait, traits_in_name};
use crate::model::well_known::{CPU, MEMORY, PODS};
use crate::model::{
    Catalogue, InstanceType, Labels, Offering, Provider, Quantity, Resources, Sym, usable_memory,
};

#[derive(Deserialize)]
struct File {
    #[serde(rename = "instanceTypes")]
    listed: Option<Vec<Listed>>,
    #[serde(rename = "InstanceTypes")]
    described: Option<Vec<Described>>,
    #[serde(rename = "NextToken")]
    next_page: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    name: Sym,
    #[serde(default)]
    labels: Labels,
    capacity: Resources,
    #[serde(default)]
    allocatable: Resources,
    offerings: Option<Vec<ListedOffering>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ListedOffering {
    zone: Option<Sym>,
    zone_id: Option<Sym>,
    capacity_type: Sym,
    #[serde(default)]
    price: f64,
    available: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    instance_type: Sym,
    processor_info: Processor,
    v_cpu_info: Cpus,
    memory_info: Memory,
    network_info: Network,
    supported_usage_classes: Vec<Sym>,
    hypervisor: Option<String>,
    gpu_info: Option<Gpus>,
    instance_storage_info: Option<LocalDisks>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Processor {
    supported_architectures: Vec<String>,
    manufacturer: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Cpus {
    default_v_cpus: u32,
}

#[derive(Deserialize)]
struct Memory {
    #[serde(rename = "SizeInMiB")]
    mebibytes: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Network {
    maximum_network_interfaces: Option<u16>,
    #[serde(default)]
    network_cards: Vec<NetworkCard>,
    #[serde(default)]
    default_network_card_index: usize,
    ipv4_addresses_per_interface: u16,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NetworkCard {
    maximum_network_interfaces: u16,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Gpus {
    gpus: Vec<Gpu>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Gpu {
    name: String,
    manufacturer: String,
    count: u32,
    memory_info: Option<Memory>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LocalDisks {
    #[serde(rename = "TotalSizeInGB")]
    gigabytes: u32,
    nvme_support: Option<String>,
}

pub fn read_catalogue(path: &Path) -> Result<Catalogue, Error> {
    let read = format::read_text(path).map_err(|error| Malformed::new(error.to_string()));
    let catalogue = read
        .and_then(|text| format::parse::<File>(&text)?.into_catalogue().map_err(Malformed::new));
    catalogue.map_err(|problem| Error::malformed(&path.display().to_string(), problem))
}

impl File {
    fn into_catalogue(self) -> Result<Catalogue, String> {
        if self.next_page.is_some() {
            return Err(
                "NextToken: this is one page of a longer list; ask for it without --max-items"
                    .into(),
            );
        }
        let lacks_some_labels = self.described.is_some();
        let mut types = Vec::new();
        for (index, listed) in self.listed.into_iter().flatten().enumerate() {
            types.push(
                listed.into_type().map_err(|cause| format!("instanceTypes[{index}].{cause}"))?,
            );
        }
        for (index, described) in self.described.into_iter().flatten().enumerate() {
            types.extend(
                described.into_type().map_err(|cause| format!("InstanceTypes[{index}].{cause}"))?,
            );
        }
        if let Some(name) = types.iter().map(|it| it.name).duplicates().next() {
            return Err(format!("the instance type {name} is listed twice"));
        }
        if types.is_empty() {
            return Err("it lists nothing under instanceTypes, or under InstanceTypes as `aws ec2 describe-instance-types` does".into());
        }
        Ok(Catalogue { types, lacks_some_labels })
    }
}

impl Listed {
    fn into_type(self) -> Result<InstanceType, String> {
        for (field, amounts) in [("capacity", &self.capacity), ("allocatable", &self.allocatable)] {
            let is_given = field == "capacity" || !amounts.is_empty();
            if let Some(lacking) =
                [*CPU, *MEMORY, *PODS].into_iter().find(|it| is_given && !amounts.has(*it))
            {
                return Err(format!("{field}: it has no {lacking}"));
            }
        }
        let offering = |listed: ListedOffering| Offering {
            zone: listed.zone,
            zone_id: listed.zone_id,
            capacity_type: Some(listed.capacity_type),
            price: (listed.price * 1e6).round() as u64,
            out_of_stock: listed.available == Some(false),
        };
        let offerings = match self.offerings {
            Some(offerings) => offerings.into_iter().map(offering).collect(),
            None => Offering::everywhere(["spot".into(), "on-demand".into()]),
        };
        let labels = self.labels.with(*INSTANCE_TYPE, Some(self.name));
        Ok(InstanceType {
            name: self.name,
            labels,
            capacity: self.capacity,
            allocatable: self.allocatable,
            offerings,
        })
    }
}

impl Described {
    /// Nothing for a machine that runs no Kubernetes node, such as a Mac.
    fn into_type(self) -> Result<Option<InstanceType>, String> {
        let runs =
            |name: &str| self.processor_info.supported_architectures.iter().any(|it| it == name);
        let arch = match (runs("x86_64"), runs("arm64")) {
            (true, _) => "amd64",
            (_, true) => "arm64",
            _ => return Ok(None),
        };
        let network = &self.network_info;
        let of_card = network.network_cards.get(network.default_network_card_index);
        let interfaces = of_card
            .map(|card| card.maximum_network_interfaces)
            .or(network.maximum_network_interfaces);
        let interfaces = interfaces.ok_or("NetworkInfo: it has no MaximumNetworkInterfaces")?;
        let pods = i64::from(interfaces)
            * (i64::from(network.ipv4_addresses_per_interface) - 1).max(0)
            + 2;
        // Graviton keeps 64 MiB for itself.
        let mebibytes =
            i64::from(self.memory_info.mebibytes) - if arch == "arm64" { 64 } else { 0 };
        let mut capacity = vec![
            (*CPU, Quantity::from_units(self.v_cpu_info.default_v_cpus.into())),
            (*MEMORY, usable_memory(mebibytes)),
            (*PODS, Quantity::from_units(pods)),
        ];
        if let Some(gpu) = self.gpu() {
            let resource = match gpu.manufacturer.to_lowercase().as_str() {
                "habana" => "habana.ai/gaudi".to_owned(),
                maker => format!("{maker}.com/gpu"),
            };
            capacity.push((resource.into(), Quantity::from_units(gpu.count.into())));
        }
        let word = |text: String| Sym::from(text.to_lowercase().replace(' ', "-"));
        let traits = self
            .traits()
            .into_iter()
            .map(|(name, it)| (key_of_trait(Provider::Aws, name), word(it)));
        let sold_as =
            self.supported_usage_classes.iter().filter(|it| **it == "spot" || **it == "on-demand");
        Ok(Some(InstanceType {
            name: self.instance_type,
            labels: traits
                .chain([(*INSTANCE_TYPE, self.instance_type), (*ARCH, arch.into())])
                .collect(),
            capacity: capacity.into_iter().collect(),
            allocatable: Resources::default(),
            offerings: Offering::everywhere(sold_as.copied().sorted().rev()),
        }))
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.gpu_info.as_ref()?.gpus.first()
    }

    fn traits(&self) -> Vec<(&'static str, String)> {
        let is_nvme = |disks: &&LocalDisks| disks.nvme_support.as_deref() != Some("unsupported");
        let gpu = self.gpu();
        let described = [
            ("cpu", Some(self.v_cpu_info.default_v_cpus.to_string())),
            ("memory", Some(self.memory_info.mebibytes.to_string())),
            ("cpu-manufacturer", self.processor_info.manufacturer.clone()),
            ("hypervisor", self.hypervisor.clone()),
            (
                "local-nvme",
                self.instance_storage_info
                    .as_ref()
                    .filter(is_nvme)
                    .map(|it| it.gigabytes.to_string()),
            ),
            ("gpu-name", gpu.map(|gpu| gpu.name.clone())),
            ("gpu-manufacturer", gpu.map(|gpu| gpu.manufacturer.clone())),
            ("gpu-count", gpu.map(|gpu| gpu.count.to_string())),
            (
                "gpu-memory",
                gpu.and_then(|gpu| gpu.memory_info.as_ref()).map(|it| it.mebibytes.to_string()),
            ),
        ];
        let in_name =
            traits_in_name(&self.instance_type).into_iter().map(|(name, it)| (name, it.to_owned()));
        in_name
            .chain(described.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .collect()
    }
}
