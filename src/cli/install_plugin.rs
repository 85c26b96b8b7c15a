//! `install-plugin`: gives this program the two names under which kubectl looks for a plugin.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::{Context, Error, Exit, completions_kubectl};

/// Make `kubectl schedrift` work, with completion
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift install-plugin
  schedrift install-plugin --dir ~/.local/bin")]
pub struct Args {
    /// A folder on PATH for the two links [default: the one that holds this program]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    dir: Option<PathBuf>,
    /// Replace other files of the same names
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let program = (env::current_exe().and_then(fs::canonicalize))
        .map_err(|error| format!("cannot find this program's own file: {error}"))?;
    let folder = args.dir.unwrap_or_else(|| program.with_file_name(""));
    let plugin = format!("kubectl-schedrift{EXE_SUFFIX}");
    // The second link leads to the first, so it survives a package manager moving the program.
    let links = [
        (folder.join(&plugin), program.as_path()),
        (folder.join(format!("{}{EXE_SUFFIX}", completions_kubectl::PROGRAM)), Path::new(&plugin)),
    ];
    let missing: Vec<_> = links.iter().filter(|(link, _)| !is_same(link, &program)).collect();
    if let Some((link, _)) = missing.iter().find(|(link, _)| link.exists() && !args.force) {
        let link = link.display();
        return Err(format!("{link} exists and is not this program; --force replaces it").into());
    }
    for (link, target) in missing {
        replace(&folder, link, target).map_err(|error| {
            format!("cannot create {}: {error}; choose another folder with --dir", link.display())
        })?;
    }
    context.inform(&format!("Installed in {}. Try: kubectl schedrift demo", folder.display()));
    if !env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| is_same(&it, &folder)) {
        context.warn(&format!("kubectl will not find it until {} is on PATH", folder.display()));
    }
    Ok(Exit::Clean)
}

fn is_same(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// A relative `target` is relative to the folder.
fn replace(folder: &Path, link: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    if link.symlink_metadata().is_ok() {
        fs::remove_file(link)?;
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    // Windows keeps symbolic links for administrators.
    #[cfg(not(unix))]
    return fs::copy(folder.join(target), link).map(drop);
}
