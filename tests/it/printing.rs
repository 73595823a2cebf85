//! What the REPL prints: grids, changes, notes, errors and figures.

use insta::assert_snapshot;
use windrow::base::error::Error;
use windrow::base::job::Job;
use windrow::io::Format;
use windrow::table::{Array, Table};
use windrow::ui::render::{self, Paint, Terminal};
use windrow::workspace::{Environment, Outcome, Workspace};

fn terminal(width: u16) -> Terminal {
    Terminal { paint: Paint::Plain, size: Some((width, 24)) }
}

fn print(outcome: &Outcome, format: Option<Format>, terminal: Terminal) -> String {
    let mut out = Vec::new();
    render::print(outcome, format, false, None, &terminal, &mut out, &Job::default()).unwrap();
    String::from_utf8(out).unwrap()
}

fn run(commands: &str) -> Result<Outcome, Error> {
    Workspace::new(Environment::default()).run_text(commands)
}

fn printed(commands: &str, width: u16) -> String {
    print(&run(commands).unwrap(), None, terminal(width))
}

fn shown(table: Table, width: u16) -> String {
    print(&Outcome::Show { table, limit: None }, None, terminal(width))
}

const MOVING: &str = "load sample prices; rolling avg close 5 order date";

#[test]
fn a_wide_terminal_gets_every_column() {
    assert_snapshot!(printed(MOVING, 120));
}

#[test]
fn a_narrow_terminal_keeps_the_new_column_and_its_sources() {
    assert_snapshot!(printed(MOVING, 60));
}

#[test]
fn a_number_is_never_cut_short() {
    let number = "123456789012345678901234567890";
    assert!(printed(&format!("values (n, m) ({number}, 1)"), 12).contains(number));
}

#[test]
fn styles_pick_out_the_new_column_and_nulls() {
    let outcome = run("values (x) (1), (2); lag x").unwrap();
    let painted = |paint| print(&outcome, None, Terminal { paint, ..terminal(80) }).replace('\x1b', "␛");
    assert_snapshot!(painted(Paint::Color));
    assert!(painted(Paint::Mono).contains("␛[1m") && !painted(Paint::Mono).contains("38;5"));
}

#[test]
fn awkward_text_stays_in_its_cell() {
    let texts = [
        "東京都",
        "e\u{301}clair",
        "👩‍🔬 lab",
        "\x1b[2Jwipe\x07",
        "two\nlines\tand a tab",
        "\u{202e}rlo",
        "",
        "  ",
        "null",
    ];
    let values = Array::texts(texts.into_iter().map(Some).chain([None]));
    assert_snapshot!(shown(Table::new([("名\x1b]0;x", values.clone()), ("again", values)]), 80));
}

#[test]
fn a_megabyte_in_a_cell_is_cut() {
    let values = Array::texts([Some("wide 東 ".repeat(120_000))]);
    assert_snapshot!(shown(Table::new([("text", values), ("n", Array::ints(vec![1]))]), 50));
}

#[test]
fn floats_line_up_on_the_point() {
    let floats = |values: &[f64]| Array::floats(values.to_vec(), None);
    assert_snapshot!(shown(
        Table::new([
            ("means", floats(&[100.0, 113.333_333, -0.5, 1234.5])),
            ("whole", floats(&[1.0, 20.0, -300.0, 0.0])),
            ("small", floats(&[0.001_234_567, 2.000_001, 1e-9, 0.0])),
            ("odd", floats(&[f64::NAN, f64::NEG_INFINITY, 1.5e300, 2.5])),
        ]),
        80
    ));
}

#[test]
fn a_report_too_wide_goes_on_in_another_grid() {
    assert_snapshot!(printed("load sample weather; describe", 80));
}

#[test]
fn no_rows() {
    assert_snapshot!(printed("load sample sales; filter amount < 0", 80));
}

#[test]
fn a_long_listing_has_every_row_and_widens_where_it_must() {
    let values = (0..5000).map(|row| if row == 3000 { 123_456_789_012 } else { row }).collect();
    let text = shown(Table::new([("n", Array::ints(values))]), 80);
    let numbers: Vec<i64> =
        text.lines().filter_map(|line| line.split('│').nth(2)?.trim().parse().ok()).collect();
    assert_eq!((numbers.len(), numbers[3000], numbers[4999]), (5000, 123_456_789_012, 4999));
    assert_eq!(text.matches('┌').count(), 2);
}

#[test]
fn data_is_exact_in_a_pipe_and_harmless_on_a_terminal() {
    let outcome = Outcome::Report(Table::new([("t", Array::texts([Some("\x1b[2J")]))]));
    assert!(print(&outcome, Some(Format::Csv), Terminal::PIPE).contains("\x1b[2J"));
    assert_eq!(print(&outcome, Some(Format::Csv), terminal(80)), "t\n␛[2J\n");
}

#[test]
fn changes_read_like_a_diff() {
    let edits = "values (item, price, stock) ('tea', 3, 10), ('jam', 4, 2), ('egg', 1, 30)
        update price = 5 where item = 'jam'; delete where item = 'egg'; insert item = 'rye', price = 2";
    assert_snapshot!(printed(&format!("{edits}; changes since statement 1"), 80));
}

#[test]
fn errors_point_at_their_cause() {
    let shown = |commands: &str, width| render::error(&run(commands).unwrap_err(), &terminal(width));
    let errors = [
        shown("load sample sales; lag amuont by region", 80),
        shown("load sample sales; lag amuont by region", 40),
        shown("load sample sales\nlet \"東京\" = 1\nlet y = \"東京\" + '\x1b[2J' * 2", 80),
        shown("load sample sales; cumsum", 80),
        shown("load sample sales; explain 1", 80),
        render::note("a note with \x1b[2J in it, which is long enough to be wrapped", &terminal(40)),
    ];
    assert_snapshot!(errors.join("\n"));
}

#[test]
fn an_error_survives_any_place() {
    let source = "é\n東 x\r\n\n";
    for (start, end) in (0..14).flat_map(|start| (0..14).map(move |end| (start, end))) {
        let error = Error::new("wrong").at(start..end).in_source(source.into()).with_hint("mend it");
        let text = render::error(&error, &terminal(1));
        assert!(text.contains('^'), "{start}..{end}: {text}");
    }
}

#[test]
fn explanations() {
    let explained = [
        "load sample sales; rolling avg amount 3 by region order date; explain 7",
        "load sample sales; window time 10m every 5m by region agg sum(amount); explain 2",
    ];
    assert_snapshot!(explained.map(|commands| printed(commands, 80)).join("\n"));
}

#[test]
fn comparisons() {
    let compared = [
        "load sample scores; rank by league order points desc; compare",
        "load sample orders; window date 1w agg sum(amount); compare",
        "load sample orders; rolling sum amount 3 order date as a; rolling sum amount 3d order date as b; compare a b",
    ];
    assert_snapshot!(compared.map(|commands| printed(commands, 80)).join("\n"));
}

#[test]
fn timelines() {
    let drawn = [
        "load sample sales; window time 5m offset 2m; timeline",
        "load sample clicks; session time 30m by user; timeline",
        "load sample requests; window time 10m; timeline",
    ];
    assert_snapshot!(drawn.map(|commands| printed(commands, 80)).join("\n"));
}

#[test]
fn a_timeline_shows_which_end_a_window_holds() {
    let drawn = printed("values (t) (1), (5), (10); window t 5 closed right agg count(); timeline", 80);
    assert_eq!(["•", "(─", "─]", "[─"].map(|mark| drawn.matches(mark).count()), [3, 2, 2, 0], "{drawn}");
}

#[test]
fn plots() {
    let drawn = [
        "load sample weather; plot temp_min, temp_max",
        "load sample weather; plot hist temp_max",
        "load sample bank; plot bar Amount by Category",
    ];
    assert_snapshot!(drawn.map(|commands| printed(commands, 80)).join("\n"));
}

#[test]
fn figures_fit_any_terminal() {
    let extremes = "values (t, x) (1, 1e308), (2, -1e308), (3, 1e-300)";
    let figures = [
        "load sample sales; cumsum amount; explain 3",
        "load sample sales; cumsum amount order date; compare",
        "load sample sales; window time 5m by region; timeline",
        "load sample sales; plot amount by region",
        "load sample sales; head 1; plot amount",
        "load sample sales; plot hist time",
        "load sample sales; plot heat amount by date, region",
        &format!("{extremes}; plot heat x by t, x"),
        &format!("{extremes}; plot scatter t, x"),
        &format!("{extremes}; plot x over t"),
        &format!("{extremes}; plot hist x"),
        &format!("{extremes}; plot bar x by t"),
    ];
    for outcome in figures.map(|commands| run(commands).unwrap()) {
        for size in [(1, 1), (2, 3), (9, 5), (23, 9), (300, 90)] {
            assert!(!print(&outcome, None, Terminal { paint: Paint::Plain, size: Some(size) }).is_empty());
        }
    }
}
