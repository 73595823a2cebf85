//! A timeline as a picture: each window a bar under its rows, which are dots.

use plotters::prelude::*;

use super::chart::Scale;
use super::drawing::{
    Area, BLUE, HEAD, Lettering, MARGIN, MUTED, ORANGE, Picture, RULE, SMALL, WIDTH, fill, line,
};
use super::text;
use crate::base::error::Result;
use crate::base::words;
use crate::insight::{Stretch, Timeline};

const PITCH: i32 = 44;

fn lines_of(stretch: &Stretch) -> i32 {
    1 + stretch.lanes.iter().map(|lane| 1 + lane.windows.len() as i32).sum::<i32>()
}

impl Picture for Timeline {
    fn heading(&self) -> (String, String) {
        let (shown, all) = (self.shown(), words::count(self.table.rows(), "window"));
        let windows = if shown < self.table.rows() { format!("the first {shown} of {all}") } else { all };
        let closed = if self.closed_right { " · a bar holds its right end" } else { "" };
        (
            self.command.clone(),
            format!("{windows} · a dot is a row, and a bar is a window with its count of rows{closed}"),
        )
    }

    fn size(&self) -> (i32, i32) {
        (
            WIDTH,
            HEAD + self.stretches.iter().map(|stretch| lines_of(stretch) * PITCH + PITCH / 2).sum::<i32>()
                + MARGIN / 2,
        )
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()> {
        let lanes = || self.stretches.iter().flat_map(|stretch| &stretch.lanes);
        let names = lanes().flat_map(|lane| lane.windows.iter().map(|bar| &bar.label).chain([&lane.group]));
        let labels = names
            .chain(self.stretches.iter().map(|stretch| &stretch.date))
            .map(|name| text::width(name, 1.1 * SMALL));
        let labels = labels.max().unwrap_or(0).clamp(80, WIDTH / 4);
        let (ends, mut y) = ((MARGIN + labels + 70, WIDTH - MARGIN - 130), HEAD + PITCH / 2);
        for stretch in &self.stretches {
            let (scale, bottom) = (
                Scale::level(stretch.axis.clone(), ends.1 - ends.0),
                y + lines_of(stretch) * PITCH - PITCH / 2,
            );
            Lettering { bold: true, ..Lettering::PLAIN }.write(area, &stretch.date, (MARGIN, y), labels)?;
            for (place, label) in scale.ticks() {
                let x = scale.map(place, ends);
                Lettering::FAINT.centred().write(area, label, (x, y), WIDTH)?;
                line(area, [(x, y + PITCH / 2), (x, bottom)], RULE, 2)?;
            }
            for lane in &stretch.lanes {
                y += PITCH;
                let name = if lane.group.is_empty() { "rows" } else { &lane.group };
                Lettering { color: ORANGE, bold: true, ..Lettering::PLAIN }.write(
                    area,
                    name,
                    (MARGIN, y),
                    labels,
                )?;
                let mut dots = Vec::from_iter(lane.dots.iter().map(|(place, _)| scale.map(place, ends)));
                dots.sort_unstable();
                dots.dedup();
                let (radius, opacity) = if dots.len() > 100 { (5, 0.3) } else { (8, 0.8) };
                dots.iter().try_for_each(|x| {
                    area.draw(&Circle::new((*x, y), radius, ORANGE.mix(opacity).filled()))
                })?;
                for bar in &lane.windows {
                    y += PITCH;
                    let (start, end) = (scale.map(&bar.start, ends), scale.map(&bar.end, ends));
                    Lettering::PLAIN.write(area, &bar.label, (MARGIN, y), labels)?;
                    fill(
                        area,
                        [(start, y - 13), (end.max(start + 3), y + 13)],
                        if bar.rows == 0 { MUTED.mix(0.25) } else { BLUE.mix(0.85) },
                    )?;
                    Lettering::PLAIN.write(area, &words::grouped(bar.rows as u128), (end + 14, y), 160)?;
                }
            }
            y += PITCH + PITCH / 2;
        }
        Ok(())
    }
}
