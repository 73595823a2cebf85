//! The full screen, driven by keys with no terminal.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use windrow::ui::explorer::{self, Effect, Explorer, Task};
use windrow::ui::render::{self, Paint};
use windrow::workspace::{Environment, Workspace};

use crate::picture;

const MOVING: &str = "load sample sales; drop time; rolling avg amount 3 by region order date";
const WINDOWED: &str = "load sample sales; window time 5m agg sum(amount), count()";

pub struct Screen {
    pub workspace: Workspace,
    pub explorer: Explorer,
    size: (u16, u16),
    paint: Paint,
}

/// A character is that key, a line break is Enter, and other control characters are typed with Ctrl.
fn key(character: char) -> Event {
    Event::Key(match character {
        '\n' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        '↑' => KeyCode::Up.into(),
        '←' => KeyCode::Left.into(),
        '\x01'..='\x1a' => {
            KeyEvent::new(KeyCode::Char(char::from(character as u8 + 96)), KeyModifiers::CONTROL)
        }
        _ => KeyCode::Char(character).into(),
    })
}

impl Screen {
    pub fn after(commands: &str) -> Self {
        let clock = std::sync::Arc::new(|| 1_730_365_500_000_000_000);
        let mut workspace = Workspace::new(Environment { clock, sandbox: true, ..Environment::default() });
        if !commands.is_empty() {
            workspace.run_text(commands).unwrap();
        }
        Self::of(workspace)
    }

    pub fn of(workspace: Workspace) -> Self {
        let explorer = Explorer::new(&workspace).unwrap();
        let mut screen = Self { workspace, explorer, size: (80, 16), paint: Paint::Color };
        screen.explorer.settle(&mut screen.workspace);
        screen
    }

    pub fn sized(self, width: u16, height: u16) -> Self {
        Self { size: (width, height), ..self }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        for character in keys.chars() {
            self.lines();
            self.explorer.handle(&key(character));
            self.explorer.settle(&mut self.workspace);
        }
        self
    }

    pub fn lines(&mut self) -> Vec<Line<'static>> {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.explorer.scene(self.size, self.paint).render(buffer.area, &mut buffer);
        render::lines_of(&buffer)
    }

    pub fn styled(&mut self) -> String {
        picture::styled(&self.lines())
    }

    pub fn text(&mut self) -> String {
        picture::plain(&self.lines())
    }

    #[track_caller]
    pub fn shows(&mut self, expected: &str) -> &mut Self {
        let text = self.text();
        assert!(text.contains(expected), "no `{expected}` in\n{text}");
        self
    }

    pub fn steps(&self) -> Vec<String> {
        self.workspace.plan().unwrap().lineage().into_iter().skip(1).map(|node| node.text.clone()).collect()
    }
}

#[test]
fn history_tells_apart_rows_that_two_tables_numbered_alike() {
    let commands =
        "values (x) (1), (2) as kept; values (x) (7), (8), (9) as other; head 3 into kept; table kept";
    Screen::after(commands).press("[]").shows("3 rows added · 2 rows removed");
    Screen::after("load sample sales; agg count() by region").press("[]").shows("16 rows became ");
}

/// The full screen as it opens on a large file, before the load has run.
fn on_first_rows(desk: &crate::desk::Desk, last_line: &str) -> Screen {
    desk.write(
        "t.csv",
        &format!("n\n{}{last_line}", String::from_iter((1..=2000).map(|n| format!("{n}\n")))),
    );
    let workspace = Workspace::new(Environment { grain: 20, ..desk.environment() });
    let lines = windrow::workspace::Line::opening(&[windrow::io::Source::Path("t.csv".into())]);
    let explorer = Explorer::loading(&workspace.glimpse(&lines).unwrap(), lines).unwrap();
    Screen { workspace, explorer, size: (80, 16), paint: Paint::Color }
}

#[test]
fn a_large_file_shows_its_first_rows_and_keys_wait_for_what_they_need() {
    let desk = crate::desk::Desk::new();
    let mut screen = on_first_rows(&desk, "");
    "jjGk".chars().for_each(|typed| screen.explorer.handle(&key(typed)));
    screen.shows("still loading").shows("3/…");
    screen.explorer.settle(&mut screen.workspace);
    assert!(!screen.shows("1,999/2,000").text().contains("still loading"));
}

#[test]
fn the_screen_closes_if_the_rest_of_a_file_cannot_be_read() {
    let desk = crate::desk::Desk::new();
    let mut screen = on_first_rows(&desk, "\"never closed\n");
    screen.explorer.settle(&mut screen.workspace);
    assert_eq!(screen.explorer.take_effects(), [windrow::ui::explorer::Effect::Leave]);
    assert!(screen.workspace.current().is_none());
}

/// A snapshot of the screen after some commands and keys, for each name.
macro_rules! screens {
    ($($name:ident: $commands:expr, $height:expr, $keys:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_snapshot!(Screen::after($commands).sized(80, $height).press($keys).styled());
        }
    )*};
}

screens! {
    frame: MOVING, 16, "jjjjjj";
    frame_partly_off_screen: "load sample sales; cumsum amount by region order date", 12, "G";
    partition_order: MOVING, 16, "jjjjjjo";
    labelled_rows: "load sample sales; select time, region; window time 10m by region", 16, "j";
    source_pane: WINDOWED, 20, "jh";
    keys_stay_in_sight: "load sample sales; window time 1d by region agg sum(amount), avg(amount), min(amount), max(amount)", 10, "$";
    source_rows: WINDOWED, 16, "jh\n";
    knobs: MOVING, 16, "jjjjjj+";
    timeline: WINDOWED, 16, "t>";
    comparison: MOVING, 16, "c";
    plot: "load sample sales; cumsum amount by region order time", 16, "p";
    histogram: "load sample weather", 16, "$P";
    preview: "load sample sales", 12, ":cumsum amount by region";
    completion: "load sample sales", 12, ":cum\t\t";
    error: "load sample sales", 12, ":lag amuont\n";
    version: "load sample sales; update amount = 1 where amount > 140; insert amount = 5", 12, "[llljjjjj";
    changes: "load sample sales; update amount = 1 where amount > 190", 12, ":changes since statement 1\n";
    frequencies: "load sample sales", 12, "llF";
    search: "load sample sales", 12, "/sou\nn";
    whole_cell: "values (note) ('one\x1b[2J 東京, and then a line that is long enough to be wrapped at the edge of the screen')", 8, "v";
    keys: MOVING, 24, "?";
    no_table: "", 12, "";
    no_rows: "load sample sales; head 0", 12, "jlG";
}

#[test]
fn frozen_hidden_and_resized_columns() {
    assert_snapshot!(Screen::after("load sample prices").sized(44, 10).press("zlx)$h").styled());
}

#[test]
fn without_colour_the_marks_remain() {
    let mut screen = Screen::after(MOVING);
    let coloured = screen.press("jjjjjj").text();
    screen.paint = Paint::Mono;
    assert_eq!(screen.text(), coloured);
    assert!(coloured.contains('┃') && !screen.styled().contains("colour"));
}

#[test]
fn turned_knobs_are_kept_as_one_statement_or_dropped() {
    let mut screen = Screen::after(MOVING);
    screen.press("++").shows("the last 5 rows").press("\x1b").shows("the last 3 rows");
    screen.press("+++-\n").shows("sales[4]");
    assert_eq!(screen.steps(), ["drop time", "rolling avg amount 5 by region order date"]);
    screen.press("u").shows("the last 3 rows");
}

#[test]
fn keys_that_change_the_table_are_statements() {
    let mut screen = Screen::after("values (\"a b\", n) ('it''s', 2), (null, 1), ('x', 3), ('it''s', 0)");
    screen.press("lShg!").shows("1/3").press("Fg\n").shows("1/2");
    assert_eq!(
        screen.steps(),
        ["sort n desc", "filter \"a b\" != 'x' or \"a b\" is null", "filter \"a b\" = 'it''s'"]
    );
}

#[test]
fn filtering_by_a_value_keeps_its_row_whatever_its_type() {
    let table = "values (i, d, t, b, day, at) (-1, 0.10, 'null', true, date '2024-10-27', timestamp '2024-10-27 02:30:00.000000001')
        let f = 1 / 3; let tiny = f / 1e300; let inf = exp(1000); let nan = sqrt(-1); let span = day - at
        let zoned = at; zone zoned Europe/Berlin; let second = zoned + 1h";
    let mut screen = Screen::after(table);
    for column in 1..=13 {
        screen.press("f").shows("1/1");
        assert_eq!(
            screen.steps().iter().filter(|step| step.starts_with("filter")).count(),
            column,
            "{}",
            screen.text()
        );
        screen.press("l");
    }
}

#[test]
fn an_earlier_version_can_be_restored() {
    let mut screen = Screen::after("load sample sales; head 3; head 1");
    screen.press("[").shows("13 rows removed").press("s").shows("earlier version").press("\n").shows("/3");
}

#[test]
fn a_preview_changes_nothing_and_a_newer_one_cancels_it() {
    let mut screen = Screen::after("load sample sales");
    screen.press(":head ").explorer.handle(&key('1'));
    let stale = screen.explorer.next_task().unwrap();
    screen.explorer.handle(&key('2'));
    assert!(screen.explorer.next_task().is_none());
    let answer = stale.run(&mut screen.workspace);
    assert!(answer.as_ref().is_err_and(|error| error.message == "cancelled"));
    screen.explorer.finish(answer);
    screen.explorer.settle(&mut screen.workspace);
    screen.shows("1/12").press("\x1b").shows("1/16");
    assert!(screen.steps().is_empty());
}

#[test]
fn keys_are_answered_while_a_command_runs_and_escape_stops_it() {
    let mut screen = Screen::after("load sample sales");
    screen.press(":head 2").explorer.handle(&key('\n'));
    let running = screen.explorer.next_task().unwrap();
    screen.press("j").shows("2/2").press("\x1b");
    let answer = running.run(&mut screen.workspace);
    screen.explorer.finish(answer);
    screen.shows("cancelled").shows("2/16");
}

#[test]
fn leaving_waits_for_a_statement_and_stays_for_its_error() {
    for (command, effects) in [(":head 2", vec![Effect::Leave]), (":drop nothing", vec![])] {
        let mut screen = Screen::after("load sample sales");
        screen.press(command);
        "\nq".chars().for_each(|character| screen.explorer.handle(&key(character)));
        assert_eq!(screen.explorer.take_effects(), []);
        screen.explorer.settle(&mut screen.workspace);
        assert_eq!(screen.explorer.take_effects(), effects);
    }
}

#[test]
fn source_rows_lead_on_to_their_own() {
    let mut screen =
        Screen::after("load sample sales; cumsum amount as total; window time 1h agg max(total)");
    screen.press("\n$j").shows("the rows so far").press("\n").shows("max_total › row 2 of total").press("qq");
    assert_eq!(screen.explorer.take_effects(), []);
    assert_eq!(screen.press("q").explorer.take_effects(), [Effect::Leave]);
}

#[test]
fn copying_gives_the_exact_value() {
    let mut screen = Screen::after("values (n) (1); let third = n / 3");
    assert_eq!(screen.press("ly").explorer.take_effects(), [Effect::Copy("0.3333333333333333".into())]);
}

#[test]
fn the_mouse_scrolls_and_points_and_a_paste_presses_no_keys() {
    let mut screen = Screen::after("load sample prices");
    for (kind, expected) in
        [(MouseEventKind::ScrollDown, " 4/"), (MouseEventKind::Down(MouseButton::Left), " 6/")]
    {
        screen.lines();
        screen.explorer.handle(&Event::Mouse(MouseEvent {
            kind,
            column: 21,
            row: 5,
            modifiers: KeyModifiers::NONE,
        }));
        screen.shows(expected);
    }
    screen.explorer.handle(&Event::Paste("Gq".into()));
    screen.shows(" 6/").shows("\n open ").press("#100\n").shows(" 100/");
}

#[test]
fn a_comment_in_a_pasted_query_ends_with_its_line() {
    let mut screen = Screen::after("load sample sales");
    screen.press(":");
    screen.explorer.handle(&Event::Paste("select region -- where it sold\nfrom sales\nlimit 3".into()));
    screen.press("\nG").shows(" 3/3");
}

#[test]
fn the_manual_lists_the_keys() {
    let manual = explorer::manual();
    assert!(include_str!("../../docs/keys.md").contains(&manual), "docs/keys.md should hold:\n{manual}");
}

#[test]
fn the_keys_of_a_plot_are_listed_over_it() {
    let mut screen = Screen::after(MOVING);
    let plot = screen.press("p+").text();
    screen.press("?").shows("zoom in, out");
    assert_eq!(screen.press("?").text(), plot);
    assert_eq!(screen.press("?q").text(), plot);
}

/// The key that the table of keys calls `name`.
fn named_key(name: &str) -> Event {
    let code = match name {
        "Enter" => KeyCode::Enter,
        "Esc" => KeyCode::Esc,
        "Tab" => KeyCode::Tab,
        "Shift-Tab" => KeyCode::BackTab,
        "Space" => KeyCode::Char(' '),
        "↓" => KeyCode::Down,
        "→" => KeyCode::Right,
        "PgDn" => KeyCode::PageDown,
        "PgUp" => KeyCode::PageUp,
        "Home" => KeyCode::Home,
        "End" => KeyCode::End,
        "F1" => KeyCode::F(1),
        _ => {
            let control = name.strip_prefix("Ctrl-").map(|letter| char::from(letter.as_bytes()[0] - 64));
            return key(control.unwrap_or_else(|| name.parse().unwrap()));
        }
    };
    Event::Key(code.into())
}

/// Some events, the screen's size after them, and whether the task that is running then ends.
pub type Move = (Vec<Event>, (u16, u16), bool);

/// Any key that has an action, one that edits a line, the mouse, or one of `commands`.
pub fn any_move(commands: &[&str]) -> impl Strategy<Value = Move> + use<> {
    let keys =
        explorer::key_names().map(named_key).chain("\n\n\n\x1b\x1bqj\x7f東\x01\x05\x0b\x17".chars().map(key));
    let kinds = vec![
        MouseEventKind::ScrollUp,
        MouseEventKind::ScrollDown,
        MouseEventKind::ScrollRight,
        MouseEventKind::Down(MouseButton::Left),
    ];
    let mouse = |(kind, column, row)| {
        vec![Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })]
    };
    let events = prop_oneof![
        16 => prop::sample::select(Vec::from_iter(keys.map(|key| vec![key]))),
        1 => (prop::sample::select(kinds), 0..100u16, 0..30u16).prop_map(mouse),
        2 => prop::sample::select(Vec::from_iter(commands.iter().map(|command| Vec::from_iter(command.chars().map(key))))),
    ];
    (events, prop_oneof![(0..6u16, 0..6u16), (0..100u16, 0..30u16)], any::<bool>())
}

impl Screen {
    /// Makes a move, which must draw no control character and meet no fault of our own.
    #[track_caller]
    pub fn make(&mut self, (events, size, finishes): &Move, running: &mut Option<Task>) {
        self.size = *size;
        events.iter().for_each(|event| self.explorer.handle(event));
        *running = self.explorer.next_task().or(running.take());
        if let Some(task) = running.take_if(|_| *finishes) {
            let answer = task.run(&mut self.workspace);
            assert!(!answer.as_ref().is_err_and(|error| error.message.contains("internal error")));
            self.explorer.finish(answer);
        }
        let text = self.text();
        assert!(
            !text.replace('\n', "").contains(char::is_control) && !text.contains("internal error"),
            "{text}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_keys_at_any_size_draw_no_control_character(
        start in prop::sample::select(vec![
            "", MOVING, WINDOWED, "load sample sales; head 0; cumsum amount", "load sample readings; window time 10m every 5m by sensor",
            "values (\"東\x1b[2J\", n) ('\u{301}\x07', 1), ('👩‍🔬\n', null), (null, 1e300); lag n",
            "load sample sales; select region, sum(amount) from sales where amount > 100 group by 1 order by 2",
        ]),
        moves in prop::collection::vec(any_move(&[
            ":head 1\n", ":history\n", ":plot heat by region, date\n", ":plot scatter amount\n", ":help lag\n", ":load sample clicks\n", ":reverse", ":2\n",
        ]), 0..50),
    ) {
        let (mut screen, mut running) = (Screen::after(start), None);
        moves.iter().for_each(|step| screen.make(step, &mut running));
    }
}
