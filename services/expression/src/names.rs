//! Checks each name in an expression. The interpreter would find a wrong one only on coming to it.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedEntryExpr, LiteralValue, operators};

use crate::{DEEPEST, ENVIRONMENT, Invalid, Variable};

const TYPES: [&str; 10] = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

struct Names<'a> {
    variables: &'a [Variable],
    /// Those of the loops around the part that is being checked.
    locals: Vec<&'a str>,
    used: Vec<Variable>,
    fields: BTreeSet<&'static str>,
}

/// Returns the variable that it is about, and the fields that it reads.
pub fn check(tree: &IdedExpr, variables: &[Variable]) -> Result<(Variable, BTreeSet<&'static str>), Invalid> {
    let mut names = Names { variables, locals: Vec::new(), used: Vec::new(), fields: BTreeSet::new() };
    names.check(tree, 0)?;
    names.used.dedup();
    match names.used[..] {
        [only] => Ok((only, names.fields)),
        _ => Err(Invalid::NotOneVariable(names.known())),
    }
}

impl<'a> Names<'a> {
    fn check(&mut self, node: &'a IdedExpr, depth: u16) -> Result<(), Invalid> {
        if depth > DEEPEST {
            return Err(Invalid::TooDeep);
        }
        if let Some((operand, field)) = selection(&node.expr)
            && let Some(variable) = self.variable(&operand.expr)
        {
            return self.check_field(variable, field);
        }
        let outer_locals = self.locals.len();
        match &node.expr {
            Expr::Ident(name) => self.check_name(&node.expr, name)?,
            Expr::Call(call) => check_function(call)?,
            Expr::Comprehension(each) => {
                self.locals
                    .extend([&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).map(String::as_str));
            }
            _ => {}
        }
        children(&node.expr).into_iter().try_for_each(|child| self.check(child, depth + 1))?;
        self.locals.truncate(outer_locals);
        Ok(())
    }

    fn check_field(&mut self, variable: Variable, field: &str) -> Result<(), Invalid> {
        let Some(known) = variable.fields.iter().find(|&&known| known == field) else {
            return Err(Invalid::UnknownField {
                variable: variable.name,
                field: field.into(),
                known: variable.fields.join(", "),
            });
        };
        self.used.push(variable);
        self.fields.insert(known);
        Ok(())
    }

    fn check_name(&mut self, expression: &Expr, name: &str) -> Result<(), Invalid> {
        if let Some(variable) = self.variable(expression) {
            self.used.push(variable);
            self.fields.extend(variable.fields);
        } else if !self.locals.contains(&name) && !TYPES.contains(&name) {
            return Err(Invalid::UnknownName { name: name.into(), known: self.known() });
        }
        Ok(())
    }

    fn variable(&self, expression: &Expr) -> Option<Variable> {
        let Expr::Ident(name) = expression else { return None };
        self.variables.iter().copied().find(|variable| variable.name == name && !self.locals.contains(&variable.name))
    }

    fn known(&self) -> String {
        text::list(self.variables.iter().map(|variable| format!("`{}`", variable.name)))
    }
}

/// An operator is a call too, of a name that no user can type.
fn check_function(CallExpr { func_name: name, .. }: &CallExpr) -> Result<(), Invalid> {
    let is_typed = name.starts_with(char::is_alphabetic);
    if is_typed && ENVIRONMENT.function(name).is_none() { Err(Invalid::UnknownFunction(name.clone())) } else { Ok(()) }
}

/// The two parts of `a.b`, or of `a["b"]`.
fn selection(expression: &Expr) -> Option<(&IdedExpr, &str)> {
    match expression {
        Expr::Select(select) => Some((&select.operand, &select.field)),
        Expr::Call(CallExpr { func_name, args, .. }) if func_name == operators::INDEX => match &args[..] {
            [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] => {
                Some((operand, field.inner()))
            }
            _ => None,
        },
        _ => None,
    }
}

fn children(expression: &Expr) -> Vec<&IdedExpr> {
    match expression {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(each) => {
            vec![&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result]
        }
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => map.entries.iter().flat_map(parts_of_entry).collect(),
        Expr::Struct(object) => object.entries.iter().flat_map(parts_of_entry).collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

fn parts_of_entry(entry: &IdedEntryExpr) -> Vec<&IdedExpr> {
    match &entry.expr {
        EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
        EntryExpr::StructField(field) => vec![&field.value],
    }
}
