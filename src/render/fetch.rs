//! Charts and repositories from other hosts, and which hosts may be asked.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use super::git::Git;
use super::memo::Memo;
use super::program::{Program, Stage};
use super::tree::{File, Files, Tree};
use super::{Options, path};
use crate::format;

/// The hosts of one side. The previous side is trusted, and the change may use what that uses.
#[derive(Default)]
pub struct Hosts {
    /// None if all are.
    allowed: Option<BTreeSet<String>>,
    used: Mutex<BTreeSet<String>>,
}

impl Hosts {
    /// For the side after this one.
    pub fn and_those_of(&self, options: &Options) -> Self {
        let mut allowed = self.used.lock().expect("no thread panics").clone();
        let with_scheme = |name: &String| match name.split_once("://") {
            Some(_) => name.clone(),
            None => format!("https://{name}"),
        };
        allowed.extend(options.fetch_from.iter().filter_map(|name| host_of(&with_scheme(name))));
        Self { allowed: Some(allowed), ..Self::default() }
    }

    pub fn admit(&self, url: &str) -> Result<(), String> {
        let host = host_of(url).ok_or("its source is no HTTP, OCI or SSH address")?;
        if self.allowed.as_ref().is_some_and(|allowed| !allowed.contains(&host)) {
            return Err(format!(
                "it needs {host}, which the previous side does not use; allow that with --fetch-from {host}"
            ));
        }
        self.used.lock().expect("no thread panics").insert(host);
        Ok(())
    }
}

/// With its port, unless that is the usual one.
fn host_of(url: &str) -> Option<String> {
    let (authority, usual_port) = match url.split_once("://") {
        Some(("https" | "oci", rest)) => (rest, ":443"),
        Some(("http", rest)) => (rest, ":80"),
        Some(("ssh", rest)) => (rest, ":22"),
        Some(_) => return None,
        None => (url.split_once(':').filter(|(user, _)| user.contains('@'))?.0, ":22"),
    };
    let authority = authority.split('/').next()?;
    // Programs disagree on where such a host ends.
    if authority.contains(['\\', '?', '#', ' ', '%']) || authority.starts_with('-') {
        return None;
    }
    let host = authority.rsplit('@').next()?;
    Some(host.strip_suffix(usual_port).unwrap_or(host).to_lowercase()).filter(|it| !it.is_empty())
}

/// A repository's host and path, however its URL is spelt.
pub fn repository_name(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let rest = rest.split_once('@').map_or(rest, |(_, rest)| rest).replace(":22/", "/");
    rest.replace(':', "/").trim_end_matches('/').trim_end_matches(".git").to_lowercase()
}

/// A chart in a Helm repository or an OCI registry.
#[derive(Clone, Default, Hash)]
pub struct RemoteChart {
    pub repository: String,
    /// Empty if `repository` is the chart's own OCI address.
    pub name: String,
    /// A version, a range, an OCI tag, or a digest such as `sha256:…`. Empty for the newest.
    pub version: String,
    pub plain_http: bool,
}

#[derive(Default)]
pub struct Fetched {
    charts: Memo<Result<File, String>>,
    repositories: Memo<Result<Repository, String>>,
}

/// With the temporary folder that holds it.
type Repository = (Arc<Tree>, Arc<Stage>);

impl Fetched {
    /// The chart's archive. A range is resolved once, so both sides get the same version.
    pub fn chart(&self, chart: &RemoteChart, options: &Options) -> Result<File, String> {
        self.charts.get(chart, || {
            let cached = chart.place_in_cache();
            if let Some(bytes) = cached.as_ref().and_then(|file| fs::read(file).ok()) {
                return Ok(File::new(None, bytes));
            }
            let bytes = chart.pull(options).map_err(|cause| {
                let name = if chart.name.is_empty() { &chart.repository } else { &chart.name };
                let chart = format!("{} {}", path::name(name), chart.version);
                format!("the chart {} cannot be fetched: {cause}", chart.trim_end())
            })?;
            if let Some(file) = cached {
                // Without a cache it is only slower.
                let _ = file.parent().map(fs::create_dir_all);
                let _ = format::write_atomically(&file, &bytes);
            }
            Ok(File::new(None, bytes))
        })
    }

    pub fn repository(
        &self,
        url: &str,
        revision: &str,
        options: &Options,
    ) -> Result<Arc<Tree>, String> {
        let fetched = self.repositories.get((url, revision), || {
            let stage = Stage::of(&Files::new())?;
            let git = Git { folder: stage.root.clone(), limit: options.limit };
            git.fetch(url, if revision.is_empty() { "HEAD" } else { revision }).map_err(
                |cause| {
                    format!("the repository {} cannot be fetched: {cause}", repository_name(url))
                },
            )?;
            Ok((Arc::new(Tree::fetched(git.folder)), Arc::new(stage)))
        });
        fetched.map(|(tree, _)| tree)
    }
}

impl RemoteChart {
    fn is_digest(&self) -> bool {
        self.version.starts_with("sha256:")
    }

    /// None for a range or a tag such as `latest`, which may mean another chart tomorrow.
    fn place_in_cache(&self) -> Option<PathBuf> {
        if !self.is_digest() && !is_exact(&self.version) {
            return None;
        }
        let home = || Some(env::home_dir()?.join(".cache"));
        let cache = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
        let key = sha256(&format!("{}\n{}\n{}", self.repository, self.name, self.version));
        Some(cache.or_else(home)?.join("schedrift/charts").join(format!("{key}.tgz")))
    }

    fn pull(&self, options: &Options) -> Result<Vec<u8>, String> {
        let stage = Stage::of(&Files::new())?;
        let mut helm = Program::Helm.command(&stage.root);
        helm.args(["pull", "--destination=."]).args(self.plain_http.then_some("--plain-http"));
        let mut address = self.name.clone();
        if self.repository.starts_with("oci://") {
            let whole = format!("{}/{}", self.repository.trim_end_matches('/'), self.name);
            address = whole.trim_end_matches('/').to_owned();
        } else {
            helm.arg(format!("--repo={}", self.repository));
        }
        if self.is_digest() {
            address = format!("{address}@{}", self.version);
        } else if !self.version.is_empty() {
            helm.arg(format!("--version={}", self.version));
        }
        Program::Helm.run(helm.args(["--", &address]), options.limit)?;
        let archive = fs::read_dir(&stage.root).ok().and_then(|mut files| files.next()?.ok());
        archive.and_then(|it| fs::read(it.path()).ok()).ok_or("helm saved no chart".to_owned())
    }
}

/// Whether a version is one version, and no range.
pub fn is_exact(version: &str) -> bool {
    semver::Version::parse(version.trim_start_matches('v')).is_ok()
}

pub fn sha256(text: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
