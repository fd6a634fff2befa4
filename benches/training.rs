//! Training time and F1 beside CRFsuite's L-BFGS, on the same data and features, one core each.
//! docs/speed.md says how to run it.

mod peers;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use livener::eval::{Score, evaluate};
use livener::train::{Config, Inputs, train};
use livener::{Model, Settings};

/// The features of `peers::features`, and nothing else.
const SAME_FEATURES: &str = r#"
preset = "paper"
features.linear = [
    { template = "token", offsets = [-1, 0] },
    { template = "ngrams", offsets = [-1, 0] },
    { template = "suffixes", offsets = [-1, 0] },
    { template = "orthography", offsets = [-1, 0] },
    { template = "token-bigram", offsets = [-1, 2] },
]
"#;

fn main() {
    let (training, dev) = (
        peers::corpus("LIVENER_BENCH_TRAIN"),
        peers::corpus("LIVENER_BENCH_DEV"),
    );
    let folder = tempfile::tempdir().unwrap();
    let [corpus, model, sequences] =
        ["corpus", "model", "sequences"].map(|name| folder.path().join(name));

    let mut text = String::new();
    for document in &training {
        text.push_str("-DOCSTART-\tO\n");
        text.extend(
            document
                .words
                .iter()
                .zip(peers::tags(document))
                .map(|(word, tag)| format!("{word}\t{tag}\n")),
        );
    }
    std::fs::write(&corpus, text).unwrap();
    let inputs = Inputs {
        threads: NonZeroUsize::MIN,
        ..Inputs::new(vec![corpus])
    };
    let started = Instant::now();
    let bytes = train(&inputs, &Config::parse(SAME_FEATURES).unwrap(), &mut |_| {}).unwrap();
    let seconds = started.elapsed().as_secs_f64();
    let settings = Settings {
        dictionary_type: false,
        dictionary_match: false,
        ..Settings::default()
    };
    let report = evaluate(
        &Arc::new(Model::from_bytes(&bytes).unwrap()),
        &dev,
        &settings,
        None,
    )
    .unwrap();
    println!(
        "{} words",
        training
            .iter()
            .map(|document| document.words.len())
            .sum::<usize>()
    );
    println!(
        "livener   {seconds:6.1} s  F1 {:.1}",
        report.score.total().f1()
    );

    peers::write_sequences(
        &sequences,
        training.iter().map(|d| (&d.words[..], peers::tags(d))),
        peers::features,
    );
    let (their_seconds, _) = peers::crfsuite("train", &model, &sequences);
    peers::write_sequences(
        &sequences,
        dev.iter().map(|document| (&document.words[..], Vec::new())),
        peers::features,
    );
    let (mut found, mut score) = (
        peers::crfsuite("tag", &model, &sequences).1.into_iter(),
        Score::default(),
    );
    for document in &dev {
        peers::tags(document)
            .iter()
            .for_each(|gold| score.push(gold, &found.next().unwrap()));
        score.end_sentence();
    }
    println!(
        "CRFsuite  {their_seconds:6.1} s  F1 {:.1}",
        score.total().f1()
    );
    println!("livener takes {:.2} of the time", seconds / their_seconds);
}
