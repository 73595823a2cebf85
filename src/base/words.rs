//! How counts, sizes and near misses are put into words, the same in every message.

/// A bar of each height, in eighths of a line.
pub const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// `1234567` as `1,234,567`.
pub fn grouped(number: u128) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row`, `2,000 rows`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(number as u128))
}

/// `1 row has`, `2 rows have`.
pub fn count_with(number: usize, noun: &str, singular: &str, plural: &str) -> String {
    format!("{} {}", count(number, noun), if number == 1 { singular } else { plural })
}

/// `512 B`, `1.5 GiB`.
pub fn bytes(size: u128) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match (size.max(1).ilog2() as usize / 10).min(UNITS.len() - 1) {
        0 => format!("{size} B"),
        power => format!("{:.1} {}", size as f64 / 1024f64.powi(power as i32), UNITS[power]),
    }
}

/// The start of a user's value, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 60;
    match text.char_indices().nth(CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The candidate that `typed` is most likely a slip for, if any is likely.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = excerpt(typed).to_lowercase();
    let slips =
        candidates.into_iter().filter_map(|name| Some((slips(&typed, &excerpt(name).to_lowercase())?, name)));
    slips.min_by_key(|(slips, _)| *slips).map(|(_, name)| name)
}

/// How many slips of the fingers make `typed` of `meant`, if so many are likely in a word of its length.
fn slips(typed: &str, meant: &str) -> Option<usize> {
    let (distance, length) = (strsim::osa_distance(typed, meant), typed.chars().count());
    let start = typed.chars().zip(meant.chars()).take_while(|(a, b)| a == b).count();
    let is_likely = match distance {
        // One other letter makes many a short word, so only a key beside the right one counts.
        1 if length <= 4 && strsim::hamming(typed, meant) == Ok(1) => {
            typed.chars().zip(meant.chars()).all(|(a, b)| a == b || are_neighbours(a, b))
        }
        0 | 1 => true,
        2 => length >= 8 || length >= 6 && start >= 2,
        _ => distance <= length / 3 && start >= 1,
    };
    is_likely.then_some(distance)
}

/// Whether two keys touch on a keyboard. Of a letter that is on none of its rows nothing is known.
fn are_neighbours(a: char, b: char) -> bool {
    const ROWS: [&str; 4] = ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"];
    let place = |key: char| ROWS.iter().enumerate().find_map(|(row, keys)| Some((row, keys.find(key)?)));
    place(a).zip(place(b)).is_none_or(|(a, b)| a.0.abs_diff(b.0) <= 1 && a.1.abs_diff(b.1) <= 1)
}

/// Whether `typed` could be a slip for `meant` at all, where overlooking one would give a wrong answer.
pub fn could_mean(typed: &str, meant: &str) -> bool {
    let [typed, meant] = [typed, meant].map(|word| excerpt(word).to_lowercase());
    strsim::osa_distance(&typed, &meant) <= typed.chars().count().div_ceil(3)
}

/// Names the candidate that `typed` is most likely a slip for.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(typed, candidates).map(did_you_mean)
}

pub fn did_you_mean(meant: impl std::fmt::Display) -> String {
    format!("did you mean `{}`?", excerpt(&meant.to_string()))
}

/// A name without its case and punctuation.
pub fn loosened(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What is wrong with a regular expression, without the library's picture of it.
pub fn regex_fault(cause: &regex::Error) -> String {
    cause.to_string().rsplit("error: ").next().unwrap_or_default().to_owned()
}

/// The places that show a float to four digits, and to the cent, without needless zeros. `None`
/// if it is better written with an exponent, or is not finite.
pub fn float_places(value: f64) -> Option<usize> {
    if value == 0.0 {
        return Some(0);
    }
    (1e-4..1e15).contains(&value.abs()).then(|| {
        let most = (3 - value.abs().log10().floor() as i32).max(2) as usize;
        // Zeros that come from rounding stay, or 2.00001 would pass for a whole number.
        let exact = |places: &usize| format!("{value:.places$}").parse() == Ok(value);
        (0..most).find(exact).unwrap_or(most)
    })
}

/// A float for the eye, rounded to `places` unless it needs an exponent.
pub fn float(value: f64, places: usize) -> String {
    match float_places(value) {
        Some(_) => format!("{value:.places$}"),
        None => format!("{value:.4e}"),
    }
}
