//! The few forms that kubectl reads although YAML forbids them. The parser says where it met one,
//! and the text is respelled there, on the same line.

use serde_saphyr::granit_parser::{ErrorKind, ScanError};

/// The text without the form that caused the error, if kubectl would have read that form.
pub fn respell(text: &str, error: &ScanError) -> Option<String> {
    let (before, after) = text.split_at_checked(error.marker().byte_offset()?)?;
    let after = match error.kind() {
        // `args: [serve]# a comment`
        ErrorKind::CommentNotSeparated => format!(" {after}"),
        // `args: [-]`
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => {
            format!("'-'{}", after.strip_prefix('-')?)
        }
        // `"the shop\'s"`; the error points at the opening quote.
        ErrorKind::UnknownQuotedScalarEscape => unescape_apostrophes(after)?,
        _ => return None,
    };
    Some(format!("{before}{after}"))
}

/// Within the quoted scalar that opens the text.
fn unescape_apostrophes(text: &str) -> Option<String> {
    let mut rest = text.strip_prefix('"')?.chars();
    let mut respelled = String::from('"');
    while let Some(character) = rest.next() {
        if character == '\\' {
            let escaped = rest.next()?;
            respelled.extend((escaped != '\'').then_some('\\'));
            respelled.push(escaped);
            continue;
        }
        respelled.push(character);
        if character == '"' {
            break;
        }
    }
    respelled.push_str(rest.as_str());
    (respelled.len() < text.len()).then_some(respelled)
}
