//! What the sources say about schedulers: documents that hold a configuration, and containers that run one.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::scheduler::{Source, flags};
use crate::model::{Kind, ObjectId, Sym};

pub const OPENSHIFT_NAMESPACE: &str = "openshift-kube-scheduler";
pub const DEFAULT_SECURE_PORT: u16 = 10259;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub documents: Vec<Document>,
    pub launches: Vec<Launch>,
    /// ConfigMaps that a scheduler mounts and the server did not give, with the cause.
    pub withheld: BTreeMap<ObjectId, String>,
    /// A live cluster was searched. What is wrong there is a caveat, since its reader cannot simply correct it.
    pub searched: bool,
    /// Why the search could not see every pod, if so.
    pub hindrance: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub source: Source,
    /// As `Scheduler::location`.
    pub location: String,
    /// The local file, if any.
    pub place: String,
    /// The configuration itself, out of whatever held it, or why its text is no document.
    pub body: Result<Value, String>,
    /// It is in a dump of what a server stored, which its reader cannot simply correct.
    pub dumped: bool,
}

/// A container that may be a scheduler.
#[derive(Clone, Debug)]
pub struct Process {
    pub namespace: Sym,
    /// The name of the pod, or of the workload whose template this is.
    pub owner: Sym,
    pub kind: Kind,
    pub container: Sym,
    pub image: Sym,
    /// The command, then the arguments.
    pub words: Vec<String>,
    pub mounts: Vec<Mount>,
}

#[derive(Clone, Debug)]
pub struct Mount {
    pub path: String,
    pub sub_path: String,
    pub volume: Mounted,
}

#[derive(Clone, Debug)]
pub enum Mounted {
    /// `items` are pairs of key and path.
    ConfigMap {
        name: Sym,
        items: Vec<(String, String)>,
    },
    HostPath,
    Other,
}

/// What is kept of a process: how it was started, without anything that could be a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub id: ObjectId,
    pub kind: Kind,
    pub container: Sym,
    /// Known to be kube-scheduler. Other programs count only if their `--config` proves to be a scheduler's.
    pub stock: bool,
    pub config: ConfigFlag,
    pub flags: BTreeMap<String, String>,
    pub secure_port: u16,
}

/// Where `--config` leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfigFlag {
    Absent,
    ConfigMap(ObjectId, String),
    File(String),
}

/// How a ConfigMap's entry is named in reports and snapshots.
fn location(id: ObjectId, key: &str) -> String {
    format!("{id}, key {key}")
}

impl Document {
    /// One that a server gave, and not a file. If a scheduler's pod printed it, it stands for what that pod was given.
    pub fn served(source: Source, by: Option<&Launch>, body: Result<Value, String>) -> Self {
        let location = by.map(|launch| launch.config.location()).unwrap_or_default();
        Self { source, location, place: String::new(), body, dumped: false }
    }
}

impl ConfigFlag {
    /// As `Scheduler::location`.
    pub fn location(&self) -> String {
        match self {
            Self::Absent => String::new(),
            Self::ConfigMap(id, key) => location(*id, key),
            Self::File(path) => path.clone(),
        }
    }
}

impl Evidence {
    /// Takes a whole document if it is, or holds, a scheduler's configuration.
    pub fn add_document(&mut self, mut value: Value, place: &str) -> bool {
        let group =
            value["apiVersion"].as_str().and_then(|version| Some(version.split_once('/')?.0));
        let (source, body) = match value["kind"].as_str() {
            Some("SchedulerConfiguration") if group == Some("aks.azure.com") => {
                let text = value.pointer("/spec/rawConfig").and_then(Value::as_str);
                (
                    Source::Aks,
                    text.map_or_else(|| Err("spec.rawConfig is missing".to_owned()), parse),
                )
            }
            None if value["componentconfig"].is_object() => {
                (Source::Configz, Ok(value["componentconfig"].take()))
            }
            None if value["cluster"]["arn"].is_string()
                || value["cluster"]["kubeSchedulerConfig"].is_object() =>
            {
                (Source::Eks, Ok(from_eks(&value["cluster"]["kubeSchedulerConfig"])))
            }
            _ if is_configuration(&value) => (Source::File, Ok(value)),
            _ => return false,
        };
        self.documents.push(Document {
            source,
            location: String::new(),
            place: place.to_owned(),
            body,
            dumped: false,
        });
        true
    }

    /// Takes one entry of a ConfigMap if it is a scheduler's configuration.
    pub fn add_config_map(&mut self, id: ObjectId, key: &str, text: &str, place: &str) -> bool {
        // OpenShift keeps past revisions as config-1, config-2 and so on.
        let is_revision = id.namespace == OPENSHIFT_NAMESPACE && id.name.starts_with("config-");
        let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if is_revision
            || !(mentions(&["KubeSchedulerConfiguration"])
                || mentions(&["Policy"]) && mentions(&POLICY_FIELDS))
        {
            return false;
        }
        let body = parse(text);
        let is_ours = match &body {
            Ok(value) => is_configuration(value),
            Err(_) => {
                text.lines().any(|line| line.trim_end() == "kind: KubeSchedulerConfiguration")
            }
        };
        if is_ours {
            let (location, place) = (location(id, key), place.to_owned());
            self.documents.push(Document {
                source: Source::ConfigMap,
                location,
                place,
                body,
                dumped: false,
            });
        }
        is_ours
    }

    pub fn add_process(&mut self, process: Process) {
        self.launches.extend(Launch::of(&process));
    }

    pub fn append(&mut self, later: Self) {
        self.documents.extend(later.documents);
        self.launches.extend(later.launches);
        self.withheld.extend(later.withheld);
        self.searched |= later.searched;
        self.hindrance = later.hindrance.or(self.hindrance.take());
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty() && self.launches.is_empty() && !self.searched
    }
}

const POLICY_FIELDS: [&str; 3] = ["predicates", "priorities", "extenders"];

/// Kyverno and API auditing have a kind Policy too, each in a group of its own.
fn is_configuration(value: &Value) -> bool {
    let version = value["apiVersion"].as_str().unwrap_or("v1");
    value["kind"] == "KubeSchedulerConfiguration"
        || value["kind"] == "Policy" && (version == "v1" || version.starts_with("kubescheduler."))
}

pub fn parse(text: &str) -> Result<Value, String> {
    crate::format::value(text).map_err(|error| error.to_string())
}

/// The configuration that EKS's one setting amounts to.
fn from_eks(settings: &Value) -> Value {
    serde_json::json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": settings["nodeResourcesFit"]}]}],
    })
}

impl Launch {
    fn of(process: &Process) -> Option<Self> {
        // `sh -c` holds the whole command in one word.
        let split =
            |word: &String| match word.contains(char::is_whitespace) && !word.starts_with("--") {
                true => shlex::split(word).unwrap_or_default(),
                false => vec![word.clone()],
            };
        let words: Vec<_> = process.words.iter().flat_map(split).collect();
        let given = flags_in(&words);
        let value = |name| given.iter().rev().find(|flag| flag.0 == name).map(|flag| flag.1);
        let image = last_part(process.image.split('@').next().unwrap_or_default());
        let stock = image.starts_with("kube-scheduler") && !image.contains("extender")
            || words
                .iter()
                .any(|word| !word.starts_with('-') && last_part(word) == "kube-scheduler");
        let launch = Self {
            id: ObjectId { namespace: process.namespace, name: process.owner },
            kind: process.kind,
            container: process.container,
            stock,
            config: value("config").map_or(ConfigFlag::Absent, |path| follow(path, process)),
            flags: kept(&given),
            secure_port: value("secure-port")
                .and_then(|port| port.parse().ok())
                .unwrap_or(DEFAULT_SECURE_PORT),
        };
        // Hosted control planes run other clusters' schedulers as pods, each with credentials for its own cluster.
        let serves_another_cluster = !launch.is_in_system_namespace()
            && (value("kubeconfig").is_some() || value("authentication-kubeconfig").is_some());
        (!serves_another_cluster && (stock || matches!(launch.config, ConfigFlag::ConfigMap(..))))
            .then_some(launch)
    }

    pub fn is_in_system_namespace(&self) -> bool {
        ["kube-system", OPENSHIFT_NAMESPACE].contains(&self.id.namespace.as_str())
    }

    /// Named as installers name the control plane's own scheduler.
    pub fn is_named_as_main(&self) -> bool {
        self.stock
            && self.is_in_system_namespace()
            && self.id.name.trim_start_matches("openshift-").starts_with("kube-scheduler")
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Names and values, from `--name=value`, `--name value` and a bare `--name`.
fn flags_in(words: &[String]) -> Vec<(&str, &str)> {
    let flag = |(index, word): (usize, _)| {
        let word = String::as_str(word).strip_prefix("--")?;
        let next = words.get(index + 1).filter(|next| !next.starts_with('-'));
        Some(word.split_once('=').unwrap_or((word, next.map_or("true", String::as_str))))
    };
    words.iter().enumerate().filter_map(flag).collect()
}

fn kept(given: &[(&str, &str)]) -> BTreeMap<String, String> {
    let mut kept = BTreeMap::new();
    for &(name, value) in given {
        let known = flags::KEPT.iter().find(|flag| flag.0 == name);
        if name == flags::FEATURE_GATES {
            let settings = value.split(',').filter_map(|gate| gate.split_once('='));
            kept.extend(settings.map(|(gate, on)| {
                let gate = gate.trim().trim_start_matches("kube:");
                (format!("{name}/{gate}"), on.trim().to_lowercase())
            }));
        } else if known.is_some() || flags::instead_of(name).is_some() {
            let duration = value
                .parse::<crate::model::scheduler::args::Duration>()
                .ok()
                .filter(|_| name.ends_with("duration"));
            let value = duration.map_or_else(|| value.to_owned(), |duration| duration.to_string());
            match known {
                Some(&(_, default)) if value == default => kept.remove(name),
                _ => kept.insert(name.to_owned(), value),
            };
        }
    }
    flags::gathered(kept)
}

/// Follows a path in the container through its deepest mount.
fn follow(path: &str, process: &Process) -> ConfigFlag {
    let in_namespace = |name| ObjectId { namespace: process.namespace, name };
    if process.namespace == OPENSHIFT_NAMESPACE {
        // The operator copies this ConfigMap to the host for the static pod.
        return ConfigFlag::ConfigMap(in_namespace("config".into()), "config.yaml".into());
    }
    let below = |mount: &Mount| {
        let rest = path.strip_prefix(mount.path.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| format!("{}{rest}", mount.sub_path))
    };
    let holders = process.mounts.iter().filter_map(|mount| Some((mount, below(mount)?)));
    match holders.max_by_key(|(mount, _)| mount.path.len()) {
        Some((Mount { volume: Mounted::ConfigMap { name, items }, .. }, file)) => {
            let file = file.trim_start_matches('/');
            let key = items.iter().find(|item| item.1 == file).map_or(file, |item| &item.0);
            ConfigFlag::ConfigMap(in_namespace(*name), key.to_owned())
        }
        _ => ConfigFlag::File(path.to_owned()),
    }
}
