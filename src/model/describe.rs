//! A model in words.

use std::fmt::{self, Display, Formatter};

use super::network::UNITS;
use super::{Model, file};
use crate::features::Template;

impl Display for Template {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

/// What `livener inspect` prints.
impl Display for Model {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let mut section = |title: &str, lines: Vec<String>| {
            let titles = std::iter::once(title).chain(std::iter::repeat(""));
            let mut lines = titles.zip(lines.iter().filter(|line| !line.is_empty()));
            lines.try_for_each(|(title, line)| writeln!(formatter, "{title:<14}{line}"))
        };
        section("Description", vec![self.card.description.clone()])?;
        section("Language", vec![self.card.language.clone()])?;
        let mut types = vec![self.types.join(", ")];
        types.extend(self.coarse.iter().map(|(name, kinds)| {
            let kinds: Vec<_> = kinds
                .iter()
                .map(|&k| &*self.types[usize::from(k)])
                .collect();
            format!("{name} in a corpus means {}", kinds.join(" or "))
        }));
        section("Types", types)?;
        let (size, version) = (self.file_size, file::VERSION);
        section(
            "File",
            vec![format!(
                "{size} bytes, format {version}, checksum {}",
                self.checksum
            )],
        )?;

        let mut features = Vec::new();
        if let Some(network) = &self.network {
            let spelling: Vec<_> = network
                .spelling_templates()
                .iter()
                .map(|t| t.to_string())
                .collect();
            features.push(format!(
                "{} hidden units over offsets -2 to 1, from codes of {} ({})",
                network.groups() * UNITS,
                network.code_length(),
                spelling.join(", "),
            ));
        }
        features.extend(self.linear.0.iter().map(|weights| {
            let ([from, to], count) = (weights.placed.offsets, weights.index.entries().count());
            format!(
                "{} at offsets {from} to {to}: {count} attributes",
                weights.placed.template
            )
        }));
        features.extend(
            self.morphology
                .iter()
                .map(|m| format!("{} parts of speech, and lemmas", m.tags.len())),
        );
        section("Features", features)?;
        section(
            "Dictionaries",
            vec![format!(
                "{} tokens, {} token pairs, {} entities",
                self.vocabulary.len(),
                self.pairs
                    .entries()
                    .filter(|entry| entry.1 as u8 != 0)
                    .count(),
                self.entities.kinds().count(),
            )],
        )?;
        section(
            "Decoding",
            vec![format!(
                "look-ahead {}, lag bound {} words, margin {} nats",
                self.look_ahead, self.decoding.max_lag_words, self.decoding.margin,
            )],
        )?;
        let sources = self
            .sources
            .iter()
            .map(|(name, tokens)| format!("{name}: {tokens} tokens"));
        section("Trained on", sources.collect())?;
        section("Licence", vec![self.card.licence.clone()])?;
        section("Credits", self.card.credits.clone())
    }
}
