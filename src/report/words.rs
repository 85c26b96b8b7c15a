//! Small pieces of text that several reports need.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use crate::model::words::{count, some_of};

/// Such as `2026-11-18 14:07 UTC`.
pub fn moment(at: jiff::Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// Spells out the characters with which a name could move the cursor, forge a line or reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unprintable(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
            | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Cuts text to at most `width` columns, ending in `…` if anything was lost.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}b"), r"a\u{1b}[2J\n\u{9b}\u{202e}b");
        assert_eq!(printable("名前 → \"x\""), "名前 → \"x\"");
    }

    #[test]
    fn long_lists_end_in_a_count() {
        let listed = |items| some_of(1..=items, 2);
        assert_eq!([0, 1, 2, 5].map(listed), ["", "1", "1 and 2", "1, 2 and 3 more"]);
    }

    #[test]
    fn shortening_counts_columns() {
        assert_eq!(shorten("abcd", 4), "abcd");
        assert_eq!(shorten("名前名前", 6), "名前…");
    }
}
