//! pandas statements. Every table has a fresh index, by which windows find their way back to their rows.

use super::pandas_expr::{Body, dtype, scalar};
use super::{NO_ARGUMENTS, chain, dictionary, each, keywords, one_or_list};
use crate::base::error::Result;
use crate::codegen::lacking;
use crate::codegen::layout::{Code, bracketed, call, python, python_bool, python_list};
use crate::codegen::program::{Input, Join, Op, Relation, key_name, only_drops, only_renames};
use crate::codegen::source::{File, Paths};
use crate::io::Format;
use crate::plan::{Named, SortKey};
use crate::table::{Field, Scalar, Type};

const RENUMBER: &str = ".reset_index(drop=True)";

pub fn statements(relation: &Relation) -> Result<Vec<String>> {
    let name = &relation.name;
    let (mut current, mut lines) = match &relation.input {
        Input::Relation(input) if relation.ops.is_empty() => return Ok(vec![format!("{name} = {input}")]),
        Input::Relation(input) => (input, Vec::new()),
        Input::File(file) => (name, read(name, file, &relation.fields)),
        Input::Rows(rows) => (name, vec![format!("{name} = {}", written_out(rows, &relation.fields))]),
    };
    for (before, op, after) in relation.steps() {
        let frame = Body::new(current);
        let (start, calls) = operation(&frame, op, before, after)?;
        lines.extend(frame.into_preparations());
        lines.push(chain(name, &start, &calls));
        current = name;
    }
    Ok(lines)
}

fn dtypes(fields: &[Field]) -> String {
    dictionary(fields.iter().map(|field| (&*field.name, dtype(&field.ty))))
}

fn written_out(rows: &[Vec<Scalar>], fields: &[Field]) -> String {
    let values = |(index, field): (usize, &Field)| {
        let values = bracketed("[", rows.iter().map(|row| scalar(&row[index])), "]");
        call("pd.array", [values, format!("dtype={}", dtype(&field.ty))])
    };
    call(
        "pd.DataFrame",
        [dictionary(fields.iter().map(|field| &*field.name).zip(fields.iter().enumerate().map(values)))],
    )
}

fn read(name: &str, file: &File, fields: &[Field]) -> Vec<String> {
    let (path, several) = match &file.paths {
        Paths::One(path) => (python(path), None),
        Paths::Glob(pattern) => ("path".into(), Some(format!("sorted(glob.glob({}))", python(pattern)))),
    };
    let mut arguments = vec![path];
    let has = |ty: Type| fields.iter().any(|field| field.ty == ty);
    let reader = match file.format == Format::Csv {
        true => {
            // Only NumPy's floats are read with every digit.
            let read_as = |field: &Field| match field.ty == Type::Float {
                true => python("float64"),
                false => dtype(if field.ty.is_time() { &Type::Text } else { &field.ty }),
            };
            arguments.extend(
                (file.separator != ',').then(|| format!("sep={}", python(&file.separator.to_string()))),
            );
            arguments.push(format!("header={}", if file.header { "0" } else { "None" }));
            arguments.push(format!("names={}", python_list(fields.iter().map(|field| &*field.name))));
            arguments.push(format!(
                "dtype={}",
                dictionary(fields.iter().map(|field| (&*field.name, read_as(field))))
            ));
            arguments.extend(["keep_default_na=False".into(), "na_values=[\"\"]".into()]);
            arguments.extend(has(Type::Float).then(|| "float_precision=\"round_trip\"".into()));
            arguments.extend((fields.len() == 1).then(|| "skip_blank_lines=False".into()));
            arguments.extend(file.limit.map(|rows| format!("nrows={rows}")));
            "pd.read_csv"
        }
        false => {
            arguments.push("dtype_backend=\"numpy_nullable\"".into());
            if file.format == Format::Parquet { "pd.read_parquet" } else { "pd.read_feather" }
        }
    };
    let mut read = call(reader, arguments);
    if let Some(paths) = &several {
        read = call("pd.concat", [format!("[{read} for path in {paths}]"), "ignore_index=True".into()]);
    }
    let is_csv = file.format == Format::Csv;
    let mut calls = Vec::from_iter(
        file.limit.filter(|_| several.is_some() || !is_csv).map(|rows| format!(".head({rows})")),
    );
    if !is_csv {
        calls.extend([
            ".pipe(lambda df: df.reset_index(drop=df.index.names == [None]))".into(),
            ".rename(columns=str)".into(),
            call(".astype", [dtypes(fields)]),
        ]);
    }
    let frame = Body::new(name);
    let convert = |field: &Field| {
        let own = frame.column(&field.name);
        let utc = field.ty.zone().map(|_| "utc=True".to_owned());
        let value = match field.ty == Type::Float {
            true => own,
            false => super::function(
                "pd.to_datetime",
                [own.to_string(), "format=\"ISO8601\"".into()].into_iter().chain(utc),
            ),
        };
        format!("{name}[{}] = {}", python(&field.name), value.method("astype", [dtype(&field.ty)]))
    };
    let conversions =
        fields.iter().filter(|field| is_csv && (field.ty.is_time() || field.ty == Type::Float)).map(convert);
    [chain(name, &read, &calls)].into_iter().chain(conversions).collect()
}

/// The arguments of a stable `sort_values`.
pub fn sorting(order: &[SortKey]) -> Vec<String> {
    let mut arguments = vec![one_or_list(order.iter().map(|key| python(key_name(&key.expr))).collect())];
    if order.iter().any(|key| key.descending) {
        arguments.push(format!(
            "ascending={}",
            one_or_list(order.iter().map(|key| python_bool(!key.descending).into()).collect())
        ));
    }
    arguments.extend(order.iter().any(|key| key.nulls_first).then(|| "na_position=\"first\"".into()));
    arguments.push("kind=\"stable\"".into());
    arguments
}

/// What to start from, and the calls on it.
fn operation(frame: &Body, op: &Op, before: &[Field], after: &[Field]) -> Result<(String, Vec<String>)> {
    let df = frame.name();
    let assign = |outputs: &[&Named]| -> Result<String> {
        let values = each(outputs, |output| Ok((&*output.name, frame.output(&output.expr)?.to_string())))?;
        Ok(call(".assign", keywords(values)))
    };
    let names = || format!("[{}]", python_list(after.iter().map(|field| &*field.name)));
    let calls = match op {
        Op::Derive(outputs) => vec![assign(&Vec::from_iter(outputs))?],
        Op::Select(outputs) => match (only_drops(before, outputs), only_renames(before, outputs)) {
            (Some(dropped), _) if dropped.len() <= outputs.len() => {
                vec![call(".drop", [format!("columns={}", python_list(dropped))])]
            }
            (_, Some(renamed)) => vec![call(
                ".rename",
                [format!("columns={}", dictionary(renamed.into_iter().map(|(old, new)| (old, python(new)))))],
            )],
            _ => {
                let made: Vec<_> = outputs.iter().filter(|output| !output.is_kept()).collect();
                vec![format!("{}{}", if made.is_empty() { String::new() } else { assign(&made)? }, names())]
            }
        },
        Op::Filter(condition) => vec![format!("[{}]{RENUMBER}", frame.condition(condition)?)],
        Op::Sort(order) => {
            vec![call(".sort_values", sorting(order).into_iter().chain(["ignore_index=True".into()]))]
        }
        Op::Head(rows) => vec![format!(".head({rows})")],
        Op::Tail(rows) => vec![format!(".tail({rows})"), RENUMBER.into()],
        Op::Reverse => vec![format!(".iloc[::-1]{RENUMBER}")],
        Op::Distinct(keys) => vec![call(
            ".drop_duplicates",
            [python_list(keys.iter().map(|key| &**key)), "ignore_index=True".into()],
        )],
        Op::Aggregate { by, outputs, .. } => return aggregate(frame, by, outputs),
        Op::Repeat { name, count } => {
            let count = match count.as_exact() {
                Some(count) => count.to_string(),
                None => frame.series(count)?.then(".fillna(0).clip(lower=0)").to_string(),
            };
            let number = "lambda df: df.groupby(level=0).cumcount().astype(\"Int64\")".to_owned();
            vec![
                format!(".loc[{df}.index.repeat({count})]"),
                call(".assign", keywords(vec![(name, number)])),
                RENUMBER.into(),
            ]
        }
        Op::Join(join) => return Ok(merge(frame, join)),
        Op::Append(lower) => {
            let stacked = call("pd.concat", [format!("[{df}, {lower}]"), "ignore_index=True".into()]);
            return Ok((stacked, Vec::new()));
        }
        Op::Windows { .. } => return lacking("step"),
    };
    Ok((df.into(), calls))
}

fn aggregate(frame: &Body, by: &[String], outputs: &[Named]) -> Result<(String, Vec<String>)> {
    let (df, keys) = (Code::atom(frame.name()), python_list(by.iter().map(|key| &**key)));
    if outputs.is_empty() {
        return Ok((
            format!("{df}[{keys}]"),
            vec![".drop_duplicates()".into(), call(".sort_values", [keys, "ignore_index=True".into()])],
        ));
    }
    let groups = (!by.is_empty()).then(|| {
        frame.prepare(
            "groups",
            df.method(
                "groupby",
                [one_or_list(by.iter().map(|key| python(key)).collect()), "dropna=False".into()],
            ),
        )
    });
    let measure = |output: &Named| -> Result<String> {
        Ok(match &groups {
            Some(groups) => super::pandas_window::of_groups(groups, &output.expr)?.to_string(),
            None => {
                let value = super::pandas_window::of_all(&df, &output.expr)?;
                call("pd.array", [format!("[{value}]"), format!("dtype={}", dtype(&output.expr.ty))])
            }
        })
    };
    let columns = dictionary(each(outputs, |output| Ok((&*output.name, measure(output)?)))?);
    let table = Code::atom(call("pd.DataFrame", [columns]));
    let table = if groups.is_some() { table.method("reset_index", NO_ARGUMENTS) } else { table };
    Ok((table.to_string(), Vec::new()))
}

fn merge(frame: &Body, join: &Join) -> (String, Vec<String>) {
    let (df, right) = (frame.name(), &join.right);
    let (left_keys, right_keys): (Vec<&str>, Vec<&str>) =
        join.keys.iter().map(|(left, right)| (&**left, &**right)).unzip();
    let sides = |kind: &str| {
        [
            format!("left_{kind}={}", python_list(left_keys.clone())),
            format!("right_{kind}={}", python_list(right_keys.clone())),
        ]
    };
    let how = format!("how={}", python(if join.inner { "inner" } else { "left" }));
    let Some((time, right_time)) = &join.asof else {
        return (
            df.into(),
            match (right_keys.is_empty(), join.inner) {
                (true, true) => vec![format!(".merge({right}, how=\"cross\")")],
                (true, false) => vec![
                    format!(".assign(_all=0).merge({right}.assign(_all=0), how=\"left\", on=\"_all\")"),
                    ".drop(columns=\"_all\")".into(),
                ],
                _ => vec![
                    call(".merge", [right.clone(), how].into_iter().chain(sides("on"))),
                    format!(".drop(columns={})", python_list(right_keys)),
                ],
            },
        );
    };
    // `merge_asof` wants both sides in order of time, with no null there, and gives a new index.
    let timed = frame.prepare(
        "timed",
        Code::atom(format!("{df}.dropna(subset={0}).sort_values({0}, kind=\"stable\")", python(time))),
    );
    let mut arguments =
        vec![timed.to_string(), format!("{right}.sort_values({}, kind=\"stable\")", python(right_time))];
    arguments.extend([format!("left_on={}", python(time)), format!("right_on={}", python(right_time))]);
    arguments.extend(sides("by").into_iter().filter(|_| !right_keys.is_empty()));
    let matched = frame.prepare(
        "matched",
        super::function("pd.merge_asof", arguments).method("set_axis", [format!("{timed}.index")]),
    );
    let spent = python_list(right_keys.into_iter().chain([&**right_time]));
    (df.into(), vec![format!(".join({matched}[{right}.columns.drop({spent})])")])
}
