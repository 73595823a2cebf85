//! Screens as text for snapshots, with a letter for each cell's style, and as SVG for the manual.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Line;

pub fn plain(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
}

pub fn styled(lines: &[Line]) -> String {
    let mut styles: Vec<Style> = Vec::new();
    let mut map = String::new();
    for line in lines {
        for span in line {
            let letter = match styles.iter().position(|style| *style == span.style) {
                _ if span.style == Style::new() => ' ',
                Some(known) => char::from(b'a' + known as u8),
                None => {
                    styles.push(span.style);
                    char::from(b'a' + styles.len() as u8 - 1)
                }
            };
            map.extend(std::iter::repeat_n(letter, span.width()));
        }
        map.truncate(map.trim_end_matches(' ').len());
        map.push('\n');
    }
    let legend = styles.iter().zip('a'..).map(|(style, letter)| {
        let color = style.fg.map(|color| format!(" colour {color}")).unwrap_or_default();
        format!("{letter}: {:?}{color}\n", style.add_modifier)
    });
    format!("{}{}\n{map}{}", plain(lines), "=".repeat(40), legend.collect::<String>())
}

/// The screens as one SVG that shows each in turn. Without animation it shows the first.
pub fn animated(screens: &[Vec<Line>], columns: usize) -> String {
    const CELL: (usize, usize) = (9, 19);
    const MARGIN: usize = 14;
    const BACKGROUND: &str = "#16181d";
    let (width, height) = (columns * CELL.0 + 2 * MARGIN, screens[0].len() * CELL.1 + 2 * MARGIN);
    let (seconds, share) = (screens.len() as f64 * 1.5, 100.0 / screens.len() as f64);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         font-family='DejaVu Sans Mono,Menlo,Consolas,monospace' font-size='15'>\n\
         <style>g{{animation:turn {seconds}s step-end infinite}}g+g{{opacity:0}}\
         @keyframes turn{{0%{{opacity:1}}{share:.3}%,to{{opacity:0}}}}\
         @media(prefers-reduced-motion){{g{{animation:none}}}}</style>\n\
         <rect width='{width}' height='{height}' rx='8' fill='{BACKGROUND}'/>\n"
    );
    for (index, lines) in screens.iter().enumerate() {
        svg += &format!("<g style='animation-delay:{}s'>\n", index as f64 * 1.5);
        for (line, y) in lines.iter().zip((MARGIN..).step_by(CELL.1)) {
            let mut x = MARGIN;
            for span in line {
                let has = |modifier| span.style.add_modifier.contains(modifier);
                let mut fill = color(span.style.fg);
                if has(Modifier::REVERSED) {
                    svg += &format!(
                        "<rect x='{x}' y='{y}' width='{}' height='{}' fill='{fill}'/>",
                        span.width() * CELL.0,
                        CELL.1
                    );
                    fill = BACKGROUND.into();
                }
                let weight = if has(Modifier::BOLD) { " font-weight='bold'" } else { "" };
                let dim = if has(Modifier::DIM) { " opacity='.5'" } else { "" };
                // Each character is placed by itself, so that columns line up in any font.
                let marks = span.content.chars().zip((x..).step_by(CELL.0)).filter(|(mark, _)| *mark != ' ');
                let (text, places): (String, Vec<String>) =
                    marks.map(|(mark, x)| (mark, x.to_string())).unzip();
                if !text.is_empty() {
                    let (text, places) = (text.replace('&', "&amp;").replace('<', "&lt;"), places.join(" "));
                    svg += &format!(
                        "<text x='{places}' y='{}' fill='{fill}'{weight}{dim}>{text}</text>",
                        y + 15
                    );
                }
                x += span.width() * CELL.0;
            }
            svg.push('\n');
        }
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}

/// A colour of the terminal's 6x6x6 cube, or the plain text's.
fn color(color: Option<Color>) -> String {
    let Some(Color::Indexed(index @ 16..232)) = color else { return "#dcdfe4".into() };
    let level = |place: u8| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / place % 6)];
    format!("#{:02x}{:02x}{:02x}", level(36), level(6), level(1))
}
