//! Turns `--follow`, or a pipe that stays open, into a `follow` statement in the script.

use super::arguments::Arguments;
use crate::base::error::{Error, Result};
use crate::io::Source;
use crate::lang::{self, Statement};
use crate::workspace::Line;

fn statement(line: &Line) -> Option<&Statement> {
    if let Line::Statement { statement, .. } = line { Some(statement) } else { None }
}

/// The place of the script's first `follow`.
pub fn place(script: &[Line]) -> Option<usize> {
    script.iter().position(|line| statement(line).is_some_and(|own| own.verb() == "follow"))
}

pub fn statements(script: &[Line]) -> Vec<Statement> {
    script.iter().filter_map(statement).cloned().collect()
}

/// Loads `files` and runs `lines`, but follows the first file, or else what the first `load` names, or
/// else the pipe, if there is one.
pub fn script(
    arguments: &Arguments,
    files: &[Source],
    mut lines: Vec<Line>,
    has_pipe: bool,
) -> Result<Vec<Line>> {
    let clauses = [("late", &arguments.late), ("keep", &arguments.keep)];
    let clauses = String::from_iter(
        clauses.iter().filter_map(|(word, length)| Some(format!(" {word} {}", length.as_ref()?))),
    );
    let follow = |what: &str| {
        let parsed = lang::parse(&format!("follow {what}{clauses}"))?;
        Ok::<_, Error>(parsed.into_iter().map(|statement| Line::Statement { statement, scripted: false }))
    };
    let is_source = |line: &Line| statement(line).is_some_and(|own| own.verb() == "load");
    let source = place(&lines).or(lines.iter().position(is_source).filter(|_| files.is_empty()));
    match (source, files) {
        (Some(at), _) => {
            let text = statement(&lines[at]).map_or("", Statement::text);
            let follow = follow(text.split_once(char::is_whitespace).map_or("", |(_, what)| what))?;
            lines.splice(at..=at, follow);
            Ok([Line::opening(files), lines].concat())
        }
        (None, [first, ..]) => {
            // A file may be called `stop`.
            let what = if let Source::Path(path) = first {
                lang::quote_text(&path.to_string_lossy())
            } else {
                first.to_string()
            };
            // The others get the names that they would have had.
            let others = Line::opening(files).into_iter().take(files.len()).skip(1);
            Ok(others.chain(follow(&what)?).chain(lines).collect())
        }
        (None, []) if has_pipe => Ok(follow("-")?.chain(lines).collect()),
        (None, []) => {
            Err(Error::new("`--follow` needs a file or a pipe").with_hint("as in `windrow --follow app.log`"))
        }
    }
}
