//! `livener train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Context;
use encoding_rs::Encoding;

use super::options::printable;
use crate::formats::input;
use crate::train::{Config, Inputs, Progress, train};

#[derive(clap::Args)]
pub struct Args {
    /// Labelled CoNLL files, plain or .gz
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to write the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// A labelled file to score after each epoch; it does not affect the model
    #[arg(long, value_name = "FILE")]
    dev: Vec<PathBuf>,
    /// Settings in TOML
    #[arg(long, value_name = "FILE", conflicts_with = "preset")]
    config: Option<PathBuf>,
    /// Built-in settings: speech, or paper for the EVALITA 2011 system
    #[arg(long, value_name = "NAME", default_value = "speech")]
    preset: String,
    /// The model's language, as a BCP 47 tag
    #[arg(long, value_name = "TAG")]
    language: Option<String>,
    /// Word vectors as text, commonest word first
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// A list of name, type and, optionally, population
    #[arg(long, value_name = "FILE")]
    gazetteer: Vec<PathBuf>,
    /// Unlabelled text with its capitals
    #[arg(long, value_name = "FILE")]
    text: Vec<PathBuf>,
    /// A CoNLL-U file to learn lemmas and parts of speech from
    #[arg(long, value_name = "FILE")]
    conllu: Vec<PathBuf>,
    /// A list of form, lemma and part of speech
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    /// The files' encoding, such as latin1 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = input::encoding)]
    encoding: Option<&'static Encoding>,
    /// Passes over the data [default: the settings']
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    /// The seed of every random choice [default: the settings']
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Threads to use, which does not affect the model [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut config = args
        .config
        .as_deref()
        .map_or_else(|| Config::preset(&args.preset), Config::open)?;
    args.seed.into_iter().for_each(|seed| config.set_seed(seed));
    args.epochs
        .into_iter()
        .for_each(|epochs| config.set_epochs(epochs));
    args.language
        .into_iter()
        .for_each(|language| config.set_language(language));
    let inputs = Inputs {
        corpora: args.files,
        dev: args.dev,
        vectors: args.vectors,
        gazetteers: args.gazetteer,
        texts: args.text,
        treebanks: args.conllu,
        lexicon: args.lexicon,
        encoding: args.encoding,
        threads: args
            .threads
            .map_or_else(std::thread::available_parallelism, Ok)?,
    };
    let out = || args.out.display().to_string();
    let place = std::fs::canonicalize(&args.out).ok();
    let overwrites = |path: &PathBuf| place.is_some() && std::fs::canonicalize(path).ok() == place;
    let lists = [
        &inputs.corpora,
        &inputs.dev,
        &inputs.gazetteers,
        &inputs.texts,
        &inputs.treebanks,
    ];
    let mut read = lists
        .into_iter()
        .flatten()
        .chain(&inputs.vectors)
        .chain(&inputs.lexicon)
        .chain(&args.config);
    anyhow::ensure!(!read.any(overwrites), "{} is one of the inputs", out());
    // Made now, so that a bad path fails before the work; renamed at the end, so that a server
    // which reloads never sees half a model.
    let folder = args
        .out
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    drop(
        builder
            .tempfile_in(folder.unwrap_or(".".as_ref()))
            .with_context(out)?,
    );

    let started = Instant::now();
    let say = |line: String| {
        eprintln!(
            "{:>5.0} s  {}",
            started.elapsed().as_secs_f32(),
            printable(&line)
        )
    };
    let bytes = train(&inputs, &config, &mut |progress| say(describe(&progress)))?;
    let partial = builder
        .tempfile_in(folder.unwrap_or(".".as_ref()))
        .with_context(out)?;
    std::fs::write(&partial, &bytes).with_context(out)?;
    partial.persist(&args.out).with_context(out)?;
    say(format!("wrote {} ({} bytes)", out(), bytes.len()));
    Ok(())
}

fn describe(progress: &Progress<'_>) -> String {
    match *progress {
        Progress::Note(note) => note.to_owned(),
        Progress::Read { tokens, types } => {
            format!("read {tokens} tokens, with the types {}", types.join(", "))
        }
        Progress::Morphology {
            tokens,
            tags,
            lemmas,
        } => {
            let [tags, lemmas] =
                [tags, lemmas].map(|right| 100.0 * right as f64 / tokens.max(1) as f64);
            format!(
                "parts of speech {tags:.1}% right, lemmas {lemmas:.1}%, on {tokens} held-out tokens"
            )
        }
        Progress::Mentor { number, of } => format!("mentor {number} of {of}"),
        Progress::Epoch {
            number,
            of,
            loss,
            dev,
        } => {
            let scores = dev
                .iter()
                .map(|report| format!(" {:.1}", report.score.total().f1()));
            let label = if dev.is_empty() { "" } else { ", dev F1" };
            format!(
                "epoch {number} of {of}: loss {loss:.4}{label}{}",
                scores.collect::<String>()
            )
        }
    }
}
