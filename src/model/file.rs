//! The model file: a header, then the stored model in postcard, deflated.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use crate::crf::Score;
use crate::dictionary::EntityDictionary;
use crate::features::{Linear, Template};
use crate::morphology::Morphology;
use crate::table::Table;
use crate::text::{Accents, Capitals};

const MAGIC: &[u8; 8] = b"LIVENER\0";
pub const VERSION: u32 = 1;
/// The magic, the version, the checksum and the length of the body.
const HEADER: usize = 8 + 4 + 4 + 8;
/// The most that a body may inflate to.
const MAX_BODY: u64 = 512 << 20;

/// Why a model did not load.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is some other kind of file.
    #[error("not a livener model")]
    NotAModel,
    /// Its end is missing.
    #[error("the model file is truncated: it has {found} bytes of {expected}")]
    Truncated {
        /// The file's length.
        found: u64,
        /// The length that it should have at least.
        expected: u64,
    },
    /// A later version of livener wrote it.
    #[error("the model file has format {0}, which is newer than this livener's ({VERSION})")]
    Newer(u32),
    /// Its bytes have changed since it was written.
    #[error("the model file is damaged: its checksum does not match")]
    Checksum,
    /// Its checksum matches, but its parts do not fit together.
    #[error("the model file is malformed: {0}")]
    Malformed(&'static str),
}

/// Where a model came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Card {
    /// A BCP 47 tag.
    pub language: String,
    pub description: String,
    pub licence: String,
    pub credits: Vec<String>,
}

/// When a model is sure enough. Scores are in nats.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Decoding {
    pub max_lag_words: u32,
    /// A span is settled when every rival is this far behind.
    pub margin: f32,
    /// A path this far behind is dropped.
    pub beam: f32,
    /// Outside a name, a token is passed over if, before its look-ahead, a name that begins on it is
    /// this far behind. 100 turns that off.
    pub skip: f32,
    /// The newest token is shown in a provisional entity if that is no further behind than this.
    pub eagerness: f32,
    /// Each dictionary rule applies only where the model gives its answer this probability.
    pub type_floor: f32,
    pub match_floor: f32,
    /// Slope and offset that calibrate the log-odds of a span.
    pub confidence: [f32; 2],
    /// The least confidence of an entity that the stream remembers.
    pub memory_floor: f32,
}

/// The tokens that a model knows, commonest first after the fillers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// One a line.
    pub spellings: String,
    pub fillers: u32,
    /// As the first token of a name, and as a later one.
    pub capitals: Vec<[Capitals; 2]>,
    /// How common each is as an ordinary word: the base-2 logarithm of its occurrences outside names
    /// in 2^30 tokens, or zero.
    #[serde(with = "serde_bytes")]
    pub commonness: Vec<u8>,
    /// Whether, without capitals, each all but never begins a name.
    pub never_opens: Vec<bool>,
}

/// An output layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    /// Added to each hidden unit, in steps of 1/16.
    pub hidden_bias: Vec<i16>,
    /// `i8` in steps of 1/64, by vector of lanes, in blocks.
    #[serde(with = "serde_bytes")]
    pub weights: Vec<u8>,
    /// In steps of 1/1024.
    pub bias: Vec<i16>,
}

/// The hidden layer over the window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// The length of a token's code, which holds all that depends on its spelling alone.
    pub code_length: usize,
    /// 0 to 127, with 64 for zero, by token.
    #[serde(with = "serde_bytes")]
    pub codes: Vec<u8>,
    /// An unknown token's code is this, plus a bucket for each of its attributes, halved.
    pub unknown_code: Vec<i16>,
    pub spelling_templates: Vec<Template>,
    /// `i8`, by bucket.
    #[serde(with = "serde_bytes")]
    pub buckets: Vec<u8>,
    /// From a code to a row: `i8` in blocks, by view and then by 16 cells of the row.
    #[serde(with = "serde_bytes")]
    pub projection: Vec<u8>,
    /// Takes a projected code to steps of 1/16, in steps of 1/65536.
    pub projection_scale: u16,
    /// A row of `i8` for each mark.
    #[serde(with = "serde_bytes")]
    pub marks: Vec<u8>,
    /// For a token whose look-ahead has arrived, and for one whose has not.
    pub heads: [Head; 2],
}

/// Everything that affects a model's output, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub card: Card,
    /// The name and token count of each training file.
    pub sources: Vec<(String, u64)>,
    pub types: Vec<String>,
    /// Labels such as PLACE, with the types that each covers.
    pub coarse: Vec<(String, Vec<u8>)>,
    pub accents: Accents,
    pub decoding: Decoding,
    pub vocabulary: Vocabulary,
    /// By previous label, then label.
    pub transitions: Vec<Score>,
    pub linear: Linear,
    pub network: Option<Network>,
    /// [`Item::pair`](crate::features::Item::pair) by pair of tokens.
    pub pairs: Table,
    /// [`Item::listed`](crate::features::Item::listed) by token.
    pub listed: Table,
    pub entities: EntityDictionary,
    pub morphology: Option<Morphology>,
}

impl Stored {
    #[cfg(feature = "full")]
    pub fn to_bytes(&self) -> Vec<u8> {
        let plain = postcard::to_stdvec(self).expect("every part has a known length");
        let mut body = Vec::new();
        flate2::read::DeflateEncoder::new(&plain[..], flate2::Compression::best())
            .read_to_end(&mut body)
            .expect("reading memory cannot fail");
        let checksum = crc32fast::hash(&body).to_le_bytes();
        let length = (body.len() as u64).to_le_bytes();
        [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &checksum,
            &length,
            &body,
        ]
        .concat()
    }

    /// The model and its checksum.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, u32), ModelError> {
        if bytes.is_empty() || !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(ModelError::NotAModel);
        }
        let found = bytes.len() as u64;
        let truncated = |expected| ModelError::Truncated { found, expected };
        let (header, body) = bytes
            .split_at_checked(HEADER)
            .ok_or(truncated(HEADER as u64))?;
        let number = |field: &[u8]| field.iter().rfold(0, |n, &byte| n << 8 | u64::from(byte));
        let (version, checksum) = (
            number(&header[8..12]) as u32,
            number(&header[12..16]) as u32,
        );
        let expected = number(&header[16..]).saturating_add(HEADER as u64);
        if version > VERSION {
            return Err(ModelError::Newer(version));
        }
        if found < expected {
            return Err(truncated(expected));
        }
        if crc32fast::hash(body) != checksum {
            return Err(ModelError::Checksum);
        }
        let mut plain = Vec::with_capacity(body.len() * 3);
        let mut inflated = flate2::bufread::DeflateDecoder::new(body).take(MAX_BODY);
        inflated
            .read_to_end(&mut plain)
            .map_err(|_| ModelError::Malformed("compression"))?;
        let stored = postcard::from_bytes(&plain).map_err(|_| ModelError::Malformed("layout"))?;
        Ok((stored, checksum))
    }
}

/// Reads a file, unless its first bytes show that it is no model: it may be huge.
pub fn read(path: &std::path::Path) -> Result<Vec<u8>, ModelError> {
    let mut file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    file.by_ref()
        .take(MAGIC.len() as u64)
        .read_to_end(&mut bytes)?;
    if bytes == MAGIC {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
