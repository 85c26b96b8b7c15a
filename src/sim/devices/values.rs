//! What Kubernetes adds to CEL for device selectors: the `device` variable, quantities and versions.

use std::any::Any;
use std::cmp::Ordering;
use std::collections::HashMap;

use cel::common::traits::{Container, Indexer, Iterable, Sizer};
use cel::common::types::{CelBool, CelDouble, CelInt, CelMap, CelMapKey, CelString, Kind, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};

use crate::model::{self, Attribute, Device, Sym};

type Entries = HashMap<CelMapKey<'static>, Box<dyn Val>>;

/// In thousandths. Unlike the model's, it can be negative.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Quantity(i128);

/// Without its build metadata, which no comparison reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version(semver::Version);

/// A map by domain, in which a domain that is absent reads as an empty map.
#[derive(Clone, Debug)]
struct Domains(CelMap<'static>);

pub fn device(driver: Sym, device: &Device) -> Box<dyn Val> {
    let attributes = device.attributes.iter().filter_map(|(name, it)| Some((name, attribute(it)?)));
    let capacity = device
        .capacity
        .iter()
        .map(|(name, amount)| (name, Box::new(Quantity(amount.millis().into())) as Box<dyn Val>));
    let mut fields = Entries::new();
    fields.insert("driver".into(), Box::new(CelString::from(driver.as_str())));
    fields.insert("attributes".into(), Box::new(Domains::of(attributes)));
    fields.insert("capacity".into(), Box::new(Domains::of(capacity)));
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

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn quantity: (CelString) -> Result<Quantity>)?;
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (Quantity, Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn add: (Quantity, Quantity) -> Quantity)?;
    add_member_overload!(env, fn sub: (Quantity, Quantity) -> Quantity)?;
    add_member_overload!(env, fn add_int: (Quantity, CelInt) -> Quantity, name = "add")?;
    add_member_overload!(env, fn sub_int: (Quantity, CelInt) -> Quantity, name = "sub")?;
    add_member_overload!(env, fn sign: (Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_integer: (Quantity) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (Quantity) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (Quantity) -> CelDouble)?;

    add_overload!(env, fn version: (CelString) -> Result<Version>, name = "semver")?;
    add_overload!(env, fn is_semver: (CelString) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (Version, Version) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Version, Version) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Version, Version) -> CelBool)?;
    add_member_overload!(env, fn major: (Version) -> CelInt)?;
    add_member_overload!(env, fn minor: (Version) -> CelInt)?;
    add_member_overload!(env, fn patch: (Version) -> CelInt)
}

fn compare_to<T: Ord>(one: &T, other: &T) -> CelInt {
    (one.cmp(other) as i64).into()
}

fn is_greater_than<T: Ord>(one: &T, other: &T) -> CelBool {
    (one.cmp(other) == Ordering::Greater).into()
}

fn is_less_than<T: Ord>(one: &T, other: &T) -> CelBool {
    (one.cmp(other) == Ordering::Less).into()
}

fn quantity(text: &CelString) -> Result<Quantity, ExecutionError> {
    let (sign, digits) = text.inner().strip_prefix('-').map_or((1, text.inner()), |it| (-1, it));
    match digits.parse::<model::Quantity>() {
        Ok(amount) => Ok(Quantity(sign * i128::from(amount.millis()))),
        Err(error) => Err(ExecutionError::function_error("quantity", error)),
    }
}

fn is_quantity(text: &CelString) -> CelBool {
    quantity(text).is_ok().into()
}

fn add(one: &Quantity, other: &Quantity) -> Quantity {
    Quantity(one.0.saturating_add(other.0))
}

fn sub(one: &Quantity, other: &Quantity) -> Quantity {
    Quantity(one.0.saturating_sub(other.0))
}

fn add_int(one: &Quantity, units: &CelInt) -> Quantity {
    add(one, &Quantity(i128::from(*units.inner()) * 1000))
}

fn sub_int(one: &Quantity, units: &CelInt) -> Quantity {
    sub(one, &Quantity(i128::from(*units.inner()) * 1000))
}

fn sign(amount: &Quantity) -> CelInt {
    (amount.0.signum() as i64).into()
}

fn is_integer(amount: &Quantity) -> CelBool {
    as_integer(amount).is_ok().into()
}

fn as_integer(amount: &Quantity) -> Result<CelInt, ExecutionError> {
    match i64::try_from(amount.0 / 1000) {
        Ok(units) if amount.0 % 1000 == 0 => Ok(units.into()),
        _ => Err(ExecutionError::function_error("asInteger", "cannot convert value to integer")),
    }
}

fn as_approximate_float(amount: &Quantity) -> CelDouble {
    (amount.0 as f64 / 1000.0).into()
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let version = semver::Version::parse(text).ok()?;
        Some(Self(semver::Version { build: semver::BuildMetadata::EMPTY, ..version }))
    }
}

fn version(text: &CelString) -> Result<Version, ExecutionError> {
    let invalid = || format!("{:?} is not a semantic version", text.inner());
    Version::parse(text.inner()).ok_or_else(|| ExecutionError::function_error("semver", invalid()))
}

fn is_semver(text: &CelString) -> CelBool {
    Version::parse(text.inner()).is_some().into()
}

fn major(version: &Version) -> CelInt {
    (version.0.major as i64).into()
}

fn minor(version: &Version) -> CelInt {
    (version.0.minor as i64).into()
}

fn patch(version: &Version) -> CelInt {
    (version.0.patch as i64).into()
}

/// Makes a type a CEL value that has `==` and no other operator.
macro_rules! opaque {
    ($type:ty, $name:literal) => {
        impl Val for $type {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                static TYPE: Type = Type::simple_type(Kind::Opaque, $name);
                &TYPE
            }

            fn equals(&self, other: &dyn Val) -> bool {
                other.downcast_ref::<Self>() == Some(self)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn Any> {
                Some(self)
            }
        }

        impl StaticVal for $type {}
    };
}

opaque!(Quantity, "kubernetes.Quantity");
opaque!(Version, "kubernetes.Semver");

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
