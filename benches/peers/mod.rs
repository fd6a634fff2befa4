//! The CRF libraries that the benchmarks run beside livener, and the features that they are given.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use livener::formats::conll::{self, Document};

/// The files named in an environment variable, which is a list like `PATH`.
pub fn files(variable: &str) -> Vec<PathBuf> {
    let Some(list) = std::env::var_os(variable) else {
        eprintln!("set {variable}; docs/speed.md says to what");
        std::process::exit(2);
    };
    std::env::split_paths(&list).collect()
}

/// Labelled files in spoken form.
pub fn corpus(variable: &str) -> Vec<Document> {
    let documents = files(variable)
        .into_iter()
        .flat_map(|path| conll::read(&path, None).unwrap());
    documents
        .map(|document| livener::eval::spoken(&document, "en").0)
        .collect()
}

/// IOB2, which has half the labels of BIOES and so is the faster for a peer.
pub fn tags(document: &Document) -> Vec<String> {
    let mut tags = vec![String::from("O"); document.words.len()];
    for span in &document.spans {
        tags[span.start..span.end].fill(format!("I-{}", span.kind));
        tags[span.start] = format!("B-{}", span.kind);
    }
    tags
}

/// The word `offset` from the one `at`, or nothing.
pub fn word_at(words: &[String], at: usize, offset: isize) -> &str {
    let word = at.checked_add_signed(offset).and_then(|at| words.get(at));
    word.map_or("", String::as_str)
}

/// The paper's features that need only the words: token, 3- and 4-grams, suffixes and orthography,
/// at offsets -1 and 0, and token bigrams over -2 to 2.
pub fn features(words: &[String], at: usize) -> Vec<String> {
    let word = |offset: isize| word_at(words, at, offset);
    let mut features: Vec<_> = (-2..2)
        .map(|k| format!("b{k}={}|{}", word(k), word(k + 1)))
        .collect();
    for (offset, word) in [-1, 0].map(|offset| (offset, word(offset))) {
        let letters: Vec<char> = word.chars().collect();
        let grams = letters
            .windows(3)
            .chain(letters.windows(4))
            .map(|gram| ('g', gram));
        let suffixes = (2..=letters.len().min(4)).map(|n| ('s', &letters[letters.len() - n..]));
        let pieces = [('w', &letters[..])]
            .into_iter()
            .chain(grams)
            .chain(suffixes);
        features.extend(
            pieces.map(|(kind, piece)| format!("{kind}{offset}={}", String::from_iter(piece))),
        );
        let orthography = [
            ("one", letters.len() == 1),
            ("i", word.ends_with('i')),
            ("o", word.ends_with('o')),
        ];
        features.extend(
            orthography
                .iter()
                .filter(|test| test.1)
                .map(|(name, _)| format!("{name}{offset}")),
        );
    }
    features
}

/// Writes sequences for `crfsuite.py`: a word's tag and features on each line.
pub fn write_sequences<'a>(
    path: &Path,
    sequences: impl Iterator<Item = (&'a [String], Vec<String>)>,
    features: impl Fn(&[String], usize) -> Vec<String>,
) {
    let mut text = String::new();
    for (words, tags) in sequences {
        for at in 0..words.len() {
            writeln!(
                text,
                "{}\t{}",
                tags.get(at).map_or("O", |tag| tag),
                features(words, at).join("\t")
            )
            .unwrap();
        }
        text.push('\n');
    }
    std::fs::write(path, text).unwrap();
}

/// Runs `crfsuite.py` with the Python in `LIVENER_BENCH_PYTHON`. Returns the seconds that CRFsuite
/// itself took, and the tags that it gave.
pub fn crfsuite(verb: &str, model: &Path, sequences: &Path) -> (f64, Vec<String>) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers/crfsuite.py");
    let mut python = Command::new(&files("LIVENER_BENCH_PYTHON")[0]);
    let output = python
        .arg(script)
        .arg(verb)
        .args([model, sequences])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout).unwrap();
    let mut lines = text.lines();
    (
        lines.next().unwrap().parse().unwrap(),
        lines.map(str::to_owned).collect(),
    )
}
