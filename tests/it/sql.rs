//! What `cases/sql.cases` cannot show: SQL at the prompt, its stages, and its steps run again.

use windrow::lang;

use crate::desk::{Desk, answer};

#[test]
fn the_prompt_waits_for_a_query_that_has_run_over_lines() {
    for (text, is_continued, waits) in [
        ("select a from t", false, false),
        ("select a", false, false),
        ("SELECT a", false, true),
        ("with r as (", false, true),
        ("select a\nfrom t", true, true),
        ("select a\nfrom t;", true, false),
        ("select a\nfrom t\n", true, false),
        ("with r as (\n\n", true, false),
        ("SELECT a,\nCASE WHEN b THEN 1", true, true),
        ("SELECT a,\nCASE WHEN b THEN 1\nEND AS c", true, true),
        ("select a,\ncase when b then 1\nend as c\nfrom t", true, true),
        ("select a,\ncase when b then 1\nend as c\nfrom t;", true, false),
    ] {
        assert_eq!(lang::goes_on(text, is_continued), waits, "{text:?}");
    }
}

#[test]
fn tables_and_their_columns_are_completed() {
    let mut workspace = Desk::new().workspace();
    workspace.run_text("load sample scores; load sample orders").unwrap();
    for (typed, wanted) in [("select * from sco", "scores"), ("select * from scores where lea", "league")] {
        assert_eq!(lang::complete(typed, &workspace).candidates[0], wanted, "{typed}");
    }
}

#[test]
fn a_querys_stages_are_moments_in_the_order_in_which_they_ran() {
    let mut workspace = Desk::new().workspace();
    let query = "select *, rank() over (order by points) as r from scores where league = 'East' limit 2";
    workspace.run_text(&format!("load sample scores; {query}")).unwrap();
    let moments = workspace.moments().into_iter().map(|moment| (moment.is_stage, moment.table.rows()));
    assert_eq!(Vec::from_iter(moments), [(true, 10), (true, 6), (true, 6), (false, 2)]);
}

#[test]
fn the_steps_of_a_query_give_its_answer_again() {
    let setup = "create table t (k int, v int); insert into t values (1, 5), (1, 7), (2, 1), (2, 3), (3, 4);
        delete from t where v = (select max(v) from t u where u.k = t.k and u.v > 4);";
    for query in [
        "select k, sum(v) as total from t group by rollup (k) order by 1",
        "select * from t except select k, 5 from t",
        "select * from t before (statement => 3) where v > 4",
        "with recursive r(n) as (select min(k) from t union all select n + 1 from r where n < 3)
         select k, (select count(*) from r where n <= t.k) as below from t",
    ] {
        let mut workspace = Desk::new().workspace();
        let rows = answer(&mut workspace, &format!("{setup} {query}"));
        let Ok(windrow::Outcome::Steps(steps)) = workspace.run_text("steps") else { panic!("{query}") };
        let steps = steps.script();
        assert_eq!(answer(&mut Desk::new().workspace(), &format!("{steps}\nshow")), rows, "{steps}");
    }
}
