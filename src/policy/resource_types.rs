//! What an edit means in a Terraform plan or an eksctl file. The lists are data, in policies/terraform.yaml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::format::lies_under;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Lists {
    irrelevant_everywhere: Words,
    resources: BTreeMap<String, Attributes>,
    steering_types: BTreeMap<String, Words>,
    lookalike_types: Words,
    group_types: Words,
    machine_types: Words,
    irrelevant_types: Words,
}

/// The attributes of one type of resource, as dotted paths. The head of the data file explains each list.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Attributes {
    /// Why no edit to a resource of this type can be judged.
    pub why: Option<String>,
    pub judged: Words,
    irrelevant: Words,
    not_judged: Words,
    identity: Words,
    pub computed: Words,
    pub renewing: Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeClass {
    Judged,
    Irrelevant,
    NotJudged,
    Identity,
    Unlisted,
}

/// What the lists say of a type of resource whose attributes are not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    /// With why no edit to it can be judged.
    Steering(&'static str),
    /// A launch template, a scaling group or the like.
    Group,
    Machine,
    Irrelevant,
    Unknown,
}

/// Written with spaces between them.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Words(String);

static LISTS: LazyLock<Lists> = LazyLock::new(|| crate::model::built_in!("terraform"));

impl Attributes {
    /// A type that has no lists of its own has those that hold everywhere.
    pub fn of(resource_type: &str) -> &'static Self {
        static NONE: LazyLock<Attributes> = LazyLock::new(Attributes::default);
        LISTS.resources.get(resource_type).unwrap_or(&NONE)
    }

    pub fn class_of(&self, path: &str) -> AttributeClass {
        let lists = [
            (&LISTS.irrelevant_everywhere, AttributeClass::Irrelevant),
            (&self.irrelevant, AttributeClass::Irrelevant),
            (&self.judged, AttributeClass::Judged),
            (&self.not_judged, AttributeClass::NotJudged),
            (&self.identity, AttributeClass::Identity),
        ];
        let entries = lists.iter().flat_map(|(list, class)| list.iter().map(|it| (it, *class)));
        let leading = entries.filter(|(entry, _)| lies_under(path, entry));
        let longest = leading.max_by_key(|(entry, _)| entry.len());
        longest.map_or(AttributeClass::Unlisted, |(_, class)| class)
    }
}

impl TypeClass {
    pub fn of(resource_type: &str) -> Self {
        let is_among =
            |globs: &Words| globs.iter().any(|glob| WildMatch::new(glob).matches(resource_type));
        if is_among(&LISTS.lookalike_types) {
            Self::Irrelevant
        } else if let Some((why, _)) = LISTS.steering_types.iter().find(|(_, it)| is_among(it)) {
            Self::Steering(why)
        } else if is_among(&LISTS.group_types) {
            Self::Group
        } else if is_among(&LISTS.machine_types) {
            Self::Machine
        } else if is_among(&LISTS.irrelevant_types) {
            Self::Irrelevant
        } else {
            Self::Unknown
        }
    }
}

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }
}

impl From<String> for Words {
    fn from(text: String) -> Self {
        Self(text)
    }
}
