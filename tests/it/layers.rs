//! Imports go down only, through the layers of docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may use those in earlier rows. Within a row, it may use those before it.
const LAYERS: [&[&str]; 6] = [
    &["words", "error", "job", "processor", "parallel", "time"],
    &["table"],
    &["plan", "kernel", "io", "store"],
    &["lineage", "exec", "codegen", "lang", "insight"],
    &["workspace"],
    &["render", "explorer", "learn", "repl", "batch", "cli"],
];

/// What a module does without, though it lies below.
const KEPT_APART: [(&str, &str); 9] = [
    ("lang", "kernel"),
    ("codegen", "kernel"),
    ("lang", "exec"),
    ("render", "kernel"),
    ("explorer", "kernel"),
    ("learn", "kernel"),
    ("repl", "kernel"),
    ("batch", "kernel"),
    ("cli", "kernel"),
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(inside) => inside.flat_map(|file| sources(&file.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then(|| path.to_owned()))
        }
    }
}

#[test]
fn imports_go_down_only() {
    let (order, root) = (LAYERS.concat(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let place = |module: &str| order.iter().position(|other| *other == module);
    let (paths, words) = (Regex::new(r"\bcrate::(\w+|\{[^;]*;)").unwrap(), Regex::new(r"\w+").unwrap());
    let mut faults = Vec::new();
    for file in sources(&root) {
        let top = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap());
        let module = top.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) || file.ends_with("tests.rs") {
            continue;
        }
        assert!(place(module).is_some(), "`{module}` is in no layer");
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for used in
            paths.find_iter(code).flat_map(|path| words.find_iter(path.as_str())).map(|word| word.as_str())
        {
            if place(used) > place(module) || KEPT_APART.contains(&(module, used)) {
                faults.push(format!("{} uses {used}", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
