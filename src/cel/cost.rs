//! What one evaluation may spend, and the functions through which it pays.
//!
//! The interpreter copies a value wherever Kubernetes' would share it, so `[a, a, a, a]`, nested 16 times, is
//! gigabytes here and passes the API server's estimate. The cost of a value is therefore its whole size in memory,
//! paid before it is copied. `metering` puts the calls that pay into each expression.

use std::cell::RefCell;
use std::mem;
use std::time::{Duration, Instant};

use ::cel::common::types::{
    BOOL_TYPE, CelBool, CelBytes, CelInt, CelOptional, CelString, CelStruct, DYN_TYPE, INT_TYPE,
    Kind,
};
use ::cel::common::value::{CowVal, Val};
use ::cel::{DeclarationError, Env, ExecutionError};
use rustc_hash::FxHashMap;

use super::document::Borrowed;

/// `@pay(value)` pays for the value and returns it. No source can spell a name with `@`.
pub const PAY: &str = "@pay";
/// `@payProduct(value, call, isFirst)` pays for meeting each part of the call's earlier operands, and returns the value.
pub const PAY_PRODUCT: &str = "@payProduct";

/// The bytes that one evaluation may copy or compare. That is a million small values, and Kubernetes allows a million steps.
const BUDGET: u64 = 32 << 20;
/// About what a value takes in memory, apart from its text and its parts.
const BYTES_A_VALUE: u64 = 32;
/// A backstop for work that sizes do not show, such as compiling regular expressions.
const LONGEST_RUN: Duration = Duration::from_secs(5);
/// The error past the bound. Unlike others, it is not absorbed by `|| true`.
const EXCEEDED: ExecutionError = ExecutionError::Interrupted;

thread_local! {
    /// The account of the evaluation that runs on this thread. The interpreter passes no state to a function.
    static ACCOUNT: RefCell<Option<Account>> = const { RefCell::new(None) };
}

struct Account {
    spent: u64,
    deadline: Instant,
    /// By call, the sum of the operands that have been evaluated so far.
    operands: FxHashMap<i64, Size>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    /// Elements, entries or characters.
    parts: u64,
    bytes: u64,
}

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(PAY, PAY, vec![DYN_TYPE], pay)?;
    env.add_overload(PAY_PRODUCT, PAY_PRODUCT, vec![DYN_TYPE, INT_TYPE, BOOL_TYPE], pay_product)
}

/// Runs an evaluation on a new account, or on that of the evaluation which it is part of.
pub fn bounded<T>(
    evaluate: impl FnOnce() -> Result<T, ExecutionError>,
) -> Result<T, ExecutionError> {
    // Each expression numbers its own calls, so the outer one's operands are put aside.
    let outer = ACCOUNT.with_borrow_mut(|open| Some(mem::take(&mut open.as_mut()?.operands)));
    if outer.is_none() {
        let deadline = Instant::now() + LONGEST_RUN;
        ACCOUNT.set(Some(Account { spent: 0, deadline, operands: FxHashMap::default() }));
    }
    let outcome = evaluate();
    let within_bounds = spend(0);
    match outer {
        Some(operands) => with_account(|account| account.operands = operands),
        None => ACCOUNT.set(None),
    }
    within_bounds.and(outcome)
}

fn pay<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let value = arguments.swap_remove(0);
    spend(bytes(value.as_ref()))?;
    Ok(value)
}

fn pay_product<'b, 'v>(
    mut arguments: Vec<CowVal<'b, 'v>>,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let call = arguments[1].downcast_ref::<CelInt>().map_or(0, |call| *call.inner());
    let is_first = arguments[2].downcast_ref::<CelBool>().is_some_and(|flag| *flag.inner());
    let value = arguments.swap_remove(0);
    let parts = value.as_sizer().map_or(1, |sizer| sizer.size().inner().unsigned_abs());
    let size = Size { parts, bytes: bytes(value.as_ref()) };
    let earlier = with_account(|account| {
        let sum = account.operands.entry(call).or_default();
        let earlier = if is_first { Size::default() } else { *sum };
        *sum = Size { parts: earlier.parts + size.parts, bytes: earlier.bytes + size.bytes };
        earlier
    });
    spend(size.bytes + size.parts * earlier.bytes + earlier.parts * size.bytes)?;
    Ok(value)
}

fn spend(bytes: u64) -> Result<(), ExecutionError> {
    with_account(|account| {
        account.spent = account.spent.saturating_add(bytes);
        if account.spent > BUDGET || Instant::now() > account.deadline {
            return Err(EXCEEDED);
        }
        Ok(())
    })
}

fn with_account<T>(action: impl FnOnce(&mut Account) -> T) -> T {
    ACCOUNT.with_borrow_mut(|open| action(open.as_mut().expect("every evaluation is bounded")))
}

/// About how much memory a copy of the value takes.
fn bytes(value: &dyn Val) -> u64 {
    let mut sum = BYTES_A_VALUE;
    if value.as_any().is_some_and(|it| it.is::<Borrowed>()) {
        return sum;
    }
    if let Some(text) = value.downcast_ref::<CelString>() {
        sum += text.inner().len() as u64;
    } else if let Some(data) = value.downcast_ref::<CelBytes>() {
        sum += data.inner().len() as u64;
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        sum += optional.inner().map_or(0, bytes);
    } else if let Some(object) = value.downcast_ref::<CelStruct>() {
        sum += object.field_values().values().map(|field| bytes(field.as_ref())).sum::<u64>();
    } else if let Some(collection) = value.as_iterable() {
        let is_map = value.get_type().kind() == Kind::Map;
        let mut items = collection.iter();
        while let Some(item) = items.next() {
            sum += bytes(item);
            if is_map && let Some(Ok(entry)) = value.as_indexer().map(|map| map.get(item)) {
                sum += bytes(entry.as_ref());
            }
        }
    }
    sum
}
