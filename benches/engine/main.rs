//! The engine on one core, from raw strings to complete events, beside crfs and CRFsuite.
//! docs/speed.md says how to run it.

mod paper;
#[path = "../peers/mod.rs"]
mod peers;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use livener::{Model, NameList, Settings, State, Stream, Update, Word};

const WORDS: usize = 1_000_000;
/// The peers decode passages whole, and are fastest on short ones.
const PASSAGE: usize = 100;
const TURNS: usize = 15;

fn read(path: &std::path::Path) -> String {
    std::io::read_to_string(livener::formats::input::open(path, None).unwrap()).unwrap()
}

/// An equal share of words from each text.
fn written_words() -> Vec<String> {
    let files = peers::files("LIVENER_BENCH_TEXT");
    let share = |path: &std::path::PathBuf| {
        let text = read(path);
        let words = text
            .split_whitespace()
            .filter(|word| word.len() <= livener::MAX_WORD_CHARS);
        words
            .take(WORDS.div_ceil(files.len()))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let words: Vec<_> = files.iter().flat_map(share).take(WORDS).collect();
    assert_eq!(words.len(), WORDS, "the texts are too short");
    words
}

/// Drives a stream to its end, and returns how many final entities it gave.
fn finals<'a>(names: Option<&Arc<NameList>>, updates: impl Iterator<Item = Update<'a>>) -> usize {
    let (mut stream, now) = (
        Stream::new(Model::english(), Settings::default()).unwrap(),
        Instant::now(),
    );
    names
        .into_iter()
        .for_each(|names| stream.set_names(names.clone()));
    let count = |stream: &Stream| {
        black_box(stream.entities())
            .iter()
            .filter(|e| e.state == State::Final)
            .count()
    };
    let mut finals = 0;
    for update in updates {
        stream.handle_update(&update, now).unwrap();
        finals += count(&stream);
    }
    stream.finish();
    finals + count(&stream)
}

fn one_by_one(names: Option<&Arc<NameList>>, words: &[Word<'_>]) -> usize {
    finals(names, words.chunks(1).map(Update::commit))
}

fn in_long_commits(words: &[Word<'_>]) -> usize {
    finals(None, words.chunks(1000).map(Update::commit))
}

/// Each word is first heard wrongly, then rightly, and committed when eight more follow it.
fn revised(words: &[Word<'_>], wrong_tails: &[Word<'_>]) -> usize {
    let steps = words.windows(9).zip(wrong_tails.chunks(9));
    let updates = steps.flat_map(|(right, wrong)| {
        [
            Update::tail(wrong),
            Update {
                tail: Some(&right[1..]),
                ..Update::commit(&right[..1])
            },
        ]
    });
    finals(None, updates)
}

fn name_list() -> Arc<NameList> {
    let files = peers::files("LIVENER_BENCH_NAMES");
    let rows = files
        .iter()
        .flat_map(|path| livener::formats::names::read(path, None).unwrap().names);
    let distinct: BTreeMap<_, _> = rows
        .take(11_000)
        .map(|name| (name.text.clone(), name))
        .collect();
    let (list, _) = NameList::new(distinct.into_values().collect()).unwrap();
    assert!(list.len() >= 10_000, "the lists are too short");
    Arc::new(list)
}

fn as_words(texts: &[String]) -> Vec<Word<'_>> {
    texts.iter().map(|text| Word::new(text)).collect()
}

fn engine(criterion: &mut Criterion, written: &[String], spoken: &[String]) {
    let mut group = criterion.benchmark_group("engine");
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(WORDS as u64));
    let words = as_words(spoken);
    let expected = one_by_one(None, &words);
    assert!(expected > WORDS / 100, "the text has too few names");
    println!("{expected} entities in {WORDS} words");
    let mut case = |name: &str, run: &dyn Fn() -> usize, expected: Option<usize>| {
        group.bench_function(name, |bencher| {
            let expected = expected.unwrap_or_else(run);
            bencher.iter(|| assert_eq!(run(), expected));
        });
    };
    case(
        "a word at a time",
        &|| one_by_one(None, &words),
        Some(expected),
    );
    case("long commits", &|| in_long_commits(&words), Some(expected));
    let capitals: Vec<String> = spoken.iter().map(|word| word.to_uppercase()).collect();
    let capitals = as_words(&capitals);
    case(
        "all capitals",
        &|| one_by_one(None, &capitals),
        Some(expected),
    );
    let as_written = as_words(written);
    case(
        "capitals and punctuation",
        &|| one_by_one(None, &as_written),
        None,
    );

    let wrong = |(at, right): (usize, &[Word<'_>])| {
        let wrong = at * 7919 % WORDS;
        (at..at + right.len() - 1)
            .chain([wrong])
            .map(|at| words[at])
            .collect::<Vec<_>>()
    };
    let wrong_tails: Vec<_> = words.windows(9).enumerate().flat_map(wrong).collect();
    case(
        "every word revised",
        &|| revised(&words, &wrong_tails),
        Some(expected),
    );

    let garble = |(at, word): (usize, &String)| {
        if at % 5 == 0 {
            format!("{word}zk")
        } else {
            word.clone()
        }
    };
    let unknown: Vec<String> = spoken.iter().enumerate().map(garble).collect();
    let unknown = as_words(&unknown);
    case(
        "one word in five unknown",
        &|| one_by_one(None, &unknown),
        None,
    );
    let names = name_list();
    case("10,000 names", &|| one_by_one(Some(&names), &words), None);
    group.finish();

    let bytes = include_bytes!("../../models/english.livener");
    criterion.bench_function("model load", |bencher| {
        bencher.iter(|| assert_eq!(Model::from_bytes(bytes).unwrap().types().len(), 4))
    });
}

/// Prints how many times as fast as `peer` the engine is. They take turns, since the speed of a
/// shared machine drifts between one benchmark and the next.
fn compare(name: &str, words: &[Word<'_>], peer: impl Fn()) {
    let seconds = |work: &dyn Fn()| {
        let began = Instant::now();
        work();
        began.elapsed().as_secs_f64()
    };
    let expected = one_by_one(None, words);
    let turn = |_| {
        let peer = seconds(&peer);
        let single = seconds(&|| assert_eq!(one_by_one(None, words), expected));
        let long = seconds(&|| assert_eq!(in_long_commits(words), expected));
        [peer / single, peer / long]
    };
    let mut turns: Vec<_> = (0..TURNS).map(turn).collect();
    for (at, case) in ["a word at a time", "long commits"].iter().enumerate() {
        turns.sort_by(|a, b| a[at].total_cmp(&b[at]));
        let [least, median, most] = [0, TURNS / 2, TURNS - 1].map(|turn| turns[turn][at]);
        println!("{name}/{case}: {median:.1} times crfs ({least:.1} to {most:.1})");
    }
}

fn tag_with_crfs(tagger: &crfs::Tagger<'_>, passages: &[Vec<Vec<crfs::Attribute>>]) {
    let found = |passage: &Vec<_>| {
        tagger
            .tag(passage)
            .unwrap()
            .iter()
            .filter(|tag| tag.starts_with('B'))
            .count()
    };
    assert!(passages.iter().map(found).sum::<usize>() > WORDS / 1000);
}

fn peers(
    criterion: &mut Criterion,
    name: &str,
    spoken: &[String],
    features: impl Fn(&[String], usize) -> Vec<String>,
) {
    let attributes = |words: &[String]| {
        let item = |at| {
            features(words, at)
                .into_iter()
                .map(|name| crfs::Attribute::new(name, 1.0))
                .collect()
        };
        (0..words.len()).map(item).collect::<Vec<Vec<_>>>()
    };
    let mut group = criterion.benchmark_group(name);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(WORDS as u64));
    let mut ready = None;
    group.bench_function("crfs", |bencher| {
        let (bytes, passages) = ready.get_or_insert_with(|| {
            let folder = tempfile::tempdir().unwrap();
            let (model, sequences) = (folder.path().join("model"), folder.path().join("sequences"));
            let mut trainer = crfs::train::Trainer::averaged_perceptron()
                .with_max_iterations(3)
                .unwrap();
            for document in peers::corpus("LIVENER_BENCH_TRAIN")
                .iter()
                .filter(|d| !d.words.is_empty())
            {
                trainer
                    .append(&attributes(&document.words), &peers::tags(document))
                    .unwrap();
            }
            trainer.train(&model).unwrap();
            if std::env::var_os("LIVENER_BENCH_PYTHON").is_some() {
                peers::write_sequences(
                    &sequences,
                    spoken.chunks(PASSAGE).map(|words| (words, Vec::new())),
                    &features,
                );
                let (seconds, tags) = peers::crfsuite("tag", &model, &sequences);
                let found = tags.iter().filter(|tag| tag.starts_with('B')).count();
                assert!(tags.len() == WORDS && found > WORDS / 1000);
                println!(
                    "\n{name}/CRFsuite: {:.0} words a second",
                    WORDS as f64 / seconds
                );
            }
            (
                std::fs::read(model).unwrap(),
                spoken.chunks(PASSAGE).map(attributes).collect::<Vec<_>>(),
            )
        });
        let model = crfs::Model::new(bytes).unwrap();
        let tagger = model.tagger().unwrap();
        bencher.iter(|| tag_with_crfs(&tagger, passages));
    });
    group.finish();
    if let Some((bytes, passages)) = &ready {
        let model = crfs::Model::new(bytes).unwrap();
        let tagger = model.tagger().unwrap();
        compare(name, &as_words(spoken), || tag_with_crfs(&tagger, passages));
    }
}

fn main() {
    let criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500));
    let mut criterion = criterion
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let written = written_words();
    let say = |word: &String| {
        word.trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase()
    };
    let spoken: Vec<String> = written.iter().map(say).collect();
    engine(&mut criterion, &written, &spoken);
    let treebank = read(&peers::files("LIVENER_BENCH_TREEBANK")[0]);
    let paper = paper::Paper::new(&treebank, &peers::corpus("LIVENER_BENCH_TRAIN"));
    peers(
        &mut criterion,
        "the paper's features",
        &spoken,
        |words, at| paper.features(words, at),
    );
    peers(
        &mut criterion,
        "its word features alone",
        &spoken,
        peers::features,
    );
}
