//! `help`, and the reference manual. Both are made from the registry's rows.

use std::fmt::Write;

use super::bind::{AGGREGATES, Builtin, FUNCTIONS, WINDOW_FUNCTIONS};
use super::syntax::Name;
use super::verbs::{self, GROUPS, Verb};
use crate::base::error::Result;
use crate::base::time::Unit;
use crate::base::words;
use crate::io::samples;

/// Help fits the narrowest usual terminal.
const WIDTH: usize = 78;

type Page = fn() -> String;

const TOPICS: [(&str, Page); 6] = [
    ("sql", sql),
    ("over", over),
    ("aggregates", || listed(&AGGREGATES)),
    ("functions", || listed(&FUNCTIONS)),
    ("durations", durations),
    ("samples", || {
        columns(
            samples::ALL.iter().map(|sample| (format!("load sample {}", sample.name), sample.about.into())),
        )
    }),
];

pub fn about(topic: Option<&Name>) -> Result<String> {
    let Some(topic) = topic else { return Ok(overview()) };
    let text = topic.text.as_str();
    let function = Builtin::named(text.trim_end_matches("()")).map(|row| listed(std::slice::from_ref(row)));
    let also =
        function.as_ref().map(|line| format!("\nIt is also a function:\n\n{line}")).unwrap_or_default();
    if let Some(verb) = verbs::named(text) {
        Ok(page(verb) + &also)
    } else if let Some((_, page)) =
        TOPICS.iter().find(|(name, _)| name.trim_end_matches('s') == text.trim_end_matches('s'))
    {
        Ok(page())
    } else if let Some(verb) = verbs::known_as(text).or_else(|| verbs::known_as(text.split(' ').next()?)) {
        Ok(format!("windrow calls that `{}`.\n\n{}{also}", verb.name(), page(verb)))
    } else if let Some(function) = function {
        Ok(function)
    } else if let Some(found) = super::manual::search(text) {
        Ok(found)
    } else {
        let names = verbs::all()
            .map(Verb::name)
            .chain(TOPICS.map(|(name, _)| name))
            .chain(Builtin::all().map(|row| row.names[0]));
        let hint =
            words::closest(text, names).map_or("`help` lists the commands".into(), words::did_you_mean);
        Err(topic.error(format!("no help on {}", topic.shown())).with_hint(hint))
    }
}

/// Joins `pieces` with spaces after `first`, starting each further line with `indent` spaces.
pub(super) fn wrapped(
    first: &str,
    indent: usize,
    pieces: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let (mut text, mut width, mut is_started) = (first.to_owned(), first.chars().count(), false);
    for piece in pieces {
        let length = piece.as_ref().chars().count();
        if is_started && width + 1 + length > WIDTH {
            text = format!("{text}\n{:indent$}", "");
            width = indent;
        } else if is_started {
            text.push(' ');
            width += 1;
        }
        text += piece.as_ref();
        (width, is_started) = (width + length, true);
    }
    text + "\n"
}

fn paragraph(text: &str) -> String {
    let mut in_code = false;
    let is_break = |character: char| {
        in_code ^= character == '`';
        character == ' ' && !in_code
    };
    wrapped("", 0, text.split(is_break))
}

pub(super) fn columns(rows: impl Iterator<Item = (String, String)> + Clone) -> String {
    let width = rows.clone().map(|(left, _)| left.chars().count()).max().unwrap_or(0) + 2;
    rows.map(|(left, right)| wrapped(&format!("  {left:width$}"), width + 2, right.split(' '))).collect()
}

fn overview() -> String {
    let names =
        |files: &[&[Verb]]| files.iter().copied().flatten().map(Verb::name).collect::<Vec<_>>().join(" ");
    let topics = TOPICS.map(|(name, _)| name).join(", ");
    format!(
        "  load sample sales\n  cumsum amount by region order date\n  window time 5m offset 2m agg sum(amount)\n\n{}\n{}\n{}",
        paragraph(
            "A command is `verb subject [by KEYS] [order KEYS] [as NAME]`, with its clauses in any order. It acts on the current table, and `undo` steps back."
        ),
        columns(GROUPS.iter().map(|(title, files)| ((*title).to_owned(), names(files)))),
        paragraph(&format!(
            "`help VERB` shows an example, and `help WORD` searches the manual. There is help on {topics}. Tab completes, and `learn` is a course."
        )),
    )
}

fn example_lines(verb: &Verb) -> impl Iterator<Item = &'static str> {
    [verb.example.0, verb.example.1]
        .into_iter()
        .flat_map(|part| part.split("; "))
        .filter(|line| !line.is_empty())
}

fn shape(verb: &Verb, margin: &str) -> String {
    let pieces = std::iter::once(verb.name().to_owned()).chain(verb.parts().iter().map(|slot| slot.shape()));
    wrapped(margin, margin.len() + 4, pieces)
}

/// What it does, its other spellings and its rules, as one paragraph.
fn description(verb: &Verb) -> String {
    let mut text = format!("{}. {}", verb.summary, verb.details).trim_end().to_owned();
    for alias in &verb.names[1..] {
        let _ = write!(text, " `{alias}` is the same.");
    }
    paragraph(&text)
}

fn page(verb: &Verb) -> String {
    let example: String = example_lines(verb).map(|line| format!("  {line}\n")).collect();
    format!("{example}\n{}\n{}", description(verb), shape(verb, "  "))
}

fn summary(row: &Builtin) -> String {
    row.names[1..].iter().fold(row.summary.to_owned(), |text, alias| format!("{text}; also `{alias}`"))
}

fn listed(rows: &[Builtin]) -> String {
    columns(rows.iter().map(|row| (row.shape(), summary(row))))
}

fn over() -> String {
    format!(
        "  load sample sales\n  let total = sum(amount) over (by region order date)\n\n{}\n{}\n{}\n{}",
        paragraph(
            "`over` follows SQL, in any expression. With `order` and no frame, the frame runs from the \
             partition's first row to this row and its ties. With neither, it is the whole partition."
        ),
        "  FUNCTION([distinct] …) [ignore nulls] [filter (where CONDITION)]\n      over ([by KEYS] [order KEYS] [FRAME])\n  \
         FRAME: rows|range|groups [between] BOUND [and BOUND]\n      [exclude current row|group|ties|no others]\n  \
         BOUND: unbounded preceding|following, N preceding|following, current row\n",
        paragraph("FUNCTION is any aggregate (see `help aggregates`) or one of these:"),
        listed(WINDOW_FUNCTIONS),
    )
}

fn sql() -> String {
    let kinds = [
        (
            "queries",
            "with [recursive], select, from, every join, where, group by, having, window, qualify, order by, limit, union, intersect, except, and subqueries",
        ),
        ("set-up", "create table, create view, insert, update, delete, truncate, drop, and alter table"),
        ("ignored", "use, go, set, begin, commit, schemas, indexes and constraints"),
    ];
    format!(
        "  load sample scores\n  SELECT team, RANK() OVER (ORDER BY points DESC) FROM scores;\n\n{}\n{}",
        paragraph(
            "SQL runs as it is written for PostgreSQL, MySQL, SQLite or SQL Server. A query's answer is the table \
             `result`. `steps` shows it as verbs, in the order in which SQL runs it, and `explain ROW` shows the rows \
             that fed a cell."
        ),
        columns(kinds.into_iter().map(|(kind, words)| (kind.to_owned(), words.to_owned()))),
    )
}

fn durations() -> String {
    let units: Vec<Unit> = Unit::all().collect();
    let spellings = |unit: &Unit| (unit.spellings()[1].to_owned(), unit.spellings().join(" "));
    format!(
        "  5m   1h30m   1.5h   2 weeks   interval '5 minutes'\n\n{}\n{}",
        paragraph("`m` is minutes and `mo` is months. A capital `M` could be either, so it is refused."),
        columns(units.iter().rev().map(spellings)),
    )
}

/// The page `docs/commands.md`.
pub fn reference() -> String {
    let mut page = String::from("# Commands\n\n");
    page += &paragraph(
        "This page is generated from the registry in `src/lang/verbs/`, as `help VERB` is. Clauses come in any \
         order, and any step can end in `into TABLE`. [The language](language.md) has the rules that all share.",
    );
    page += "\n| group | commands |\n|---|---|\n";
    for (title, files) in &GROUPS {
        let links: Vec<String> =
            files.iter().copied().flatten().map(|verb| format!("[{0}](#{0})", verb.name())).collect();
        let _ = writeln!(page, "| {title} | {} |", links.join(" "));
    }
    for (title, files) in &GROUPS {
        let _ = write!(page, "\n## {title}\n");
        for verb in files.iter().copied().flatten() {
            let example: String = example_lines(verb).map(|line| format!("{line}\n")).collect();
            let (name, shape, description) = (verb.name(), shape(verb, ""), description(verb));
            let _ = write!(
                page,
                "\n### {name}\n\n```text\n{shape}```\n\n{description}\n```windrow\n{example}```\n"
            );
        }
    }
    for (title, rows) in
        [("Aggregates", &AGGREGATES[..]), ("Window functions", WINDOW_FUNCTIONS), ("Functions", &FUNCTIONS)]
    {
        let _ = write!(page, "\n## {title}\n\n| call | gives |\n|---|---|\n");
        page.extend(rows.iter().map(|row| format!("| `{}` | {} |\n", row.shape(), summary(row))));
    }
    page
}
