//! `demo`: the audit of a built-in example.

use std::path::{Path, PathBuf};

use super::audit_output::Outputs;
use super::{Context, Error, Exit};
use crate::format;
use crate::run::{audit, sources};

const BASELINE: (&str, &str) = ("baseline.yaml", include_str!("../../fixtures/demo/baseline.yaml"));
const CLUSTER: (&str, &str) = ("cluster.yaml", include_str!("../../fixtures/demo/cluster.yaml"));

/// Audit a built-in example, to see what a report looks like
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift demo                   # the report
  schedrift demo -o html > a.html  # the same as a page
  schedrift demo --save example    # keep its two clusters, to try the other commands on")]
pub struct Args {
    /// Write the example's baseline.yaml and cluster.yaml into this folder
    #[arg(long, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    save: Option<PathBuf>,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    // The policy of whatever folder this runs in was not written for the example.
    let policy = context.chosen_policy()?.unwrap_or_default();
    if let Some(folder) = &args.save {
        save(folder)?;
    }
    let loaded = sources::from_text(BASELINE, CLUSTER, &policy)?;
    let request =
        audit::Request { draws_map: args.outputs.has_page(), ..audit::Request::default() };
    let document = audit::run(&request, &loaded, &policy, &context.counter("auditing"))?;
    args.outputs.write(&document, Some(Path::new(BASELINE.0)), context)?;
    Ok(Exit::Clean)
}

/// `baseline.yaml` is a likely name for a real baseline, so no other file is replaced.
fn save(folder: &Path) -> Result<(), Error> {
    let files = [BASELINE, CLUSTER].map(|(name, text)| (folder.join(name), text.as_bytes()));
    let is_other =
        |(file, text): &&(PathBuf, &[u8])| std::fs::read(file).is_ok_and(|it| it != *text);
    if let Some((file, _)) = files.iter().find(is_other) {
        return Err(format!("{} already exists; choose another folder", file.display()).into());
    }
    for (file, text) in files {
        std::fs::create_dir_all(folder)
            .and_then(|()| format::write_atomically(&file, text))
            .map_err(|cause| format!("cannot write {}: {cause}", file.display()))?;
    }
    Ok(())
}
