//! `snapshot`: exports a baseline.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Context, Error, Outcome, sources};
use crate::format::{self, snapshot::Snapshot};
use crate::model::Cluster;
use crate::report::count;

/// Record what decides scheduling, as a baseline for later audits
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift snapshot --output-file cluster.json.gz               # nodes, pods and all
  schedrift snapshot --config-only --output-file baseline.yaml   # small enough to review and commit
  schedrift snapshot --update baseline.yaml --accept 'pool/db:*' # that change was intended
  kubectl get nodes,pods,deploy,rs -A -o json | schedrift snapshot --from -")]
pub struct Args {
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

pub fn run(args: Args, context: &Context) -> Result<Outcome, Error> {
    let policy = context.policy()?;
    let cluster = sources::load(&args.current, None, None, &policy, context)?.current;
    write(&cluster, args.output, args.output_file.as_deref(), context)?;
    Ok(Outcome::Clean)
}

fn write(
    cluster: &Cluster,
    syntax: Option<Syntax>,
    file: Option<&Path>,
    context: &Context,
) -> Result<(), Error> {
    let mut caveats = cluster.caveats.clone();
    caveats.extend(cluster.scheduling.caveats(cluster.effective_version()));
    caveats.iter().for_each(|caveat| context.warn(&caveat.message));
    let snapshot = Snapshot::of(cluster, caveats);
    let text = match syntax.unwrap_or_else(|| Syntax::of(file)) {
        Syntax::Yaml => format::to_yaml(&snapshot)?,
        Syntax::Json if cluster.coverage.config_only => format::to_json(&snapshot)?,
        Syntax::Json => format::to_dense_json(&snapshot)?,
    };
    let Some(file) = file.filter(|file| *file != "-") else { return context.print(&text) };
    format::write_atomically(file, text.as_bytes())
        .map_err(|cause| format!("cannot write {}: {cause}", file.display()))?;
    context.inform(&format!("Wrote {}: {}.", file.display(), contents(cluster)));
    Ok(())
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
