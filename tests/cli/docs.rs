//! The manual's commands work.
//!
//! In README.md and docs/, a block opened with `sh run` is run one command at a time, in a folder
//! for that page with copies of fixtures/, policies/ and examples/. A command must exit 0, or as
//! its closing `# exit N` says. A block opened with `yaml file=NAME` is saved there under that name.
//! Other blocks and the files in examples/ need a cluster, so only their flags are checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use crate::support::{BINARY, Run, Sandbox, checkout};

struct Block {
    /// What follows the opening backticks.
    info: String,
    text: String,
}

#[test]
fn offline_commands_run_as_written() {
    let (mut ran, mut failures) = (0, Vec::new());
    for page in pages() {
        let sandbox = sandbox_with_samples();
        for Block { info, text } in blocks(&page) {
            if let Some((_, name)) = info.split_once(" file=") {
                sandbox.write(name, &text);
            }
            for command in commands(&text).iter().filter(|_| info == "sh run") {
                let expected = command.rsplit_once("# exit ").map_or("0", |(_, code)| &code[..1]);
                let run = shell(&sandbox, command);
                ran += 1;
                if run.code.to_string() != expected {
                    let (page, Run { code, stderr, .. }) = (page.display(), run);
                    failures.push(format!("{page}: exit {code}: {command}\n{stderr}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(ran > 0, "no block is marked `sh run`");
}

#[test]
fn other_commands_use_only_flags_that_exist() {
    let mut scripts = Vec::new();
    for page in pages() {
        let unrun = blocks(&page).into_iter().filter(|it| it.info == "sh");
        scripts.extend(unrun.map(|block| (page.clone(), block.text)));
    }
    scripts.extend(files("examples").map(|path| (path.clone(), fs::read_to_string(path).unwrap())));

    let (sandbox, mut helps, mut failures) = (Sandbox::new(), BTreeMap::new(), Vec::new());
    for (path, script) in scripts {
        for (name, flags) in commands(&script).iter().flat_map(|line| invocations(line)) {
            let help =
                helps.entry(name.clone()).or_insert_with(|| sandbox.run(&format!("help {name}")));
            let known: Vec<_> = help.stdout.split([' ', ',', '\n', '[', '.', '=']).collect();
            if help.code != 0 || flags.iter().any(|flag| !known.contains(&flag.as_str())) {
                failures.push(format!("{}: schedrift {name} {}", path.display(), flags.join(" ")));
            }
        }
    }
    assert!(failures.is_empty(), "not in --help:\n{}", failures.join("\n"));
    assert!(!helps.is_empty(), "no command was found");
}

#[test]
fn the_page_of_rules_says_what_the_program_does() {
    let page = fs::read_to_string(checkout("docs/rules.md")).unwrap();
    let page = page.split_whitespace().collect::<Vec<_>>().join(" ");
    let report = Sandbox::new().run("rules -o json").exits(0).json();
    for rule in report["items"].as_array().unwrap() {
        let [severity, summary, description, example, remedy] =
            ["severity", "summary", "description", "example", "remedy"]
                .map(|it| rule[it].as_str().unwrap());
        for words in [&format!("| {severity} | {summary} |"), description, example, remedy] {
            assert!(page.contains(words), "docs/rules.md lacks: {words}");
        }
    }
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(checkout(folder)).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let is_page = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md");
    files("README.md").chain(files("docs").filter(is_page))
}

fn blocks(page: &Path) -> Vec<Block> {
    let text = fs::read_to_string(page).unwrap();
    let (mut lines, mut blocks) = (text.lines(), Vec::new());
    while let Some(info) = lines.find_map(|line| line.trim_start().strip_prefix("```")) {
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks
            .push(Block { info: info.into(), text: body.flat_map(|line| [line, "\n"]).collect() });
    }
    blocks
}

fn commands(script: &str) -> Vec<String> {
    let joined = script.replace("\\\n", " ").replace("|\n", "| ");
    let lines = joined.lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

/// The command and flags of each use of schedrift in one line of shell.
fn invocations(line: &str) -> Vec<(String, Vec<String>)> {
    let words = shlex::split(line).unwrap_or_default();
    let invocation = |words: &[String]| {
        let start = words.iter().position(|word| word == "schedrift")?;
        let runs_it =
            start == 0 || ["kubectl", "-", "run:", "exec"].contains(&words[start - 1].as_str());
        let (name, rest) = words[start + 1..].split_first().filter(|_| runs_it)?;
        let flags = rest.iter().filter(|word| word.starts_with('-') && word.len() > 1);
        let flags = flags.map(|flag| flag.split('=').next().unwrap().to_owned());
        (!name.starts_with('-')).then(|| (name.clone(), flags.collect()))
    };
    words
        .split(|word| ["|", "||", "&&", ";"].contains(&word.as_str()))
        .filter_map(invocation)
        .collect()
}

fn sandbox_with_samples() -> Sandbox {
    let sandbox = Sandbox::new();
    for path in ["fixtures", "policies", "examples"].into_iter().flat_map(files) {
        let name = path.strip_prefix(checkout("")).unwrap().to_str().unwrap();
        sandbox.write(name, fs::read(&path).unwrap());
    }
    sandbox
}

fn shell(sandbox: &Sandbox, command: &str) -> Run {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let folders =
        [Path::new(BINARY).with_file_name("")].into_iter().chain(env::split_paths(&inherited));
    let mut bash = sandbox.command("bash");
    bash.env("PATH", env::join_paths(folders).unwrap()).args(["-o", "pipefail", "-c", command]);
    Run::of(bash, "")
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let anchor = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['`', ',', '\''], "")
            };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|it| it.starts_with('#') && anchor(it) == heading)
            };
            assert!(
                link.starts_with("http")
                    || (target.exists() && (heading.is_empty() || has_heading())),
                "{}: {link}",
                page.display()
            );
        }
    }
}
