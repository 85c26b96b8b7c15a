//! Label selectors as kubectl's `-l` takes them.

use std::str::FromStr;

use super::{Operator, Requirement, Selector};
use crate::model::Sym;

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_brackets = false;
        let parts = text.split(|character| {
            in_brackets = (in_brackets || character == '(') && character != ')';
            character == ',' && !in_brackets
        });
        let complain = |part: &str| {
            format!(
                "{part:?} is not a label test; write one such as app=web, tier!=db, \
                 'zone in (a,b)', gpu or '!gpu'"
            )
        };
        parts.map(|part| requirement(part.trim()).ok_or_else(|| complain(part.trim()))).collect()
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    if let Some(key) = text.strip_prefix('!') {
        return test(key.trim_start(), Operator::DoesNotExist, []);
    }
    let (key, rest) = text.split_at(text.find(|c| !is_name(c) && c != '/').unwrap_or(text.len()));
    let rest = rest.trim_start();
    if rest.is_empty() {
        return test(key, Operator::Exists, []);
    }
    for (word, operator) in [("in", Operator::In), ("notin", Operator::NotIn)] {
        if let Some(list) = rest.strip_prefix(word) {
            let list = list.trim_start().strip_prefix('(')?.strip_suffix(')')?;
            return test(key, operator, list.split(','));
        }
    }
    let signs = [
        ("==", Operator::In),
        ("=", Operator::In),
        ("!=", Operator::NotIn),
        (">", Operator::Gt),
        ("<", Operator::Lt),
    ];
    let (value, operator) = signs
        .into_iter()
        .find_map(|(sign, operator)| Some((rest.strip_prefix(sign)?, operator)))?;
    if matches!(operator, Operator::Gt | Operator::Lt) {
        value.trim().parse::<i64>().ok()?;
    }
    test(key, operator, [value])
}

fn test<'a>(
    key: &str,
    operator: Operator,
    values: impl IntoIterator<Item = &'a str>,
) -> Option<Requirement> {
    let is_value = |text: &str| {
        text.chars().all(is_name) && text.trim_matches(['-', '_', '.']).len() == text.len()
    };
    if !key.splitn(2, '/').all(|part| !part.is_empty() && is_value(part)) {
        return None;
    }
    let values = values.into_iter().map(str::trim).map(|v| is_value(v).then(|| Sym::new(v)));
    Some(Requirement { key: key.into(), operator, values: values.collect::<Option<_>>()? })
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_kubectl_takes_is_read() {
        let cases = [
            ("", ""),
            ("b==2, a = 1", "a=1,b=2"),
            ("example.com/tier!=db", "example.com/tier!=db"),
            ("zone in (b, a),x notin(c,d)", "x notin (c,d),zone in (a,b)"),
            ("gpu,! spot", "gpu,!spot"),
            ("cores>4,role=", "cores>4,role="),
            ("in in (in)", "in=in"),
        ];
        for (written, canonical) in cases {
            assert_eq!(written.parse::<Selector>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn what_kubectl_refuses_is_refused() {
        let cases =
            ["=a", "a=b,", "a b", "a in b", "a in (b", "a=b=c", "!a=b", "a>x", "a/b/c", "é"];
        for text in cases {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
