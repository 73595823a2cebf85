//! Lessons as data: the file format, and the course that is built in. docs/lessons.md describes both.
//!
//! A lesson holds no answers, only commands. What is right is whatever the engine gives for them.

use std::path::Path;

use crate::base::error::{Error, Result, fail};
use crate::base::words;
use crate::lang::{self, Statement};
use crate::workspace;

macro_rules! course {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("lessons/", $name, ".lesson")))),*] };
}

/// Each built-in lesson's name and text, in the order of the course.
pub const COURSE: [(&str, &str); 16] = course![
    "partitions",
    "ranks",
    "frames",
    "days",
    "nulls",
    "filters",
    "tumbling",
    "hopping",
    "gaps",
    "sessions",
    "clocks",
    "travel",
    "clauses",
    "leaders",
    "islands",
    "watermarks"
];

#[derive(Debug)]
pub struct Lesson {
    pub title: String,
    pub parts: Vec<Part>,
}

#[derive(Debug)]
pub enum Part {
    Say(String),
    /// Commands that run unseen.
    Setup(Commands),
    /// Commands that are shown and run, perhaps after a question about their result.
    Run(Commands, Option<Prediction>),
    Task(Task),
}

/// The statements of one section.
#[derive(Debug, Default)]
pub struct Commands {
    pub statements: Vec<Statement>,
    /// The line of the section's head, in the lesson's file.
    pub line: usize,
}

impl std::ops::Deref for Commands {
    type Target = [Statement];

    fn deref(&self) -> &[Statement] {
        &self.statements
    }
}

/// The line at fault, when a section whose head is on `line` gives this error.
pub fn line_of(error: &Error, line: usize) -> usize {
    let before =
        error.source.as_deref().zip(error.place.as_ref()).and_then(|(text, place)| text.get(..place.start));
    before.map_or(line, |before| line + 1 + before.matches('\n').count())
}

#[derive(Debug)]
pub struct Prediction {
    pub line: usize,
    pub question: String,
    /// A column, and a row from 1. `None` asks for the number of rows.
    pub cell: Option<(String, usize)>,
}

#[derive(Debug, Default)]
pub struct Task {
    pub line: usize,
    pub text: String,
    /// The rows must also be in the solution's order.
    pub ordered: bool,
    pub hints: Vec<String>,
    pub solution: Commands,
    /// The same in SQL, if the lesson shows both.
    pub sql: Commands,
    /// The columns of the solution's result that count; all of them if this is empty.
    pub columns: Vec<String>,
    /// Tempting wrong answers, and what to say to someone who gets their result.
    pub traps: Vec<(Commands, String)>,
}

/// The place in the course of the lesson with this number or name.
pub fn place_of(name: &str) -> Option<usize> {
    let by_number = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    by_number
        .filter(|place| *place < COURSE.len())
        .or_else(|| COURSE.iter().position(|(own, _)| own.eq_ignore_ascii_case(name)))
}

impl Lesson {
    pub fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let hint = match words::closest(&name, COURSE.map(|(name, _)| name)) {
                Some(near) => format!("did you mean `learn {near}`?"),
                None => format!("`learn` lists the {} lessons", COURSE.len()),
            };
            return Err(Error::new(format!("no lesson or file named `{}`", path.display())).with_hint(hint));
        }
        Self::parse(&workspace::read_script(path)?).map_err(|error| error.within(path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut lines = text.lines().zip(1..).skip_while(|(line, _)| line.trim().is_empty()).peekable();
        let Some(title) = lines.next().and_then(|(line, _)| line.strip_prefix("# ")) else {
            fail!("a lesson starts with `# ` and its title");
        };
        let (mut lesson, mut asked) = (Self { title: title.trim().into(), parts: Vec::new() }, None);
        let mut head = Some(("say", 2));
        while let Some((words, number)) = head {
            let body: Vec<_> = std::iter::from_fn(|| lines.next_if(|(line, _)| !line.starts_with("---")))
                .map(|(line, _)| line)
                .collect();
            lesson.add((words, number), &body.join("\n"), &mut asked).map_err(|error| {
                let line = line_of(&error, number);
                error.within(format!("line {line}"))
            })?;
            head = lines.next().map(|(line, number)| (line.trim_start_matches('-'), number));
        }
        if let Some(Prediction { line, .. }) = asked {
            fail!("line {line}: the last `predict` has no `run` after it");
        } else if let Some(task) = lesson.tasks().find(|task| task.solution.is_empty()) {
            fail!("line {}: the task `{}` has no `solution`", task.line, words::excerpt(&task.text));
        }
        Ok(lesson)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.parts.iter().filter_map(|part| if let Part::Task(task) = part { Some(task) } else { None })
    }

    /// `asked` holds a prediction until its `run` comes.
    fn add(&mut self, (head, line): (&str, usize), text: &str, asked: &mut Option<Prediction>) -> Result<()> {
        let body = text.trim_matches('\n');
        let words = shlex::split(head).unwrap_or_default();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let commands = |text: &str| match lang::parse(text)? {
            none if none.is_empty() => fail!("`{}` needs a command", head.trim()),
            statements => Ok(Commands { statements, line }),
        };
        let mut ask = |cell| *asked = Some(Prediction { line, question: body.into(), cell });
        match (&words[..], self.parts.last_mut()) {
            (["predict", "rows"], _) => ask(None),
            (["predict", column, row], _) if let Ok(row @ 1..) = row.parse() => {
                ask(Some(((*column).into(), row)))
            }
            (["run"], _) => self.parts.push(Part::Run(commands(text)?, asked.take())),
            _ if asked.is_some() => fail!("a `predict` must be followed by its `run`"),
            (["say"], _) => self.parts.extend((!body.trim().is_empty()).then(|| Part::Say(body.into()))),
            (["setup"], _) => self.parts.push(Part::Setup(commands(text)?)),
            (["task"] | ["task", "ordered"], _) => {
                self.parts.push(Part::Task(Task {
                    line,
                    text: body.into(),
                    ordered: words.len() == 2,
                    ..Task::default()
                }));
            }
            (["hint"], Some(Part::Task(task))) => task.hints.push(body.into()),
            (["solution", columns @ ..], Some(Part::Task(task))) => {
                (task.solution, task.columns) =
                    (commands(text)?, columns.iter().map(|name| (*name).into()).collect());
            }
            (["sql"], Some(Part::Task(task))) => task.sql = commands(text)?,
            (["trap"], Some(Part::Task(task))) => {
                let (wrong, why) = body.split_once('\n').unwrap_or((body, ""));
                task.traps.push((commands(wrong)?, why.into()));
            }
            (["hint" | "solution" | "sql" | "trap", ..], _) => fail!("`{}` must follow a `task`", words[0]),
            _ => {
                let known =
                    "say, setup, run, predict rows, predict COLUMN ROW, task, hint, solution, sql and trap";
                return Err(Error::new(format!("no section is called `{}`", head.trim()))
                    .with_hint(format!("the sections are {known}")));
            }
        }
        Ok(())
    }
}
