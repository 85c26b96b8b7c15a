//! The parts of a rendered change, as a source. What the change does not touch never fails it.

use std::path::Path;

use super::collection::Collection;
use super::recognise::{Setting, Source};
use super::{Error, files, gitops, strays, stream};
use crate::format;
use crate::kinds::Object;
use crate::model::{NotJudged, Origin};
use crate::render::{self, Content, Part};

/// `forgives` mistakes even in edited parts, as on the side that a pull request may be mending.
pub fn read_rendered(source: render::Source, forgives: bool) -> Result<Collection, Error> {
    let (mut whole, mut errors) = (Collection::default(), Vec::new());
    let mut is_kubernetes = source.may_be_empty;
    for part in &source.parts {
        let told = whole.caveats.len();
        match read_part(part, &mut whole) {
            Ok(has_objects) => is_kubernetes |= has_objects,
            Err(error) if part.is_edited && !forgives => errors.push(error),
            Err(_) => is_kubernetes = true,
        }
        if !part.is_edited {
            whole.caveats.truncate(told);
        }
    }
    if !errors.is_empty() {
        let first = errors.remove(0);
        return Err(Error { others: errors, ..first });
    }
    files::finish(whole, &source.name, is_kubernetes)
}

/// Returns whether it is about Kubernetes.
fn read_part(part: &Part, into: &mut Collection) -> Result<bool, Error> {
    let setting = if part.is_named { Setting::Named } else { Setting::InFolder };
    let source = |file| Source { file, default_namespace: part.namespace, setting };
    match &part.content {
        Content::Manifest { file, piece, origin } => {
            let mut own = Collection::default();
            stream::read_piece((**piece).clone(), &source(*file), &mut own)?;
            move_into(own, origin, into);
            Ok(true)
        }
        Content::File { name, bytes } if part.is_named => read_file(bytes, &source(*name), into),
        Content::File { name, bytes } => read_in_folder(bytes, &source(*name), into),
    }
}

fn read_file(bytes: &[u8], source: &Source, into: &mut Collection) -> Result<bool, Error> {
    let input = format::decode(bytes)
        .map_err(|error| Error::new(&source.file, &format::cause_of_io(&error)))?;
    Ok(stream::read(input, source, into)?.is_kubernetes)
}

fn read_in_folder(bytes: &[u8], source: &Source, into: &mut Collection) -> Result<bool, Error> {
    let path = Path::new(source.file.as_str());
    let text = || std::io::read_to_string(format::decode(bytes).ok()?).ok();
    let skipped: NotJudged = if let Some(item) = gitops::of_another_tool(path, text) {
        item
    } else if !files::has_data_ending(path) && !files::starts_like_an_object(path, Ok(bytes)) {
        return Ok(false);
    } else {
        let read = if bytes.trim_ascii().is_empty() {
            Err(Error::new(&source.file, "it is empty; did the command that wrote it fail?"))
        } else {
            read_file(bytes, source, into)
        };
        match read {
            Ok(is_kubernetes) => return Ok(is_kubernetes),
            Err(error) => strays::unreadable(path, text().as_deref(), error)?,
        }
    };
    into.caveats.push(skipped.into());
    Ok(true)
}

/// Adds what one manifest gave, with the place at which to edit it.
fn move_into(mut own: Collection, origin: &Origin, into: &mut Collection) {
    own.custom.iter_mut().for_each(|resource| resource.origin = origin.clone());
    own.unread.iter_mut().for_each(|manifest| manifest.origin = origin.clone());
    for object in std::mem::take(&mut own.objects) {
        own.objects.upsert(Object { origin: origin.clone(), ..object });
    }
    into.append(own);
}
