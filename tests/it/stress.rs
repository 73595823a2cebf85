//! Long seeded runs of random commands, right and wrong: none panics, and one that fails changes nothing.

use windrow::lang::{self, Scope};
use windrow::workspace::Workspace;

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

fn wander(seed: u64, steps: usize, stored: bool) {
    let (desk, mut dice) = (Desk::new(), Dice(seed));
    desk.write("t.csv", FILE);
    let mut workspace = if stored { desk.stored() } else { desk.workspace() };
    answer(&mut workspace, "load t.csv");
    let (mut before, mut done) = (state(&workspace), Vec::new());
    for _ in 0..steps {
        let shapes = [SHAPES, SHAPES, MORE_SHAPES][dice.below(3)];
        let shape = dice.pick(shapes);
        let command = dice.fill(&shape, &workspace);
        let job = windrow::Job::new(1 << 16);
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
    }
    assert!(done.len() > steps / 5, "too few commands did anything");
    if stored {
        let last = answer(&mut workspace, "table t");
        drop(workspace);
        assert_eq!(answer(&mut desk.stored(), "table t"), last, "seed {seed}");
    }
}

/// `WINDROW_SEEDS=5000 cargo test --release stress` goes further.
#[test]
fn random_commands_in_memory() {
    let seeds = std::env::var("WINDROW_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(|seed| wander(seed, 250, false));
}

#[test]
fn random_commands_in_a_folder() {
    wander(1000, 200, true);
}
