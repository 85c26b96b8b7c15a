//! Kubernetes' libraries for regular expressions, URLs, the formats of names, and JSON Patch's keys.

use std::any::Any;
use std::collections::HashMap;

use ::cel::common::types::{
    CelBool, CelInt, CelList, CelMap, CelMapKey, CelOptional, CelString, Kind, Type,
};
use ::cel::common::value::{CowVal, StaticVal, Val};
use ::cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::values::opaque;

/// An absolute URL, or an absolute path.
#[derive(Clone, Debug, PartialEq)]
struct Url(http::Uri);

/// A position in [`FORMATS`].
#[derive(Clone, Debug, PartialEq)]
struct Format(usize);

const DNS_LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

/// Each format's name, its greatest length, and the parts of its pattern.
const FORMATS: [(&str, usize, &[&str]); 9] = [
    ("dns1123Label", 63, &[DNS_LABEL]),
    ("dns1123Subdomain", 253, &[DNS_LABEL, r"(\.", DNS_LABEL, ")*"]),
    ("dns1035Label", 63, &["[a-z]([-a-z0-9]*[a-z0-9])?"]),
    ("dns1123LabelPrefix", 63, &["[a-z0-9][-a-z0-9]*"]),
    ("dns1123SubdomainPrefix", 253, &["(", DNS_LABEL, r"\.)*[a-z0-9][-a-z0-9]*"]),
    ("dns1035LabelPrefix", 63, &["[a-z][-a-z0-9]*"]),
    ("qualifiedName", 317, &["(", DNS_LABEL, r"(\.", DNS_LABEL, ")*/)?", NAME]),
    ("labelValue", 63, &["(", NAME, ")?"]),
    ("uuid", 36, &["(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"]),
];

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_member_overload!(env, fn find: (CelString, CelString) -> Result<CelString>)?;
    add_member_overload!(env, fn find_all: (CelString, CelString) -> Result<CelList>)?;
    add_member_overload!(env, fn find_some: (CelString, CelString, CelInt) -> Result<CelList>, name = "findAll")?;
    add_overload!(env, fn escape_key: (CelString) -> CelString, name = "jsonpatch.escapeKey")?;

    add_overload!(env, fn url: (CelString) -> Result<Url>)?;
    add_overload!(env, fn is_url: (CelString) -> CelBool, name = "isURL")?;
    add_member_overload!(env, fn get_scheme: (Url) -> CelString)?;
    add_member_overload!(env, fn get_host: (Url) -> CelString)?;
    add_member_overload!(env, fn get_hostname: (Url) -> CelString)?;
    add_member_overload!(env, fn get_port: (Url) -> CelString)?;
    add_member_overload!(env, fn get_escaped_path: (Url) -> CelString)?;
    add_member_overload!(env, fn get_query: (Url) -> CelMap)?;

    for (position, (name, ..)) in FORMATS.iter().enumerate() {
        let name = format!("format.{name}");
        env.add_overload_with(&name, &name, vec![], move |_| Ok(CowVal::owned(Format(position))))?;
    }
    add_overload!(env, fn format_named: (CelString) -> Result<CelOptional>, name = "format.named")?;
    add_member_overload!(env, fn validate: (Format, CelString) -> Result<CelOptional>)
}

fn text(text: &str) -> CelString<'static> {
    text.to_owned().into()
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> CelList<'static> {
    items.map(|item| Box::new(text(item)) as Box<dyn Val>).collect_vec().into()
}

fn pattern(source: &str) -> Result<Regex, ExecutionError> {
    Regex::new(source).map_err(|_| ExecutionError::function_error("find", "illegal regex"))
}

fn find(haystack: &CelString, source: &CelString) -> Result<CelString<'static>, ExecutionError> {
    Ok(text(pattern(source)?.find(haystack).map_or("", |found| found.as_str())))
}

fn find_all(haystack: &CelString, source: &CelString) -> Result<CelList<'static>, ExecutionError> {
    find_some(haystack, source, &CelInt::from(-1))
}

/// A negative limit is none.
fn find_some(
    haystack: &CelString,
    source: &CelString,
    limit: &CelInt,
) -> Result<CelList<'static>, ExecutionError> {
    let (pattern, limit) =
        (pattern(source)?, usize::try_from(*limit.inner()).unwrap_or(usize::MAX));
    Ok(list(pattern.find_iter(haystack).take(limit).map(|found| found.as_str())))
}

fn escape_key(key: &CelString) -> CelString<'static> {
    key.inner().replace('~', "~0").replace('/', "~1").into()
}

fn url(written: &CelString) -> Result<Url, ExecutionError> {
    let is_absolute = |uri: &http::Uri| uri.scheme().is_some() || written.starts_with('/');
    let parsed = written.inner().parse().ok().filter(is_absolute);
    parsed.map(Url).ok_or_else(|| ExecutionError::function_error("url", "it is no URL"))
}

fn is_url(written: &CelString) -> CelBool {
    url(written).is_ok().into()
}

fn get_scheme(url: &Url) -> CelString<'static> {
    text(url.0.scheme_str().unwrap_or_default())
}

fn get_host(url: &Url) -> CelString<'static> {
    let authority = url.0.authority().map_or("", |it| it.as_str());
    text(authority.rsplit('@').next().unwrap_or_default())
}

fn get_hostname(url: &Url) -> CelString<'static> {
    text(url.0.host().unwrap_or_default().trim_matches(['[', ']']))
}

fn get_port(url: &Url) -> CelString<'static> {
    url.0.port_u16().map(|port| port.to_string()).unwrap_or_default().into()
}

fn get_escaped_path(url: &Url) -> CelString<'static> {
    text(url.0.path())
}

fn get_query(url: &Url) -> CelMap<'static> {
    let decode =
        |part: &str| percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy().into_owned();
    let pairs = url.0.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
    let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let mut query = HashMap::<CelMapKey<'static>, Box<dyn Val>>::new();
    for (key, values) in pairs.map(|(key, value)| (decode(key), decode(value))).into_group_map() {
        query.insert(key.into(), Box::new(list(values.iter().map(String::as_str))));
    }
    query.into()
}

/// Kubernetes has a few more formats, for which the answer is unknown.
fn format_named(name: &CelString) -> Result<CelOptional<'static>, ExecutionError> {
    match FORMATS.iter().position(|format| format.0 == name.inner()) {
        Some(position) => Ok(CelOptional::of(Box::new(Format(position)))),
        None => Err(ExecutionError::UndeclaredReference("that format".to_owned().into())),
    }
}

/// Nothing if the value has the format, and else a list of complaints.
fn validate(format: &Format, value: &CelString) -> Result<CelOptional<'static>, ExecutionError> {
    let (name, longest, parts) = FORMATS[format.0];
    if value.len() <= longest && pattern(&format!("^(?:{})$", parts.concat()))?.is_match(value) {
        return Ok(CelOptional::none());
    }
    let complaint = format!("it is not a valid {name}");
    Ok(CelOptional::of(Box::new(list([complaint.as_str()].into_iter()))))
}

opaque!(Url, "kubernetes.URL");
opaque!(Format, "kubernetes.NamedFormat");
