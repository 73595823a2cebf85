//! The full screen on a real terminal: the loop that reads keys and draws, and the thread that runs the tasks.

use std::io::{self, Stdout, stdout};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crossterm::clipboard::CopyToClipboard;
use crossterm::{event, execute};
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::SIGINT;
use signal_hook::low_level::emulate_default_handler;

use super::state::{Effect, Explorer, Message};
use super::tasks::{Answer, Task};
use super::terminal::{self, INTERRUPT_ENDS, restore, take_over};
use crate::base::error::{Error, Result};
use crate::base::job::statement_thread;
use crate::base::memory;
use crate::ui::render::{Paint, Terminal};
use crate::workspace::{Line, Workspace, guarded};

/// An answer this quick is drawn with the key that asked for it, so that marks do not flicker.
const AT_ONCE: Duration = Duration::from_millis(6);
/// Work that has taken this long is shown, and then redrawn this often.
const NOTICEABLE: Duration = Duration::from_millis(120);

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
    let paint = Terminal::detect(&stdout()).paint;
    if paint == Paint::Plain {
        return Err(Error::new("the full screen needs a terminal").with_hint("`show` prints the table"));
    }
    let mut explorer = match pending {
        Some((glimpse, lines)) => Explorer::loading(&glimpse, lines)?,
        None => Explorer::new(workspace)?,
    };
    explorer.asks_before_leaving = is_last;
    std::thread::scope(|scope| {
        let ((tasks, to_do), (answering, answers)) = (mpsc::channel::<Task>(), mpsc::channel());
        statement_thread().spawn_scoped(scope, move || {
            to_do.iter().try_for_each(|task| answering.send(task.run(workspace)).ok())
        })?;
        let interrupt_ends = INTERRUPT_ENDS.swap(false, SeqCst);
        let result = EventLoop::open(paint, tasks, answers).and_then(|mut events| events.run(&mut explorer));
        restore();
        INTERRUPT_ENDS.store(interrupt_ends, SeqCst);
        // Where there is a prompt to go back to, SIGINT costs no table.
        if interrupt_ends && terminal::signal() == Some(SIGINT) {
            emulate_default_handler(SIGINT)?;
        }
        explorer.running.iter().for_each(|running| running.job.cancel());
        result?;
        explorer.failure.map_or(Ok(()), Err)
    })
}

/// The screen must outlive a task that has taken all the memory. Gives whether there was enough for `work`.
fn with_headroom(
    explorer: &mut Explorer,
    work: impl FnOnce(&mut Explorer) -> io::Result<()>,
) -> io::Result<bool> {
    match memory::with_headroom(|| guarded(|| Ok(work(explorer)))) {
        Ok(result) => result.map(|()| true),
        Err(error) if error.is_out_of_memory() => {
            explorer.messages = vec![Message::Error(error)];
            Ok(false)
        }
        Err(error) => Err(io::Error::other(error)),
    }
}

struct EventLoop {
    screen: ratatui::Terminal<CrosstermBackend<io::BufWriter<Stdout>>>,
    paint: Paint,
    tasks: Sender<Task>,
    answers: Receiver<Result<Answer>>,
    /// When the running task began.
    started: Instant,
}

impl EventLoop {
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
            if terminal::is_restored() {
                self.come_back()?;
            }
            // The signal for a resize is missed until crossterm has first been polled.
            stale |= self.screen.size()? != self.screen.get_frame().area().as_size();
            if stale || (explorer.running.is_some() && drawn.elapsed() > NOTICEABLE) {
                if let Some(running) = &mut explorer.running {
                    running.is_slow = self.started.elapsed() > NOTICEABLE;
                }
                stale = !with_headroom(explorer, |explorer| self.draw(explorer))?;
                drawn = Instant::now();
            }
            let idle = if explorer.is_live() { super::live::POLL } else { NOTICEABLE };
            // crossterm sleeps for whole milliseconds, and spins through what is left of the last.
            let idle = idle + Duration::from_micros(100);
            let mut patience = if explorer.running.is_some() { AT_ONCE / 3 } else { idle };
            // Keys that came together are drawn once. A wait of zero would read nothing.
            while event::poll(patience)? {
                let event = event::read()?;
                with_headroom(explorer, |explorer| {
                    explorer.handle(&event);
                    Ok(())
                })?;
                stale |= !event.as_mouse_event().is_some_and(|mouse| mouse.kind.is_moved());
                patience = Duration::from_micros(100);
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
            if let Some(signal) = terminal::signal() {
                if signal == SIGINT {
                    return Ok(());
                }
                restore();
                emulate_default_handler(signal)?;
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
                self.started = Instant::now();
                patience = deadline.saturating_duration_since(self.started);
            }
            match self.answers.recv_timeout(patience) {
                Ok(answer) => {
                    _ = with_headroom(explorer, |explorer| {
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
