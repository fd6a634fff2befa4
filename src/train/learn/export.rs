//! The learnt hidden layer, in bytes.

use ndarray::ArrayView2;

use super::network::{
    HIDDEN_BIAS, NetworkLearner, OUTPUT, OUTPUT_BIAS, Scratch, Seen, TO_CODE, matrix,
};
use super::optimiser::mean_square;
use crate::features::Item;
use crate::model::file::{Head, Network};
use crate::model::network::{POSITIONS, UNITS};

/// From these places in the vocabulary on, codes are rounded to these multiples. Rare tokens take
/// up most of the file, and coarse numbers deflate well.
const COARSENESS: [(usize, f32); 3] = [(60_000, 8.0), (10_000, 4.0), (0, 1.0)];

pub fn quantise(value: f32, step: f32) -> u8 {
    (value / step).round() as i8 as u8
}

/// A matrix in the order that [`Kernels`](crate::model::simd::Kernels) reads, with its columns
/// in the given order.
fn blocks(matrix: ArrayView2<'_, f32>, columns: &[usize], step: f32) -> Vec<u8> {
    let mut bytes = Vec::new();
    for columns in columns.chunks(16) {
        for rows in (0..matrix.nrows()).step_by(4) {
            for &column in columns {
                bytes.extend((rows..rows + 4).map(|row| quantise(matrix[[row, column]], step)));
            }
        }
    }
    bytes
}

impl NetworkLearner {
    pub fn export(&self, vocabulary: &[u32]) -> Network {
        let (length, units) = (self.dense[TO_CODE].columns, self.dense[HIDDEN_BIAS].columns);
        let mut scratch = Scratch::default();
        let mut codes = Vec::with_capacity((vocabulary.len() + 1) * length);
        let known = vocabulary.iter().zip(0..).map(|(&id, at)| Seen {
            id,
            profile: Some(at),
            own: Some(at),
        });
        let all: Vec<_> = known
            .chain([Seen {
                id: u32::MAX,
                profile: None,
                own: None,
            }])
            .collect();
        for chunk in all.chunks(1024) {
            scratch.seen = chunk.to_vec();
            self.encode(&mut scratch, None);
            codes.extend_from_slice(&scratch.codes);
        }
        let code_step = (5.0 * mean_square(&codes).sqrt() / 63.0).max(1e-6);
        let unknown = codes.split_off(vocabulary.len() * length);
        let code = |(at, &value): (usize, &f32)| {
            let multiple = COARSENESS
                .iter()
                .find(|(from, _)| at / length >= *from)
                .map_or(1.0, |row| row.1);
            (((value / code_step / multiple).round() * multiple).clamp(-64.0, 63.0) + 64.0) as u8
        };

        // A stream takes the units in groups, each with all its positions.
        let group = |first: usize| {
            (0..POSITIONS).flat_map(move |position| {
                (0..UNITS).map(move |unit| position * units + first + unit)
            })
        };
        let cells: Vec<usize> = (0..units).step_by(UNITS).flat_map(group).collect();
        let projection_step = self
            .projections
            .iter()
            .flatten()
            .fold(1e-6f32, |most, w| most.max(w.abs()))
            / 127.0;
        let mark = |mark: usize| {
            cells
                .iter()
                .map(move |&cell| quantise(self.marks.row(mark)[cell], 1.0 / 16.0))
        };
        let wide = |values: &[f32], step: f32| {
            values
                .iter()
                .map(|value| (value / step).round() as i16)
                .collect()
        };
        let lanes: Vec<usize> = (0..self.dense[OUTPUT].columns).collect();
        Network {
            code_length: length,
            codes: codes.iter().enumerate().map(code).collect(),
            unknown_code: wide(&unknown, code_step / 2.0),
            spelling_templates: self.spelling.clone(),
            buckets: self
                .buckets
                .values
                .iter()
                .map(|&value| quantise(value, code_step / 2.0))
                .collect(),
            projection: self
                .projections
                .iter()
                .flat_map(|values| blocks(matrix(values, cells.len()), &cells, projection_step))
                .collect(),
            projection_scale: (code_step * projection_step * 16.0 * 65536.0).round() as u16,
            marks: (0..Item::MARKS).flat_map(mark).collect(),
            heads: [0, 1].map(|head| Head {
                hidden_bias: wide(&self.dense[HIDDEN_BIAS + head].values, 1.0 / 16.0),
                weights: blocks(self.dense[OUTPUT + head].view(), &lanes, 1.0 / 64.0),
                bias: wide(&self.dense[OUTPUT_BIAS + head].values, 1.0 / 1024.0),
            }),
        }
    }
}
