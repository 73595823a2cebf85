//! Files for people to read: charts, explained frames and reports.
//!
//! Pictures are drawn with `plotters`, the same for SVG and PNG. Users' text is only ever given to it, or to a page,
//! through [`text`], so it stays text.

mod chart;
mod drawing;
mod heat;
mod html;
mod plots;
mod raster;
mod report;
mod slide;
mod text;
mod timeline;

use std::path::Path;

pub use report::Report;

use crate::base::error::{Error, Result, fail};
use crate::engine::exec::Context;
use crate::insight::{Insight, Slide};
use drawing::Picture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Svg,
    Png,
    Html,
    Markdown,
}

impl Kind {
    pub const PICTURES: &[Self] = &[Self::Svg, Self::Png];
    pub const SLIDES: &[Self] = &[Self::Svg, Self::Png, Self::Html];
    pub const REPORTS: &[Self] = &[Self::Html, Self::Markdown];

    fn endings(self) -> &'static [&'static str] {
        match self {
            Self::Svg => &["svg"],
            Self::Png => &["png"],
            Self::Html => &["html", "htm"],
            Self::Markdown => &["md", "markdown"],
        }
    }

    /// The one of `allowed` that a path's ending names.
    pub fn of_path(path: &Path, allowed: &[Self]) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        allowed.iter().copied().find(|kind| kind.endings().contains(&ending.as_str())).ok_or_else(|| {
            let endings = Vec::from_iter(allowed.iter().map(|kind| format!(".{}", kind.endings()[0])));
            Error::file("write", path, "its name gives no format that this can be written in")
                .with_hint(format!("end it in {}", endings.join(" or ")))
        })
    }
}

/// A plot, a timeline or an explanation as the bytes of a file. `title` takes the place of its own.
pub fn picture(insight: &Insight, title: Option<&str>, kind: Kind, context: &Context) -> Result<Vec<u8>> {
    match insight {
        Insight::Lines(plot) => plot.to_bytes(title, kind, &context.job),
        Insight::Histogram(plot) => plot.to_bytes(title, kind, &context.job),
        Insight::Bars(plot) => plot.to_bytes(title, kind, &context.job),
        Insight::Heat(plot) => plot.to_bytes(title, kind, &context.job),
        Insight::Timeline(timeline) => timeline.to_bytes(title, kind, &context.job),
        Insight::Explanation(explanation) => {
            let slide = slide::Explained::new(explanation, Slide::new(explanation, context)?)?;
            match kind {
                Kind::Html => Ok(slide.html(title).into_bytes()),
                _ => slide.to_bytes(title, kind, &context.job),
            }
        }
        Insight::Comparison(_) => fail!("a comparison is not a picture"),
    }
}
