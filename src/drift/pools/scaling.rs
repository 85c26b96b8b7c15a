//! Which fields of a pool are state, because something other than a person decides them.

use super::matching::Match;
use crate::model::{Cluster, Scaling, Sym};

/// The fields of one pool that change by themselves. Its size always may; its labels, taints and name never do.
#[derive(Clone, Copy, Debug, Default)]
pub struct StateFields {
    /// It may have no nodes.
    pub exists: bool,
    pub zones: bool,
    /// Its instance labels and allocatable.
    pub machines: bool,
}

impl StateFields {
    /// The one table of what may be state. `of` narrows it by what an autoscaler's groups show.
    fn under(scaling: Scaling) -> Self {
        let (exists, zones, machines) = match scaling {
            Scaling::Fixed => (false, false, false),
            Scaling::Resized => (true, true, false),
            Scaling::Spot => (false, false, true),
            Scaling::Provisioned => (true, true, true),
        };
        Self { exists, zones, machines }
    }

    pub fn of(pool: &Match, baseline: &Cluster, current: &Cluster) -> Self {
        if pool.is_elastic() {
            return Self::under(Scaling::Provisioned);
        }
        // A pool that has become Spot has drifted, in its machines too.
        let is_spot = baseline.scaling_of(pool.before.pool.name) == Scaling::Spot;
        let own = Self::under(if is_spot { Scaling::Spot } else { Scaling::Fixed });
        let resized = Self::under(Scaling::Resized);
        let without_nodes = if pool.before.variants.is_empty() { baseline } else { current };
        Self {
            exists: resized.exists && may_sleep(pool.after.pool.name, without_nodes),
            zones: resized.zones && has_autoscaled_zones(pool, is_spot, baseline, current),
            ..own
        }
    }
}

/// Whether cluster-autoscaler may take the pool to no nodes, and back.
fn may_sleep(pool: Sym, cluster: &Cluster) -> bool {
    let groups = cluster.groups_of(pool);
    groups.iter().all(|(_, group)| group.min_size == 0)
        && groups.iter().any(|(_, group)| group.max_size > 0)
}

/// Whether scaling explains the pool's zones. It does not once a zone's group is gone, nor for one group over
/// several zones that has as many nodes as before: the cloud keeps those spread, unless they are Spot.
fn has_autoscaled_zones(
    pool: &Match,
    is_spot: bool,
    baseline: &Cluster,
    current: &Cluster,
) -> bool {
    if current.launch_context.is_edited || !current.is_resized(pool.after.pool.name) {
        return false;
    }
    let usable = |cluster: &Cluster, name: Sym| {
        cluster.groups_of(name).iter().filter(|(_, group)| group.max_size > 0).count()
    };
    let groups = usable(current, pool.after.pool.name);
    let has_one_for_each_zone = groups >= pool.before.zones().union(&pool.after.zones()).count();
    groups >= usable(baseline, pool.before.pool.name)
        && (has_one_for_each_zone || is_spot || pool.before.size() != pool.after.size())
}
