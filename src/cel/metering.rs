//! Rewrites an expression so that it pays for each value before it copies or compares it.
//!
//! `[a, b.c + d]` becomes `[@pay(a), @pay(@pay(b.c) + @pay(d))]`. Looking into a value is free, so `b` is not paid for.

use std::mem;

use ::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedEntryExpr, LiteralValue, operators};
use ::cel::{Env, IdedExpr};

use super::cost::{PAY, PAY_PRODUCT};

/// Functions whose work or result can be as large as the product of their operands. That is paid before they run.
/// Any other function pays for its operands before, and for its result after.
const MULTIPLYING: [&str; 11] = [
    "distinct",
    "find",
    "findAll",
    "indexOf",
    "join",
    "lastIndexOf",
    "replace",
    "split",
    "sets.contains",
    "sets.equivalent",
    "sets.intersects",
];

/// Meters everything inside the expression.
pub fn insert(tree: &mut IdedExpr, env: &Env) {
    let id = tree.id;
    match &mut tree.expr {
        Expr::Call(call) => {
            meter_operands(call, id, env);
            if makes_a_value(call) {
                wrap(tree, PAY, []);
            }
        }
        Expr::Select(select) => insert(&mut select.operand, env),
        Expr::List(list) => list.elements.iter_mut().for_each(|element| pay(element, env)),
        Expr::Map(map) => pay_entries(&mut map.entries, env),
        Expr::Struct(object) => pay_entries(&mut object.entries, env),
        Expr::Comprehension(fold) => {
            pay(&mut fold.iter_range, env);
            pay(&mut fold.accu_init, env);
            // The interpreter builds a list in place only while this condition is a literal.
            if !matches!(fold.loop_cond.expr, Expr::Literal(_)) {
                pay(&mut fold.loop_cond, env);
            }
            insert(&mut fold.loop_step, env);
            pay(&mut fold.result, env);
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => {}
    }
}

fn meter_operands(call: &mut CallExpr, id: u64, env: &Env) {
    let namespaced = namespaced_name(call, env);
    let name = namespaced.as_deref().unwrap_or(&call.func_name);
    let receiver = if namespaced.is_some() { None } else { call.target.as_deref_mut() };
    // In the order in which the interpreter evaluates them.
    let mut operands: Vec<_> = call.args.iter_mut().chain(receiver).collect();
    let appends = name == operators::ADD && is_accumulator(operands[0]);
    for (position, operand) in operands.iter_mut().enumerate() {
        let is_only_looked_at = match name {
            operators::LOGICAL_AND | operators::LOGICAL_OR => true,
            operators::CONDITIONAL => position > 0,
            operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT => position == 0,
            _ => appends,
        };
        if is_only_looked_at {
            insert(operand, env);
        } else {
            pay(operand, env);
        }
    }
    if MULTIPLYING.contains(&name) {
        for (position, operand) in operands.iter_mut().enumerate() {
            pay_product(operand, id, position == 0);
        }
        if name == "distinct" {
            // It compares its one operand with itself.
            operands.iter_mut().for_each(|operand| pay_product(operand, id, false));
        }
    }
}

/// `sets.contains` for a call that is parsed as the method `contains` of a variable `sets`.
fn namespaced_name(call: &CallExpr, env: &Env) -> Option<String> {
    let Expr::Ident(namespace) = &call.target.as_ref()?.expr else { return None };
    let name = format!("{namespace}.{}", call.func_name);
    env.function(&name).is_some().then_some(name)
}

/// Whether the call's result may be a copy that its operands did not pay for.
fn makes_a_value(call: &CallExpr) -> bool {
    let name = call.func_name.as_str();
    let is_function = name.starts_with(char::is_alphabetic) && !name.contains('@');
    is_function || [operators::OPT_INDEX, operators::OPT_SELECT].contains(&name)
}

/// Whether it is the variable in which a macro gathers its result. The interpreter must still recognise that.
fn is_accumulator(tree: &IdedExpr) -> bool {
    matches!(&tree.expr, Expr::Ident(name) if name.starts_with('@'))
}

fn pay_entries(entries: &mut [IdedEntryExpr], env: &Env) {
    for entry in entries {
        match &mut entry.expr {
            EntryExpr::StructField(field) => pay(&mut field.value, env),
            EntryExpr::MapEntry(entry) => {
                pay(&mut entry.key, env);
                pay(&mut entry.value, env);
            }
        }
    }
}

fn pay(tree: &mut IdedExpr, env: &Env) {
    insert(tree, env);
    let is_paid = matches!(&tree.expr, Expr::Call(call) if call.func_name == PAY);
    if !is_paid && !is_accumulator(tree) {
        wrap(tree, PAY, []);
    }
}

fn pay_product(tree: &mut IdedExpr, call: u64, is_first: bool) {
    let call = LiteralValue::Int(call.cast_signed().into());
    wrap(tree, PAY_PRODUCT, [call, LiteralValue::Boolean(is_first.into())]);
}

/// Turns `tree` into `function(tree, more…)`.
fn wrap<const N: usize>(tree: &mut IdedExpr, function: &str, more: [LiteralValue; N]) {
    let id = tree.id;
    let mut args = vec![mem::take(tree)];
    args.extend(more.map(|literal| IdedExpr { id, expr: Expr::Literal(literal) }));
    let call = CallExpr { func_name: function.into(), target: None, args };
    *tree = IdedExpr { id, expr: Expr::Call(call) };
}
