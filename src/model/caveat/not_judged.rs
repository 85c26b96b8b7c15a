//! What was handed in and could not be read or understood. It travels as a [`Caveat`], and reports
//! list it apart.
//!
//! Only facts are kept here: what is at stake, and the part that its source plays in the run.
//! `audit::gate` alone says what follows from them.

use std::fmt::Display;

use crate::model::{Caveat, Kind, ObjectId, Origin, Sym};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotJudged {
    /// Such as `HelmRelease shop/tracer in apps/tracer.yaml:1`.
    pub what: String,
    /// Starting in lower case, with no full stop. It says what to give instead, if anything would do.
    pub why: String,
    pub stakes: Stakes,
    pub role: SourceRole,
    pub origin: Option<Origin>,
    /// Of its content, to tell whether a change touches it.
    pub digest: Option<u64>,
    /// The API group and kind of a custom resource.
    pub resource: Option<(Sym, Sym)>,
    /// The kind and name of a custom workload, or of a stored object of any kind, that could not be read.
    pub object: Option<(Sym, ObjectId)>,
}

/// How much may hide behind it, least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stakes {
    /// Nothing: it has no bearing on scheduling.
    Irrelevant,
    /// It came from a server, and so did its pods, which are judged.
    Applied,
    /// It is a manifest, and may make or move pods once it is applied.
    Written,
    /// It is a mistake, or it surely bears on the result.
    #[default]
    Certain,
}

/// The part that its source plays in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceRole {
    /// The source says how the cluster is.
    #[default]
    Cluster,
    /// The source is a change: `--change`, a later `--from`, or a side of manifests alone.
    Change,
    /// The source held the same before the change.
    Unchanged,
    /// The run is about it: it was given with `-f`, the baseline judged it, or there is no other workload.
    Subject,
}

impl NotJudged {
    /// What to call an object, in `what` and in the ledger.
    pub fn name(kind: &str, name: Option<impl Display>, origin: &Origin) -> String {
        let name = name.map(|name| format!(" {name}")).unwrap_or_default();
        let line = origin.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{kind}{name} in {}{line}", origin.file)
    }

    /// It fails any run, unless `stakes` is lowered.
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into(), ..Self::default() }
    }

    /// The object, if it is of a kind that is read, and a server stored it in a form that cannot be.
    pub fn odd_object(&self) -> Option<(Kind, ObjectId)> {
        let (Some((kind, id)), None) = (self.object, self.resource) else { return None };
        Some((Kind::named(&kind)?, id))
    }
}

impl From<NotJudged> for Caveat {
    fn from(item: NotJudged) -> Self {
        let message = format!("{} was not judged: {}", item.what, item.why);
        Self { not_judged: Some(Box::new(item)), ..Self::new("not-judged", message) }
    }
}

/// Records the role of the source from which these caveats came.
pub fn give_role(caveats: &mut [Caveat], role: SourceRole) {
    for item in caveats.iter_mut().filter_map(|caveat| caveat.not_judged.as_mut()) {
        item.role = role;
    }
}
