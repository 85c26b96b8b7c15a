//! `completions`: shell completions and the man page, made from the flag definitions.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{Context, Error, Exit};

/// Print completions for a shell, or the man page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(schedrift completions bash)
  schedrift completions fish > ~/.config/fish/completions/schedrift.fish
  schedrift completions man | man -l -
  schedrift completions --output-dir completions")]
pub struct Args {
    /// What to print
    #[arg(value_name = "SHELL", required_unless_present = "output_dir")]
    target: Option<Target>,
    /// Write it into this folder under its usual name; without SHELL, write them all
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    Bash,
    Zsh,
    Fish,
    Powershell,
    Man,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let wanted = |target: &&Target| args.target.is_none_or(|only| only == **target);
    for target in Target::value_variants().iter().filter(wanted) {
        let content = target.render()?;
        match &args.output_dir {
            Some(folder) => save(&folder.join(target.file_name()), &content)?,
            None => context.write(|out| out.write_all(&content))?,
        }
    }
    Ok(Exit::Clean)
}

fn save(path: &Path, content: &[u8]) -> Result<(), String> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and(fs::write(path, content));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}

impl Target {
    /// The name under which its shell looks for it.
    fn file_name(self) -> &'static str {
        match self {
            Self::Bash => "schedrift.bash",
            Self::Zsh => "_schedrift",
            Self::Fish => "schedrift.fish",
            Self::Powershell => "_schedrift.ps1",
            Self::Man => "schedrift.1",
        }
    }

    fn render(self) -> io::Result<Vec<u8>> {
        let shell = match self {
            Self::Bash => Shell::Bash,
            Self::Zsh => Shell::Zsh,
            Self::Fish => Shell::Fish,
            Self::Powershell => Shell::PowerShell,
            Self::Man => return man_page().map(String::into_bytes),
        };
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut super::command(), "schedrift", &mut script);
        Ok(script)
    }
}

/// One page with a section for each command, so that one search covers every flag.
fn man_page() -> io::Result<String> {
    let root = super::command();
    let man = Man::new(root.clone());
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + &examples(&root);
    for command in root.get_subcommands() {
        page += &man_section(command)?;
    }
    // Every piece opens with the same two definitions, which the page needs only once.
    let preamble = Roff::new().render();
    Ok(format!("{preamble}{}", page.replace(&preamble, "")))
}

fn man_section(command: &clap::Command) -> io::Result<String> {
    let title = format!("schedrift {}", command.get_name());
    let man = Man::new(command.clone().bin_name(&title).disable_help_flag(true));
    let mut body = Vec::new();
    man.render_description_section(&mut body)?;
    man.render_synopsis_section(&mut body)?;
    man.render_options_section(&mut body)?;
    let body = String::from_utf8_lossy(&body).into_owned() + &examples(command);
    let heading = Roff::new().control("SH", [title.to_uppercase().as_str()]).render();
    Ok(heading + &body.replace("\n.SH DESCRIPTION", "").replace("\n.SH ", "\n.SS "))
}

/// Left unfilled, since filling would run the commands together.
fn examples(command: &clap::Command) -> String {
    let Some(help) = command.get_after_long_help().or(command.get_after_help()) else {
        return String::new();
    };
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in help.to_string().lines().filter(|line| *line != "Examples:") {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []).render()
}
