//! CEL, the language of device selectors and admission policies: one environment, with bounds.
//!
//! An [`Expression`] is compiled once and evaluated against any number of [`Variables`]. Anyone who can create an
//! object can write one, so every evaluation is bounded in time and memory by `cost`. An [`Error`] tells a failure
//! that Kubernetes would have too from the limits of this program, where the answer is unknown.
//!
//! ```text
//! let mut variables = cel::variables();
//! variables.add_variable_from_value("replicas", 3);
//! Expression::compile("replicas > 1")?.holds(&variables)   // Ok(true)
//! ```
//!
//! Admission policies go through [`evaluate`], which takes JSON and remembers its results.
//!
//! The interpreter is the crate of the same name, which is written `::cel`.

mod cost;
mod document;
mod lists;
mod metering;
mod program;
mod text;
mod values;

use std::sync::{Arc, LazyLock};

use ::cel::common::types::CelBool;
use ::cel::common::value::{CowVal, Val};
use ::cel::{Context, Env, ExecutionError, IdedExpr, Value, extensions};

pub use program::{Input, TYPE_KEY, evaluate};
pub use values::{Quantity, Version};

/// The API server's limit for a device selector. It also bounds how deep an expression can nest.
const LONGEST_EXPRESSION: usize = 10 * 1024;
/// Functions to which Kubernetes gives more overloads than they have here.
const PARTLY_KNOWN: [&str; 2] = ["semver", "isSemver"];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let libraries = [
        extensions::bindings,
        extensions::strings,
        extensions::lists,
        extensions::sets,
        extensions::two_var_comprehensions,
        extensions::network,
        lists::declare,
        text::declare,
        values::declare,
        cost::declare,
    ];
    for library in libraries {
        env.add_extension(library).expect("no two libraries declare one overload");
    }
    Arc::new(env)
});

/// The values that an expression can read, by name.
pub type Variables<'v> = Context<'v, 'v>;

/// No variables yet, and every function of the environment.
pub fn variables<'v>() -> Variables<'v> {
    Context::with_env(ENV.clone())
}

/// Why an expression has no value. Only `Fails` is an answer: after the others, the real one is unknown.
///
/// The others read as the rest of a sentence that starts with the expression's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Kubernetes would fail too, with about these words.
    #[error("{0}")]
    Fails(String),
    #[error("is longer than 10 KiB")]
    TooLong,
    #[error("could not be parsed")]
    Unparsed,
    /// It names a function or variable that Kubernetes may have, and that is missing here.
    #[error("uses {0}, which is not known")]
    Lacks(String),
    #[error("reads the field {0}, which the source does not hold")]
    NotKept(String),
    #[error("takes too much time or memory to evaluate")]
    TooCostly,
}

/// A compiled expression, which pays for what it does as it runs.
#[derive(Debug)]
pub struct Expression(IdedExpr);

impl Expression {
    pub fn compile(source: &str) -> Result<Self, Error> {
        let mut tree = parse(source)?;
        metering::insert(&mut tree, &ENV);
        Ok(Self(tree))
    }

    /// The expression's value. An evaluation that starts inside another, as a lazy variable's does, shares its bound.
    pub fn evaluate<'v>(&self, variables: &Context<'_, 'v>) -> Result<Box<dyn Val + 'v>, Error> {
        let value =
            cost::bounded(|| Value::resolve_val(&self.0, variables).map(CowVal::into_owned));
        Ok(value?)
    }

    /// The value of a condition.
    pub fn holds(&self, variables: &Context<'_, '_>) -> Result<bool, Error> {
        let value = self.evaluate(variables)?;
        let flag = value.downcast_ref::<CelBool>().map(|flag| *flag.inner());
        flag.ok_or_else(|| Error::Fails("the result is not a bool".into()))
    }
}

fn parse(source: &str) -> Result<IdedExpr, Error> {
    if source.len() > LONGEST_EXPRESSION {
        return Err(Error::TooLong);
    }
    Ok(ENV.compile(source).map_err(|_| Error::Unparsed)?.expression().clone())
}

impl From<ExecutionError> for Error {
    fn from(error: ExecutionError) -> Self {
        match error {
            ExecutionError::UndeclaredReference(name) => Self::Lacks(name.to_string()),
            ExecutionError::NoSuchOverload(call) if PARTLY_KNOWN.contains(&call.function()) => {
                Self::Lacks(format!("a form of {}", call.function()))
            }
            ExecutionError::FunctionError { function, message }
                if function == document::UNKNOWN_FIELD =>
            {
                Self::NotKept(message)
            }
            ExecutionError::Interrupted => Self::TooCostly,
            ExecutionError::NoSuchKey(key) => Self::Fails(format!("no such key: {key}")),
            error => Self::Fails(error.to_string()),
        }
    }
}
