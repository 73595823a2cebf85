//! The full screen on a table that is being followed.

use std::collections::BTreeSet;
use std::time::Duration;

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use windrow::Outcome;

use super::{append, await_rows};
use crate::desk::{Desk, answer};
use crate::exploring::{Screen, any_move};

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
    let screen = live.add(&[(130, "/b", 7), (30, "/a", 99)]).shows("1 late but counted");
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
fn a_query_is_live() {
    let mut live = Live::start("filter ms > 15");
    live.screen
        .press(":select path, sum(ms) * 100 / (select sum(ms) from app) as share from app group by 1\n");
    live.add(&[(70, "/c", 150), (71, "/d", 1)])
        .shows("result")
        .shows("● following")
        .shows("75")
        .press(":table app\n");
    live.add(&[(72, "/e", 16)]).shows("4/4");
}

#[test]
fn undo_after_following_shows_the_step_before() {
    let mut live = Live::start("filter ms > 15");
    live.add(&[(70, "/b", 40)])
        .shows("3/3")
        .press("\x03")
        .shows("stopped following")
        .press("uG")
        .shows("4/4");
}

#[test]
fn an_explanation_stays_with_its_group() {
    let mut live = Live::start("select sum(ms) as total, path from app group by path");
    live.screen.press("G0\n").shows("30 = sum(30)");
    live.add(&[(70, "/b", 5)]).shows("35 = 30 + 5");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_keys_leave_the_answer_of_the_steps_for_all_the_rows(
        start in prop::sample::select(vec!["cumsum ms by path", "window 1m by path agg count(), p95(ms)", "window 30s", "select path, max(ms) from app group by 1"]),
        moves in prop::collection::vec(any_move(&[":sort ms\n", ":freq path\n", ":plot ms\n", ":agg count() by path\n", ":table app\n", ":select * from app where ms > (select avg(ms) from app)\n"]), 30..60),
    ) {
        let (mut live, mut running) = (Live::start(start), None);
        for (index, step) in moves.iter().enumerate() {
            if index % 8 == 0 && live.screen.workspace.live().is_some() {
                let second = 70 + 4 * index as u32 - 45 * u32::from(index % 24 == 16);
                append(&live.desk, "app.log", lines(&[(second, ["/a", "/b", "/\x07"][index % 3], index as u32)]));
                live.rows += 1;
                await_rows(&live.desk, &live.screen.workspace, live.rows);
            }
            live.screen.make(step, &mut running);
        }
        let workspace = &mut live.screen.workspace;
        let Ok(Outcome::Steps(steps)) = workspace.run_text("steps") else { panic!("no steps") };
        let sorted = |text: String| BTreeSet::from_iter(text.lines().map(String::from));
        let (script, is_live) = (steps.script(), workspace.current_live().is_some());
        if is_live {
            prop_assert_eq!(sorted(answer(workspace, "show")), sorted(answer(&mut live.desk.workspace(), &script)), "{}", script);
        }
    }
}
