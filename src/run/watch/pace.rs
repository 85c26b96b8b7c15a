//! When to audit next: soon after a change that matters, once for a burst, and seldom when nothing happens.

use std::time::{Duration, Instant};

use crate::model::Kind;

/// A burst is over when nothing has come for this long.
const LULL: Duration = Duration::from_millis(150);
/// One that never ends is audited this often.
const LONGEST_BURST: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// What comes and goes all day.
    Routine,
    Prompt,
}

pub struct Pace {
    /// Whatever else happens.
    deadline: Instant,
    /// The end of the burst, if there is one and nothing more comes.
    lull: Option<Instant>,
    audited: Instant,
    /// Between two audits that nothing urgent calls for.
    rest: Duration,
}

impl Urgency {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Pod | Kind::ReplicaSet | Kind::Job | Kind::VolumeAttachment => Self::Routine,
            _ => Self::Prompt,
        }
    }
}

impl Pace {
    /// Findings may depend on the time, so even an idle cluster is audited, though for a small share of it.
    pub fn after_audit(took: Duration, now: Instant) -> Self {
        let idle = (took * 500).clamp(Duration::from_secs(10), Duration::from_secs(600));
        let rest = (took * 10).clamp(Duration::from_secs(1), Duration::from_secs(30));
        Self { deadline: now + idle, lull: None, audited: now, rest }
    }

    pub fn changed(&mut self, urgency: Urgency, at: Instant) {
        match urgency {
            Urgency::Routine => self.no_later_than(at + self.rest),
            Urgency::Prompt => {
                self.no_later_than(at + LONGEST_BURST);
                self.lull = Some(at + LULL);
            }
        }
    }

    /// For a finding that may open at that time. Many such times in a row are no reason to go without rest.
    pub fn once_it_is(&mut self, moment: Instant) {
        self.no_later_than(moment.max(self.audited + self.rest));
    }

    pub fn no_later_than(&mut self, moment: Instant) {
        self.deadline = self.deadline.min(moment);
    }

    pub fn next_audit(&self) -> Instant {
        self.lull.map_or(self.deadline, |lull| lull.min(self.deadline))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_gives_one_audit_and_cannot_put_it_off_for_ever() {
        let (start, ms) = (Instant::now(), Duration::from_millis);
        let wait_after = |urgency, changes: u64| {
            let mut pace = Pace::after_audit(ms(200), start);
            (0..changes).for_each(|nth| pace.changed(urgency, start + ms(100 * nth)));
            (pace.next_audit() - start).as_millis()
        };
        assert_eq!(wait_after(Urgency::Prompt, 0), 100_000);
        assert_eq!(wait_after(Urgency::Prompt, 1), 150);
        assert_eq!(wait_after(Urgency::Prompt, 5), 550);
        assert_eq!(wait_after(Urgency::Prompt, 50), 2000);
        assert_eq!(wait_after(Urgency::Routine, 5), 2000);
    }
}
