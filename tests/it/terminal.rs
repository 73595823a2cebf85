//! The real program on a pseudo-terminal: the prompt, the full screen, and the way between them.
#![cfg(unix)]

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tempfile::TempDir;
use windrow::workspace::{Environment, Workspace};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A shell script in which `$W` is windrow. At its end it says whether the terminal's modes changed.
struct Session {
    home: TempDir,
    terminal: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    shell: Box<dyn Child + Send + Sync>,
}

impl Session {
    fn start(script: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let pair = native_pty_system().openpty(PtySize { rows: 30, cols: 90, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new("/bin/sh");
        let modes =
            "same() { [ \"$(stty -g)\" = \"$before\" ] && echo modes kept; }; before=$(stty -g); set -m";
        command.args(["-c", &format!("{modes}; {script}; echo status $?; same; read end")]);
        command.cwd(home.path());
        command.env("W", env!("CARGO_BIN_EXE_windrow"));
        command.env("HOME", home.path());
        command.env("TERM", "xterm-256color");
        ["XDG_STATE_HOME", "NO_COLOR"].into_iter().for_each(|name| command.env_remove(name));
        let shell = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut bytes) {
                _ = sender.send(bytes[..length].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { home, terminal: pair.master, keyboard, output, screen: vt100::Parser::new(30, 90, 0), shell }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let began = Instant::now();
        while !holds(self.screen.screen()) {
            match self.output.recv_timeout(PATIENCE) {
                Ok(bytes) if began.elapsed() < 2 * PATIENCE => self.screen.process(&bytes),
                _ => panic!("waited for {what} on\n{}", self.screen.screen().contents()),
            }
        }
        self
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    /// Waits until the cursor stands just after `text`.
    #[track_caller]
    fn prompts(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| {
            let (row, column) = screen.cursor_position();
            screen.contents_between(row, 0, row, column).trim_end().ends_with(text)
        })
    }

    #[track_caller]
    fn is_restored(&mut self) -> &mut Self {
        let screen = self.sees("modes kept").screen.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        self
    }

    /// Signals the job that has the terminal.
    fn signal(&mut self, signal: nix::sys::signal::Signal) -> &mut Self {
        let job = nix::unistd::Pid::from_raw(self.terminal.process_group_leader().unwrap());
        nix::sys::signal::killpg(job, signal).unwrap();
        self
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        _ = self.shell.kill();
        _ = self.shell.wait();
    }
}

const VIEW: &str = "$W -c 'load sample sales; cumsum amount' --view";

#[test]
fn the_prompt_completes_runs_and_points_at_mistakes() {
    let mut session = Session::start("$W");
    session.sees("load sample NAME").prompts("windrow>").press("load sample sales\r").prompts("sales[1]>");
    session.press("cumsum am\t").prompts("cumsum amount").press(" by region\r").sees("added cumsum_amount");
    session.prompts("sales[2]>").press("lag amuont\r").sees("^^^^^^ did you mean `amount`?");
    session.prompts("sales[2]>").press("select region,\ramount\r").sees("16 rows · 2 columns");
    session.prompts("sales[3]>").press("\x04").sees("status 0").is_restored();
}

#[test]
fn a_step_is_put_on_the_line_and_many_steps_are_not_dropped_unasked() {
    let mut session = Session::start("$W");
    session.prompts("windrow>").press("load sample sales; head 9; reverse; reverse; reverse; reverse\r");
    session.prompts("sales[6]>").press("steps\r").sees("2  head 9").prompts("sales[6]>");
    session.press("edit 2\r").prompts("edit 2 head 9").press("\x7f3\r").sees("3 rows").prompts("sales[7]>");
    session.press("quit\r").sees("5 steps of sales are not saved").press("y\r").sees("status 0");
}

#[test]
fn lines_typed_ahead_all_run() {
    let mut session = Session::start("$W");
    session.prompts("windrow>").press("load sample sales\rhead 3\rhead 2\r").prompts("sales[3]>");
}

#[test]
fn history_is_private_and_outlasts_the_run() {
    let mut session = Session::start("$W; echo again; $W");
    session.prompts("windrow>").press("load sample scores\r").prompts("scores[1]>").press("\x04");
    session.sees("again").prompts("windrow>").press("\x12scor").sees("': load sample scores");
    let history = session.home.path().join(".local/state/windrow/history");
    assert_eq!(history.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn slow_work_shows_progress_and_ctrl_c_keeps_the_table() {
    let mut session = Session::start("$W");
    session.prompts("windrow>").press("load sample sales; window time 1h apply 'sleep 600' on amount as a\r");
    session.sees("Ctrl-C stops it").press("\x03").sees("cancelled").prompts("sales[1]>");
    session.press("head 2\r").sees("2 rows");
}

#[test]
fn quitting_with_edits_and_replacing_a_file_ask_first() {
    let mut session = Session::start("echo old > t.csv; $W");
    session.prompts("windrow>").press("values (n) (1) as t; insert n = 2\r").prompts("t[2]>");
    session.press("\x04").prompts("quit anyway? [y/N]").press("\r").prompts("t[2]>");
    session.press("save t.csv\r").prompts("[y/N]").press("n\r").sees("nothing was written").prompts("t[2]>");
    assert_eq!(std::fs::read_to_string(session.home.path().join("t.csv")).unwrap(), "old\n");
    session
        .press("save t.csv\r")
        .prompts("[y/N]")
        .press("y\r")
        .prompts("t[2]>")
        .press("quit\r")
        .sees("status 0");
    assert_eq!(std::fs::read_to_string(session.home.path().join("t.csv")).unwrap(), "n\n1\n2\n");
}

#[test]
fn piped_data_goes_from_the_prompt_to_the_full_screen_and_back() {
    let mut session = Session::start("printf 'n\\n10\\n20\\n30\\n' | $W -");
    session.prompts("stdin[1]>").press("cumsum n\r").prompts("stdin[2]>").press("view\r").sees("? keys");
    assert!(session.screen.screen().alternate_screen());
    session
        .press("G")
        .sees("60 = 10 + 20 + 30")
        .press(":head 2")
        .sees("preview")
        .press("\r")
        .sees("stdin[3]");
    session.press("q").prompts("stdin[3]>").sees("added cumsum_n").press("view\r").sees("? keys");
    session.press("q").prompts("stdin[3]>").press("\x04").sees("status 0").is_restored();
}

#[test]
fn the_full_screen_follows_a_resize() {
    let mut session = Session::start(VIEW);
    session.sees("? keys");
    for (rows, cols) in [(1, 1), (8, 40)] {
        session.terminal.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }
    session.until("the keys on line 8", |screen| {
        screen.rows(0, 40).nth(7).is_some_and(|line| line.contains("? keys"))
    });
    session.press("q").sees("status 0").is_restored();
}

#[test]
fn a_signal_gives_the_terminal_back() {
    Session::start(VIEW).sees("? keys").signal(nix::sys::signal::SIGTERM).sees("status 143").is_restored();
}

#[test]
fn an_interrupt_gives_the_terminal_back_and_keeps_a_prompt() {
    use nix::sys::signal::SIGINT;
    // A shell whose job dies of SIGINT stops too, unless it has a trap.
    let mut session = Session::start(&format!("trap : INT; {VIEW}"));
    session.sees("? keys").signal(SIGINT).sees("status 130").is_restored();
    let mut session = Session::start("$W");
    session.prompts("windrow>").press("load sample sales; view\r").sees("? keys").signal(SIGINT);
    session.prompts("sales[1]>").press("head 2\r").prompts("sales[2]>").press("\x04").is_restored();
}

#[test]
fn an_unknown_escape_sequence_blocks_nothing() {
    let mut session = Session::start(VIEW);
    session.sees("? keys").press("j").sees("2/16").press("\x1b[E");
    session.terminal.resize(PtySize { rows: 8, cols: 40, ..PtySize::default() }).unwrap();
    session.until("the keys on line 8", |screen| {
        screen.rows(0, 40).nth(7).is_some_and(|line| line.contains("? keys"))
    });
    session.signal(nix::sys::signal::SIGTERM).sees("status 143").is_restored();
}

#[test]
fn a_dumb_terminal_has_a_prompt_for_piped_data() {
    let mut session = Session::start("printf 'n\\n10\\n20\\n' | TERM=dumb $W -");
    session.prompts("stdin[1]>").press("agg sum(n) * 37 as n\r").sees("1110").prompts("stdin[2]>");
    session.press("\x04").sees("status 0");
}

#[cfg(target_os = "linux")]
#[test]
fn work_that_memory_refuses_keeps_unsaved_edits() {
    use crate::memory::{CAP, MILLION, lets};
    let mut session = Session::start(&format!("$W -c '{MILLION}; save n.arrow'; {CAP}; $W n.arrow"));
    session.prompts("n[1]>").press("update n = 4242 where n = 0\r").prompts("n[2]>");
    let too_much = lets(30).replace("; let", ",");
    session
        .press("view\r")
        .sees("? keys")
        .press(&format!(":\x1b[200~{too_much}\x1b[201~"))
        .sees("memory holds");
    session.press("\x03").sees("? keys").press("q").prompts("n[2]>");
    session.press(&format!("{too_much}\r")).sees("memory holds").prompts("n[2]>");
    session.press("head 2; save kept.csv\r").sees("saved 2 rows");
    assert_eq!(std::fs::read_to_string(session.home.path().join("kept.csv")).unwrap(), "n\n4242\n1\n");
}

#[test]
fn an_abort_gives_the_terminal_back() {
    let mut session = Session::start(&format!("ulimit -c 0; {VIEW}"));
    session
        .sees("? keys")
        .signal(nix::sys::signal::SIGABRT)
        .sees("had to stop")
        .sees("status 134")
        .is_restored();
}

#[test]
fn a_signal_still_ends_the_program_after_the_full_screen() {
    let mut session = Session::start("$W");
    session
        .prompts("windrow>")
        .press("load sample sales; view\r")
        .sees("? keys")
        .press("q")
        .prompts("sales[1]>");
    session.signal(nix::sys::signal::SIGTERM).sees("status 143");
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_the_job_goes_on() {
    let mut session = Session::start(&format!("{VIEW}; same; read resume; fg"));
    session.sees("? keys").press("\x1a").is_restored().press("\r").sees("? keys").press("j").sees("2/16");
    session.press("q").sees("status 0");
}

#[test]
fn a_lesson_opens_at_the_prompt_and_leaves_the_table_alone() {
    let mut session = Session::start("$W");
    session.prompts("windrow>").press("load sample prices\r").prompts("prices[1]>").press("learn 1\r");
    session.until("a question", |screen| screen.contents().contains("region") && screen.bracketed_paste());
    session.press("\x04").prompts("prices[1]>");
}

/// Run by the next test, in a process of its own: the clock panics once the full screen is open.
#[test]
#[ignore = "needs a terminal"]
fn full_screen_with_a_broken_clock() {
    let clock = std::sync::Arc::new(|| match crossterm::terminal::is_raw_mode_enabled() {
        Ok(true) => panic!("the clock broke"),
        _ => 0,
    });
    let mut workspace = Workspace::new(Environment { clock, ..Environment::default() });
    workspace.run_text("load sample sales").unwrap();
    windrow::ui::explorer::run(&mut workspace).unwrap();
}

#[test]
fn a_panic_is_reported_on_the_ordinary_screen_and_loses_nothing() {
    let tests = std::env::current_exe().unwrap();
    let mut session =
        Session::start(&format!("RUST_BACKTRACE=0 '{}' --ignored --nocapture broken_clock", tests.display()));
    session.sees("? keys").press("s");
    session.until("the error", |screen| screen.alternate_screen() && screen.contents().contains("error:"));
    session.press("j").sees("2/16").press("q").sees("status 0").sees("the clock broke").is_restored();
}

#[test]
fn a_pasted_where_comes_before_its_select() {
    let paste = "\x1b[200~select sum(n) over () * 101 as total\r\rwhere n < 9\x1b[201~\r";
    let mut session = Session::start("$W");
    session.prompts("windrow>").press("values (n) (3), (4), (20) as t\r").prompts("t[1]>");
    session.press(paste).sees("707");
    let mut session = Session::start("$W -c 'values (n) (3), (4), (20)' --view");
    session.sees("? keys").press(":").press(paste).sees("707");
}

#[test]
fn a_local_zone_without_a_name_keeps_its_clock_changes() {
    let folder = tempfile::tempdir().unwrap();
    let run = |zone: &str, workspace: &str, commands: &str| {
        let mut windrow = std::process::Command::new(env!("CARGO_BIN_EXE_windrow"));
        windrow.current_dir(folder.path()).env("TZ", zone).args(["-w", workspace, "-c", commands]);
        // An empty folder stands for a system that lacks the zones.
        let ran = windrow.env("TZDIR", folder.path()).output().unwrap();
        String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap()
    };
    let zones = [
        ("CET-1CEST,M3.5.0,M10.5.0/3", "+01:00", "+02:00"),
        ("AAA3BBB,M4.2.2,M9.1.4", "-03:00", "-02:00"),
        ("US/Eastern", "-05:00", "-04:00"),
    ];
    for (number, (zone, winter, summer)) in zones.into_iter().enumerate() {
        let make = "values (t) ('2024-01-15 12:00'), ('2024-07-15 12:00'); let t = least(t, now())";
        let wanted = format!("t\n2024-01-15 12:00:00{winter}\n2024-07-15 12:00:00{summer}\n");
        for shown in [run(zone, &number.to_string(), make), run("UTC", &number.to_string(), "show")] {
            assert!(shown.starts_with(&wanted), "{zone}: {shown}");
        }
    }
}

const LOG_LINE: &str = "2024-03-01 10:00:01 INFO";

#[test]
fn a_followed_file_is_live_on_the_screen_and_behind_the_prompt() {
    let mut session = Session::start(&format!("echo {LOG_LINE} first > a.log; $W"));
    let path = session.home.path().join("a.log");
    let add = |text: &str| {
        writeln!(std::fs::File::options().append(true).open(&path).unwrap(), "{LOG_LINE} {text}").unwrap()
    };
    session.prompts("windrow>").press("follow a.log; grep not skipped\r").sees("● following");
    ["skipped", "second \x1b]0;title\x07"].into_iter().for_each(add);
    session.sees("2/2").press("k").sees("pinned");
    add("third");
    session.sees("1 new row").press("G").sees("3/3").press("q").prompts("live>").sees("third");
    add("fourth");
    session.press("view\r").sees("4/4").press("\x03").sees("stopped following").press("q").prompts("]>");
    session.press("\x04").sees("status 0").is_restored();
}

#[test]
fn a_pipe_that_stays_open_is_shown_at_once() {
    for flags in ["", "-", "--follow -"] {
        let mut session = Session::start(&format!(
            "(echo {LOG_LINE} first; until [ -e more ]; do sleep 0.05; done; echo {LOG_LINE} second) | $W {flags}"
        ));
        session.sees("first").sees("● following");
        std::fs::write(session.home.path().join("more"), "").unwrap();
        session.sees("second").sees("ended").press("q").sees("status 0").is_restored();
    }
}

#[test]
fn ctrl_c_in_a_batch_run_writes_the_open_window() {
    let lines = format!("printf '%s\\n' '{LOG_LINE} a' '2024-03-01 10:05:00 INFO b' > a.log");
    let mut session =
        Session::start(&format!("{lines}; $W --follow a.log --format csv -c 'window 1m agg count()'"));
    session.sees("10:01:00,1").press("\x03").sees("10:06:00,1").sees("status 0");
}

#[cfg(target_os = "linux")]
#[test]
fn every_key_on_a_live_screen_is_safe_under_a_memory_cap() {
    // More than a quarter of the limit, from a pipe that then stays open for as long as the terminal does.
    let lines = format!("(seq -f '{LOG_LINE} %0900.0f' 60000; while [ -t 2 ]; do sleep 0.1; done)");
    let steps = "let n = length(message); cumsum n";
    let mut session =
        Session::start(&format!("{}; {lines} | $W --follow - -c '{steps}'", crate::memory::CAP));
    session.sees("oldest dropped");
    for key in windrow::ui::explorer::key_names().filter(|key| key.len() == 1 && *key != "q").chain(["\r"]) {
        // Ctrl-U empties any line that the key has opened, and Backspace closes that.
        session.press(key).press("\x15\x7f");
    }
    session.press("\x1b[27u\x1b[27u\x1b[27u:values (n) (41); let n = n * 1001\r").sees("41041");
    session.signal(nix::sys::signal::Signal::SIGTERM).is_restored();
}
