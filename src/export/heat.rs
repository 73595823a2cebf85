//! A heat map as a picture, with its scale of colours beside it.

use plotters::prelude::*;

use super::chart::Scale;
use super::drawing::{Area, HEAD, INK, Lettering, MARGIN, MUTED, Picture, SMALL, WIDTH, fill, line};
use super::text;
use crate::base::error::Result;
use crate::insight::{Axis, Heat};

/// The colour of a value, and whether it is dark. Values of both signs go from orange through white to blue.
fn shade(axis: &Axis, value: f64) -> (RGBColor, bool) {
    const BLUES: [[f64; 3]; 3] = [[236.0, 244.0, 251.0], [98.0, 168.0, 214.0], [8.0, 58.0, 122.0]];
    const ORANGES: [[f64; 3]; 3] = [[253.0, 243.0, 233.0], [246.0, 146.0, 70.0], [140.0, 45.0, 4.0]];
    let diverges = axis.low < 0.0 && axis.high > 0.0;
    let share =
        if diverges { value.abs() / axis.high.max(-axis.low) } else { axis.share(value) }.clamp(0.0, 1.0);
    let stops = if diverges && value < 0.0 { ORANGES } else { BLUES };
    let (from, part) = if share < 0.5 { (0, 2.0 * share) } else { (1, 2.0 * share - 1.0) };
    let [red, green, blue] =
        [0, 1, 2].map(|at| (stops[from][at] + (stops[from + 1][at] - stops[from][at]) * part) as u8);
    (RGBColor(red, green, blue), share > 0.62)
}

impl Heat {
    fn row_height(&self) -> i32 {
        (720 / self.y.labels.len().max(1) as i32).clamp(30, 100)
    }
}

impl Picture for Heat {
    fn heading(&self) -> (String, String) {
        let detail = if self.cells.iter().any(Option::is_none) { "a white cell has no value" } else { "" };
        (self.title.clone(), detail.into())
    }

    fn size(&self) -> (i32, i32) {
        (WIDTH, HEAD + 36 + (self.row_height() * self.y.labels.len() as i32).max(200) + 120)
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()> {
        let (scale, height, top) = (Scale::new(self.z.clone(), 5), self.row_height(), HEAD + 36);
        let widest = |labels: &mut dyn Iterator<Item = &String>| {
            labels.map(|label| text::width(label, SMALL)).max().unwrap_or(0)
        };
        let (labels, key) = (
            widest(&mut self.y.labels.iter()).min(WIDTH / 5),
            widest(&mut scale.ticks().iter().map(|tick| &tick.1)),
        );
        let left = MARGIN + labels + 16;
        let width = ((WIDTH - MARGIN - key - 90 - left) / self.x.labels.len() as i32).min(260);
        let (right, bottom) =
            (left + width * self.x.labels.len() as i32, top + height * self.y.labels.len() as i32);
        let figure = Lettering { size: 22.0, ..Lettering::PLAIN }.centred();
        let figures =
            text::grouped(self.cells.iter().map(|cell| cell.as_ref().map_or("", |(_, value)| value)));
        let has_figures = figures.iter().all(|value| text::width(value, figure.size) + 10 <= width);
        for (y, label) in self.y.labels.iter().enumerate() {
            // Bins are labelled at their edges.
            let up = top + y as i32 * height;
            Lettering::FAINT.right().write(
                area,
                label,
                (left - 14, up + if self.y.is_binned { height } else { height / 2 }),
                labels,
            )?;
            for x in 0..self.x.labels.len() {
                let Some((z, _)) = self.cell(x, y) else { continue };
                let ((color, is_dark), start) = (shade(&self.z, *z), left + x as i32 * width);
                fill(area, [(start + 1, up + 1), (start + width - 1, up + height - 1)], color)?;
                if has_figures {
                    let figure = Lettering { color: if is_dark { WHITE } else { INK }, ..figure };
                    figure.write(
                        area,
                        &figures[y * self.x.labels.len() + x],
                        (start + width / 2, up + height / 2),
                        width,
                    )?;
                }
            }
        }
        let longest = widest(&mut self.x.labels.iter()).min(WIDTH / 7) + 20;
        let every = if width >= 150 { 1 } else { (longest + width - 1) / width };
        for (x, label) in self.x.labels.iter().enumerate().step_by(every as usize) {
            let at = left + x as i32 * width + if self.x.is_binned { 0 } else { width / 2 };
            line(area, [(at, bottom + 2), (at, bottom + 10)], MUTED, 2)?;
            Lettering::FAINT.centred().write(area, label, (at, bottom + 30), every * width - 8)?;
        }
        Lettering::PLAIN.centred().write(area, &self.x.name, ((left + right) / 2, bottom + 76), WIDTH / 2)?;
        Lettering::PLAIN.write(area, &self.y.name, (MARGIN, top - 26), WIDTH / 2)?;
        let (start, end) = (right + 40, top + (bottom - top).clamp(200, 480));
        for y in (top..end).step_by(4) {
            let share = f64::from(end - y - 2) / f64::from(end - top);
            let (color, _) = shade(&self.z, self.z.low * (1.0 - share) + self.z.high * share);
            fill(area, [(start, y), (start + 28, end.min(y + 6))], color)?;
        }
        for (place, label) in scale.ticks() {
            Lettering::FAINT.write(area, label, (start + 40, scale.map(place, (end, top))), key)?;
        }
        Lettering::PLAIN.right().write(area, &self.value.name, (start + 40 + key, top - 26), WIDTH / 4)
    }
}
