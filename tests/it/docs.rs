//! Runs every example in the manual and the README.
//!
//! A `windrow` block holds commands. A `csv` block after it is their exact output, and an `error`
//! block is text that their failure must contain. A `text` block straight after it is their notes,
//! which may be wrapped. A page's blocks share one session. An `sh` block is run if it gives windrow a sample.

use std::fs;
use std::path::{Path, PathBuf};

use windrow::lang;
use windrow::ui::render::{self, Terminal};
use windrow::workspace::Outcome;

use crate::desk::{Desk, csv};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> impl Iterator<Item = PathBuf> {
    files_in("docs").chain(files_in("")).filter(|path| path.extension().is_some_and(|end| end == "md"))
}

/// Each fenced block's language and text. A `text` block with prose above it is no output, and is called `aside`.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    let parts: Vec<&str> = page.split("\n```").collect();
    let mut blocks = Vec::new();
    for [prose, block] in parts.as_chunks().0 {
        let (language, text) = block.split_once('\n').unwrap_or((block, ""));
        blocks.push((if language == "text" && !prose.trim().is_empty() { "aside" } else { language }, text));
    }
    blocks
}

fn desk_with_samples() -> Desk {
    let desk = Desk::new();
    fs::create_dir(desk.path("samples")).unwrap();
    for sample in files_in("samples") {
        fs::copy(&sample, desk.path("samples").join(sample.file_name().unwrap())).unwrap();
    }
    desk
}

/// What is wrong with a page's examples.
fn faults(page: &str, sessions_are_shared: bool) -> Vec<String> {
    let (blocks, desk) = (blocks(page), desk_with_samples());
    let (mut workspace, mut faults) = (desk.workspace(), Vec::new());
    for (index, (_, commands)) in blocks.iter().enumerate().filter(|(_, block)| block.0 == "windrow") {
        if !sessions_are_shared {
            workspace = desk.workspace();
        }
        let job = workspace.job();
        let mut run = |_, statement| workspace.run(statement, &job);
        let statements = lang::parse(commands);
        let outcome = statements
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|all| all.iter().try_fold(Outcome::NOTHING, &mut run));
        let notes: Vec<String> =
            job.take_notes().iter().map(|note| render::note(note, &Terminal::PIPE)).collect();
        let result = outcome.and_then(|outcome| match outcome {
            Outcome::Question(question) => Err(question.refusal()),
            outcome => csv(&outcome),
        });
        let result = result.map_err(|error| render::error(&error, &Terminal::PIPE));
        let holds = match (&result, blocks.get(index + 1)) {
            (Ok(output), Some(("csv", wanted))) => output.trim_end() == wanted.trim_end(),
            (Ok(_), Some(("text", wanted))) => {
                notes.join(" ").split_whitespace().eq(wanted.split_whitespace())
            }
            (Err(message), Some(("error", wanted))) => {
                wanted.lines().all(|line| message.contains(line.trim()))
            }
            (_, Some(("error", _))) => false,
            (result, _) => result.is_ok(),
        };
        if !holds {
            faults.push(format!(
                "{commands}\n-- gave --\n{}\n{}",
                result.unwrap_or_else(|message| message),
                notes.join("\n")
            ));
        }
    }
    faults
}

#[test]
fn every_example_runs_and_gives_what_its_page_says() {
    let mut report = String::new();
    for path in pages() {
        // The reference's examples are those of `help`, so each must stand alone.
        for fault in faults(&fs::read_to_string(&path).unwrap(), !path.ends_with("commands.md")) {
            report += &format!("== {} ==\n{fault}\n", path.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[cfg(unix)]
#[test]
fn the_shell_examples_run_without_an_error() {
    let mut count = 0;
    for page in pages().map(|path| fs::read_to_string(path).unwrap()) {
        for (language, script) in blocks(&page) {
            if language == "sh" && script.contains("samples/") && !script.contains("cargo ") {
                let ran = crate::running::shell(&desk_with_samples(), &format!("set -e\n{script}"));
                assert!(ran.status == 0 && !ran.err.contains("error"), "{script}\n{ran:?}");
                count += 1;
            }
        }
    }
    assert!(count > 0);
}

/// The names that a link's `#` can have, as GitHub makes them from the headings.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|mark: char| !mark.is_alphanumeric() && !"-_".contains(mark), "")
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let mut broken = Vec::new();
    for path in pages() {
        for found in link.captures_iter(&fs::read_to_string(&path).unwrap()) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has =
                |name: &str| anchors(&fs::read_to_string(&target).unwrap()).any(|anchor| anchor == name);
            if !target.exists() || found.get(2).is_some_and(|name| !has(name.as_str())) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn a_wrong_example_is_caught() {
    let page = |after: &str| format!("\n```windrow\nvalues (a) (1)\n```\n\n```{after}\n```\n");
    assert_eq!(faults(&page("csv\na\n1"), true), [""; 0]);
    assert_eq!(faults(&page("csv\na\n2"), true).len(), 1);
    assert_eq!(faults(&page("error\nno column"), true).len(), 1);
    assert_eq!(faults(&page("text\nnote: none was given"), true).len(), 1);
}

#[test]
fn the_command_reference_is_what_the_registry_says() {
    let (path, reference) = (project("docs/commands.md"), lang::reference());
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &reference).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|page| page == reference);
    assert!(is_current, "docs/commands.md is out of date: run `INSTA_UPDATE=always cargo test reference`");
}
