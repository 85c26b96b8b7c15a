//! CEL selectors. Each is compiled once, and runs once on each device, whatever world asks.

use std::sync::{Arc, Mutex, PoisonError};

use ::cel::common::value::Val;
use rustc_hash::FxHashMap;

use super::variable;
use crate::cel::{self, Expression};
use crate::model::{ResourceSlice, Sym};

/// What a selector makes of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Matches,
    Differs,
    /// The real scheduler would fail too, with these words.
    Fails(Sym),
    /// It cannot be evaluated here, for this reason.
    Unknown(Sym),
}

/// By expression, what has been worked out so far.
#[derive(Default)]
pub struct Answers(Mutex<FxHashMap<Sym, Selector>>);

struct Selector {
    program: Result<Expression, cel::Error>,
    /// By the slice's address, which stays its own while it is held here.
    by_slice: FxHashMap<usize, (Arc<ResourceSlice>, Arc<[Answer]>)>,
}

impl Answers {
    /// One for each device of the slice.
    pub fn of(&self, expression: Sym, slice: &Arc<ResourceSlice>) -> Arc<[Answer]> {
        let mut selectors = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Selector { program, by_slice } = selectors.entry(expression).or_insert_with(|| {
            Selector { program: Expression::compile(&expression), by_slice: FxHashMap::default() }
        });
        let answer = |device| answer(program, variable::device(slice.driver, device, &expression));
        let known = by_slice.entry(Arc::as_ptr(slice) as usize);
        known
            .or_insert_with(|| (slice.clone(), slice.devices.iter().map(answer).collect()))
            .1
            .clone()
    }
}

fn answer(program: &mut Result<Expression, cel::Error>, device: Box<dyn Val>) -> Answer {
    let mut variables = cel::variables();
    variables.add_variable_as_val("device", device);
    let outcome = match program {
        Ok(expression) => expression.holds(&variables),
        Err(error) => Err(error.clone()),
    };
    if outcome == Err(cel::Error::TooCostly) {
        // A cluster has thousands of devices, and each would run up the whole bound again.
        *program = Err(cel::Error::TooCostly);
    }
    match outcome {
        Ok(true) => Answer::Matches,
        Ok(false) => Answer::Differs,
        Err(cel::Error::Fails(message)) => Answer::Fails(message.into()),
        Err(error) => Answer::Unknown(error.to_string().into()),
    }
}
