//! What a watch reads besides its cluster. Each worker reads it afresh, so it must be there to be read again.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use walkdir::WalkDir;

use super::Args;
use crate::cli::sources::Terminal;
use crate::cli::{Context, Error};
use crate::format;
use crate::policy::Policy;
use crate::run::snapshot;
use crate::run::sources::{self, Request, SideRequest, Source};

pub struct Inputs {
    pub pinned: Option<Pinned>,
    /// Without those that the policy extends, which change with it.
    files: Vec<PathBuf>,
    stamps: Vec<Stamp>,
}

/// A baseline that could be read only once, such as `live` or a pipe.
pub struct Pinned {
    pub name: String,
    pub snapshot: String,
}

type Stamp = (PathBuf, u64, Option<SystemTime>);

/// The context of the one live cluster in `--from`, if it names one.
pub fn followed(request: &Request) -> Result<Option<&str>, Error> {
    let live = request.current.sources.iter().filter_map(|source| match source {
        Source::Live(context) => Some(context.as_deref()),
        _ => None,
    });
    let message = "watch follows one live cluster; give --from live or live:CONTEXT, or use audit";
    live.exactly_one().map_err(|_| message.into())
}

impl Inputs {
    pub fn new(args: &Args, context: &Context) -> Result<Self, Error> {
        let request = args.request();
        let overlays = request.current.sources.iter().filter(|it| !matches!(it, Source::Live(_)));
        let policy = context.policy()?;
        let policy_file = Policy::named(&policy.name).is_none().then(|| Path::new(&policy.name));
        let others = [
            request.current.scheduler_config.as_deref(),
            request.instance_types.as_deref(),
            policy_file,
        ];
        let others = others.into_iter().flatten().map(|path| Source::Path(path.to_owned()));
        let mut files = Vec::new();
        for source in overlays.chain(&request.selection.files).cloned().chain(others) {
            let path = lasting_path(&source).ok_or_else(|| {
                format!("{source} can be read only once; watch needs a file or a folder here")
            })?;
            files.push(path.to_owned());
        }
        let mut pinned = None;
        if let Some(baseline) = &request.baseline {
            let config = baseline.scheduler_config.clone().map(Source::Path);
            let sources = baseline.sources.iter().chain(&config);
            match sources.map(lasting_path).collect::<Option<Vec<_>>>() {
                Some(paths) => files.extend(paths.into_iter().map(Path::to_owned)),
                None => pinned = Some(pin(baseline, args, &policy, context)?),
            }
        }
        Ok(Self { pinned, stamps: stamps(&files, context), files })
    }

    /// Whether a file differs from when this was last asked.
    pub fn have_changed(&mut self, context: &Context) -> bool {
        let earlier = std::mem::replace(&mut self.stamps, stamps(&self.files, context));
        earlier != self.stamps
    }
}

/// A path that does not exist counts, since its reader has the better error.
fn lasting_path(source: &Source) -> Option<&Path> {
    let Source::Path(path) = source else { return None };
    let is_stream = path == "-" || (path.exists() && !path.is_file() && !path.is_dir());
    (!is_stream).then_some(path)
}

/// Hidden files are not read, and a log or a repository among them would never be at rest.
fn stamps(files: &[PathBuf], context: &Context) -> Vec<Stamp> {
    let is_read = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = |path| WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let stamp = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok().filter(|it| it.is_file())?;
        Some((entry.into_path(), metadata.len(), metadata.modified().ok()))
    };
    let policies = context.policy_files();
    files
        .iter()
        .chain(&policies)
        .flat_map(|path| walk(path).filter_entry(is_read))
        .flatten()
        .filter_map(stamp)
        .collect()
}

fn pin(
    baseline: &SideRequest,
    args: &Args,
    policy: &Policy,
    context: &Context,
) -> Result<Pinned, Error> {
    let mut request = Request { current: baseline.clone(), baseline: None, ..args.request() };
    request.selection.files.clear();
    let host = Terminal { connection: &args.current.connection.for_policy(policy), context };
    let cluster = sources::load(&request, policy, &host)?.current;
    let snapshot = format::to_dense_json(&snapshot::document(&cluster))?;
    Ok(Pinned { name: format!("{} at the start", cluster.name), snapshot })
}
