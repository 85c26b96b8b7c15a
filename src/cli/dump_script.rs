//! `dump-script`: the kubectl commands that dump what a live read would list, made from the list of kinds.

use super::{Context, Error, Exit};
use crate::collect::live::resource;
use crate::kinds::STATUS_NAME;
use crate::model::Kind;

/// Print a shell script that dumps all that an audit reads, with kubectl alone
#[derive(clap::Args)]
#[command(after_help = "Examples:
    schedrift dump-script > dump.sh && sh dump.sh prod      # into a new folder, prod
  schedrift dump-script | sh -s prod --context prod       # the rest is for kubectl
  schedrift audit --from prod")]
pub struct Args {}

/// kubectl's empty list names no kind, so the script writes one that does: "none" is not "not asked for".
const START: &str = r#"#!/bin/sh
# Dumps what schedrift reads of a cluster. Usage: sh SCRIPT NEW-FOLDER [KUBECTL-FLAG...]
set -eu
folder=${1:?name a new folder for the dump}
shift
mkdir "$folder"

# It fails when any one API group is down, and still lists the others.
served=$(kubectl "$@" api-resources -o name) || [ -n "$served" ]

while read -r resource api_version kind need; do
    file=$folder/$resource.json
    if [ "$need" = required ] || printf '%s\n' "$served" | grep -qxF "$resource"; then
        kubectl "$@" get "$resource" --all-namespaces -o json >"$file" </dev/null
        grep -q '^    "items": \[\]' "$file" || continue
    fi
    if [ "$need" = custom ]; then
        rm -f "$file"
    else
        printf '{"apiVersion": "%s", "kind": "%sList", "items": []}\n' "$api_version" "$kind" >"$file"
    fi
done <<'KINDS'
"#;

pub fn run(_: Args, context: &Context) -> Result<Exit, Error> {
    let mut script = START.to_owned();
    for kind in Kind::listed() {
        let (resource, version) = (resource(kind), kind.versions()[0]);
        let names = match kind.group() {
            "" => format!("{resource} {version}"),
            group => format!("{resource}.{group} {group}/{version}"),
        };
        let need = if kind.is_optional() { "optional" } else { "required" };
        script += &format!("{names} {} {need}\n", kind.api_name());
    }
    for kind in context.policy()?.custom_kinds() {
        for (_, plural) in kind.listed() {
            // A policy's text must not end the list, or add a line to it.
            let resource = format!("{plural}.{}", kind.group).replace(char::is_whitespace, "");
            script += &format!("{resource} - - custom\n");
        }
    }
    script += &format!(
        "KINDS\n\nkubectl \"$@\" get configmaps -n kube-system --field-selector metadata.name={STATUS_NAME} \\\n    \
         -o json >\"$folder/cluster-autoscaler.json\"\n"
    );
    context.print(&script)?;
    Ok(Exit::Clean)
}
