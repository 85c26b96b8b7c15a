//! Drift in the namespace annotations that steer admission.

use itertools::Itertools;
use serde_json::{Value, json};

use super::objects::{ObjectChange, leaves};
use super::words::{difference, each, kubectl, label_argument};
use super::{Drift, Remedy, Subject, Undo};
use crate::kinds::{annotated_selector, annotated_tolerations, manifest};
use crate::model::{
    Cluster, Field, LINKERD_ANNOTATION, NODE_SELECTOR_ANNOTATIONS, Sym, TOLERATIONS_ANNOTATION,
    WHITELIST_ANNOTATION,
};

/// A field, and the annotations that make it up.
struct Annotated {
    field: &'static str,
    keys: &'static [&'static str],
    /// None if the annotation cannot be parsed.
    read: fn(&str) -> Option<Meaning>,
}

/// For a report's JSON, and in words.
type Meaning = (Value, Vec<String>);

const FIELDS: [Annotated; 4] = [
    Annotated {
        field: "nodeSelector",
        keys: &NODE_SELECTOR_ANNOTATIONS,
        read: |text| {
            let selector = manifest::or_null(json!(annotated_selector(text)?));
            Some((selector.clone(), leaves(&selector)))
        },
    },
    Annotated { field: "tolerations", keys: &[TOLERATIONS_ANNOTATION], read: read_tolerations },
    Annotated {
        field: "tolerationsWhitelist",
        keys: &[WHITELIST_ANNOTATION],
        read: read_tolerations,
    },
    Annotated {
        field: "annotation/linkerd.io/inject",
        keys: &[LINKERD_ANNOTATION],
        read: |text| Some((json!(text), each([text]))),
    },
];

fn read_tolerations(text: &str) -> Option<Meaning> {
    let tolerations = annotated_tolerations(text)?;
    Some((manifest::tolerations(&tolerations), each(&tolerations)))
}

/// For a namespace that both sides have read.
pub fn annotations(namespace: Sym, baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    FIELDS.iter().filter_map(|field| field.compare(namespace, baseline, current)).collect()
}

impl Annotated {
    fn compare(&self, namespace: Sym, baseline: &Cluster, current: &Cluster) -> Option<Drift> {
        let differs =
            |key: &&&str| baseline.annotation(namespace, key) != current.annotation(namespace, key);
        let changed = self.keys.iter().filter(differs);
        let former =
            changed.map(|key| (Sym::new(key), baseline.annotation(namespace, key))).collect_vec();
        if former.is_empty() {
            return None;
        }
        let [(before, was), (after, is)] =
            [baseline, current].map(|it| self.meaning(namespace, it));
        if before == after {
            return None;
        }
        let mut command = each(["annotate", "namespace", &namespace]);
        command.extend(former.iter().map(|(key, value)| label_argument(key, value.as_deref())));
        command.push("--overwrite".to_owned());
        let what = difference(&self.field.replacen('/', " ", 1), &was, &is);
        let undo = Undo::Object(ObjectChange::NamespaceAnnotations { namespace, values: former });
        let (subject, field) = (Subject::Namespace(namespace), Field::from(self.field));
        Some(Drift {
            before,
            after,
            remedy: Remedy {
                advice: "fix in the Namespace's manifest".to_owned(),
                commands: vec![kubectl(command)],
            },
            ..Drift::new(subject, field, format!("Namespace {namespace}: {what}"), undo)
        })
    }

    fn meaning(&self, namespace: Sym, cluster: &Cluster) -> (Value, Vec<String>) {
        let (mut whole, mut words) = (Value::Null, Vec::new());
        for text in self.keys.iter().filter_map(|key| cluster.annotation(namespace, key)) {
            let (value, said) = (self.read)(&text).unwrap_or_else(|| (json!(text), each([text])));
            words.extend(said);
            match (&mut whole, value) {
                (_, Value::Null) => {}
                (Value::Object(known), Value::Object(more)) => known.extend(more),
                (_, value) => whole = value,
            }
        }
        (whole, words)
    }
}
