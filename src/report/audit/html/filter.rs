//! The page's filter by cluster, owner, namespace and severity, which needs no script.
//!
//! Each choice is an `<option>` with a class of its own, such as `f3`. Whatever can be hidden has the class `f` and
//! those of the choices that it matches, and a rule for each choice hides the rest while it is selected.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::escaped;
use crate::model::WorkloadId;
use crate::policy::Severity;
use crate::report::audit::Finding;
use crate::report::audit::outline::Outline;

const FACETS: [&str; 4] = ["cluster", "owner", "namespace", "severity"];
/// Stands for a workload without an owner. A label's value cannot be mistaken for it.
const NO_OWNER: &str = "(none)";

/// A facet, and one of its values.
type Choice = (&'static str, String);

pub struct Filter<'a> {
    /// The number in each one's class.
    choices: BTreeMap<Choice, usize>,
    /// Worst first.
    findings: FxHashMap<WorkloadId, Vec<&'a Finding>>,
}

impl<'a> Filter<'a> {
    pub fn of(outline: &Outline<'a>) -> Self {
        let shown = outline.groups.iter().flat_map(|group| &group.findings);
        let choices: BTreeSet<_> = shown.flat_map(|finding| choices_of(finding)).collect();
        let mut findings = FxHashMap::<_, Vec<_>>::default();
        for finding in &outline.report.findings {
            if let Some(workload) = finding.workload {
                findings.entry(workload).or_default().push(finding);
            }
        }
        Self { choices: choices.into_iter().zip(0..).collect(), findings }
    }

    /// A list for each facet in which findings differ. Nothing, if there is none.
    pub fn form(&self) -> String {
        let lists = FACETS.into_iter().filter_map(|facet| self.list(facet)).join("\n");
        if lists.is_empty() { lists } else { format!("<form>{lists}</form>\n") }
    }

    fn list(&self, facet: &str) -> Option<String> {
        let own = self.choices.iter().filter(|((other, _), _)| *other == facet).collect_vec();
        let option = |((_, value), number): &(&Choice, &usize)| {
            format!(
                "<option class=\"f{number}\" {}>{}</option>",
                mark(facet, value),
                escaped(value)
            )
        };
        let options = own.iter().map(option).join("");
        let all = "<option value=\"\">all</option>";
        (own.len() > 1).then(|| {
            format!("<label>{facet} <select name=\"{facet}\">{all}{options}</select></label>")
        })
    }

    pub fn style(&self) -> String {
        let rule =
            |n| format!("form:has(.f{n}:checked) ~ main .f:not(.f{n}) {{ display: none; }}\n");
        (0..self.choices.len()).map(rule).collect()
    }

    /// The classes of something that shows these findings.
    pub fn of_findings(&self, findings: &[&Finding]) -> String {
        self.classes(findings.iter().flat_map(|finding| choices_of(finding)))
    }

    /// The classes of something that shows a workload, which may have no finding.
    pub fn of_workload(&self, id: WorkloadId) -> String {
        match self.findings.get(&id) {
            Some(findings) => self.of_findings(findings),
            None => self.classes([("namespace", id.namespace.to_string())].into_iter()),
        }
    }

    pub fn worst_of(&self, id: WorkloadId) -> Option<Severity> {
        Some(self.findings.get(&id)?.first()?.severity)
    }

    fn classes(&self, choices: impl Iterator<Item = Choice>) -> String {
        let numbers: BTreeSet<_> = choices.filter_map(|choice| self.choices.get(&choice)).collect();
        ["f".to_owned()].into_iter().chain(numbers.iter().map(|n| format!("f{n}"))).join(" ")
    }
}

/// A served page with the choices of a query such as `owner=orders` selected, and a button that puts the present
/// ones into its address. The page reloads itself, and would otherwise forget them.
pub fn with_filter(page: &str, query: &str) -> String {
    let mut page = page.replacen("</form>", "\n<button>Keep on refresh</button></form>", 1);
    for (facet, value) in
        query.split('&').filter_map(|pair| pair.split_once('=')).take(FACETS.len())
    {
        if FACETS.contains(&facet) {
            let value = value.replace('+', " ");
            let mark =
                mark(facet, &percent_encoding::percent_decode_str(&value).decode_utf8_lossy());
            page = page.replacen(&mark, &format!("{mark} selected"), 1);
        }
    }
    page
}

/// The attributes that tell one option from every other.
fn mark(facet: &str, value: &str) -> String {
    format!("data-of=\"{facet}\" value=\"{}\"", escaped(value))
}

fn choices_of(finding: &Finding) -> Vec<Choice> {
    let severity =
        if finding.waived.is_some() { "waived".to_owned() } else { finding.severity.to_string() };
    let mut choices = vec![("severity", severity)];
    choices.extend(finding.clusters.iter().map(|cluster| ("cluster", cluster.clone())));
    if let Some(workload) = finding.workload {
        choices.push(("namespace", workload.namespace.to_string()));
        choices.push(("owner", finding.owner.map_or(NO_OWNER, |owner| owner.as_str()).to_owned()));
    }
    choices
}
