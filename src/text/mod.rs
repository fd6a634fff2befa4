//! Words to tokens and back: case, punctuation, clitics, sound marks and recasing.

mod casing;
mod fold;
mod tokens;

pub use casing::{Capitals, Case};
pub use fold::{Accents, fold};
pub use tokens::{Gap, Token, Tokens, is_lone_punctuation};
