//! Files in a folder that cannot be read. One that is plainly irrelevant must not stop the rest, and
//! one that should have held objects must never pass.

use std::path::Path;

use super::Error;
use super::unjudged::SHORT_NAMES;
use crate::format::{self, is_error_message};
use crate::model::{Kind, NotJudged, Origin, Stakes};

/// Common kinds that have no bearing on scheduling.
const IRRELEVANT_KINDS: &str = "ConfigMap Secret ServiceAccount Role RoleBinding ClusterRole \
    ClusterRoleBinding Ingress IngressClass NetworkPolicy Endpoints EndpointSlice Event Lease \
    CustomResourceDefinition ControllerRevision Certificate Issuer ClusterIssuer Gateway HTTPRoute \
    Route VirtualService ServiceMonitor PodMonitor PrometheusRule SealedSecret ExternalSecret";

/// Words in a file's name that say that it holds no objects, or none that matter.
const IRRELEVANT_NAMES: [&str; 6] = ["values", "crd", "crds", "rbac", "errors", "package"];
const DUMP_NAMES: [&str; 5] = ["workloads", "cluster", "dump", "all", "baseline"];

#[derive(Clone, Copy, PartialEq)]
enum Bearing {
    None,
    Unknown,
    Scheduling,
}

/// The error stands if the file has, or should have had, anything that scheduling reads.
pub fn unreadable(file: &Path, text: Option<&str>, error: Error) -> Result<NotJudged, Error> {
    let by_name = bearing_of_name(file);
    let bearing = match text {
        Some(text) => bearing(text, by_name),
        None if by_name == Bearing::None => Bearing::None,
        None => Bearing::Scheduling,
    };
    let (stakes, aside) = match bearing {
        Bearing::Scheduling => return Err(error),
        Bearing::Unknown => (Stakes::Written, ""),
        Bearing::None => (Stakes::Irrelevant, ", which has no bearing on scheduling"),
    };
    let line = error.problem.line.and_then(|line| line.try_into().ok());
    let place = line.map(|line| format!(":{line}")).unwrap_or_default();
    let what = format!("{}{place}{aside}", error.file);
    let origin = Some(Origin::new(error.file.as_str().into(), line));
    Ok(NotJudged { stakes, origin, ..NotJudged::new(what, error.problem.problem()) })
}

/// What `>` leaves when its command fails. A template that renders to nothing still has a comment.
pub fn is_empty(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.len() < 64)
        && format::read_text(file).is_ok_and(|text| text.trim().is_empty())
}

/// Whether a file is named after what scheduling reads, and has no more than the lines with which an object opens.
pub fn is_only_a_start(file: &Path) -> bool {
    let is_small = file.metadata().is_ok_and(|it| it.len() < 4096);
    if !is_small || bearing_of_name(file) != Bearing::Scheduling {
        return false;
    }
    let Ok(text) = format::read_text(file) else { return false };
    let is_opening = |line: &str| {
        let key = line.trim_start_matches(['-', ' ']).split(':').next().unwrap_or_default();
        ["", "apiVersion", "kind", "items", "metadata"].contains(&key)
    };
    // A template that renders to nothing has a comment, and perhaps a `---`.
    let is_commented =
        text.contains('#') && !text.contains("apiVersion") && !text.contains("kind:");
    !is_commented && text.lines().all(|line| line.starts_with('#') || is_opening(line))
}

fn bearing(text: &str, by_name: Bearing) -> Bearing {
    let kinds: Vec<_> = kinds_in(text).collect();
    let has_objects = text.contains("apiVersion")
        || text.contains("\"metadata\"")
        || text.lines().any(|line| line.starts_with("metadata:"));
    let first_line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let only_failed = kinds == ["Status"]
        || (!has_objects && (is_error_message(first_line) || first_line.starts_with("NAME")));
    if only_failed {
        return if by_name == Bearing::None { Bearing::None } else { Bearing::Scheduling };
    }
    if !has_objects {
        // As against nothing, or a sentence, which is what a failed command leaves.
        let is_settings = text.lines().filter(|line| line.contains(':')).count() > 1
            || text.split_whitespace().count() == 1
            || text.trim_start().starts_with(['{', '[', '-'])
            || text.contains("{{");
        return if by_name == Bearing::Unknown && is_settings { Bearing::None } else { by_name };
    }
    let is_read = |kind: &&str| {
        *kind == "Snapshot" || Kind::ALL.iter().any(|known| known.api_name() == *kind)
    };
    let is_irrelevant = |kind: &&str| IRRELEVANT_KINDS.split(' ').any(|known| known == *kind);
    let broke_off = by_name != Bearing::None && text.lines().any(is_error_message);
    let has_pods_or_nodes = text.contains("containers") || text.contains("allocatable");
    if broke_off || kinds.iter().any(is_read) || text.contains("SchedulerConfiguration") {
        Bearing::Scheduling
    } else if !kinds.is_empty() && kinds.iter().all(is_irrelevant) {
        Bearing::None
    } else if by_name == Bearing::Unknown && has_pods_or_nodes {
        Bearing::Scheduling
    } else {
        by_name
    }
}

/// The kinds of the objects in a text that does not parse, and of its lists' items.
fn kinds_in(text: &str) -> impl Iterator<Item = &str> {
    let is_list = text.lines().any(|line| line.starts_with("items:"));
    text.match_indices("kind").filter_map(move |(at, key)| {
        let value = text[at + key.len()..].trim_start_matches(['"', '\'']).strip_prefix(':')?;
        // Deeper in a YAML document, it is the kind of something that the object refers to.
        let before = &text[..at];
        let is_of_item = ["\n  ", "\n    ", "- "].iter().any(|start| before.ends_with(start));
        let is_own = before.is_empty() || before.ends_with(['\n', '"']) || (is_list && is_of_item);
        let value = value.trim_start_matches([' ', '"', '\'']);
        let kind = value.split(|it: char| !it.is_ascii_alphanumeric()).next()?;
        (is_own && kind != "List").then(|| kind.strip_suffix("List").unwrap_or(kind))
    })
}

/// As in `nodes.yaml`, `web-deployment.yaml` and `secrets.json`.
fn bearing_of_name(file: &Path) -> Bearing {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = name.split(|it: char| !it.is_ascii_alphabetic()).collect();
    let stem = name.split('.').next().unwrap_or_default();
    let is_plural = |word: &str, kind: &str| {
        matches!(word.strip_prefix(kind.trim_end_matches('y')), Some("s" | "es" | "ies" | "ys"))
    };
    let names_irrelevant = |kind: &str| {
        let kind = kind.to_lowercase();
        stem.ends_with(&kind) || words.iter().any(|word| is_plural(word, &kind))
    };
    // A singular word that is not the last may be part of a product's name, as in node-exporter.
    let names_read = |kind: &Kind| {
        let kind = kind.api_name().to_lowercase();
        stem.ends_with(&kind) || words.iter().any(|word| is_plural(word, &kind))
    };
    if words.iter().any(|word| IRRELEVANT_NAMES.contains(word)) {
        Bearing::None
    } else if Kind::ALL.iter().any(names_read) {
        Bearing::Scheduling
    } else if IRRELEVANT_KINDS.split(' ').any(names_irrelevant) {
        Bearing::None
    } else if DUMP_NAMES.contains(&stem) || SHORT_NAMES.iter().any(|(short, _)| *short == stem) {
        Bearing::Scheduling
    } else {
        Bearing::Unknown
    }
}
