//! What was handed in and could not be read or understood. It travels as a [`Caveat`], and reports
//! list it apart.

use crate::model::{Caveat, Origin, Sym};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotJudged {
    /// Such as `HelmRelease shop/tracer in apps/tracer.yaml:1`.
    pub what: String,
    /// Starting in lower case, with no full stop. It says what to give instead, if anything would do.
    pub why: String,
    pub stakes: Stakes,
    pub origin: Option<Origin>,
    /// Of its content, to tell whether a change touches it.
    pub digest: Option<u64>,
    /// The API group and kind of a custom resource.
    pub resource: Option<(Sym, Sym)>,
}

/// When it is a warning, and so keeps a run from passing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stakes {
    /// Never: it has nothing to do with scheduling.
    Irrelevant,
    /// When there is no workload to judge: it came from a server, and its pods with it.
    Applied,
    /// Also when it is handed in as a change.
    Written,
    /// Always.
    #[default]
    Certain,
}

impl NotJudged {
    /// It is a warning, unless `stakes` is lowered.
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into(), ..Self::default() }
    }
}

impl From<NotJudged> for Caveat {
    fn from(item: NotJudged) -> Self {
        let message = format!("{} was not judged: {}", item.what, item.why);
        Self {
            blind: item.stakes == Stakes::Certain,
            not_judged: Some(Box::new(item)),
            ..Self::new("not-judged", message)
        }
    }
}

/// Makes a warning of all that was not judged and has at least these stakes.
pub fn raise_not_judged(caveats: &mut [Caveat], least: Stakes) {
    for caveat in caveats {
        caveat.blind |= caveat.not_judged.as_ref().is_some_and(|item| item.stakes >= least);
    }
}

/// What was the same `before` is no part of a change, and so no warning.
pub fn lower_unchanged(caveats: &mut [Caveat], before: &[Caveat]) {
    let digest = |caveat: &Caveat| caveat.not_judged.as_ref()?.digest;
    let known: rustc_hash::FxHashSet<_> = before.iter().filter_map(digest).collect();
    for caveat in caveats {
        if digest(caveat).is_some_and(|digest| known.contains(&digest))
            && let Some(item) = &mut caveat.not_judged
        {
            item.stakes = item.stakes.min(Stakes::Applied);
            caveat.blind = false;
        }
    }
}
