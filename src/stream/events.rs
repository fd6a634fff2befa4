//! Turns spans into events: what is new, what has changed and what is withdrawn.

use std::collections::VecDeque;

use super::decoder::Span;
use super::describe::Sources;
use super::{Entity, State};

/// Entities are never dropped, only moved between these lists, so that their strings are reused.
#[derive(Clone, Debug, Default)]
pub struct Events {
    /// The first `sent` are the current response.
    out: Vec<Entity>,
    sent: usize,
    retracted: usize,
    /// The provisional entities that the client has, in order.
    shown: VecDeque<Entity>,
    /// Those of them that are being compared with a new guess.
    previous: VecDeque<Entity>,
    spare: Vec<Entity>,
    last_id: u64,
}

/// Word and code point.
fn start(entity: &Entity) -> (u64, u32) {
    (entity.start_word, entity.start_char)
}

fn end(entity: &Entity) -> (u64, u32) {
    (entity.end_word - 1, entity.end_char)
}

/// Whether a client needs to hear of the difference. Confidence alone moves too often.
fn differ(a: &Entity, b: &Entity) -> bool {
    let numbers = |e: &Entity| (start(e), end(e), e.start_ms, e.end_ms, e.source);
    // Comparing two empty strings is a call, and most of these are empty.
    let apart = |a: &str, b: &str| !(a.is_empty() && b.is_empty()) && a != b;
    numbers(a) != numbers(b)
        || (&a.kind, &a.text, &a.display) != (&b.kind, &b.text, &b.display)
        || apart(&a.speaker, &b.speaker)
        || apart(&a.canonical, &b.canonical)
        || apart(&a.name_id, &b.name_id)
}

impl Events {
    #[inline]
    pub fn entities(&self) -> &[Entity] {
        &self.out[..self.sent]
    }

    #[inline]
    pub fn shows_nothing(&self) -> bool {
        self.shown.is_empty()
    }

    /// Starts a response.
    #[inline]
    pub fn clear(&mut self) {
        /// More than live speech puts in one response. One long commit should not keep its memory.
        const USUAL: usize = 256;
        if self.out.len() > USUAL && self.sent <= USUAL {
            self.out.truncate(USUAL);
            self.out.shrink_to_fit();
        }
        (self.sent, self.retracted) = (0, 0);
    }

    /// Puts the response in order.
    #[inline]
    pub fn close(&mut self) {
        if self.retracted > 0 && self.sent > 1 {
            let key = |entity: &Entity| (entity.state != State::Retracted, start(entity));
            self.out[..self.sent].sort_unstable_by_key(key);
        }
    }

    fn next_out(&mut self) -> &mut Entity {
        if self.sent == self.out.len() {
            self.out.push(Entity::default());
        }
        self.sent += 1;
        &mut self.out[self.sent - 1]
    }

    fn retract(&mut self, mut entity: Entity) {
        entity.state = State::Retracted;
        std::mem::swap(self.next_out(), &mut entity);
        self.spare.push(entity);
        self.retracted += 1;
    }

    /// Retracts the entities of `list` that lie before `from`, and takes the next if it starts
    /// before `to`.
    fn take_overlapping(
        &mut self,
        list: fn(&mut Self) -> &mut VecDeque<Entity>,
        (from, to): ((u64, u32), (u64, u32)),
    ) -> Option<Entity> {
        while list(self).front().is_some_and(|old| start(old) < to) {
            let old = list(self).pop_front()?;
            if end(&old) > from {
                return Some(old);
            }
            self.retract(old);
        }
        None
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    #[inline(never)]
    pub fn send_final(&mut self, sources: &Sources<'_>, span: &Span) {
        let at = self.sent;
        let entity = self.next_out();
        sources.describe(span, entity);
        entity.state = State::Final;
        let place = (start(entity), end(entity));
        let old = self.take_overlapping(|events| &mut events.shown, place);
        self.out[at].id = old.as_ref().map_or_else(|| self.new_id(), |old| old.id);
        self.spare.extend(old);
    }

    /// Makes `spans` the provisional entities that follow the first `unchanged`.
    pub fn show<'a>(
        &mut self,
        sources: &Sources<'_>,
        unchanged: usize,
        spans: impl Iterator<Item = &'a Span>,
    ) {
        while self.shown.len() > unchanged
            && let Some(old) = self.shown.pop_back()
        {
            self.previous.push_front(old);
        }
        for span in spans {
            let mut entity = self.spare.pop().unwrap_or_default();
            sources.describe(span, &mut entity);
            entity.state = State::Provisional;
            match self.take_overlapping(
                |events| &mut events.previous,
                (start(&entity), end(&entity)),
            ) {
                Some(old) if !differ(&old, &entity) => {
                    self.shown.push_back(old);
                    self.spare.push(entity);
                }
                old => {
                    entity.id = old.as_ref().map_or_else(|| self.new_id(), |old| old.id);
                    self.spare.extend(old);
                    self.next_out().clone_from(&entity);
                    self.shown.push_back(entity);
                }
            }
        }
        while let Some(old) = self.previous.pop_front() {
            self.retract(old);
        }
    }
}

/// By hand, because the derived `clone_from` would allocate every string again.
impl Clone for Entity {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, other: &Self) {
        let copy = |buffer: &mut String, text: &str| {
            let mut buffer = std::mem::take(buffer);
            buffer.clear();
            if !text.is_empty() {
                buffer.push_str(text);
            }
            buffer
        };
        *self = Self {
            kind: copy(&mut self.kind, &other.kind),
            text: copy(&mut self.text, &other.text),
            display: copy(&mut self.display, &other.display),
            speaker: copy(&mut self.speaker, &other.speaker),
            canonical: copy(&mut self.canonical, &other.canonical),
            name_id: copy(&mut self.name_id, &other.name_id),
            ..*other
        };
    }
}
