//! One entry of a plan's `resource_changes`.

use serde_json::Value;

use super::sensitive::{self, MASK, Secret, is_mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Nothing happens to it, though it may be moved, imported or forgotten.
    Keep,
    Create,
    Update,
    Delete,
    /// The old one goes first.
    ReplaceWithGap,
    Replace,
}

#[derive(Clone)]
pub struct Resource<'a> {
    pub address: &'a str,
    pub kind: &'a str,
    pub action: Action,
    /// It may well have no nodes left, as the deposed half of an earlier replacement.
    pub is_leftover: bool,
    /// What is sensitive is a mask, here and in `after`.
    pub before: Value,
    /// What is unknown until apply has the value that it had before.
    pub after: Value,
    /// The attributes that are unknown until apply, such as `node_config.labels.team`.
    pub unknown: Vec<String>,
    /// The attributes that are marked sensitive on either side, in the same form.
    pub sensitive: Vec<String>,
    /// `before` and `after` without their masks.
    pub clear: Secret<[Value; 2]>,
}

/// A resource or data source whose values are known, with its type.
pub type Known<'a> = (&'a str, &'a Value);

impl<'a> Resource<'a> {
    /// None for what changes nothing that exists: a data source, or an ephemeral resource.
    pub fn of(entry: &'a Value) -> Result<Option<Self>, &'static str> {
        if entry["mode"] == "data" || entry["mode"] == "ephemeral" {
            return Ok(None);
        }
        let change = &entry["change"];
        let actions: Vec<_> = list(&change["actions"]).iter().filter_map(Value::as_str).collect();
        let action = match actions[..] {
            ["no-op" | "read" | "forget"] => Action::Keep,
            ["create"] | ["create", "forget"] | ["forget", "create"] => Action::Create,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["delete", "create"] => Action::ReplaceWithGap,
            ["create", "delete"] => Action::Replace,
            _ => return Err("its actions are not understood"),
        };
        let (mut before, mut after) = match action {
            Action::Keep => (change["before"].clone(), change["before"].clone()),
            Action::Create => (Value::Null, change["after"].clone()),
            Action::Delete => (change["before"].clone(), Value::Null),
            _ => (change["before"].clone(), change["after"].clone()),
        };
        let (mut unknown, mut sensitive) = (Vec::new(), Vec::new());
        if !matches!(action, Action::Keep | Action::Delete) {
            keep_unknown(&mut after, &change["after_unknown"], &before);
            marked(&change["after_unknown"], "", &mut unknown);
        }
        let marks = sensitive::either(&change["before_sensitive"], &change["after_sensitive"]);
        marked(&marks, "", &mut sensitive);
        let clear = Secret::new([before.clone(), after.clone()]);
        sensitive::mask(&marks, Some(&mut before), Some(&mut after));
        for path in &mut unknown {
            // The rest of the path may be a key of a sensitive map.
            if let Some(outer) = sensitive.iter().find(|outer| lies_within(path, outer)) {
                path.clone_from(outer);
            }
        }
        Ok(Some(Self {
            address: entry["address"].as_str().ok_or("it has no address")?,
            kind: entry["type"].as_str().ok_or("it has no type")?,
            action,
            is_leftover: !entry["deposed"].is_null(),
            before,
            after,
            unknown,
            sensitive,
            clear,
        }))
    }

    /// One that is in no plan, from its values before and after. Either may be null.
    pub fn between(address: &'a str, kind: &'a str, before: Value, after: Value) -> Self {
        let action = match (&before, &after) {
            _ if before == after => Action::Keep,
            (Value::Null, _) => Action::Create,
            (_, Value::Null) => Action::Delete,
            _ => Action::Update,
        };
        let clear = Secret::new([before.clone(), after.clone()]);
        let (unknown, sensitive) = Default::default();
        Self { address, kind, action, is_leftover: false, before, after, unknown, sensitive, clear }
    }

    /// This resource as the successor of another, or of itself.
    pub fn since(&self, former: &Self) -> Self {
        let clear = [former.clear.expose()[0].clone(), self.clear.expose()[1].clone()];
        Self {
            action: if former.address == self.address { self.action } else { Action::Replace },
            before: former.before.clone(),
            sensitive: [&former.sensitive[..], &self.sensitive].concat(),
            clear: Secret::new(clear),
            ..self.clone()
        }
    }

    /// Gives an attribute these values before and after, where there is one.
    pub fn set(&mut self, attribute: &str, values: [Option<Value>; 2]) {
        let mut clear = self.clear.expose().clone();
        let sides = [&mut self.before, &mut self.after].into_iter().zip(&mut clear);
        for ((masked, clear), value) in sides.zip(values) {
            if let Some(value) = value.filter(|_| masked.is_object()) {
                (masked[attribute], clear[attribute]) = (value.clone(), value);
            }
        }
        self.clear = Secret::new(clear);
    }

    /// The same resource with other values, which `part` makes of each side's.
    pub fn reshaped(&self, part: &dyn Fn(&Value) -> Value) -> Self {
        let clear = Secret::new(self.clear.expose().each_ref().map(part));
        Self { before: part(&self.before), after: part(&self.after), clear, ..self.clone() }
    }

    /// The same resource with the values that `part` finds in its `block`.
    pub fn within(&self, block: &str, part: &dyn Fn(&Value) -> Value) -> Self {
        let inside = |paths: &[String]| {
            let strip = |path: &String| match path.strip_prefix(block)? {
                "" => Some(String::new()),
                rest => rest.strip_prefix('.').map(str::to_owned),
            };
            paths.iter().filter_map(strip).collect()
        };
        let (unknown, sensitive) = (inside(&self.unknown), inside(&self.sensitive));
        Self { unknown, sensitive, ..self.reshaped(part) }
    }

    /// Takes an attribute out of the values after.
    pub fn unset(&mut self, attribute: &str) {
        let [before, mut after] = self.clear.expose().clone();
        for values in [&mut after, &mut self.after].into_iter().filter_map(Value::as_object_mut) {
            values.remove(attribute);
        }
        self.clear = Secret::new([before, after]);
    }

    /// The values that say what it is: those before, unless it is new.
    pub fn values(&self) -> &Value {
        if self.before.is_null() { &self.after } else { &self.before }
    }

    /// The same without masks, to tell which cluster it belongs to.
    pub fn identity(&self) -> Secret<&Value> {
        let [before, after] = self.clear.expose();
        Secret::new(if before.is_null() { after } else { before })
    }

    pub fn is_unchanged(&self) -> bool {
        let [before, after] = self.clear.expose();
        before == after
    }

    pub fn is_replaced(&self) -> bool {
        matches!(self.action, Action::Replace | Action::ReplaceWithGap)
    }

    pub fn is_unknown(&self, attribute: &str) -> bool {
        self.unknown.iter().any(|path| overlaps(path, attribute))
    }

    pub fn is_sensitive(&self, attribute: &str) -> bool {
        self.sensitive.iter().any(|path| overlaps(path, attribute))
    }

    pub fn changes(&self, attribute: &str) -> bool {
        let [before, after] = self.clear.expose().each_ref().map(|side| at(side, attribute));
        before != after && !(is_unset(before) && is_unset(after))
    }

    /// An attribute that may be printed.
    pub fn shown(&self, attribute: &str, text: &str) -> String {
        if self.is_sensitive(attribute) { MASK.to_owned() } else { text.to_owned() }
    }
}

/// The value at a dotted path. A block is a list of one, and is stepped into.
pub fn at<'v>(values: &'v Value, attribute: &str) -> &'v Value {
    attribute.split('.').fold(values, |value, key| match value {
        Value::Array(_) => &value[0][key],
        _ => &value[key],
    })
}

/// None if it is masked or unset, which providers write as null or as empty.
pub fn text<'v>(values: &'v Value, attribute: &str) -> Option<&'v str> {
    unmasked(at(values, attribute)).filter(|text| !text.is_empty())
}

pub fn number(values: &Value, attribute: &str) -> Option<u32> {
    at(values, attribute).as_u64().and_then(|number| number.try_into().ok())
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn texts<'v>(values: &'v Value, attribute: &str) -> impl Iterator<Item = &'v str> + use<'v> {
    list(at(values, attribute)).iter().filter_map(unmasked)
}

fn unmasked(value: &Value) -> Option<&str> {
    if is_mask(value) { None } else { value.as_str() }
}

/// Masks what is sensitive in a module of the state that the plan starts from.
pub fn mask_state(module: Option<&mut Value>) {
    fn items<'v>(
        module: &'v mut Value,
        key: &str,
    ) -> impl Iterator<Item = &'v mut Value> + use<'v> {
        module.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
    }
    let Some(module) = module else { return };
    for resource in items(module, "resources") {
        let marks = resource["sensitive_values"].clone();
        sensitive::mask(&marks, resource.get_mut("values"), None);
    }
    items(module, "child_modules").for_each(|child| mask_state(Some(child)));
}

/// Every resource of the plan and of the state that it starts from.
pub fn known_values<'a>(plan: &'a Value, resources: &'a [Resource]) -> Vec<Known<'a>> {
    let mut known: Vec<Known> = resources.iter().map(|it| (it.kind, it.values())).collect();
    let mut modules = vec![&plan["prior_state"]["values"]["root_module"]];
    while let Some(module) = modules.pop() {
        let resources = list(&module["resources"]).iter();
        known.extend(resources.filter_map(|it| Some((it["type"].as_str()?, &it["values"]))));
        modules.extend(list(&module["child_modules"]));
    }
    known
}

fn overlaps(path: &str, other: &str) -> bool {
    lies_within(path, other) || lies_within(other, path)
}

/// Whether one path is the other, or lies inside it. The empty path is the whole resource.
fn lies_within(inner: &str, outer: &str) -> bool {
    outer.is_empty() || crate::format::lies_under(inner, outer)
}

pub fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}

/// An unknown value is missing from `after`, which is no removal.
fn keep_unknown(after: &mut Value, unknown: &Value, before: &Value) {
    match (unknown, after) {
        (Value::Bool(true), after) => after.clone_from(before),
        (Value::Object(marks), Value::Object(entries)) => {
            for (key, mark) in marks.iter().filter(|(_, mark)| **mark != false) {
                keep_unknown(entries.entry(key).or_insert(Value::Null), mark, &before[key]);
            }
        }
        (Value::Array(marks), Value::Array(items)) => {
            for (index, (mark, item)) in marks.iter().zip(items).enumerate() {
                keep_unknown(item, mark, &before[index]);
            }
        }
        _ => {}
    }
}

/// The paths at which a tree of marks says `true`, without the indexes of lists.
fn marked(marks: &Value, path: &str, found: &mut Vec<String>) {
    match marks {
        Value::Bool(true) => found.push(path.to_owned()),
        Value::Array(items) => items.iter().for_each(|item| marked(item, path, found)),
        Value::Object(entries) => {
            let dot = if path.is_empty() { "" } else { "." };
            entries.iter().for_each(|(key, it)| marked(it, &format!("{path}{dot}{key}"), found));
        }
        _ => {}
    }
}
