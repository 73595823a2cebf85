//! Where tables come from and where they go.

use std::path::PathBuf;

use super::reading::{LOAD, SHEET, SOURCE, options, source};
use super::{Meaning, SALES, Verb, verb};
use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::codegen;
use crate::io::Source;
use crate::lang::bind::{Binder, Fits, common_values};
use crate::lang::grammar::{Arguments, Part, Slot, may, need};
use crate::lang::parse::{Expected, Parser};
use crate::lang::syntax::{Name, Node};
use crate::lang::{Command, Destination};

pub(super) static PATH: Part<PathBuf> = Part::subject("PATH", |parser| parser.path());
pub(super) static AS_TABLE: Part<String> = Part::clause(&["as"], "NAME", |parser| parser.new_table());
pub(super) static OVERWRITE: Part<()> = Part::flag(&["overwrite"]);
static KEY: Part<Vec<Name>> =
    Part::clause(&["key"], "COLUMNS", |parser| parser.list(|parser| parser.column(Fits::Any)));
static HEADINGS: Part<Vec<Name>> =
    Part::subject("(COLUMNS)", |parser| parser.parenthesized(|parser| parser.list(Parser::new_name)));
static ROWS: Part<Vec<(Vec<Node>, Place)>> = Part::subject("(ROW), …", |parser| {
    parser.eat_comma();
    parser.skip_newlines();
    parser.list(Parser::row)
});
static NEW_TABLE: Part<String> = Part::subject("NAME", |parser| parser.new_table());
static TARGET: Part<&str> = Part::subject("TARGET", |parser| {
    parser.choice(&codegen::TARGETS.iter().map(|target| (*target, *target)).collect::<Vec<_>>())
});
pub(super) static TO: Part<PathBuf> = Part::clause(&["to"], "PATH", |parser| parser.path());

/// The parts of `load`, with a table in place of the path, and no name.
static APPEND: [Slot; LOAD.len() - 1] = {
    let mut slots = [need(&APPENDED); LOAD.len() - 1];
    let mut index = 1;
    while index < slots.len() {
        slots[index] = LOAD[index];
        index += 1;
    }
    slots
};

enum Appended {
    File(Source),
    Table(Name),
}

static APPENDED: Part<Appended> = Part::subject("PATH|table NAME", |parser| {
    let is_word = parser.rest().get("table".len()..).is_some_and(|rest| rest.starts_with([' ', '\t']));
    parser.expect(Expected::Word("table"));
    if is_word && parser.eat_quietly("table") {
        return parser.table().map(Appended::Table);
    }
    source(parser).map(Appended::File)
});

pub static VERBS: &[Verb] = &[
    verb(&["load"], &LOAD, Meaning::Command(load))
        .does("Opens a file as a table")
        .example("", "load sample sales")
        .details(
            "It reads CSV, TSV, Parquet, Arrow, JSON, JSON Lines, xlsx, Markdown, logs, tables in boxes or lined up \
             with spaces, a folder or a glob of like files, and `-` for standard input. It works out the \
             separator, the header and the types, and each option overrides one decision. `table 2` takes a file's second \
             table, `range B3:F20` those cells, and `keep footer` keeps totals and notes as rows. A log \
             is known by its content, or by `format`; `pattern` reads any other, with a column for each named group, and \
             `unmatched` says what to do with the lines that it misses. `filename` adds `file`, each row's file name without its ending. \
             A SQLite database takes `table NAME` or `query 'SQL'`, and is only read. `load exec 'PROGRAM ARGS'` reads \
             what a program prints; it runs with no shell, and again on `reload`. `help samples` lists the built-in files.",
        )
        .known_as(&["open", "read", "read_csv", "import", "use"]),
    verb(&["save"], &[need(&PATH), may(&SHEET), may(&OVERWRITE)], Meaning::Command(|_, given| {
        Ok(Command::Save { path: given.required(&PATH)?.clone(), sheet: given.get(&SHEET).cloned(), overwrite: given.has(&OVERWRITE) })
    }))
    .does("Writes the table to a file, in the format that its name ends in")
    .example(SALES, "save sales.parquet")
    .details("The REPL asks before it replaces a file. A batch run needs `overwrite`. `sheet` adds to a workbook that this session saved.")
    .known_as(&["write", "export", "to_csv", "copy"]),
    verb(&["values"], &[need(&HEADINGS), need(&ROWS), may(&AS_TABLE)], Meaning::Command(values))
        .does("Makes a small table from rows that you type")
        .example("", "values (day, n) ('2024-03-01', 2), ('2024-03-02', null), ('2024-03-04', 9)")
        .details("A column of text that all spells dates or timestamps takes that type.")
        .known_as(&["create", "dataframe"]),
    verb(&["append"], &APPEND, Meaning::Command(append))
    .does("Adds the rows of a file, or of another table, at the end")
    .example(SALES, "append sample sales")
    .details("Columns are matched by name, and one that either side lacks is null there.")
    .known_as(&["concat", "union", "vstack"]),
    verb(&["reload"], &[may(&SOURCE), may(&KEY)], Meaning::Command(|_, given| {
        let key = given.list(&KEY).iter().map(|name| name.text.clone()).collect();
        Ok(Command::Reload { source: given.get(&SOURCE).cloned(), key })
    }))
    .does("Reads the source again, or another file, and replays the steps")
    .example("load sample sales; cumsum amount", "reload key time, region")
    .details(
        "Another file is read with the options that the first one was given. For `changes`, rows are matched by \
         `key`, or else by equal values.",
    )
    .known_as(&["refresh"]),
    verb(&["tables"], &[], Meaning::Command(|_, _| Ok(Command::Tables)))
        .does("Lists the tables")
        .example("load sample sales; load sample prices", "tables")
        .known_as(&["ls"]),
    verb(&["into"], &[need(&NEW_TABLE)], Meaning::Command(|_, given| Ok(Command::Into(given.required(&NEW_TABLE)?.clone()))))
        .does("Goes on in a copy of this table")
        .example(SALES, "into scratch")
        .details("At the end of any step, `into NAME` sends the result to a new table and leaves this one as it was. It also keeps what `changes`, `freq`, `gaps`, `describe`, `schema` or `history` shows."),
    verb(&["steps"], &[may(&TO), may(&OVERWRITE)], Meaning::Command(|_, given| destination(given).map(Command::Steps)))
        .does("Prints this table's steps as a script, or writes it")
        .details("At the prompt the steps have the numbers that `edit` takes.")
        .example("load sample sales; cumsum amount by region order time", "steps")
        .known_as(&["script"]),
    verb(&["code"], &[need(&TARGET), may(&TO), may(&OVERWRITE)], Meaning::Command(|_, given| {
        let target = (*given.required(&TARGET)?).to_owned();
        Ok(Command::Code { target, to: destination(given)? })
    }))
    .does("Prints this table's steps as pandas, polars, duckdb, postgres or spark code")
    .example("load samples/sales.csv; cumsum amount by region order time", "code duckdb")
    .known_as(&["sql", "python", "pandas", "polars", "spark"]),
    verb(&["run"], &[need(&PATH)], Meaning::Command(|_, given| Ok(Command::Run(given.required(&PATH)?.clone()))))
        .does("Runs a script of commands")
        .example("", "run samples/tour.windrow")
        .known_as(&["source"]),
];

pub(super) fn destination(given: &Arguments) -> Result<Option<Destination>> {
    match given.get(&TO) {
        None if given.has(&OVERWRITE) => Err(given.error(&OVERWRITE, "`overwrite` goes with `to PATH`")),
        path => Ok(path.map(|path| Destination { path: path.clone(), overwrite: given.has(&OVERWRITE) })),
    }
}

fn load(_: &Binder, given: &Arguments) -> Result<Command> {
    Ok(Command::Load {
        source: given.required(&SOURCE)?.clone(),
        options: options(given)?,
        name: given.get(&AS_TABLE).cloned(),
    })
}

fn append(_: &Binder, given: &Arguments) -> Result<Command> {
    match (given.required(&APPENDED)?, APPEND[1..].iter().find(|slot| given.has(slot.part))) {
        (Appended::File(source), _) => {
            Ok(Command::Append { source: source.clone(), options: options(given)? })
        }
        (Appended::Table(name), None) => Ok(Command::AppendTable(name.text.clone())),
        (Appended::Table(_), Some(slot)) => Err(given
            .error(slot.part, format!("`{}` is for reading a file, and this is a table", slot.part.key()))),
    }
}

fn values(binder: &Binder, given: &Arguments) -> Result<Command> {
    let (headings, rows) = (given.list(&HEADINGS), given.list(&ROWS));
    if let Some((row, place)) = rows.iter().find(|(row, _)| row.len() != headings.len()) {
        let (has, wanted) = (words::count(row.len(), "value"), words::count(headings.len(), "column"));
        return Err(Error::new(format!("this row has {has}, for {wanted}")).at(place.clone()));
    }
    let (mut columns, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    for (index, name) in headings.iter().enumerate() {
        if !seen.insert(&name.text) {
            return Err(name.error(format!("two columns are named {}", name.shown())));
        }
        let nodes: Vec<&Node> = rows.iter().map(|(row, _)| &row[index]).collect();
        columns.push((name.text.clone(), common_values(binder, &nodes)?));
    }
    Ok(Command::Values { columns, name: given.get(&AS_TABLE).cloned() })
}
