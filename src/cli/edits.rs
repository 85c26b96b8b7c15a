//! The what-if flags that `audit`, `explain` and `simulate` share.

use clap::{Arg, ArgAction, ArgMatches};

use crate::change::Edit;
use crate::run::what_if::WhatIf;

/// The edits in the order in which they were typed, each with its flag and value.
#[derive(Clone, Default)]
pub struct Edits(Vec<(String, Edit)>);

#[derive(clap::Args)]
#[command(next_help_heading = "What-if edits (repeatable, applied in order)")]
pub struct Fill {
    /// After the other edits, add replicas until no more fit; without a value, of the workloads given with -f
    #[arg(long, value_name = "NS/KIND/NAME", num_args = 0..=1, default_missing_value = "")]
    fill: Vec<String>,
}

struct Flag {
    name: &'static str,
    value: &'static str,
    help: &'static str,
    parse: fn(&str) -> Result<Edit, String>,
}

const FLAGS: [Flag; 6] = [
    Flag {
        name: "drain",
        value: "TARGET",
        help: "Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector",
        parse: |text| text.parse().map(Edit::Drain),
    },
    Flag {
        name: "remove",
        value: "TARGET",
        help: "Take nodes out of the cluster",
        parse: |text| text.parse().map(Edit::Remove),
    },
    Flag {
        name: "scale",
        value: "NS/KIND/NAME=N",
        help: "Give a workload this many replicas",
        parse: |text| {
            let parts =
                text.split_once('=').and_then(|(id, count)| Some((id, count.parse().ok()?)));
            let (workload, replicas) = parts.ok_or("write one such as shop/Deployment/web=40")?;
            Ok(Edit::Scale { workload: workload.to_owned(), replicas })
        },
    },
    Flag {
        name: "set",
        value: "ID=VALUE",
        help: "Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule",
        parse: |text| {
            let (id, value) =
                text.split_once('=').ok_or("write one such as pool/db:label/disk=ssd")?;
            Ok(Edit::Set { id: id.to_owned(), value: Some(value.to_owned()) })
        },
    },
    Flag {
        name: "unset",
        value: "ID",
        help: "Remove a field by its drift id, such as pool/db:label/storage",
        parse: |text| Ok(Edit::Set { id: text.to_owned(), value: None }),
    },
    Flag {
        name: "add-pool",
        value: "NAME=MODEL:N",
        help: "Add N nodes like those of pool MODEL, as pool NAME",
        parse: |text| {
            let parts = text.split_once('=').and_then(|(name, rest)| {
                let (model, size) = rest.rsplit_once(':')?;
                Some(Edit::AddPool {
                    name: name.into(),
                    model: model.into(),
                    size: size.parse().ok()?,
                })
            });
            Ok(parts.ok_or("write one such as general-v2=general:6")?)
        },
    },
];

impl Edits {
    pub fn with(self, fill: Fill) -> WhatIf {
        WhatIf { edits: self.0, fills: fill.fill, version: None }
    }
}

/// Written out because the derive keeps a list for each flag, and loses the order between them.
impl clap::Args for Edits {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(FLAGS.iter().map(|flag| {
            Arg::new(flag.name)
                .long(flag.name)
                .value_name(flag.value)
                .help(flag.help)
                .help_heading("What-if edits (repeatable, applied in order)")
                .action(ArgAction::Append)
                .value_parser(flag.parse)
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Edits {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut edits = Vec::new();
        for Flag { name, .. } in FLAGS {
            let typed = matches.get_raw(name).into_iter().flatten();
            let typed = typed.map(|value| format!("--{name} {}", value.to_string_lossy()));
            let parsed = matches.get_many::<Edit>(name).into_iter().flatten().cloned();
            edits.extend(matches.indices_of(name).into_iter().flatten().zip(typed.zip(parsed)));
        }
        edits.sort_by_key(|(position, _)| *position);
        Ok(Self(edits.into_iter().map(|(_, edit)| edit).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
