//! The file formats, and how a file's name tells them apart.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Markdown,
    Parquet,
    Arrow,
    Xlsx,
    /// Read only.
    Log,
    /// Read only.
    Sqlite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

/// Each format's endings, the usual one first.
const ENDINGS: [(Format, &[&str]); 8] = [
    (Format::Csv, &["csv", "txt"]),
    (Format::Tsv, &["tsv", "tab"]),
    (Format::Json, &["json"]),
    (Format::JsonLines, &["jsonl", "ndjson"]),
    (Format::Markdown, &["md", "markdown"]),
    (Format::Parquet, &["parquet", "pq"]),
    (Format::Arrow, &["arrow", "feather", "ipc"]),
    (Format::Xlsx, &["xlsx"]),
];

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Compression {
    pub fn of_path(path: &Path) -> Option<Self> {
        match ending(path).as_str() {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The path without its `.gz` or `.zst`.
    pub(super) fn unpacked_path(path: &Path) -> PathBuf {
        if Self::of_path(path).is_some() { path.with_extension("") } else { path.into() }
    }

    pub(super) fn stem(path: &Path) -> String {
        Self::unpacked_path(path).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub(super) fn usual_ending(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Zstd => "zst",
        }
    }
}

impl Format {
    /// By the name's ending, looking past `.gz` or `.zst`.
    pub fn of_path(path: &Path) -> Option<Self> {
        let ending = ending(&Compression::unpacked_path(path));
        ENDINGS.iter().find(|(_, endings)| endings.contains(&ending.as_str())).map(|(format, _)| *format)
    }

    pub(super) fn usual_endings() -> impl Iterator<Item = &'static str> {
        ENDINGS.iter().map(|(_, endings)| endings[0])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "CSV",
            Self::Tsv => "TSV",
            Self::Json => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Markdown => "Markdown",
            Self::Parquet => "Parquet",
            Self::Arrow => "Arrow",
            Self::Xlsx => "spreadsheet",
            Self::Log => "log",
            Self::Sqlite => "SQLite",
        }
    }

    pub fn is_text(self) -> bool {
        !matches!(self, Self::Parquet | Self::Arrow | Self::Xlsx | Self::Sqlite)
    }
}
