//! Plots on the full screen, and a grid that spends its width on what matters.

use insta::assert_snapshot;
use windrow::ui::render::{self, Paint, Terminal};
use windrow::{Environment, Workspace};

use crate::exploring::Screen;

/// A line a minute for ten hours, with forty more at 06:40 and ten more at 02:00.
const LOG: &str = "select timestamp '2024-05-01 00:00' + interval '1 minute' * \
    (case when n >= 640 then 120 when n >= 600 then 400 else n end) as time, 'web' as host, \
    case when n >= 600 then 'ERROR' when n % 2 = 0 then 'INFO' else 'WARN' end as level, \
    'request ' || n || ' was answered by the upstream pool after the usual number of tries' as message \
    from generate_series(0, 649) as lines(n);";

#[test]
fn from_a_spike_to_its_raw_lines_is_two_keys() {
    let mut screen = Screen::after(&format!("{LOG} window time 5m agg count()")).sized(80, 20);
    assert_snapshot!("cursor_on_a_spike", screen.press("p").styled());
    screen.press("\n").shows("45 = count(45 rows)").shows("request 400");
    screen.press("qn").shows("2024-05-01 02:00").press("\n").shows("15 = count(15 rows)");
    screen.press("qqp+++").shows("06:40").press("l").shows("06:45   count 5");
    assert_snapshot!("zoomed", screen.text());
    screen.press("<<<").shows("04:").press("u").shows("00:00 to 09:55");
    screen.press("w").shows(":plot count to plot.svg");
}

#[test]
fn the_cursor_moves_between_lines_and_opens_a_plain_row() {
    let mut screen = Screen::after("values (t, a, b) (1, 1, 5), (2, 9, 6), (3, 2, 7)").sized(60, 14);
    screen.press(":plot a, b over t\n").shows("t 2   a 9   b 6").press("j").shows("t 2   b 6   a 9");
    screen.press("l").shows("t 3   b 7").press("0\n").shows("t 1 · b 5").shows("1/1");
}

#[test]
fn bars_bins_and_cells_open_their_rows() {
    let mut screen = Screen::after("load sample sales; drop time").sized(80, 16);
    assert_snapshot!("heat", screen.press(":plot heat amount by date, region\n").styled());
    screen.press("k\n").shows("amount 160 · region North").shows("1/2");
    screen.press("qq:plot bar amount by region\nG").shows("region West").press("\n").shows("1/4");
    screen.press("qq$P0").shows("amount 40 to 60   count 2").press("l\n").shows("1/3");
}

#[test]
fn a_scatter_plot_has_a_cursor_too() {
    let mut screen = Screen::after("load sample sales; cumsum amount as total").sized(80, 16);
    assert_snapshot!(screen.press(":plot scatter amount over total by region\n").text());
}

#[test]
fn a_key_shows_numbers_as_bars() {
    let mut screen =
        Screen::after("values (k, v, w) ('a', 10, 1), ('b', -5, 2), ('c', null, 3), ('d', 2.5, 4)")
            .sized(60, 12);
    assert_snapshot!(screen.press("lb").styled());
    assert!(!screen.press("b").text().contains('█'));
}

#[test]
fn levels_have_colours_and_messages_get_the_room() {
    assert_snapshot!(Screen::after(LOG).sized(120, 10).press("#601\n").styled());
}

fn printed(commands: &str) -> String {
    let mut workspace = Workspace::new(Environment::default());
    let (outcome, mut out) = (workspace.run_text(commands).unwrap(), Vec::new());
    let terminal = Terminal { paint: Paint::Plain, size: Some((80, 16)) };
    render::print(&outcome, None, false, None, &terminal, &mut out, &workspace.job()).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_prompt_drops_a_constant_column_and_says_a_shared_date_once() {
    let zoned =
        "values (t) ('2024-10-26 09:00'), ('2024-10-26 11:00'), ('2024-10-27 12:00'); zone t Europe/Berlin";
    let tables = [
        format!("{LOG} head 2; into lines"),
        format!("{zoned}; head 2; window t 1h agg count()"),
        format!("{zoned}; window t 1h agg count()"),
    ];
    assert_snapshot!(tables.map(|commands| printed(&commands)).concat());
}
