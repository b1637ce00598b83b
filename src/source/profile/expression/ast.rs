//! Reads what an expression refers to, and rewrites it so that its cost is counted.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

use crate::object::Path;

/// A function that charges for the size of its argument, and returns the argument. No expression can spell a name that
/// starts with `@`.
pub(crate) const SPEND: &str = "@spend";
/// Like [`SPEND`], for the value that a macro loops over. It also sorts a map's keys, whose order would differ from run
/// to run.
pub(crate) const ITERATE: &str = "@iterate";

/// A function that ends a loop once the budget is spent. An error alone would not end the loop, since `exists` and
/// `all` go on after an error.
pub(crate) const PROCEED: &str = "@proceed";

pub(crate) const MAX_DEPTH: usize = 100;

const SELECTIONS: [&str; 3] = [operators::OPT_SELECT, operators::INDEX, operators::OPT_INDEX];

/// Names that are not variables: function namespaces and types.
const RESERVED: &str = "base64 lists math optional strings bool bytes double int list map null_type string type uint";

#[derive(Default)]
pub(crate) struct Survey {
    /// A variable and the fields selected from it.
    pub references: Vec<Path>,
    /// Each function call with its operands replaced by nulls, for finding unknown functions before they are reached.
    pub calls: Vec<CallExpr>,
    pub too_deep: bool,
    pub(super) with_nulls: Vec<String>,
    bound: Vec<String>,
}

pub(crate) fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|reserved| reserved == name)
}

fn is_namespace(expression: &IdedExpr) -> bool {
    matches!(&expression.expr, Expr::Ident(name) if is_reserved(name))
}

/// `a.b.?c['d']` as a path.
fn chain(expression: &IdedExpr) -> Option<Path> {
    match &expression.expr {
        Expr::Ident(name) => Some(Path::default().field(name)),
        Expr::Select(select) => Some(chain(&select.operand)?.field(&select.field)),
        Expr::Call(call) if SELECTIONS.contains(&call.func_name.as_str()) => match call.args.as_slice() {
            [
                operand,
                IdedExpr {
                    expr: Expr::Literal(LiteralValue::String(field)),
                    ..
                },
            ] => Some(chain(operand)?.field(field.inner())),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn name_with_nulls(variable: &str) -> String {
    format!("@nulls_{variable}")
}

/// The name at the start of `a.b.?c[d]`.
fn root_of(expression: &mut IdedExpr) -> Option<&mut String> {
    match &mut expression.expr {
        Expr::Ident(name) => Some(name),
        Expr::Select(select) if !select.test => root_of(&mut select.operand),
        Expr::Call(call) if SELECTIONS.contains(&call.func_name.as_str()) => root_of(call.args.first_mut()?),
        _ => None,
    }
}

fn wrap(function: &str, expression: &mut IdedExpr) {
    let inner = std::mem::take(expression);
    *expression = IdedExpr {
        id: inner.id,
        expr: Expr::Call(CallExpr {
            func_name: function.into(),
            target: None,
            args: vec![inner],
        }),
    };
}

impl Survey {
    pub(crate) fn visit(&mut self, expression: &mut IdedExpr, depth: usize) {
        self.too_deep |= depth > MAX_DEPTH;
        if self.too_deep {
            return;
        }
        if let Some(path) = chain(expression) {
            let variable = path.prefix(1).last_field().to_owned();
            if !self.bound.contains(&variable) && !is_reserved(&variable) {
                self.references.push(path);
            }
            return;
        }
        let mut grows = false;
        match &mut expression.expr {
            Expr::Call(call) => {
                let is_accumulator = matches!(call.args.first().map(|first| &first.expr), Some(Expr::Ident(name)) if name.starts_with('@'));
                grows = !is_accumulator
                    && [operators::ADD, "range", "replace", "join", "format", "split"]
                        .contains(&call.func_name.as_str());
                if call.func_name.starts_with(|c: char| c.is_ascii_alphabetic()) {
                    let null = IdedExpr {
                        id: 0,
                        expr: Expr::Literal(LiteralValue::Null),
                    };
                    let target = call.target.as_ref().map(|target| {
                        if is_namespace(target) {
                            target.clone()
                        } else {
                            null.clone().into()
                        }
                    });
                    self.calls.push(CallExpr {
                        func_name: call.func_name.clone(),
                        target,
                        args: vec![null; call.args.len()],
                    });
                }
                call.target
                    .as_deref_mut()
                    .into_iter()
                    .chain(&mut call.args)
                    .for_each(|inner| self.visit(inner, depth + 1));
                if call.func_name == "toJson"
                    && let Some(root) = call.args.first_mut().and_then(root_of)
                    && ["spec", "status"].contains(&root.as_str())
                    && !self.bound.contains(root)
                {
                    self.with_nulls.push(root.clone());
                    *root = name_with_nulls(root);
                }
                let searched = match call.func_name.as_str() {
                    operators::IN => call.args.last_mut(),
                    "contains" | "distinct" | "flatten" | "indexOf" | "matches" | "merge" | "reverse" | "sort" => {
                        call.target.as_deref_mut()
                    }
                    _ => None,
                };
                searched.into_iter().for_each(|operand| wrap(SPEND, operand));
            }
            Expr::Comprehension(each) => {
                self.visit(&mut each.iter_range, depth + 1);
                self.visit(&mut each.accu_init, depth + 1);
                wrap(ITERATE, &mut each.iter_range);
                self.bound.extend([each.iter_var.clone(), each.accu_var.clone()]);
                for inner in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
                    self.visit(inner, depth + 1);
                }
                // A loop with a literal condition stops at an error by itself, and the crate runs it faster unchanged.
                if !matches!(each.loop_cond.expr, Expr::Literal(_)) {
                    wrap(PROCEED, &mut each.loop_cond);
                }
                self.bound.truncate(self.bound.len() - 2);
            }
            Expr::List(list) => list.elements.iter_mut().for_each(|inner| self.visit(inner, depth + 1)),
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.visit(&mut entry.key, depth + 1);
                        self.visit(&mut entry.value, depth + 1);
                    }
                }
            }
            Expr::Select(select) => self.visit(&mut select.operand, depth + 1),
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        if grows {
            wrap(SPEND, expression);
        }
    }
}
