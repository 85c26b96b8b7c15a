//! Where an audit's report goes, and in which formats.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itertools::Itertools;

use super::{Context, Error};
use crate::format;
use crate::report::audit::{self, AuditDocument};
use crate::report::{Location, View};

#[derive(clap::Args)]
pub struct Outputs {
    /// The format of the report on standard output
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// Also write the report to a file, such as html=audit.html (repeatable)
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file)]
    report: Vec<(Format, PathBuf)>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Markdown,
    Junit,
    Sarif,
    Prometheus,
    Html,
}

fn format_and_file(written: &str) -> Result<(Format, PathBuf), String> {
    let parts = written.split_once('=').filter(|(_, file)| !file.is_empty());
    let (format, file) = parts.ok_or("write one such as html=audit.html")?;
    let format = Format::from_str(format, true).map_err(|_| {
        let known = Format::value_variants().iter().filter_map(Format::to_possible_value);
        format!("the formats are {}", known.map(|it| it.get_name().to_owned()).join(", "))
    })?;
    Ok((format, file.into()))
}

impl Outputs {
    /// `anchor` is the file that stands for findings which no manifest explains.
    pub fn write(
        &self,
        document: &AuditDocument,
        anchor: Option<&Path>,
        context: &Context,
    ) -> Result<(), Error> {
        let anchor = anchor
            .map(|file| Location { file: file.to_string_lossy().as_ref().into(), line: Some(1) });
        let render = |format, view| -> Result<String, Error> {
            Ok(match format {
                Format::Text => audit::text(document, view),
                Format::Json => format::to_json(document)?,
                Format::Yaml => format::to_yaml(document)?,
                Format::Markdown => audit::markdown(document),
                Format::Junit => audit::junit(document)?,
                Format::Sarif => audit::sarif(document, anchor.as_ref())?,
                Format::Prometheus => audit::prometheus(document),
                Format::Html => audit::html(document),
            })
        };
        // First, so that the verdict is seen even if a file cannot be written.
        context.print(&render(self.output, context.view)?)?;
        let for_files = View { verbose: context.view.verbose, ..View::PLAIN };
        for (format, file) in &self.report {
            format::write_atomically(file, render(*format, for_files)?.as_bytes())
                .map_err(|cause| format!("cannot write {}: {cause}", file.display()))?;
        }
        Ok(())
    }
}
