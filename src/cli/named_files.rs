//! The files that a command line names, so that no output takes the place of an input or of another
//! output. They are found by the flags' value hints, so a new flag needs nothing here.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Command, ValueHint};

use super::Error;
use crate::{collect, format};

#[derive(Default)]
pub struct NamedFiles {
    /// With their flags, the baseline first.
    inputs: Vec<(String, PathBuf)>,
    outputs: Vec<PathBuf>,
}

impl NamedFiles {
    pub fn of(program: &Command, matches: &ArgMatches) -> Self {
        let mut files = Self::default();
        let Some((name, matches)) = matches.subcommand() else { return files };
        let own = program.find_subcommand(name).into_iter().flat_map(Command::get_arguments);
        for flag in own.chain(program.get_arguments()) {
            let values = matches.try_get_raw(flag.get_id().as_str()).ok().flatten();
            let is_path = matches!(flag.get_value_hint(), ValueHint::FilePath | ValueHint::AnyPath);
            for value in values.into_iter().flatten() {
                let value = value.to_string_lossy();
                match flag.get_long().unwrap_or_default() {
                    "report" => files.outputs.extend(value.split_once('=').map(|it| it.1.into())),
                    "output-file" => files.outputs.push(value.as_ref().into()),
                    // It is meant to be replaced.
                    "update" => {}
                    long if is_path => {
                        let path = if value == "-" { "/dev/stdin" } else { &value };
                        files.inputs.push((format!("--{long}"), path.into()));
                    }
                    _ => {}
                }
            }
        }
        files.inputs.sort_by_key(|(flag, _)| flag != "--baseline");
        files.inputs.push(("the policy".to_owned(), ".schedrift.yaml".into()));
        files.outputs.retain(|output| !format::is_stream(output));
        files
    }

    pub fn require_apart(&self) -> Result<(), Error> {
        for (index, output) in self.outputs.iter().enumerate() {
            let name = output.display();
            if self.outputs[..index].iter().any(|other| format::is_same_file(other, output)) {
                return Err(
                    format!("{name} is named for two outputs, and one would be lost").into()
                );
            }
            let is_read = |input: &Path| {
                (input.is_file() && format::is_same_file(input, output))
                    || is_source_in(output, input)
            };
            if let Some((flag, _)) = self.inputs.iter().find(|(_, input)| is_read(input)) {
                let advice = "write the output elsewhere";
                return Err(
                    format!("{name} is an input ({flag}), and would be lost; {advice}").into()
                );
            }
        }
        Ok(())
    }

    /// As `require_apart`, for inputs that no flag names.
    pub fn require_apart_from(&self, what: &str, inputs: Vec<PathBuf>) -> Result<(), Error> {
        let inputs = inputs.into_iter().map(|input| (what.to_owned(), input)).collect();
        Self { inputs, outputs: self.outputs.clone() }.require_apart()
    }

    /// A file that exists, on which to pin a finding that no manifest explains.
    pub fn anchor(&self) -> Option<PathBuf> {
        // Such as `owner/repo/.github/workflows/audit.yml@refs/heads/main`.
        let workflow = std::env::var("GITHUB_WORKFLOW_REF").ok().and_then(|name| {
            let (path, _) = name.splitn(3, '/').nth(2)?.split_once('@')?;
            Some(PathBuf::from(path))
        });
        let named = self
            .inputs
            .iter()
            .filter(|(flag, path)| flag != "--kubeconfig" && !path.starts_with("/dev"));
        let candidates =
            named.map(|(_, path)| path.clone()).chain(workflow).chain(["README.md".into()]);
        let files: Vec<_> = candidates.filter_map(|path| collect::first_file(&path)).collect();
        // One outside the checkout shows beside nothing.
        files.iter().find(|file| file.is_relative()).or(files.first()).cloned()
    }
}

/// An earlier report or snapshot in an audited folder may be replaced, but not the folder's objects.
fn is_source_in(file: &Path, folder: &Path) -> bool {
    let (Ok(file), Ok(folder)) = (file.canonicalize(), folder.canonicalize()) else { return false };
    file.is_file()
        && file.starts_with(folder)
        && collect::read_path(&file, "default".into())
            .is_ok_and(|read| read.objects.iter().next().is_some() || !read.scheduler.is_empty())
}
