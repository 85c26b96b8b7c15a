//! The files behind a Flux `sourceRef`: this checkout, another repository, or an artifact that is
//! put together from those.

use std::sync::Arc;

use serde_json::Value;

use crate::render::manifest::{Fields, Manifest, first_of};
use crate::render::path;
use crate::render::side::{Revision, Scope};
use crate::render::tree::{Hidden, Node, Tree};
use crate::render::unit::Inputs;

/// The source in which `object` looks for `wanted`.
pub fn tree(
    object: &Manifest,
    reference: &Value,
    wanted: &str,
    scope: &Scope,
    inputs: &mut Inputs,
) -> Result<Arc<Tree>, String> {
    let (kind, name) = (reference["kind"].text(), reference["name"].text());
    let source = scope.referred(object, reference);
    let spec = source.map_or(&Value::Null, Manifest::spec);
    source.into_iter().for_each(|source| inputs.refer_to(source));
    inputs.note((kind, name, &spec["url"], &spec["ref"]));
    if kind == "GitRepository" && source.is_some() {
        return scope.repository(spec["url"].text(), revision(&spec["ref"]), wanted, inputs);
    }
    let generators = scope.all("ArtifactGenerator", object);
    let mut artifacts = generators.flat_map(|generator| {
        generator.spec()["artifacts"].items().iter().map(move |artifact| (generator, artifact))
    });
    if kind == "ExternalArtifact"
        && let Some((generator, artifact)) = artifacts.find(|(_, it)| it["name"] == name)
    {
        return copied(generator, artifact, scope, inputs);
    }
    // Flux's own source is often made by an installer, or is an image that CI builds from the checkout.
    if name == "flux-system" || (!wanted.is_empty() && scope.tree.has(wanted)) {
        return Ok(scope.tree.clone());
    }
    if source.is_none() {
        return Err(format!("its source, the {kind} {name}, is not among the manifests"));
    }
    inputs.may_sync |= scope.renderer.is_named_in(spec["url"].text());
    Err(format!("its source, the {kind} {name}, cannot be fetched: only git is"))
}

fn revision(reference: &Value) -> Revision {
    let [commit, name, range, tag, branch] =
        ["commit", "name", "semver", "tag", "branch"].map(|key| reference[key].scalar());
    match first_of(&[&commit, &name, &range, &tag]) {
        "" => Revision::Branch(branch),
        head if head.starts_with("refs/heads/") => Revision::Branch(head.to_owned()),
        pinned => Revision::Pinned(pinned.to_owned()),
    }
}

/// One artifact of an ArtifactGenerator, whose `copy` reads `@ALIAS/PATTERN` into `@artifact/FOLDER/`.
fn copied(
    generator: &Manifest,
    artifact: &Value,
    scope: &Scope,
    inputs: &mut Inputs,
) -> Result<Arc<Tree>, String> {
    inputs.refer_to(generator);
    inputs.note(&artifact["copy"]);
    let mut copy = Tree::listed("/artifact".into(), Default::default());
    for step in artifact["copy"].items() {
        let from = step["from"].text().trim_start_matches('@');
        let (alias, pattern) = from.split_once('/').unwrap_or((from, ""));
        let to = step["to"].text().trim_start_matches("@artifact");
        let source = generator.spec()["sources"].items().iter().find(|it| it["alias"] == alias);
        let source =
            source.filter(|it| it["kind"] != "ExternalArtifact" && step["strategy"] != "Merge");
        let Some(source) = source else {
            inputs.may_sync = true;
            return Err(format!(
                "{} merges files or lacks a source, which is not followed",
                generator.id()
            ));
        };
        let fixed = path::fixed_part(pattern);
        let files = tree(generator, source, &fixed, scope, inputs)?;
        if files.is_file(&fixed) {
            let name = if to.ends_with('/') { path::name(&fixed) } else { "" };
            copy.set(&path::join(to, name), Node::File(files.read(&fixed)?));
            continue;
        }
        // A folder is copied with its name, and what a pattern matches without.
        let is_pattern = pattern.contains('*');
        let start = if is_pattern { &fixed } else { path::parent(&fixed) };
        for file in files.files_under(&fixed, Hidden::Included)? {
            let within = path::within(&file, start).unwrap_or(&file);
            let mut excluded = step["exclude"].items().iter().map(Value::text);
            if (!is_pattern || path::matches(pattern, &file))
                && !excluded.any(|it| path::matches(it, &file) || path::matches(it, within))
            {
                copy.set(&path::join(to, within), Node::File(files.read(&file)?));
            }
        }
    }
    Ok(Arc::new(copy))
}
