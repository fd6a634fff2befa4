//! Overload refuses what is new and keeps what is open.

use futures::{TryStreamExt, stream};
use livener::wire::MAX_MESSAGE_BYTES;
use prost::Message;
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn streams_over_the_limit_are_refused_until_one_ends() {
    let server = start_with(|config| config.limits.max_streams = 2).await;
    let client = connect(&server.url());
    let mut first = Call::open(&client).await.unwrap();
    let second = Call::open(&client).await.unwrap();

    let naming = "2 streams (max-streams)";
    assert_refused(Call::open(&client).await, Code::ResourceExhausted, naming);
    assert_refused(
        client.stub().tag(whole("hello")).await,
        Code::ResourceExhausted,
        naming,
    );
    assert_eq!(
        metric(server.address(), r#"refusals_total{reason="streams"}"#).await,
        2
    );
    assert_eq!(
        first.ask(utterance(SENTENCE)).await.unwrap().entities.len(),
        3
    );

    second.close().await.unwrap();
    Call::open(&client).await.unwrap();
}

#[tokio::test]
async fn a_connection_over_the_limit_is_told_why() {
    let server = start_with(|config| config.limits.max_connections = 1).await;
    let client = connect(&server.url());
    let mut call = Call::open(&client).await.unwrap();

    let other = Call::open(&connect(&server.url())).await;
    assert_refused(
        other,
        Code::ResourceExhausted,
        "1 connections (max-connections)",
    );
    assert!(
        get(server.address(), "/metrics", "")
            .await
            .contains(" 503 ")
    );
    assert_eq!(
        call.ask(utterance(SENTENCE)).await.unwrap().entities.len(),
        3
    );

    drop((call, client));
    eventually(async || Call::open(&connect(&server.url())).await.is_ok()).await;
}

#[tokio::test]
async fn a_message_may_have_4_mib_and_no_more() {
    let server = start().await;
    let mut call = Call::open(&connect(&server.url())).await.unwrap();
    let largest = utterance(&(" ".repeat(MAX_MESSAGE_BYTES - SENTENCE.len() - 12) + SENTENCE));
    assert_eq!(largest.encoded_len(), MAX_MESSAGE_BYTES);
    assert_eq!(call.ask(largest).await.unwrap().entities.len(), 3);

    let refused = call.ask(commit(&" ".repeat(MAX_MESSAGE_BYTES))).await;
    assert_refused(refused, Code::OutOfRange, "4194304 (max-message-bytes)");
}

#[tokio::test]
async fn a_long_commit_does_not_hold_up_its_thread() {
    let server = start_with(|config| config.threads = 1.try_into().unwrap()).await;
    let client = connect(&server.url());
    let mut long = Call::open(&client).await.unwrap();
    let mut live = Call::open(&client).await.unwrap();
    long.send(utterance(&format!("{SENTENCE} ").repeat(60_000)));

    // The bulk pool's gauge is up only while the commit is being tagged, so seeing it at all shows
    // that the one connection thread was free meanwhile.
    eventually(async || metric(server.address(), "bulk_requests").await == 1).await;
    assert_eq!(
        live.ask(utterance(SENTENCE)).await.unwrap().entities.len(),
        3
    );
    assert_eq!(long.next().await.unwrap().unwrap().entities.len(), 180_000);
}

#[tokio::test]
async fn a_flood_beside_live_speech_loses_nothing() {
    let server = start_with(|config| config.threads = 1.try_into().unwrap()).await;
    let client = connect(&server.url());
    let mut flood = Call::open(&client).await.unwrap();
    let mut live = Call::open(&client).await.unwrap();
    let long = utterance(&format!("{SENTENCE} ").repeat(100));
    for _ in 0..10 {
        // After a pause a request counts as live speech, and the second long one as a flood.
        tokio::time::sleep(std::time::Duration::from_millis(15)).await;
        let heard = live.ask(utterance(SENTENCE)).await.unwrap();
        assert_eq!(heard.entities.len(), 3);
        flood.send(long.clone());
        flood.send(long.clone());
        for _ in 0..2 {
            assert_eq!(flood.next().await.unwrap().unwrap().entities.len(), 300);
        }
    }
}

#[tokio::test]
async fn a_flooding_writer_is_told_of_a_drain() {
    for words in [1, 5000] {
        let server = start().await;
        let requests = stream::repeat(commit(&"so ".repeat(words)));
        let call = connect(&server.url()).stub().tag_stream(requests).await;
        let mut responses = call.unwrap().into_inner();
        responses.try_next().await.unwrap();
        let reading = responses.try_for_each(async |_| Ok(()));
        let (outcome, ()) = soon(async { tokio::join!(reading, server.drain()) }).await;
        assert_refused(outcome, Code::Unavailable, "shutting down");
    }
}
