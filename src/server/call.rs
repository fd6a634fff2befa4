//! One call's synchronous work: encoded requests in, encoded responses out.

use std::sync::Arc;
use std::time::Instant;

use prost::Message;
use tonic::Status;

use super::admission::Ticket;
use super::metrics::Tally;
use super::shared::Shared;
use super::spellings::Spellings;
use super::{Session, framing};
use crate::wire::{TagRequest, TagResponse, TagStreamRequest, TagStreamResponse, borrowed};
use crate::{NameList, Update};

/// Up to here a request takes about as long as a few trips through the network stack.
const INLINE_BYTES: usize = 4 << 10;
/// Plain text packs many words into few bytes.
const INLINE_NEW_WORDS: usize = 128;
/// A longer tail can make a small request expensive.
const INLINE_TAIL_WORDS: usize = 512;

/// What a call's messages are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// `TagStream`: protobuf in, gRPC frames out.
    GrpcStream,
    /// `Tag`: protobuf in, one gRPC frame out.
    GrpcTag,
    /// `TagStream` in proto3 JSON, one message an item.
    JsonStream,
}

/// A session with its encoding and its metrics.
pub struct Worker {
    pub call: Call,
    session: Session,
    /// The server's list, as the session has it.
    names: Arc<NameList>,
    spellings: Spellings,
    tally: Tally,
    ticket: Ticket,
}

impl Worker {
    pub fn new(ticket: Ticket, call: Call) -> Self {
        let catalog = ticket.shared.catalog.load_full();
        Self {
            call,
            names: catalog.names().clone(),
            spellings: Spellings::default(),
            session: Session::new(catalog),
            tally: Tally::default(),
            ticket,
        }
    }

    pub fn shared(&self) -> &Arc<Shared> {
        &self.ticket.shared
    }

    /// Applies `message` if that is sure to be quick, and says whether it did.
    pub fn try_handle(
        &mut self,
        message: &[u8],
        now: Instant,
        output: &mut Vec<u8>,
    ) -> Result<bool, Status> {
        let stream = self.session.stream();
        let tail_words = stream.map_or(0, |stream| stream.tail().len());
        if message.len() > INLINE_BYTES || tail_words > INLINE_TAIL_WORDS || self.has_old_names() {
            return Ok(false);
        }
        stream.inspect(|stream| stream.warm());
        let apply_if_short = |update: &Update<'_>| {
            let words = update.commit.map_or(0, <[_]>::len) + update.tail.map_or(0, <[_]>::len);
            (words <= tail_words + INLINE_NEW_WORDS)
                .then(|| self.session.handle_update(update, now))
        };
        if self.call == Call::GrpcStream
            && let Some(outcome) = borrowed::with_update(message, apply_if_short)
        {
            let Some(response) = outcome.transpose()? else {
                return Ok(false);
            };
            self.send(&response, output);
            self.shared().metrics.count_request(now.elapsed());
            return Ok(true);
        }
        let request = self.decode(message)?;
        if request.names.is_some() {
            return Ok(false);
        }
        self.apply(request, now, output).map(|()| true)
    }

    /// Applies `message`, however long that takes.
    pub fn handle(
        &mut self,
        message: &[u8],
        now: Instant,
        output: &mut Vec<u8>,
    ) -> Result<(), Status> {
        if self.has_old_names() {
            self.names = self.shared().catalog.load().names().clone();
            self.session.set_names(self.names.clone());
        }
        let request = self.decode(message)?;
        if let Some(edit) = &request.names {
            self.spellings.charge(edit, &self.ticket.shared)?;
        }
        self.apply(request, now, output)
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.session.poll_timeout()
    }

    /// Sends whatever is overdue.
    pub fn handle_timeout(&mut self, now: Instant, output: &mut Vec<u8>) {
        if self.poll_timeout().is_some_and(|due| due <= now)
            && let Some(response) = self.session.handle_timeout(now)
        {
            self.send(&response, output);
        }
    }

    /// The client has closed its side.
    pub fn finish(&mut self, output: &mut Vec<u8>) -> Result<(), Status> {
        if self.call == Call::GrpcTag {
            return Err(Status::invalid_argument("the call has no request message"));
        }
        let response = self.session.finish()?;
        self.send(&response, output);
        Ok(())
    }

    fn has_old_names(&self) -> bool {
        !Arc::ptr_eq(&self.names, self.shared().catalog.load().names())
    }

    fn decode(&self, message: &[u8]) -> Result<TagStreamRequest, Status> {
        let request = match self.call {
            Call::GrpcStream => TagStreamRequest::decode(message).map_err(|e| e.to_string()),
            Call::GrpcTag => TagRequest::decode(message)
                .map(Into::into)
                .map_err(|e| e.to_string()),
            Call::JsonStream => serde_json::from_slice(message).map_err(|e| e.to_string()),
        };
        // A JSON error quotes the offending value, which may be megabytes long.
        request.map_err(|error| Status::invalid_argument(format!("{error:.500}")))
    }

    fn apply(
        &mut self,
        request: TagStreamRequest,
        now: Instant,
        output: &mut Vec<u8>,
    ) -> Result<(), Status> {
        if self.call == Call::GrpcTag {
            // Encoded messages that are joined end to end read as one, with their lists joined.
            let (metrics, mut message) = (&self.ticket.shared.metrics, Vec::new());
            self.session
                .handle_whole(request, now, |stream, response| {
                    metrics.count_response(&mut self.tally, stream, &response);
                    message.extend(TagResponse::from(response).encode_to_vec());
                })?;
            framing::write_encoded(&message, output);
        } else {
            let response = self.session.handle_request(request, now)?;
            self.send(&response, output);
        }
        self.shared().metrics.count_request(now.elapsed());
        Ok(())
    }

    fn send(&mut self, response: &TagStreamResponse, output: &mut Vec<u8>) {
        self.count(response);
        if self.call == Call::JsonStream {
            serde_json::to_writer(output, response).expect("every enum holds a known value");
        } else {
            framing::write(response, output);
        }
    }

    fn count(&mut self, response: &TagStreamResponse) {
        if let Some(stream) = self.session.stream() {
            let metrics = &self.ticket.shared.metrics;
            metrics.count_response(&mut self.tally, stream, response);
        }
    }
}

impl Drop for Worker {
    /// Freeing a long name list takes milliseconds, which a connection's thread cannot spare.
    fn drop(&mut self) {
        if (!self.spellings.is_empty() || self.has_old_names())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let unused = Session::new(self.shared().catalog.load_full());
            let lists = (
                std::mem::replace(&mut self.session, unused),
                std::mem::take(&mut self.names),
                std::mem::take(&mut self.spellings),
            );
            runtime.spawn_blocking(move || drop(lists));
        }
    }
}
