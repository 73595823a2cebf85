//! What every picture shares: its size, colours, lettering and heading, and the two files that it can become.
//!
//! `plotters` places everything on whole units, so a picture is drawn twice as large as it is shown.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::raster::{self, Raster};
use super::{Kind, text};
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::insight::Lines;

pub const WIDTH: i32 = 1800;
pub const MARGIN: i32 = 48;
/// Where the heading ends.
pub const HEAD: i32 = 140;
/// The size of ordinary lettering.
pub const SMALL: f64 = 25.0;
/// `plotters` gives a font's size as the height of a line.
pub const SIZE_PER_EM: f64 = 1.24;

pub const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub const MUTED: RGBColor = RGBColor(0x59, 0x63, 0x6e);
pub const RULE: RGBColor = RGBColor(0xe3, 0xe6, 0xea);
pub const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
pub const ORANGE: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
/// Okabe and Ito's colours, which colour-blind readers can tell apart, with a grey for their yellow.
pub const SERIES: [RGBColor; Lines::MOST_SERIES] = [
    BLUE,
    ORANGE,
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x99, 0x99, 0x99),
];

pub type Area<Backend> = DrawingArea<Backend, Shift>;

impl<Cause: std::error::Error + Send + Sync> From<DrawingAreaErrorKind<Cause>> for Error {
    fn from(cause: DrawingAreaErrorKind<Cause>) -> Self {
        Self::new(format!("cannot draw it: {cause}"))
    }
}

/// How some text is set.
#[derive(Clone, Copy)]
pub struct Lettering {
    pub size: f64,
    pub color: RGBColor,
    pub bold: bool,
    pub side: HPos,
}

impl Lettering {
    pub const PLAIN: Self = Self { size: SMALL, color: INK, bold: false, side: HPos::Left };
    pub const FAINT: Self = Self { color: MUTED, ..Self::PLAIN };

    pub fn right(self) -> Self {
        Self { side: HPos::Right, ..self }
    }

    pub fn centred(self) -> Self {
        Self { side: HPos::Center, ..self }
    }

    pub fn style(self) -> TextStyle<'static> {
        let weight = if self.bold { FontStyle::Bold } else { FontStyle::Normal };
        FontDesc::new(FontFamily::Name(text::FAMILIES), self.size * SIZE_PER_EM, weight).color(&self.color)
    }

    /// Writes as much of `words` as fits in `room`, level with `at`.
    pub fn write<B: DrawingBackend>(
        self,
        area: &Area<B>,
        words: &str,
        at: (i32, i32),
        room: i32,
    ) -> Result<()> {
        // Bold letters are wider than those that were measured.
        let words = text::clip(words, if self.bold { self.size * 1.08 } else { self.size }, room);
        Ok(area.draw_text(&words, &self.style().pos(Pos::new(self.side, VPos::Center)), at)?)
    }
}

pub fn fill<B: DrawingBackend>(area: &Area<B>, corners: [(i32, i32); 2], color: impl Color) -> Result<()> {
    Ok(area.draw(&Rectangle::new(corners, color.filled()))?)
}

pub fn line<B: DrawingBackend>(
    area: &Area<B>,
    ends: [(i32, i32); 2],
    color: RGBColor,
    width: u32,
) -> Result<()> {
    Ok(area.draw(&PathElement::new(ends, color.stroke_width(width)))?)
}

pub trait Picture {
    /// Its title, and a line to go under that.
    fn heading(&self) -> (String, String);

    fn size(&self) -> (i32, i32) {
        (WIDTH, 1000)
    }

    /// Draws all but the heading.
    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Result<()>;

    fn draw_whole<B: DrawingBackend>(&self, backend: B, title: Option<&str>) -> Result<()> {
        let (area, (own, detail)) = (backend.into_drawing_area(), self.heading());
        let (title, detail) = match title {
            Some(title) if detail.is_empty() => (title, own.clone()),
            Some(title) => (title, format!("{own} · {detail}")),
            None => (own.as_str(), detail),
        };
        let room = self.size().0 - 2 * MARGIN;
        fill(&area, [(0, 0), self.size()], WHITE)?;
        Lettering { size: 36.0, bold: true, ..Lettering::PLAIN }.write(&area, title, (MARGIN, 60), room)?;
        Lettering::FAINT.write(&area, &detail, (MARGIN, 106), room)?;
        self.draw(&area)?;
        Ok(area.present()?)
    }

    fn to_bytes(&self, title: Option<&str>, kind: Kind, job: &Job) -> Result<Vec<u8>> {
        let (width, height) = (self.size().0 as u32, self.size().1 as u32);
        if kind != Kind::Png {
            let mut svg = String::new();
            self.draw_whole(SVGBackend::with_string(&mut svg, (width, height)), title)?;
            let shown =
                format!("<svg stroke-linejoin=\"round\" width=\"{}\" height=\"{}\"", width / 2, height / 2);
            return Ok(svg
                .replacen(&format!("<svg width=\"{width}\" height=\"{height}\""), &shown, 1)
                .into_bytes());
        }
        job.admit("the picture", height.into(), 8 * width as usize)?;
        let mut pixels =
            tiny_skia::Pixmap::new(width, height).ok_or_else(|| Error::new("the picture has no size"))?;
        let mut lacks = None;
        self.draw_whole(Raster { pixels: &mut pixels, lacks: &mut lacks }, title)?;
        if let Some(character) = lacks {
            job.note(format!(
                "a PNG has Latin, Greek and Cyrillic letters, so `{character}` is a box; SVG keeps any"
            ));
        }
        Ok(raster::png(&pixels)?)
    }
}
