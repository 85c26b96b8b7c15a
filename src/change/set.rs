//! `--set` and `--unset`, which name a field by its drift id.

use std::sync::Arc;

use itertools::Itertools;

use super::nodes::move_to_pool;
use super::target::{self, unknown};
use super::{Edited, Target, values};
use crate::drift::change::NodeEdit;
use crate::drift::objects::ObjectChange;
use crate::drift::scheduler;
use crate::drift::workloads::fields::FIELDS;
use crate::drift::workloads::{Part, WorkloadChange};
use crate::kinds::{self, Role, Table};
use crate::model::{Field, Kind, Labels, Node, ObjectId, Sym};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;

impl Edited {
    pub(super) fn set(
        &mut self,
        id: &str,
        value: Option<&str>,
        policy: &Policy,
    ) -> Result<String, String> {
        let (subject, field) = (id.split_once(':'))
            .ok_or("write a drift id, SUBJECT:FIELD, such as pool/db:label/storage")?;
        let (kind, name) = subject.split_once('/').unwrap_or((subject, ""));
        match kind {
            "scheduler" => {
                let profile = Some(name).filter(|name| !name.is_empty()).map(Sym::new);
                scheduler::edit(&self.cluster, profile, field, value)?.apply(&mut self.cluster);
            }
            "pool" => self.set_on_pool(name.into(), field, value, policy)?,
            "node" => self.set_on_nodes(&Target::Node(name.into()), field, value)?,
            "workload" => self.set_on_workload(name, field, value)?,
            "namespace" => self.set_on_namespace(name.into(), field, value)?,
            _ => self.set_on_object(kind, name, field, value)?,
        }
        Ok(value.map_or_else(|| format!("unset {id}"), |value| format!("set {id} to {value}")))
    }

    fn set_on_pool(
        &mut self,
        pool: Sym,
        field: &str,
        value: Option<&str>,
        policy: &Policy,
    ) -> Result<(), String> {
        let members = Target::Pool(pool).find(&self.cluster)?;
        match (field, value) {
            ("exists", None) => drop(self.remove(&Target::Pool(pool))?),
            ("exists", Some(_)) => return Err("add a pool with --add-pool".to_owned()),
            ("size", Some(size)) => self.resize(pool, members, values::count(size)?, policy)?,
            ("zones", zones) => self.rezone(&members, zones, policy)?,
            ("name", Some(name)) => {
                let name = values::name(name)?;
                self.each_node(&members, |node| move_to_pool(node, name, policy));
            }
            ("name" | "size", None) => return Err(format!("a pool cannot be without a {field}")),
            _ => self.set_on_nodes(&Target::Pool(pool), field, value)?,
        }
        Ok(())
    }

    fn set_on_nodes(
        &mut self,
        target: &Target,
        field: &str,
        value: Option<&str>,
    ) -> Result<(), String> {
        let members = target.find(&self.cluster)?;
        let nodes = members.iter().map(|&index| &self.cluster.nodes[index]);
        let (what, key) = field.split_once('/').unwrap_or((field, ""));
        let (edit, present): (_, Vec<Sym>) = match what {
            "label" => (
                NodeEdit::Label(values::key(key)?, value.map(values::label).transpose()?),
                nodes.flat_map(|node| node.labels.keys()).collect(),
            ),
            "allocatable" => (
                NodeEdit::Allocatable(values::key(key)?, value.map(values::quantity).transpose()?),
                nodes.flat_map(|node| node.allocatable.keys()).collect(),
            ),
            "taint" => {
                let taints = nodes.flat_map(|node| &node.taints).unique().collect_vec();
                let remove =
                    taints.iter().filter(|it| it.key == key).map(|it| (*it).clone()).collect();
                let add =
                    value.map(|value| values::taints(key, value)).transpose()?.unwrap_or_default();
                (NodeEdit::Taints { remove, add }, taints.iter().map(|it| it.key).collect())
            }
            _ => {
                let of_pool = ["exists", "name", "size", "zones"];
                let of_pool = of_pool.into_iter().filter(|_| matches!(target, Target::Pool(_)));
                return Err(unknown(
                    "field",
                    field,
                    of_pool.chain(["label/KEY", "taint/KEY", "allocatable/RESOURCE"]),
                ));
            }
        };
        if value.is_none() && !present.contains(&key.into()) {
            return Err(format!("on {target} {}", unknown(what, key, present)));
        }
        self.each_node(&members, |node| edit.apply(node));
        Ok(())
    }

    /// Shrinking takes from the fullest zone, and there the nodes with the fewest pods.
    fn resize(
        &mut self,
        pool: Sym,
        members: Vec<usize>,
        size: u32,
        policy: &Policy,
    ) -> Result<(), String> {
        if let Some(more) = size.checked_sub(members.len() as u32).filter(|more| *more > 0) {
            return self.add_pool(pool, pool, more, policy).map(drop);
        }
        self.shrunk.push(pool);
        let loads = self.cluster.pods.iter().filter_map(|pod| pod.node).counts();
        let node = |index: &usize| &self.cluster.nodes[*index];
        let busiest_first = members.into_iter().sorted_by_key(|it| loads.get(&node(it).name)).rev();
        let zones = busiest_first.into_group_map_by(|it| node(it).zone()).into_iter();
        let ranked = zones.flat_map(|(zone, members)| {
            members.into_iter().enumerate().map(move |(rank, index)| (rank, zone, index))
        });
        self.remove_nodes(&ranked.sorted().skip(size as usize).map(|it| it.2).collect_vec());
        Ok(())
    }

    /// Nodes that are in one of the zones stay there; the others are dealt out, emptiest zone first.
    fn rezone(
        &mut self,
        members: &[usize],
        zones: Option<&str>,
        policy: &Policy,
    ) -> Result<(), String> {
        let zones: Vec<Sym> =
            zones.into_iter().flat_map(values::list).map(values::name).try_collect()?;
        let nodes = self.cluster.nodes.clone();
        let keys = nodes.iter().flat_map(|node| node.labels.keys()).unique();
        let keys = keys.filter(|key| policy.noise.class_of(*key) == LabelClass::Zone).collect_vec();
        let labels_of = |zone: Sym| match nodes.iter().find(|node| node.zone() == Some(zone)) {
            Some(node) => node.labels.iter().filter(|it| keys.contains(&it.0)).collect(),
            None => Labels::from_iter([(*crate::model::well_known::ZONE, zone)]),
        };
        let mut seats =
            zones.iter().unique().map(|&zone| (Vec::new(), labels_of(zone), zone)).collect_vec();
        let mut movers = Vec::new();
        for &index in members {
            match seats.iter_mut().find(|seat| nodes[index].zone() == Some(seat.2)) {
                Some(seat) => seat.0.push(index),
                None => movers.push(index),
            }
        }
        // A new zone that no mover reaches takes a node from the fullest.
        let empty = seats.iter().filter(|seat| seat.0.is_empty()).count();
        for _ in movers.len()..empty {
            let fullest =
                seats.iter_mut().filter(|seat| seat.0.len() > 1).max_by_key(|seat| seat.0.len());
            movers.push(
                fullest
                    .and_then(|seat| seat.0.pop())
                    .ok_or("the pool has fewer nodes than zones")?,
            );
        }
        for index in movers {
            let seat = seats.iter_mut().min_by_key(|seat| seat.0.len());
            let wanted = seat.as_ref().map(|seat| seat.1.clone()).unwrap_or_default();
            seat.into_iter().for_each(|seat| seat.0.push(index));
            self.each_node(&[index], |node| {
                let others = node.labels.iter().filter(|it| !keys.contains(&it.0));
                node.labels = others.chain(wanted.iter()).collect();
            });
        }
        Ok(())
    }

    fn each_node(&mut self, indexes: &[usize], edit: impl Fn(&mut Node)) {
        let nodes = Arc::make_mut(&mut self.cluster.nodes);
        indexes.iter().for_each(|&index| edit(Arc::make_mut(&mut nodes[index])));
    }

    fn set_on_workload(
        &mut self,
        name: &str,
        field: &str,
        value: Option<&str>,
    ) -> Result<(), String> {
        let id = target::workload(&self.cluster, name)?;
        let workload = &self.cluster.workloads[&id];
        let (part, from) = match (field.strip_prefix("labels/"), field) {
            (None, "exists") if value.is_none() => {
                Arc::make_mut(&mut self.cluster.pods).retain(|pod| pod.workload != id);
                self.displaced.retain(|it| it.pod.workload != id);
                self.scaled.retain(|it| *it != id);
                (Part::Whole, None)
            }
            (None, "exists") => {
                return Err("add a workload with its manifest, in a later --from".to_owned());
            }
            (None, "replicas") => return Err(format!("write --scale {id}=REPLICAS")),
            (Some(key), _) => {
                let (key, mut from) = (values::key(key)?, Arc::unwrap_or_clone(workload.clone()));
                let labels = &mut from.template.labels;
                if value.is_none() && !labels.has(key) {
                    return Err(unknown("pod label", &key, labels.keys()));
                }
                *labels = labels.with(key, value.map(values::label).transpose()?);
                (Part::Label(key), Some(from))
            }
            (None, _) => {
                let names = FIELDS.iter().map(|it| it.name);
                let known = FIELDS.iter().find(|it| it.name == field);
                let field = known.ok_or_else(|| unknown("field", field, names))?;
                (Part::Field(field), Some(values::workload_with(workload, field, value)?))
            }
        };
        WorkloadChange { id, part, from: from.map(Arc::new) }.apply(&mut self.cluster);
        Ok(())
    }

    fn set_on_object(
        &mut self,
        prefix: &str,
        name: &str,
        field: &str,
        value: Option<&str>,
    ) -> Result<(), String> {
        let (kind, table, id) = self.find_object(prefix, name)?;
        let (field, from) = match (Field::from(field), value) {
            (Field::Exists, None) => (Field::Exists, None),
            (Field::Exists, Some(_)) => {
                return Err(format!("add a {kind} with its manifest, in a later --from"));
            }
            (field, _) => (field, Some(values::object_with(kind, table, field, value)?)),
        };
        ObjectChange::Restore { kind, id, field, from }.apply(&mut self.cluster);
        Ok(())
    }

    /// Several kinds may share a prefix, as the providers' NodeClasses do.
    fn find_object(
        &self,
        prefix: &str,
        name: &str,
    ) -> Result<(Kind, &'static dyn Table, ObjectId), String> {
        let compared = kinds::tables_of(Role::Configuration);
        let named = compared.clone().filter(|(kind, _)| kinds::id_prefix(*kind) == prefix);
        let Some((first, _)) = named.clone().next() else {
            let own = ["scheduler", "pool", "node", "workload", "namespace"].map(str::to_owned);
            let prefixes = compared.map(|(kind, _)| kinds::id_prefix(kind));
            return Err(unknown("subject", prefix, own.into_iter().chain(prefixes).unique()));
        };
        if first.is_namespaced() && !name.contains('/') {
            return Err(format!("write {prefix}/NAMESPACE/NAME"));
        }
        let objects = named.flat_map(|(kind, table)| {
            table.ids(&self.cluster).into_iter().map(move |id| (kind, table, id))
        });
        let objects = objects.collect_vec();
        let found = objects.iter().find(|(.., id)| id.to_string() == name);
        found.copied().ok_or_else(|| unknown(first.name(), name, objects.iter().map(|(.., id)| id)))
    }

    fn set_on_namespace(
        &mut self,
        namespace: Sym,
        field: &str,
        value: Option<&str>,
    ) -> Result<(), String> {
        let namespaces = &self.cluster.namespaces;
        let labels = namespaces
            .get(&namespace)
            .ok_or_else(|| unknown("namespace", &namespace, namespaces.keys()))?;
        let key =
            field.strip_prefix("label/").ok_or_else(|| unknown("field", field, ["label/KEY"]))?;
        let (key, value) = (values::key(key)?, value.map(values::label).transpose()?);
        if value.is_none() && !labels.has(key) {
            return Err(unknown("label", &key, labels.keys()));
        }
        ObjectChange::NamespaceLabel { namespace, key, value }.apply(&mut self.cluster);
        Ok(())
    }
}
