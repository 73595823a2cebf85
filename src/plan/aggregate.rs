//! Aggregates, the same for `agg`, time windows and frames.

use self::Statistic::*;
use super::{Expr, ExprKind};
use crate::table::Type;
use AggregateFunction::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub function: AggregateFunction,
    /// Rows where an argument is null are skipped.
    pub arguments: Vec<Expr>,
    /// `filter (where …)`.
    pub filter: Option<Expr>,
    /// Each value counts once. `count_distinct` is `Count` with this set.
    pub distinct: bool,
}

impl Aggregate {
    /// The condition, if it counts the rows for which one is true, or gives their share.
    pub fn condition(&self) -> Option<&Expr> {
        use AggregateFunction::{Avg, Count, Sum};
        let is = |expr: &Expr, number: f64| {
            expr.as_literal().is_some_and(|literal| literal.as_f64() == Some(number))
        };

        let argument = match (self.function, &self.arguments[..], &self.filter) {
            (Count, [], Some(filter)) => return Some(filter),
            (Count | Sum | Avg, [argument], None) if !self.distinct => argument,
            _ => return None,
        };
        match (&argument.kind, self.function) {
            (_, Sum | Avg) if argument.ty == Type::Bool => Some(argument),
            (ExprKind::Cast(inner, _), Sum | Avg) if inner.ty == Type::Bool => Some(inner),
            (ExprKind::Case(arms, otherwise), function) if let [(when, then)] = &arms[..] => {
                let is_nothing =
                    function != Count && is(otherwise, 0.0) || function != Avg && otherwise.is_null_literal();
                (is(then, 1.0) && is_nothing).then_some(when)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AggregateFunction {
    /// Of rows when it has no argument.
    Count,
    Sum,
    Avg,
    Min,
    Max,
    First,
    Last,
    /// Interpolated; the median is 0.5.
    Quantile(f64),
    /// The commonest value; of several, the least.
    Mode,
    /// The median of the distances from the median.
    Mad,
    Statistic(Statistic),
    /// A float, since exact products outgrow 38 digits within a few rows.
    Product,
    Any,
    All,
    /// The first argument where the second is least; of several, the first.
    ArgMin,
    ArgMax,
    List,
    /// The values as text, with the second argument, a constant, between them.
    StringAgg,
    Timed(Timed),
}

/// An aggregate of a number along a time, which is its second argument. It also sees the value just
/// before its own rows, and the time of the one just after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timed {
    /// Each value holds until the next one.
    Mean,
    /// The sum of each row's step from the one before. A fall is a reset, and counts the new value.
    Increase,
    /// That, over the seconds that the steps took. A time that is a plain number counts seconds.
    Rate,
}

/// A float that comes from the moments of one or two numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Stddev {
        population: bool,
    },
    Variance {
        population: bool,
    },
    Corr,
    /// Of a sample.
    Covar,
    /// Of a sample: the adjusted Fisher-Pearson coefficient. Null for under three values, or equal ones.
    Skewness,
    /// The excess kurtosis of a sample. Null for under four values, or equal ones.
    Kurtosis,
    CovarPop,
    /// Of the least-squares line of the first argument over the second. Null if the second never changes.
    Slope,
    Intercept,
    RSquared,
    /// Of the first argument, weighted by the second. Null if the weights add up to zero.
    WeightedMean,
}

/// An aggregate as it is typed, and as help lists it.
#[derive(Debug)]
pub struct AggregateRow {
    /// The usual name first.
    pub names: &'static [&'static str],
    /// Optional ones are in brackets.
    pub parameters: &'static str,
    pub summary: &'static str,
    pub function: AggregateFunction,
    pub distinct: bool,
}

const fn row(
    names: &'static [&'static str],
    parameters: &'static str,
    summary: &'static str,
    function: AggregateFunction,
) -> AggregateRow {
    AggregateRow { names, parameters, summary, function, distinct: false }
}

impl AggregateRow {
    #[rustfmt::skip]
    pub const ALL: &[Self] = &[
        row(&["count"], "[x]", "the rows, or the values of x that are not null", Count),
        Self { distinct: true, ..row(&["count_distinct"], "x", "the different values", Count) },
        row(&["sum"], "number", "the total; of a condition, how often it is true", Sum),
        row(&["avg", "mean"], "number", "the mean; of a condition, the share that is true", Avg),
        row(&["wavg", "weighted_avg"], "number, weight", "the weighted mean", Statistic(WeightedMean)),
        row(&["min"], "x", "the smallest", Min),
        row(&["max"], "x", "the largest", Max),
        row(&["first"], "x", "the first value, in the window's order", First),
        row(&["last"], "x", "the last value, in the window's order", Last),
        row(&["median", "p50"], "number", "the middle value, interpolated", Quantile(0.5)),
        row(&["p90"], "number", "the 90th percentile", Quantile(0.9)),
        row(&["p95"], "number", "the 95th percentile", Quantile(0.95)),
        row(&["p99"], "number", "the 99th percentile", Quantile(0.99)),
        row(&["quantile", "quantile_cont"], "number, p", "the value a share p of the way up, interpolated", Quantile(0.5)),
        row(&["mode"], "x", "the commonest value; of several, the least", Mode),
        row(&["stddev", "std", "stddev_samp"], "number", "the standard deviation of a sample", Statistic(Stddev { population: false })),
        row(&["stddev_pop"], "number", "the standard deviation of a population", Statistic(Stddev { population: true })),
        row(&["var", "variance", "var_samp"], "number", "the variance of a sample", Statistic(Variance { population: false })),
        row(&["var_pop"], "number", "the variance of a population", Statistic(Variance { population: true })),
        row(&["skewness"], "number", "how lopsided a sample is; above 0 for a long upper tail", Statistic(Skewness)),
        row(&["kurtosis"], "number", "how heavy a sample's tails are; 0 for a normal one", Statistic(Kurtosis)),
        row(&["mad"], "number", "the median distance from the median", Mad),
        row(&["product"], "number", "the product, as a float", Product),
        row(&["any", "bool_or"], "condition", "whether it is ever true", Any),
        row(&["all", "bool_and"], "condition", "whether it is always true", All),
        row(&["arg_min", "min_by"], "x, y", "x where y is smallest", ArgMin),
        row(&["arg_max", "max_by"], "x, y", "x where y is largest", ArgMax),
        row(&["corr"], "x, y", "Pearson's correlation", Statistic(Corr)),
        row(&["covar", "covar_samp"], "x, y", "the covariance of a sample", Statistic(Covar)),
        row(&["covar_pop"], "x, y", "the covariance of a population", Statistic(CovarPop)),
        row(&["regr_slope"], "y, x", "the slope of the line that fits y over x best", Statistic(Slope)),
        row(&["regr_intercept"], "y, x", "that line's y where x is 0", Statistic(Intercept)),
        row(&["regr_r2"], "y, x", "the share of y's variance that the line explains", Statistic(RSquared)),
        row(&["string_agg", "group_concat", "listagg"], "x, ['separator']", "the values as one text, with commas or the separator between", StringAgg),
        row(&["twa"], "number, [time]", "the time-weighted mean, in which a value holds until the next", Timed(self::Timed::Mean)),
        row(&["increase"], "number, [time]", "a counter's growth; a fall is a reset", Timed(self::Timed::Increase)),
        row(&["rate"], "number, [time]", "that growth for each second", Timed(self::Timed::Rate)),
        row(&["list", "array_agg"], "x", "the values as text, such as `[1, 2, 3]`", List),
    ];
}

impl AggregateFunction {
    /// The name by which it is usually typed. A quantile with no name of its own has none.
    pub fn name(self) -> Option<&'static str> {
        AggregateRow::ALL.iter().find(|row| row.function == self).map(|row| row.names[0])
    }

    /// The result's type, or `None` if the function does not take these arguments.
    pub fn result_type(self, arguments: &[&Type]) -> Option<Type> {
        Some(match (self, arguments) {
            (Count, [] | [_]) | (Sum, [Type::Bool]) => Type::Int,
            (Sum, [ty]) if ty.is_number() => (*ty).clone(),
            (Sum | Avg | Quantile(_) | Mad | Statistic(Stddev { .. }), [ty @ Type::Duration(_)]) => {
                (*ty).clone()
            }
            (Avg, [Type::Bool]) => Type::Float,
            (Avg | Quantile(_) | Mad | Product, [ty]) if ty.is_number() => Type::Float,
            (Min | Max | First | Last | Mode, [ty]) | (ArgMin | ArgMax, [ty, _]) => (*ty).clone(),
            (Any | All, [Type::Bool]) => Type::Bool,
            (Statistic(_), [_] | [_, _]) if arguments.iter().all(|ty| ty.is_number()) => Type::Float,
            (Timed(self::Timed::Increase), [ty, _]) if ty.is_number() => (*ty).clone(),
            (Timed(_), [ty, _]) if ty.is_number() => Type::Float,
            (List, [_]) | (StringAgg, [_] | [_, Type::Text]) => Type::Text,
            _ => return None,
        })
    }

    pub fn is_timed(self) -> bool {
        matches!(self, Timed(_))
    }

    /// Whether the order of the rows can change the result.
    pub fn follows_order(self) -> bool {
        matches!(self, Self::First | Self::Last | Self::List | Self::StringAgg | Self::ArgMin | Self::ArgMax)
    }
}

impl Aggregate {
    pub fn new(function: AggregateFunction, arguments: Vec<Expr>) -> Self {
        Self { function, arguments, filter: None, distinct: false }
    }

    /// Whether the order of the rows decides its result, and does not merely break ties.
    pub fn goes_by_position(&self) -> bool {
        self.function.follows_order() && !matches!(self.function, ArgMin | ArgMax)
    }

    /// The arguments whose values differ from row to row: all but a separator.
    pub fn operands(&self) -> &[Expr] {
        if self.function == StringAgg { &self.arguments[..1] } else { &self.arguments }
    }

    /// The arguments, then the filter.
    pub fn inputs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter)
    }
}

impl Expr {
    /// Whether its values for two sets of rows add up to that for both: it has no window, no ratio and only plain totals.
    pub fn adds_up(&self) -> bool {
        let is_total = |aggregate: &&Aggregate| {
            matches!(aggregate.function, Count | Sum | Timed(self::Timed::Increase)) && !aggregate.distinct
        };
        let is_ratio = |kind: &ExprKind| {
            matches!(kind, ExprKind::Call(super::Function::Divide, pair) if pair[1].as_literal().is_none())
                .then_some(())
        };
        self.windows().is_empty()
            && self.aggregates().iter().all(is_total)
            && self.find_all(is_ratio).is_empty()
    }

    /// Whether it has no aggregate but `count`, and so has a value for a window with no rows.
    pub fn only_counts(&self) -> bool {
        self.aggregates().iter().all(|aggregate| aggregate.function == AggregateFunction::Count)
    }
}
