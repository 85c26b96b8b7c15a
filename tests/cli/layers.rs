//! Each module uses only those that docs/architecture.md lists before it, or in the same row.

use std::collections::BTreeMap;
use std::fs;

use walkdir::WalkDir;

use crate::support::checkout;

/// By module, its row in the table of layers.
fn layers() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(checkout("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer ")).skip(2);
    let rows =
        table.take_while(|line| line.starts_with('|')).map(|row| row.split('|').nth(1).unwrap());
    let names = rows.enumerate().flat_map(|(row, names)| {
        names.split(',').map(move |name| (name.trim().trim_matches('`').to_owned(), row))
    });
    names.collect()
}

/// The first name of each path that starts with `crate::`, also within braces.
fn modules_named_in(source: &str) -> Vec<String> {
    let first_name = |path: &str| {
        path.trim_start()
            .chars()
            .take_while(|it| it.is_alphanumeric() || *it == '_')
            .collect::<String>()
    };
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        let Some(list) = path.strip_prefix('{') else {
            names.push(first_name(path));
            continue;
        };
        names.push(first_name(list));
        let mut depth = 1;
        for (at, letter) in list.char_indices() {
            match letter {
                '{' => depth += 1,
                '}' if depth == 1 => break,
                '}' => depth -= 1,
                ',' if depth == 1 => names.push(first_name(&list[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn paths_are_found_in_each_form() {
    let source = "use crate::sim::World; use crate::{collect::{a, b}, format,\n}; crate::run::go()";
    assert_eq!(modules_named_in(source), ["sim", "collect", "format", "run"]);
}

#[test]
fn no_layer_uses_one_that_comes_after_it() {
    let (layers, root, mut faults) = (layers(), checkout("src"), Vec::new());
    for entry in WalkDir::new(&root).min_depth(2).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap();
        // A unit test may build its input with any layer.
        if path.extension().is_none_or(|it| it != "rs") || path.ends_with("tests.rs") {
            continue;
        }
        let module = path.iter().next().unwrap().to_str().unwrap();
        let own =
            *layers.get(module).unwrap_or_else(|| panic!("the table of layers lacks {module}"));
        let source = fs::read_to_string(entry.path()).unwrap();
        let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for used in modules_named_in(product) {
            if layers.get(&used).is_none_or(|row| *row > own) {
                faults.push(format!("{} uses {used}", path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
