//! The rest of the paper's features, for the peers: lemmas, parts of speech and dictionaries.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use livener::formats::conll::Document;

use crate::peers;

#[derive(Default)]
pub struct Paper {
    /// Each form's commonest lemma and part of speech.
    analyses: HashMap<String, [String; 2]>,
    /// The types of the entities that each token has been in.
    kinds: HashMap<String, BTreeSet<String>>,
}

impl Paper {
    /// From the text of a CoNLL-U file and the labelled documents.
    pub fn new(treebank: &str, documents: &[Document]) -> Self {
        let (mut paper, mut counts) = (Self::default(), BTreeMap::<_, usize>::new());
        for line in treebank.lines() {
            if let [_, form, lemma, tag, ..] = line.split('\t').collect::<Vec<_>>()[..] {
                *counts
                    .entry([form, lemma, tag].map(str::to_lowercase))
                    .or_default() += 1;
            }
        }
        assert!(!counts.is_empty(), "the treebank is not in CoNLL-U");
        let mut rows: Vec<_> = counts.into_iter().collect();
        rows.sort_by_key(|row| row.1);
        paper.analyses.extend(
            rows.into_iter()
                .map(|([form, lemma, tag], _)| (form, [lemma, tag])),
        );
        for document in documents {
            for (word, tag) in document.words.iter().zip(peers::tags(document)) {
                let kinds = paper.kinds.entry(word.clone()).or_default();
                kinds.extend(tag.get(2..).map(str::to_owned));
            }
        }
        paper
    }

    /// [`peers::features`], with lemma, part of speech and dictionaries at offsets -1 and 0, and
    /// bigrams of the first two over -2 to 2. Products of features would only make a peer slower.
    pub fn features(&self, words: &[String], at: usize) -> Vec<String> {
        let word = |offset: isize| peers::word_at(words, at, offset);
        let analysis = |offset: isize| match self.analyses.get(word(offset)) {
            Some([lemma, tag]) => [&**lemma, &**tag],
            None => [word(offset), "x"],
        };
        let mut features = peers::features(words, at);
        for (column, name) in ["l", "p"].into_iter().enumerate() {
            let value = |offset| analysis(offset)[column];
            features.extend([-1, 0].map(|k| format!("{name}{k}={}", value(k))));
            features.extend((-2..2).map(|k| format!("{name}b{k}={}|{}", value(k), value(k + 1))));
        }
        for offset in [-1, 0] {
            match self.kinds.get(word(offset)) {
                Some(kinds) if kinds.is_empty() => features.push(format!("other{offset}")),
                Some(kinds) => {
                    features.extend(kinds.iter().map(|kind| format!("in{offset}={kind}")))
                }
                None => {}
            }
        }
        features
    }
}
