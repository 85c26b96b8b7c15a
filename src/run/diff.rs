//! `diff`: drift alone, with nothing simulated.

use super::Error;
use super::sources::Loaded;
use crate::drift::{self, Drift};
use crate::policy::Policy;
use crate::report::diff::DiffReport;
use crate::report::{Change, Document, Side};

/// The document, and the drifts that it lists.
pub fn run(loaded: &Loaded, policy: &Policy) -> Result<(Document<DiffReport>, Vec<Drift>), Error> {
    let baseline = loaded.baseline.as_ref().ok_or("diff needs --baseline")?;
    let drifts = drift::compare(baseline, &loaded.current, policy);
    let report = DiffReport {
        baseline: Side::of(baseline),
        current: Side::of(&loaded.current),
        drift: drifts.iter().map(|it| Change::new(it, &loaded.current.kubectl_flags)).collect(),
    };
    Ok((Document::new(report, loaded.current.caveats.clone()), drifts))
}
