//! What to learn and how: the TOML file, and the presets.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use crate::features::{Placed, Template};
use crate::model::file::{Card, Decoding};
use crate::model::network::{MAX_CODE_LENGTH, MAX_UNITS, UNITS};
use crate::text::Accents;

const PRESETS: [(&str, &str); 2] = [
    ("speech", include_str!("presets/speech.toml")),
    ("paper", include_str!("presets/paper.toml")),
];

/// Training settings. `docs/training.md` describes each.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub(super) card: Card,
    pub(super) language: Language,
    pub(super) coarse: BTreeMap<String, Vec<String>>,
    pub(super) source: Vec<SourceRule>,
    pub(super) features: Features,
    pub(super) dictionary: Dictionary,
    pub(super) speech: Speech,
    pub(super) learning: Learning,
    pub(super) mentors: Mentors,
    pub(super) decoding: Decoding,
}

/// Models that are trained first, so that the one that is kept can learn their joint opinion.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Mentors {
    pub count: usize,
    /// Their share of the loss; the labels have the rest.
    pub weight: f32,
    pub hidden_units: usize,
    pub speech: Speech,
    pub learning: Learning,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Language {
    pub accents: Accents,
    pub fillers: Vec<String>,
    /// Articles and titles, which are taken off the front of a labelled span.
    pub outside_spans: Vec<String>,
    /// Endings that corpora split off without starting at an apostrophe, such as `n't`.
    pub clitics: Vec<String>,
    pub number_words: Vec<String>,
    /// How written tokens are said.
    pub spoken: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct SourceRule {
    /// The rule is for files whose path holds this.
    pub path: String,
    /// Passes over the file in each epoch.
    pub weight: f32,
    /// Files that follow other labelling rules than the model should.
    #[serde(default)]
    pub convention: String,
    /// Its labels are a tagger's, so confidence is not calibrated against them.
    #[serde(default)]
    pub model_labelled: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Features {
    pub hidden_units: usize,
    pub code_length: usize,
    pub encoder_units: usize,
    pub spelling: Vec<Template>,
    pub spelling_buckets: usize,
    pub vocabulary: usize,
    pub linear: Vec<Placed>,
    pub min_count: u32,
    pub max_attributes: usize,
    pub memory: bool,
    pub dict_pos: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Dictionary {
    pub min_count: u32,
    pub purity: f32,
}

/// Shares of documents, unless said otherwise.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Speech {
    pub caseless: f32,
    pub unpunctuated: f32,
    pub patchy: f32,
    pub misheard: f32,
    /// Of names.
    pub swapped: f32,
    /// Of acronyms.
    pub spelt: f32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Learning {
    pub seed: u64,
    pub epochs: usize,
    pub batch_tokens: usize,
    pub dense_rate: f32,
    pub sparse_rate: f32,
    pub spelling_rate: f32,
    pub linear_rate: f32,
    pub dropout: f32,
    pub token_dropout: f32,
    pub attribute_dropout: f32,
    pub memory_dropout: f32,
    pub convention_dropout: f32,
    /// The weight of the loss on scores without look-ahead.
    pub peek_weight: f32,
    /// What a missed entity token costs in the loss, in nats.
    pub recall_cost: f32,

    /// Taken off every name label's score once learning is over, in nats.
    pub caution: f32,
    pub calibrate: bool,
}

fn overlay(base: &mut toml::Table, top: toml::Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(top)) => overlay(base, top),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

impl Config {
    /// A preset by name: `speech` or `paper`.
    ///
    /// # Errors
    ///
    /// If there is no such preset.
    pub fn preset(name: &str) -> anyhow::Result<Self> {
        Self::from_table(toml::Table::from_iter([("preset".into(), name.into())]))
    }

    /// Reads a TOML file, whose settings replace those of its `preset` (by default `speech`).
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or a setting is unknown or out of range.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            Self::parse(&std::io::read_to_string(crate::formats::input::open(
                path, None,
            )?)?)
        };
        read().with_context(|| path.display().to_string())
    }

    /// As [`Config::open`], from the file's text.
    ///
    /// # Errors
    ///
    /// If a setting is unknown or out of range.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        Self::from_table(text.parse()?)
    }

    fn from_table(mut own: toml::Table) -> anyhow::Result<Self> {
        let name = own.remove("preset").unwrap_or_else(|| PRESETS[0].0.into());
        let Some((_, preset)) = PRESETS
            .iter()
            .find(|preset| Some(preset.0) == name.as_str())
        else {
            bail!("there is no preset {name}; the presets are \"speech\" and \"paper\"");
        };
        let mut table: toml::Table = PRESETS[0].1.parse()?;
        overlay(&mut table, preset.parse()?);
        overlay(&mut table, own);
        // What the mentors' own tables leave out is as for the model itself.
        let mut mentors = table.clone();
        mentors.retain(|key, _| ["speech", "learning"].contains(&key));
        let mut whole = toml::Table::from_iter([("mentors".into(), mentors.into())]);
        overlay(&mut whole, table);
        let config: Self = whole.try_into()?;
        config.check()?;
        if config.mentors.count > 0 {
            config.of_mentors().check().context("under [mentors]")?;
        }
        Ok(config)
    }

    /// Sets the seed of every random choice.
    pub fn set_seed(&mut self, seed: u64) {
        self.learning.seed = seed;
    }

    /// Sets the number of passes over the data.
    pub fn set_epochs(&mut self, epochs: std::num::NonZeroUsize) {
        self.learning.epochs = epochs.get();
    }

    /// Sets the model's language, a BCP 47 tag.
    pub fn set_language(&mut self, language: String) {
        self.card.language = language;
    }

    /// The settings by which each mentor learns.
    pub(super) fn of_mentors(&self) -> Self {
        let mut config = self.clone();
        config.features.hidden_units = self.mentors.hidden_units;
        (config.speech, config.learning) =
            (self.mentors.speech.clone(), self.mentors.learning.clone());
        config
    }

    pub(super) fn uses(&self, wanted: impl Fn(Template) -> bool) -> bool {
        self.features
            .linear
            .iter()
            .any(|placed| wanted(placed.template))
    }

    fn check(&self) -> anyhow::Result<()> {
        let Self {
            features: f,
            speech: s,
            learning: l,
            ..
        } = self;
        ensure!(
            f.hidden_units % UNITS == 0 && f.hidden_units <= MAX_UNITS,
            "hidden-units must be a multiple of {UNITS} up to {MAX_UNITS}, or 0 for none"
        );
        ensure!(
            f.code_length % 16 == 0 && (1..=MAX_CODE_LENGTH).contains(&f.code_length),
            "code-length must be 16, 32, 48 or 64"
        );
        ensure!(
            (1..=4096).contains(&f.encoder_units) && (1..=1 << 22).contains(&f.spelling_buckets),
            "encoder-units must be 1 to 4096, and spelling-buckets 1 to 4194304"
        );
        if let Some(other) = f.spelling.iter().find(|template| !template.is_spelling()) {
            bail!("`{other}` depends on more than the spelling, so it belongs under `linear`");
        }
        ensure!(
            f.linear.iter().all(Placed::is_valid),
            "offsets must be in order, from -2 to 2"
        );
        ensure!(
            f.hidden_units == 0 || f.linear.iter().all(|placed| placed.offsets[1] <= 1),
            "an offset of 2 needs hidden-units = 0"
        );
        ensure!(
            f.hidden_units > 0 || !f.linear.is_empty(),
            "there are no features"
        );
        let shares = [
            s.caseless,
            s.unpunctuated,
            s.patchy,
            s.misheard,
            s.swapped,
            s.spelt,
        ];
        ensure!(
            shares
                .iter()
                .chain([
                    &self.dictionary.purity,
                    &self.mentors.weight,
                    &l.convention_dropout,
                    &l.memory_dropout
                ])
                .all(|share| (0.0..=1.0).contains(share)),
            "shares, purity and the mentors' weight must be 0 to 1"
        );
        ensure!(
            [l.dropout, l.token_dropout, l.attribute_dropout]
                .iter()
                .all(|p| (0.0..=0.9).contains(p)),
            "dropouts must be 0 to 0.9"
        );
        let rates = [
            l.dense_rate,
            l.sparse_rate,
            l.spelling_rate,
            l.linear_rate,
            l.peek_weight,
            l.recall_cost,
            l.caution,
        ];
        ensure!(
            rates.iter().all(|rate| (0.0..=10.0).contains(rate)),
            "rates and costs must be 0 to 10"
        );
        ensure!(
            l.epochs > 0 && l.batch_tokens > 0,
            "epochs and batch-tokens must be at least 1"
        );
        ensure!(
            self.source
                .iter()
                .all(|rule| (0.0..=100.0).contains(&rule.weight)),
            "a source's weight must be 0 to 100"
        );
        ensure!(self.mentors.count <= 16, "there can be at most 16 mentors");
        self.decoding.fault().map_or(Ok(()), |fault| bail!(fault))
    }
}
