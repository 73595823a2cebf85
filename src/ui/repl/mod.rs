//! The line-by-line prompt.

mod assistant;
mod history;
mod loading;
mod session;

use session::{Flow, Session};

use crate::base::error::Result;
use crate::io::{Format, samples};
use crate::ui::learn;
use crate::ui::render::{self, text, theme};
use crate::workspace::{Line, Outcome, Workspace};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `None` is the grid.
    pub format: Option<Format>,
    pub timing: bool,
    pub quiet: bool,
    /// Start with `learn`, and this argument to it.
    pub lesson: Option<Option<String>>,
}

/// Reads and runs commands until the user quits. It may start on a glimpse of what some lines are yet to load.
pub fn run(
    workspace: &mut Workspace,
    pending: Option<(Workspace, Vec<Line>)>,
    mut settings: Settings,
) -> Result<()> {
    workspace.attend();
    let mut lesson = settings.lesson.take();
    let mut session = Session::open(settings)?;
    if let Some((glimpse, lines)) = pending {
        session.load_behind(workspace, glimpse, lines)?;
    } else if lesson.is_none() {
        greet(&mut session, workspace);
    }
    loop {
        workspace.release_following();
        let flow = match lesson.take() {
            Some(lesson) => Flow::Learn(lesson),
            None => match session.read_line(&format!("{}> ", prompt(workspace)), workspace)? {
                Some(line) => session.execute(&line, workspace),
                None => Flow::Quit,
            },
        };
        if flow == Flow::Quit {
            session.stop_loading(workspace);
        }
        match flow {
            Flow::Quit if may_quit(&mut session, workspace)? => return Ok(()),
            Flow::Learn(lesson) => learn::run(lesson.as_deref(), workspace.environment(), &mut session)
                .unwrap_or_else(|error| session.report(&error)),
            Flow::On | Flow::Quit => {}
        }
    }
}

/// Such as `sales[3]`: the current table, and the statement that made this version of it.
fn prompt(workspace: &Workspace) -> String {
    match workspace.current() {
        Some(current) => {
            let is_live = workspace.current_live().is_some_and(|live| !live.status().has_ended);
            format!(
                "{}[{}]{}",
                text::clip(&current.name, 30),
                current.number,
                if is_live { " live" } else { "" }
            )
        }
        None => "windrow".into(),
    }
}

/// Shows the table, or where to get one.
fn greet(session: &mut Session, workspace: &Workspace) {
    if let Some(current) = workspace.current() {
        return session.show(&Outcome::Table(Box::new(current)), workspace);
    }
    let terminal = render::Terminal::detect(&std::io::stdout());
    let names = samples::ALL.iter().map(|sample| sample.name).collect::<Vec<_>>().join(", ");
    let offers = [
        ("load PATH", "open a CSV, Parquet, JSON or Excel file".to_owned()),
        ("load sample NAME", format!("try one of: {names}")),
        ("learn", "short lessons on windows".to_owned()),
        ("help", "every command; Tab completes, and Ctrl-D quits".to_owned()),
    ];
    let offer = |(command, about): (&str, String)| {
        let lead = ratatui::text::Span::styled(text::padded(&format!("  {command}"), 21), theme::FOCUS);
        text::paragraph(lead, &about, theme::PLAIN, terminal.room().0)
    };
    session.say(concat!("windrow ", env!("CARGO_PKG_VERSION")), theme::STRONG);
    session.put(&terminal.text(&offers.map(offer).concat()));
}

fn may_quit(session: &mut Session, workspace: &Workspace) -> Result<bool> {
    let tables = workspace.unsaved_edits();
    let question = match render::unsaved_steps(&workspace.unsaved_steps()) {
        _ if !tables.is_empty() => format!("the edits to {} are not saved; quit anyway?", tables.join(", ")),
        Some(question) => question,
        None => return Ok(true),
    };
    // With no more input there is nobody to save them.
    Ok(session.confirm(&question)?.unwrap_or(true))
}
