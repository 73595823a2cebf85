//! One session at the prompt: reads lines, runs them on a workspace and prints what they give.
//!
//! A failure is printed and ends its line, never the session. Ctrl-C cancels the running statement.

use std::io::{BufWriter, Write, stderr, stdout};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ratatui::style::Style;
use rustyline::Editor;
use rustyline::config::{Behavior, ColorMode, CompletionType, Config};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;

use super::assistant::Assistant;
use super::loading::{Ended, Loading};
use super::{Settings, history};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::job::Job;
use crate::base::words;
use crate::lang::{self, Statement};
use crate::ui::learn::Console;
use crate::ui::render::{self, Paint, Terminal, progress, text, theme};
use crate::workspace::{Line, Outcome, Purpose, Workspace, guarded};

const LINES_KEPT: usize = 5000;

/// How a line ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow {
    On,
    Quit,
    Learn(Option<String>),
}

pub struct Session {
    editor: Editor<Assistant, FileHistory>,
    /// `None` once the history has proved impossible to keep.
    history: Option<PathBuf>,
    interrupted: Arc<AtomicBool>,
    settings: Settings,
    loading: Option<Loading>,
    /// What the next line starts out as.
    recalled: String,
}

fn editor_error(cause: ReadlineError) -> Error {
    Error::new(format!("cannot read from the terminal: {cause}"))
}

impl Session {
    pub fn open(settings: Settings) -> Result<Self> {
        // On a dumb terminal the editor reads standard input, which may have been the data.
        #[cfg(unix)]
        if !std::io::IsTerminal::is_terminal(&std::io::stdin())
            && let Ok(keyboard) = std::fs::File::options().read(true).write(true).open("/dev/tty")
        {
            nix::unistd::dup2_stdin(keyboard).map_err(std::io::Error::from)?;
        }
        let plain = Terminal::detect(&stdout()).paint == Paint::Plain;
        let config = Config::builder()
            // Standard input may have been the data.
            .behavior(Behavior::PreferTerm)
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .color_mode(if plain { ColorMode::Disabled } else { ColorMode::Forced })
            .max_history_size(LINES_KEPT);
        let mut editor =
            config.and_then(|config| Editor::with_config(config.build())).map_err(editor_error)?;
        let interrupted = Arc::<AtomicBool>::default();
        signal_hook::flag::register(signal_hook::consts::SIGINT, interrupted.clone())?;
        crate::ui::explorer::INTERRUPT_ENDS.store(false, Relaxed);
        let history = history::path().ok();
        // There is none on the first run.
        history.iter().for_each(|path| _ = editor.load_history(path));
        Ok(Self { editor, history, interrupted, settings, loading: None, recalled: String::new() })
    }

    /// A line typed after `prompt`, with completion from `workspace`. `None` at Ctrl-D.
    pub fn read_line(&mut self, prompt: &str, workspace: &Workspace) -> Result<Option<String>> {
        let terminal = Terminal::detect(&stdout());
        let assistant = Assistant {
            scope: workspace.snapshot(),
            terminal,
            prompt_width: text::width(prompt),
            is_continued: false.into(),
        };
        self.editor.set_helper(Some(assistant));
        let line = self.line(prompt, theme::FOCUS)?;
        if let Some(line) = line.as_ref().filter(|line| !line.trim().is_empty()) {
            self.editor.add_history_entry(line.trim_end()).map_err(editor_error)?;
            if let Some(Err(cause)) = self.history.as_ref().map(|path| self.editor.append_history(path)) {
                self.history = None;
                self.note(&format!("typed lines will not be kept for next time: {cause}"));
            }
        }
        Ok(line)
    }

    /// Whether the user said yes; `None` at Ctrl-D.
    pub fn confirm(&mut self, question: &str) -> Result<Option<bool>> {
        self.editor.set_helper(None);
        let answer = self.line(&format!("{} [y/N] ", text::visible(question)), theme::NOTE)?;
        Ok(answer.map(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
    }

    /// Ctrl-C gives an empty line.
    fn line(&mut self, prompt: &str, style: Style) -> Result<Option<String>> {
        let prompt = (prompt, Terminal::detect(&stdout()).styled(prompt, style));
        match self.editor.readline_with_initial(&prompt, (&std::mem::take(&mut self.recalled), "")) {
            Ok(line) => Ok(Some(line)),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Io(cause)) if cause.kind() == std::io::ErrorKind::InvalidData => {
                self.report(&Error::new("what was typed is not UTF-8"));
                Ok(Some(String::new()))
            }
            Err(cause) => Err(editor_error(cause)),
        }
    }

    /// Runs a line. Of the tables that its statements leave, only the last is printed.
    pub fn execute(&mut self, line: &str, workspace: &mut Workspace) -> Flow {
        self.interrupted.store(false, Relaxed);
        let flow = lang::parse(line).and_then(|statements| {
            // An empty line asks how a load is getting on, and any other but `quit` waits for it.
            let waits = statements.first().is_some_and(|first| first.verb() != "quit");
            if waits || self.loading.as_mut().is_some_and(Loading::has_ended) {
                self.await_loading(workspace, statements.is_empty())?;
            }
            let lines = Vec::from_iter(
                statements
                    .iter()
                    .map(|statement| Line::Statement { statement: statement.clone(), scripted: false }),
            );
            if let Some(glimpse) = workspace.glimpse(&lines) {
                return self.load_behind(workspace, glimpse, lines).map(|()| Flow::On);
            }
            for (index, statement) in statements.iter().enumerate() {
                match self.statement(statement, index + 1 == statements.len(), workspace)?.1 {
                    Flow::On => {}
                    flow => return Ok(flow),
                }
            }
            // The steps that come after `follow` on its line are to be seen live too.
            if let [before @ .., last] = &statements[..]
                && (last.is_step() || last.is_sql())
                && before.iter().any(|own| own.verb() == "follow")
                && workspace.current_live().is_some()
            {
                return self.present(Outcome::Following, None, workspace, &self.job(workspace));
            }
            Ok(Flow::On)
        });
        flow.unwrap_or_else(|error| {
            self.report(&error);
            if error.kind == ErrorKind::ClosedPipe { Flow::Quit } else { Flow::On }
        })
    }

    /// Starts loading, and shows the first rows unless it ends at once.
    pub fn load_behind(
        &mut self,
        workspace: &mut Workspace,
        glimpse: Workspace,
        lines: Vec<Line>,
    ) -> Result<()> {
        let job = self.job(workspace);
        if self.loading.insert(Loading::start(workspace, glimpse, lines, job)?).has_ended() {
            return self.await_loading(workspace, true);
        }
        if let Some(current) = workspace.current() {
            render::first_rows(
                &current.table,
                &Terminal::detect(&stdout()),
                &mut stdout(),
                &workspace.job(),
            )?;
        }
        Ok(())
    }

    /// Takes the workspace back from a load that was going on, if one was. With `shows` its table is printed.
    fn await_loading(&mut self, workspace: &mut Workspace, shows: bool) -> Result<()> {
        let Some(loading) = self.loading.take() else { return Ok(()) };
        let job = loading.job.clone();
        let Ended { workspace: loaded, outcome, elapsed } =
            progress::watched(&job, "loading", || loading.wait())?;
        *workspace = loaded;
        match &outcome {
            Ok(outcome) if shows => self.print(outcome, Some(elapsed), &job)?,
            Ok(Outcome::Table(current)) => {
                let rows = words::count(current.table.rows(), "row");
                self.say(&format!("loaded {rows} into `{}`", current.name), theme::FAINT);
            }
            _ => {}
        }
        job.take_notes().iter().for_each(|note| self.note(note));
        if self.settings.timing {
            _ = writeln!(stderr(), "{}", render::timing(elapsed, "load"));
        }
        outcome.map(drop)
    }

    pub fn stop_loading(&mut self, workspace: &mut Workspace) {
        if let Some(Ok(ended)) =
            self.loading.take().inspect(|loading| loading.job.cancel()).map(Loading::wait)
        {
            *workspace = ended.workspace;
        }
    }

    fn job(&self, workspace: &Workspace) -> Job {
        workspace.job().with_cancel_flag(self.interrupted.clone())
    }

    fn statement(
        &mut self,
        statement: &Statement,
        is_last: bool,
        workspace: &mut Workspace,
    ) -> Result<(Outcome, Flow)> {
        let (job, started) = (self.job(workspace), Instant::now());
        let outcome = progress::watched(&job, statement.text(), || workspace.run(statement, &job));
        let elapsed = started.elapsed();
        let flow = outcome.and_then(|outcome| match outcome {
            Outcome::Table(ref current) if !is_last && current.purpose != Purpose::Answer => {
                Ok((outcome, Flow::On))
            }
            Outcome::Following if !is_last => Ok((outcome, Flow::On)),
            _ => guarded(|| self.present(outcome.clone(), Some(elapsed), workspace, &job))
                .map(|flow| (outcome, flow)),
        });
        job.take_notes().iter().for_each(|note| self.note(note));
        if self.settings.timing {
            _ = writeln!(stderr(), "{}", render::timing(elapsed, statement.text()));
        }
        flow
    }

    fn present(
        &mut self,
        outcome: Outcome,
        elapsed: Option<Duration>,
        workspace: &mut Workspace,
        job: &Job,
    ) -> Result<Flow> {
        match outcome {
            Outcome::Quit => return Ok(Flow::Quit),
            Outcome::Learn(lesson) => return Ok(Flow::Learn(lesson)),
            Outcome::Review(review) => {
                return self.present(
                    crate::ui::learn::review(&review, workspace.environment())?,
                    elapsed,
                    workspace,
                    job,
                );
            }
            // The editor prints its line as it is, and a stored step can hold anything.
            Outcome::Recall(command)
                if command.lines().any(|line| text::visible(line) != line.replace('\t', "⇥")) =>
            {
                self.say(&command, theme::PLAIN)
            }
            Outcome::Recall(command) => self.recalled = command,
            Outcome::View | Outcome::Following => {
                let before = workspace.plan().ok();
                crate::ui::explorer::run(workspace)?;
                // The scrollback should end in the table that the next command acts on.
                let Some(mut now) = workspace.current() else { return Ok(Flow::On) };
                let mut plan = workspace.plan()?;
                if workspace.current_live().is_some() {
                    plan = workspace.live_view(job)?.lineage.pop().unwrap_or(plan);
                    now.table = plan.table.clone();
                }
                if before.is_none_or(|before| !Arc::ptr_eq(&before, &plan)) {
                    self.print(&Outcome::Table(Box::new(now)), None, job)?;
                }
            }
            Outcome::Question(question) if self.confirm(&question.text)? == Some(true) => {
                let outcome = progress::watched(job, "writing", || workspace.confirm(&question, job))?;
                return self.present(outcome, None, workspace, job);
            }
            Outcome::Question(_) => self.say("nothing was written", theme::FAINT),
            Outcome::Script(outcomes) => {
                for outcome in outcomes {
                    match self.present(outcome, None, workspace, job)? {
                        Flow::On => {}
                        flow => return Ok(flow),
                    }
                }
            }
            Outcome::Unmet { ref message, .. } => {
                self.print(&outcome, elapsed, job)?;
                return Err(Error::new(message));
            }
            _ => self.print(&outcome, elapsed, job)?,
        }
        Ok(Flow::On)
    }

    fn print(&self, outcome: &Outcome, elapsed: Option<Duration>, job: &Job) -> Result<()> {
        let (terminal, mut out) = (Terminal::detect(&stdout()), BufWriter::new(stdout()));
        // A statement that has made its table is not undone by a late Ctrl-C, so the table is shown.
        if matches!(outcome, Outcome::Table(_)) {
            self.interrupted.store(false, Relaxed);
        }
        render::print(outcome, self.settings.format, false, elapsed, &terminal, &mut out, job)?;
        Ok(out.flush()?)
    }

    /// Prints an outcome that no statement of this session gave.
    pub fn show(&self, outcome: &Outcome, workspace: &Workspace) {
        self.print(outcome, None, &self.job(workspace)).unwrap_or_else(|error| self.report(&error));
    }

    /// Prints prose, wrapped to the terminal.
    pub fn say(&self, prose: &str, style: Style) {
        let terminal = Terminal::detect(&stdout());
        self.put(&terminal.text(&text::paragraph("".into(), prose, style, terminal.room().0)));
    }

    /// A terminal that has gone is noticed at the next read.
    pub fn put(&self, text: &str) {
        _ = stdout().write_all(text.as_bytes());
    }

    fn note(&self, note: &str) {
        if !self.settings.quiet {
            _ = stderr().write_all(render::note(note, &Terminal::detect(&stderr())).as_bytes());
        }
    }

    pub fn report(&self, error: &Error) {
        // The terminal has echoed ^C where the cursor was.
        let start = if error.kind == ErrorKind::Cancelled { "\r" } else { "" };
        _ = write!(stderr(), "{start}{}", render::error(error, &Terminal::detect(&stderr())));
    }
}

impl Console for Session {
    fn read(&mut self, prompt: &str, workspace: &Workspace) -> Result<Option<String>> {
        self.read_line(prompt, workspace)
    }

    fn run(&mut self, statement: &Statement, workspace: &mut Workspace) -> Result<Option<Outcome>> {
        self.interrupted.store(false, Relaxed);
        let ran = self.statement(statement, true, workspace).inspect_err(|error| self.report(error));
        Ok(ran.ok().map(|(outcome, _)| outcome))
    }

    fn write(&mut self, text: &str) -> Result<()> {
        Ok(stdout().write_all(text.as_bytes())?)
    }

    fn terminal(&self) -> Terminal {
        Terminal::detect(&stdout())
    }
}
