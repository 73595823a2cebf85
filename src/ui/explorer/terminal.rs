//! The real terminal: the event loop, the working thread, and giving the terminal back.
//!
//! However the full screen ends (a quit, an error, a panic on any thread, Ctrl-Z or a signal), the
//! terminal is restored first.

use std::io::{self, Stdout, Write, stdout};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use signal_hook::consts;
use signal_hook::low_level::emulate_default_handler;

use super::state::{Effect, Explorer, Message};
use super::tasks::{Answer, Task};
use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::ui::render::{Paint, Terminal};
use crate::workspace::{Line, Workspace, guarded};

/// An answer this quick is drawn with the key that asked for it, so that marks do not flicker.
const AT_ONCE: Duration = Duration::from_millis(6);
/// Work that has taken this long is shown, and then redrawn this often.
const NOTICEABLE: Duration = Duration::from_millis(120);

/// The signals that would end or stop the process with the terminal still taken over.
#[cfg(unix)]
const SIGNALS: [i32; 4] = [consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT, consts::SIGTSTP];
#[cfg(not(unix))]
const SIGNALS: [i32; 1] = [consts::SIGTERM];

/// Signal handlers and the panic hook belong to the process and cannot be taken back, so they are
/// set once, and do what they always did while the full screen is closed.
struct Watch {
    closed: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

/// Whether SIGINT ends the process at once. The prompt and the full screen answer it themselves.
pub static INTERRUPT_ENDS: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let ends = Arc::new(AtomicBool::new(true));
    _ = signal_hook::flag::register_conditional_default(consts::SIGINT, ends.clone());
    ends
});

static WATCH: LazyLock<Watch> = LazyLock::new(|| {
    let watch = Watch { closed: Arc::new(AtomicBool::new(true)), signal: Arc::default() };
    for signal in SIGNALS {
        // Registering fails only for signals that cannot be caught, and these can.
        _ = signal_hook::flag::register_conditional_default(signal, watch.closed.clone());
        _ = signal_hook::flag::register_usize(signal, watch.signal.clone(), signal as usize);
    }
    _ = signal_hook::flag::register_usize(consts::SIGINT, watch.signal.clone(), consts::SIGINT as usize);
    #[cfg(unix)]
    let _ = restore_on_abort(watch.closed.clone());
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
    watch
});

/// A failed allocation aborts without a panic, and its message goes with the alternate screen.
#[cfg(unix)]
fn restore_on_abort(closed: Arc<AtomicBool>) -> io::Result<()> {
    use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
    let tty = std::fs::OpenOptions::new().read(true).write(true).open("/dev/tty")?;
    let (modes, mut last_words) = (nix::libc::termios::from(tcgetattr(&tty)?), Vec::new());
    leave(&mut last_words)?;
    last_words.extend(b"error: windrow had to stop, most likely for lack of memory\n");
    let handler = move || {
        if !closed.load(SeqCst) {
            _ = tcsetattr(&tty, SetArg::TCSANOW, &modes.into());
            _ = (&tty).write_all(&last_words);
        }
        _ = emulate_default_handler(consts::SIGABRT);
    };
    // SAFETY: the handler takes no lock and allocates nothing, and its system calls are safe in a signal.
    unsafe { signal_hook::low_level::register(consts::SIGABRT, handler) }.map(drop)
}

fn leave(out: &mut impl Write) -> io::Result<()> {
    execute!(out, DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, cursor::Show)
}

fn take_over() -> io::Result<()> {
    WATCH.signal.store(0, SeqCst);
    WATCH.closed.store(false, SeqCst);
    enable_raw_mode()?;
    #[cfg(unix)]
    read_without_waiting()?;
    execute!(stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)
}

/// After bytes that make no event crossterm reads again, which would wait for the next key.
/// Leaving raw mode undoes this.
#[cfg(unix)]
fn read_without_waiting() -> io::Result<()> {
    use nix::sys::termios::{SetArg, SpecialCharacterIndices, tcgetattr, tcsetattr};
    use std::{io::IsTerminal, os::fd::AsFd};
    let keyboard = match io::stdin().is_terminal() {
        true => io::stdin().as_fd().try_clone_to_owned()?,
        false => std::fs::File::open("/dev/tty")?.into(),
    };
    let mut modes = tcgetattr(&keyboard)?;
    modes.control_chars[SpecialCharacterIndices::VMIN as usize] = 0;
    Ok(tcsetattr(&keyboard, SetArg::TCSANOW, &modes)?)
}

/// Errors are passed over: the terminal may be gone, and there is no better place to report that.
fn restore() {
    if !WATCH.closed.load(SeqCst) {
        _ = leave(&mut stdout());
        _ = disable_raw_mode();
        WATCH.closed.store(true, SeqCst);
    }
}

/// Opens the full screen on the current table, and returns when the user leaves it.
pub fn run(workspace: &mut Workspace) -> Result<()> {
    show(workspace, None, false)
}

/// As [`run`], with no prompt to go back to. It may start on a glimpse of what some lines are yet to load.
pub fn run_after(workspace: &mut Workspace, pending: Option<(Workspace, Vec<Line>)>) -> Result<()> {
    show(workspace, pending, true)
}

fn show(workspace: &mut Workspace, pending: Option<(Workspace, Vec<Line>)>, is_last: bool) -> Result<()> {
    workspace.attend();
    let terminal = Terminal::detect(&stdout());
    if terminal.paint == Paint::Plain {
        return Err(Error::new("the full screen needs a terminal").with_hint("`show` prints the table"));
    }
    let mut explorer = match pending {
        Some((glimpse, lines)) => Explorer::loading(&glimpse, lines)?,
        None => Explorer::new(workspace)?,
    };
    explorer.asks_before_leaving = is_last;
    std::thread::scope(|scope| {
        let ((tasks, to_do), (answering, answers)) = (mpsc::channel::<Task>(), mpsc::channel());
        // Statements get as much stack here as on the main thread.
        let worker = std::thread::Builder::new().stack_size(8 << 20);
        worker.spawn_scoped(scope, move || {
            to_do.iter().try_for_each(|task| answering.send(task.run(workspace)).ok())
        })?;
        let interrupt_ends = INTERRUPT_ENDS.swap(false, SeqCst);
        let result =
            Session::open(terminal.paint, tasks, answers).and_then(|mut session| session.run(&mut explorer));
        restore();
        INTERRUPT_ENDS.store(interrupt_ends, SeqCst);
        // Where there is a prompt to go back to, SIGINT costs no table.
        if interrupt_ends && WATCH.signal.load(SeqCst) == consts::SIGINT as usize {
            emulate_default_handler(consts::SIGINT)?;
        }
        explorer.running.iter().for_each(|running| running.job.cancel());
        result?;
        explorer.failure.map_or(Ok(()), Err)
    })
}

/// The screen must outlive a task that has taken all the memory. Gives whether there was enough for `work`.
fn spared(explorer: &mut Explorer, work: impl FnOnce(&mut Explorer) -> io::Result<()>) -> io::Result<bool> {
    match memory::with_headroom(|| guarded(|| Ok(work(explorer)))) {
        Ok(result) => result.map(|()| true),
        Err(error) if error.is_out_of_memory() => {
            explorer.messages = vec![Message::Error(error)];
            Ok(false)
        }
        Err(error) => Err(io::Error::other(error)),
    }
}

struct Session {
    screen: ratatui::Terminal<CrosstermBackend<io::BufWriter<Stdout>>>,
    paint: Paint,
    tasks: Sender<Task>,
    answers: Receiver<Result<Answer>>,
    /// When the running task began.
    started: Instant,
}

impl Session {
    fn open(paint: Paint, tasks: Sender<Task>, answers: Receiver<Result<Answer>>) -> io::Result<Self> {
        take_over()?;
        let screen =
            ratatui::Terminal::new(CrosstermBackend::new(io::BufWriter::with_capacity(1 << 16, stdout())))?;
        Ok(Self { screen, paint, tasks, answers, started: Instant::now() })
    }

    fn run(&mut self, explorer: &mut Explorer) -> io::Result<()> {
        let (mut stale, mut drawn) = (true, Instant::now());
        loop {
            stale |= self.exchange(explorer)? | explorer.tick();
            // The workspace survives a statement's panic, but the hook has given the terminal back.
            if WATCH.closed.load(SeqCst) {
                self.come_back()?;
            }
            // The signal for a resize is missed until crossterm has first been polled.
            stale |= self.screen.size()? != self.screen.get_frame().area().as_size();
            if stale || (explorer.running.is_some() && drawn.elapsed() > NOTICEABLE) {
                explorer
                    .running
                    .iter_mut()
                    .for_each(|running| running.is_slow = self.started.elapsed() > NOTICEABLE);
                let was_drawn = spared(explorer, |explorer| self.draw(explorer))?;
                (stale, drawn) = (!was_drawn, Instant::now());
            }
            let idle = if explorer.is_live() { super::live::GLANCE } else { NOTICEABLE };
            // crossterm sleeps for whole milliseconds, and spins through what is left of the last.
            let idle = idle + Duration::from_micros(100);
            let mut patience = if explorer.running.is_some() { AT_ONCE / 3 } else { idle };
            // Keys that came together are drawn once. A wait of zero would read nothing.
            while event::poll(patience)? {
                let event = event::read()?;
                spared(explorer, |explorer| {
                    explorer.handle(&event);
                    Ok(())
                })?;
                (stale, patience) = (
                    stale || !event.as_mouse_event().is_some_and(|mouse| mouse.kind.is_moved()),
                    Duration::from_micros(100),
                );
                if !explorer.effects.is_empty()
                    || !explorer.queue.is_empty()
                    || (stale && drawn.elapsed() > NOTICEABLE)
                {
                    break;
                }
            }
            for effect in explorer.take_effects() {
                match effect {
                    Effect::Leave => return Ok(()),
                    Effect::Copy(text) => execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?,
                    Effect::Redraw => {
                        self.repaint()?;
                        stale = true;
                    }
                    Effect::Suspend => {
                        restore();
                        // The whole job stops, as it would if the terminal had seen the key.
                        #[cfg(unix)]
                        nix::sys::signal::killpg(nix::unistd::Pid::from_raw(0), nix::sys::signal::SIGTSTP)?;
                        self.come_back()?;
                    }
                }
            }
            if let signal @ 1.. = WATCH.signal.load(SeqCst) {
                if signal == consts::SIGINT as usize {
                    return Ok(());
                }
                restore();
                emulate_default_handler(signal as i32)?;
                self.come_back()?;
                stale = true;
            }
        }
    }

    /// Starts tasks and takes the answers that come at once. Gives whether any came.
    fn exchange(&mut self, explorer: &mut Explorer) -> io::Result<bool> {
        let (mut answered, deadline) = (false, Instant::now() + AT_ONCE);
        let stopped = || io::Error::other("the full screen's working thread has stopped");
        loop {
            let mut patience = Duration::ZERO;
            if let Some(task) = explorer.next_task() {
                self.tasks.send(task).map_err(|_| stopped())?;
                (self.started, patience) =
                    (Instant::now(), deadline.saturating_duration_since(Instant::now()));
            }
            match self.answers.recv_timeout(patience) {
                Ok(answer) => {
                    _ = spared(explorer, |explorer| {
                        explorer.finish(answer);
                        Ok(())
                    })?
                }
                Err(RecvTimeoutError::Timeout) => return Ok(answered),
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            }
            answered = true;
        }
    }

    fn draw(&mut self, explorer: &mut Explorer) -> io::Result<()> {
        self.screen.draw(|frame| {
            let area = frame.area();
            let scene = explorer.scene((area.width, area.height), self.paint);
            frame.render_widget(&scene, area);
            scene.cursor(area).into_iter().for_each(|position| frame.set_cursor_position(position));
        })?;
        Ok(())
    }

    fn come_back(&mut self) -> io::Result<()> {
        take_over()?;
        self.repaint()
    }

    /// Forgets what is on the screen, so that the next frame is drawn whole.
    fn repaint(&mut self) -> io::Result<()> {
        let area = self.screen.size()?.into();
        self.screen.resize(area)
    }
}
