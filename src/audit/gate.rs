//! Decides whether a run passes: applies a policy to findings, and weighs what was not judged.

use std::borrow::Cow;

use jiff::civil::Date;

use super::{Audit, Emphasis, Finding};
use crate::model::{Caveat, SourceRole, Stakes};
use crate::policy::{Policy, Rule, Severity, Waiver};

#[derive(Debug)]
pub struct Verdict<'a> {
    /// Without those of rules that are off.
    pub findings: Vec<Judged<'a>>,
    /// One for each of the policy's waivers.
    pub waivers: Vec<WaiverUse>,
}

#[derive(Debug)]
pub struct Judged<'a> {
    pub finding: Cow<'a, Finding>,
    pub severity: Severity,
    /// Indices of the waivers that together cover it.
    pub waivers: Vec<usize>,
    pub fails: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaiverUse {
    Used,
    Unused,
    Expired,
}

impl Verdict<'_> {
    pub fn passed(&self) -> bool {
        !self.findings.iter().any(|judged| judged.fails)
    }
}

type Rated<'a> = (Cow<'a, Finding>, Severity);

/// What a command answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// What differs from the baseline: `audit` and `diff`.
    Drift,
    /// Where pods land today: `explain` and `simulate`.
    Placement,
}

/// Whether one of these caveats leaves a command blind, so that it must not pass.
pub fn is_blind(caveats: &[Caveat], question: Question) -> bool {
    caveats.iter().any(|caveat| {
        let Some(item) = &caveat.not_judged else {
            return caveat.blind && question == Question::Drift;
        };
        match item.role {
            SourceRole::Unchanged => false,
            SourceRole::Cluster => item.stakes == Stakes::Certain,
            SourceRole::Change => item.stakes >= Stakes::Written,
            SourceRole::Subject => item.stakes >= Stakes::Applied,
        }
    })
}

pub fn judge<'a>(audit: &'a Audit, policy: &Policy, today: Date) -> Verdict<'a> {
    let ids: Vec<_> = audit.drifts.iter().map(|drift| drift.id()).collect();
    judge_findings(&audit.findings, &ids, policy, today)
}

fn judge_findings<'a>(
    findings: &'a [Finding],
    ids: &[String],
    policy: &Policy,
    today: Date,
) -> Verdict<'a> {
    let rate = |finding| Some((Cow::Borrowed(finding), severity(finding, policy)?));
    let mut rated: Vec<_> = findings.iter().filter_map(rate).collect();
    rated.extend(below_the_floor(&rated, ids.len(), policy));

    let unused = |waiver: &Waiver| match waiver.until {
        Some(last_day) if last_day < today => WaiverUse::Expired,
        _ => WaiverUse::Unused,
    };
    let mut uses: Vec<_> = policy.waivers.iter().map(unused).collect();
    let in_force: Vec<_> = policy
        .waivers
        .iter()
        .enumerate()
        .filter(|(index, _)| uses[*index] != WaiverUse::Expired)
        .collect();
    let judge = |(finding, severity): Rated<'a>| {
        let waivers = covering(&finding, ids, &in_force);
        waivers.iter().for_each(|&index| uses[index] = WaiverUse::Used);
        let fails = waivers.is_empty() && policy.fail_on.is_reached_by(severity);
        Judged { finding, severity, waivers, fails }
    };
    Verdict { findings: rated.into_iter().map(judge).collect(), waivers: uses }
}

/// None when the rule is off. A blind audit cannot be turned off, only waived with a reason.
fn severity(finding: &Finding, policy: &Policy) -> Option<Severity> {
    let usual = policy.severities.get(&finding.rule).copied();
    match finding.emphasis {
        Emphasis::Usual => usual,
        Emphasis::Expected => usual.map(|_| Severity::Note),
        Emphasis::Raised if finding.rule == Rule::Unverified => usual.max(Some(Severity::Warning)),
        Emphasis::Raised => usual.map(|usual| usual.max(Severity::Warning)),
    }
}

/// The severity of `drift` is the least that any change gets. Otherwise a policy that fails on
/// changes that move nothing would pass one whose only effect is a note.
fn below_the_floor(rated: &[Rated], drifts: usize, policy: &Policy) -> Vec<Rated<'static>> {
    let Some(&floor) = policy.severities.get(&Rule::Drift).filter(|&&floor| floor > Severity::Note)
    else {
        return Vec::new();
    };
    let mut reached = vec![false; drifts];
    for (finding, _) in rated.iter().filter(|(_, severity)| *severity >= floor) {
        finding.causes.iter().for_each(|&cause| reached[cause] = true);
    }
    let finding = |cause| Finding {
        causes: vec![cause],
        ..Finding::general(Rule::Drift, "differs from the baseline".to_owned())
    };
    (0..drifts)
        .filter(|&cause| !reached[cause])
        .map(|cause| (Cow::Owned(finding(cause)), floor))
        .collect()
}

/// A waiver for one cause must not hide a second, so every cause needs a waiver.
fn covering(finding: &Finding, ids: &[String], in_force: &[(usize, &Waiver)]) -> Vec<usize> {
    let applies = |waiver: &Waiver| {
        waiver.rule.is_none_or(|rule| rule == finding.rule)
            && waiver
                .workload
                .as_ref()
                .is_none_or(|glob| finding.workload.is_some_and(|id| glob.matches(&id.to_string())))
    };
    let (mut covering, mut covered) = (Vec::new(), vec![false; finding.causes.len()]);
    for &(index, waiver) in in_force.iter().filter(|(_, waiver)| applies(waiver)) {
        let mut takes_part = waiver.cause.is_none();
        for (covered, &cause) in covered.iter_mut().zip(&finding.causes) {
            if waiver.cause.as_ref().is_none_or(|glob| glob.matches(&ids[cause])) {
                (*covered, takes_part) = (true, true);
            }
        }
        covering.extend(takes_part.then_some(index));
    }
    if covered.contains(&false) { Vec::new() } else { covering }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::PolicyFile;

    fn finding(rule: Rule, emphasis: Emphasis, causes: &[usize]) -> Finding {
        Finding {
            workload: (rule < Rule::Drift).then(|| "shop/Deployment/web".parse().unwrap()),
            causes: causes.to_vec(),
            emphasis,
            ..Finding::general(rule, String::new())
        }
    }

    fn verdict<'a>(finding: &'a Finding, policy: &str) -> Verdict<'a> {
        let policy = PolicyFile::parse(policy).unwrap().over(Policy::default(), "test");
        let ids = ["pool/a:label/x", "pool/b:taint/y"].map(String::from);
        let today = jiff::civil::date(2030, 5, 10);
        judge_findings(std::slice::from_ref(finding), &ids[..finding.causes.len()], &policy, today)
    }

    #[test]
    fn emphasis_and_policy_decide_the_severity() {
        use {Emphasis::*, Severity::*};
        for (rule, emphasis, policy, expected) in [
            (Rule::Shifted, Usual, "", Some(Warning)),
            (Rule::Shifted, Usual, "severity: {shifted: off}", None),
            (Rule::Shifted, Expected, "severity: {shifted: error}", Some(Note)),
            (Rule::Drift, Raised, "", Some(Warning)),
            (Rule::Drift, Raised, "severity: {drift: error}", Some(Error)),
            (Rule::Drift, Raised, "severity: {drift: off}", None),
            (Rule::Unverified, Usual, "severity: {unverified: off}", None),
            (Rule::Unverified, Raised, "severity: {unverified: off}", Some(Warning)),
        ] {
            let finding = finding(rule, emphasis, &[]);
            let judged = verdict(&finding, policy).findings;
            assert_eq!(judged.first().map(|it| it.severity), expected, "{rule} {policy}");
        }
    }

    #[test]
    fn a_finding_fails_from_the_threshold_up() {
        let warning = finding(Rule::Narrowed, Emphasis::Usual, &[0]);
        let passes = |level| verdict(&warning, &format!("failOn: {level}")).passed();
        assert_eq!(["note", "warning", "error", "never"].map(passes), [false, false, true, true]);
    }

    #[test]
    fn failing_on_drift_also_fails_a_change_whose_effect_is_a_note() {
        let note = finding(Rule::Shifted, Emphasis::Expected, &[0]);
        assert!(verdict(&note, "").passed());
        assert!(!verdict(&note, "severity: {drift: warning}").passed());
    }

    #[test]
    fn a_waiver_holds_through_its_last_day() {
        let narrowed = finding(Rule::Narrowed, Emphasis::Usual, &[0]);
        for (waiver, state) in [
            ("rule: narrowed, until: 2030-05-10", WaiverUse::Used),
            ("rule: narrowed, until: 2030-05-09", WaiverUse::Expired),
            ("workload: shop/*, cause: 'pool/a:*'", WaiverUse::Used),
            ("rule: widened", WaiverUse::Unused),
            ("workload: data/*", WaiverUse::Unused),
            ("cause: 'pool/b:*'", WaiverUse::Unused),
        ] {
            let verdict = verdict(&narrowed, &format!("waivers: [{{reason: r, {waiver}}}]"));
            assert_eq!(verdict.waivers, [state], "{waiver}");
            assert_eq!(verdict.passed(), state == WaiverUse::Used, "{waiver}");
            assert_eq!(verdict.findings.len(), 1);
        }
    }

    #[test]
    fn each_cause_needs_a_waiver() {
        let twice = finding(Rule::Narrowed, Emphasis::Usual, &[0, 1]);
        let one = "waivers:\n- {cause: 'pool/a:*', reason: r}\n";
        assert!(!verdict(&twice, one).passed());
        assert!(verdict(&twice, &format!("{one}- {{cause: 'pool/b:*', reason: r}}")).passed());
        assert!(!verdict(&finding(Rule::Expectation, Emphasis::Usual, &[]), one).passed());
    }
}
