//! `rules`: the reference of what an audit can find.

use itertools::Itertools;

use super::{Context, Error, Outcome};
use crate::model::policy::Rule;

/// List the rules, each with an example and a remedy
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context) -> Result<Outcome, Error> {
    context.print(&format!("{}\n", Rule::ALL.iter().join("\n")))?;
    Ok(Outcome::Clean)
}
