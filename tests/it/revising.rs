//! An edited chain is the chain typed afresh; and the list of steps on the full screen.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use windrow::lang;
use windrow::ui::explorer::Effect;
use windrow::workspace::Workspace;

use crate::desk::{Desk, answer, csv};
use crate::exploring::Screen;

pub const OTHER: &str = "values (k, rate) ('a', 2), ('b', 3), ('b', 5) as rates";
pub const SOURCES: &[&str] = &[
    "values (t, k, v) (1, 'a', 10), (2, 'b', null), (4, 'a', 7), (4, 'c', 1), (9, 'b', 3) as main",
    "values (t, k, v) (3, 'b', 1.5), (1, 'b', 2.5) as main",
];
pub const STEPS: &[&str] = &[
    "filter v > 2",
    "reverse",
    "sort v desc",
    "head 3",
    "cumsum v by k order t as c",
    "rolling avg v 2 as v",
    "let v = v * 2",
    "let d = c - v",
    "rename v as w",
    "drop k",
    "distinct k",
    "agg sum(v) as v, min(t) as t by k",
    "window t 3",
    "window t 5 by k agg sum(v) as v",
    "join rates on k",
    "append table rates",
    "insert t = 5, v = 4",
    "update v = 0 where t = 4",
    "delete where k = 'a'",
    "unpivot t, v",
];

/// The table that `commands` leave, or `None` if one fails.
fn table(workspace: &mut Workspace, commands: &str) -> Option<String> {
    workspace.run_text(commands).and_then(|outcome| csv(&outcome)).ok()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_edited_chain_equals_the_chain_typed_afresh(
        typed in prop::collection::vec(select(STEPS), 1..8),
        edits in prop::collection::vec((0..4, any::<Index>(), select(STEPS)), 1..4),
    ) {
        let desk = Desk::new();
        let workspace = &mut desk.workspace();
        answer(workspace, &format!("{OTHER}; {}", SOURCES[0]));
        typed.iter().for_each(|step| _ = table(workspace, step));
        for (kind, place, step) in edits {
            let (mut steps, before) = (workspace.written_steps(), answer(workspace, "show"));
            let at = 1 + place.index(steps.len());
            let edit = match kind {
                0 if at < steps.len() => {
                    steps[at] = step.into();
                    format!("edit {} {step}", at + 1)
                }
                1 if at < steps.len() => {
                    steps.remove(at);
                    format!("edit drop {}", at + 1)
                }
                2 => {
                    steps[0] = SOURCES[1].into();
                    format!("edit 1 {}", SOURCES[1])
                }
                _ => {
                    steps.insert(at, step.into());
                    format!("edit before {} {step}", at + 1)
                }
            };
            let afresh = &mut desk.workspace();
            let wanted = table(afresh, &format!("{OTHER}; {}", steps.join("; ")));
            prop_assert_eq!(table(workspace, &edit), wanted.clone(), "{} to give {:?}", edit, steps);
            if let Some(wanted) = wanted {
                prop_assert_eq!(workspace.written_steps(), afresh.written_steps());
                let script = answer(workspace, "steps");
                prop_assert_eq!(&answer(&mut desk.workspace(), &script), &wanted, "{}", script);
                prop_assert_eq!(answer(workspace, "undo"), before);
                answer(workspace, "redo");
            } else {
                prop_assert_eq!(answer(workspace, "show"), before);
            }
        }
    }
}

#[test]
fn an_edit_leaves_the_steps_before_it_as_they_are() {
    let workspace = &mut Desk::new().workspace();
    answer(workspace, "values (v) (1), (2); cumsum v as c; head 1; let d = c");
    let before = workspace.plan().unwrap().lineage();
    answer(workspace, "edit 3 head 2");
    let after = workspace.plan().unwrap().lineage();
    let shared = before.iter().zip(&after).map(|(old, new)| std::sync::Arc::ptr_eq(old, new));
    assert_eq!(Vec::from_iter(shared), [true, true, false, false]);
}

#[test]
fn completion_offers_parameters_and_the_columns_that_a_step_sees() {
    let workspace = &mut Desk::new().workspace();
    answer(workspace, "set size = 3; values (old) (1); rename old as other");
    let offers = |line| lang::complete(line, workspace).candidates;
    assert_eq!(offers("edit 2 sort o"), ["old"]);
    assert_eq!(offers("edit before 3 sort o"), ["other"]);
    assert_eq!(offers("edit 2 cumm"), ["cummax", "cummin"]);
    assert_eq!(offers("head $s"), ["$size"]);
    assert_eq!(lang::hint("edit 2 head ").as_deref(), Some("[N]"));
}

#[test]
fn only_many_typed_steps_that_no_file_has_are_unsaved() {
    let desk = Desk::new();
    let workspace = &mut desk.workspace();
    answer(workspace, &format!("values (v) (1) as t{}", "; reverse".repeat(9)));
    workspace.attend();
    answer(workspace, "head 9; head 8; head 7; head 6");
    assert_eq!(workspace.unsaved_steps(), []);
    answer(workspace, "head 5");
    assert_eq!(workspace.unsaved_steps(), [("t".into(), 5)]);
    answer(workspace, "steps to t.windrow");
    assert_eq!(workspace.unsaved_steps(), []);
}

const CHAIN: &str = "load sample sales; drop time; filter amount > 60; \
    rolling avg amount 3 by region order date as mean; let gap = amount - mean; sort region; cumsum amount as total";

#[test]
fn the_list_of_steps_shows_each_ones_rows_and_previews_an_edit() {
    let mut screen = Screen::after(CHAIN).sized(80, 24);
    assert_snapshot!("list_of_steps", screen.press("Ekkkk").styled());
    assert_snapshot!("edit_previewed", screen.press("\n\x7f\x7f110").text());
    screen.press("\n").shows("after step 3");
    assert_eq!(screen.steps()[1], "filter amount > 110");
    screen.press("jx").shows("replaying step 5").press("\x1b");
    screen.press("ahead 2\n").shows("after step 5");
    assert_eq!(screen.steps()[3], "head 2");
    screen.press("uq").shows("total");
    assert_eq!(screen.steps().len(), 6);
}

#[test]
fn the_knobs_turn_the_window_behind_the_cursor() {
    let mut screen = Screen::after(CHAIN).sized(100, 16);
    screen.press("h+").shows("rolling avg amount 4").press("\n");
    assert_eq!(screen.steps()[2], "rolling avg amount 4 by region order date as mean");
    assert_eq!(screen.steps().len(), 6);
    screen.press("$+").shows("`cumsum` has no size to turn");
}

#[test]
fn the_last_screen_asks_before_it_drops_many_steps() {
    let mut screen = Screen::after(CHAIN);
    screen.explorer.asks_before_leaving = true;
    assert!(!screen.press("q").explorer.take_effects().contains(&Effect::Leave));
    assert_eq!(
        screen.shows("6 steps of sales are not saved").press("y").explorer.take_effects(),
        [Effect::Leave]
    );
}
