//! The command line: works out from the flags and the streams what to run, and gives the exit status.

mod arguments;
mod following;
mod machine;

use std::ffi::OsString;
use std::io::{BufWriter, Read};
use std::path::Path;

use arguments::{Arguments, Output};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
pub use machine::Input;

use crate::base::error::{Error, Result};
use crate::io::Source;
use crate::lang::{self, Statement};
use crate::ui::batch::{Batch, Sink, Stop};
use crate::ui::render::{Paint, Terminal};
use crate::ui::{explorer, repl};
use crate::workspace::{self, Environment, Line, Workspace};

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const UNMET: u8 = 3;

/// The three standard streams.
pub struct Console<'a> {
    pub input: Input,
    pub out: Sink<'a>,
    pub err: Sink<'a>,
}

/// Runs windrow on the process's own arguments and streams.
pub fn main() -> u8 {
    // A panic is reported as an error. Its place in the source is for those who ask.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let (mut out, mut err) = (BufWriter::with_capacity(1 << 16, std::io::stdout()), std::io::stderr());
    let out = Sink { terminal: Terminal::detect(out.get_ref()), writer: &mut out };
    let err = Sink { terminal: Terminal::detect(&err), writer: &mut err };
    run(std::env::args_os(), machine::environment(), Console { input: machine::input(), out, err })
}

/// Runs windrow as if it had been started with `words`, the program's name first, and gives its exit status.
pub fn run(
    words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    mut environment: Environment,
    console: Console,
) -> u8 {
    let Console { input, out, err } = console;
    let (arguments, matches) = match read_flags(words) {
        Ok(read) => read,
        Err(message) => {
            let (sink, status) = if message.use_stderr() { (err, USAGE) } else { (out, 0) };
            let text = message.render();
            let text =
                if sink.terminal.paint == Paint::Plain { text.to_string() } else { text.ansi().to_string() };
            let _ = sink.writer.write_all(text.as_bytes()).and_then(|()| sink.writer.flush());
            return status;
        }
    };
    environment.zone = arguments.zone.clone().unwrap_or(environment.zone);
    let default_output = if out.terminal.size.is_some() { Output::Grid } else { Output::Csv };
    let mut batch = Batch {
        workspace: Workspace::new(environment),
        out,
        err,
        format: arguments.format.unwrap_or(default_output).format(),
        timing: arguments.timing,
        quiet: arguments.quiet,
        piped_data: false,
        last_table: None,
    };
    arguments.parameters.iter().for_each(|parameter| batch.workspace.pin(parameter.clone()));
    let ended = workspace::guarded(|| Ok(session(&arguments, &matches, input, &mut batch)));
    match ended.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(()) | Err(Stop::Quit | Stop::Unread | Stop::Learn(_)) => 0,
        Err(Stop::Unmet) => UNMET,
        Err(Stop::Failed(error)) => {
            batch.report(&error);
            FAILED
        }
    }
}

fn read_flags(
    words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
) -> Result<(Arguments, ArgMatches), clap::Error> {
    let matches = Arguments::command().try_get_matches_from(words)?;
    let arguments = Arguments::from_arg_matches(&matches)?;
    if arguments.files.iter().chain(&arguments.scripts).filter(|path| is_dash(path)).count() > 1 {
        let kind = clap::error::ErrorKind::ArgumentConflict;
        return Err(Arguments::command().error(kind, "standard input (`-`) can be read only once"));
    }
    Ok((arguments, matches))
}

fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

fn session(arguments: &Arguments, matches: &ArgMatches, input: Input, batch: &mut Batch) -> Result<(), Stop> {
    if let Some(text) = documentation(arguments).map_err(Error::from)? {
        batch.out.writer.write_all(&text).map_err(Error::from)?;
        return Ok(batch.out.writer.flush().map_err(Error::from)?);
    }
    let has_commands = !arguments.commands.is_empty() || !arguments.scripts.is_empty();
    let spare_pipe =
        input == Input::Piped && !arguments.files.iter().chain(&arguments.scripts).any(|path| is_dash(path));
    let on_screen = batch.out.terminal.size.is_some();
    // Somebody is waiting to see a pipe that may never end.
    let shows_pipe = input == Input::Piped
        && on_screen
        && arguments.format.is_none()
        && arguments.scripts.iter().all(|path| !is_dash(path))
        && arguments.files.first().is_none_or(|first| is_dash(first))
        && (arguments.view || !has_commands);
    let is_data = |lines: Vec<u8>| {
        !spare_pipe
            || has_commands
            || !workspace::script_text(&lines).is_ok_and(|text| lang::parse(&text).is_ok())
    };
    let follows = arguments.follow
        || shows_pipe && crate::io::lingering_lines().map_err(Error::from)?.is_some_and(is_data);
    let pipe_is_script = spare_pipe && !has_commands && !follows;
    if arguments.view && !on_screen {
        return Err(Error::new("`--view` needs a terminal").into());
    }
    // Everything is parsed first, so that a typo costs no load.
    let statements = match pipe_is_script {
        true => {
            piped_script().map_err(suggest_dash)?.into_iter().map(|statement| (statement, false)).collect()
        }
        false => given_statements(arguments, matches, &batch.workspace.environment().folder)?,
    };
    if let Some(folder) = &arguments.workspace {
        batch.workspace.open_folder(folder, &batch.workspace.job())?;
    }
    let source =
        |path: &std::path::PathBuf| if is_dash(path) { Source::Stdin } else { Source::Path(path.clone()) };
    let files = Vec::from_iter(arguments.files.iter().map(source));
    let lines = Vec::from_iter(
        statements.into_iter().map(|(statement, scripted)| Line::Statement { statement, scripted }),
    );
    let mut script = match follows {
        true => following::script(arguments, &files, lines, spare_pipe)?,
        false => [Line::opening(&files), lines].concat(),
    };
    batch.piped_data = spare_pipe && has_commands && arguments.files.is_empty() && !follows;
    let follow = following::place(&script);
    if let Some(place) = follow {
        let statements = following::statements(&script[place..]);
        if !on_screen
            || !arguments.view
                && (arguments.format.is_some() || statements.iter().any(|own| own.verb() == "check"))
        {
            script.truncate(place);
            batch.run(script, false)?;
            return batch.stream(&statements[0], &statements[1..], input != Input::Closed);
        }
    }
    let opens_view = arguments.view || follow.is_some();
    let opens_prompt = on_screen && !has_commands && !pipe_is_script && follow.is_none();
    run_and_open(script, opens_view, opens_prompt, batch)
}

/// Runs the script, and then opens the full screen or the prompt, or else prints the table that it left.
fn run_and_open(
    mut script: Vec<Line>,
    opens_view: bool,
    opens_prompt: bool,
    batch: &mut Batch,
) -> Result<(), Stop> {
    let is_seen = opens_prompt || opens_view;
    // Large files show their first rows while the rest is loaded.
    let glimpse = batch.workspace.glimpse(if is_seen { &script } else { &[] });
    let mut pending = glimpse.map(|glimpse| (glimpse, std::mem::take(&mut script)));
    let lesson = match batch.run(script, !is_seen) {
        Ok(()) | Err(Stop::Quit) => None,
        Err(Stop::Learn(lesson)) => Some(lesson),
        Err(stop) => return Err(stop),
    };
    let mut prompt = lesson.is_some() || opens_prompt;
    if opens_view {
        explorer::run_after(&mut batch.workspace, pending.take())?;
        // The prompt is where hand edits can still be saved.
        prompt = !batch.workspace.unsaved_edits().is_empty();
    } else if !prompt {
        batch.finish()?;
    }
    if prompt {
        let settings =
            repl::Settings { format: batch.format, timing: batch.timing, quiet: batch.quiet, lesson };
        repl::run(&mut batch.workspace, pending, settings)?;
    }
    if batch.workspace.live().is_some() {
        // A workspace folder gets the last rows.
        let job = batch.workspace.job();
        batch.workspace.stop_following(&job)?;
        batch.notes(&job);
    }
    Ok(())
}

/// The completion script or the man page, if one was asked for.
fn documentation(arguments: &Arguments) -> std::io::Result<Option<Vec<u8>>> {
    let mut text = Vec::new();
    match arguments.completions {
        Some(shell) => clap_complete::generate(shell, &mut Arguments::command(), "windrow", &mut text),
        None if arguments.man => clap_mangen::Man::new(Arguments::command()).render(&mut text)?,
        None => return Ok(None),
    }
    Ok(Some(text))
}

/// The statements of each `-c` and `-f`, in the order given, and whether each comes from a script file.
fn given_statements(
    arguments: &Arguments,
    matches: &ArgMatches,
    folder: &Path,
) -> Result<Vec<(Statement, bool)>> {
    let places = |flag| matches.indices_of(flag).into_iter().flatten();
    let script = |path: &Path| match is_dash(path) {
        true => piped_script(),
        false => lang::parse(&workspace::read_script(&folder.join(path))?)
            .map_err(|error| error.within(path.display())),
    };
    let commands = places("commands")
        .zip(&arguments.commands)
        .map(|(place, text)| Ok((place, lang::parse(text)?, false)));
    let scripts =
        places("scripts").zip(&arguments.scripts).map(|(place, path)| Ok((place, script(path)?, true)));
    let mut parts = commands.chain(scripts).collect::<Result<Vec<_>>>()?;
    parts.sort_by_key(|(place, ..)| *place);
    Ok(parts
        .into_iter()
        .flat_map(|(_, statements, scripted)| statements.into_iter().map(move |one| (one, scripted)))
        .collect())
}

fn piped_script() -> Result<Vec<Statement>> {
    let mut bytes = Vec::new();
    crate::io::stdin().read_to_end(&mut bytes)?;
    lang::parse(&workspace::script_text(&bytes)?)
}

fn suggest_dash(error: Error) -> Error {
    let own = error.hint.as_ref().map(|hint| format!("{hint} ")).unwrap_or_default();
    error.with_hint(format!("{own}(piped input is read as commands; if it is data, run `windrow -`)"))
}
