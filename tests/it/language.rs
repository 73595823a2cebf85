//! The language as a user meets it: spellings, messages, limits, completion and the knobs.

use windrow::Job;
use windrow::lang::{self, Knob, Role};
use windrow::table::{Scalar, Type};
use windrow::ui::render::{self, Terminal};
use windrow::workspace::{Outcome, Workspace};

use crate::desk::{Desk, answer, refusal};

fn after(commands: &str) -> Workspace {
    let mut workspace = Desk::new().workspace();
    answer(&mut workspace, commands);
    workspace
}

fn sales() -> Workspace {
    after("load sample sales")
}

/// The last column of what `commands` give, heading first.
fn last_column(commands: &str) -> String {
    let table = answer(&mut Desk::new().workspace(), commands);
    table.lines().map(|line| line.rsplit(',').next().unwrap()).collect::<Vec<_>>().join(",")
}

fn notes(workspace: &mut Workspace, command: &str) -> Vec<String> {
    let job = Job::default();
    workspace.run(&lang::parse(command).unwrap()[0], &job).unwrap();
    job.take_notes()
}

const MISTAKES: &str = r#"cumsun amount
resample 1h
total = amount * 2
lag amuont by region
cumsum amount oder date
cumsum by region
cumsum region
rank by region
lag amount 2
cumsum amount by region by date
lag amount offset 5m
rolling avg amount 3 min 4
window
window time hourly
window time 0s
window time 5M
window time 5 mintues
window time 99999999999d
window time 5
window date 1m
window amount 5m
window time 5m sum(amount)
window time 5m agg sum amount
window time 5m agg amount
window time 5m agg count
cumsum amount * 2
let a = 1, b = a + 1
date_bin_hopping 1mo 2mo time
window_function {"function": "cumsum", "target": "amuont"}
window_function {"function": "rank", "orderby": "amount"}
filter region = North
filter region = ‘North’
filter region = 'North
filter amount > '100'
cast amount decimal(2)
filter date > '2024-02-30'
filter amount > 1 && amount < 9
filter matches(region, '(')
let x = date + 1
let x = amount / sum(amount)
let x = rownumber() over ()
let x = round(amount, 1, 2)
let x = sum(amount) over (order date rows between current row and 1 preceding)
let x = sum(rank() over (order date)) over ()
select region amount
select region from sales where
sort amount limit 3
values (a, b) (1, 2), (3)
def f(x) = f(x) + 1
load my file.csv"#;

#[test]
fn mistakes_say_where_and_what_to_do() {
    let mut workspace = sales();
    let shown = |mistake| render::error(&workspace.run_text(mistake).unwrap_err(), &Terminal::PIPE);
    insta::assert_snapshot!(MISTAKES.lines().map(shown).collect::<String>());
}

#[test]
fn statements_end_at_separators_but_not_inside_brackets_or_after_a_comma() {
    let script = "load a#1.csv # why\r\nlet a = 'x;y' || b | agg sum(a),\n  max(\nb);; filter case\nwhen a then b\nend";
    let texts: Vec<String> =
        lang::parse(script).unwrap().iter().map(|statement| statement.text().into()).collect();
    assert_eq!(
        texts,
        ["load a#1.csv", "let a = 'x;y' || b", "agg sum(a),\n  max(\nb)", "filter case\nwhen a then b\nend"]
    );
    assert_eq!(
        ["agg sum(a),", "let a = (1", "window_function {", "let a =", "head 1"].map(lang::is_unfinished),
        [true, true, true, false, false]
    );
    assert_eq!(lang::parse("cumsum a into b by k").unwrap()[0].text_without_into(), "cumsum a by k");
}

#[test]
fn any_word_is_a_column_where_a_column_is_required() {
    for word in ["order", "by", "as", "case", "not", "null", "desc", "min", "into", "2020", "5m", "count"] {
        let table = format!("values ({word}) (2), (1)");
        assert_eq!(last_column(&format!("{table}; cumsum {word} order {word} as x")), "x,3,1", "{word}");
        assert_eq!(last_column(&format!("{table}; rolling sum {word} 2 by {word} as x")), "x,2,1", "{word}");
        assert_eq!(last_column(&format!("{table}; rolling count {word} 2 as x")), "x,1,2", "{word}");
        assert_eq!(last_column(&format!("{table}; rolling min {word} 2 min 2 as x")), "x,,1", "{word}");
        assert_eq!(last_column(&format!("{table}; sort {word}; rename {word} as x")), "x,1,2", "{word}");
    }
}

#[test]
fn spellings_of_one_command_bind_alike() {
    let workspace = sales();
    let bound = |text: &str| lang::bind(&lang::parse(text).unwrap()[0], &workspace, &Job::default()).unwrap();
    for (plain, others) in [
        (
            "window time 5m",
            &[
                "WINDOW Time 5 MIN",
                "window time \"5 minutes\"",
                "window time interval '5' minute",
                "window time 300s hop 5m",
            ][..],
        ),
        (
            "rolling avg amount 5m min 2 order time",
            &[
                "rolling avg(amount) 5 min min 2 order by time asc",
                "rolling 5m order time min 2 agg avg(amount)",
            ],
        ),
        (
            "filter date >= '2024-01-02'",
            &["where `date` >= 2024-01-02", "filter date >= date '2024-01-02' -- since"],
        ),
        (
            "let d = date + 2mo",
            &["let d = '2 months' + date", "let d = date - -2mo", "let d = date + 2 * 1mo"],
        ),
    ] {
        for other in others {
            assert_eq!(bound(other), bound(plain), "{other}");
        }
    }
}

#[test]
fn a_select_from_a_sql_tutorial_runs() {
    let query = "values (dept, pay) ('a', 1), ('a', 3), ('b', 5)
        SELECT
          dept,
          SUM(pay) OVER w AS total,  -- so far
          CASE WHEN LAG(pay, 1, 0) OVER w > 0
               THEN 'later' ELSE 'first'
          END kind,
          COUNT(*) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) rest
        WINDOW w AS (PARTITION BY dept ORDER BY pay);";
    assert_eq!(answer(&mut sales(), query), "dept,total,kind,rest\na,1,first,2\na,4,later,1\nb,5,first,1\n");
}

#[test]
fn default_names_never_pass_for_another_column() {
    let heading = |command| answer(&mut sales(), command).lines().next().unwrap().to_owned();
    assert_eq!(heading("select amount * 2, amount, hour(time)"), "amount_2,amount,hour_time");
    assert_eq!(
        heading("agg count(), count(*), count(distinct date) by region"),
        "region,count,count_2,count_distinct_date"
    );
    assert_eq!(heading("select *, 1 as date"), "time,date,region,amount");
}

#[test]
fn centred_and_prior_frames_have_the_ends_that_pandas_gives() {
    let days = "values (d, v) ('2024-01-01', 1), ('2024-01-02', 2), ('2024-01-03', 4), ('2024-01-04', 8)";
    for setup in [days.to_owned(), format!("{days}; cast d timestamp")] {
        let sums = |frame| last_column(&format!("{setup}; rolling sum v {frame} order d as s"));
        assert_eq!(
            ["2 center", "2d center", "3d center", "2d prior"].map(sums),
            ["s,1,3,6,12", "s,3,6,12,8", "s,3,7,14,12", "s,,1,3,6"]
        );
    }
}

#[test]
fn another_size_replaces_the_last_window_unless_it_builds_on_it() {
    let replaces = |first: &str, second| {
        notes(&mut after(&format!("load sample sales; {first}")), second)
            .iter()
            .any(|note| note.contains("place of"))
    };
    assert!(replaces("window time 5m agg sum(amount) as amount", "window time 1h agg sum(amount) as amount"));
    assert!(replaces("window time 5m", "session time 1h agg max(time) - window_start"));
    assert!(!replaces("window time 1h", "window time 5m by window_start as p"));
    assert!(!replaces("window time 5m", "window time 1h agg count_distinct(window_start)"));
    assert!(!replaces("window time 5m", "window date 1w"));
    assert!(!replaces("window time 5m agg sum(amount)", "window window_start 1h agg max(sum_amount)"));
}

#[test]
fn notes_name_what_only_the_schema_shows() {
    assert_eq!(
        notes(&mut after("values (2020) (1)"), "let x = 2020"),
        ["`2020` is the number here; the column of that name is \"2020\""]
    );
    assert_eq!(
        notes(&mut after("load sample frames"), "time_window t size 1.5 step 3 agg sum(n1)")[0],
        "this is `window t 1s500ms every 3s unit ms from 0 agg sum(n1)`"
    );
    assert_eq!(
        notes(&mut sales(), "let amount = 1, b = amount"),
        ["`b` uses `amount` as it was before this `let`"]
    );
    assert!(notes(&mut sales(), "let b = amount = null")[0].contains("`is null`"));
    let desk = Desk::new();
    desk.write("t.csv", "day\n03/04/2024\n05/02/2024\n");
    assert!(desk.windrow(&["t.csv", "-c", "sort day"]).err.contains("`day` is compared as text"));
}

#[test]
fn infinity_and_nan_are_typed_as_they_are_printed() {
    assert_eq!(last_column("values (v) (1.5), (-inf), (NaN)"), "v,1.5,-inf,NaN");
    assert_eq!(last_column("values (v) ('NaN'::float), (2::float), (null::int)"), "v,NaN,2.0,");
    assert_eq!(last_column("values (inf) (1); select inf + 1 as x"), "x,2");
}

#[test]
fn a_definition_stands_for_its_body() {
    let table = "values (v) (1), (2), (4); def total(x, n) = sum(x) over (rows n preceding); def spread(x) = max(x) - min(x)";
    assert_eq!(last_column(&format!("{table}; let s = total(v * 10, 1)")), "s,10,30,60");
    assert_eq!(last_column(&format!("{table}; let s = spread(v) over ()")), "s,3,3,3");
    assert_eq!(last_column(&format!("{table}; rolling spread v 2")), "rolling_spread_v,0,1,2");
}

#[test]
fn deep_and_growing_expressions_are_refused_and_the_deepest_allowed_runs() {
    let mut workspace = after("values (a) (1); def f0(x) = x + x");
    let wrapped =
        |open: &str, close: &str, times| format!("let b = {}a{}", open.repeat(times), close.repeat(times));
    for (open, close) in
        [("(", ")"), ("- ", ""), ("abs(", ")"), ("", " + a"), ("", "::int"), ("case when true then ", " end")]
    {
        assert_eq!(answer(&mut workspace, &wrapped(open, close, 98)).lines().count(), 2);
        assert!(
            refusal(&mut workspace, &wrapped(open, close, 20_000)).contains("100 operations deep"),
            "{open}{close}"
        );
    }
    assert!(refusal(&mut workspace, &wrapped("not ", "", 20_000)).contains("operations deep"));
    assert!(refusal(&mut workspace, &wrapped("(", " between 1 and 2)", 40)).contains("50,000 parts"));
    assert!(refusal(&mut workspace, &wrapped("f0(", ")", 40)).contains("50,000 parts"));
    let doubling: String = (1..40).map(|n| format!("def f{n}(x) = f{0}(x) + f{0}(x);", n - 1)).collect();
    assert!(refusal(&mut workspace, &doubling).contains("50,000 parts"));
    assert!(refusal(&mut workspace, "def f0(x) = f1(x)").contains("calls itself"));
    assert_eq!(
        answer(&mut workspace, &format!("select a; filter a = 1{}", " or a = 2".repeat(1000))),
        "a\n1\n"
    );
}

#[test]
fn quoted_names_and_values_read_back_exactly() {
    for name in ["plain", "two words", "say \"hi\"", "null", "by", "2020", "a;b", "a.b", "prev", "é#"] {
        let quoted = lang::quote_name(name);
        let mut workspace =
            after(&format!("values ({quoted}) (1), (2); filter {quoted} = 2; sort {quoted} desc"));
        assert_eq!(answer(&mut workspace, &format!("select {quoted} as x")), "x\n2\n");
        assert!(
            workspace.run_text("undo").is_ok_and(|_| workspace.current().unwrap().table.column(name).is_ok())
        );
    }
    let floats = [0.1, -1e300, 5e-324, f64::NEG_INFINITY].map(Scalar::float);
    let mut values = vec![Scalar::text("it's"), Scalar::exact(Type::Decimal(2), -150), Scalar::bool(true)];
    let typed = "values (a, b, c, d) ('0001-01-01', '2022-10-30 02:20:00.000000001+01:00', '1969-12-31 00:00', -49h1ns)";
    let table = after(typed).current().unwrap().table;
    values.extend(table.columns().iter().map(|column| column.array().unwrap().scalar(0)).chain(floats));
    for value in values {
        let Outcome::Table(current) =
            sales().run_text(&format!("select {} as x", lang::quote_value(&value))).unwrap()
        else {
            panic!()
        };
        assert_eq!(current.table.column("x").unwrap().array().unwrap().scalar(0), value);
    }
}

#[test]
fn completion_offers_what_fits() {
    let workspace = after("load sample sales; let \"Unit Price\" = 1.5; stream create seen");
    let offered = |line: &str| {
        let completion = lang::complete(line, &workspace);
        format!("{}|{}", &line[..completion.start], completion.candidates.join(" "))
    };
    for (line, wanted) in [
        ("head 1; cums", "head 1; |cumsum"),
        ("cumsum ", "cumsum |amount \"Unit Price\""),
        ("cumsum \"u", "cumsum |\"Unit Price\""),
        ("cumsum amount by region ", "cumsum amount by region |order as into"),
        ("cumsum amount order d", "cumsum amount order |date"),
        ("zone ", "zone |time date"),
        ("zone time Europe/Mad", "zone time |Europe/Madrid"),
        ("window time 5m agg me", "window time 5m agg |median"),
        ("window time 5m agg sum(am", "window time 5m agg sum(|amount"),
        ("agg sum(", "agg sum(|amount \"Unit Price\""),
        ("let y = year(", "let y = year(|time date"),
        ("rolling avg ", "rolling avg |amount \"Unit Price\""),
        ("window time 5m align ", "window time 5m align |start end"),
        ("let x = sq", "let x = |sqrt("),
        ("let x = sum(amount) over (order time r", "let x = sum(amount) over (order time |rows range"),
        ("filter region = 'r", "filter region = |"),
        ("load sample s", "load sample |sales scores"),
        ("load samples/sa", "load |samples/sales.csv"),
        ("join s", "join |sales"),
        ("at stream ", "at stream |seen"),
        ("code p", "code |pandas polars postgres"),
        ("help roll", "help |rolling"),
    ] {
        assert_eq!(offered(line), wanted);
    }
}

#[test]
fn the_hint_is_the_rest_of_the_shape() {
    let hints =
        ["cumsum ", "cumsum v order t ", "cumsum v by ", "cumsum v", "let x = 1 + ", "head 1; ", "head # "]
            .map(lang::hint);
    let wanted = [
        Some("X [by KEYS] [order KEYS] [as NAME]"),
        Some("[by KEYS] [as NAME]"),
        Some("KEYS"),
        None,
        None,
        None,
        None,
    ];
    assert_eq!(hints.each_ref().map(Option::as_deref), wanted);
}

#[test]
fn a_keyword_is_coloured_only_where_it_is_one() {
    let line = "rolling avg order 5 min by by; filter x = 'a' # note";
    let marks: Vec<_> = lang::highlight(line).into_iter().map(|(place, role)| (&line[place], role)).collect();
    use Role::*;
    let wanted = [
        ("rolling", Verb),
        ("avg", Function),
        ("5", Number),
        ("min", Number),
        ("by", Keyword),
        ("filter", Verb),
        ("'a'", Text),
        ("# note", Comment),
    ];
    assert_eq!(marks, wanted);
}

#[test]
fn knobs_rewrite_one_part_of_a_statement() {
    for (statement, knob, up, wanted) in [
        ("window t 5 minutes agg count()", Knob::Size, true, "window t 6m agg count()"),
        ("window t 1d", Knob::Size, false, "window t 12h"),
        ("window t 5m agg count()", Knob::Offset, false, "window t 5m offset -1m agg count()"),
        ("window t 1w offset 1d", Knob::Offset, true, "window t 1w offset 2d"),
        ("window t 1000", Knob::Offset, true, "window t 1000 offset 100"),
        ("window t 10m by k", Knob::Hop, false, "window t 10m every 6m by k"),
        ("date_bin_hopping 5m 10m t", Knob::Hop, false, "date_bin_hopping 4m 10m t"),
        ("session t 30m", Knob::Size, true, "session t 1h"),
        ("rolling avg v 20 order t", Knob::Size, true, "rolling avg v 25 order t"),
        ("lag v by k", Knob::Offset, true, "lag v by k offset 2"),
        ("ntile 4 order v", Knob::Size, false, "ntile 3 order v"),
        (
            "let m = avg(v) over (order t range between 2 days preceding and current row)",
            Knob::Size,
            true,
            "let m = avg(v) over (order t range between 3d preceding and current row)",
        ),
    ] {
        assert_eq!(lang::knob(statement, knob, up).unwrap(), wanted);
    }
    assert!(lang::knob("rolling avg v 1", Knob::Size, false).is_err());
    assert!(lang::knob("cumsum v", Knob::Size, true).is_err());
}

#[test]
fn help_leads_with_an_example_and_knows_other_tools_words() {
    let mut workspace = Desk::new().workspace();
    assert!(answer(&mut workspace, "help lag").starts_with("  load sample sales\n  lag amount"));
    for (word, verb) in [
        ("resample", "window"),
        ("shift", "lag"),
        ("moving average", "rolling"),
        ("group", "agg"),
        ("tumble", "window"),
        ("time_bucket", "window"),
        ("qualify", "filter"),
    ] {
        assert!(
            answer(&mut workspace, &format!("help {word}"))
                .starts_with(&format!("windrow calls that `{verb}`"))
        );
        assert!(refusal(&mut workspace, word).contains(&format!("windrow calls it `{verb}`")));
    }
    for topic in ["", "over", "aggregates", "functions", "durations", "samples", "window", "load"] {
        let page = answer(&mut workspace, &format!("help {topic}"));
        assert!(page.lines().count() > 5 && page.lines().all(|line| line.chars().count() <= 80), "{page}");
    }
}
