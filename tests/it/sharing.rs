//! Charts, explained frames and reports as files. Whatever the cells hold stays text.

use std::io::Read;

use insta::assert_snapshot;
use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;

use crate::desk::{Desk, answer};

const MARKUP: &str = "<script>x</script>&amp;|[a](b)```\x07";

fn written(desk: &Desk, name: &str) -> String {
    std::fs::read_to_string(desk.path(name)).unwrap()
}

/// The words of a picture, in the order in which they are drawn.
fn lettering(svg: &str) -> String {
    let texts = Regex::new(r"<text[^>]*>\n(.*)\n</text>").unwrap();
    Vec::from_iter(texts.captures_iter(svg).map(|found| found[1].to_owned()).filter(|text| !text.is_empty()))
        .join(" | ")
}

#[test]
fn each_picture_has_its_title_axes_and_legend() {
    let pictures = [
        "load sample sales; plot amount by region",
        "load sample sales; plot hist amount",
        "load sample sales; plot bar amount by region titled 'Sales'",
        "load sample sales; plot heat amount by date, region",
        "load sample weather; plot scatter temp_min, temp_max",
        "load sample sales; window time 10m; timeline",
        "load sample sales; drop time; rolling avg amount 2 by region order date; explain 9",
    ];
    let drawn = pictures.map(|commands| {
        let desk = Desk::new();
        answer(&mut desk.workspace(), &format!("{commands} to out.svg"));
        format!("{commands}\n{}\n", lettering(&written(&desk, "out.svg")))
    });
    assert_snapshot!(drawn.join("\n"));
}

#[test]
fn a_picture_names_only_the_lines_that_it_draws() {
    let (desk, names) = (Desk::new(), "a, b, c, d, e, f, g, h, j, k");
    let commands =
        format!("values (i, {names}) (1, 1, 2, 3, 4, 5, 6, 7, 8, 900, 1000); plot {names} over i to n.svg");
    let ran = desk.windrow(&["-c", &commands]);
    assert!(ran.err.contains("the first 8 of 10 columns are drawn"), "{}", ran.err);
    let words = lettering(&written(&desk, "n.svg"));
    assert!(words.starts_with("a, b, c, d, e, f, g, h over i") && !words.contains("00"), "{words}");
}

#[test]
fn extreme_and_lone_values_are_drawn() {
    for table in ["values (t, x) (1, 1e308), (2, -1e308), (3, 1e-300)", "values (t, x) (1, 0)"] {
        for plot in ["x over t", "hist x", "bar x by t", "heat x by t, x", "scatter t, x"] {
            let desk = Desk::new();
            answer(&mut desk.workspace(), &format!("{table}; plot {plot} to out.svg"));
            assert!(!written(&desk, "out.svg").contains("NaN"), "{plot}");
        }
    }
}

#[test]
fn a_png_has_its_lettering_without_any_installed_font() {
    let desk = Desk::new();
    let ran = desk.windrow(&["-c", "values (k, v) ('東', 1); plot bar v by k to out.png"]);
    assert!(ran.err.contains("`東` is a box"), "{}", ran.err);
    let file = std::fs::read(desk.path("out.png")).unwrap();
    let number = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) as usize;
    let (width, height, data) =
        (number(16), number(20), file.windows(4).position(|name| name == b"IDAT").unwrap());
    let mut rows = Vec::new();
    flate2::read::ZlibDecoder::new(&file[data + 4..data + 4 + number(data - 4)])
        .read_to_end(&mut rows)
        .unwrap();
    assert_eq!((width, rows.len()), (1800, height * (1 + 3 * width)));
    let title = rows.chunks(1 + 3 * width).take(80).flat_map(|row| &row[1..]);
    assert!((1000..20_000).contains(&title.filter(|byte| **byte < 128).count()));
}

#[test]
fn cells_and_names_stay_text() {
    let desk = Desk::new();
    let workspace = &mut desk.workspace();
    let table = format!(
        "values (\"{MARKUP}\", v) ('{MARKUP}', 1), ('# b', 2) as '{MARKUP}'; cumsum v by \"{MARKUP}\""
    );
    answer(workspace, &format!("{table}; plot bar v by \"{MARKUP}\" to a.svg titled '{MARKUP}'"));
    answer(workspace, "explain 1 to b.svg; explain 1 to b.html; report to c.html; report to c.md");
    for name in ["a.svg", "b.svg", "b.html", "c.html"] {
        let file = written(&desk, name);
        assert!(
            file.contains("&lt;script&gt;x&lt;/script&gt;&amp;amp;") && !file.contains(['\x07']),
            "{name}"
        );
        assert!(!file.contains("<script"), "{name}");
    }
    let (page, mut kinds) = (written(&desk, "c.md"), Vec::new());
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Code(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?}")
            }
            Event::Start(Tag::Heading { .. }) => kinds.push("heading"),
            Event::Start(Tag::Image { .. }) => kinds.push("image"),
            Event::Start(Tag::CodeBlock(_)) => kinds.push("code"),
            Event::Start(Tag::TableCell) => kinds.push("cell"),
            _ => {}
        }
    }
    let count = |kind: &str| kinds.iter().filter(|own| **own == kind).count();
    assert_eq!(["heading", "image", "code", "cell"].map(count), [4, 1, 1, 9]);
}

#[test]
fn a_reports_steps_are_whole() {
    let (desk, step) = (Desk::new(), format!("let s = '{}\tend'", "x".repeat(3000)));
    answer(&mut desk.workspace(), &format!("values (v) (1); {step}; report to r.html; report to r.md"));
    assert!(written(&desk, "r.html").contains(&step) && written(&desk, "r.md").contains(&step));
}

#[test]
fn a_report_has_the_source_steps_notes_and_plots_of_earlier_sessions() {
    let desk = Desk::new();
    desk.write("t.csv", "Export\n\nt;v;w\n1;1;5\n1;2;6\n2;4;7\n");
    answer(
        &mut desk.stored(),
        "load t.csv; let u = 1; plot u; undo; plot w; drop w; rolling avg v 3 order t as m; lag v order t; plot m",
    );
    let ran = desk.windrow(&["-w", "ws", "-c", "edit before 3 filter v > 0; report to r.html titled Weekly"]);
    assert!(ran.err.contains("`plot u` is left out") && ran.err.contains("with 2 plots"), "{}", ran.err);
    let page = written(&desk, "r.html");
    let body =
        Regex::new(r"(?s)<svg.*?</svg>").unwrap().replace_all(page.split_once("<body>").unwrap().1, "<svg/>");
    assert_snapshot!(body.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}
