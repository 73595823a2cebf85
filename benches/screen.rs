//! How long the full screen takes to answer a key, on ten million rows and on 2,000 columns.
//!
//! A key's time covers the action, the layout, the drawing and the escape codes for a 160x48
//! terminal. Run with `cargo bench --bench screen`; it fails if a key's 99th percentile misses 60 Hz.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};
use windrow::base::error::{Error, Result};
use windrow::base::time::Precision;
use windrow::table::{Array, Table, Type};
use windrow::ui::explorer::Explorer;
use windrow::ui::render::{Paint, lines_of};
use windrow::workspace::{Environment, Workspace};

const SIZE: (u16, u16) = (160, 48);
const FRAME: Duration = Duration::from_micros(16_667);

struct Bench {
    workspace: Workspace,
    explorer: Explorer,
    screen: Terminal<CrosstermBackend<std::io::Sink>>,
    missed: bool,
}

fn scrambled(row: usize) -> i64 {
    ((row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as i64
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

impl Bench {
    /// Times out of order, a thousand keys, and `extra` more columns.
    fn new(rows: usize, extra: usize) -> Result<Self> {
        let ints = |value: &dyn Fn(usize) -> i64| (0..rows).map(value).collect::<Vec<_>>();
        let time = Array::exact(
            Type::Timestamp(Precision::Micro, None),
            ints(&|row| scrambled(row) * 1_000_000),
            None,
        );
        let amount = Array::exact(Type::Decimal(2), ints(&|row| scrambled(row * 3) % 100_000), None);
        let first = [
            ("time", time),
            ("key", Array::ints(ints(&|row| scrambled(row * 7) % 1000))),
            ("amount", amount.clone()),
        ];
        let columns = first.map(|(name, array)| (name.to_owned(), array));
        let table = Table::new(
            columns.into_iter().chain((0..extra).map(|index| (format!("c{index}"), amount.clone()))),
        );
        let folder = tempfile::tempdir()?;
        let mut workspace =
            Workspace::new(Environment { folder: folder.path().into(), ..Environment::default() });
        windrow::io::save(&table, &folder.path().join("t.arrow"), &workspace.job())?;
        workspace.run_text("load t.arrow")?;
        let viewport = Viewport::Fixed(Rect::new(0, 0, SIZE.0, SIZE.1));
        let screen =
            Terminal::with_options(CrosstermBackend::new(std::io::sink()), TerminalOptions { viewport })?;
        println!("\n{rows} rows, {} columns", extra + 3);
        Ok(Self { explorer: Explorer::new(&workspace)?, workspace, screen, missed: false })
    }

    fn press(&mut self, key: char) -> Result<Duration> {
        let start = Instant::now();
        self.explorer
            .handle(&Event::Key(if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) }.into()));
        let scene = self.explorer.scene(SIZE, Paint::Color);
        self.screen.draw(|frame| frame.render_widget(&scene, frame.area()))?;
        Ok(start.elapsed())
    }

    /// Presses the keys in turn, 400 in all.
    fn keys(&mut self, what: &str, keys: &str) -> Result<()> {
        let mut times = Vec::new();
        for key in keys.chars().cycle().take(400) {
            times.push(self.press(key)?);
            self.explorer.settle(&mut self.workspace);
        }
        times.sort();
        let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        println!("  {what:<52} median {:>9}   p99 {:>9}", milliseconds(median), milliseconds(slow));
        self.missed |= slow > FRAME;
        Ok(())
    }

    /// The work that these keys leave to the other thread.
    fn behind(&mut self, what: &str, keys: &str) -> Result<()> {
        keys.chars().try_for_each(|key| self.press(key).map(drop))?;
        let mut times = Vec::new();
        while let Some(task) = self.explorer.next_task() {
            let start = Instant::now();
            self.explorer.finish(task.run(&mut self.workspace));
            times.push(milliseconds(start.elapsed()));
        }
        let scene = self.explorer.scene(SIZE, Paint::Color);
        let drawn = self.screen.draw(|frame| frame.render_widget(&scene, frame.area()))?;
        // A failure would be quick, and pass for speed.
        if let Some(line) = lines_of(drawn.buffer).iter().find(|line| line.to_string().contains("error:")) {
            return Err(Error::new(format!("{what}:{line}")));
        }
        println!("  {what:<52} behind the keys: {}", times.join(" + "));
        Ok(())
    }

    fn run(mut self) -> Result<bool> {
        const DOWN: &str = "jjj   Gkkkg";
        self.keys("move, no window", DOWN)?;
        self.keys("move across", "lllll$hhhh0")?;
        self.behind("a moving mean, then its frames", ":rolling avg amount 100 by key order time\n")?;
        self.keys("move, frame of 100 marked", DOWN)?;
        self.behind("turn the size, then its frames", "+")?;
        self.behind("keep it, then its frames", "\n")?;
        self.behind("explain a cell", "e")?;
        self.behind("partition order", "qo")?;
        self.keys("move, in partition order", DOWN)?;
        self.behind("a running total, then its frames", ":cumsum amount order time\n")?;
        self.keys("move, frame of up to the whole table marked", DOWN)?;
        self.behind("a sort, then the frames", "s")?;
        self.keys("move, frame marked after a sort", DOWN)?;
        self.behind("the version before", "[")?;
        self.keys("move, changes marked", DOWN)?;
        self.behind("a plot", "qp")?;
        self.keys("move a plot's cursor", "lllnhhjk")?;
        self.behind("zoom in", "++")?;
        self.keys("zoom and pan", "+><-")?;
        self.behind("the rows behind a point", "\n")?;
        self.behind("a scatter plot", "qq:plot scatter amount over time\n")?;
        self.keys("move a scatter plot's cursor", "lllnhhjk")?;
        self.behind("a heat map", "q:plot heat by time, amount\n")?;
        self.keys("move a heat map's cursor", "lllnhhjk")?;
        self.behind("bars in the grid", "qb")?;
        self.keys("move, with bars", DOWN)?;
        self.behind("the list of steps", "E")?;
        self.keys("move among the steps", "kkjj")?;
        self.behind(
            "hopping windows, then their source rows",
            "q:window time 1h every 15m agg avg(amount)\n",
        )?;
        self.keys("move, source rows shown", DOWN)?;
        Ok(self.missed)
    }
}

fn main() -> Result<ExitCode> {
    let missed = Bench::new(10_000_000, 0)?.run()? | Bench::new(5_000, 1_997)?.run()?;
    Ok(if missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
