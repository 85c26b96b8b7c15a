//! Kubernetes' library for lists.

use std::cmp::Ordering;

use ::cel::common::types::{CelBool, CelInt, CelList, DYN_TYPE, LIST_TYPE};
use ::cel::common::value::{CowVal, Val};
use ::cel::{DeclarationError, Env, ExecutionError};

type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_member_overload("isSorted", "list.isSorted()", LIST_TYPE, vec![], is_sorted)?;
    env.add_member_overload("sum", "list.sum()", LIST_TYPE, vec![], sum)?;
    env.add_member_overload("min", "list.min()", LIST_TYPE, vec![], min)?;
    env.add_member_overload("max", "list.max()", LIST_TYPE, vec![], max)?;
    env.add_member_overload("indexOf", "list.indexOf(T)", LIST_TYPE, vec![DYN_TYPE], index_of)?;
    let id = "list.lastIndexOf(T)";
    env.add_member_overload("lastIndexOf", id, LIST_TYPE, vec![DYN_TYPE], last_index_of)
}

fn items<'a, 'v>(list: &'a CowVal<'_, 'v>) -> &'a [Box<dyn Val + 'v>] {
    list.as_ref().downcast_ref::<CelList>().map_or(&[], |list| list.inner())
}

fn compare(one: &dyn Val, other: &dyn Val) -> Result<Ordering, ExecutionError> {
    let unordered = || ExecutionError::function_error("list", "its items have no order");
    one.as_comparer().ok_or_else(unordered)?.compare(other)
}

fn is_sorted<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    for pair in items(&arguments[0]).windows(2) {
        if compare(pair[0].as_ref(), pair[1].as_ref())?.is_gt() {
            return Ok(CowVal::owned(CelBool::from(false)));
        }
    }
    Ok(CowVal::owned(CelBool::from(true)))
}

fn sum<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let Some((first, rest)) = items(&arguments[0]).split_first() else {
        return Ok(CowVal::owned(CelInt::from(0)));
    };
    let mut total: Box<dyn Val + 'v> = first.clone();
    for item in rest {
        let no_sum = || ExecutionError::function_error("sum", "its items cannot be added");
        let next = total.as_adder().ok_or_else(no_sum)?.add(item.as_ref())?.into_owned();
        total = next;
    }
    Ok(CowVal::Owned(total))
}

fn min<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    extreme(items(&arguments[0]), Ordering::Less).map(CowVal::Owned)
}

fn max<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    extreme(items(&arguments[0]), Ordering::Greater).map(CowVal::Owned)
}

fn extreme<'v>(
    items: &[Box<dyn Val + 'v>],
    wanted: Ordering,
) -> Result<Box<dyn Val + 'v>, ExecutionError> {
    let mut best =
        items.first().ok_or_else(|| ExecutionError::function_error("list", "it is empty"))?;
    for item in items {
        if compare(item.as_ref(), best.as_ref())? == wanted {
            best = item;
        }
    }
    Ok(best.clone())
}

fn index_of<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let found = items(&arguments[0]).iter().position(|it| it.equals(arguments[1].as_ref()));
    Ok(CowVal::owned(CelInt::from(found.map_or(-1, |index| index as i64))))
}

fn last_index_of<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let found = items(&arguments[0]).iter().rposition(|it| it.equals(arguments[1].as_ref()));
    Ok(CowVal::owned(CelInt::from(found.map_or(-1, |index| index as i64))))
}
