//! Functions of numbers.

use super::Takes::{Float, Int, Number, Quantity};
use super::arrays::arithmetic::{float_map, float_zip, quotient};
use super::arrays::lanes::{self, exact_with};
use super::arrays::rounding::{Rounding, round};
use super::arrays::{Site, compare};
use super::spelling::{all_refused, spelled};
use super::{Call, Misfit, PlainFunction, Spellings};
use crate::base::error::Result;
use crate::table::{Array, Type};

rows! {
    ABS = PlainFunction {
        names: &["abs"], parameters: "x", summary: "x without its sign",
        takes: &[Quantity], gives: |call| Ok(call.ty(0).clone()),
        body: |x, site| abs(&x[0], site),
        code: |call| match call.ty(0) {
            Type::Duration(_) => spelled("{0}.abs()", "{0}.abs()", "greatest({0}, -{0})"),
            _ => spelled("{0}.abs()", "{0}.abs()", "abs({0})"),
        },
    };
    SIGN = PlainFunction {
        names: &["sign"], parameters: "x", summary: "-1, 0 or 1",
        takes: &[Number], gives: whole,
        body: |x, site| sign(&x[0], site),
        // By comparisons, in which every engine puts NaN above all numbers.
        code: |_| spelled(
            "np.sign({0}).astype({type})",
            "(({0} > 0).cast({type}) - ({0} < 0).cast({type}))",
            "CAST(CASE WHEN {0} > 0 THEN 1 WHEN {0} < 0 THEN -1 WHEN {0} = 0 THEN 0 END AS {type})",
        ),
    };
    FLOOR = PlainFunction {
        names: &["floor"], parameters: "x", summary: "the whole number at or below x",
        takes: &[Number], gives: whole,
        body: |x, site| round(&x[0], 0, Rounding::Down, site),
        code: |call| to_whole(call, "floor", "{0} - pmod({0}, 1)"),
    };
    CEIL = PlainFunction {
        names: &["ceil", "ceiling"], parameters: "x", summary: "the whole number at or above x",
        takes: &[Number], gives: whole,
        body: |x, site| round(&x[0], 0, Rounding::Up, site),
        code: |call| to_whole(call, "ceil", "{0} + pmod(-{0}, 1)"),
    };
    DIV = PlainFunction {
        names: &["div"], parameters: "x, y", summary: "one int over another, exactly, with the fraction cut off",
        takes: &[Int, Int], gives: whole,
        body: |x, site| quotient(&x[0], &x[1], site),
        code: div_code,
    };
    SQRT = PlainFunction {
        names: &["sqrt"], parameters: "x", summary: "the square root",
        takes: &[Float], gives: |_| Ok(Type::Float),
        body: |x, _| Ok(float_map(&x[0], f64::sqrt)),
        code: |_| spelled("np.sqrt({0})", "{0}.sqrt()", "sqrt({0})").finite_only(),
    };
    LN = PlainFunction {
        names: &["ln"], parameters: "x", summary: "the natural logarithm",
        takes: &[Float], gives: |_| Ok(Type::Float),
        body: |x, _| Ok(float_map(&x[0], f64::ln)),
        code: |_| spelled("np.log({0})", "{0}.log()", "ln({0})").finite_only(),
    };
    LOG10 = PlainFunction {
        names: &["log10"], parameters: "x", summary: "the logarithm to base 10",
        takes: &[Float], gives: |_| Ok(Type::Float),
        body: |x, _| Ok(float_map(&x[0], f64::log10)),
        code: |_| spelled("np.log10({0})", "{0}.log10()", "log10({0})").finite_only(),
    };
    EXP = PlainFunction {
        names: &["exp"], parameters: "x", summary: "e to the power x",
        takes: &[Float], gives: |_| Ok(Type::Float),
        body: |x, _| Ok(float_map(&x[0], f64::exp)),
        code: |_| spelled("np.exp({0})", "{0}.exp()", "exp({0})").finite_only(),
    };
    POW = PlainFunction {
        names: &["pow", "power"], parameters: "x, y", summary: "x to the power y",
        takes: &[Float, Float], gives: |_| Ok(Type::Float),
        body: |x, _| Ok(float_zip(&x[0], &x[1], f64::powf)),
        // pandas' own `**` takes 1 to the power of null, and null to the power of 0, for 1.
        code: |_| spelled("np.float_power({0}, {1})", "{0}.pow({1})", "power({0}, {1})").finite_only(),
    };
}

fn whole(call: &Call) -> Result<Type, Misfit> {
    Ok(if *call.ty(0) == Type::Float { Type::Float } else { Type::Int })
}

/// Spark's own `floor` and `ceil` of a float stop at 64 bits.
fn to_whole(call: &Call, name: &str, in_spark: &str) -> Spellings {
    let (pandas, polars, sql) =
        (format!("np.{name}({{0}})"), format!("{{0}}.{name}()"), format!("{name}({{0}})"));
    match call.ty(0) {
        Type::Int => spelled("{0}", "{0}", "{0}"),
        Type::Float => spelled(pandas, polars, sql).spark(in_spark).finite_only(),
        _ => {
            spelled(pandas + ".astype({type})", polars + ".cast({type})", format!("CAST({sql} AS {{type}})"))
        }
    }
}

/// Python's `//` rounds down, so it is given a multiple of the divisor.
fn div_code(call: &Call) -> Spellings {
    let by = match call.int(1) {
        Some(0) => return all_refused("would be given a zero divisor", "write `null` for the quotient"),
        Some(_) => "{1}",
        None => "{1}.replace(0, pd.NA)",
    };
    spelled(
        format!("({{0}} - np.fmod({{0}}, {by})) // {by}"),
        "{0}.sign() * ({0}.abs() - {0}.abs() % abs({1})) // {1}",
        "{0} // nullif({1}, 0)",
    )
    .postgres("CAST(div({0}, nullif({1}, 0)) AS {type})")
    .spark("{0} div nullif({1}, 0)")
}

fn abs(x: &Array, site: &Site) -> Result<Array> {
    match x.ty() {
        Type::Float => Ok(float_map(x, f64::abs)),
        ty => exact_with(x, 0, ty, site, |x, _| x.checked_abs(), |x, _| x.checked_abs()),
    }
}

/// NaN is greater than every number, so its sign is 1.
fn sign(x: &Array, site: &Site) -> Result<Array> {
    if *x.ty() != Type::Float {
        return exact_with(x, 0, &Type::Int, site, |x, _| Some(x.signum()), |x, _| Some(x.signum()));
    }
    let sign = |x: f64| i64::from(compare::float_less(0.0, x)) - i64::from(x < 0.0);
    Ok(Array::exact(Type::Int, lanes::map(&x.to_f64(), sign), x.nulls().cloned()))
}
