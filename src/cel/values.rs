//! Kubernetes' libraries for quantities and semantic versions.

use std::any::Any;
use std::cmp::Ordering;

use ::cel::common::types::{CelBool, CelDouble, CelInt, CelString, Kind, Type};
use ::cel::common::value::{StaticVal, Val};
use ::cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};

use crate::model;

/// A quantity, in thousandths. Unlike the model's, it can be negative.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

/// A semantic version without its build metadata, which no comparison reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(semver::Version);

impl From<model::Quantity> for Quantity {
    fn from(amount: model::Quantity) -> Self {
        Self(amount.millis().into())
    }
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
    pub fn parse(text: &str) -> Option<Self> {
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

pub(super) use opaque;

opaque!(Quantity, "kubernetes.Quantity");
opaque!(Version, "kubernetes.Semver");
