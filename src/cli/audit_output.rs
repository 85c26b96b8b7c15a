//! Where an audit's report goes, and in which formats.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itertools::Itertools;

use super::{Context, Error};
use crate::format;
use crate::report::View;
use crate::report::audit::{self, AuditDocument, FleetDocument};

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
    /// Whether one of the reports is in HTML.
    pub fn has_page(&self) -> bool {
        let mut formats = self.report.iter().map(|(format, _)| *format).chain([self.output]);
        formats.any(|format| matches!(format, Format::Html))
    }

    /// `anchor` is the file that stands for findings which no manifest explains [default: an input].
    pub fn write(
        &self,
        document: &AuditDocument,
        anchor: Option<&Path>,
        context: &Context,
    ) -> Result<(), Error> {
        let render = |format, view| render(format, document, view, anchor, context);
        // First, so that the verdict is seen even if a file cannot be written.
        match self.output {
            Format::Json => context.write(|out| format::write_json(document, out))?,
            other => context.print(&render(other, context.view)?)?,
        }
        self.save(&render, context)
    }

    pub fn write_fleet(&self, fleet: &FleetDocument, context: &Context) -> Result<(), Error> {
        let merged = LazyCell::new(|| fleet.merged());
        let render = |format: Format, view: View| -> Result<String, Error> {
            Ok(match format {
                Format::Json => format::to_json(fleet)?,
                Format::Yaml => format::to_yaml(fleet)?,
                Format::Junit => audit::fleet_junit(fleet)?,
                Format::Prometheus => audit::fleet_prometheus(fleet),
                other => render(other, &merged, view, None, context)?,
            })
        };
        context.print(&render(self.output, context.view)?)?;
        self.save(&render, context)
    }

    /// Writes the files of `--report`. One that fails does not keep the others from being written.
    fn save(
        &self,
        render: &dyn Fn(Format, View) -> Result<String, Error>,
        context: &Context,
    ) -> Result<(), Error> {
        let for_files = View { verbose: context.view.verbose, ..View::PLAIN };
        let save =
            |(format, file): &(Format, PathBuf)| context.save(file, &render(*format, for_files)?);
        let failures = self.report.iter().filter_map(|report| save(report).err()).join("\n");
        if failures.is_empty() { Ok(()) } else { Err(failures.into()) }
    }
}

fn render(
    format: Format,
    document: &AuditDocument,
    view: View,
    anchor: Option<&Path>,
    context: &Context,
) -> Result<String, Error> {
    Ok(match format {
        Format::Text => audit::text(document, view),
        Format::Json => format::to_json(document)?,
        Format::Yaml => format::to_yaml(document)?,
        Format::Markdown => audit::markdown(document),
        Format::Junit => audit::junit(document)?,
        Format::Sarif => sarif(document, anchor, context)?,
        Format::Prometheus => audit::prometheus(document),
        Format::Html => audit::html(document),
    })
}

fn sarif(
    document: &AuditDocument,
    anchor: Option<&Path>,
    context: &Context,
) -> Result<String, Error> {
    let checkout = std::env::current_dir().unwrap_or_default();
    let relative = |file: &Path| file.strip_prefix(&checkout).unwrap_or(file).display().to_string();
    let anchor = anchor.map(Path::to_owned).or_else(|| context.files.anchor());
    let has_files = anchor.as_deref().is_some_and(Path::is_file);
    // Standard input and pipes are no place to show a finding.
    let file_named = |name: &str| {
        let file = Path::new(name);
        (!has_files || (file.is_file() && !file.starts_with("/dev"))).then(|| relative(file))
    };
    let anchor = anchor.as_deref().map_or_else(|| "cluster".to_owned(), relative);
    Ok(audit::sarif(document, &audit::Files { named: &file_named, anchor: &anchor })?)
}
