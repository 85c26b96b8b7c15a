//! The expressions of admission policies: JSON documents in, JSON out.
//!
//! Fifty policies meet a thousand workloads, and most read only a label or an image. So each expression is compiled
//! once, and each thread remembers its results by the parts of the documents that it read.

use std::cell::RefCell;
use std::mem;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use ::cel::IdedExpr;
use ::cel::common::ast::{
    CallExpr, EntryExpr, Expr, IdedEntryExpr, ListExpr, LiteralValue, MapEntryExpr, MapExpr,
    operators,
};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::document::{Reads, to_json, view};
use super::{ENV, Error, Expression, metering, parse, variables};
use crate::model::{NamedExpression, Sym};

/// The key under which a value such as `Object.spec{…}` has the name of its type.
pub const TYPE_KEY: &str = "@type";
/// How many results of one expression are remembered before all are forgotten.
const MOST_RESULTS: usize = 4096;

/// The variables that an expression can read.
#[derive(Clone, Copy)]
pub enum Input {
    Object,
    OldObject,
    Params,
    Request,
    NamespaceObject,
}

const INPUTS: [(Input, &str); 5] = [
    (Input::Object, "object"),
    (Input::OldObject, "oldObject"),
    (Input::Params, "params"),
    (Input::Request, "request"),
    (Input::NamespaceObject, "namespaceObject"),
];

/// By source, then by the variables of its policy.
type BySource<T> = FxHashMap<Sym, Vec<(Vec<NamedExpression>, T)>>;

struct Program {
    compiled: Result<Arc<Expression>, Error>,
    reads: Mutex<Reads>,
    results: FxHashMap<Vec<u8>, Result<Value, Error>>,
}

/// The value of `source`, which may use its policy's `variables`. `inputs` is asked only for what is needed.
pub fn evaluate<'a>(
    source: Sym,
    variables: &[NamedExpression],
    inputs: &dyn Fn(Input) -> &'a Value,
) -> Result<Value, Error> {
    thread_local!(static PROGRAMS: RefCell<BySource<Program>> = RefCell::default());
    PROGRAMS.with_borrow_mut(|programs| {
        let known = programs.entry(source).or_default();
        let position = known.iter().position(|it| it.0 == variables).unwrap_or_else(|| {
            let reads = Mutex::new(Reads::of(INPUTS.len()));
            let compiled = compile(source, variables);
            known.push((
                variables.to_vec(),
                Program { compiled, reads, results: FxHashMap::default() },
            ));
            known.len() - 1
        });
        known[position].1.run(inputs)
    })
}

impl Program {
    fn run<'a>(&mut self, inputs: &dyn Fn(Input) -> &'a Value) -> Result<Value, Error> {
        let mut summary = self.summary(inputs);
        if let Some(result) = self.results.get(&summary) {
            return result.clone();
        }
        let result = self.interpret(inputs);
        if result == Err(Error::TooCostly) {
            // Each workload would run up the whole bound again.
            self.compiled = Err(Error::TooCostly);
        }
        let reads = self.reads.get_mut().unwrap_or_else(PoisonError::into_inner);
        if mem::take(&mut reads.has_grown) || self.results.len() >= MOST_RESULTS {
            self.results.clear();
            summary = self.summary(inputs);
        }
        self.results.insert(summary, result.clone());
        result
    }

    fn interpret<'a>(&self, inputs: &dyn Fn(Input) -> &'a Value) -> Result<Value, Error> {
        let expression = self.compiled.clone()?;
        let mut context = variables();
        for (node, (input, name)) in INPUTS.into_iter().enumerate() {
            context.add_variable_as_val(name, view(inputs(input), node, &self.reads));
        }
        let value = expression.evaluate(&context)?;
        Ok(to_json(value.as_ref())?)
    }

    fn summary<'a>(&mut self, inputs: &dyn Fn(Input) -> &'a Value) -> Vec<u8> {
        let reads = self.reads.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut summary = Vec::with_capacity(128);
        for (node, (input, _)) in INPUTS.into_iter().enumerate() {
            // Whether there are parameters at all can be read without entering them.
            if reads.has_entered(node) || matches!(input, Input::Params) {
                reads.summarise(inputs(input), node, &mut summary);
            }
        }
        summary
    }
}

/// Variables become the slots of a block, which the interpreter evaluates only if they are used.
fn compile(source: Sym, variables: &[NamedExpression]) -> Result<Arc<Expression>, Error> {
    let prepare = |source: Sym| {
        let mut tree = parsed(source)?;
        use_slots(&mut tree, variables);
        Ok::<_, Error>(tree)
    };
    let body = prepare(source)?;
    if variables.is_empty() {
        return Ok(Arc::new(Expression(body)));
    }
    let slots = variables.iter().map(|it| prepare(it.expression)).collect::<Result<_, _>>()?;
    let args = vec![node(Expr::List(ListExpr::new(slots))), body];
    let block = CallExpr { func_name: "cel.@block".to_owned(), target: None, args };
    Ok(Arc::new(Expression(node(Expr::Call(block)))))
}

/// Parsing takes far longer than evaluating, so all threads share it.
fn parsed(source: Sym) -> Result<IdedExpr, Error> {
    type Tree = Arc<OnceLock<Result<IdedExpr, Error>>>;
    static TREES: LazyLock<Mutex<FxHashMap<Sym, Tree>>> = LazyLock::new(Mutex::default);
    let tree =
        TREES.lock().unwrap_or_else(PoisonError::into_inner).entry(source).or_default().clone();
    let prepare = || {
        let mut tree = parse(&source)?;
        use_maps(&mut tree);
        metering::insert(&mut tree, &ENV);
        Ok(tree)
    };
    tree.get_or_init(prepare).clone()
}

/// Turns `Object.spec{…}` and `JSONPatch{…}` into maps, since their types come from a schema that is not at hand.
fn use_maps(tree: &mut IdedExpr) {
    operands(tree).into_iter().for_each(use_maps);
    match &mut tree.expr {
        Expr::Struct(object) => {
            let text =
                |text: &str| node(Expr::Literal(LiteralValue::String(text.to_owned().into())));
            let entry = |key: &str, value, optional| IdedEntryExpr {
                id: 0,
                expr: EntryExpr::MapEntry(MapEntryExpr { key: text(key), value, optional }),
            };
            let mut entries = vec![entry(TYPE_KEY, text(&object.type_name), false)];
            for written in mem::take(&mut object.entries) {
                if let EntryExpr::StructField(field) = written.expr {
                    entries.push(entry(&field.field, field.value, field.optional));
                }
            }
            tree.expr = Expr::Map(MapExpr { entries });
        }
        // The interpreter's own maps equal only each other, so a document's object must be the one that is asked.
        Expr::Call(call)
            if [operators::EQUALS, operators::NOT_EQUALS].contains(&call.func_name.as_str()) =>
        {
            if matches!(call.args[0].expr, Expr::Map(_) | Expr::List(_)) {
                call.args.reverse();
            }
        }
        _ => {}
    }
}

fn use_slots(tree: &mut IdedExpr, variables: &[NamedExpression]) {
    if let Expr::Select(select) = &tree.expr
        && matches!(&select.operand.expr, Expr::Ident(name) if name == "variables")
    {
        let slot = variables.iter().position(|it| it.name == select.field.as_str());
        if select.test {
            tree.expr = Expr::Literal(LiteralValue::Boolean(slot.is_some().into()));
        } else if let Some(slot) = slot {
            tree.expr = Expr::Ident(format!("@index{slot}"));
        }
        return;
    }
    operands(tree).into_iter().for_each(|operand| use_slots(operand, variables));
}

fn operands(tree: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    fn of_entry(entry: &mut IdedEntryExpr) -> Vec<&mut IdedExpr> {
        match &mut entry.expr {
            EntryExpr::StructField(field) => vec![&mut field.value],
            EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
        }
    }
    match &mut tree.expr {
        Expr::Call(call) => call.args.iter_mut().chain(call.target.as_deref_mut()).collect(),
        Expr::Select(select) => vec![&mut *select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => map.entries.iter_mut().flat_map(of_entry).collect(),
        Expr::Struct(object) => object.entries.iter_mut().flat_map(of_entry).collect(),
        Expr::Comprehension(fold) => {
            let fold = &mut **fold;
            vec![
                &mut fold.iter_range,
                &mut fold.accu_init,
                &mut fold.loop_cond,
                &mut fold.loop_step,
                &mut fold.result,
            ]
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
