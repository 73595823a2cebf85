//! Aggregates and window functions in SQL, with every frame and null order spelled out.

use super::expr::function;
use super::spelling::Dialect;
use crate::base::error::Result;
use crate::codegen::Target::*;
use crate::codegen::aggregates::{self, Rows};
use crate::codegen::build::{all, reversed};
use crate::codegen::lacking;
use crate::codegen::layout::{Code, fits, indented, joined};
use crate::codegen::program::key_name;
use crate::codegen::template::fill;
use crate::plan::{
    Aggregate, Distance, Expr, Extent, Frame, Offset, Pick, RangeBound, Ranking, SortKey, WindowCall,
    WindowFunction,
};
use crate::table::{Scalar, Type, Value};

impl Dialect {
    fn key(self, key: &Expr) -> Code {
        Code::atom(self.name(key_name(key)))
    }

    pub fn order(self, order: &[SortKey]) -> String {
        let key = |key: &SortKey| {
            let column = self.collated(&self.key(&key.expr), &key.expr.ty);
            // Rising, these two put nulls last unasked, and the row number is in most orders.
            let numbers_rows = key.expr.as_column() == Some("_row") && self.target != Spark;
            let nulls = if key.nulls_first {
                " NULLS FIRST"
            } else if numbers_rows && !key.descending {
                ""
            } else {
                " NULLS LAST"
            };
            format!("{column}{}{nulls}", if key.descending { " DESC" } else { "" })
        };
        joined(order.iter().map(key), ", ")
    }

    /// `order` is what `first` and its like follow in a group. `over` is the window clause, if there is one.
    pub fn aggregate(
        self,
        call: &Aggregate,
        ty: &Type,
        order: &[SortKey],
        over: Option<&str>,
    ) -> Result<Code> {
        let rows = if over.is_some() { Rows::Frame } else { Rows::Group };
        let Some(template) = aggregates::template(self.target, call, rows) else {
            return lacking("aggregate");
        };
        let argument = |index: usize| self.expr(&call.arguments[index], &[]);
        // A group of one row has no order of its own.
        let sorted = |order: &[SortKey]| if order.is_empty() { "1 = 1".into() } else { self.order(order) };
        fill(&template, |hole| {
            Ok(Code::atom(match hole {
                "0" => return argument(0),
                "1" => return argument(1),
                "known" => return self.expr(&all(call.arguments.iter().map(Expr::present)), &[]),
                "key" => self.collated(&argument(1)?, &call.arguments[1].ty).to_string(),
                "over" => over.unwrap_or_default().into(),
                "distinct" => if call.distinct { "DISTINCT " } else { "" }.into(),
                "type" => self.ty(ty),
                "order" => sorted(order),
                "reversed" => sorted(&reversed(order)),
                "place" if let Some(place) = order.first() => self.key(&place.expr).to_string(),
                _ => return lacking("aggregate"),
            }))
        })
    }

    pub fn window(self, call: &WindowCall, ty: &Type) -> Result<Code> {
        let row = |expr: &Expr| self.expr(expr, &[]).map(|code| code.to_string());

        let mut clauses = Vec::new();
        clauses.extend(
            (!call.by.is_empty())
                .then(|| format!("PARTITION BY {}", joined(call.by.iter().map(|key| self.key(key)), ", "))),
        );
        clauses.extend((!call.order.is_empty()).then(|| format!("ORDER BY {}", self.order(&call.order))));
        let needs_frame = |frame: &&Frame| !call.order.is_empty() || !frame.is_whole();
        clauses.extend(
            call.function.frame().filter(needs_frame).map(|frame| self.frame(frame, call.order.first())),
        );
        let line = clauses.join(" ");
        let over = match fits(&format!("first_value(a_column) OVER ({line})")) || self.target == Spark {
            true => format!(" OVER ({line})"),
            false => format!(" OVER (\n{}\n)", indented(&clauses.join("\n"))),
        };
        let skipping =
            |name: &str, arguments: Vec<String>, ignore_nulls: bool| match (ignore_nulls, self.target) {
                (false, _) => format!("{}{over}", function(name, arguments)),
                (true, DuckDb) => format!("{name}({} IGNORE NULLS){over}", arguments.join(", ")),
                (true, _) => format!("{} IGNORE NULLS{over}", function(name, arguments)),
            };
        Ok(Code::atom(match &call.function {
            WindowFunction::Ranking(Ranking::CumCount) => {
                return Ok(Code::new(super::spelling::SUM, format!("row_number(){over} - 1")));
            }

            WindowFunction::Ranking(Ranking::Ntile(tiles)) => {
                format!("ntile({}){over}", (*tiles).min(i32::MAX as u64))
            }
            WindowFunction::Ranking(ranking) => format!("{}{over}", ranking.call()),
            WindowFunction::Shift { value, offset: Offset::Rows(rows), default, ignore_nulls } => {
                let mut arguments = vec![row(value)?];
                arguments.extend((rows.abs() != 1 || default.is_some()).then(|| rows.abs().to_string()));
                arguments.extend(default.as_ref().map(row).transpose()?);
                skipping(if *rows < 0 { "lag" } else { "lead" }, arguments, *ignore_nulls)
            }
            WindowFunction::Pick { value, pick, ignore_nulls, .. } => {
                let mut arguments = vec![row(value)?];
                let name = match pick {
                    Pick::Last => "last_value",
                    Pick::Nth(1) => "first_value",
                    Pick::Nth(nth) => {
                        arguments.push((*nth).min(i32::MAX as u64).to_string());
                        "nth_value"
                    }
                };
                skipping(name, arguments, *ignore_nulls)
            }
            WindowFunction::Framed { aggregate, .. } => {
                return self.aggregate(aggregate, ty, &[], Some(&over));
            }
            WindowFunction::Shift { .. }
            | WindowFunction::Ewm { .. }
            | WindowFunction::Fill { .. }
            | WindowFunction::Concurrent { .. } => {
                return lacking("window");
            }
        }))
    }

    fn frame(self, frame: &Frame, key: Option<&SortKey>) -> String {
        let counted = |rows: &Option<i64>| rows.map(|rows| (rows.signum(), rows.unsigned_abs().to_string()));
        let measured = |bound: &Option<RangeBound>| {
            bound.as_ref().map(|bound| self.distance(bound.distance.as_ref(), key))
        };
        let (unit, start, end) = match &frame.extent {
            Extent::Rows { start, end } => ("ROWS", counted(start), counted(end)),
            Extent::Groups { start, end } => ("GROUPS", counted(start), counted(end)),
            Extent::Range { start, end } => ("RANGE", measured(start), measured(end)),
        };
        let bound = |bound: Option<(i64, String)>, unbounded: &str| match bound {
            None => format!("UNBOUNDED {unbounded}"),
            Some((0, _)) => "CURRENT ROW".into(),
            Some((sign, size)) => format!("{size} {}", if sign < 0 { "PRECEDING" } else { "FOLLOWING" }),
        };
        let exclude = frame.exclude.clause().to_uppercase();
        format!("{unit} BETWEEN {} AND {}{exclude}", bound(start, "PRECEDING"), bound(end, "FOLLOWING"))
    }

    /// The sign and the size of a distance along `key`.
    fn distance(self, distance: Option<&Distance>, key: Option<&SortKey>) -> (i64, String) {
        match distance {
            None => (0, String::new()),
            Some(Distance::Time(span)) => {
                let size = if span.rough_nanos() < 0 { -*span } else { *span };
                let in_days = self.target == Spark
                    && size.months == 0
                    && key.is_some_and(|key| key.expr.ty == Type::Date);
                (
                    span.rough_nanos().signum() as i64,
                    match size {
                        _ if in_days => size.days.to_string(),
                        // Spark wants both ends of a frame in one unit.
                        crate::base::time::Span { months: 0, .. } if self.target == Spark => {
                            let seconds =
                                Scalar::exact(Type::Decimal(6), size.rough_nanos() / 1000).to_string();
                            format!(
                                "INTERVAL '{}' SECOND",
                                seconds.trim_end_matches('0').trim_end_matches('.')
                            )
                        }
                        crate::base::time::Span { months: months @ 1.., days, .. } if days != 0 => {
                            format!("INTERVAL '{months} months {days} days'")
                        }
                        _ => self.interval(size).to_string(),
                    },
                )
            }
            Some(Distance::Number(number)) => {
                let (sign, value) = match number.value {
                    Value::Exact(count) => (count.signum() as i64, Value::Exact(count.abs())),
                    Value::Float(value) => {
                        (i64::from(value > 0.0) - i64::from(value < 0.0), Value::Float(value.abs()))
                    }
                    Value::Null | Value::Bool(_) | Value::Text(_) => (0, Value::Null),
                };
                (sign, self.literal(&Scalar { ty: number.ty.clone(), value }).to_string())
            }
        }
    }
}
