//! One stream, in this process or on a server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use tokio::runtime::{Handle, Runtime};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use crate::Update;
use crate::client::Client;
use crate::server::{Catalog, Session};
use crate::wire::{TagStreamRequest, TagStreamResponse};

/// How often to look for the responses of a server's timer while the input is silent.
const REMOTE_POLL: Duration = Duration::from_millis(20);

pub enum Tagger {
    Local(Arc<Catalog>),
    Remote(Runtime, Client),
}

impl Tagger {
    pub fn call(&self) -> Call {
        match self {
            Self::Local(catalog) => Call::Local(Box::new(Session::new(catalog.clone()))),
            Self::Remote(runtime, client) => {
                // Never holds more than one batch, since its responses are awaited before the next.
                let (sender, receiver) = mpsc::unbounded_channel();
                let _context = runtime.enter();
                Call::Remote(Remote {
                    runtime: runtime.handle().clone(),
                    requests: Some(sender),
                    responses: client.tag_stream(UnboundedReceiverStream::new(receiver)),
                })
            }
        }
    }
}

pub enum Call {
    Local(Box<Session>),
    Remote(Remote),
}

pub struct Remote {
    runtime: Handle,
    requests: Option<mpsc::UnboundedSender<TagStreamRequest>>,
    responses: BoxStream<'static, Result<TagStreamResponse, Status>>,
}

/// What a call is given: the engine takes borrowed words as they are.
pub enum Message<'a> {
    Update(Update<'a>),
    Request(Box<TagStreamRequest>),
}

type Answer = Result<Option<TagStreamResponse>, Status>;

impl Call {
    /// Sends `message`. A local call answers at once; a server's answers come from `receive`.
    pub fn send(&mut self, message: Message<'_>) -> Answer {
        match (self, message) {
            (Self::Local(session), Message::Update(update)) => {
                session.handle_update(&update, Instant::now()).map(Some)
            }
            (Self::Local(session), Message::Request(request)) => {
                session.handle_request(*request, Instant::now()).map(Some)
            }
            (Self::Remote(remote), message) => {
                let request = match message {
                    Message::Update(update) => TagStreamRequest::from(&update),
                    Message::Request(request) => *request,
                };
                // If the call has failed, its responses say why.
                if let Some(requests) = &remote.requests {
                    let _ = requests.send(request);
                }
                Ok(None)
            }
        }
    }

    /// Ends the input. It is answered as `send` is.
    pub fn close(&mut self) -> Answer {
        match self {
            Self::Local(session) => session.finish().map(Some),
            Self::Remote(remote) => {
                remote.requests = None;
                Ok(None)
            }
        }
    }

    /// Waits for a server's next response. `None` once there will be no more.
    pub fn receive(&mut self) -> Answer {
        match self {
            Self::Local(_) => Ok(None),
            Self::Remote(remote) => remote.runtime.block_on(remote.responses.next()).transpose(),
        }
    }

    /// When `overdue` may next have something.
    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Local(session) => session.poll_timeout(),
            Self::Remote(_) => Some(Instant::now() + REMOTE_POLL),
        }
    }

    /// What the timer has settled.
    pub fn overdue(&mut self) -> Answer {
        match self {
            Self::Local(session) => Ok(session.handle_timeout(Instant::now())),
            Self::Remote(remote) => {
                let _context = remote.runtime.enter();
                remote.responses.next().now_or_never().flatten().transpose()
            }
        }
    }
}
