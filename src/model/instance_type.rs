//! The machines that a cloud sells. No cluster stores this list, so it is given, or learnt in part from nodes.

use super::{Labels, Quantity, Resources, Sym};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalogue {
    pub types: Vec<InstanceType>,
    /// Worked out from the cloud's description of its hardware, which does not give every label.
    pub lacks_some_labels: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstanceType {
    pub name: Sym,
    pub labels: Labels,
    pub capacity: Resources,
    /// Before DaemonSets. Empty where it follows from the capacity and the NodeClass.
    pub allocatable: Resources,
    pub offerings: Vec<Offering>,
}

/// One way to buy a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offering {
    /// In a catalogue, absent stands for every zone.
    pub zone: Option<Sym>,
    pub zone_id: Option<Sym>,
    pub capacity_type: Option<Sym>,
    /// In millionths. Zero where no price is known.
    pub price: u64,
    pub out_of_stock: bool,
}

impl Offering {
    /// In every zone, at no known price.
    pub fn everywhere(capacity_types: impl IntoIterator<Item = Sym>) -> Vec<Self> {
        let offering = |name| Self { capacity_type: Some(name), ..Self::default() };
        capacity_types.into_iter().map(offering).collect()
    }
}

/// Karpenter expects the hypervisor to keep 7.5% of the MiB that a machine is sold with.
pub fn usable_memory(mebibytes: i64) -> Quantity {
    let sold = mebibytes.clamp(0, 1 << 32);
    Quantity::from_units((sold - (sold * 75 + 999) / 1000) << 20)
}
