//! `--only` and `--ignore`, which `audit` and `diff` share.

use crate::policy::{Glob, Policy};

#[derive(clap::Args)]
#[command(next_help_heading = "Which changes count")]
pub struct Filter {
    /// Count only the changes whose id or subject matches, such as 'pool/*' (repeatable)
    #[arg(long, value_name = "GLOB")]
    only: Vec<Glob>,
    /// Leave out the changes whose id or subject matches, such as '*:requests' (repeatable)
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<Glob>,
}

impl Filter {
    /// A change that is left out is not undone, so an audit blames nothing on it.
    pub fn narrow(self, policy: &mut Policy) {
        policy.only.extend(self.only);
        policy.ignore.extend(self.ignore);
    }
}
