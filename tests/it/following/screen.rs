//! The full screen on a table that is being followed.

use std::time::Duration;

use insta::assert_snapshot;
use windrow::Workspace;
use windrow::workspace::Environment;

use super::{append, await_rows};
use crate::desk::{Desk, answer, refusal};
use crate::exploring::Screen;

struct Live {
    desk: Desk,
    screen: Screen,
    rows: usize,
}

fn lines(rows: &[(u32, &str, u32)]) -> String {
    let line = |(second, path, ms): &(u32, &str, u32)| {
        format!(
            "ts=2024-03-01T10:{:02}:{:02} level=info msg=served path={path} ms={ms}\n",
            second / 60,
            second % 60
        )
    };
    rows.iter().map(line).collect()
}

impl Live {
    fn start(commands: &str) -> Self {
        let desk = Desk::new();
        desk.write("app.log", "");
        let mut workspace = desk.workspace();
        workspace.run_text("follow app.log").unwrap();
        append(&desk, "app.log", lines(&[(1, "/a", 10), (20, "/b", 30), (65, "/a", 20)]));
        await_rows(&desk, &workspace, 3);
        workspace.run_text(commands).unwrap();
        Self { desk, screen: Screen::of(workspace).sized(90, 14), rows: 3 }
    }

    fn add_text(&mut self, text: &str) -> &mut Screen {
        append(&self.desk, "app.log", text);
        self.rows += text.lines().count();
        await_rows(&self.desk, &self.screen.workspace, self.rows);
        // A refresh rests before the next.
        while self.screen.explorer.is_behind() {
            std::thread::sleep(Duration::from_millis(10));
            self.screen.lines();
            self.screen.explorer.settle(&mut self.screen.workspace);
        }
        &mut self.screen
    }

    fn add(&mut self, rows: &[(u32, &str, u32)]) -> &mut Screen {
        self.add_text(&lines(rows))
    }
}

/// The rate depends on how fast the test runs.
fn steady(text: &str) -> String {
    let steady = regex::Regex::new(r"[\d.,]+ rows/s · last row \d+s").unwrap();
    steady.replace(text, "0.0 rows/s · last row 0s").into()
}

#[test]
fn open_windows_are_dim_and_come_last() {
    let mut live = Live::start("window 1m by path agg count(), max(ms)");
    assert_snapshot!("open_windows", steady(&live.add(&[(70, "/b", 5), (80, "/a", 50)]).text()));
    let screen = live.add(&[(130, "/b", 7), (30, "/a", 99)]).shows("1 late");
    assert_snapshot!("late_row", steady(&screen.text()));
    let is_dim = |line: &ratatui::text::Line| {
        line.spans
            .iter()
            .any(|span| span.content.contains("/b") && span.style == ratatui::style::Style::new().dim())
    };
    assert_eq!(
        live.add(&[(131, "/a", 1), (132, "/c", 1)]).lines().iter().filter(|line| is_dim(line)).count(),
        1
    );
}

#[test]
fn moving_up_pins_the_view_and_ctrl_c_keeps_the_table() {
    let mut live = Live::start("cumsum ms");
    live.add(&[(70, "/b", 5)]).shows("4/4").shows("● following").press("k");
    assert_snapshot!("pinned", steady(&live.add(&[(71, "/c", 1), (72, "/c", 2)]).text()));
    let versions = live.screen.workspace.moments().len();
    live.screen.press("G").shows("6/6").shows("68").press("\x03").shows("stopped following");
    assert!(live.screen.workspace.live().is_none() && live.screen.explorer.take_effects().is_empty());
    assert_eq!(live.screen.workspace.moments().len(), versions + 1);
    assert_eq!(answer(&mut live.screen.workspace, "undo; agg count(), sum(ms)"), "count,sum_ms\n6,68\n");
}

#[test]
fn pictures_and_explanations_stay_live() {
    let mut live = Live::start("window 1m agg sum(ms)");
    live.screen.press("t");
    assert_snapshot!("timeline", steady(&live.add(&[(100, "/a", 1), (140, "/a", 2)]).text()));
    live.screen.press("q$\n").shows("row 3 of sum_ms");
    live.add(&[(141, "/b", 40)]).shows("42 = 2 + 40").press("q:plot sum_ms\n");
    live.add(&[(200, "/b", 900)]).shows("800").press("qu:freq path\n");
    live.add(&[(201, "/new", 1)]).shows("/new");
}

#[test]
fn steps_that_are_added_or_changed_stay_live() {
    let mut live = Live::start("filter ms > 15");
    live.screen.press(":agg sum(ms) by path\n");
    live.add(&[(70, "/b", 4000), (71, "/b", 1)]).shows("4030").press(":edit 2 filter ms < 15\n");
    live.add(&[(72, "/a", 3)]).shows("13").press("u");
    live.add(&[(73, "/b", 100)]).shows("4130");
}

#[test]
fn control_characters_never_reach_the_screen() {
    let mut live = Live::start("select message");
    let text = live.add_text("ts=2024-03-01T10:02:00 msg=\"a\x1b]0;title\x07b\x1b[2Jc\u{9b}d\x08\"\n").text();
    assert!(text.chars().all(|c| c == '\n' || !c.is_control()), "{text:?}");
}

#[test]
fn totals_stay_right_when_the_oldest_rows_go() {
    for (follow, memory) in [("follow t.csv keep 1h", 1 << 30), ("follow t.csv", 8 << 20)] {
        let desk = Desk::new();
        let mut workspace = Workspace::new(Environment { memory, ..desk.environment() });
        desk.write("t.csv", "time,n\n2024-03-01 00:00:00,1\n");
        workspace
            .run_text(&format!("{follow}; cumsum n; window 1h agg count() as rows, max(cumsum_n) as so_far"))
            .unwrap();
        for hour in 1..=12 {
            append(&desk, "t.csv", format!("2024-03-01 {hour:02}:00:00,1\n").repeat(20_000));
            await_rows(&desk, &workspace, 1 + hour * 20_000);
        }
        let view = workspace.live_view(&workspace.job()).unwrap().1;
        assert!(view.dropped > 100_000 && view.remarks()[0].contains("oldest dropped"), "{}", view.dropped);
        assert!(refusal(&mut workspace, "explain 1 rows").contains("no longer kept"));
        assert_eq!(answer(&mut workspace, "agg sum(rows) as a, max(so_far) as b"), "a,b\n240001,240001\n");
    }
}
