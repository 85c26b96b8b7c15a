//! What a scalar without quotes means to kubectl, which follows YAML 1.1.

use std::borrow::Cow;

pub fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// Its JSON form, unless it is a string.
pub fn resolve(text: &str) -> Option<Cow<'static, str>> {
    if is_null(text) {
        return Some("null".into());
    }
    truth(text).map(Cow::from).or_else(|| number(text).map(Cow::from))
}

/// Keys are resolved as values are, and then spelled out: the key `on` becomes "true".
pub fn key(text: &str) -> Box<str> {
    truth(text).unwrap_or(text).into()
}

fn truth(text: &str) -> Option<&'static str> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some("true")
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some("false")
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<String> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let text = text.replace('_', "");
    if let Some(whole) = integer(&text) {
        return Some(whole.to_string());
    }
    // kubectl writes a hash such as 8e12345 without quotes; being no finite number, it stays text.
    let fraction = text.parse::<f64>().ok().filter(|fraction| fraction.is_finite())?;
    // Rust spells 1e+06 as 1000000, which then serves where a whole number is wanted.
    Some(fraction.to_string())
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -size } else { size })
}
