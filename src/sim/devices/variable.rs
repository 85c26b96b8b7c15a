//! The variable `device`, which is all that a selector can read.

use std::collections::HashMap;

use ::cel::ExecutionError;
use ::cel::common::traits::{Container, Indexer, Iterable, Sizer};
use ::cel::common::types::{CelBool, CelInt, CelMap, CelMapKey, CelString, Type};
use ::cel::common::value::{CowVal, Val};

use crate::cel::{Quantity, Version};
use crate::model::{Attribute, Device, Sym};

type Entries = HashMap<CelMapKey<'static>, Box<dyn Val>>;

/// A map by domain, in which a domain that is absent reads as an empty map.
#[derive(Clone, Debug)]
struct Domains(CelMap<'static>);

/// Its maps take longer to make than a selector to run, so it has only those that `selector` names.
pub fn device(driver: Sym, device: &Device, selector: &str) -> Box<dyn Val> {
    let attributes = device.attributes.iter().filter_map(|(name, it)| Some((name, attribute(it)?)));
    let capacity = device
        .capacity
        .iter()
        .map(|(name, amount)| (name, Box::new(Quantity::from(amount)) as Box<dyn Val>));
    let mut fields = Entries::new();
    fields.insert("driver".into(), Box::new(CelString::from(driver.as_str())));
    if selector.contains("attributes") {
        fields.insert("attributes".into(), Box::new(Domains::of(attributes)));
    }
    if selector.contains("capacity") {
        fields.insert("capacity".into(), Box::new(Domains::of(capacity)));
    }
    fields.insert("allowMultipleAllocations".into(), Box::new(CelBool::from(device.shareable)));
    Box::new(CelMap::from(fields))
}

fn attribute(value: Attribute) -> Option<Box<dyn Val>> {
    Some(match value {
        Attribute::Int(number) => Box::new(CelInt::from(number)),
        Attribute::Bool(flag) => Box::new(CelBool::from(flag)),
        Attribute::String(text) => Box::new(CelString::from(text.as_str())),
        Attribute::Version(text) => Box::new(Version::parse(&text)?),
        Attribute::Unknown => return None,
    })
}

impl Domains {
    fn of(values: impl Iterator<Item = (Sym, Box<dyn Val>)>) -> Self {
        let mut domains = HashMap::<&'static str, Entries>::new();
        for (name, value) in values {
            let (domain, name) = name.as_str().split_once('/').unwrap_or_default();
            domains.entry(domain).or_default().insert(name.into(), value);
        }
        let mut entries = Entries::new();
        for (domain, names) in domains {
            entries.insert(domain.into(), Box::new(CelMap::from(names)));
        }
        Self(entries.into())
    }
}

impl Val for Domains {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        CelMap::cel_type()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(&self.0)
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        Some(&self.0)
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(&self.0)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }
}

impl Indexer for Domains {
    fn get<'b, 'v>(&'b self, domain: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        match Indexer::get(&self.0, domain) {
            Err(ExecutionError::NoSuchKey(_)) => Ok(CowVal::owned(CelMap::default())),
            found => found,
        }
    }

    fn steal<'v>(self: Box<Self>, domain: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        Indexer::get(&*self, domain).map(CowVal::into_owned)
    }
}
