//! Imports go down only, through the layers of docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each folder of `src`, with the folders that it may use.
const LAYERS: [(&str, &[&str]); 12] = [
    ("base", &[]),
    ("table", &["base"]),
    ("functions", &["base", "table"]),
    ("io", &["base", "table"]),
    ("plan", &["base", "table", "functions", "io"]),
    ("engine", &["base", "table", "functions", "io", "plan"]),
    ("codegen", &["base", "table", "functions", "io", "plan", "engine"]),
    ("lang", &["base", "table", "functions", "io", "plan", "codegen"]),
    ("insight", &["base", "table", "functions", "plan", "engine", "lang"]),
    ("export", &["base", "table", "io", "engine", "insight"]),
    ("workspace", &["base", "table", "io", "plan", "engine", "codegen", "lang", "insight", "export"]),
    ("ui", &["base", "table", "io", "plan", "engine", "lang", "insight", "workspace"]),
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
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let imports = Regex::new(r"\bcrate::(\w+|\{[^;]*;)").unwrap();
    let words = Regex::new(r"\w+").unwrap();
    let mut faults = Vec::new();
    for file in sources(&root) {
        let top = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap());
        let folder = top.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&folder) || file.ends_with("tests.rs") {
            continue;
        }
        let (_, allowed) = LAYERS.iter().find(|(name, _)| *name == folder).expect("each folder is a layer");
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for used in imports.find_iter(code).flat_map(|path| words.find_iter(path.as_str())) {
            let used = used.as_str();
            if used != folder && !allowed.contains(&used) && LAYERS.iter().any(|(name, _)| *name == used) {
                faults.push(format!("{} uses {used}", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
