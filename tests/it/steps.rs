//! `steps` replays to the same table; and what the front ends ask of a workspace.

use windrow::lang::{self, Statement};
use windrow::workspace::{Environment, Outcome, Workspace};

use crate::desk::{Desk, answer, csv, refusal};

fn one(text: &str) -> Statement {
    lang::parse(text).unwrap().remove(0)
}

/// The script of what `commands` make, checked to make it again in a new workspace and in the same one.
fn script_of(commands: &str) -> String {
    let desk = Desk::new();
    desk.write("t.csv", "Export\n\nday;k;v\n01.02.2024;a;1,5\n02.02.2024;b;2,5\n09.03.2024;a;4\n");
    desk.write("more.csv", "day,k,v\n2024-04-01,c,8\n");
    let table = answer(&mut desk.stored(), commands);
    let script = answer(&mut desk.stored(), "steps");
    desk.write("steps.wr", &script);
    assert_eq!(answer(&mut desk.workspace(), "run steps.wr; show"), table, "{script}");
    assert_eq!(answer(&mut desk.stored(), "run steps.wr; show"), table, "{script}");
    assert_eq!(desk.windrow(&["-f", "steps.wr", "-w", "ws"]).out, table, "{script}");
    script
}

#[test]
fn undone_and_replaced_steps_are_left_out_and_load_options_spelled_out() {
    let commands =
        "load t.csv; filter v > 2; undo; append more.csv; window day 1w; window day 1mo agg sum(v) into m";
    insta::assert_snapshot!(script_of(commands));
}

#[test]
fn each_step_gets_the_functions_that_it_had() {
    let defs = "def unused(x) = x; def inner(x) = x + 1; def outer(x) = 2 * inner(x)";
    let commands =
        format!("{defs}; values (v) (1), (2) as t; let a = outer(v); def inner(x) = x + 5; let b = outer(v)");
    insta::assert_snapshot!(script_of(&commands));
}

#[test]
fn a_joined_table_is_made_as_it_was_at_the_join() {
    let totals = "load t.csv; cumsum v; agg sum(v) by k into totals; table t; join totals on k";
    let names = "values (k, name) ('a', 'x) as y') as names; table t; join names on k; table names; delete where true";
    insta::assert_snapshot!(script_of(&format!("{totals}; {names}; table t; join t on day")));
}

#[test]
fn a_preview_changes_nothing_and_an_edit_is_one_statement() {
    let workspace = &mut Desk::new().workspace();
    let before = answer(workspace, "values (v) (1), (2), (4); rolling sum v 2 as s");
    let (wider, job) = (one("edit 2 rolling sum v 3 as s"), workspace.job());
    let snapshot = workspace.snapshot();
    let stages = std::thread::spawn(move || {
        let job = snapshot.job();
        [
            snapshot.preview(&one("head 1"), &job),
            snapshot.preview(&one("edit 2 head 1"), &job),
            snapshot.preview(&one("undo"), &job),
        ]
    });
    assert_eq!(
        stages.join().unwrap().map(|plan| plan.unwrap().map(|plan| plan.lineage().len())),
        [Some(3), Some(2), None]
    );
    assert_eq!(answer(workspace, "show"), before);
    assert_eq!(csv(&workspace.run(&wider, &job).unwrap()).unwrap(), "v,s\n1,1\n2,3\n4,7\n");
    assert_eq!((workspace.plan().unwrap().lineage().len(), workspace.moments().len()), (2, 3));
    assert_eq!(answer(workspace, "undo"), before);
}

#[test]
fn a_file_is_replaced_only_after_a_yes_and_then_the_edits_are_saved() {
    let desk = Desk::new();
    desk.write("t.csv", "Title\n\na,b\n1,2\n3,4\n");
    let workspace = &mut desk.workspace();
    answer(workspace, "load t.csv; filter a > 0");
    assert!(workspace.unsaved_edits().is_empty());
    answer(workspace, "delete where a = 1");
    let Outcome::Question(question) = workspace.run_text("save t.csv").unwrap() else { panic!("not asked") };
    assert!(question.text.starts_with("replace t.csv? That drops"), "{}", question.text);
    assert_eq!(workspace.unsaved_edits(), ["t"]);
    workspace.confirm(&question, &workspace.job()).unwrap();
    assert_eq!(std::fs::read_to_string(desk.path("t.csv")).unwrap(), "a,b\n3,4\n");
    assert!(workspace.unsaved_edits().is_empty());
}

#[test]
fn a_sandbox_writes_no_file_and_starts_no_program() {
    let desk = Desk::new();
    desk.write("inner.wr", "save out.csv");
    let workspace = &mut Workspace::new(Environment { sandbox: true, ..desk.environment() });
    answer(workspace, "values (t) (1)");
    for commands in [
        "save out.csv",
        "code duckdb to out.sql",
        "steps to out.windrow",
        "workspace ws",
        "run inner.wr",
        "window t 5 apply 'true' on t as s",
        "load exec 'touch made'",
        "append exec 'touch made'",
    ] {
        assert!(refusal(workspace, commands).contains("a lesson or a preview cannot"), "{commands}");
    }
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1);
}

#[test]
fn a_cancelled_statement_changes_nothing() {
    let workspace = &mut Desk::new().workspace();
    let (before, job) = (answer(workspace, "values (v) (1)"), workspace.job());
    job.cancel();
    assert_eq!(
        workspace.run(&one("cumsum v"), &job).unwrap_err().kind,
        windrow::base::error::ErrorKind::Cancelled
    );
    assert_eq!(answer(workspace, "show"), before);
}

#[test]
fn a_plan_of_many_thousand_steps_is_built_and_dropped_on_a_small_stack() {
    let work = || {
        let mut workspace = Desk::new().workspace();
        answer(&mut workspace, &format!("values (v) (1)\n{}", "head 1\n".repeat(5000)));
        workspace.plan().unwrap().all().len()
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap();
    assert_eq!(thread.join().unwrap(), 5001);
}
