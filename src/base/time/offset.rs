//! What may follow a time to say its zone: an offset, an abbreviation, or an offset and its name.

use super::iso;

/// Minutes east of UTC. A name with several meanings has its most common one first.
#[rustfmt::skip]
const NAMES: &[(&str, &[i32])] = &[
    ("UTC", &[0]), ("GMT", &[0]), ("UT", &[0]), ("WET", &[0]), ("WEST", &[60]), ("CET", &[60]), ("CEST", &[120]),
    ("MEZ", &[60]), ("MESZ", &[120]), ("EET", &[120]), ("EEST", &[180]), ("MSK", &[180]), ("SAST", &[120]),
    ("PKT", &[300]), ("SGT", &[480]), ("HKT", &[480]), ("JST", &[540]), ("KST", &[540]), ("AWST", &[480]),
    ("ACST", &[570]), ("ACDT", &[630]), ("AEST", &[600]), ("AEDT", &[660]), ("NZST", &[720]), ("NZDT", &[780]),
    ("EST", &[-300]), ("EDT", &[-240]), ("CDT", &[-300]), ("MST", &[-420]), ("MDT", &[-360]), ("PST", &[-480]),
    ("PDT", &[-420]), ("AKST", &[-540]), ("AKDT", &[-480]), ("HST", &[-600]), ("BRT", &[-180]),
    ("CST", &[-360, 480, -300]), ("IST", &[330, 60, 120]), ("BST", &[60, 360]), ("AST", &[-240, 180]),
];
/// Rarer names, or ones that are also words, which count only after the offset that they stand for.
#[rustfmt::skip]
const AFTER_AN_OFFSET: &[(&str, i32)] = &[
    ("WAT", 60), ("MET", 60), ("MEST", 120), ("CAT", 120), ("EAT", 180), ("IDT", 180), ("TRT", 180), ("GST", 240),
    ("NPT", 345), ("ICT", 420), ("WIB", 420), ("WITA", 480), ("MYT", 480), ("PHT", 480), ("PST", 480), ("WIT", 540),
    ("ChST", 600), ("NDT", -150), ("NST", -210), ("ADT", -180), ("ART", -180), ("CDT", -240), ("HDT", -540),
    ("SST", -660),
];
const NORTH_AMERICAN: [&str; 7] = ["EST", "EDT", "CDT", "MST", "MDT", "PST", "PDT"];

/// A zone's abbreviation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ZoneName(&'static (&'static str, &'static [i32]));

impl ZoneName {
    pub fn find(word: &[u8]) -> Option<Self> {
        NAMES.iter().find(|(name, _)| name.as_bytes() == word).map(Self)
    }

    /// The abbreviation that a time's offset was taken from, if it was.
    pub fn behind(text: &[u8]) -> Option<Self> {
        let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
        let is_explained = text.split(|byte| *byte == b':').skip(1).any(|after| {
            after.windows(2).any(|pair| matches!(pair, [b'+', b'0'..=b'9']))
                || after.windows(3).any(|three| matches!(three, [b' ' | b'0'..=b'9', b'-', b'0'..=b'9']))
        });
        words.find_map(Self::find).filter(|_| !is_explained)
    }

    pub fn text(self) -> &'static str {
        self.0.0
    }

    /// Each offset that it is used for, in seconds.
    pub fn meanings(self) -> impl ExactSizeIterator<Item = i32> {
        self.0.1.iter().map(|minutes| minutes * 60)
    }

    /// Beside such a name, `CST` is Chicago's and not China's.
    pub fn is_north_american(self) -> bool {
        NORTH_AMERICAN.contains(&self.text())
    }
}

/// `+01:00`, `Z`, `PST`, `GMT+2`, `+0100 CET` or `+01:00[Europe/Paris]`, in seconds east of UTC.
pub fn parse(text: &[u8]) -> Option<i32> {
    iso::parse_offset(text).or_else(|| {
        let text = text.trim_ascii_start();
        let (first, name) =
            text.split_at(text.iter().position(|byte| b" ([".contains(byte)).unwrap_or(text.len()));
        let offset = alone(first)?;
        (name.is_empty() || is_javascript(first, name) || is_name_for(offset, name.trim_ascii_start()))
            .then_some(offset)
    })
}

fn alone(text: &[u8]) -> Option<i32> {
    if let Some(name) = ZoneName::find(text) {
        return name.meanings().next();
    }
    let text = text.strip_prefix(b"GMT").or(text.strip_prefix(b"UTC")).unwrap_or(text);
    match *text {
        [sign, hour] => iso::parse_offset(&[sign, b'0', hour]),
        [sign, hour, b':', tens, ones] => iso::parse_offset(&[sign, b'0', hour, tens, ones]),
        _ => iso::parse_offset(text),
    }
}

/// `GMT+0100 (Central European Standard Time)`, with the name in the browser's language.
fn is_javascript(offset: &[u8], after: &[u8]) -> bool {
    const WORDS_FOR_TIME: [&str; 11] =
        [" time", "zeit", "heure", "hor", "ora ", "tijd", "tid", "время", "時", "时", "시"];
    let ([b'G', b'M', b'T', _, _, _, _, _], [b' ', b'(', name @ .., b')']) = (offset, after) else {
        return false;
    };
    let name = String::from_utf8_lossy(name).to_lowercase();
    !name.contains(['(', ')']) && WORDS_FOR_TIME.iter().any(|word| name.contains(word))
}

/// Whether `text` only says `offset` again. Anything else after a time is a message, and must not be lost.
fn is_name_for(offset: i32, text: &[u8]) -> bool {
    let is_rare = |name: &[u8]| {
        AFTER_AN_OFFSET.iter().any(|(rare, minutes)| rare.as_bytes() == name && minutes * 60 == offset)
    };
    let is_short_name = |name: &[u8]| match ZoneName::find(name) {
        _ if is_rare(name) => true,
        Some(name) => name.meanings().any(|meaning| meaning == offset),
        None => alone(name) == Some(offset),
    };
    match text {
        [b'[', name @ .., b']'] => is_short_name(name) || str::from_utf8(name).is_ok_and(is_iana),
        [b'(', name @ .., b')'] => is_short_name(name),
        name => is_short_name(name),
    }
}

/// By its form, since looking a name up for each row would be slow.
fn is_iana(name: &str) -> bool {
    const AREAS: [&str; 12] = [
        "Africa",
        "America",
        "Antarctica",
        "Arctic",
        "Asia",
        "Atlantic",
        "Australia",
        "Etc",
        "Europe",
        "Indian",
        "Pacific",
        "US",
    ];
    name.split_once('/').is_some_and(|(area, place)| {
        AREAS.contains(&area) && place.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c))
    })
}
