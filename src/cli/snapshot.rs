//! `snapshot`: exports a baseline.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Context, Error, Exit, sources};
use crate::drift::baseline;
use crate::format;
use crate::model::Cluster;
use crate::policy::{Glob, Policy};
use crate::report::{count, some_of};
use crate::run::snapshot;

/// Record what decides scheduling, as a baseline for later audits
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift snapshot --output-file cluster.json.gz               # nodes, pods and all
  schedrift snapshot --config-only --output-file baseline.yaml   # small enough to review and commit
  schedrift snapshot --update baseline.yaml --accept 'pool/db:*' # that change was intended
  schedrift snapshot --from dump --output-file baseline.yaml               # from what dump-script made")]
pub struct Args {
    /// Keep pools instead of nodes, and no pods or replica counts, so that only drift changes it
    #[arg(long)]
    config_only: bool,
    /// Take intended changes into this snapshot, and leave the others failing
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    #[arg(requires = "accept", conflicts_with = "config_only")]
    update: Option<PathBuf>,
    /// The changes that --update takes, by id or subject, such as 'pool/db:*'; repeatable
    #[arg(long, value_name = "ID-GLOB", requires = "update")]
    accept: Vec<Glob>,
    /// Replace this file, in one step, instead of printing; a name that ends in .gz is compressed
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output_file: Option<PathBuf>,
    /// The syntax [default: json for a file that ends in .json or .json.gz, else yaml]
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Syntax>,
    #[command(flatten)]
    current: sources::Current,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Syntax {
    Yaml,
    Json,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let policy = context.policy()?;
    if let Some(file) = &args.update {
        return update(file, &args, &policy, context).map(|()| Exit::Clean);
    }
    let mut cluster = sources::load(&args.current, None, None, &policy, context)?.current;
    snapshot::require_whole(&cluster)?;
    if args.config_only {
        cluster = baseline::config_only(&cluster, &policy);
    }
    warn_of_gaps(&cluster, context);
    let file = args.output_file.as_deref();
    if let Some(file) = write(&cluster, args.output, file, context)? {
        context.inform(&format!("Wrote {}: {}.", file.display(), contents(&cluster)));
    }
    Ok(Exit::Clean)
}

fn update(file: &Path, args: &Args, policy: &Policy, context: &Context) -> Result<(), Error> {
    let original = snapshot::to_update(file)?;
    let old = sources::Baseline::of_file(file);
    let loaded = sources::load(&args.current, Some(&old), None, policy, context)?;
    let (old, current) = (loaded.baseline.unwrap_or_default(), loaded.current);
    snapshot::require_whole(&current)?;
    warn_of_gaps(&current, context);
    let accepted = baseline::accept(&old, &current, &args.accept, policy)?;
    // With nothing to take, the file keeps its comments and its date.
    if !accepted.taken.is_empty() || args.output_file.is_some() {
        match args.output_file.as_deref().filter(|other| !format::is_same_file(other, file)) {
            Some(other) => {
                write(&accepted.cluster, args.output, Some(other), context)?;
            }
            None => {
                let own = if original.is_json() { Syntax::Json } else { Syntax::Yaml };
                let text = render(&accepted.cluster, args.output.unwrap_or(own))?;
                (original.replace(&text))
                    .map_err(|cause| format!("cannot update {}: {cause}", file.display()))?;
            }
        }
    }
    let most = if context.view.verbose { usize::MAX } else { 8 };
    context.inform(&match accepted.taken.len() {
        0 => "There was no change to accept.".to_owned(),
        taken => {
            format!("Accepted {}: {}.", count(taken, "change"), some_of(&accepted.taken, most))
        }
    });
    if !accepted.left.is_empty() {
        context.inform(&format!("Still drifting: {}.", some_of(&accepted.left, most)));
    }
    Ok(())
}

fn warn_of_gaps(cluster: &Cluster, context: &Context) {
    snapshot::gaps(cluster).iter().for_each(|caveat| context.warn(&caveat.message));
}

/// Returns the file, unless it went to stdout.
fn write<'a>(
    cluster: &Cluster,
    syntax: Option<Syntax>,
    file: Option<&'a Path>,
    context: &Context,
) -> Result<Option<&'a Path>, Error> {
    let text = render(cluster, syntax.unwrap_or_else(|| Syntax::of(file)))?;
    context.save(file.unwrap_or(Path::new("-")), &text)?;
    Ok(file.filter(|file| !format::is_stdout(file)))
}

fn render(cluster: &Cluster, syntax: Syntax) -> Result<String, Error> {
    let snapshot = snapshot::document(cluster);
    Ok(match syntax {
        Syntax::Yaml => format::to_yaml(&snapshot)?,
        Syntax::Json if cluster.coverage.config_only => format::to_json(&snapshot)?,
        Syntax::Json => format::to_dense_json(&snapshot)?,
    })
}

fn contents(cluster: &Cluster) -> String {
    let pools = cluster.nodes.iter().map(|node| node.pool.name).unique().count();
    let mut parts = vec![count(pools, "pool"), count(cluster.workloads.len(), "workload")];
    if !cluster.coverage.config_only {
        parts.extend([count(cluster.nodes.len(), "node"), count(cluster.pods.len(), "pod")]);
    }
    parts.join(", ")
}

impl Syntax {
    fn of(file: Option<&Path>) -> Self {
        let name = file.map(|file| file.to_string_lossy().to_lowercase()).unwrap_or_default();
        if name.trim_end_matches(".gz").ends_with(".json") { Self::Json } else { Self::Yaml }
    }
}
