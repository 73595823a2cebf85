//! An explained cell for a slide: its arithmetic, its rule, and its rows with the frame marked.

use plotters::prelude::*;

use super::drawing::{
    Area, BLUE, HEAD, INK, Lettering, MARGIN, MUTED, ORANGE, Picture, RULE, WIDTH, fill, line,
};
use super::html::{self, Sheet, SheetColumn};
use super::text;
use crate::base::error::Result;
use crate::base::words;
use crate::insight::{Explanation, Slide};

const PITCH: i32 = 52;
const LETTERS: f64 = 28.0;
const FORMULA: f64 = 34.0;
const PADDING: i32 = 22;

pub struct Explained<'a> {
    explanation: &'a Explanation,
    slide: Slide,
    /// The slide's table, after a column of row numbers.
    sheet: Sheet,
}

impl<'a> Explained<'a> {
    pub fn new(explanation: &'a Explanation, slide: Slide) -> Result<Self> {
        let mut sheet = Sheet::of(&slide.table)?;
        let numbers = slide
            .rows
            .iter()
            .map(|row| Some(row.number.map_or("…".into(), |number| words::grouped(number.into()))));
        for (_, _, cells) in &mut sheet.columns {
            cells
                .iter_mut()
                .zip(&slide.rows)
                .filter(|(_, row)| row.number.is_none())
                .for_each(|(cell, _)| *cell = Some(String::new()));
        }
        sheet.columns.insert(0, ("row".into(), true, numbers.collect()));
        Ok(Self { explanation, slide, sheet })
    }

    fn is_cell(&self, row: usize, column: usize) -> bool {
        column > 0 && self.slide.cell == Some((row, column - 1))
    }

    fn feeds(&self, row: usize, column: usize) -> bool {
        column > 0 && self.slide.rows[row].fed && self.slide.feeding.contains(&(column - 1))
    }

    pub fn html(&self, title: Option<&str>) -> String {
        let (own, command) = self.heading();
        let class = |row: usize, column: Option<usize>| match column {
            None if self.slide.rows[row].fed => "frame",
            None => "outside",
            Some(column) if self.is_cell(row, column) => "cell",
            Some(column) if self.feeds(row, column) => "fed",
            Some(_) => "",
        };
        let [title, command, arithmetic, rule] = [
            title.unwrap_or(&own),
            &command,
            &self.explanation.narrative.arithmetic,
            &self.explanation.narrative.rule,
        ]
        .map(html::escaped);
        let body = format!(
            "<h1>{title}</h1>\n<p class=\"faint\"><code>{command}</code></p>\n<p class=\"formula\">{arithmetic}</p>\n<p>{rule}</p>\n{}",
            self.sheet.html(class)
        );
        html::page(&title, &body)
    }

    fn widths(&self) -> Vec<i32> {
        let most = (WIDTH - 2 * MARGIN) * 2 / self.sheet.columns.len().max(2) as i32;
        let width = |(name, _, cells): &SheetColumn| {
            let texts = cells.iter().map(|cell| cell.as_deref().unwrap_or("null")).chain([name.as_str()]);
            texts.map(|words| text::width(words, 1.1 * LETTERS)).max().unwrap_or(0).min(most) + 2 * PADDING
        };
        self.sheet.columns.iter().map(width).collect()
    }

    fn width(&self) -> i32 {
        (self.widths().iter().sum::<i32>() + 2 * MARGIN).max(1200)
    }

    /// The lines above the table.
    fn prose(&self) -> Vec<(String, Lettering)> {
        let (narrative, room) = (&self.explanation.narrative, self.width() - 2 * MARGIN);
        let parts = [
            (&narrative.arithmetic, Lettering { size: FORMULA, color: BLUE, bold: true, ..Lettering::PLAIN }),
            (&narrative.rule, Lettering { size: LETTERS, ..Lettering::PLAIN }),
        ];
        parts
            .into_iter()
            .flat_map(|(words, style)| {
                text::wrap(words, 1.1 * style.size, room).into_iter().map(move |line| (line, style))
            })
            .collect()
    }
}

impl Picture for Explained<'_> {
    fn heading(&self) -> (String, String) {
        (self.explanation.cell.clone(), self.explanation.command.clone())
    }

    fn size(&self) -> (i32, i32) {
        (self.width(), HEAD + PITCH * (self.prose().len() + self.slide.rows.len() + 2) as i32 + MARGIN / 2)
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()> {
        let (widths, mut top) = (self.widths(), HEAD + PITCH / 2);
        for (words, style) in self.prose() {
            style.write(area, &words, (MARGIN, top), self.width() - 2 * MARGIN)?;
            top += PITCH;
        }
        let (right, first) = (MARGIN + widths.iter().sum::<i32>(), top + PITCH);
        let edge = |row: usize| first + row as i32 * PITCH;
        for (row, own) in self.slide.rows.iter().enumerate() {
            line(area, [(MARGIN, edge(row + 1)), (right, edge(row + 1))], RULE, 2)?;
            if own.fed {
                fill(area, [(MARGIN, edge(row)), (right, edge(row + 1))], ORANGE.mix(0.1))?;
                fill(area, [(MARGIN, edge(row)), (MARGIN + 8, edge(row + 1))], ORANGE)?;
            }
        }
        line(area, [(MARGIN, first), (right, first)], MUTED, 2)?;
        let mut left = MARGIN;
        for (column, ((name, is_number, cells), width)) in self.sheet.columns.iter().zip(widths).enumerate() {
            let plain = Lettering {
                size: LETTERS,
                ..if *is_number { Lettering::PLAIN.right() } else { Lettering::PLAIN }
            };
            let (x, room) =
                (if *is_number { left + width - PADDING } else { left + PADDING }, width - 2 * PADDING);
            Lettering { bold: true, ..plain }.write(area, name, (x, first - PITCH / 2), room)?;
            for (row, cell) in cells.iter().enumerate() {
                let (color, bold) = match cell {
                    _ if self.is_cell(row, column) => (WHITE, true),
                    _ if self.feeds(row, column) => (RGBColor(0xb0, 0x48, 0x00), true),
                    Some(_) if column > 0 && self.slide.rows[row].fed => (INK, false),
                    _ => (MUTED, false),
                };
                if self.is_cell(row, column) {
                    fill(area, [(left + 6, edge(row) + 5), (left + width - 6, edge(row + 1) - 5)], BLUE)?;
                }
                Lettering { color, bold, ..plain }.write(
                    area,
                    cell.as_deref().unwrap_or("null"),
                    (x, edge(row) + PITCH / 2),
                    room,
                )?;
            }
            left += width;
        }
        Ok(())
    }
}
