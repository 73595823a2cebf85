//! The commands that change nothing.

use super::axis::time_named;
use super::files::{OVERWRITE, TO, destination};
use super::plot::{BINS, OVER, SERIES, SPLIT, plot};
use super::time_windows::TIME;
use super::{CONDITION, COUNT, GROUP_BY, Meaning, ORDERS, PRICES, SALES, Verb, verb};
use crate::base::error::{Error, Place, Result};
use crate::lang::bind::{Binder, Fits};
use crate::lang::grammar::{Arguments, Part, may, need};
use crate::lang::lexer::TokenKind;
use crate::lang::parse::{Expected, Parser};
use crate::lang::syntax::{Item, Name, Size};
use crate::lang::{Command, Look, Review, help};

static KEYS: Part<Vec<Item>> = Part::subject("COLUMNS", |parser| parser.named_keys());
static LIMIT: Part<Size> = Part::subject("D", |parser| parser.size());
static CELLS: Part<Vec<Cell>> = Part::subject("ROW [COLUMN] [then [ROW] COLUMN]…", cells);
static PAIR: Part<[Name; 2]> = Part::subject("A B", |parser| {
    let first = parser.column(Fits::Any)?;
    parser.eat_comma();
    Ok([first, parser.column(Fits::Any)?])
});
static LESSON: Part<Command> = Part::subject("[check|mark] LESSON|PATH [FILE…]", |parser| {
    let lesson = |parser: &mut Parser| parser.path().map(|path| path.display().to_string());
    if parser.eat("check") {
        return Ok(Command::Review(Review::Check(lesson(parser)?)));
    } else if !parser.eat("mark") {
        return Ok(Command::Learn(Some(lesson(parser)?)));
    }
    let (lesson, mut scripts) = (lesson(parser)?, vec![parser.path()?]);
    while parser.eat_comma() || !parser.at_end() {
        scripts.push(parser.path()?);
    }
    Ok(Command::Review(Review::Mark(lesson, scripts)))
});
static TOPIC: Part<Name> = Part::subject("TOPIC", |parser| {
    let (start, mut words) = (parser.start(), Vec::new());
    while words.is_empty() || !parser.at_end() {
        words.push(parser.raw("a command or a topic", &[Expected::Verb])?.text);
    }
    Ok(Name::bare(words.join(" ").to_lowercase(), parser.since(start)))
});

/// A row's number and a column, in either order.
struct Cell {
    row: Option<usize>,
    column: Option<Name>,
    place: Place,
}

fn cells(parser: &mut Parser) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    while cells.is_empty() || parser.eat("then") {
        let start = parser.start();
        let number =
            |parser: &mut Parser| (parser.kind() == TokenKind::Numeric).then(|| parser.count()).transpose();
        let first = if parser.text().parse::<f64>().is_ok() { number(parser)? } else { None };
        let goes_on = parser.at("then") && !parser.ends_ahead(1) || parser.at_clause();
        let has_column = first.is_none() || !goes_on && !parser.at_end();
        parser.expect(Expected::Column(Fits::Any));
        let column = has_column.then(|| parser.column(Fits::Any)).transpose()?;
        let row = if first.is_none() { number(parser)? } else { first };
        cells.push(Cell { row, column, place: parser.since(start) });
    }
    Ok(cells)
}

static TITLED: Part<String> = Part::clause(&["titled"], "'TEXT'", |parser| parser.string());

fn look(look: Look) -> Result<Command> {
    Ok(Command::Look(look))
}

/// A look that goes to a file if it ends in `to PATH`.
fn drawn(what: Look, given: &Arguments) -> Result<Command> {
    match destination(given)? {
        Some(to) => Ok(Command::Export { look: what, title: given.get(&TITLED).cloned(), to }),
        None if given.has(&TITLED) => Err(given.error(&TITLED, "`titled` goes with `to PATH`")),
        None => look(what),
    }
}

pub static VERBS: &[Verb] = &[
    verb(&["show"], &[may(&COUNT)], Meaning::Command(|_, given| look(Look::Show(given.get(&COUNT).copied()))))
        .does("Prints the table, or its first N rows")
        .example(SALES, "show 5")
        .known_as(&["print", "display", "collect"]),
    verb(&["view"], &[], Meaning::Command(|_, _| Ok(Command::View)))
        .does("Opens the full screen, where the frame follows the cursor")
        .example("load sample sales; rolling avg amount 3 by region order time", "view")
        .details("`?` lists its keys, and `q` comes back.")
        .known_as(&["browse", "explore"]),
    verb(&["explain"], &[need(&CELLS), may(&TO), may(&TITLED), may(&OVERWRITE)], Meaning::Command(explain))
        .does("Shows how a cell was worked out, and from which rows")
        .example("load sample sales; rolling avg amount 3 by region order time", "explain 5")
        .details(
            "ROW counts from 1 in the current table. COLUMN is the newest that a window made, unless given. Each `then` \
             goes a level deeper, to a cell of the source rows. PATH ends in `.svg`, `.png` or `.html`.",
        )
        .known_as(&["why", "trace"]),
    verb(&["compare"], &[may(&PAIR)], Meaning::Command(compare))
        .does("Runs the last window under other systems' rules, side by side")
        .example("load sample sales; cumsum amount order date", "compare")
        .details("With two columns, it marks where they differ and explains both at the first such row."),
    verb(&["timeline"], &[may(&TO), may(&TITLED), may(&OVERWRITE)], Meaning::Command(|_, given| drawn(Look::Timeline, given)))
        .does("Draws the last time window, with its rows as dots")
        .example("load sample sales; window time 5m offset 2m", "timeline"),
    verb(&["plot"], &[need(&SERIES), may(&OVER), may(&SPLIT), may(&BINS), may(&TO), may(&TITLED), may(&OVERWRITE)], Meaning::Command(|binder, given| {
        drawn(Look::Plot(Box::new(plot(binder, given)?)), given)
    }))
    .does("Draws lines, a histogram, bars, a heat map or a scatter plot")
    .example(PRICES, "plot close over date")
    .details(
        "`plot hist X [bins N]` counts values. `plot bar Y by KEY` sums Y for each key, and `plot bar KEY` counts rows. \
         `plot heat Z by X, Y` does so for each pair. Either also takes an aggregate, such as `avg(price)`. \
         `plot scatter Y over X` draws points. PATH ends in `.svg` or `.png`.",
    )
    .known_as(&["chart", "graph", "hist", "histogram", "heatmap", "scatter"]),
    verb(&["report"], &[need(&TO), may(&TITLED), may(&OVERWRITE)], Meaning::Command(|_, given| {
        let to = destination(given)?.ok_or_else(|| given.error(&TO, "a report needs a path"))?;
        Ok(Command::Report { title: given.get(&TITLED).cloned(), to })
    }))
    .does("Writes the table with its source, steps, notes and plots, as one `.html` or `.md` file")
    .example("load sample sales; cumsum amount order time; plot cumsum_amount", "report to sales.html"),
    verb(&["schema"], &[], Meaning::Report(|_, _| look(Look::Schema)))
        .does("Lists the columns, their types and their nulls")
        .example(SALES, "schema")
        .known_as(&["columns", "dtypes", "info", "types"]),
    verb(&["describe"], &[], Meaning::Report(|_, _| look(Look::Describe)))
        .does("Summarises every column")
        .example(PRICES, "describe")
        .known_as(&["summary", "profile"]),
    verb(&["freq"], &[need(&KEYS)], Meaning::Report(|binder, given| look(Look::Freq(binder.named_keys(given.list(&KEYS), &[])?))))
        .does("Counts each different value")
        .example(SALES, "freq region")
        .known_as(&["value_counts", "tally", "frequency"]),
    verb(&["gaps"], &[may(&TIME), need(&LIMIT), may(&GROUP_BY)], Meaning::Report(gaps))
        .does("Lists the silences that are longer than D")
        .example(ORDERS, "gaps date 2d")
        .details("A group that is still silent at the table's end has a null `gap_end`, and its `gap` runs to there."),
    verb(&["check"], &[need(&CONDITION)], Meaning::Command(|binder, given| look(Look::Check(binder.condition(given.required(&CONDITION)?)?))))
        .does("Holds if there are rows and the condition is true for all")
        .example(SALES, "check amount > 0")
        .details("Otherwise it shows the offenders, and a batch run exits with status 3. Null is not true.")
        .known_as(&["assert", "expect"]),
    verb(&["learn"], &[may(&LESSON)], Meaning::Command(|_, given| Ok(given.get(&LESSON).cloned().unwrap_or(Command::Learn(None)))))
        .does("Starts the course on windows, or one lesson")
        .example("", "learn 2")
        .details("`learn check` lists a lesson's faults by line, and `learn mark` scores students' scripts.")
        .known_as(&["tutorial", "lesson", "lessons"]),
    verb(&["help"], &[may(&TOPIC)], Meaning::Command(|_, given| look(Look::Help(help::about(given.get(&TOPIC))?))))
        .does("Lists the commands, explains one, or searches the manual for a word")
        .example("", "help rolling")
        .known_as(&["man", "commands"]),
    verb(&["quit", "exit"], &[], Meaning::Command(|_, _| Ok(Command::Quit)))
        .does("Leaves windrow, as Ctrl-D does")
        .example("", "quit")
        .known_as(&["q", "bye"]),
];

fn column_name(binder: &Binder, name: &Name) -> Result<String> {
    Ok(binder.columns()?.find(name)?.name.to_string())
}

fn explain(binder: &Binder, given: &Arguments) -> Result<Command> {
    let Some((first, deeper)) = given.list(&CELLS).split_first() else {
        return Err(given.error(&CELLS, "name a cell"));
    };
    let column = first.column.as_ref().map(|name| column_name(binder, name)).transpose()?;
    let level = |cell: &Cell| match &cell.column {
        Some(name) => Ok((cell.row, name.text.clone())),
        None => Err(Error::new("`then` needs a column of the source rows").at(cell.place.clone())),
    };
    match first.row {
        Some(0) => Err(Error::new("rows count from 1").at(first.place.clone())),
        Some(row) => drawn(
            Look::Explain { row, column, then: deeper.iter().map(level).collect::<Result<_>>()? },
            given,
        ),
        None => Err(Error::new("`explain` needs a row's number too")
            .with_hint(format!("for the first row, `explain 1 {}`", binder.typed(&first.place)))
            .at(first.place.clone())),
    }
}

fn compare(binder: &Binder, given: &Arguments) -> Result<Command> {
    let Some([a, b]) = given.get(&PAIR) else { return look(Look::Compare(None)) };
    look(Look::Compare(Some((column_name(binder, a)?, column_name(binder, b)?))))
}

fn gaps(binder: &Binder, given: &Arguments) -> Result<Command> {
    let (name, limit) = (&time_named(binder, given)?, given.required(&LIMIT)?);
    let time = binder.fitted(binder.columns()?.expr(name)?, &name.place, Fits::Axis, "gaps")?;
    let longer_than = binder.along(limit.not_negative("a gap")?, &time)?;
    look(Look::Gaps {
        time: column_name(binder, name)?,
        longer_than,
        by: binder.named_keys(given.list(&GROUP_BY), &[])?,
    })
}
