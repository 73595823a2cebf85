//! What a batch run cannot follow, and what to use in its place.

use crate::base::error::Error;
use crate::base::words;
use crate::lang::{self, Role, Statement};
use crate::plan::AggregateRow;

const ON_SCREEN: &str = "without `--follow` it runs on the rows so far, and on a terminal it stays live";
/// The words that need the last row, and what to use in their place.
#[rustfmt::skip]
const NEED_THE_END: [(&[&str], &str); 8] = [
    (&["last"], "`rolling` looks back from each row, and `window 5m hop 1m agg …` writes the last five minutes each minute"),
    (&["sort", "reverse"], "rows are written as they come, and windows as they close; sort the output afterwards"),
    (&["agg", "pivot", "freq", "describe"], "`window 1m agg …` writes each minute's, as does SQL's `group by date_trunc('minute', time)`, and `cumsum` a running total"),
    (&["top", "tail", "ntile", "percent_rank", "cume_dist"], "`window 1m agg max(…)` or `cummax` gives the greatest so far"),
    (&["lead", "following", "center", "next", "linear"], "look back in its place, with `lag`, a frame that ends at the row, or `fill prev`"),
    (&["runs", "match", "merge", "concurrent", "gaps"], "`session` groups bursts, and `window … fill` shows silences"),
    (&["save"], "send the output to a file with `>`"),
    (&["insert", "append"], ON_SCREEN),
];

const WHOLE_PARTITION: &str = "give the window an order, as in `over (order by time)`, for the value so far";

pub fn refusal(text: &str) -> Error {
    let instead = |(_, word, _): &Word| NEED_THE_END.iter().find(|(words, _)| words.contains(&&**word));
    let hint = match words_of(text).iter().find_map(instead) {
        Some((_, hint)) => hint,
        None if has_whole_partition(text) => WHOLE_PARTITION,
        None if text.starts_with("head") => {
            "windows with keys are written in the order of time; pipe them to `head`"
        }
        None => ON_SCREEN,
    };
    let message = format!(
        "`{}` needs the end of the rows, and a source that is followed has none",
        words::excerpt(text)
    );
    Error::new(message).with_hint(hint)
}

/// For a check or a query whose rows are not on the way to the last table.
pub fn other_table(text: &str) -> Error {
    let message = format!("`{}` is about other rows than the run ends with", words::excerpt(text));
    Error::new(message).with_hint("a run that follows has one chain of steps, and writes one table")
}

pub fn limited_show() -> Error {
    Error::new("a run that follows writes all its rows").with_hint("`head` ends it after some")
}

pub fn inner_script() -> Error {
    Error::new("a run that follows must know its steps before it reads")
        .with_hint("give the script with `-f`")
}

/// Whether its words alone show that a statement cannot be followed. The rest is found once the columns are known.
pub fn is_refused(statement: &Statement) -> bool {
    let (verb, text) = (statement.verb(), statement.text());
    if !statement.is_step() && !statement.is_sql() {
        return !["check", "def", "set", "edit", "show", "into", "undo"].contains(&verb);
    }
    let looks_ahead = |(role, word, _): &Word| match role {
        Role::Function => ["lead", "ntile", "percent_rank", "cume_dist"].contains(&&**word),
        Role::Keyword => ["center", "next", "linear"].contains(&&**word) && !statement.is_sql(),
        _ => false,
    };
    NEED_THE_END.iter().any(|(words, _)| words.contains(&verb))
        || words_of(text).iter().any(looks_ahead)
        || has_whole_partition(text)
}

/// A verb, a keyword or a function in lower case, and how many brackets it is inside.
type Word = (Role, String, usize);

fn words_of(text: &str) -> Vec<Word> {
    let (mut found, mut depth, mut done) = (Vec::new(), 0usize, 0);
    for (place, role) in lang::highlight(text) {
        let gap = &text[done..place.start];
        depth = (depth + gap.matches('(').count()).saturating_sub(gap.matches(')').count());
        done = place.end;
        if matches!(role, Role::Verb | Role::Keyword | Role::Function) {
            found.push((role, text[place].to_lowercase(), depth));
        }
    }
    found
}

/// Whether some aggregate is taken `over (…)` with no order and no frame, and so of rows that have yet to come.
fn has_whole_partition(text: &str) -> bool {
    let words = words_of(text);
    let is_whole = |at: usize| {
        let (_, word, depth) = &words[at];
        let function = words[..at].iter().rfind(|(role, _, own)| *role == Role::Function && own == depth);
        let is_aggregate = |name: &str| AggregateRow::ALL.iter().any(|row| row.names.contains(&name));
        let mut inside = words[at + 1..].iter().take_while(|(_, _, own)| own > depth);
        word == "over"
            && function.is_some_and(|(_, name, _)| is_aggregate(name))
            && !inside.any(|(_, word, _)| ["order", "rows"].iter().any(|start| word.starts_with(start)))
    };
    // A named window has its order elsewhere.
    let has_names = words.iter().skip(1).any(|(_, word, _)| word == "window");
    !has_names && (0..words.len()).any(is_whole)
}
