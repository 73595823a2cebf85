//! Takes the terminal over, and gives it back.
//!
//! However the full screen ends (a quit, an error, a panic on any thread, Ctrl-Z or a signal), the
//! terminal is restored first.

use std::io::{self, Write, stdout};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use signal_hook::consts;
#[cfg(unix)]
use signal_hook::low_level::emulate_default_handler;

/// The signals that would end or stop the process with the terminal still taken over.
#[cfg(unix)]
const FATAL_SIGNALS: [i32; 4] = [consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT, consts::SIGTSTP];
#[cfg(not(unix))]
const FATAL_SIGNALS: [i32; 1] = [consts::SIGTERM];

/// Signal handlers and the panic hook belong to the process and cannot be taken back, so they are
/// set once, and do what they always did while the full screen is closed.
struct Signals {
    closed: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

/// Whether SIGINT ends the process at once. The prompt and the full screen answer it themselves.
pub static INTERRUPT_ENDS: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let ends = Arc::new(AtomicBool::new(true));
    _ = signal_hook::flag::register_conditional_default(consts::SIGINT, ends.clone());
    ends
});

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { closed: Arc::new(AtomicBool::new(true)), signal: Arc::default() };
    for signal in FATAL_SIGNALS {
        // Registering fails only for signals that cannot be caught, and these can.
        _ = signal_hook::flag::register_conditional_default(signal, signals.closed.clone());
        _ = signal_hook::flag::register_usize(signal, signals.signal.clone(), signal as usize);
    }
    _ = signal_hook::flag::register_usize(consts::SIGINT, signals.signal.clone(), consts::SIGINT as usize);
    #[cfg(unix)]
    let _ = restore_on_abort(signals.closed.clone());
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
    signals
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

pub fn take_over() -> io::Result<()> {
    SIGNALS.signal.store(0, SeqCst);
    SIGNALS.closed.store(false, SeqCst);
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
pub fn restore() {
    if !SIGNALS.closed.load(SeqCst) {
        _ = leave(&mut stdout());
        _ = disable_raw_mode();
        SIGNALS.closed.store(true, SeqCst);
    }
}

pub fn is_restored() -> bool {
    SIGNALS.closed.load(SeqCst)
}

/// The last signal that came while the terminal was taken over.
pub fn signal() -> Option<i32> {
    Some(SIGNALS.signal.load(SeqCst) as i32).filter(|signal| *signal != 0)
}
