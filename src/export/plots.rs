//! Lines, scatter plots, histograms and bars as pictures.

use plotters::prelude::*;

use super::chart::{Scale, axes, legend, padded};
use super::drawing::{
    Area, BLUE, HEAD, Lettering, MARGIN, MUTED, ORANGE, Picture, RULE, SERIES, SMALL, WIDTH, fill, line,
};
use super::text;
use crate::base::error::Result;
use crate::base::words;
use crate::insight::{Axis, Bars, Histogram, Lines};
use crate::table;

impl Picture for Lines {
    fn heading(&self) -> (String, String) {
        let partial =
            self.partial_from.map(|_| "a hollow point is a window that the data covers only in part");
        let parts =
            Vec::from_iter([self.period.as_str()].into_iter().chain(partial).filter(|part| !part.is_empty()));
        (self.title.clone(), parts.join(" · "))
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()> {
        let named = self.series.iter().zip(SERIES).map(|(series, color)| (series.name.as_str(), color));
        let is_named =
            self.series.len() > 1 || self.series.iter().all(|series| series.name != self.values[0].name);
        let top = legend(area, &Vec::from_iter(named.filter(|_| is_named)))?;
        let names = Vec::from_iter(self.values.iter().map(|value| value.name.as_str())).join(", ");
        // An axis that nearly starts at zero would make small differences look large for no gain.
        let starts_at_zero = self.is_joined && (0.0..self.y.high / 3.0).contains(&self.y.low);
        let y = Axis { low: if starts_at_zero { 0.0 } else { self.y.low }, ..self.y.clone() };
        let x = padded(&self.x, if self.is_joined { 0.005 } else { 0.03 });
        let mut chart = axes(area, top, (x, &self.x_name), (padded(&y, 0.05), &names))?;
        let points = self.series.iter().map(|series| series.points().count()).sum::<usize>();
        for (series, color) in self.series.iter().zip(SERIES) {
            if !self.is_joined {
                let (radius, opacity) = if points > 2000 { (4, 0.45) } else { (7, 0.7) };
                chart.draw_series(
                    series.points().map(|point| Circle::new(point, radius, color.mix(opacity).filled())),
                )?;
                continue;
            }
            let count = series.points().count();
            let stroke = color.stroke_width(if count > 1000 {
                2
            } else if count > 200 {
                3
            } else {
                4
            });
            chart.draw_series(series.pieces.iter().map(|piece| PathElement::new(piece.clone(), stroke)))?;
            let marked = series.pieces.iter().filter(|piece| piece.len() == 1 || count <= 40).flatten();
            chart.draw_series(marked.map(|point| Circle::new(*point, 6, color.filled())))?;
            let partial =
                series.points().filter(|point| self.partial_from.is_some_and(|from| point.0 >= from));
            chart.draw_series(partial.flat_map(|point| {
                [Circle::new(point, 9, color.filled()), Circle::new(point, 6, WHITE.filled())]
            }))?;
        }
        Ok(())
    }
}

impl Picture for Histogram {
    fn heading(&self) -> (String, String) {
        let values = words::count(self.counts.iter().sum::<i64>() as usize, "value");
        (
            format!("distribution of {}", self.value.name),
            format!("{values} in {}", words::count(self.counts.len(), "bin")),
        )
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()> {
        let most = self.counts.iter().copied().fold(1, i64::max) as f64;
        let y = Axis { ty: table::Type::Int, low: 0.0, high: most };
        let mut chart = axes(area, HEAD, (self.x.clone(), &self.value.name), (padded(&y, 0.05), "count"))?;
        let (bins, gap) = (self.counts.len() as f64, u32::from(self.counts.len() <= 200));
        let edge = |bin: usize| self.x.low * (1.0 - bin as f64 / bins) + self.x.high * (bin as f64 / bins);
        let bar = |(bin, count): (usize, &i64)| {
            // A lone outlier stays in sight.
            let mut bar = Rectangle::new(
                [(edge(bin), 0.0), (edge(bin + 1), (*count as f64).max(most / 250.0))],
                BLUE.filled(),
            );
            bar.set_margin(0, 0, gap, gap);
            bar
        };
        chart.draw_series(self.counts.iter().enumerate().filter(|(_, count)| **count > 0).map(bar))?;
        Ok(())
    }
}

/// From one bar to the next.
fn pitch(bars: usize) -> i32 {
    (720 / bars.max(1) as i32).clamp(38, 72)
}

impl Picture for Bars {
    fn heading(&self) -> (String, String) {
        let (drawn, all) = (self.bars.len(), self.table.rows());
        (
            self.title.clone(),
            if drawn < all {
                format!("the first {drawn} of {}", words::grouped(all as u128))
            } else {
                String::new()
            },
        )
    }

    fn size(&self) -> (i32, i32) {
        (WIDTH, HEAD + pitch(self.bars.len()) * self.bars.len() as i32 + 130)
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()> {
        let (pitch, bottom) = (pitch(self.bars.len()), self.size().1 - 120);
        let values = text::grouped(self.bars.iter().map(|(_, value, _)| value.as_str()));
        let labels =
            self.bars.iter().map(|(label, ..)| text::width(label, SMALL)).max().unwrap_or(0).min(WIDTH / 3);
        let beside =
            values.iter().map(|value| text::width(value, SMALL)).max().unwrap_or(0).min(WIDTH / 5) + 16;
        let ty = self.table.columns()[1].ty();
        let Some(axis) = Axis::spanning(ty, self.bars.iter().map(|bar| bar.2).chain([0.0])) else {
            return Ok(());
        };
        let ends = (MARGIN + labels + 20 + if axis.low < 0.0 { beside } else { 0 }, WIDTH - MARGIN - beside);
        let scale = Scale::level(axis, ends.1 - ends.0);
        for (place, label) in scale.ticks() {
            let x = scale.map(place, ends);
            line(area, [(x, HEAD), (x, bottom)], RULE, 2)?;
            Lettering::FAINT.centred().write(area, label, (x, bottom + 26), WIDTH)?;
        }
        let zero = scale.map(&0.0, ends);
        for (((label, _, size), value), y) in
            self.bars.iter().zip(&values).zip((HEAD + 5 + pitch / 2..).step_by(pitch as usize))
        {
            let (end, half) = (scale.map(size, ends), pitch * 3 / 8);
            let (color, style, step) = if *size < 0.0 {
                (ORANGE, Lettering::PLAIN.right(), -12)
            } else {
                (BLUE, Lettering::PLAIN, 12)
            };
            fill(area, [(zero.min(end), y - half), (zero.max(end), y + half)], color)?;
            Lettering::PLAIN.right().write(area, label, (MARGIN + labels, y), labels)?;
            style.write(area, value, (end + step, y), beside)?;
        }
        line(area, [(zero, HEAD), (zero, bottom)], MUTED, 2)?;
        let name = self.table.schema().names().nth(1).unwrap_or_default();
        Lettering::PLAIN.centred().write(area, name, ((ends.0 + ends.1) / 2, bottom + 72), WIDTH / 2)
    }
}
