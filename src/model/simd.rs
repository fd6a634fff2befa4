//! The kernels that need particular instructions, and the choice of them at run time.

use bytemuck::{Pod, Zeroable};

/// 64 weights on one cache line.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [i8; 64]);

impl Block {
    pub fn from_bytes(bytes: &[u8]) -> Vec<Self> {
        bytemuck::pod_collect_to_vec(bytes)
    }
}

/// The operations that each instruction set does in its own way, all with the same result.
pub trait Kernels: Copy {
    /// Adds 16 inputs of 0 to 127, times their weights, to 16 sums. Each block holds four inputs'
    /// weights for the first sum, then for the second, and so on.
    ///
    /// Inputs stop at 127 so that AVX2's 16-bit pairs cannot saturate.
    fn multiply(self, sums: [i32; 16], inputs: &[u8; 16], weights: &[Block; 4]) -> [i32; 16];

    /// Adds four blocks in order, saturating as bytes, and then adds the result to `sums`.
    fn add(self, sums: [i16; 64], blocks: [&Block; 4]) -> [i16; 64];
}

/// Closures, since those take on the instruction set of the function that makes them.
impl<M, A> Kernels for (M, A)
where
    M: Fn([i32; 16], &[u8; 16], &[Block; 4]) -> [i32; 16] + Copy,
    A: Fn([i16; 64], [&Block; 4]) -> [i16; 64] + Copy,
{
    #[inline(always)]
    fn multiply(self, sums: [i32; 16], inputs: &[u8; 16], weights: &[Block; 4]) -> [i32; 16] {
        self.0(sums, inputs, weights)
    }

    #[inline(always)]
    fn add(self, sums: [i16; 64], blocks: [&Block; 4]) -> [i16; 64] {
        self.1(sums, blocks)
    }
}

/// Work to be compiled once for each instruction set. `run` must be `#[inline(always)]`.
pub trait Job {
    type Output;
    fn run(self, kernels: impl Kernels) -> Self::Output;
}

/// Work in plain loops, which the compiler makes wider. The closure must be `#[inline(always)]`.
pub struct Plain<F>(pub F);

impl<T, F: FnOnce() -> T> Job for Plain<F> {
    type Output = T;

    #[inline(always)]
    fn run(self, _: impl Kernels) -> T {
        self.0()
    }
}

/// An instruction set that this CPU has. Only [`Simd::available`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    /// Whatever the compiler makes of plain loops: NEON on Arm, SSE2 on x86.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            (Level::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "x86_64")]
            (
                Level::Avx512,
                is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512vl")
                    && is_x86_feature_detected!("avx512vnni"),
            ),
        ];
        levels
            .into_iter()
            .filter_map(|(level, present)| present.then_some(Self(level)))
    }

    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self(Level::Portable))
    }

    #[inline]
    pub fn run<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            Level::Portable => portable(job),
            // SAFETY: `available` found the features that these functions enable. The call is
            // worth it: the engine benchmark runs several times as fast as on the portable level.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::avx2(job) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::avx512(job) },
        }
    }
}

#[inline(never)]
fn portable<J: Job>(job: J) -> J::Output {
    let multiply = |mut sums: [i32; 16], inputs: &[u8; 16], weights: &[Block; 4]| {
        for (inputs, block) in inputs.as_chunks::<4>().0.iter().zip(weights) {
            let inputs: [u8; 64] = bytemuck::cast([*inputs; 16]);
            let mut products = [0; 64];
            for (at, product) in products.iter_mut().enumerate() {
                *product = i16::from(inputs[at]) * i16::from(block.0[at]);
            }
            for (sum, [a, b, c, d]) in sums.iter_mut().zip(products.as_chunks().0) {
                *sum += i32::from(a + b) + i32::from(c + d);
            }
        }
        sums
    };
    let add = |sums: [i16; 64], [a, b, c, d]: [&Block; 4]| {
        std::array::from_fn(|at| {
            let marks = a.0[at].saturating_add(b.0[at]).saturating_add(c.0[at]);
            sums[at] + i16::from(marks.saturating_add(d.0[at]))
        })
    };
    job.run((multiply, add))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Block, Job};

    #[target_feature(enable = "avx2")]
    pub fn avx2<J: Job>(job: J) -> J::Output {
        let multiply = |sums: [i32; 16], inputs: &[u8; 16], weights: &[Block; 4]| {
            let mut sums: [__m256i; 2] = cast(sums);
            for (inputs, block) in inputs.as_chunks().0.iter().zip(weights) {
                let inputs = _mm256_set1_epi32(i32::from_le_bytes(*inputs));
                for (sum, weights) in sums.iter_mut().zip(cast::<_, [__m256i; 2]>(*block)) {
                    let pairs = _mm256_maddubs_epi16(inputs, weights);
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                }
            }
            cast(sums)
        };
        let add = |sums: [i16; 64], [a, b, c, d]: [&Block; 4]| {
            let mut sums: [[__m256i; 2]; 2] = cast(sums);
            for (at, [low, high]) in sums.iter_mut().enumerate() {
                let half = |block: &Block| cast::<_, [__m256i; 2]>(*block)[at];
                let marks = _mm256_adds_epi8(_mm256_adds_epi8(half(a), half(b)), half(c));
                let bytes: [__m128i; 2] = cast(_mm256_adds_epi8(marks, half(d)));
                *low = _mm256_add_epi16(*low, _mm256_cvtepi8_epi16(bytes[0]));
                *high = _mm256_add_epi16(*high, _mm256_cvtepi8_epi16(bytes[1]));
            }
            cast(sums)
        };
        job.run((multiply, add))
    }

    #[target_feature(enable = "avx512bw,avx512vl,avx512vnni")]
    pub fn avx512<J: Job>(job: J) -> J::Output {
        let multiply = |sums: [i32; 16], inputs: &[u8; 16], weights: &[Block; 4]| {
            // Summed apart from `sums`, so that successive calls do not wait for each other.
            let mut part = _mm512_setzero_si512();
            for (inputs, block) in inputs.as_chunks().0.iter().zip(weights) {
                let inputs = _mm512_set1_epi32(i32::from_le_bytes(*inputs));
                part = _mm512_dpbusd_epi32(part, inputs, cast(*block));
            }
            cast(_mm512_add_epi32(cast(sums), part))
        };
        let add = |sums: [i16; 64], [a, b, c, d]: [&Block; 4]| {
            let [low, high]: [__m512i; 2] = cast(sums);
            let marks = _mm512_adds_epi8(_mm512_adds_epi8(cast(*a), cast(*b)), cast(*c));
            let bytes: [__m256i; 2] = cast(_mm512_adds_epi8(marks, cast(*d)));
            cast([
                _mm512_add_epi16(low, _mm512_cvtepi8_epi16(bytes[0])),
                _mm512_add_epi16(high, _mm512_cvtepi8_epi16(bytes[1])),
            ])
        };
        job.run((multiply, add))
    }
}
