//! Counts and lists, as messages put them.

use std::fmt::Display;

use itertools::Itertools;

/// `1 node`, `3 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and 4 more`: names at most `most` of the items.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut named = items.by_ref().take(most).map(|item| item.to_string()).collect_vec();
    match items.count() {
        0 => {}
        rest => named.push(format!("{rest} more")),
    }
    match named.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

/// `pool db`, `pools a, b and 3 more`.
pub fn named<T: Display>(noun: &str, items: impl IntoIterator<Item = T>) -> String {
    let items = items.into_iter().collect_vec();
    format!("{noun}{} {}", if items.len() == 1 { "" } else { "s" }, some_of(items, 3))
}

/// Whether `word` is in `text` with no letter or digit on either side.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_edge = |next: Option<char>| next.is_none_or(|it| !it.is_alphanumeric());
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(text[at + word.len()..].chars().next())
        })
}
