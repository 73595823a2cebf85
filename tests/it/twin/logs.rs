//! `grep` and `last`, from their words.

use proptest::prelude::*;

use super::check;
use crate::desk::{Desk, answer};

#[test]
fn grep_and_last_keep_the_rows_that_a_loop_does() {
    let row =
        (prop::option::weighted(0.8, 0..20u32), prop::option::of("[ab]{1,3}"), prop::option::of("[ab]{1,3}"));
    check(60, (prop::collection::vec(row, 0..12), "[ab]{1,2}", 1..20u32), |(mut rows, word, length)| {
        rows.push((Some(5), Some("a".into()), Some("b".into())));
        let mut text = "n,time,x,y\n".to_owned();
        for (n, (second, x, y)) in rows.iter().enumerate() {
            let time = second.map(|second| format!("2024-03-01 10:00:{second:02}")).unwrap_or_default();
            text += &format!("{n},{time},{},{}\n", x.as_deref().unwrap_or(""), y.as_deref().unwrap_or(""));
        }
        let desk = Desk::new();
        desk.write("t.csv", &text);
        let latest = rows.iter().filter_map(|row| row.0).max().unwrap();
        let has_word =
            |n: usize| [&rows[n].1, &rows[n].2].into_iter().flatten().any(|text| text.contains(&word));
        let twins: [(String, &dyn Fn(usize) -> bool); 3] = [
            (format!("grep '{word}'"), &has_word),
            (format!("grep not '{word}'"), &|n| !has_word(n)),
            (format!("last {length}s"), &|n| rows[n].0.is_some_and(|second| second + length > latest)),
        ];
        for (step, keeps) in twins {
            let kept = String::from_iter((0..rows.len()).filter(|n| keeps(*n)).map(|n| format!("{n}\n")));
            prop_assert_eq!(
                answer(&mut desk.workspace(), &format!("load t.csv; {step}; select n")),
                format!("n\n{kept}")
            );
        }
        Ok(())
    });
}
