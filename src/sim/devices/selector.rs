//! CEL selectors. Each is compiled once, and runs once on each device, whatever world asks.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value, extensions};
use rustc_hash::FxHashMap;

use super::values;
use crate::model::{Device, ResourceSlice, Sym};

/// The API server's limit, which also bounds how deep an expression can nest.
const LONGEST_EXPRESSION: usize = 10 * 1024;
const MOST_ITERATIONS: u64 = 100_000;
/// Kubernetes gives these functions more overloads than they have here.
const PARTLY_KNOWN: [&str; 4] = ["indexOf", "lastIndexOf", "semver", "isSemver"];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let libraries = [
        extensions::bindings,
        extensions::strings,
        extensions::lists,
        extensions::sets,
        extensions::two_var_comprehensions,
        extensions::network,
        values::declare,
    ];
    for library in libraries {
        env.add_extension(library).expect("no two libraries declare one overload");
    }
    env.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    Arc::new(env)
});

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
    program: Result<Program, Sym>,
    /// By the slice's address, which stays its own while it is held here.
    by_slice: FxHashMap<usize, (Arc<ResourceSlice>, Arc<[Answer]>)>,
}

impl Answers {
    /// One for each device of the slice.
    pub fn of(&self, expression: Sym, slice: &Arc<ResourceSlice>) -> Arc<[Answer]> {
        let mut selectors = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Selector { program, by_slice } = selectors.entry(expression).or_insert_with(|| {
            Selector { program: compile(&expression), by_slice: FxHashMap::default() }
        });
        let answer = |device| match program {
            Ok(program) => evaluate(program, slice.driver, device),
            Err(why) => Answer::Unknown(*why),
        };
        let known = by_slice.entry(Arc::as_ptr(slice) as usize);
        known
            .or_insert_with(|| (slice.clone(), slice.devices.iter().map(answer).collect()))
            .1
            .clone()
    }
}

fn compile(expression: &str) -> Result<Program, Sym> {
    if expression.len() > LONGEST_EXPRESSION {
        return Err("is longer than the API server allows".into());
    }
    ENV.compile(expression).map_err(|_| "could not be parsed".into())
}

fn evaluate(program: &Program, driver: Sym, device: &Device) -> Answer {
    let mut context = Context::with_env(ENV.clone());
    context.add_variable_as_val("device", values::device(driver, device));
    let unknown = |name: &str| Answer::Unknown(format!("uses {name}, which is not known").into());
    match program.execute(&context) {
        Ok(Value::Bool(true)) => Answer::Matches,
        Ok(Value::Bool(false)) => Answer::Differs,
        Ok(_) => Answer::Fails("the result is not a bool".into()),
        Err(ExecutionError::UndeclaredReference(name)) => unknown(&name),
        Err(ExecutionError::NoSuchOverload(call)) if PARTLY_KNOWN.contains(&call.function()) => {
            unknown(&format!("a form of {}", call.function()))
        }
        Err(ExecutionError::IterationBudgetExceeded { .. }) => {
            Answer::Unknown("takes too many steps".into())
        }
        Err(ExecutionError::NoSuchKey(key)) => Answer::Fails(format!("no such key: {key}").into()),
        Err(error) => Answer::Fails(error.to_string().into()),
    }
}
