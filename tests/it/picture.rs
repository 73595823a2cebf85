//! Screens as text for snapshots, with a letter for each cell's style.

use ratatui::style::Style;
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
