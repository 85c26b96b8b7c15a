//! What git knows: the two sides of `--base`, a checkout's remotes, and other repositories.
//! Only commands that read are run in the user's checkout.

use std::collections::BTreeMap;
use std::io::{BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use itertools::Itertools;

use super::program::{Failure, Program};
use super::tree::{File, Node, Tree};

const LINK: &str = "120000";
const SUBMODULE: &str = "160000";
const NOTHING: &str = "000000";

pub struct Git {
    pub folder: PathBuf,
    pub limit: Duration,
}

/// A checkout, and the same at its merge base.
pub struct Comparison {
    pub previous: Tree,
    pub change: Tree,
    /// The files that may differ.
    pub edited: Vec<String>,
    pub moved_submodules: Vec<String>,
}

/// A line of `git diff-index`.
struct Edit<'a> {
    path: &'a str,
    old_mode: &'a str,
    new_mode: &'a str,
    old_blob: &'a str,
}

impl Git {
    /// At the top of the checkout that holds the current directory.
    pub fn here(limit: Duration) -> Result<Self, String> {
        match (Self { folder: ".".into(), limit }).text(&["rev-parse", "--show-toplevel"]) {
            Ok(top) => {
                let folder = Path::new(&top).canonicalize().map_err(|it| format!("{top}: {it}"))?;
                Ok(Self { folder, limit })
            }
            Err(failure) => Err(format!("--base needs a git checkout: {}", String::from(failure))),
        }
    }

    pub fn compare_with(&self, base: &str) -> Result<Comparison, String> {
        let commit = self.merge_base(base)?;
        let listed = self.text(&["ls-files", "-z", "--cached"])?;
        let untracked = self.text(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let differences = self.text(&["diff-index", "-z", "--no-renames", &commit, "--"])?;
        let edits = differences.split('\0').tuples().filter_map(Edit::of).collect_vec();

        let on_disk = |path: &str| (path.trim_end_matches('/').to_owned(), Node::OnDisk);
        let mut before: BTreeMap<_, _> = listed.split_terminator('\0').map(on_disk).collect();
        let mut after = before.clone();
        let (submodules, edits): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|it| [it.old_mode, it.new_mode].contains(&SUBMODULE));
        let old_blobs = edits.iter().filter(|it| it.old_mode != NOTHING).map(|it| it.old_blob);
        let mut blobs = self.blobs(&old_blobs.collect_vec())?.into_iter();
        for edit in &edits {
            let blob = if edit.old_mode == NOTHING { None } else { blobs.next() };
            let node = match blob {
                None => Node::Absent,
                Some(target) if edit.old_mode == LINK => {
                    Node::Link(String::from_utf8_lossy(&target).into_owned())
                }
                Some(bytes) => Node::File(File::new(Some(edit.path.into()), bytes)),
            };
            before.insert(edit.path.to_owned(), node);
            if edit.new_mode == NOTHING {
                after.remove(edit.path);
            }
        }
        after.extend(untracked.split_terminator('\0').map(on_disk));
        let edited = edits.iter().map(|edit| edit.path).chain(untracked.split_terminator('\0'));
        Ok(Comparison {
            previous: Tree::listed(self.folder.clone(), before),
            change: Tree::listed(self.folder.clone(), after),
            edited: edited.map(str::to_owned).collect(),
            moved_submodules: submodules.iter().map(|edit| edit.path.to_owned()).collect(),
        })
    }

    fn merge_base(&self, base: &str) -> Result<String, String> {
        const FETCH: &str = "in CI, check out the whole history (`fetch-depth: 0`, `GIT_DEPTH: 0`)";
        let commit = self.commit(base);
        let commit =
            commit.ok_or_else(|| format!("--base {base}: git knows no such ref; {FETCH}"))?;
        self.text(&["merge-base", &commit, "HEAD"])
            .map_err(|_| format!("--base {base}: it shares no commit with HEAD; {FETCH}"))
    }

    /// The commit that a ref names, if this repository has it.
    pub fn commit(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).ok()
    }

    /// Their URLs. None without git or a checkout.
    pub fn remotes(&self) -> Vec<String> {
        let lines = self.text(&["config", "--local", "--get-regexp", r"^remote\..*\.url$"]);
        let lines = lines.unwrap_or_default();
        lines.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
    }

    /// Fills the folder, which is empty, with one revision of a repository.
    pub fn fetch(&self, url: &str, revision: &str) -> Result<(), String> {
        let protocols = if Path::new(url).is_absolute() { "file" } else { "https:http:ssh" };
        let steps: [&[&str]; 3] = [
            &["init", "--quiet", "--template="],
            &["fetch", "--quiet", "--depth=1", "--no-tags", "--", url, revision],
            &["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "FETCH_HEAD"],
        ];
        for arguments in steps {
            let mut command = self.command(arguments);
            // A git hook that runs schedrift has these set to the user's repository.
            command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
            command.env("GIT_ALLOW_PROTOCOL", protocols).env("GIT_LFS_SKIP_SMUDGE", "1");
            Program::Git.run(&mut command, self.limit)?;
        }
        Ok(())
    }

    fn blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>, String> {
        let unreadable = |cause: std::io::Error| format!("cannot read the merge base: {cause}");
        let mut input = tempfile::tempfile().map_err(unreadable)?;
        let list: String = ids.iter().flat_map(|id| [*id, "\n"]).collect();
        input.write_all(list.as_bytes()).and_then(|()| input.rewind()).map_err(unreadable)?;
        let mut command = self.command(&["cat-file", "--batch=%(objectsize)"]);
        let out = Program::Git.run_with(&mut command, input.into(), self.limit)?;
        let (mut rest, mut blobs) = (&out[..], Vec::new());
        for id in ids {
            let mut line = String::new();
            rest.read_line(&mut line).map_err(unreadable)?;
            let size: usize =
                line.trim().parse().map_err(|_| format!("git lacks the blob {id}"))?;
            let mut blob = vec![0; size + 1];
            rest.read_exact(&mut blob).map_err(unreadable)?;
            blob.pop();
            blobs.push(blob);
        }
        Ok(blobs)
    }

    fn text(&self, arguments: &[&str]) -> Result<String, Failure> {
        let out = Program::Git.run(&mut self.command(arguments), self.limit)?;
        Ok(String::from_utf8_lossy(&out).trim_end_matches('\n').to_owned())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Program::Git.command(&self.folder);
        command.args(arguments);
        command
    }
}

impl<'a> Edit<'a> {
    fn of((fields, path): (&'a str, &'a str)) -> Option<Self> {
        let (old_mode, new_mode, old_blob) = fields.strip_prefix(':')?.split(' ').next_tuple()?;
        Some(Self { path, old_mode, new_mode, old_blob })
    }
}
