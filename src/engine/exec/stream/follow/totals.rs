//! A running aggregate as totals, so that one row can stand for all the earlier ones of a partition.

use crate::base::error::Result;
use crate::engine::exec::{Context, run};
use crate::plan::{
    Aggregate, AggregateFunction, Expr, ExprKind, Frame, Function, Named, SortKey, Step, WindowCall,
    WindowFunction,
};
use crate::table::{Scalar, Table, Type};

/// The aggregates that it is put together from, each of which can be taken again of its own results.
pub fn totals_of(aggregate: &Aggregate) -> Option<Vec<(AggregateFunction, Expr)>> {
    use AggregateFunction::{All, Any, Avg, Count, First, Last, Max, Min, Product, Sum};
    let case = |when: Expr, then: Expr, otherwise: Scalar| Expr {
        ty: then.ty.clone(),
        kind: ExprKind::Case(vec![(when, then)], Expr::literal(otherwise).into()),
    };
    let one = || Expr::literal(Scalar::int(1));
    let mut value = aggregate.arguments.first().cloned().unwrap_or_else(one);
    if let Some(filter) = &aggregate.filter {
        value = case(filter.clone(), value.clone(), Scalar::null(value.ty));
    }
    let is_null = Expr::call(Function::IsNull, vec![value.clone()], Type::Bool);
    let count = (Sum, case(is_null, Expr::literal(Scalar::int(0)), Scalar::int(1)));
    let as_type = |ty: Type| Expr { kind: ExprKind::Cast(value.clone().into(), Default::default()), ty };
    let amount = if value.ty == Type::Bool { as_type(Type::Int) } else { value.clone() };
    let is = |functions: &[AggregateFunction]| functions.contains(&aggregate.function) && !aggregate.distinct;
    if is(&[Count]) {
        Some(vec![count])
    } else if is(&[Sum]) {
        Some(vec![(Sum, amount)])
    } else if is(&[Avg]) && amount.ty.is_number() {
        Some(vec![(Sum, amount), count])
    } else if is(&[Product]) {
        Some(vec![(Product, as_type(Type::Float))])
    } else {
        is(&[Min, Max, Any, All, First, Last]).then(|| vec![(aggregate.function, value.clone())])
    }
}

/// The batch as keys and values to total, and the window as it is put together from their running results.
pub fn as_totals(
    window: &Expr,
    call: &WindowCall,
    (totals, frame): (&[(AggregateFunction, Expr)], &Frame),
    batch: &Table,
    context: &Context,
) -> Result<(Table, WindowCall, Expr)> {
    let exprs = call
        .by
        .iter()
        .chain(call.order.iter().map(|key| &key.expr))
        .chain(totals.iter().map(|(_, value)| value));
    let outputs = Vec::from_iter(
        exprs.enumerate().map(|(index, expr)| Named { name: index.to_string(), expr: expr.clone() }),
    );
    let mut columns = outputs.iter().map(|output| Expr::column(&output.name, output.expr.ty.clone()));
    let by = Vec::from_iter(columns.by_ref().take(call.by.len()));
    let order = Vec::from_iter(columns.by_ref().take(call.order.len()).map(SortKey::ascending));
    let values = Vec::from_iter(columns);
    let call_of = |function: AggregateFunction, value: &Expr| WindowCall {
        function: WindowFunction::Framed {
            aggregate: Aggregate::new(function, vec![value.clone()]),
            frame: frame.clone(),
            min_values: 0,
            null_at_null: false,
        },
        by: by.clone(),
        order: order.clone(),
    };
    let running = Vec::from_iter(
        totals
            .iter()
            .zip(&values)
            .map(|((function, _), value)| Expr::window(call_of(*function, value), value.ty.clone())),
    );
    let (own, null_at_null, min_values) =
        if let WindowFunction::Framed { aggregate, null_at_null, min_values, .. } = &call.function {
            (aggregate.function, *null_at_null && !aggregate.arguments.is_empty(), *min_values)
        } else {
            (AggregateFunction::Count, false, 0)
        };
    let (ty, zero) = (window.ty.clone(), Expr::literal(Scalar::int(0)));
    let mut result = match &running[..] {
        [count] if own == AggregateFunction::Count && min_values == 0 => {
            Expr::call(Function::Coalesce, vec![count.clone(), zero], ty.clone())
        }
        [count] if own == AggregateFunction::Count => {
            Expr::call(Function::NullIf, vec![count.clone(), zero], ty.clone())
        }
        [only] => only.clone(),
        _ => Expr::call(Function::Divide, running.clone(), ty.clone()),
    };
    if null_at_null {
        let is_null = match own == AggregateFunction::Count {
            true => Expr::call(
                Function::Equal,
                vec![values[0].clone(), Expr::literal(Scalar::int(0))],
                Type::Bool,
            ),
            false => Expr::call(Function::IsNull, vec![values[0].clone()], Type::Bool),
        };
        result = Expr {
            kind: ExprKind::Case(vec![(is_null, Expr::literal(Scalar::null(ty.clone())))], result.into()),
            ty,
        };
    }
    Ok((run(&Step::Select(outputs), batch, context)?, call_of(totals[0].0, &values[0]), result))
}

/// One row for each partition of `rows`, which are in window order: its keys, its last time and its totals.
pub fn totalled(
    rows: &Table,
    call: &WindowCall,
    totals: &[(AggregateFunction, Expr)],
    context: &Context,
) -> Result<Table> {
    let mut columns = rows.schema().fields().iter().map(|field| Named {
        name: field.name.to_string(),
        expr: Expr::column(&*field.name, field.ty.clone()),
    });
    let by = Vec::from_iter(columns.by_ref().take(call.by.len()));
    let functions =
        call.order.iter().map(|_| AggregateFunction::Max).chain(totals.iter().map(|(function, _)| *function));
    let total = |(Named { name, expr }, function): (Named, AggregateFunction)| Named {
        name,
        expr: Expr::aggregate(Aggregate::new(function, vec![expr.clone()]), expr.ty),
    };
    if rows.rows() == 0 {
        return Ok(rows.clone());
    }
    run(&Step::Aggregate { by, outputs: columns.zip(functions).map(total).collect() }, rows, context)
}
