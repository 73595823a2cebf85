//! Two axes with round labels, a light grid and a legend.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;

use super::drawing::{Area, HEAD, Lettering, MARGIN, MUTED, RULE, SMALL, WIDTH, fill};
use super::text;
use crate::base::error::Result;
use crate::insight::Axis;

/// An axis for `plotters`, with windrow's own labels, which know dates and zones.
#[derive(Clone)]
pub struct Scale {
    axis: Axis,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    /// With as many labels as fit side by side in `length`.
    pub fn level(axis: Axis, length: i32) -> Self {
        let is_roomy = |scale: &Self| {
            let half = |(_, label): &(f64, String)| f64::from(text::width(label, SMALL)) / 2.0;
            let apart = |pair: &[(f64, String)]| {
                (scale.axis.share(pair[1].0) - scale.axis.share(pair[0].0)) * f64::from(length)
            };
            scale.ticks.windows(2).all(|pair| apart(pair) >= half(&pair[0]) + half(&pair[1]) + 40.0)
        };
        (2..=if axis.ty.is_time() { 13 } else { 10 })
            .rev()
            .map(|most| Self::new(axis.clone(), most))
            .find(is_roomy)
            .unwrap_or_else(|| Self::new(axis, 1))
    }

    pub fn new(axis: Axis, most: usize) -> Self {
        let ticks = axis.ticks(most);
        let labels = text::grouped(ticks.iter().map(|(_, label)| label.as_str()));
        let ticks = ticks.iter().map(|(place, _)| *place).zip(labels).collect();
        Self { axis, ticks }
    }

    pub fn ticks(&self) -> &[(f64, String)] {
        &self.ticks
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.axis.share(*place).clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().map(|(place, _)| *place).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        self.axis.low..self.axis.high
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, place: &f64) -> String {
        self.ticks.iter().find(|(own, _)| own == place).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}

/// The same axis with a share of its length added at each end. One that starts at zero still does.
pub fn padded(axis: &Axis, share: f64) -> Axis {
    let more = (axis.high / 2.0 - axis.low / 2.0) * 2.0 * share;
    let low = if axis.low == 0.0 { 0.0 } else { (axis.low - more).max(f64::MIN) };
    Axis { low, high: (axis.high + more).min(f64::MAX), ty: axis.ty.clone() }
}

pub type Chart<'a, B> = ChartContext<'a, B, Cartesian2d<Scale, Scale>>;

/// Draws the axes from `top` down, each with its name.
pub fn axes<'a, B: DrawingBackend>(
    area: &'a Area<B>,
    top: i32,
    x: (Axis, &str),
    y: (Axis, &str),
) -> Result<Chart<'a, B>> {
    let upright = Scale::new(y.0, 8);
    let left = upright.ticks.iter().map(|(_, label)| text::width(label, SMALL)).max().unwrap_or(0) + 70;
    let level = Scale::level(x.0, WIDTH - 3 * MARGIN - left);
    let mut chart = ChartBuilder::on(area)
        .margin_top(top + 16)
        .margin_left(MARGIN)
        .margin_right(2 * MARGIN)
        .margin_bottom(MARGIN / 2)
        .x_label_area_size(96)
        .y_label_area_size(left)
        .build_cartesian_2d(level, upright)?;
    chart
        .configure_mesh()
        .bold_line_style(RULE.stroke_width(2))
        .axis_style(MUTED.stroke_width(2))
        .set_all_tick_mark_size(8)
        .label_style(Lettering::FAINT.style())
        .axis_desc_style(Lettering::PLAIN.style())
        .x_desc(text::clip(x.1, SMALL, WIDTH / 2))
        .y_desc(text::clip(y.1, SMALL, 600))
        .draw()?;
    Ok(chart)
}

/// Names each colour, in lines under the heading, and gives where they end.
pub fn legend<B: DrawingBackend>(area: &Area<B>, entries: &[(&str, RGBColor)]) -> Result<i32> {
    const SWATCH: i32 = 22;
    let (mut x, mut y) = (MARGIN, HEAD + 16);
    for (name, color) in entries {
        let width = text::width(name, SMALL).min(WIDTH / 3);
        if x + 2 * SWATCH + width > WIDTH - MARGIN {
            (x, y) = (MARGIN, y + 40);
        }
        fill(area, [(x, y - SWATCH / 2), (x + SWATCH, y + SWATCH / 2)], *color)?;
        Lettering::PLAIN.write(area, name, (x + SWATCH + 10, y), width)?;
        x += width + 3 * SWATCH;
    }
    Ok(if entries.is_empty() { HEAD } else { y + 24 })
}
