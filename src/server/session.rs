//! One `TagStream` call, without transport or clock.

use std::sync::Arc;
use std::time::Instant;

use tonic::Status;

use super::Catalog;
use super::translation::{Cause, Translation};
use crate::wire::{NameListEdit, StreamConfig, TagStreamRequest, TagStreamResponse};
use crate::{NameList, Stream, StreamError, Update};

/// Small enough for a piece of a transcript and its entities to stay in the cache.
const PIECE_WORDS: usize = 256;
/// So that a response stays small whatever the edit.
const MAX_NAME_WARNINGS: usize = 100;

/// Turns one stream's requests into its responses.
///
/// Call [`handle_request`](Self::handle_request) for each request,
/// [`handle_timeout`](Self::handle_timeout) when [`poll_timeout`](Self::poll_timeout) is due and no
/// request is waiting, and [`finish`](Self::finish) at the end of input. An error ends the stream.
pub struct Session {
    phase: Phase,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box is one more cache miss a message"
)]
enum Phase {
    /// The config may still arrive.
    Waiting(Arc<Catalog>),
    Open(Open),
}

struct Open {
    stream: Stream,
    requests_seen: u64,
    /// Fields that the next response carries besides the stream's state.
    pending: TagStreamResponse,
    translation: Option<Box<Translation>>,
}

impl Session {
    /// A stream that will take its model and defaults from `catalog`.
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self {
            phase: Phase::Waiting(catalog),
        }
    }

    /// Applies one request.
    ///
    /// # Errors
    /// A status that names the field at fault.
    pub fn handle_request(
        &mut self,
        mut request: TagStreamRequest,
        now: Instant,
    ) -> Result<TagStreamResponse, Status> {
        let open = self.open(request.config.take())?;
        if let Some(edit) = &request.names {
            open.edit_names(edit)?;
        }
        Translation::translate(
            open.translation.as_deref_mut(),
            &mut request,
            &mut open.pending.warnings,
        )?;
        Ok(request.with_update(|update| open.handle_update(update, now))??)
    }

    /// As [`handle_request`](Self::handle_request), for a caller whose words are in no message.
    ///
    /// # Errors
    /// A status that names the field at fault.
    pub fn handle_update(
        &mut self,
        update: &Update<'_>,
        now: Instant,
    ) -> Result<TagStreamResponse, Status> {
        Ok(self.open(None)?.handle_update(update, now)?)
    }

    /// When [`handle_timeout`](Self::handle_timeout) is next due. It may lie in the past.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.stream()?.poll_timeout()
    }

    /// Settles what is overdue. `None` if there is nothing to report.
    pub fn handle_timeout(&mut self, now: Instant) -> Option<TagStreamResponse> {
        let Phase::Open(open) = &mut self.phase else {
            return None;
        };
        open.stream
            .handle_timeout(now)
            .then(|| open.respond(Cause::Timer))
    }

    /// Commits the tail and settles everything.
    ///
    /// # Errors
    /// Only if no request came and the catalog's default settings are invalid.
    pub fn finish(&mut self) -> Result<TagStreamResponse, Status> {
        Ok(self.open(None)?.finish())
    }

    /// Applies a request that was made from a `TagRequest` and finishes, giving `emit` the responses.
    ///
    /// The transcript goes in by pieces, so that its words and entities never pile up.
    pub(super) fn handle_whole(
        &mut self,
        mut request: TagStreamRequest,
        now: Instant,
        mut emit: impl FnMut(&Stream, TagStreamResponse),
    ) -> Result<(), Status> {
        let transcript = request.commit.take().unwrap_or_default();
        transcript.check("transcript")?;
        let first = self.handle_request(request, now)?;
        let open = self.open(None)?;
        emit(&open.stream, first);

        let (mut words, mut piece) = (transcript.iter(), Vec::with_capacity(PIECE_WORDS));
        for offset in (0..).step_by(PIECE_WORDS) {
            piece.clear();
            piece.extend(words.by_ref().take(PIECE_WORDS));
            if piece.is_empty() {
                break;
            }
            let mut outcome = open.handle_update(&Update::commit(&piece), now);
            if let Err(StreamError::WordLength { field, index, .. }) = &mut outcome {
                (*field, *index) = ("transcript", offset + *index);
            }
            emit(&open.stream, outcome?);
        }
        let last = open.finish();
        emit(&open.stream, last);
        Ok(())
    }

    /// Replaces the catalog's names. The response to the next request reports what that changes.
    pub(super) fn set_names(&mut self, names: Arc<NameList>) {
        match &mut self.phase {
            Phase::Waiting(catalog) => Arc::make_mut(catalog).set_names(names),
            Phase::Open(open) => open.stream.set_names(names),
        }
    }

    /// The engine's stream, once the first request has chosen its model.
    pub fn stream(&self) -> Option<&Stream> {
        match &self.phase {
            Phase::Waiting(_) => None,
            Phase::Open(open) => Some(&open.stream),
        }
    }

    fn open(&mut self, config: Option<StreamConfig>) -> Result<&mut Open, Status> {
        if let Phase::Waiting(catalog) = &self.phase {
            self.phase = Phase::Open(Open::new(catalog, config.unwrap_or_default())?);
        } else if config.is_some() {
            return Err(Status::invalid_argument(
                "config: allowed in the first request only",
            ));
        }
        match &mut self.phase {
            Phase::Open(open) => Ok(open),
            Phase::Waiting(_) => unreachable!("opened above"),
        }
    }
}

impl Open {
    fn new(catalog: &Catalog, mut config: StreamConfig) -> Result<Self, Status> {
        let (info, model) = catalog.select(&config.model)?;
        let mut stream = Stream::new(model, config.settings(catalog.defaults()))?;
        if !catalog.names().is_empty() {
            stream.set_names(catalog.names().clone());
        }
        config.model.clone_from(&info.name);
        config.set_settings(stream.settings());
        Ok(Self {
            stream,
            requests_seen: 0,
            translation: Translation::new(&mut config)?,
            pending: TagStreamResponse {
                config: Some(config),
                model: Some(info),
                ..TagStreamResponse::default()
            },
        })
    }

    fn handle_update(
        &mut self,
        update: &Update<'_>,
        now: Instant,
    ) -> Result<TagStreamResponse, StreamError> {
        self.stream.handle_update(update, now)?;
        self.requests_seen += 1;
        Ok(self.respond(Cause::Update(update)))
    }

    fn edit_names(&mut self, edit: &NameListEdit) -> Result<(), Status> {
        let add = edit.add.iter().map(Into::into).collect();
        let faults = self.stream.edit_names(&edit.remove, add);
        let faults = faults.map_err(|error| Status::invalid_argument(format!("names: {error}")))?;
        let warnings = &mut self.pending.warnings;
        warnings.extend(faults.iter().take(MAX_NAME_WARNINGS).map(|(index, why)| {
            let spelling = format!("{:.64}", edit.add[*index].text);
            format!("names: entry {index}, {spelling:?}, was left out: {why}")
        }));
        if let more @ 1.. = faults.len().saturating_sub(MAX_NAME_WARNINGS) {
            warnings.push(format!("names: {more} more were left out"));
        }
        Ok(())
    }

    fn finish(&mut self) -> TagStreamResponse {
        self.stream.finish();
        self.respond(Cause::End)
    }

    fn respond(&mut self, cause: Cause<'_>) -> TagStreamResponse {
        let mut response = TagStreamResponse {
            entities: self.stream.entities().iter().map(Into::into).collect(),
            settled_words: self.stream.settled_words(),
            requests_seen: self.requests_seen,
            committed_words: self.stream.committed_words(),
            settled_ms: self.stream.settled_ms(),
            ..std::mem::take(&mut self.pending)
        };
        if let Some(translation) = &mut self.translation {
            translation.respond(cause, &self.stream, &mut response);
        }
        response
    }
}
