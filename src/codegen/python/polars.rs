//! Polars statements. Every sort, group and join is told to keep the order of the rows.

use super::polars_expr::{dtype, expr, native};
use super::{chain, dictionary, each, keywords, one_or_list};
use crate::base::error::Result;
use crate::codegen::lacking;
use crate::codegen::layout::{bracketed, call, python, python_bool, python_list};
use crate::codegen::program::{Input, Join, Op, Relation, key_name, only_drops, only_renames};
use crate::codegen::source::{File, Paths};
use crate::io::Format;
use crate::plan::{Expr, Named};
use crate::table::{Field, Scalar, Type};

pub fn statements(relation: &Relation) -> Result<Vec<String>> {
    let (start, mut calls) = match &relation.input {
        Input::Relation(name) => (name.clone(), Vec::new()),
        Input::File(file) => read(file, &relation.fields),
        Input::Rows(rows) => written_out(rows, &relation.fields),
    };
    for (before, op, _) in relation.steps() {
        calls.extend(operation(op, before)?);
    }
    Ok(vec![chain(&relation.name, &start, &calls)])
}

fn schema(fields: &[Field]) -> String {
    dictionary(fields.iter().map(|field| (&*field.name, dtype(&field.ty))))
}

fn written_out(rows: &[Vec<Scalar>], fields: &[Field]) -> (String, Vec<String>) {
    let row = |row: &Vec<Scalar>| bracketed("[", row.iter().map(native), "]");
    let arguments = [
        bracketed("[", rows.iter().map(row), "]"),
        format!("schema={}", schema(fields)),
        "orient=\"row\"".into(),
    ];
    (call("pl.DataFrame", arguments), Vec::new())
}

fn read(file: &File, fields: &[Field]) -> (String, Vec<String>) {
    let (Paths::One(path) | Paths::Glob(path)) = &file.paths;
    let mut arguments = vec![python(path)];
    if matches!(file.paths, Paths::One(_)) && path.contains(['*', '?', '[']) {
        arguments.push("glob=False".into());
    }
    arguments.extend(file.limit.map(|rows| format!("n_rows={rows}")));
    if file.format != Format::Csv {
        let reader = if file.format == Format::Parquet { "pl.read_parquet" } else { "pl.read_ipc" };
        return (call(reader, arguments), vec![call(".cast", [schema(fields)])]);
    }
    arguments.extend(
        (file.separator != ',').then(|| format!("separator={}", python(&file.separator.to_string()))),
    );
    // Polars would match the header to the schema with its quotes still doubled.
    let skips_header = file.header && fields.iter().any(|field| field.name.contains('"'));
    arguments.extend((!file.header || skips_header).then(|| "has_header=False".into()));
    arguments.extend(skips_header.then(|| "skip_rows=1".into()));
    arguments.push(format!("schema={}", schema(fields)));
    (call("pl.read_csv", arguments), Vec::new())
}

fn outputs(outputs: &[Named]) -> Result<Vec<String>> {
    let (kept, rest) = outputs.split_at(outputs.iter().take_while(|named| named.is_kept()).count());
    let made = keywords(each(rest, |named| Ok((&*named.name, expr(&named.expr)?.to_string())))?);
    Ok(kept.iter().map(|named| python(&named.name)).chain(made).collect())
}

fn operation(op: &Op, before: &[Field]) -> Result<Vec<String>> {
    let names = |names: &[String]| names.iter().map(|name| python(name)).collect::<Vec<_>>();
    Ok(vec![match op {
        Op::Derive(made) => call(".with_columns", outputs(made)?),
        Op::Select(made) => match (only_drops(before, made), only_renames(before, made)) {
            (Some(dropped), _) if dropped.len() <= made.len() => {
                call(".drop", dropped.into_iter().map(python))
            }
            (_, Some(renamed)) => {
                call(".rename", [dictionary(renamed.into_iter().map(|(old, new)| (old, python(new))))])
            }
            // Constants alone would be one row.
            _ if made.iter().all(|named| named.expr.as_column().is_none()) => {
                return Ok(vec![
                    call(".with_columns", outputs(made)?),
                    call(".select", made.iter().map(|named| python(&named.name))),
                ]);
            }
            _ => call(".select", outputs(made)?),
        },
        Op::Filter(condition) => call(".filter", [expr(condition)?]),
        Op::Sort(order) => {
            let each = |flag: fn(&crate::plan::SortKey) -> bool| match order
                .iter()
                .all(|key| flag(key) == flag(&order[0]))
            {
                true => python_bool(flag(&order[0])).to_owned(),
                false => one_or_list(order.iter().map(|key| python_bool(flag(key)).into()).collect()),
            };
            let mut arguments: Vec<String> = order.iter().map(|key| python(key_name(&key.expr))).collect();
            arguments.extend(
                order
                    .iter()
                    .any(|key| key.descending)
                    .then(|| format!("descending={}", each(|key| key.descending))),
            );
            arguments.extend([
                format!("nulls_last={}", each(|key| !key.nulls_first)),
                "maintain_order=True".into(),
            ]);
            call(".sort", arguments)
        }
        Op::Head(rows) => format!(".head({rows})"),
        Op::Tail(rows) => format!(".tail({})", (*rows).min(i32::MAX as usize)),
        Op::Reverse => ".reverse()".into(),
        Op::Distinct(keys) => call(
            ".unique",
            [bracketed("[", names(keys), "]"), "keep=\"first\"".into(), "maintain_order=True".into()],
        ),
        Op::Aggregate { by, outputs: made, .. } if by.is_empty() => call(".select", outputs(made)?),
        Op::Aggregate { by, outputs: made, .. } => {
            let sort = call(".sort", names(by).into_iter().chain(["nulls_last=True".into()]));
            return Ok(vec![call(".group_by", names(by)), call(".agg", outputs(made)?), sort]);
        }
        Op::Repeat { name, count } => {
            let numbers = call(
                "pl.int_ranges",
                [count.as_exact().map_or_else(|| nonnegative(count), |count| Ok(count.to_string()))?],
            );
            return Ok(vec![
                call(".with_columns", keywords(vec![(name, numbers)])),
                call(".explode", [python(name), "empty_as_null=False".into(), "keep_nulls=False".into()]),
            ]);
        }
        Op::Join(join) => return Ok(self::join(join)),
        Op::Append(lower) => format!(".pipe(lambda df: pl.concat([df, {lower}], how=\"diagonal_relaxed\"))"),
        Op::Windows { .. } => return lacking("step"),
    }])
}

fn nonnegative(count: &Expr) -> Result<String> {
    Ok(expr(count)?.method("cast", [dtype(&Type::Int)]).method("clip", ["0"]).to_string())
}

fn join(join: &Join) -> Vec<String> {
    let (left, right): (Vec<&str>, Vec<&str>) =
        join.keys.iter().map(|(left, right)| (&**left, &**right)).unzip();
    let keys = |left_name: &str, right_name: &str| match left.is_empty() {
        true if join.asof.is_some() => Vec::new(),
        true => vec![format!("{left_name}=pl.lit(0)"), format!("{right_name}=pl.lit(0)")],
        false => vec![
            format!("{left_name}={}", python_list(left.clone())),
            format!("{right_name}={}", python_list(right.clone())),
        ],
    };
    let Some((time, right_time)) = &join.asof else {
        let crosses = left.is_empty() && join.inner;
        let how = if crosses {
            "cross"
        } else if join.inner {
            "inner"
        } else {
            "left"
        };
        let mut arguments = vec![join.right.clone(), format!("how={}", python(how))];
        arguments.extend(keys("left_on", "right_on").into_iter().filter(|_| !crosses));
        arguments.extend((join.nulls_match && !left.is_empty()).then(|| "nulls_equal=True".into()));
        arguments.push("maintain_order=\"left_right\"".into());
        return vec![call(".join", arguments)];
    };
    let mut arguments = vec![format!("{}.sort({}, maintain_order=True)", join.right, python(right_time))];
    arguments.extend([format!("left_on={}", python(time)), format!("right_on={}", python(right_time))]);
    arguments.extend(keys("by_left", "by_right").into_iter().chain(["check_sortedness=False".into()]));
    // The right side's time has a helper's name, so a longer one is as free.
    let place = python(&format!("{right_time}_row"));
    vec![
        format!(".with_row_index({place})"),
        format!(".sort({})", python(time)),
        call(".join_asof", arguments),
        format!(".sort({place})"),
        format!(".drop({place}, {})", python(right_time)),
    ]
}
