//! A `plotters` backend for PNG. Its own bitmap backend does not smooth thick lines and needs the system's fonts, so
//! `tiny-skia` fills the shapes here, letters included.

use std::convert::Infallible;
use std::io::Write;

use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontStyle,
    FontTransform,
};
use tiny_skia::{FillRule, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};
use ttf_parser::{GlyphId, OutlineBuilder};

use super::drawing::SIZE_PER_EM;
use super::text::{FONT, advance};

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

pub struct Raster<'a> {
    pub pixels: &'a mut Pixmap,
    /// Set if the font lacks some character.
    pub lacks: &'a mut Option<char>,
}

fn paint(color: BackendColor) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(color.rgb.0, color.rgb.1, color.rgb.2, (color.alpha * 255.0) as u8);
    paint
}

impl Raster<'_> {
    /// Fills the path, or else strokes it this wide.
    fn put(
        &mut self,
        path: Option<Path>,
        color: BackendColor,
        stroke: Option<f32>,
        place: Transform,
    ) -> Drawn {
        match (path, stroke) {
            (None, _) => {}
            (Some(path), None) => self.pixels.fill_path(&path, &paint(color), FillRule::Winding, place, None),
            (Some(path), Some(width)) => {
                let stroke = Stroke {
                    width,
                    line_cap: LineCap::Butt,
                    line_join: LineJoin::Round,
                    ..Stroke::default()
                };
                self.pixels.stroke_path(&path, &paint(color), &stroke, place, None);
            }
        }
        Ok(())
    }

    fn shape(&mut self, path: Option<Path>, style: &impl BackendStyle, fill: bool) -> Drawn {
        self.put(path, style.color(), (!fill).then(|| style.stroke_width() as f32), Transform::identity())
    }
}

/// A line of letters, in the font's units with up as up.
struct Letters {
    path: PathBuilder,
    left: f32,
}

impl OutlineBuilder for Letters {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.left + x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.left + x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.quad_to(self.left + x1, y1, self.left + x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.path.cubic_to(self.left + x1, y1, self.left + x2, y2, self.left + x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}

impl DrawingBackend for Raster<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        (self.pixels.width(), self.pixels.height())
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, color: BackendColor) -> Drawn {
        self.draw_rect((x, y), (x + 1, y + 1), &color, true)
    }

    fn draw_line<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S) -> Drawn {
        self.draw_path([from, to], style)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
        fill: bool,
    ) -> Drawn {
        let rect = Rect::from_ltrb(from.0 as f32, from.1 as f32, to.0 as f32, to.1 as f32);
        self.shape(rect.map(PathBuilder::from_rect), style, fill)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        points: I,
        style: &S,
    ) -> Drawn {
        let mut path = PathBuilder::new();
        for (x, y) in points {
            if path.is_empty() { path.move_to(x as f32, y as f32) } else { path.line_to(x as f32, y as f32) }
        }
        self.shape(path.finish(), style, false)
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        (x, y): BackendCoord,
        radius: u32,
        style: &S,
        fill: bool,
    ) -> Drawn {
        self.shape(PathBuilder::from_circle(x as f32, y as f32, radius as f32), style, fill)
    }

    /// Places text as the SVG backend does.
    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): BackendCoord) -> Drawn {
        let Some(font) = FONT.as_ref() else { return Ok(()) };
        let (em, mut letters) =
            (f32::from(font.units_per_em()), Letters { path: PathBuilder::new(), left: 0.0 });
        for character in text.chars() {
            let glyph = font.glyph_index(character);
            *self.lacks = self.lacks.or(glyph.is_none().then_some(character));
            font.outline_glyph(glyph.unwrap_or(GlyphId(0)), &mut letters);
            letters.left += advance(character) as f32 * em;
        }
        let across = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        let down = match style.anchor().v_pos {
            VPos::Top => 0.76,
            VPos::Center => 0.26,
            VPos::Bottom => -0.26,
        };
        let turn = if matches!(style.transform(), FontTransform::Rotate270) { -90.0 } else { 0.0 };
        let scale = (style.size() / SIZE_PER_EM) as f32 / em;
        let place = Transform::from_translate(x as f32, y as f32).pre_rotate(turn).pre_scale(scale, -scale);
        let (place, path) = (place.pre_translate(-across * letters.left, -down * em), letters.path.finish());
        // Only the regular weight is bundled.
        if matches!(style.style(), FontStyle::Bold) {
            self.put(path.clone(), style.color(), Some(em / 28.0), place)?;
        }
        self.put(path, style.color(), None, place)
    }
}

/// Opaque pixels as a PNG file, at 192 dots to the inch so that a page shows it as large as the SVG.
pub fn png(pixels: &Pixmap) -> std::io::Result<Vec<u8>> {
    const DOTS_PER_METRE: [u8; 4] = 7559u32.to_be_bytes();
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    for row in pixels.data().chunks(4 * pixels.width() as usize) {
        // Each row starts with its filter, and 0 is none.
        let mut line = vec![0];
        row.chunks(4).for_each(|pixel| line.extend_from_slice(&pixel[..3]));
        packer.write_all(&line)?;
    }
    let header =
        [&pixels.width().to_be_bytes()[..], &pixels.height().to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let density = [&DOTS_PER_METRE[..], &DOTS_PER_METRE, &[1]].concat();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, data) in
        [(b"IHDR", header), (b"pHYs", density), (b"IDAT", packer.finish()?), (b"IEND", Vec::new())]
    {
        let (chunk, mut sum) = ([&name[..], &data].concat(), flate2::Crc::new());
        sum.update(&chunk);
        file.extend([&(data.len() as u32).to_be_bytes()[..], &chunk, &sum.sum().to_be_bytes()].concat());
    }
    Ok(file)
}
