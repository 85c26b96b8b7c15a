//! Finds the policy and follows its `extends`.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{BUILT_IN, Policy, PolicyFile};

const IN_WORKING_FOLDER: [&str; 2] = [".schedrift.yaml", ".schedrift.yml"];

pub fn load(choice: Option<&str>) -> Result<Policy, String> {
    resolve(first_name(choice), &mut Vec::new())
}

impl Policy {
    /// The file that `load` would read and those that it extends, as far as they can be read.
    pub fn files(choice: Option<&str>) -> Vec<PathBuf> {
        let mut chain = Vec::new();
        // Whoever loads it reports the error.
        let _ = resolve(first_name(choice), &mut chain);
        chain
    }
}

fn first_name(choice: Option<&str>) -> &str {
    let is_there = |name: &&str| Path::new(name).is_symlink() || Path::new(name).exists();
    choice.or_else(|| IN_WORKING_FOLDER.into_iter().find(is_there)).unwrap_or("default")
}

/// `chain` holds the files that led here, the user's own first. It gains those that are read from here on.
fn resolve(name: &str, chain: &mut Vec<PathBuf>) -> Result<Policy, String> {
    if let Some(policy) = Policy::named(name) {
        return Ok(policy);
    }
    let folder = chain.last().and_then(|file| file.parent()).unwrap_or(Path::new(""));
    let path = folder.join(name);
    let text = crate::format::read_text(&path).map_err(|cause| unreadable(&path, chain, &cause))?;
    let is_again = |earlier: &PathBuf| {
        earlier
            .canonicalize()
            .is_ok_and(|earlier| path.canonicalize().is_ok_and(|this| this == earlier))
    };
    let goes_round = chain.iter().any(is_again);
    chain.push(path.clone());
    if goes_round {
        let circle = chain.iter().map(|file| file.display()).join(" extends ");
        return Err(format!("a policy cannot extend itself: {circle}"));
    }
    let file = PolicyFile::parse(&text).map_err(|mistakes| {
        let said =
            mistakes.iter().map(|it| format!("{}:{}: {}", path.display(), it.line, it.message));
        said.take(20).join("\n")
    })?;
    let base = resolve(file.extends.as_deref().unwrap_or("default"), chain)?;
    Ok(file.over(base, &path.to_string_lossy()))
}

fn unreadable(path: &Path, chain: &[PathBuf], cause: &std::io::Error) -> String {
    let wanted_by = chain.last().map(|file| format!(", which {} extends", file.display()));
    let mut message = format!(
        "cannot read the policy {}{}: {cause}",
        path.display(),
        wanted_by.unwrap_or_default()
    );
    if path.extension().is_none() {
        let names = BUILT_IN.iter().map(|(name, _)| name).join(", ");
        message += &format!("\nThe built-in policies are {names}.");
    }
    message
}
