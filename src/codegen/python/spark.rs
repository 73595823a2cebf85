//! A Spark job: DataFrame calls, with expressions in Spark's SQL. Nothing is collected to the driver.

use super::{chain, dictionary, each};
use crate::base::error::Result;
use crate::base::time::Span;
use crate::codegen::layout::{bracketed, call, fits, joined, python, whole_units};
use crate::codegen::program::{Input, Join, Op, Program, Relation, key_name, only_drops, only_renames};
use crate::codegen::source::{File, Paths};
use crate::codegen::sql::{self, Dialect};
use crate::codegen::{Target, lacking};
use crate::io::Format;
use crate::plan::{Expr, Named, SortKey};
use crate::table::{Field, Type};

fn dialect(program: &Program) -> Dialect {
    Dialect { target: Target::Spark, wide: program.wide }
}

/// The file that the job's first argument stands in for.
fn main_file(program: &Program) -> Option<&File> {
    if let Input::File(file) = &program.relations().next()?.input { Some(file) } else { None }
}

fn path(file: &File) -> String {
    let literal = |path: &String| {
        let escape = |c: char| if "{}*?[]".contains(c) { format!("\\{c}") } else { c.into() };
        python(&path.chars().map(escape).collect::<String>())
    };
    match &file.paths {
        Paths::One(path) => literal(path),
        Paths::Glob(pattern) => python(pattern),
    }
}

pub fn script(program: &Program, body: &str) -> String {
    let mut settings = vec![
        ("spark.sql.session.timeZone", "UTC"),
        ("spark.sql.ansi.enabled", "true"),
        ("spark.sql.caseSensitive", "true"),
        ("spark.sql.decimalOperations.allowPrecisionLoss", "false"),
    ];
    settings.extend(body.contains("${").then_some(("spark.sql.variable.substitute", "false")));
    let settings = settings.iter().map(|(key, value)| call(".config", [python(key), python(value)]));
    let session = chain(
        "spark",
        "SparkSession.builder.appName(\"windrow\")",
        &settings.chain([".getOrCreate()".into()]).collect::<Vec<_>>(),
    );
    let (usage, paths) = match main_file(program) {
        Some(file) => (
            "[INPUT [OUTPUT]]",
            format!(
                "input_path = arguments[0] if arguments else {}\noutput_path = arguments[1] if len(arguments) > 1 else None",
                path(file)
            ),
        ),
        None => ("[OUTPUT]", "output_path = arguments[0] if arguments else None".into()),
    };
    let is_sorted =
        matches!(program.relations().last().and_then(|last| last.ops.last()), Some((Op::Sort(_), _)));
    let mut calls = Vec::from_iter((!program.order.is_empty() && !is_sorted).then(|| sort(&program.order)));
    calls.push(call(".select", program.columns.iter().map(|name| column(name))));
    let result = chain("result", program.result_name(), &calls);
    format!(
        r#""""Usage: spark-submit job.py {usage}

The answer is written to the folder OUTPUT as Parquet, or else its first rows are shown.
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

arguments = sys.argv[1:] if __name__ == "__main__" else []
{paths}

{session}

{body}

{result}

if __name__ == "__main__":
    if output_path:
        result.write.parquet(output_path)
    else:
        result.show(truncate=False)
"#
    )
}

/// A column's name where the DataFrame calls would read dots and stars in it.
fn column(name: &str) -> String {
    python(&if name.contains(['.', '`', '*']) {
        format!("`{}`", name.replace('`', "``"))
    } else {
        name.into()
    })
}

/// A long text as adjacent Python strings, broken before SQL's keywords.
fn text(sql: &str) -> String {
    if fits(&format!("        a_column_name: F.expr({sql})")) {
        return python(sql);
    }
    let mut lines = vec![String::new()];
    for word in sql.split_inclusive([' ', '\n']) {
        let length = lines.last().map_or(0, String::len);
        let starts_clause = ["ORDER ", "ROWS ", "RANGE ", "WHEN ", "THEN ", "ELSE "].contains(&word);
        if length + word.len() > 72
            || (starts_clause && length > 24)
            || lines.last().is_some_and(|line| line.ends_with('\n'))
        {
            lines.push(String::new());
        }
        lines.last_mut().into_iter().for_each(|line| line.push_str(word));
    }
    joined(lines.iter().map(|line| python(line)), "\n")
}

fn sort(order: &[SortKey]) -> String {
    let key = |key: &SortKey| {
        let (direction, nulls) =
            (if key.descending { "desc" } else { "asc" }, if key.nulls_first { "first" } else { "last" });
        format!("F.{direction}_nulls_{nulls}({})", column(key_name(&key.expr)))
    };
    call(".orderBy", order.iter().map(key))
}

pub fn statements(relation: &Relation, program: &Program) -> Result<Vec<String>> {
    let sql = dialect(program);
    let (start, mut calls) = match &relation.input {
        Input::Relation(name) => (name.clone(), Vec::new()),
        Input::Rows(rows) => {
            (call("spark.sql", [text(&sql::values(sql, rows, &relation.fields))]), Vec::new())
        }
        Input::File(file) => {
            let is_main = main_file(program).is_some_and(|main| std::ptr::eq(main, &**file));
            (
                "spark.read".into(),
                read(sql, file, &relation.fields, if is_main { "input_path".into() } else { path(file) }),
            )
        }
    };
    for (before, op, _) in relation.steps() {
        calls.extend(operation(sql, op, before)?);
    }
    Ok(vec![chain(&relation.name, &start, &calls)])
}

/// Rows are numbered by file, by place in the file, and by order in that piece of it.
fn read(sql: Dialect, file: &File, fields: &[Field], path: String) -> Vec<String> {
    let (columns, is_text) = (&fields[..fields.len() - 1], file.format.is_text());
    // A cast reads every ISO spelling, where the reader wants one format.
    let read_as = |field: &Field| {
        if field.ty.is_time() || field.ty == Type::Float { Type::Text } else { field.ty.clone() }
    };
    let schema = joined(
        columns.iter().map(|field| format!("{} {}", sql.name(&field.name), sql.ty(&read_as(field)))),
        ", ",
    );
    let mut calls = Vec::from_iter(is_text.then(|| call(".schema", [text(&schema)])));
    let mut options = vec![path];
    match file.format {
        Format::Csv => {
            options.extend(file.header.then(|| "header=True".into()));
            options.extend(
                (file.separator != ',').then(|| format!("sep={}", python(&file.separator.to_string()))),
            );
            options.push("escape='\"'".into());
            options.extend(file.empty_text.then(|| "nullValue=\"\\0\"".into()));
            options.extend(file.line_breaks.then(|| "multiLine=True".into()));
        }
        Format::Json => options.push("multiLine=True".into()),
        Format::Tsv
        | Format::JsonLines
        | Format::Markdown
        | Format::Sqlite
        | Format::Parquet
        | Format::Arrow
        | Format::Xlsx
        | Format::Log => {}
    }
    options.extend(is_text.then(|| "mode=\"FAILFAST\"".into()));
    calls.push(call(
        if file.format == Format::Csv {
            ".csv"
        } else if is_text {
            ".json"
        } else {
            ".parquet"
        },
        options,
    ));
    let typed = |field: &Field| match sql.name(&field.name) {
        name if is_text && read_as(field) == field.ty => python(&name),
        name => python(&format!("CAST({name} AS {}) AS {name}", sql.ty(&field.ty))),
    };
    let place = "struct(_metadata.file_path, _metadata.file_block_start, monotonically_increasing_id())";
    calls.push(call(
        ".selectExpr",
        columns.iter().map(typed).chain([text(&format!("{place} AS {}", fields[columns.len()].name))]),
    ));
    calls
}

fn operation(sql: Dialect, op: &Op, before: &[Field]) -> Result<Vec<String>> {
    let expr = |expr: &Expr| -> Result<String> {
        Ok(match expr.as_column() {
            Some(name) => call("F.col", [column(name)]),
            None => call("F.expr", [text(&sql.output(expr, &[])?.to_string())]),
        })
    };
    let aliased = |outputs: &[Named], order: &[SortKey]| {
        each(outputs, |output| match output.is_kept() {
            true => Ok(python(&sql.name(&output.name))),
            false => Ok(text(&format!("{} AS {}", sql.output(&output.expr, order)?, sql.name(&output.name)))),
        })
    };
    let plain = |names: &[&str]| names.iter().all(|name| !name.contains(['.', '`']));
    Ok(vec![match op {
        Op::Derive(outputs) => match &outputs[..] {
            [only] => call(".withColumn", [python(&only.name), expr(&only.expr)?]),
            _ => call(
                ".withColumns",
                [dictionary(each(outputs, |output| Ok((&*output.name, expr(&output.expr)?)))?)],
            ),
        },
        Op::Select(outputs) => {
            match (only_drops(before, outputs), only_renames(before, outputs).as_deref()) {
                (Some(dropped), _) if dropped.len() <= outputs.len() && plain(&dropped) => {
                    call(".drop", dropped.into_iter().map(python))
                }
                (_, Some([(old, new)])) => call(".withColumnRenamed", [python(old), python(new)]),
                _ => call(".selectExpr", aliased(outputs, &[])?),
            }
        }
        Op::Filter(condition) => call(".filter", [text(&sql.expr(condition, &[])?.to_string())]),
        Op::Sort(order) => sort(order),
        Op::Head(rows) => format!(".limit({rows})"),
        Op::Aggregate { by, outputs, .. } if outputs.is_empty() => {
            format!("{}.distinct()", call(".select", by.iter().map(|key| column(key))))
        }
        Op::Aggregate { by, order, outputs } => {
            let aggregates =
                call(".agg", aliased(outputs, order)?.iter().map(|output| call("F.expr", [output])));
            return Ok((!by.is_empty())
                .then(|| call(".groupBy", by.iter().map(|key| column(key))))
                .into_iter()
                .chain([aggregates])
                .collect());
        }
        Op::Repeat { name, count } => {
            let numbers = match (count.as_exact(), sql.expr(count, &[])?) {
                (Some(count), _) => format!("sequence(0, {})", count - 1),
                (None, count) => {
                    format!("CASE WHEN {count} > 0 THEN sequence(0, CAST({count} AS BIGINT) - 1) END")
                }
            };
            call(".withColumn", [python(name), call("F.expr", [text(&format!("explode({numbers})"))])])
        }
        Op::Join(join) => return Ok(self::join(sql, join)),
        Op::Append(lower) => format!(".unionByName({lower}, allowMissingColumns=True)"),
        Op::Windows { time, size, step, offset, bounds } => {
            let length = |span: &Span| {
                let (count, unit) = whole_units(
                    span.rough_nanos(),
                    &["days", "hours", "minutes", "seconds", "milliseconds", "microseconds", ""],
                );
                python(&format!("{count} {unit}"))
            };
            let mut arguments = vec![column(time), length(size)];
            arguments.extend((step != size || offset.rough_nanos() != 0).then(|| length(step)));
            arguments.extend((offset.rough_nanos() != 0).then(|| length(offset)));
            let edge = |side: usize| {
                (&*bounds[side], format!("F.col({}).{}", column(&bounds[1]), ["start", "end"][side]))
            };
            return Ok(vec![
                call(".withColumn", [python(&bounds[1]), call("F.window", arguments)]),
                call(".withColumns", [dictionary([edge(0), edge(1)])]),
            ]);
        }
        Op::Tail(_) | Op::Reverse | Op::Distinct(_) => return lacking("step"),
    }])
}

fn join(sql: Dialect, join: &Join) -> Vec<String> {
    let equals = if join.nulls_match { "<=>" } else { "=" };
    let tests = joined(
        join.keys.iter().map(|(left, right)| format!("{} {equals} {}", sql.name(left), sql.name(right))),
        " AND ",
    );
    let condition = if tests.is_empty() { "F.lit(True)".into() } else { call("F.expr", [text(&tests)]) };
    let mut calls = vec![call(
        ".join",
        [join.right.clone(), condition, python(if join.inner { "inner" } else { "left" })],
    )];
    calls.extend(
        (!tests.is_empty())
            .then(|| bracketed(".drop(", join.keys.iter().map(|(_, right)| python(right)), ")")),
    );
    calls
}
