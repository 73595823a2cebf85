//! Text in other encodings, as UTF-8.

use super::BUFFER;
use crate::base::error::{Error, Result};
use crate::base::words;
use encoding_rs::{Decoder, DecoderResult, Encoding};
use std::io::{self, BufRead, BufReader, Read};

pub fn named(name: &str) -> Result<&'static Encoding> {
    let label = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
    let bare = words::loosened(name);
    // Python's and Windows' names, where the web's differ by more than punctuation.
    let usual = match bare.as_str() {
        "utf8sig" | "utf8bom" | "u8" | "cp65001" => "utf-8",
        "utf16" | "utf16le" | "u16" | "cp1200" => "utf-16le",
        "utf16be" | "cp1201" => "utf-16be",
        "cp932" | "shiftjis" | "mskanji" => "shift_jis",
        "cp936" | "ms936" | "euccn" => "gbk",
        "cp949" | "ms949" | "uhc" | "euckr" => "euc-kr",
        "cp950" | "ms950" => "big5",
        "cp874" => "windows-874",
        "eucjp" | "ujis" => "euc-jp",
        "latin" => "latin1",
        "latin9" => "iso-8859-15",
        "macroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        other => other,
    };
    [name, &name.replace('_', "-"), usual].into_iter().find_map(label).ok_or_else(|| {
        Error::new(format!("no encoding named `{}`", words::excerpt(name))).with_hint(
            "usual ones are windows-1252, windows-1250, windows-1251, macintosh, utf-16le, shift_jis and gbk",
        )
    })
}

pub fn decoded(bytes: Box<dyn Read + Send>, encoding: &'static Encoding) -> Box<dyn Read + Send> {
    let decoder = Some(encoding.new_decoder_without_bom_handling());
    let inner = BufReader::with_capacity(BUFFER, bytes);
    Box::new(BufReader::with_capacity(BUFFER, Decoded { inner, decoder }))
}

struct Decoded {
    inner: BufReader<Box<dyn Read + Send>>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
}

impl Read for Decoded {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.inner.fill_buf()?;
            let last = bytes.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, out, last);
            if let DecoderResult::Malformed(..) = result {
                return Err(io::Error::other(format!(
                    "it holds bytes that are not {}",
                    decoder.encoding().name()
                )));
            }
            self.inner.consume(read);
            self.decoder.take_if(|_| last);
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
