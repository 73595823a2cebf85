//! `learn`: a course inside the prompt. Predict a result, see it, then do a task that is marked by its result.
//!
//! Each lesson has a sandboxed workspace of its own, so it touches neither the user's tables nor any file.

mod examiner;
mod lesson;
mod marking;
mod player;
mod teacher;

use std::ops::ControlFlow;

pub use lesson::{COURSE, Lesson, Part, Task};
use player::Player;

use crate::base::error::Result;
use crate::lang::{Review, Statement};
use crate::ui::render::{Terminal, theme};
use crate::workspace::{Environment, Outcome, Workspace};

/// Where the learner sits: the prompt, or a test.
pub trait Console {
    /// Reads a line, completing from `workspace`. `None` ends the course.
    fn read(&mut self, prompt: &str, workspace: &Workspace) -> Result<Option<String>>;

    /// Runs a statement and shows what it gave. `None` if it failed, with the error shown.
    fn run(&mut self, statement: &Statement, workspace: &mut Workspace) -> Result<Option<Outcome>>;

    fn write(&mut self, text: &str) -> Result<()>;

    fn terminal(&self) -> Terminal;
}

/// Plays the lesson with this number, name or path, and then, for a built-in one, those after it.
pub fn run(name: Option<&str>, environment: &Environment, console: &mut dyn Console) -> Result<()> {
    let sandbox = Environment { sandbox: true, ..environment.clone() };
    let mut next = match name.map(|name| (name, lesson::place_of(name))) {
        Some((_, Some(place))) => Some(place),
        Some((path, None)) => {
            let (lesson, beside) = open_checked(path, environment)?;
            return Player::new(beside, console).play(&lesson.title, &lesson).map(drop);
        }
        None => {
            let mut player = Player::new(sandbox.clone(), console);
            player.contents()?;
            player.choose(0)?
        }
    };
    while let Some(place) = next {
        let (lesson, mut player) = (Lesson::parse(COURSE[place].1)?, Player::new(sandbox.clone(), console));
        let heading = format!("Lesson {} of {}: {}", place + 1, COURSE.len(), lesson.title);
        next = match player.play(&heading, &lesson)? {
            ControlFlow::Break(()) => {
                player.say(&format!("`learn {}` comes back to this lesson.", place + 1)).map(|()| None)?
            }
            ControlFlow::Continue(()) if place + 1 < COURSE.len() => player.choose(place + 1)?,
            ControlFlow::Continue(()) => player
                .say("That is the whole course. `load PATH` opens a file of your own.")
                .map(|()| None)?,
        };
    }
    Ok(())
}

/// `learn check` or `learn mark`.
pub fn review(review: &Review, environment: &Environment) -> Result<Outcome> {
    match review {
        Review::Check(name) => {
            open(name, environment).map(|(lesson, beside)| teacher::check(name, &lesson, &beside))
        }
        Review::Mark(name, scripts) => {
            let (lesson, beside) = open_checked(name, environment)?;
            teacher::mark(&lesson, &beside, scripts, &environment.folder).map(Outcome::Report)
        }
    }
}

/// The lesson with this number, name or path, and the sandbox that it runs in.
fn open(name: &str, environment: &Environment) -> Result<(Lesson, Environment)> {
    let sandbox = Environment { sandbox: true, ..environment.clone() };
    if let Some(place) = lesson::place_of(name) {
        return Ok((Lesson::parse(COURSE[place].1)?, sandbox));
    }
    let path = environment.folder.join(name);
    Ok((Lesson::read(&path)?, Environment { folder: path.parent().unwrap_or(&path).into(), ..sandbox }))
}

/// As [`open`], but a fault anywhere in the lesson is an error.
fn open_checked(name: &str, environment: &Environment) -> Result<(Lesson, Environment)> {
    let (lesson, beside) = open(name, environment)?;
    match teacher::faults(&lesson, &beside).into_iter().next() {
        Some((line, error)) => Err(error.within(format!("{name}: line {line}"))),
        None => Ok((lesson, beside)),
    }
}

impl Player<'_> {
    fn contents(&mut self) -> Result<()> {
        self.lead("", "Sixteen short lessons, one for each trap in window queries", theme::FOCUS)?;
        let line = |(place, (_, text)): (usize, &(&str, &str))| {
            Ok(format!("  {:>2}  {}", place + 1, Lesson::parse(text)?.title))
        };
        self.say(&COURSE.iter().enumerate().map(line).collect::<Result<Vec<_>>>()?.join("\n"))
    }

    /// The lesson to take next.
    fn choose(&mut self, default: usize) -> Result<Option<usize>> {
        loop {
            self.say(&format!(
                "Press Enter for lesson {}, type another lesson's number, or `quit`.",
                default + 1
            ))?;
            let Some(line) = self.read("lesson> ")? else { return Ok(None) };
            match lesson::place_of(line.trim_start_matches("learn").trim()) {
                None if !line.is_empty() => self.contents()?,
                place => return Ok(place.or(Some(default))),
            }
        }
    }
}
