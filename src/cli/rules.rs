//! `rules`: the reference of what an audit can find.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::Format;
use super::{Context, Error, Exit};
use crate::policy::Rule;
use crate::report::rules;

/// List the rules, each with an example and a remedy
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift rules                    # all of them
  schedrift rules narrowed widened   # only these
  schedrift rules --policy strict    # with the severities of another policy")]
pub struct Args {
    /// The rules to show [default: all]
    #[arg(value_name = "RULE", value_parser = rule_by_id(), hide_possible_values = true)]
    rules: Vec<Rule>,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let shown = if args.rules.is_empty() { Rule::ALL } else { &args.rules };
    context.emit(args.output, &rules::document(shown, &context.policy()?), rules::text)?;
    Ok(Exit::Clean)
}

fn rule_by_id() -> impl TypedValueParser<Value = Rule> {
    PossibleValuesParser::new(Rule::ALL.iter().map(|rule| rule.id()))
        .try_map(|id| Rule::ALL.iter().copied().find(|rule| rule.id() == id).ok_or("no such rule"))
}
