//! What `watch --listen` serves. While the cluster cannot be seen, nothing here says that it passes.

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;

use super::{OpenFindings, whole_seconds};
use crate::report::audit::{escaped, page};

const PASSED: &str = "\nschedrift_audit_passed ";

#[derive(Clone)]
pub struct Stale {
    pub since: Timestamp,
    pub cause: String,
}

/// How the watch itself is doing.
#[derive(Default)]
pub struct Health {
    pub audits: u64,
    pub lists: u64,
    pub bindings_compared: u64,
    pub bindings_disagreeing: u64,
}

impl Health {
    /// The last audit's metrics, then the watch's own. `age` is the time since the server last vouched for its data.
    pub fn metrics(&self, of_audit: &str, is_stale: bool, age: Duration) -> String {
        let mut text = match is_stale {
            true => of_audit.replace(&format!("{PASSED}1"), &format!("{PASSED}0")),
            false => of_audit.to_owned(),
        };
        let own = [
            ("stale", "1 while the cluster cannot be seen.", u64::from(is_stale)),
            ("data_age_seconds", "Time since the API server last answered.", age.as_secs()),
            ("audits_total", "Audits that were run.", self.audits),
            ("lists_total", "Times that the cluster was read in full.", self.lists),
            ("bindings_total", "Bindings compared with the simulator.", self.bindings_compared),
            ("disagreeing_bindings_total", "Those that disagreed.", self.bindings_disagreeing),
        ];
        for (name, help, value) in own {
            let sort = if name.ends_with("_total") { "counter" } else { "gauge" };
            let name = format!("schedrift_watch_{name}");
            text += &format!("# HELP {name} {help}\n# TYPE {name} {sort}\n{name} {value}\n");
        }
        text
    }
}

impl Stale {
    /// In place of the audit's page.
    pub fn html(&self, findings: &OpenFindings) -> String {
        let item = |entry: &super::Entry| {
            let (label, sentence) = (entry.label(), escaped(entry.sentence()));
            format!(r#"<li class="{label}"><span class="badge">{label}</span> {sentence}</li>"#)
        };
        let known = match findings.iter().map(item).join("\n") {
            items if items.is_empty() => String::new(),
            items => format!("<h2>Open when it was last seen</h2>\n<ul>\n{items}\n</ul>\n"),
        };
        let (since, cause) = (whole_seconds(self.since), escaped(&self.cause));
        let header = format!(
            r#"<header class="warning"><h1><span class="badge">STALE</span> The cluster has not been seen since {since}</h1><p>{cause}</p></header>"#
        );
        page("STALE: the cluster cannot be seen", "", &format!("{header}\n{known}"))
    }
}
