//! Keeps credentials in extender URLs and in out-of-tree plugins' arguments out of snapshots and reports.

use serde_json::Value;

use crate::model::scheduler::args::Arguments;

const WITHHELD: &str = "(withheld)";

/// Parts of the names under which plugins take credentials.
const SECRET_NAMES: [&str; 12] = [
    "auth",
    "cert",
    "credential",
    "dsn",
    "header",
    "kubeconfig",
    "pass",
    "private",
    "pwd",
    "secret",
    "token",
    "user",
];

/// Without user, password, query and fragment.
pub fn url(url: &str) -> String {
    let scheme = url.find("://").filter(|end| url[..*end].chars().all(char::is_alphanumeric));
    let (scheme, rest) = url.split_at(scheme.map_or(0, |end| end + 3));
    let (address, tail) = rest.split_at(rest.find(['?', '#', ';']).unwrap_or(rest.len()));
    let address = address.rsplit('@').next().unwrap_or_default();
    // With an `@` still to come, that mark may have been inside a password.
    let port = address.split('/').next().and_then(|host| host.rsplit_once(':'));
    let is_whole =
        address.contains('/') && port.is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    if tail.contains('@') && !is_whole {
        return format!("{scheme}{WITHHELD}");
    }
    format!("{scheme}{address}")
}

/// Nothing says what an out-of-tree plugin's arguments mean, so only short, plain values under harmless names stay.
pub fn arguments(arguments: &mut Arguments) {
    // A list of name and value pairs, as for headers or an environment.
    let is_pair = arguments.contains_key("name") && arguments.contains_key("value");
    for (name, value) in arguments {
        let name = name.to_lowercase();
        let is_label_key = value
            .as_str()
            .is_some_and(|key| key.split_once('/').is_some_and(|(prefix, _)| prefix.contains('.')));
        let is_secret = SECRET_NAMES.iter().any(|part| name.contains(part))
            || name.contains("key") && !is_label_key
            || is_pair && name == "value";
        if is_secret && !value.is_boolean() { *value = WITHHELD.into() } else { nested(value) }
    }
}

fn nested(value: &mut Value) {
    match value {
        Value::Object(fields) => arguments(fields),
        Value::Array(items) => items.iter_mut().for_each(nested),
        Value::String(text) => {
            let cleaned = url(text);
            let is_plain = cleaned.len() <= 120 && !cleaned.contains(['\n', ' ', '=']);
            *text = if is_plain { cleaned } else { WITHHELD.to_owned() };
        }
        _ => {}
    }
}
