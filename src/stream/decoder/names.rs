//! Finds listed names in the tokens, as spelt or as they sound.

use std::ops::Range;
use std::sync::Arc;

use super::correct::{Pressure, Proposal};
use super::evidence::{Belief, Evidence};
use super::{Decoder, Span};
use crate::crf::{Labels, NAT, Part, Score};
use crate::dictionary::{Form, Letters, Likeness, Name, NameList, Phrase, Said, Sound};
use crate::model::{Model, probability_of};
use crate::ring::Ring;
use crate::stream::words::Words;
use crate::stream::{MAX_ENTITY_WORDS, Source};

/// A sound-alike is looked for only where the model is no surer than this that no name begins.
const PLAUSIBLE: Score = -7 * NAT;
/// The first word of a name is often misheard as a plain one, so the second counts too.
const PLAUSIBLE_NEXT: Score = -5 * NAT;
/// The [`commonness`](crate::model::Vocabulary::commonness) of once in 1,000 tokens.
const FUNCTION_WORD: u8 = 20;
/// These first tokens of the vocabulary stand before most names, and are seldom a misheard part of one.
const COMMONEST: usize = 50;
/// A surname alone is looked for only where the model finds a name about as likely as not.
const SURNAME: Score = -3 * NAT;
/// Tokens that a sound-alike can span.
const SOUND_TOKENS: usize = 7;
/// Half edits that its consonants can differ by.
const MAX_SOUND_DISTANCE: u8 = 4;
/// The log-odds by which a sound-alike must beat every other listed name.
const CLEAR_LEAD: f32 = 1.0;
/// How many of the names last matched in full the stream remembers.
const REMEMBERED: usize = 64;
/// The confidence from which a match makes later ones likelier.
const SURE: f32 = 0.6;

/// Where a matched spelling is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Listed {
    pub name: u64,
    /// A list and a form in it, or `None` for the surname.
    form: Option<(u8, u32)>,
}

/// A listed name that the stream has had in full.
#[derive(Clone, Copy, Debug, Default)]
struct Named {
    name: u64,
    /// For a person.
    surname: Option<Sound>,
    sure: bool,
}

/// A stream's lists, and who has been named.
#[derive(Clone, Debug)]
pub struct Names {
    pub own: NameList,
    pub shared: Arc<NameList>,
    named: Ring<Named>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            own: NameList::default(),
            shared: Arc::default(),
            named: Ring::new(1),
        }
    }
}

impl Names {
    /// The stream's own list outranks the shared one.
    fn lists(&self) -> impl Iterator<Item = (u8, &NameList)> {
        (0..)
            .zip([&self.own, &*self.shared])
            .filter(|(_, list)| !list.is_empty())
    }

    fn name(&self, key: u64) -> Option<&Name> {
        self.lists().find_map(|(_, list)| list.name(key))
    }

    fn surname(&self, key: u64) -> Option<&Form> {
        self.lists()
            .find(|(_, list)| list.name(key).is_some())?
            .1
            .surname(key)
    }

    /// The spelling that was said. `None` if the stream's own list has taken the name over.
    fn form(&self, listed: Listed) -> Option<&Form> {
        match listed.form {
            Some((0, number)) => Some(self.own.form(number)),
            Some((_, number)) => self
                .own
                .name(listed.name)
                .is_none()
                .then(|| self.shared.form(number)),
            None => self.surname(listed.name),
        }
    }

    pub fn resolve(&self, listed: Listed) -> Option<(&Name, &Form)> {
        Some((self.name(listed.name)?, self.form(listed)?))
    }
}

/// A form that some tokens might be.
#[derive(Clone, Debug)]
pub struct Candidate {
    end: usize,
    listed: Listed,
    /// `None` if it has been ruled out.
    likeness: Option<Likeness>,
    sound_distance: u8,
}

/// A candidate, weighed.
#[derive(Clone, Copy)]
struct Match {
    end: usize,
    listed: Listed,
    /// By how many nats it clears its bar.
    margin: f32,
    /// That bar, in log-odds.
    bar: f32,
    /// It was heard as it is spelt.
    exact: bool,
}

impl Match {
    /// A name that is there as spelt gives way only to a longer one that is all but sure.
    fn outranks(&self, other: &Self) -> bool {
        let is_sure = |found: &Self| found.margin > if found.exact { 0.0 } else { CLEAR_LEAD };
        match (self.exact && is_sure(self), other.exact && is_sure(other)) {
            (false, false) => self.margin > other.margin,
            (_, true) => self.end > other.end && is_sure(self),
            (true, false) => self.end >= other.end || !is_sure(other),
        }
    }
}

impl Decoder {
    /// Changes the lists, and reopens the spans that have not gone out as final.
    pub fn change_names<T>(&mut self, change: impl FnOnce(&mut Names) -> T) -> T {
        let mut names = self.names.take().unwrap_or_default();
        let outcome = change(&mut names);
        if names.lists().next().is_some() {
            self.names = Some(names);
        } else {
            self.cursor.named = 0;
            self.kept.named = 0;
        }
        if self.kept.span < self.cursor.spans {
            (self.cursor.decided, self.cursor.spans) =
                (self.spans[self.kept.span].start, self.kept.span);
        }
        self.forget_searches();
        outcome
    }

    pub(super) fn forget_searches(&mut self) {
        (self.cursor.decided..self.cursor.tokens)
            .for_each(|token| self.scorer.tokens[token].unlike = 0);
    }

    fn said<'a>(&self, words: &'a Words, token: usize) -> Said<'a> {
        let slot = &self.scorer.tokens[token];
        Said::new(slot.text(words), slot.item.key)
    }

    /// Whether a listed name could begin and end at the newest token.
    pub(super) fn may_be_listed(&self, names: &Names, words: &Words, token: usize) -> bool {
        let phrase = Phrase::default().then(self.said(words, token).key);
        self.scorer.tokens[token].opening > PLAUSIBLE
            || names
                .lists()
                .any(|(_, list)| list.spelt(phrase).next().is_some())
    }

    /// The listed name that begins at `start`. `within` is the model's span around it, if any.
    pub(super) fn listed_name(
        &mut self,
        model: &Model,
        words: &Words,
        start: usize,
        within: Option<&Range<usize>>,
        pressure: Pressure,
    ) -> Proposal {
        let (best, could_change) = self.best_match(model, words, start, within, pressure);
        let (tokens, labels) = (&self.scorer.tokens, model.labels);
        let is_due = |token: usize| tokens[token].word < pressure.due;
        let overdue = || {
            self.is_overdue(self.cursor.decided, best.map(|best| best.end), pressure)
                || (start..self.cursor.settled)
                    .any(|token| is_due(token) && labels.part(tokens[token].label).ends_span())
        };
        if could_change && !overdue() {
            return Proposal::Wait;
        }
        let Some(best) = best else {
            return Proposal::Nothing;
        };
        // A sound-alike must not take the first words of a better match.
        for later in (start + 1..best.end).filter(|_| !best.exact) {
            let rival = self.best_match(model, words, later, within, pressure).0;
            if rival.is_some_and(|rival| {
                rival.margin > best.margin
                    && (rival.end > best.end || best.margin < 3.0 * CLEAR_LEAD)
            }) {
                return Proposal::Nothing;
            }
        }
        let confidence = probability_of(best.margin + best.bar);
        let span = self.span(start..best.end, u8::MAX, Source::NameList, confidence);
        Proposal::Span(Span {
            listed: Some(best.listed),
            ..span
        })
    }

    /// The match that begins at `start`, and whether more tokens could change it.
    fn best_match(
        &mut self,
        model: &Model,
        words: &Words,
        start: usize,
        within: Option<&Range<usize>>,
        pressure: Pressure,
    ) -> (Option<Match>, bool) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.clear();
        let mut unlike = self.scorer.tokens[start].unlike;
        let could_grow = self.gather(
            model,
            words,
            (start, within.is_some()),
            &mut unlike,
            &mut candidates,
        );
        self.scorer.tokens[start].unlike = unlike;
        candidates.retain(|candidate| candidate.likeness.is_some());

        // What was due earlier has been given up.
        let in_time = |c: &&Candidate| {
            pressure.guess || self.scorer.tokens[c.end - 1].word >= self.cursor.due
        };
        let matches: Vec<_> = candidates
            .iter()
            .filter(in_time)
            .filter_map(|c| self.weigh(model, start, within, c))
            .collect();
        let best = matches
            .iter()
            .copied()
            .reduce(|best, next| if next.outranks(&best) { next } else { best });
        let is_clear = |best: &Match| {
            let mut others = matches
                .iter()
                .filter(|m| m.end == best.end && m.listed.name != best.listed.name);
            best.exact || others.all(|other| other.margin + CLEAR_LEAD < best.margin)
        };
        // The word after a name tells whether it was one.
        let unconfirmed = candidates
            .iter()
            .any(|candidate| candidate.end == self.cursor.tokens);
        self.candidates = candidates;
        (
            best.filter(|best| best.margin > 0.0 && is_clear(best)),
            could_grow || unconfirmed,
        )
    }

    /// Lists what the tokens from `start` on might be. True if more tokens could add to that.
    fn gather(
        &self,
        model: &Model,
        words: &Words,
        (start, in_span): (usize, bool),
        unlike: &mut u8,
        found: &mut Vec<Candidate>,
    ) -> bool {
        let Some(names) = self.names.as_deref() else {
            return false;
        };
        let tokens = &self.scorer.tokens;
        let plausible_next =
            start + 1 < self.cursor.tokens && tokens[start + 1].opening > PLAUSIBLE_NEXT;
        let plausible = in_span || tokens[start].opening > PLAUSIBLE;
        // A function word is in too many names, and too many sentences, to point to one.
        let is_telling =
            |token: usize| model.vocabulary.commonness(tokens[token].id) < FUNCTION_WORD;
        let mut by_sound = plausible
            || plausible_next
                && tokens[start]
                    .id
                    .index()
                    .is_none_or(|place| place >= COMMONEST);
        let (mut phrase, mut by_spelling) = (Phrase::default(), true);
        let (mut sound, mut letters, mut sound_continues) =
            (Sound::default(), Letters::default(), false);
        let (first, mut anchored) = (self.said(words, start), false);
        for end in start + 1..=self.cursor.tokens {
            let (slot, length) = (&tokens[end - 1], end - start);
            if slot.word - tokens[start].word >= MAX_ENTITY_WORDS {
                return false;
            }
            let said = if length == 1 {
                first
            } else {
                self.said(words, end - 1)
            };
            let mut heard = Vec::new();
            // True if the form is worth weighing.
            let mut add = |form: Option<(u8, u32)>, name: u64, sound: &Sound| {
                let listed = Listed { name, form };
                if let Some(known) = found
                    .iter()
                    .find(|other| (other.end, other.listed) == (end, listed))
                {
                    return known.likeness.is_some();
                }
                let mut candidate = Candidate {
                    end,
                    listed,
                    likeness: None,
                    sound_distance: 0,
                };
                if let Some(form) = names.form(listed) {
                    // With no consonants to go by, this is a search by spelling.
                    candidate.sound_distance = if sound.consonants() == 0 {
                        0
                    } else {
                        sound.distance(&form.sound)
                    };
                    if candidate.sound_distance <= MAX_SOUND_DISTANCE {
                        heard.extend(
                            (start + heard.len()..end)
                                .map(|token| self.said(words, token).letters()),
                        );
                        candidate.likeness = Likeness::new(&heard, form);
                    }
                }
                let certain = Belief {
                    span: 1.0,
                    kind: 1.0,
                    inside: 1.0,
                };
                let viable = self
                    .evidence(model, start, &candidate)
                    .is_some_and(|evidence| evidence.margin(certain) > 0.0);
                candidate.likeness = candidate.likeness.filter(|_| viable);
                found.push(candidate);
                viable
            };
            if by_spelling {
                (phrase, by_spelling) = (phrase.then(said.key), false);
                for (which, list) in names.lists() {
                    list.spelt(phrase).for_each(|(number, form)| {
                        _ = add(Some((which, number)), form.name, &Sound::default())
                    });
                    by_spelling |= list.continues(phrase);
                }
                // Whatever the model thinks, the word after the first of a listed name gets a look.
                anchored |= by_spelling && length == 1 && is_telling(start);
                by_sound |= anchored && length == 1;
            }
            by_sound &= length <= SOUND_TOKENS;
            if by_sound {
                sound.push(&said);
                letters.add(said.text);
                let bit = 1 << (length - 1);
                let anchor = |token: usize, said: Said<'_>| {
                    (length > 1 && is_telling(token)).then_some(said.key)
                };
                let ends = [anchor(start, first), anchor(end - 1, said)];
                let worth_a_search = *unlike & bit == 0 && (plausible || ends != [None; 2]);
                let mut alike = false;
                for (which, list) in names.lists().filter(|_| worth_a_search) {
                    list.sounding(&sound, &letters, ends, |number, form| {
                        alike |= add(Some((which, number)), form.name, &sound);
                    });
                }
                *unlike |= if worth_a_search && !alike { bit } else { 0 };
                let may_be_surname = length <= 2 && (in_span || tokens[start].opening > SURNAME);
                for named in self
                    .named()
                    .take(if may_be_surname { REMEMBERED } else { 0 })
                {
                    if named.surname.is_some_and(|surname| surname.is_near(&sound)) {
                        add(None, named.name, &sound);
                    }
                }
                sound_continues = sound.consonants() == 0
                    || names.lists().any(|(_, list)| list.continues_sound(&sound));
                // One consonant may have been misheard, so tokens that are here already get a look.
                by_sound = sound_continues || length < 3 + usize::from(anchored);
            }
            if !by_spelling && !by_sound {
                return false;
            }
        }
        by_spelling || sound_continues
    }

    fn evidence<'a>(
        &'a self,
        model: &'a Model,
        start: usize,
        candidate: &'a Candidate,
    ) -> Option<Evidence<'a>> {
        let likeness = candidate.likeness.as_ref()?;
        let names = self.names.as_deref()?;
        let (name, form) = names.resolve(candidate.listed)?;
        Some(Evidence {
            list_length: names
                .lists()
                .find(|(_, list)| list.name(candidate.listed.name).is_some())?
                .1
                .len(),
            model,
            heard: (start..candidate.end)
                .map(|token| self.scorer.tokens[token].id)
                .collect(),
            form,
            likeness,
            sound_distance: candidate.sound_distance,
            person: name.is_person(),
            surname: candidate.listed.form.is_none(),
            named_before: self
                .named()
                .any(|named| named.sure && named.name == candidate.listed.name),
            names_so_far: self.named().filter(|named| named.sure).count(),
        })
    }

    fn weigh(
        &self,
        model: &Model,
        start: usize,
        within: Option<&Range<usize>>,
        candidate: &Candidate,
    ) -> Option<Match> {
        let (run, labels) = (start..candidate.end, model.labels);
        let evidence = self.evidence(model, start, candidate)?;
        // One word of a longer name is not that word's own name.
        let is_part =
            |span: &Range<usize>| span.start <= run.start && run.end <= span.end && *span != run;
        if within.is_some_and(is_part) && !evidence.form.spelling.contains(' ') {
            return None;
        }
        let listed_kind = self
            .names
            .as_deref()?
            .name(candidate.listed.name)
            .and_then(|name| model.kind(&name.kind));
        let group = |kind: u8| model.memory_kinds[usize::from(kind)];
        let has_part = |at, label| labels.part(label) == Part::within(run.start, run.end, at);
        let has_kind =
            |label| listed_kind.is_none_or(|kind| group(kind) == group(Labels::kind(label)));
        let belief = Belief {
            kind: self.probability(model, run.clone(), |at, label| {
                has_part(at, label) && has_kind(label)
            }),
            span: self.probability(model, run.clone(), has_part),
            inside: 1.0 - self.probability(model, run.clone(), |_, label| label == labels.outside),
        };
        let Candidate { end, listed, .. } = *candidate;
        Some(Match {
            end,
            listed,
            margin: evidence.margin(belief),
            bar: evidence.bar(),
            exact: evidence.likeness.misheard.is_empty(),
        })
    }

    /// The names that the stream remembers, the latest first.
    fn named(&self) -> impl Iterator<Item = &Named> {
        let recent = self.cursor.named.saturating_sub(REMEMBERED)..self.cursor.named;
        let ring = self.names.as_deref().map(|names| &names.named);
        recent.rev().map_while(move |at| Some(&ring?[at]))
    }

    /// Notes that a listed name has been said in full.
    pub(super) fn introduce(&mut self, listed: Listed, confidence: f32) {
        let (name, sure) = (listed.name, confidence >= SURE);
        if listed.form.is_none()
            || self
                .named()
                .any(|named| named.name == name && (named.sure || !sure))
        {
            return;
        }
        let Some(names) = self.names.as_deref_mut() else {
            return;
        };
        let surname = names.surname(name).map(|form| form.sound);
        names
            .named
            .reserve(self.cursor.named + 1 - self.kept.named.saturating_sub(REMEMBERED));
        names.named[self.cursor.named] = Named {
            name,
            surname,
            sure,
        };
        self.cursor.named += 1;
        self.forget_searches();
    }
}
