//! Plays every lesson as a learner would, with right answers and with wrong ones.

use std::collections::VecDeque;

use windrow::lang::Statement;
use windrow::ui::learn::{self, COURSE, Console, Lesson, Part};
use windrow::ui::render::{self, Paint, Terminal};
use windrow::{Outcome, Result, Workspace};

use crate::desk::Desk;

/// The right guesses for each lesson, worked out from the samples apart from the engine.
const GUESSES: [&[&str]; 16] = [
    &["240"],
    &["4", "5"],
    &["160", "150"],
    &["80"],
    &["9.05", "6"],
    &["70"],
    &["9:07", "2024-03-28"],
    &["6", "08:58"],
    &["3", "null"],
    &["2"],
    &["23"],
    &["3", "2"],
    &["5"],
    &["3"],
    &["2024-04-04"],
    &["4", "1"],
];

/// Types its lines, presses Enter at each pause, and quits when it has none left.
struct Learner {
    lines: VecDeque<String>,
    screen: String,
}

impl Console for Learner {
    fn read(&mut self, prompt: &str, _: &Workspace) -> Result<Option<String>> {
        let line = if prompt.starts_with("Enter") { Some(String::new()) } else { self.lines.pop_front() };
        self.screen += &format!("{prompt}{}\n", line.as_deref().unwrap_or("^D"));
        Ok(line)
    }

    fn run(&mut self, statement: &Statement, workspace: &mut Workspace) -> Result<Option<Outcome>> {
        let (job, terminal, mut grid) = (workspace.job(), self.terminal(), Vec::new());
        let outcome = workspace
            .run(statement, &job)
            .inspect_err(|error| self.screen += &render::error(error, &terminal));
        outcome
            .iter()
            .try_for_each(|outcome| render::print(outcome, None, false, None, &terminal, &mut grid, &job))?;
        self.screen += &String::from_utf8(grid).unwrap();
        job.take_notes().iter().for_each(|note| self.screen += &render::note(note, &terminal));
        Ok(outcome.ok())
    }

    fn write(&mut self, text: &str) -> Result<()> {
        self.screen += text;
        Ok(())
    }

    fn terminal(&self) -> Terminal {
        Terminal { paint: Paint::Plain, size: Some((80, 24)) }
    }
}

fn play(desk: &Desk, name: Option<&str>, lines: &[impl ToString]) -> Result<String> {
    let mut learner =
        Learner { lines: lines.iter().map(ToString::to_string).collect(), screen: String::new() };
    learn::run(name, &desk.environment(), &mut learner)?;
    assert!(learner.lines.is_empty(), "{}", learner.screen);
    Ok(learner.screen)
}

fn typed(statements: &[Statement]) -> String {
    statements.iter().map(Statement::text).collect::<Vec<_>>().join("; ")
}

#[test]
fn every_lesson_tells_right_from_wrong() {
    for ((name, text), guesses) in COURSE.into_iter().zip(GUESSES) {
        let lesson = Lesson::parse(text).unwrap();
        let Some(Part::Task(task)) = lesson.parts.iter().find(|part| matches!(part, Part::Task(_))) else {
            panic!("no task")
        };
        assert!(!task.hints.is_empty() && !task.traps.is_empty());
        let marks = |lines: &[String]| {
            let screen = play(&Desk::new(), Some(name), lines).unwrap();
            assert!(!screen.contains("error:"), "{screen}");
            (screen.matches("\nRight: ").count(), screen.matches("\nNot quite: ").count())
        };
        let right: Vec<_> = guesses.iter().map(ToString::to_string).chain([typed(&task.solution)]).collect();
        assert_eq!(marks(&right), (right.len(), 0), "{name}");
        let in_sql = [&right[..guesses.len()], &[typed(&task.sql)]].concat();
        assert_eq!(marks(&in_sql), (right.len(), 0), "{name}");
        let traps = task.traps.iter().flat_map(|(wrong, _)| [typed(wrong), "retry".into()]);
        let wrong: Vec<_> = guesses.iter().map(|_| "99".into()).chain(traps).collect();
        assert_eq!(marks(&wrong), (0, guesses.len() + task.traps.len()), "{name}");
    }
}

#[test]
fn a_first_lesson_with_slips_hints_and_an_answer_of_the_learners_own() {
    let own = "let earlier = lead(amount) over (by region)";
    let lines = ["", "360", "lag amuont", "hint", "head 2", "undo", own, "quit"];
    insta::assert_snapshot!(play(&Desk::new(), None, &lines).unwrap());
}

#[test]
fn the_manuals_lesson_plays_from_a_file() {
    let (desk, page) = (Desk::new(), include_str!("../../docs/lessons.md"));
    let text = page.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    desk.write("own.lesson", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let screen = play(&desk, Some("own.lesson"), &["8", "cummax sold", "solution"]).unwrap();
    assert!(screen.contains("Right: it is 8.") && screen.contains("day 2 comes before day 1"), "{screen}");
}

#[test]
fn a_faulty_lesson_is_an_error_that_names_the_place() {
    for (text, complaint) in [
        ("no title", "starts with `# `"),
        ("# T\n--- sya\nHello", "line 2: no section is called `sya`"),
        ("# T\n\n--- hint\nHello", "line 3: `hint` must follow a `task`"),
        ("# T\n--- task\nDo it", "line 2: the task `Do it` has no `solution`"),
        ("# T\n--- predict rows\nHow many?", "no `run`"),
        ("# T\n--- predict a 2\nWhat?\n--- run\nvalues (a) (1)", "line 2: the lesson asks about row 2"),
        ("# T\n--- run\nvalues (a) (1)\n--- run\n\nsort a\nsort b", "line 7: no column"),
        ("# T\n--- setup\nvalues (a) (1); save out.csv", "cannot write a file"),
        ("# T\n--- setup\nvalues (a) (1); window a 5 apply 'true' on a as b", "cannot start a program"),
    ] {
        let desk = Desk::new();
        desk.write("own.lesson", text);
        let error = play(&desk, Some("own.lesson"), &[""; 0]).unwrap_err();
        assert!(error.message.contains(complaint), "{error}");
    }
}

/// What `learn check` or `learn mark` gives.
fn reviewed(desk: &Desk, command: &str) -> Vec<Vec<String>> {
    let Ok(Outcome::Review(review)) = Workspace::new(desk.environment()).run_text(command) else {
        panic!("{command}")
    };
    match learn::review(&review, &desk.environment()).unwrap() {
        Outcome::Report(table) | Outcome::Unmet { offenders: table, .. } => {
            let cells = |row| {
                table.columns().iter().map(|column| column.array().unwrap().scalar(row).to_string()).collect()
            };
            (0..table.rows()).map(cells).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn marking_is_fair() {
    for (lesson, answer, remark) in [
        (
            "partitions",
            "lead amount by region order date",
            "no column has the values that the task asks for. Row 1 has",
        ),
        ("partitions", "select *, lag(amount) over (partition by region) from sales", "Without `order`"),
        ("leaders", "top 2 by league order points desc, team", "right"),
        ("leaders", "filter team in ('Otters', 'Herons', 'Lynxes', 'Ravens')", "that fits these rows only"),
        ("leaders", "head 1; undo 1; load sample scores; top 2 by league order points desc", "right"),
        (
            "ranks",
            "top 1 by league order points desc",
            "this has 2 rows, and the answer has 5. It lacks Herons",
        ),
        ("clocks", "select date(time), round(avg(kwh), 2) from meter group by 1", "right"),
        ("clocks", "undo; filter month(time) > 6; window time 1d agg avg(kwh)", "right"),
        (
            "travel",
            "values (a, b) ('tea', 4), ('jam', 5), ('oats', 2), ('figs', 7)",
            "that fits these rows only",
        ),
        ("days", "save out.csv", "cannot write a file"),
        ("days", "-- to do", "no answer"),
    ] {
        let desk = Desk::new();
        desk.write("ann.sql", answer);
        let row = &reviewed(&desk, &format!("learn mark {lesson} ann.sql"))[0];
        assert!(row[3].contains(remark) && (row[1] == "1") == (remark == "right"), "{answer}: {row:?}");
    }
}

#[test]
fn a_class_is_marked_task_by_task() {
    let desk = Desk::new();
    let tasks =
        "--- task\nSum\n--- solution\nagg sum(a)\n--- setup\nundo\n--- task\nBig\n--- solution\nfilter a > 1";
    desk.write("two.lesson", &format!("# T\n--- setup\nvalues (a) (1), (2), (4) as t\n{tasks}"));
    desk.write("ann.sql", "select sum(a) from t; select a from t where a >= 2;");
    desk.write("bo.sql", "-- Task 2: big ones\nsort a\nfilter a > 1\n-- task 1\nselect from where");
    desk.write("cy.sql", "select 7");
    let scores = reviewed(&desk, "learn mark two.lesson *.sql").into_iter().map(|row| row[..3].join(" "));
    assert_eq!(Vec::from_iter(scores), ["ann.sql 2 2", "bo.sql 1 2", "cy.sql 0 2"]);
}

#[test]
fn a_check_lists_every_fault_by_line() {
    let desk = Desk::new();
    for (name, _) in COURSE {
        assert_eq!(reviewed(&desk, &format!("learn check {name}")), [[""; 0]; 0], "{name}");
    }
    let task = "--- task\nDo\n--- solution\nhead 1\n--- sql\nselect * from t\n--- trap\ntail 2; head 1\nNo";
    desk.write(
        "own.lesson",
        &format!("# T\n--- predict b 1\n--- run\nvalues (a) (1), (2) as t\n{task}\n--- run\nsort c"),
    );
    let lines = reviewed(&desk, "learn check own.lesson").into_iter().map(|row| row[0].clone());
    assert_eq!(Vec::from_iter(lines), ["2", "9", "11", "15"]);
}
