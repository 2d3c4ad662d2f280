//! Conditions in the Common Expression Language, over the JSON of one thing.
//!
//! This crate does no I/O, and knows nothing of what the things are.

mod names;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, IdedExpr, RuntimeOptions};
use serde_json::Value;

/// In bytes.
const LONGEST: usize = 2000;
const DEEPEST: u16 = 32;
/// Of all the loops of one evaluation together.
const MOST_ITERATIONS: u64 = 100_000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    environment.into()
});

/// What an expression can be about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable {
    pub name: &'static str,
    pub fields: &'static [&'static str],
}

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    tree: IdedExpr,
    variable: Variable,
    fields: BTreeSet<&'static str>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("the expression is longer than {LONGEST} bytes")]
    TooLong,
    #[error("the expression is nested more than {DEEPEST} deep")]
    TooDeep,
    #[error("the expression does not compile at its column {column}: {problem}")]
    Syntax { column: isize, problem: String },
    #[error("`{variable}` has no field `{field}`; expected one of {known}")]
    UnknownField { variable: &'static str, field: String, known: String },
    #[error("the expression names `{name}`; expected {known}, or text in quotes")]
    UnknownName { name: String, known: String },
    #[error("CEL has no function `{0}`")]
    UnknownFunction(String),
    #[error("the expression must be about just one of {0}")]
    NotOneVariable(String),
}

impl Expression {
    /// It must name just one of the variables.
    pub fn compile(text: &str, variables: &[Variable]) -> Result<Self, Invalid> {
        if text.len() > LONGEST {
            return Err(Invalid::TooLong);
        }
        let tree = ENVIRONMENT.parser().max_recursion_depth(DEEPEST).parse(text).map_err(|errors| {
            let (column, problem) =
                errors.errors.first().map(|first| (first.pos.1, first.msg.clone())).unwrap_or_default();
            Invalid::Syntax { column, problem }
        })?;
        let (variable, fields) = names::check(&tree, variables)?;
        Ok(Self { text: text.into(), tree, variable, fields })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_about(&self, variable: Variable) -> bool {
        self.variable == variable
    }

    pub fn reads(&self, field: &str) -> bool {
        self.fields.contains(field)
    }

    /// Fails with the reason, if it is neither true nor false of this object.
    pub fn holds(&self, object: &Value) -> Result<bool, String> {
        let read = self.fields.iter().map(|&field| (field.to_owned(), to_cel(&object[field])));
        let mut context = Context::with_env(ENVIRONMENT.clone());
        context.add_variable_from_value(self.variable.name, HashMap::from_iter(read));
        match context.resolve(&self.tree) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(other) => Err(format!("it gives a {}, and not true or false", other.type_of())),
            Err(error) => Err(error.to_string()),
        }
    }
}

/// Whole numbers become `int`, which is what an expression's own are.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), cel::Value::Int),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(to_cel)).into(),
        Value::Object(members) => {
            HashMap::from_iter(members.iter().map(|(key, value)| (key.clone(), to_cel(value)))).into()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const VARIABLES: [Variable; 2] = [
        Variable { name: "vm", fields: &["name", "size", "tags", "team"] },
        Variable { name: "disk", fields: &["size"] },
    ];

    fn evaluate(text: &str) -> Result<bool, String> {
        let vm = json!({"name": "web-1", "size": 8, "tags": {"env": "dev"}, "team": null});
        Expression::compile(text, &VARIABLES).map_err(|invalid| invalid.to_string())?.holds(&vm)
    }

    #[test]
    fn it_is_true_or_false_of_an_object() {
        for (text, holds) in [
            (r#"vm.name.startsWith("web") && vm.size * 2 > 10"#, true),
            (r#"vm.team == null && !("owner" in vm.tags)"#, true),
            (r#"has(vm.tags.owner) && vm.tags.owner == "x""#, false),
            (r#"vm.tags.exists(key, key.matches("^e")) && vm["name"] != """#, true),
            (
                r#"type(vm.name) == string && timestamp("2026-01-01T00:00:00Z") < timestamp("2026-01-02T00:00:00Z")"#,
                true,
            ),
        ] {
            assert_eq!(evaluate(text), Ok(holds), "{text}");
        }
    }

    #[test]
    fn what_is_wrong_is_named() {
        let nested = format!("{}vm.size > 1{}", "(".repeat(200), ")".repeat(200));
        let chained = format!("vm.size{} > 1", "+1".repeat(900));
        let digits = "[0,1,2,3,4,5,6,7,8,9]";
        let looping =
            "abcdefg".chars().fold("vm.size > 1".to_owned(), |inner, name| format!("{digits}.all({name}, {inner})"));
        for (text, problem) in [
            ("vm.size >", "does not compile"),
            ("vm.sise > 1", "no field `sise`"),
            (r#"vm["sise"] > 1"#, "no field `sise`"),
            ("has(vm.sise)", "no field `sise`"),
            ("vm.name == web", "names `web`"),
            ("vm.name.beginsWith('a')", "no function `beginsWith`"),
            ("vm.size > disk.size", "just one of"),
            ("true", "just one of"),
            ("vm.name", "not true or false"),
            ("vm.tags.owner == 'x'", "owner"),
            (&nested, "does not compile"),
            (&chained, "does not compile"),
            (&looping, "iteration"),
            (&"vm.size > 1 || ".repeat(200), "longer than"),
        ] {
            let found = evaluate(text).unwrap_err();
            assert!(found.contains(problem), "{text}: {found}");
        }
    }
}
