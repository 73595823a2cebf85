//! However its bytes arrive, a source that is followed gives the answer of the same job on the whole file.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Run, append, await_rows};
use crate::desk::{Desk, SECOND, answer};

/// Steps that a batch run can follow, and whether their rows come in the job's own order.
const STREAMED: &[(&str, bool)] = &[
    ("filter v > 3; let w = v * 2", true),
    ("grep 'a|c'; select time, k", true),
    ("cumsum v by k; cummax v; cumcount by k", true),
    ("cumsum v order time", true),
    ("cumavg v by k order time", true),
    ("lag v offset 2 by k; diff v; row_number by k", true),
    ("rolling avg v 3 by k", true),
    ("rolling sum v 10s by k order time", true),
    ("rolling median v 20s order time; filter v > 1", true),
    ("fill v prev by k", true),
    ("ewm v alpha 0.5 by k", true),
    ("let a = first_value(v) over (partition by k order by time rows unbounded preceding)", true),
    (
        "let a = count(v) over (rows between 3 preceding and 1 preceding), b = sum(v) over (order by time)",
        true,
    ),
    ("rank by k order time", true),
    ("distinct k, v", true),
    ("head 7", true),
    ("window 10s", true),
    ("window 10s agg count(), sum(v), avg(v), min(v), max(k)", true),
    ("window 30s agg p95(v), count(distinct k), first(v), last(v), stddev(v)", true),
    ("window 10s by k agg count(), median(v)", false),
    ("window 30s hop 10s by k agg sum(v)", false),
    ("window 10s agg count(), sum(v) fill null", true),
    ("window 10s by k agg sum(v) fill 0", false),
    ("window 10s by k agg max(v) fill prev", false),
    ("window 20s hop 10s agg max(v), avg(v) filter (where k = 'a') fill prev", true),
    ("window 10s closed right agg count()", true),
    ("cumulate 1m step 20s by k agg sum(v)", false),
    ("session 5s agg count(), sum(v)", true),
    ("session 8s by k agg count()", false),
    ("filter k != 'b'; let u = v + 1; window 20s agg sum(u) as s; cumsum s; filter s > 2", true),
    ("window 10s by k agg count() as n; lag n by k order window_start", false),
    ("window 10s agg sum(v) as s; window window_start 1m agg max(s)", true),
    ("select time, sum(v) over (partition by k order by time) as s from t where v > 1", true),
    ("select k, date_trunc('minute', time) as m, count(*) as n, avg(v) from t group by 1, 2", false),
    (
        "select time_bucket(interval '10 seconds', time) as m, k, max(v) from t group by all having count(*) > 1 order by m, k desc",
        true,
    ),
];

/// Those that only the screen can.
const RERUN: &[&str] = &[
    "agg count(), sum(v), avg(v) by k; sort k",
    "agg median(v), count(distinct k)",
    "sort v desc, time; head 5",
    "top 3 order v",
    "tail 4",
    "lead v by k",
    "last 30s",
    "window 10s by k agg count() as n; top 2 order n by k",
    "let share = v / sum(v) over (partition by k)",
    "select k, count(*), count(*) / (select count(*) from t) as share from t group by k order by k",
    "filter v > 1; select a.time, b.v from t a join t b on a.k = b.k and a.time < b.time order by 1, 2",
    "select k from (values ('a'), ('z')) as wanted (k) where k in (select k from t)",
    "select v from t where k = 'a' union select v + 1 from t order by 1",
];

/// Seconds after the row before, a key and a value.
type Row = (u32, usize, Option<u8>);

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let gap = prop_oneof![3 => Just(0u32), 6 => 1..6u32, 1 => 10..45u32];
    prop::collection::vec((gap, 0..3usize, prop::option::weighted(0.85, 0..9u8)), 1..40)
}

/// A file's name and text, with `time`, `k` and `v`. `jitter` moves each row back by up to that many seconds.
fn written(rows: &[Row], format: usize, jitter: u32) -> (&'static str, String) {
    let (mut text, mut seconds) =
        (if format == 0 { "time,k,v,note\n".to_owned() } else { String::new() }, 60);
    for (index, (gap, key, value)) in rows.iter().enumerate() {
        seconds += gap;
        let own = seconds - (index as u32 * 7 + *key as u32) % (jitter + 1);
        let (time, key) = (format!("2024-03-01T10:{:02}:{:02}", own / 60, own % 60), ["a", "b", "c"][*key]);
        // The first row says what the columns are.
        let value = value.or((index == 0).then_some(1)).map(|value| value.to_string());
        text += &match (format, value) {
            (0, value) => format!("{time},{key},{},\"é,\"\"{index}\"\"\"\r\n", value.unwrap_or_default()),
            (1, value) => {
                format!("{{\"time\":\"{time}\",\"k\":\"{key}\",\"v\":{}}}\n", value.unwrap_or("null".into()))
            }
            (_, value) => {
                format!("ts={time} level=info msg=\"é {index}\" k={key} v={}\n", value.unwrap_or_default())
            }
        };
    }
    (["t.csv", "t.jsonl", "t.log"][format], text)
}

/// The text in pieces, which may end inside a character.
fn pieces<'a>(text: &'a str, cuts: &[prop::sample::Index]) -> Vec<&'a [u8]> {
    let mut ends = Vec::from_iter(cuts.iter().map(|cut| cut.index(text.len())).chain([0, text.len()]));
    ends.sort_unstable();
    ends.windows(2).map(|pair| &text.as_bytes()[pair[0]..pair[1]]).collect()
}

/// A column's type may widen between batches, and floats may differ in their last digits.
fn rounded(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let cell = |cell: &str| cell.parse::<f64>().map_or(cell.to_owned(), |number| format!("{number:.8}"));
    lines.into_iter().map(|line| Vec::from_iter(line.as_ref().split(',').map(cell)).join(",")).collect()
}

fn cuts() -> impl Strategy<Value = Vec<prop::sample::Index>> {
    prop::collection::vec(any::<prop::sample::Index>(), 0..14)
}

/// Each case runs many jobs, so there are few.
fn config() -> ProptestConfig {
    let usual = ProptestConfig::default();
    ProptestConfig {
        cases: usual.cases / 20,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..usual
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_batch_run_writes_the_rows_of_the_whole_job(rows in rows(), format in 0..3usize, cuts in cuts(), late in 0..2u32) {
        let (name, text) = written(&rows, format, 0);
        for (steps, is_ordered) in STREAMED {
            let (desk, pieces) = (Desk::new(), pieces(&text, &cuts));
            append(&desk, name, pieces[0]);
            let mut run = Run::start(&desk, &format!("follow {name} late {}s; {steps}", late * 5)).unwrap();
            run.poll();
            for piece in &pieces[1..] {
                // Long enough for the first lines to be judged, but not for a tie to be given up on.
                desk.advance(SECOND / 15);
                run.add(name, piece).poll();
            }
            let (mut followed, mut whole) = (rounded(run.stop()), rounded(answer(&mut desk.workspace(), &format!("load {name}; {steps}")).lines()));
            if !is_ordered {
                followed.sort();
                whole.sort();
            }
            prop_assert_eq!(followed, whole, "{}\n{}\n{}", steps, text, run.notes);
        }
    }

    #[test]
    fn the_screen_has_the_answer_for_the_rows_so_far(
        rows in rows(), format in 0..3usize, cuts in cuts(), jitter in prop_oneof![Just(0u32), Just(3), Just(40)],
        chosen in prop::collection::vec(0..STREAMED.len() + RERUN.len(), 4),
    ) {
        let (name, text) = written(&rows, format, jitter);
        let first_row = text.match_indices('\n').nth(usize::from(format == 0)).unwrap().0 + 1;
        let text_after = format!("{}\n", &text[first_row..]);
        for steps in chosen.iter().map(|at| STREAMED.get(*at).map_or_else(|| RERUN[at - STREAMED.len()], |(steps, _)| steps)) {
            let desk = Desk::new();
            let (mut workspace, mut lines) = (desk.workspace(), 1);
            append(&desk, name, &text[..first_row]);
            workspace.run_text(&format!("follow {name}; {steps}")).unwrap();
            for piece in pieces(&text_after, &cuts) {
                append(&desk, name, piece);
                lines = rows.len().min(lines + piece.iter().filter(|byte| **byte == b'\n').count());
                await_rows(&desk, &workspace, lines);
                workspace.live_view(&workspace.job()).unwrap();
            }
            let whole = answer(&mut desk.workspace(), &format!("load {name}; {steps}"));
            prop_assert_eq!(rounded(answer(&mut workspace, "follow stop").lines()), rounded(whole.lines()), "{}\n{}", steps, text);
        }
    }
}
