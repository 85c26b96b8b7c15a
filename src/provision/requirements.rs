//! Sets of requirements on a node's labels.

use crate::model::node_labels::canonical;
use crate::model::{Labels, Requirement, Sym, ValueSet};

/// For each of some labels, the values that it may have. A label that is left out may have any.
#[derive(Clone, Debug, Default)]
pub struct Requirements(Vec<(Sym, ValueSet)>);

impl Requirements {
    pub fn of_labels(labels: &Labels) -> Self {
        let mut requirements = Self::default();
        for (key, value) in labels.iter() {
            requirements.add(key, ValueSet::of([value]));
        }
        requirements
    }

    pub fn get(&self, key: Sym) -> Option<&ValueSet> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, values)| values)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Sym, &ValueSet)> + Clone {
        self.0.iter().map(|(key, values)| (*key, values))
    }

    pub fn add(&mut self, key: Sym, values: ValueSet) {
        let key = canonical(key);
        match self.0.iter_mut().find(|(known, _)| *known == key) {
            Some((_, known)) => *known = known.intersection(&values),
            None => self.0.push((key, values)),
        }
    }

    pub fn and<'a>(mut self, tests: impl IntoIterator<Item = &'a Requirement>) -> Self {
        for test in tests {
            self.add(test.key, ValueSet::passing(test));
        }
        self
    }
}

/// Whether one node could satisfy both, as Karpenter judges that.
pub fn agree(one: &ValueSet, other: &ValueSet) -> bool {
    !one.intersection(other).is_empty() || (one.admits_absence() && other.admits_absence())
}

/// `team=web`, `zone In a,b`, `no label team`.
pub fn describe(key: Sym, values: &ValueSet) -> String {
    match values.listed() {
        Some([]) => format!("no label {key}"),
        Some([only]) => format!("{key}={only}"),
        _ => format!("{key} {values}"),
    }
}
