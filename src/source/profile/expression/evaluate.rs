//! Compiles and evaluates an expression, within limits.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use cel::common::ast::Expr;
use cel::extractors::This;
use cel::{Context, Env, ExecutionError, IdedExpr, Value as Cel, extensions};
use serde_json::Value;

use super::value::Nulls;
use super::{ast, digest, scan, value};
use crate::object::{Path, Segment};

const MAX_LENGTH: usize = 8192;
const MAX_BRACKETS: usize = 32;
/// The parser counts brackets and operations together.
const PARSER_DEPTH: u16 = (MAX_BRACKETS + ast::MAX_DEPTH) as u16;
/// The most that one evaluation may loop over or build, in the units of [`value::size`].
const MAX_COST: usize = 250_000;

thread_local! {
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for extension in [
        extensions::strings,
        extensions::lists,
        extensions::math,
        extensions::encoders,
    ] {
        env.add_extension(extension).expect("the extensions do not clash");
    }
    Arc::new(env)
});

static ROOT: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut root = Context::with_env(ENV.clone());
    let added = [
        root.add_function(ast::SPEND, spend),
        root.add_function(ast::ITERATE, iterate),
        root.add_function(ast::PROCEED, |wanted: bool| wanted && SPENT.get() <= MAX_COST),
        root.add_function("merge", merge),
        root.add_function("truncate", truncate),
        root.add_function("first", |This(list): This<Arc<Vec<Cel>>>| optional(list.first())),
        root.add_function("last", |This(list): This<Arc<Vec<Cel>>>| optional(list.last())),
        root.add_function("optional.unwrap", unwrap),
        root.add_function("unwrapOpt", |This(list): This<Arc<Vec<Cel>>>| unwrap(list)),
        root.add_function("md5", digest::md5),
        root.add_function("sha256", digest::sha256),
        root.add_function("toJson", digest::to_json),
    ];
    assert!(
        added.iter().all(Result::is_ok),
        "our functions do not clash with the crate's"
    );
    root
});

fn spend(value: Cel) -> Result<Cel, ExecutionError> {
    SPENT.set(SPENT.get().saturating_add(value::size(&value)));
    if SPENT.get() > MAX_COST {
        Err(ExecutionError::function_error(ast::SPEND, ""))
    } else {
        Ok(value)
    }
}

fn iterate(range: Cel) -> Result<Cel, ExecutionError> {
    Ok(match spend(range)? {
        Cel::Map(map) => {
            let mut keys: Vec<_> = map.map.keys().collect();
            keys.sort();
            Cel::List(Arc::new(keys.into_iter().map(Cel::from).collect()))
        }
        other => other,
    })
}

fn merge(This(base): This<Cel>, other: Cel) -> Result<Cel, ExecutionError> {
    let (Cel::Map(mut base), Cel::Map(other)) = (base, other) else {
        return Err(ExecutionError::function_error("merge", ""));
    };
    Arc::make_mut(&mut base.map).extend(other.map.iter().map(|(key, value)| (key.clone(), value.clone())));
    Ok(Cel::Map(base))
}

fn optional(value: Option<&Cel>) -> Result<Cel, ExecutionError> {
    Ok(Cel::Opaque(Arc::new(value.cloned().map_or_else(
        cel::objects::OptionalValue::none,
        cel::objects::OptionalValue::of,
    ))))
}

/// The values that a list of optionals holds.
fn unwrap(list: Arc<Vec<Cel>>) -> Result<Cel, ExecutionError> {
    let mut values = Vec::new();
    for item in list.iter() {
        values.extend(<&cel::objects::OptionalValue>::try_from(item)?.value().cloned());
    }
    Ok(Cel::List(Arc::new(values)))
}

fn truncate(This(text): This<Arc<String>>, length: i64) -> String {
    text.chars().take(length.try_into().unwrap_or(0)).collect()
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub source: String,
    /// Each variable that the expression uses, with the fields selected from that variable.
    pub references: Vec<Path>,
    /// The parts of the resource that the expression writes as JSON, and so needs with their nulls.
    pub with_nulls: Vec<String>,
    /// The field that the expression is, if it does nothing but select one, as `spec.image` does.
    pub plain_field: Option<Path>,
    tree: IdedExpr,
}

impl Expression {
    pub(crate) fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_LENGTH {
            return Err(format!("it is longer than the limit of {MAX_LENGTH} bytes"));
        }
        if source.trim().is_empty() {
            return Err("it is empty".into());
        }
        let too_deep = || {
            format!(
                "it is nested past the limit of {MAX_BRACKETS} brackets or {} operations",
                ast::MAX_DEPTH
            )
        };
        if scan::bracket_depth(source) > MAX_BRACKETS {
            return Err(too_deep());
        }
        let parse = |depth: u16| {
            ENV.parser()
                .enable_ident_escape_syntax(true)
                .max_recursion_depth(depth)
                .parse(source)
        };
        // The crate's errors have no kind. But a syntax error reads the same under any depth limit, and the error for
        // exceeding the limit does not.
        // https://docs.rs/cel/0.15/cel/parser/struct.ParseError.html
        let mut tree =
            parse(PARSER_DEPTH).map_err(|errors| match (errors.errors.first(), parse(PARSER_DEPTH + 1)) {
                (Some(error), Err(again)) if again.to_string() == errors.to_string() => {
                    format!(
                        "{} at character {}",
                        error.msg.split(" expecting ").next().unwrap_or_default(),
                        error.pos.1
                    )
                }
                _ => too_deep(),
            })?;
        let mut survey = ast::Survey::default();
        survey.visit(&mut tree, 0);
        if survey.too_deep {
            return Err(too_deep());
        }
        for call in survey.calls {
            let name = call.func_name.clone();
            if let Err(ExecutionError::UndeclaredReference(_)) = ROOT.resolve(&IdedExpr {
                id: 0,
                expr: Expr::Call(call),
            }) {
                return Err(format!("there is no function {name}() that can be called this way"));
            }
        }
        let is_plain = source.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
        Ok(Self {
            plain_field: survey
                .references
                .iter()
                .find(|field| is_plain && field.to_string() == source)
                .cloned(),
            source: source.to_owned(),
            references: survey.references,
            with_nulls: survey.with_nulls,
            tree,
        })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.references.iter().map(|reference| {
            if let Some(Segment::Field(name)) = reference.0.first() {
                name
            } else {
                ""
            }
        })
    }
}

pub(crate) struct Variables(Context<'static, 'static>);

#[derive(Debug, PartialEq)]
pub(crate) enum EvaluationError {
    /// A field that the expression names is absent.
    NoSuchKey(String),
    /// Evaluation reached a variable that has not been set.
    Unbound(String),
    Other(String),
}

impl Default for Variables {
    fn default() -> Self {
        Self(ROOT.new_inner_scope())
    }
}

impl Variables {
    /// Sets a variable. `None` sets it to an absent optional.
    pub(crate) fn set(&mut self, name: &str, value: Option<&Value>) {
        let absent = || Cel::Opaque(Arc::new(cel::objects::OptionalValue::none()));
        self.0
            .add_variable_from_value(name, value.map_or_else(absent, value::to_cel));
    }

    /// Sets the copy of a variable that keeps its nulls, for the expressions that list the variable in `with_nulls`.
    pub(crate) fn set_with_nulls(&mut self, name: &str, value: &Value) {
        self.0
            .add_variable_from_value(ast::name_with_nulls(name), value::to_cel_with(value, Nulls::Kept));
    }

    /// Binds `name` to the result of the expression. An optional result stays an optional.
    pub(crate) fn bind(&mut self, name: &str, expression: &Expression) -> Result<(), EvaluationError> {
        let value = self.resolve(expression)?;
        value::to_json(&value).map_err(EvaluationError::Other)?;
        self.0.add_variable_from_value(name, value);
        Ok(())
    }

    /// The result of the expression, or `None` if that is null or an absent optional.
    pub(crate) fn evaluate(&self, expression: &Expression) -> Result<Option<Value>, EvaluationError> {
        value::to_json(&self.resolve(expression)?).map_err(EvaluationError::Other)
    }

    fn resolve(&self, expression: &Expression) -> Result<Cel, EvaluationError> {
        SPENT.set(0);
        let result = self.0.resolve(&expression.tree).and_then(spend);
        // `||` and `exists` can swallow the error, so the meter itself is read.
        if SPENT.get() > MAX_COST {
            return Err(EvaluationError::Other(format!(
                "it costs more than the limit of {MAX_COST} values looped over or built"
            )));
        }
        result.map_err(|error| describe(&error, &expression.source))
    }
}

/// Rewords an error. The crate's messages quote operands, which may be secrets, so the new message names only types and
/// the expression's own words.
fn describe(error: &ExecutionError, source: &str) -> EvaluationError {
    use ExecutionError as E;
    EvaluationError::Other(match error {
        E::NoSuchKey(key) if source.contains(key.as_str()) => return EvaluationError::NoSuchKey(key.to_string()),
        E::UndeclaredReference(name) => {
            return EvaluationError::Unbound(name.split('.').next().unwrap_or_default().into());
        }
        E::NoSuchKey(_) => "a map lacks the key that was computed".into(),
        E::NoSuchOverload(_) | E::UnexpectedType { .. } | E::InvalidArgumentCount { .. } => error.to_string(),
        E::UnsupportedBinaryOperator(operator, a, b) => {
            format!("cannot {operator} {} and {}", a.type_of(), b.type_of())
        }
        E::ValuesNotComparable(a, b) => format!("cannot compare {} with {}", a.type_of(), b.type_of()),
        E::FunctionError { function, .. } => format!("{function}() cannot take the value that it was given"),
        E::DivisionByZero(_) | E::RemainderByZero(_) => "division by zero".into(),
        E::Overflow(..) => "a number overflowed".into(),
        E::IndexOutOfBounds(_) => "an index is past the end of its list".into(),
        E::DuplicateKey(_) => "a map repeats a key".into(),
        _ => "an operand has the wrong type".into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn evaluate(source: &str) -> Result<Option<Value>, EvaluationError> {
        let mut variables = Variables::default();
        variables.set(
            "spec",
            Some(&json!({"n": 2, "s": "PLANTED", "gone": null, "m": {"b": 1, "c": 2, "a": 3}})),
        );
        variables.evaluate(&Expression::compile(source).unwrap())
    }

    #[test]
    fn values_keep_their_types_and_absent_optionals_vanish() {
        for (source, expected) in [
            ("spec.n + 1", json!(3)),
            ("spec.?s", json!("PLANTED")),
            ("spec.?gone.orValue('x')", json!("x")),
            ("{'a': spec.?no, 'b': [spec.?n, spec.?no]}", json!({"b": [2]})),
            ("spec.m.map(k, k)", json!(["a", "b", "c"])),
            (
                "toJson([spec.m, '<ü&', 1e21, 1e-7, 0.25, 2.0])",
                json!(r#"[{"a":3,"b":1,"c":2},"\u003cü\u0026",1e+21,1e-7,0.25,2]"#),
            ),
            (
                "md5('a').truncate(8) + sha256('a').truncate(8)",
                json!("0cc175b9ca978112"),
            ),
            (
                "[[1, 2].first(), [1, 2].last(), [].first().orValue(0)]",
                json!([1, 2, 0]),
            ),
            (
                "[optional.unwrap([optional.of(1), optional.none()]), [[2].first(), [].last()].unwrapOpt()]",
                json!([[1], [2]]),
            ),
            ("spec.m.merge({'a': 0}).a", json!(0)),
            ("spec.s.lowerAscii().truncate(5) + 'x'.truncate(63)", json!("plantx")),
            ("spec.?s.optMap(s, s.size()).orValue(0)", json!(7)),
            (
                "optional.ofNonZeroValue('').or(optional.of(lists.range(2))).value()",
                json!([0, 1]),
            ),
            (
                "base64.encode(bytes('%d'.format([math.greatest(1, 2)])))",
                json!("Mg=="),
            ),
            (
                "has(spec.m.a) && spec.?m.hasValue() && spec.s.matches('^P') && 'a' in spec.m",
                json!(true),
            ),
        ] {
            assert_eq!(evaluate(source), Ok(Some(expected)), "{source}");
        }
        assert_eq!(evaluate("spec.?no"), Ok(None));
    }

    #[test]
    fn errors_never_quote_a_value() {
        for source in [
            "spec.s + 1",
            "int(spec.s)",
            "spec.m[spec.s]",
            "spec.s < 1",
            "[1][spec.s]",
            "timestamp(spec.s)",
            "{spec.s: 1, spec.s: 2}",
        ] {
            let error = format!("{:?}", evaluate(source).unwrap_err());
            assert!(!error.contains("PLANTED"), "{error}");
        }
    }

    #[test]
    fn the_stated_limits_are_the_real_ones() {
        let sum = |terms| vec!["1"; terms].join(" + ");
        let nested = |depth| format!("{}'('{}", "(".repeat(depth), ")".repeat(depth));
        let choices = |count| format!("{}0", "false ? 1 : ".repeat(count));
        let check = move || {
            assert_eq!(evaluate(&sum(100)), Ok(Some(json!(100))));
            assert_eq!(evaluate(&nested(32)), Ok(Some(json!("("))));
            assert_eq!(evaluate(&choices(99)), Ok(Some(json!(0))));
            for source in [sum(200), nested(33), choices(600)] {
                assert!(Expression::compile(&source).unwrap_err().contains("limit"));
            }
        };
        // As much stack as the program's main thread has.
        std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(check)
            .unwrap()
            .join()
            .unwrap();
    }

    #[test]
    fn references_leave_out_loop_variables() {
        let expression = Expression::compile("spec.?a.b.orValue([]).map(x, x.y + metadata.labels['k.l'])").unwrap();
        let references: Vec<String> = expression.references.iter().map(Path::to_string).collect();
        assert_eq!(references, ["spec.a.b", r#"metadata.labels["k.l"]"#]);
    }

    #[test]
    fn an_unknown_function_is_found_before_it_is_reached() {
        assert!(
            Expression::compile("true ? 1 : spec.s.lowercase()")
                .unwrap_err()
                .contains("lowercase()")
        );
    }

    #[test]
    fn a_runaway_loop_is_stopped_even_where_its_error_is_swallowed() {
        let failure =
            evaluate("lists.range(100000).exists(a, lists.range(100000).exists(b, false)) || true").unwrap_err();
        assert!(matches!(failure, EvaluationError::Other(message) if message.contains("limit")));
    }
}
