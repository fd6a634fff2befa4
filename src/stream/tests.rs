//! The fast path against a plain reference, which works from the stored model with scalar
//! arithmetic and decodes a whole document at once.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use super::*;
use crate::crf::{Labels, MAX_SCORE, Part};
use crate::features::{CaseEvidence, Item};
use crate::model::file::{Network, Stored};
use crate::model::network::bucket_of;
use crate::model::simd::Simd;
use crate::text::{Gap, Tokens};

#[path = "../../tests/engine/speech.rs"]
mod speech;

/// The built-in model without its memory, which would make the scores depend on when spans settle.
static FORGETFUL: LazyLock<(Stored, Arc<Model>)> = LazyLock::new(|| {
    let (mut stored, _) =
        Stored::from_bytes(include_bytes!("../../models/english.livener")).unwrap();
    stored.decoding.memory_floor = f32::MAX;
    (stored.clone(), Arc::new(Model::compile(stored).unwrap()))
});

struct Token {
    word: u64,
    item: Item,
    spelling: String,
    place: Option<usize>,
}

fn tokens(model: &Model, words: &[String]) -> Vec<Token> {
    let (mut gap, mut case, mut found) = (Gap::Start, CaseEvidence::default(), Vec::<Token>::new());
    for (word, text) in (0..).zip(words) {
        let (mut tokens, mut spelling) = (Tokens::new(text), String::new());
        while let Some(token) = tokens.next(&mut gap, model.accents, &mut spelling) {
            let id = model.vocabulary.find(token.key);
            if id.is_filler() {
                gap = token.gap;
                continue;
            }
            token.spelling(text, model.accents, &mut spelling);
            let before = found.last().map_or(0, |token| token.item.key);
            let item = Item {
                key: token.key,
                case: case.read(token.case, token.gap),
                gap: token.gap,
                pair: model.pairs.get(Item::pair_key(before, token.key)) as u8,
                ..Item::default()
            };
            found.push(Token {
                word,
                item,
                spelling: spelling.clone(),
                place: id.index(),
            });
        }
    }
    found
}

/// Output `column` of a matrix that is stored in blocks.
fn dot(inputs: &[i32], blocks: &[u8], column: usize) -> i32 {
    let weight = |row: usize| {
        blocks[column / 16 * 16 * inputs.len() + row / 4 * 64 + column % 16 * 4 + row % 4]
    };
    inputs
        .iter()
        .enumerate()
        .map(|(row, input)| input * i32::from(weight(row) as i8))
        .sum()
}

fn row(network: &Network, token: &Token) -> Vec<i32> {
    let length = network.code_length;
    let code: Vec<i32> = match token.place {
        Some(place) => network.codes[place * length..][..length]
            .iter()
            .map(|&c| i32::from(c) - 64)
            .collect(),
        None => {
            let mut sums: Vec<i32> = network
                .unknown_code
                .iter()
                .map(|&cell| cell.into())
                .collect();
            for template in &network.spelling_templates {
                template.attributes(&token.item, &token.item, &token.spelling, |key| {
                    let bucket =
                        &network.buckets[bucket_of(key, network.buckets.len() / length) * length..];
                    sums.iter_mut()
                        .zip(bucket)
                        .for_each(|(sum, &w)| *sum += i32::from(w as i8));
                });
            }
            sums.iter().map(|sum| (sum >> 1).clamp(-64, 63)).collect()
        }
    };
    let cells = network.projection.len() / length / Item::VIEWS;
    let cell = |cell: usize| {
        let scaled = (dot(&code, &network.projection, token.item.view() * cells + cell) >> 4)
            * i32::from(network.projection_scale);
        let marks = token
            .item
            .marks()
            .map(|mark| network.marks[mark * cells + cell] as i8);
        let own = ((scaled + 0x800) >> 12).clamp(-128, 127) as i8;
        marks
            .into_iter()
            .chain([own])
            .fold(0, i8::saturating_add)
            .into()
    };
    (0..cells).map(cell).collect()
}

/// Every token's score for each label.
fn scores(stored: &Stored, tokens: &[Token]) -> Vec<Vec<i32>> {
    let network = stored.network.as_ref().unwrap();
    let rows: Vec<_> = tokens.iter().map(|token| row(network, token)).collect();
    let at = |token: usize, offset: isize| {
        token
            .checked_add_signed(offset)
            .filter(|&t| t < tokens.len())
    };
    let limit = i32::from(MAX_SCORE);
    let column = |token: usize| {
        let head = &network.heads[usize::from(token + 1 == tokens.len())];
        let unit = |(unit, &bias): (usize, &i16)| {
            let cell = |position: usize| unit / 128 * 512 + position * 128 + unit % 128;
            let shares = (0..4).filter_map(|position| {
                Some(rows[at(token, position as isize - 2)?][cell(position)])
            });
            (shares.sum::<i32>() + i32::from(bias)).clamp(0, 127)
        };
        let active: Vec<i32> = head.hidden_bias.iter().enumerate().map(unit).collect();
        let lane = |lane: usize| {
            (dot(&active, &head.weights, lane) + i32::from(head.bias[lane]) + 16) >> 5
        };
        let mut scores: Vec<i32> = (0..16).map(|at| lane(at).clamp(-limit, limit)).collect();
        for weights in &stored.linear.0 {
            let [from, to] = weights.placed.offsets.map(isize::from);
            for (position, other) in (from..=to)
                .enumerate()
                .filter_map(|(p, offset)| Some((p, at(token, offset)?)))
            {
                let before = at(other, -1).map_or(Item::default(), |before| tokens[before].item);
                weights.placed.template.attributes(
                    &before,
                    &tokens[other].item,
                    &tokens[other].spelling,
                    |key| {
                        let row = &weights.rows[(weights.index.get(key) as usize
                            * weights.placed.positions()
                            + position)
                            * 16..];
                        scores
                            .iter_mut()
                            .zip(row)
                            .for_each(|(score, &w)| *score += 2 * i32::from(w as i8));
                    },
                );
            }
        }
        scores
            .into_iter()
            .map(|score| score.clamp(-limit, limit))
            .chain([0])
            .collect()
    };
    (0..tokens.len()).map(column).collect()
}

/// Textbook Viterbi. Of equal paths, the one through the lower label wins.
fn viterbi(stored: &Stored, scores: &[Vec<i32>]) -> Vec<u8> {
    let labels = Labels::new(stored.types.len());
    let mut paths = vec![(0, vec![labels.outside])];
    for column in scores {
        let best_to = |to: u8| {
            let legal = paths
                .iter()
                .rev()
                .filter(|(_, path)| labels.may_follow(path[path.len() - 1], to));
            let step = |path: &[u8]| {
                stored.transitions
                    [usize::from(path[path.len() - 1]) * labels.count() + usize::from(to)]
            };
            let (score, path) = legal
                .map(|(score, path)| (score + i32::from(step(path)), path))
                .max_by_key(|path| path.0)?;
            Some((score + column[usize::from(to)], [path, &[to][..]].concat()))
        };
        paths = (0..=labels.outside).filter_map(best_to).collect();
    }
    let closed = paths
        .into_iter()
        .rev()
        .filter(|(_, path)| !labels.part(path[path.len() - 1]).is_open());
    closed.max_by_key(|path| path.0).unwrap().1.split_off(1)
}

fn run(stream: &mut Stream, words: &[String], mut after_word: impl FnMut(&Stream)) -> Vec<Entity> {
    let mut events = Vec::new();
    for word in words {
        stream
            .handle_update(&Update::commit(&[Word::new(word)]), Instant::now())
            .unwrap();
        events.extend_from_slice(stream.entities());
        after_word(stream);
    }
    stream.finish();
    events.extend_from_slice(stream.entities());
    events
}

#[test]
fn every_simd_level_scores_as_the_reference_does() {
    let (stored, model) = &*FORGETFUL;
    for seed in 0..10 {
        let words = speech::words(&mut fastrand::Rng::with_seed(seed), 80);
        let tokens = tokens(model, &words);
        let expected = scores(stored, &tokens);
        for simd in Simd::available() {
            let settings = Settings {
                offline: true,
                finals_only: true,
                ..Settings::default()
            };
            let mut stream = Stream::new(model.clone(), settings).unwrap();
            stream.decoder.scorer.simd = simd;
            stream.decoder.reserve_tokens(tokens.len());
            run(&mut stream, &words, |_| {});
            for (token, expected) in expected.iter().enumerate() {
                let found = stream.decoder.scorer.scores.row(token)[0].map(i32::from);
                assert_eq!(
                    found,
                    expected[..16],
                    "{simd:?}, seed {seed}, token {token}"
                );
            }
        }
    }
}

#[test]
fn with_no_bound_and_no_margin_streaming_equals_offline_decoding() {
    let (stored, model) = &*FORGETFUL;
    let mut early = 0;
    for seed in 0..40 {
        let words = speech::words(&mut fastrand::Rng::with_seed(seed), 80);
        let tokens = tokens(model, &words);
        let (mut expected, mut start) = (Vec::new(), 0);
        for (token, label) in tokens.iter().zip(viterbi(stored, &scores(stored, &tokens))) {
            let part = model.labels.part(label);
            if !part.continues() {
                start = token.word;
            }
            if matches!(part, Part::End | Part::Single) {
                expected.push((
                    start,
                    token.word + 1,
                    stored.types[usize::from(Labels::kind(label))].clone(),
                ));
            }
        }
        let settings = Settings {
            offline: true,
            finals_only: true,
            dictionary_type: false,
            dictionary_match: false,
            ..Settings::default()
        };
        let mut stream = Stream::new(model.clone(), settings).unwrap();
        let found = run(&mut stream, &words, |stream| {
            early += stream.entities().len()
        });
        let found: Vec<_> = found
            .into_iter()
            .map(|e| (e.start_word, e.end_word, e.kind))
            .collect();
        assert_eq!(found, expected, "seed {seed}");
    }
    assert!(early > 200, "only {early} entities settled before the end");
}
