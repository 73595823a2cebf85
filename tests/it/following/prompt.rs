//! Statements on a table that is being followed: which tables take in the new rows, and which stand still.

use windrow::workspace::Environment;
use windrow::{Outcome, Workspace, lang};

use super::{append, await_rows};
use crate::desk::{Desk, answer, refusal};

struct Prompt {
    workspace: Workspace,
    desk: Desk,
    rows: usize,
}

impl Prompt {
    fn start(follow: &str, workspace: impl Fn(&Desk) -> Workspace) -> Self {
        let desk = Desk::new();
        desk.write("t.csv", "time,n\n2024-03-01 00:00:00,1\n");
        let mut workspace = workspace(&desk);
        workspace.run_text(follow).unwrap();
        Self { workspace, desk, rows: 1 }
    }

    /// Adds `count` rows of `n` at this hour.
    fn add(&mut self, hour: usize, n: u32, count: usize) -> &mut Self {
        append(&self.desk, "t.csv", format!("2024-03-01 {hour:02}:00:00,{n}\n").repeat(count));
        self.rows += count;
        await_rows(&self.desk, &self.workspace, self.rows);
        self
    }

    /// The rows are given with a space between them, and no header.
    #[track_caller]
    fn gives(&mut self, commands: &str, rows: &str) -> &mut Self {
        let text = answer(&mut self.workspace, commands);
        assert_eq!(Vec::from_iter(text.lines().skip(1)).join(" "), rows, "{commands}");
        self
    }

    fn explains(&mut self, command: &str) -> String {
        let Ok(Outcome::Insight(insight)) = self.workspace.run_text(command) else { panic!("{command}") };
        let windrow::insight::Insight::Explanation(found) = *insight else { panic!("{command}") };
        format!("{} | {}", found.narrative.arithmetic, found.narrative.rule)
    }
}

#[test]
fn a_querys_answer_and_its_table_are_both_live() {
    let mut prompt = Prompt::start("follow t.csv", Desk::stored);
    prompt.gives("select sum(n) as s from t", "1").add(1, 2, 1).gives("show", "3");
    prompt.gives("let twice = 2 * s", "3,6").add(2, 3, 1).gives("show", "6,12");
    prompt.gives("table t; filter n > 1; select n", "2 3").add(3, 4, 1).gives("table result", "10,20");
    prompt.gives("select max(n) from t", "4").add(4, 5, 1).gives("undo", "15,30").gives("undo", "15");
    prompt.add(5, 6, 1).gives("follow stop", "21");
    let Prompt { workspace, desk, .. } = prompt;
    drop(workspace);
    assert_eq!(
        answer(&mut desk.stored(), "select * from result, (select count(*) as c from t)"),
        "s,c\n21,5\n"
    );
}

#[test]
fn a_copy_and_the_past_stand_still() {
    let mut prompt = Prompt::start("follow t.csv", Desk::workspace);
    prompt.gives("select count(*) from t at(statement => 1)", "1").add(1, 2, 1).gives("show", "1");
    prompt.workspace.run_text("table t; into early").unwrap();
    prompt
        .gives("select count(*), (select count(*) from early) from t", "2,2")
        .add(2, 3, 1)
        .gives("show", "3,2");
    prompt.gives("select count(*) from early", "2").add(3, 4, 1).gives("show", "2");
    assert!(prompt.workspace.current_live().is_none());
}

#[test]
fn undo_and_redo_bring_back_steps_and_not_old_rows() {
    let mut prompt = Prompt::start("follow t.csv; agg sum(n)", Desk::workspace);
    prompt.gives("edit 2 agg count()", "1").add(1, 5, 1).gives("undo", "6").add(2, 5, 1).gives("redo", "3");
}

#[test]
fn totals_stay_right_when_the_oldest_rows_go() {
    for (follow, memory) in [("follow t.csv keep 1h", 1 << 30), ("follow t.csv", 8 << 20)] {
        let steps = "cumsum n; window 1h agg count() as rows, max(cumsum_n) as so_far";
        let workspace = |desk: &Desk| Workspace::new(Environment { memory, ..desk.environment() });
        let mut prompt = Prompt::start(&format!("{follow}; {steps}"), workspace);
        (1..=12).for_each(|hour| _ = prompt.add(hour, 1, 20_000));
        let health = prompt.workspace.live_view(&prompt.workspace.job()).unwrap().health;
        assert!(
            health.dropped > 100_000 && health.remarks()[0].contains("oldest dropped"),
            "{}",
            health.dropped
        );
        prompt.gives("agg sum(rows), max(so_far)", "240001,240001");
    }
}

#[test]
fn a_cell_is_explained_as_far_as_its_rows_are_kept() {
    let mut prompt = Prompt::start(
        "follow t.csv keep 2h; cumsum n; window 2h agg sum(n) as s, max(cumsum_n) as c",
        Desk::workspace,
    );
    (1..=5).for_each(|hour| _ = prompt.add(hour, hour as u32, 1));
    let whole = prompt.explains("explain 3 s");
    assert!(whole.starts_with("9 = 4 + 5 |") && whole.ends_with("among those that are kept"), "{whole}");
    let total = prompt.explains("explain 3 c then 2 cumsum_n");
    assert!(
        total.starts_with("16 counts rows that are no longer kept; the others give 9 = 4 + 5"),
        "{total}"
    );
    assert!(refusal(&mut prompt.workspace, "explain 1 s").contains("no longer kept"));

    let job = prompt.workspace.job();
    prompt.workspace.run(&lang::parse("edit 3 agg count()").unwrap()[0], &job).unwrap();
    assert!(job.take_notes().concat().contains("`agg count()` has seen only the rows that are kept"));
}

#[test]
fn a_series_that_reads_the_table_is_live() {
    let mut prompt = Prompt::start("follow t.csv", Desk::stored);
    let query = "select g, count(n) from generate_series(1, (select max(n) from t)) s(g) left join t on n = g group by g";
    prompt.gives(query, "1,1").add(1, 3, 2).gives("show", "1,1 2,0 3,2");
    prompt.add(2, 4, 1).gives("follow stop", "1,1 2,0 3,2 4,1");
}

#[test]
fn a_script_that_fails_leaves_the_live_steps_as_they_were() {
    let mut prompt = Prompt::start("follow t.csv; select n", Desk::workspace);
    prompt.desk.write("bad.wr", "edit 2 select n * 100 as n\nselect absent");
    assert!(refusal(&mut prompt.workspace, "run bad.wr").contains("absent"));
    prompt.add(1, 2, 1).gives("show", "1 2");

    let job = prompt.workspace.job();
    prompt.workspace.run(&lang::parse("follow t.parquet").unwrap()[0], &job).unwrap_err();
    assert!(job.take_notes().concat().contains("`t` is no longer followed"));
}

#[test]
fn a_join_to_pruned_rows_is_not_followed() {
    let desk = Desk::new();
    desk.write("names.csv", "k,name\na,A\nb,B\n");
    desk.write("t.csv", "k,n\na,1\nb,2\n");
    let steps =
        "load names.csv; load t.csv; join names on k; table names; head 1; table t; prune before statement 4";
    let mut workspace = desk.workspace();
    workspace.run_text(steps).unwrap();
    assert!(refusal(&mut workspace, "follow").contains("pruned"));
}

#[test]
fn the_first_step_is_recalled_as_a_load() {
    let mut prompt = Prompt::start("follow t.csv", Desk::workspace);
    assert!(
        matches!(prompt.workspace.run_text("edit 1"), Ok(Outcome::Recall(line)) if line == "edit 1 load t.csv")
    );
}
