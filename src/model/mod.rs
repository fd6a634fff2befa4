//! The model file, and the tables compiled from it.

#[cfg(feature = "full")]
mod describe;
pub(crate) mod file;
pub(crate) mod network;
pub(crate) mod simd;
mod vocabulary;

use std::path::Path;
use std::sync::{Arc, LazyLock};

pub use file::ModelError;
pub(crate) use vocabulary::{TokenId, Vocabulary};

use crate::crf::{DEAD, LANES, Labels, MAX_SCORE, Transitions};
use crate::dictionary::EntityDictionary;
use crate::features::{Linear, Placed, Template};
use crate::morphology::Morphology;
use crate::stream::MAX_LAG_WORDS;
use crate::table::Table;
use crate::text::Accents;
use file::{Card, Decoding, Stored};
use network::Network;

/// A trained tagger. It never changes, so any number of [`Stream`](crate::Stream)s share one.
pub struct Model {
    card: Card,
    #[cfg_attr(not(feature = "full"), expect(dead_code))]
    sources: Vec<(String, u64)>,
    checksum: String,
    #[cfg_attr(not(feature = "full"), expect(dead_code))]
    file_size: usize,
    types: Vec<String>,
    coarse: Vec<(String, Vec<u8>)>,
    pub(crate) accents: Accents,
    pub(crate) decoding: Decoding,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) labels: Labels,
    pub(crate) transitions: Transitions,
    pub(crate) linear: Linear,
    pub(crate) network: Option<Network>,
    /// [`Item::pair`](crate::features::Item::pair). If the model `is_usual`, the bigram's row is
    /// above that byte, which saves a cache miss.
    pub(crate) pairs: Table,
    pub(crate) listed: Table,
    pub(crate) entities: EntityDictionary,
    pub(crate) morphology: Option<Morphology>,
    /// The type under which the stream's memory files each type.
    pub(crate) memory_kinds: Vec<u8>,
    pub(crate) shape: Shape,
    /// Whether it has [`Shape::USUAL`], and [`Placed::USUAL`] for its one linear template.
    pub(crate) is_usual: bool,
    pub(crate) look_ahead: usize,
    /// Whether every token needs its spelling and dictionaries, and not just the unknown ones.
    pub(crate) reads_spelling: bool,
}

/// The sizes that the scoring loops run over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    /// Vectors of lanes in a column of scores.
    pub vectors: usize,
    /// Groups of hidden units.
    pub groups: usize,
    /// The lowest and highest offset of the linear templates.
    pub window: [i8; 2],
}

impl Shape {
    /// That of the `speech` preset with up to four types, for which the loops are compiled apart.
    pub const USUAL: Self = Self {
        vectors: 1,
        groups: 1,
        window: Placed::USUAL.offsets,
    };

    /// The vectors that one token's attributes give to its window.
    #[inline(always)]
    pub fn shares(&self) -> usize {
        ((self.window[1] - self.window[0]) as usize + 1) * self.vectors
    }
}

impl Model {
    /// The built-in English model, loaded once a process.
    pub fn english() -> Arc<Self> {
        static ENGLISH: LazyLock<Arc<Model>> = LazyLock::new(|| {
            let bytes = include_bytes!("../../models/english.livener");
            Arc::new(Model::from_bytes(bytes).expect("the built-in model is valid"))
        });
        ENGLISH.clone()
    }

    /// Loads a model file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as [`Model::from_bytes`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        Self::from_bytes(&file::read(path.as_ref())?)
    }

    /// Loads a model from the bytes of its file.
    ///
    /// # Errors
    ///
    /// If they are not a model, or a truncated, damaged or newer one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let (stored, checksum) = Stored::from_bytes(bytes)?;
        Ok(Self {
            checksum: format!("{checksum:08x}"),
            file_size: bytes.len(),
            ..Self::compile(stored)?
        })
    }

    pub(crate) fn compile(stored: Stored) -> Result<Self, ModelError> {
        let require = |holds: bool, part| holds.then_some(()).ok_or(ModelError::Malformed(part));
        let types = stored.types.len();
        require((1..=Labels::MAX_TYPES).contains(&types), "types")?;
        let labels = Labels::new(types);
        let vectors = (4 * types).div_ceil(LANES);
        let is_type = |kind: u8| usize::from(kind) < types;
        let mut covered = stored.coarse.iter().flat_map(|(_, kinds)| kinds);
        require(covered.all(|&kind| is_type(kind)), "coarse labels")?;
        require(stored.entities.kinds().all(is_type), "entity dictionary")?;
        require(
            stored.transitions.len() == labels.count().pow(2),
            "transitions",
        )?;
        require(stored.linear.is_valid(vectors), "linear weights")?;
        require(
            stored.morphology.as_ref().is_none_or(Morphology::is_valid),
            "morphology",
        )?;
        require(stored.decoding.fault().is_none(), "decoding settings")?;
        let window = stored.linear.window();
        require(stored.network.is_none() || window[1] <= 1, "window")?;

        let vocabulary = Vocabulary::compile(stored.vocabulary)?;
        let network = stored
            .network
            .map(|n| Network::compile(n, vocabulary.len(), vectors));
        let transitions = Transitions::new(labels.count(), |from, to| {
            let score = stored.transitions[usize::from(from) * labels.count() + usize::from(to)];
            match labels.may_follow(from, to) {
                true => score.clamp(-MAX_SCORE / 4, MAX_SCORE / 4),
                false => DEAD,
            }
        });
        let network = network.transpose()?;
        let shape = Shape {
            vectors,
            groups: network.as_ref().map_or(0, Network::groups),
            window,
        };
        let is_usual = shape == Shape::USUAL
            && matches!(&stored.linear.0[..], [only] if only.placed == Placed::USUAL);
        let pairs = match is_usual {
            true => stored.pairs.beside(&stored.linear.0[0].index),
            false => stored.pairs,
        };
        let reads_spelling = stored.morphology.is_some()
            || stored.listed.entries().next().is_some()
            || stored.linear.templates().any(Template::needs_spelling);
        Ok(Self {
            card: stored.card,
            sources: stored.sources,
            checksum: String::new(),
            file_size: 0,
            memory_kinds: memory_kinds(types, &stored.coarse),
            types: stored.types,
            coarse: stored.coarse,
            accents: stored.accents,
            decoding: stored.decoding,
            vocabulary,
            labels,
            transitions,
            linear: stored.linear,
            network,
            pairs,
            listed: stored.listed,
            entities: stored.entities,
            morphology: stored.morphology,
            shape,
            is_usual,
            look_ahead: window[1].max(1) as usize,
            reads_spelling,
        })
    }

    /// A BCP 47 tag.
    pub fn language(&self) -> &str {
        &self.card.language
    }

    /// The types of entity that it finds.
    pub fn types(&self) -> &[String] {
        &self.types
    }

    /// The number of the type that a name list calls `name`, in any letter case.
    pub(crate) fn kind(&self, name: &str) -> Option<u8> {
        self.types
            .iter()
            .position(|kind| kind.eq_ignore_ascii_case(name))
            .map(|at| at as u8)
    }

    /// Changes whenever the model's content does.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    /// Whether a corpus's label, such as PLACE, is or covers the type `kind`.
    pub fn covers(&self, label: &str, kind: &str) -> bool {
        let named = |kinds: &[u8]| kinds.iter().any(|&k| self.types[usize::from(k)] == kind);
        label == kind
            || self
                .coarse
                .iter()
                .any(|(name, kinds)| name == label && named(kinds))
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Model({}, {})", self.language(), self.checksum)
    }
}

/// Rounded, so that the last bit of a platform's `exp` does not show.
pub(crate) fn probability_of(log_odds: f32) -> f32 {
    f32::from((1024.0 / (1.0 + (-log_odds).exp()) + 0.5) as u16) / 1024.0
}

impl Decoding {
    /// A span's probability under the model, as the chance that it is right.
    pub fn calibrate(&self, probability: f32) -> f32 {
        let [slope, offset] = self.confidence;
        let probability = probability.clamp(1e-6, 1.0 - 1e-6);
        let log_odds = (probability / (1.0 - probability)).ln();
        probability_of(slope * log_odds + offset)
    }

    /// What is wrong with these settings, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        let nats = 0.0..=100.0;
        if !(1..=MAX_LAG_WORDS).contains(&self.max_lag_words) {
            Some("max-lag-words must be 1 to 64")
        } else if ![self.margin, self.beam, self.skip]
            .iter()
            .all(|v| nats.contains(v))
        {
            Some("margin, beam and skip must be 0 to 100")
        } else if !self
            .confidence
            .iter()
            .chain([&self.eagerness])
            .all(|v| nats.contains(&v.abs()))
        {
            Some("confidence and eagerness must be -100 to 100")
        } else {
            None
        }
    }
}

/// Types under one coarse label share their memory, since much training data cannot tell them apart.
pub(crate) fn memory_kinds(types: usize, coarse: &[(String, Vec<u8>)]) -> Vec<u8> {
    let group = |kind: u8| coarse.iter().find(|(_, kinds)| kinds.contains(&kind));
    (0..types as u8)
        .map(|kind| group(kind).map_or(kind, |(_, kinds)| kinds[0]))
        .collect()
}
