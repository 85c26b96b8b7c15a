//! Finds the policy and follows its `extends`.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{BUILT_IN, Policy, PolicyFile};

const IN_WORKING_FOLDER: [&str; 2] = [".schedrift.yaml", ".schedrift.yml"];

pub fn load(choice: Option<&str>) -> Result<Policy, String> {
    let found = || {
        IN_WORKING_FOLDER
            .into_iter()
            .find(|name| Path::new(name).is_symlink() || Path::new(name).exists())
    };
    resolve(choice.or_else(found).unwrap_or("default"), &[])
}

/// `chain` holds the files that led here, the user's own first.
fn resolve(name: &str, chain: &[PathBuf]) -> Result<Policy, String> {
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
    let chain = [chain, std::slice::from_ref(&path)].concat();
    if goes_round {
        let circle = chain.iter().map(|file| file.display()).join(" extends ");
        return Err(format!("a policy cannot extend itself: {circle}"));
    }
    let file = PolicyFile::parse(&text).map_err(|mistakes| {
        let said =
            mistakes.iter().map(|it| format!("{}:{}: {}", path.display(), it.line, it.message));
        said.take(20).join("\n")
    })?;
    let base = resolve(file.extends.as_deref().unwrap_or("default"), &chain)?;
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
