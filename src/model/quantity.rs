//! Kubernetes quantities, held exactly.

use std::borrow::Cow;
use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A quantity in thousandths, the precision to which the API server rounds up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Quantity(i128);

/// The API server caps quantities at 2^63 - 1 units.
const LARGEST: i128 = i64::MAX as i128 * 1000;
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 6] = ["k", "M", "G", "T", "P", "E"];

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a quantity; write a number such as 2, 500m or 16Gi")]
pub struct BadQuantity(String);

impl Quantity {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis as i128)
    }

    pub const fn from_units(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub fn millis(self) -> i64 {
        self.0.min(i64::MAX.into()) as i64
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        match i64::try_from(self.0 + 999) {
            Ok(millis) => millis / 1000,
            Err(_) => ((self.0 + 999) / 1000).min(i64::MAX.into()) as i64,
        }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).min(LARGEST))
    }
}

impl FromStr for Quantity {
    type Err = BadQuantity;

    fn from_str(text: &str) -> Result<Self, BadQuantity> {
        parse(text.trim()).map(Self).ok_or_else(|| BadQuantity(text.chars().take(40).collect()))
    }
}

/// Negative numbers are refused: no field that schedrift reads may hold one.
fn parse(text: &str) -> Option<i128> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (power_of_two, power_of_ten) = scale(suffix)?;
    let mut exponent = power_of_ten + 3 - fraction.len() as i64;
    let (mut digits, mut inexact) = (0i128, false);
    // Enough digits for the largest quantity, and few enough that a binary suffix cannot overflow.
    let most = 10i128.pow(if power_of_two == 0 { 30 } else { 19 });
    for digit in whole.bytes().chain(fraction.bytes()) {
        if digits < most {
            digits = digits * 10 + i128::from(digit - b'0');
        } else {
            exponent += 1;
            inexact |= digit != b'0';
        }
    }
    let scaled = (digits + i128::from(inexact)) << power_of_two;
    let factor = 10i128.saturating_pow(exponent.unsigned_abs().min(39) as u32);
    let millis = if exponent >= 0 {
        scaled.saturating_mul(factor)
    } else {
        scaled / factor + i128::from(scaled % factor != 0)
    };
    Some(millis.min(LARGEST))
}

fn scale(suffix: &str) -> Option<(u32, i64)> {
    let position = |names: [&str; 6]| {
        names.iter().position(|name| *name == suffix).map(|index| index as u32 + 1)
    };
    match suffix {
        "" => Some((0, 0)),
        "m" => Some((0, -3)),
        "u" => Some((0, -6)),
        "n" => Some((0, -9)),
        _ => (position(BINARY).map(|step| (step * 10, 0)))
            .or_else(|| position(DECIMAL).map(|step| (0, i64::from(step) * 3)))
            .or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))),
    }
}

/// The shortest exact spelling, so that equal quantities print alike.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 % 1000 != 0 {
            return f.pad(&format!("{}m", self.0));
        }
        let reduce = |base: i64, names: [&'static str; 6]| {
            let (mut number, mut suffix) = (self.units(), "");
            for name in names {
                if number == 0 || number % base != 0 {
                    break;
                }
                (number, suffix) = (number / base, name);
            }
            (number, suffix)
        };
        let (number, suffix) = reduce(1024, BINARY).min(reduce(1000, DECIMAL));
        f.pad(&format!("{number}{suffix}"))
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrNumber;

        impl de::Visitor<'_> for TextOrNumber {
            type Value = Quantity;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a quantity such as 2, 500m or 16Gi")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
                // The text is not repeated: a slip of indentation can put a password here.
                let is_negative = || text.strip_prefix('-').and_then(parse).is_some();
                text.parse().map_err(|_| {
                    let expected: &dyn de::Expected =
                        if is_negative() { &"a quantity of 0 or more" } else { &self };
                    E::invalid_value(de::Unexpected::Other("text"), expected)
                })
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }
        }

        deserializer.deserialize_any(TextOrNumber)
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": ["string", "number"]})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_print_alike() {
        let cases = [
            ("0.5", "500m"),
            ("2000m", "2"),
            ("1.5Gi", "1536Mi"),
            ("129e6", "129M"),
            ("1048576", "1Mi"),
            ("0.0001", "1m"),
            ("+.25", "250m"),
            ("1E", "1E"),
            (".1014Ei", "116906240567134283367m"),
            ("116906240567134283367m", "116906240567134283367m"),
            ("1e-99999", "1m"),
            ("9e99999", "9223372036854775807"),
        ];
        for (written, canonical) in cases {
            assert_eq!(written.parse::<Quantity>().unwrap().to_string(), canonical, "{written}");
        }
    }

    #[test]
    fn what_the_api_server_refuses_is_refused() {
        for text in ["", "8 cores", "1GB", "1gi", "1K", "1.2.3", "Mi", "-1", "1e", "1e1.5"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }
}
