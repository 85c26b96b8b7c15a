//! The objects of one source, by kind, namespace and name.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Object};
use crate::model::{Kind, Labels, ObjectId, PodSpec};

/// Objects keep the order in which they first came, until one is removed.
#[derive(Clone, Default)]
pub struct Store {
    objects: Vec<Object>,
    positions: FxHashMap<(Kind, ObjectId), usize>,
    shapes: FxHashSet<Arc<PodSpec>>,
    label_sets: FxHashSet<Labels>,
}

impl Store {
    /// Returns the object that it replaces. Shapes and label sets are shared as they arrive, so
    /// that memory never holds a copy a pod.
    pub fn upsert(&mut self, mut object: Object) -> Option<Object> {
        let template = match &mut object.body {
            Body::Pod(pod) => Some(&mut pod.template),
            Body::Workload(workload) => Some(&mut workload.template),
            _ => None,
        };
        if let Some(template) = template {
            // A workload's pods come one after another, and a shape takes long to hash.
            match self.objects.last().and_then(|last| last.body.template()) {
                Some(last) if last.spec == template.spec => template.spec = last.spec.clone(),
                _ => share(&mut self.shapes, &mut template.spec),
            }
            share(&mut self.label_sets, &mut template.labels);
        }
        let position =
            *self.positions.entry((object.kind, object.id)).or_insert(self.objects.len());
        if let Some(earlier) = self.objects.get_mut(position) {
            return Some(std::mem::replace(earlier, object));
        }
        self.objects.push(object);
        None
    }

    pub fn remove(&mut self, kind: Kind, id: ObjectId) -> Option<Object> {
        let position = self.positions.remove(&(kind, id))?;
        let removed = self.objects.swap_remove(position);
        if let Some(moved) = self.objects.get(position) {
            self.positions.insert((moved.kind, moved.id), position);
        }
        Some(removed)
    }

    /// Frees the shapes and label sets of objects that were replaced or removed.
    pub fn forget_unused(&mut self) {
        let templates = self.objects.iter().filter_map(|object| object.body.template());
        self.shapes = templates.clone().map(|template| template.spec.clone()).collect();
        self.label_sets = templates.map(|template| template.labels.clone()).collect();
    }

    pub fn get(&self, kind: Kind, id: ObjectId) -> Option<&Object> {
        self.positions.get(&(kind, id)).map(|position| &self.objects[*position])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> + Clone {
        self.objects.iter()
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }
}

impl IntoIterator for Store {
    type Item = Object;
    type IntoIter = std::vec::IntoIter<Object>;

    fn into_iter(self) -> Self::IntoIter {
        self.objects.into_iter()
    }
}

fn share<T: Clone + Eq + Hash>(known: &mut FxHashSet<T>, value: &mut T) {
    match known.get(value) {
        Some(shared) => value.clone_from(shared),
        None => drop(known.insert(value.clone())),
    }
}
