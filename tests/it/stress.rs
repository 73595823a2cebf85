//! Long seeded runs of random commands, right and wrong: none panics, one that fails changes nothing, and
//! `steps` makes the table again.

use windrow::lang::{self, Scope};
use windrow::workspace::{Outcome, Workspace};

use crate::desk::{Desk, answer, csv};

/// `C` is a column, `N` a number, `D` a duration, `A` an aggregate, `K` clauses, `T` a table and `P` a point.
const SHAPES: &str = "cumsum C K|cummax C K|cumprod C K|cumavg C K|rank K|ntile N K|row_number K|lag C offset N K\
    |lead C offset D K|diff C K|pct_change C K|rolling A C N K|rolling A C D K|rolling A C N center K|ewm C span N K\
    |fill C prev K|fill C linear K|top N K|let C = A(C) over (K)|let x = A(C) over (K groups N preceding exclude ties)\
    |let C = A(C) over (K range between D preceding and D following)|window C D|window C N every N|window C D offset D\
    |window C D every D by C agg A(C)|window C D agg A(C), count() fill linear|session C D by C agg A(C)|session C N\
    |cumulate C D every D agg A(C)|let C = C + C|let y = C * C * N|let C = C / C|let z = C - D|let C = coalesce(C, C)\
    |let w = round(C, N)|select C, C|drop C|rename C as r|cast C text|cast C int or null|cast C timestamp|cast C float\
    |zone C Australia/Lord_Howe|filter C > C|filter C is not null|sort C desc, C|reverse|head N|tail N|distinct C\
    |agg A(C) by C|agg A(C) into T|pivot C A(C) by C|unpivot C, C|join T on C|join T asof C|insert C = N|insert C = null\
    |update C = C where C > N|update C = null|delete where C = C|append t.csv|reload|reload key C|undo|undo N|redo\
    |restore P|at P|table T before P as old|table T|into T|changes since P|changes since P append_only|prune before P\
    |stream create s|stream consume s|stream drop s|describe|schema|freq C|gaps C D|check C > N|explain N|compare\
    |grep a|last D|last C D|last C N|window D agg A(C)|session D|gaps D|timeline|plot C over C|plot hist C|steps|code duckdb|code pandas|history|load t.csv as T|load t.csv as T|load t.csv as T";

/// Sequences, joins, SQL and revising. `S` is the number of a step.
const MORE_SHAPES: &str = "runs C K|runs C K agg A(C)|match 'a+ b?' define a = C > C, b = C is null K\
    |match '(a b){2,} .*?' define a = C = C, b = C > lag(C) within D K agg A(C)|merge C C|merge C C by C agg A(C)\
    |concurrent C C|concurrent C C by C|window C D by C agg twa(C, C), rate(C, C)|agg increase(C, C) by C\
    |rolling twa C D K|ewm C span N recursive K|fill C prev limit N K|top N K others|distinct C keep last\
    |agg list(C) as items by C|unnest C|append table T|join T on C full|join T on C anti|join T asof C nearest within D\
    |agg wavg(C, C), regr_slope(C, C), mad(C), skewness(C), string_agg(C, ' ')|let s = split_part(C, '-', N)\
    |let d = date_diff('day', C, C)|select C, A(C) from T group by 1 order by 2 limit N\
    |with q as (select *, A(C) over (order by C) as w from T) select * from q where w is not null\
    |select * from T a where exists (select 1 from T b where b.C > a.C)|select C from T union select C from T\
    |edit S filter C > N|edit S cumsum C K|edit before S sort C|edit before S head N|edit drop S|reload t.csv\
    |set p = N|filter C > $p|head $p|explain N C|explain N C then C|explain 1 C then 1 C then C|code polars|code spark\
    |plot scatter C over C|plot heat C by C, C|steps to s.windrow|report to r.html";

/// The other verbs, and more of SQL. `Q` is a query.
const LAST_SHAPES: &str = "cummin C K|cumcount K|dense_rank K|percent_rank K|cume_dist K|time_window C size N step N agg A(C)\
    |date_bin_hopping D D C agg A(C)|window_function {\"function\": \"rank\", \"order_by\": \"n\"}|def f(x) = A(x) + N|agg f(C) by C\
    |show N|view|learn|help fill|quit|save s.parquet overwrite|values (k, n) ('a', N), (null, N) as T|tables|run s.windrow\
    |follow replay speed max|follow stop|before P|streams|option statement N|option statement ''|workspace elsewhere\
    |Q|Q|Q|Q|edit S Q|edit before S Q|create or replace table u as Q|insert into T Q|create view v as Q|select * from v\
    |update T set C = C where C > N|with q as (Q) delete from T where C in (select C from q)|alter table T drop column C\
    |alter table T add x int default N|alter table T rename C to y|truncate table u|drop table if exists u";

const QUERIES: &str = "select a.C, b.C from T a left join T b on a.C <= b.C|select * from T full join (select distinct C from T) b using (C)\
    |select C, A(C), grouping(C) from T group by rollup(1) having count(*) > N|select C from T except all select C from T\
    |select C, (select A(b.C) from T b where b.C = a.C) as s from T a order by 2 desc limit N offset N\
    |select distinct on (C) * from T where C not in (select C from T) or C like 'a!%' escape '!' order by C\
    |with recursive r(i) as (select N union select i + 1 from r where i < 5) select * from r, generate_series(1, N)\
    |select * from T a, lateral (select C as c from T where C > a.C limit N) b qualify rank() over (order by c) <= N\
    |select count(distinct C, C), percentile_disc(0.5) within group (order by C), string_agg(C, ',' order by C) from T\
    |select C + interval N day, datediff(C, C), coalesce(C, C), cast(C as int) from 't.csv'";

const FILE: &str = "time,day,k,n,price,f,ok,zoned
2024-03-31 01:59:59.5,2024-01-31,a,1,0.10,1e300,true,2024-03-31 01:30:00+01:00
2024-03-31 02:00:00,2024-02-29,b,-9223372036854775807,,NaN,false,2024-03-31 03:30:00+02:00
,,,,-2.50,,,
2024-03-31 02:00:00,2024-01-31,a,9223372036854775807,7,-0.0,true,2024-10-27 02:30:00+02:00
2024-03-30 12:00:00,2023-12-31,\"\",3,0.10,inf,true,2024-10-27 02:30:00+01:00
";

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit.max(1)
    }

    fn pick(&mut self, choices: &str) -> String {
        let choices: Vec<_> = choices.split('|').collect();
        choices[self.below(choices.len())].into()
    }

    fn fill(&mut self, shape: &str, workspace: &Workspace) -> String {
        let mut text = String::new();
        let mut letters = shape.chars().peekable();
        while let Some(letter) = letters.next() {
            text += &match letter {
                _ if letters.peek().is_some_and(|next| next.is_alphabetic()) => letter.into(),
                'C' => {
                    let schema = workspace.schema().unwrap();
                    lang::quote_name(&schema.fields()[self.below(schema.fields().len())].name)
                }
                'N' => self.pick("1|1|2|2|3|5|0|-1|9223372036854775807"),
                'D' => self.pick("1h|12h|1d|1d|1w|1mo|1y|1ns|-5m|9999y"),
                'A' => self
                    .pick("sum|avg|min|max|count|count_distinct|first|median|stddev|mode|list|product|any"),
                'S' => self.pick("1|2|2|3|4|9"),
                'T' => self.pick("t|t|u"),
                'P' => format!(
                    "statement {}",
                    workspace.current().unwrap().number.saturating_sub(self.below(6) as u64)
                ),
                'Q' => {
                    let query = self.pick(QUERIES);
                    self.fill(&query, workspace)
                }
                'K' => {
                    let clauses = self.pick("|by C|order C|order C|by C order C desc|order C, C");
                    self.fill(&clauses, workspace)
                }
                _ => letter.into(),
            };
        }
        text
    }
}

/// All that can be seen of a workspace, short of its past.
fn state(workspace: &Workspace) -> String {
    ["tables", "streams", "show 50"].map(|look| answer(&mut workspace.snapshot(), look)).concat()
}

/// Gives the commands that changed something.
fn wander(seed: u64, steps: usize, stored: bool) -> Vec<String> {
    let (desk, mut dice) = (Desk::new(), Dice(seed));
    desk.write("t.csv", FILE);
    let mut workspace = if stored { desk.stored() } else { desk.workspace() };
    answer(&mut workspace, "load t.csv");
    let (mut before, mut done) = (state(&workspace), Vec::new());
    for step in 0..steps {
        // SQL can drop the current table.
        if workspace.current().is_none() {
            answer(&mut workspace, "table t");
            before = state(&workspace);
        }
        let shapes = [SHAPES, SHAPES, MORE_SHAPES, LAST_SHAPES][dice.below(4)];
        let shape = dice.pick(shapes);
        let command = dice.fill(&shape, &workspace);
        if stored && command.starts_with("workspace") {
            continue;
        }
        // A tiny limit stops a statement somewhere on its way.
        let job = windrow::Job::new([1 << 16, 1 << 16, 1 << 16, 1 << dice.below(10)][dice.below(4)]);
        let outcome = lang::parse(&command).and_then(|statements| workspace.run(&statements[0], &job));
        let after = state(&workspace);
        let context = || format!("seed {seed}: {}\n{command}", done.join("\n"));
        match outcome {
            Ok(outcome) => assert!(csv(&outcome).is_ok(), "{}", context()),
            Err(error) => {
                assert!(!error.message.contains("internal error"), "{error}\n{}", context());
                assert_eq!(after, before, "{}", context());
            }
        }
        if after != before {
            done.push(command);
        }
        before = after;
        if step % 8 == 0
            && let Ok(Outcome::Steps(steps)) = workspace.snapshot().run_text("steps")
        {
            let script = steps.script();
            let (mut fresh, context) =
                (desk.workspace(), format!("seed {seed}: {}\n\n{script}", done.join("\n")));
            fresh.run_text(&script).unwrap_or_else(|error| panic!("{error}\n{context}"));
            assert_eq!(
                answer(&mut fresh, "show 50"),
                answer(&mut workspace.snapshot(), "show 50"),
                "{context}"
            );
        }
    }
    assert!(steps < 200 || done.len() > steps / 6, "too few commands did anything");
    if stored {
        let last = answer(&mut workspace, "table t");
        drop(workspace);
        assert_eq!(answer(&mut desk.stored(), "table t"), last, "seed {seed}");
    }
    done
}

/// `WINDROW_SEEDS=5000 cargo test --release stress` goes further.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("WINDROW_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

#[test]
fn random_commands_in_memory() {
    for seed in seeds(4) {
        wander(seed, 300, false);
    }
}

#[test]
fn random_commands_in_a_folder() {
    wander(1000, 200, true);
}

#[test]
fn every_verb_is_among_the_random_commands() {
    let shapes =
        Vec::from_iter([SHAPES, MORE_SHAPES, LAST_SHAPES].iter().flat_map(|shapes| shapes.split('|')));
    let reference = lang::reference();
    let verbs = Vec::from_iter(reference.lines().filter_map(|line| line.strip_prefix("### ")));
    assert!(verbs.len() > 80);
    for verb in verbs {
        assert!(
            shapes.iter().any(|shape| shape.split(' ').next() == Some(verb)),
            "no shape starts with `{verb}`"
        );
    }
}

/// The real program runs what worked on five rows on many, until it is done, refuses or has had its time.
#[test]
#[cfg(target_os = "linux")]
fn random_commands_under_a_memory_cap() {
    let (desk, (header, rows)) = (Desk::new(), FILE.split_once('\n').unwrap());
    desk.write("t.csv", &format!("{header}\n{}", rows.repeat(20_000)));
    for seed in seeds(2) {
        let script = format!("load t.csv;\n{};\ntables", wander(2000 + seed, 40, false).join(";\n"));
        desk.write("random.windrow", &script);
        let ran = crate::running::shell(
            &desk,
            &format!("{}; ulimit -t 5; windrow -q -f random.windrow > /dev/null", crate::memory::CAP),
        );
        // The processor limit kills it with signal 9 or 24.
        assert!(
            [0, 1, 137, 152].contains(&ran.status) && !ran.err.contains("internal error"),
            "{ran:?}\n{script}"
        );
    }
}
