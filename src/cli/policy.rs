//! Finds and reads the policy.

use super::Error;
use crate::model::policy::Policy;

pub fn load(choice: Option<&str>) -> Result<Policy, Error> {
    match choice {
        None | Some("default") => Ok(Policy::default()),
        Some(other) => Err(format!("there is no policy named {other}").into()),
    }
}
