//! The WebSocket and the page, on a real server.

use futures::{SinkExt, StreamExt};
use livener::server::{Config, Limits, Server, Tokens};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{WebSocketStream, client_async};

use crate::support::catalog;

type Socket = WebSocketStream<TcpStream>;

async fn start(config: Config) -> Server {
    Server::start(
        catalog(),
        Config {
            listen: ([127, 0, 0, 1], 0).into(),
            ..config
        },
    )
    .await
    .unwrap()
}

/// The socket, or the HTTP status that refused it.
async fn connect(server: &Server, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
    let mut request = format!("ws://{}/v1/stream", server.address())
        .into_client_request()
        .unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    match client_async(request, TcpStream::connect(server.address()).await.unwrap()).await {
        Ok((socket, _)) => Ok(socket),
        Err(Error::Http(response)) => Err(response.status().as_u16()),
        Err(error) => panic!("{error}"),
    }
}

/// Sends `messages`, and returns all that comes back and the close code.
async fn exchange(mut socket: Socket, messages: &[&str]) -> (Vec<Value>, u16) {
    for &message in messages {
        socket.send(Message::text(message)).await.unwrap();
    }
    let mut responses = Vec::new();
    loop {
        match socket.next().await.unwrap().unwrap() {
            Message::Text(json) => responses.push(serde_json::from_str(&json).unwrap()),
            Message::Close(frame) => return (responses, frame.unwrap().code.into()),
            _ => {}
        }
    }
}

#[tokio::test]
async fn an_empty_message_settles_everything_and_closes() {
    let server = start(Config::default()).await;
    let socket = connect(&server, &[]).await.unwrap();
    let (responses, code) = exchange(socket, &[r#"{"tail":{"text":"we are in paris"}}"#, ""]).await;
    let states: Vec<_> = responses
        .iter()
        .map(|response| &response["entities"][0]["state"])
        .collect();
    assert_eq!(
        (json!(states), code),
        (json!(["STATE_PROVISIONAL", "STATE_FINAL"]), 1000)
    );
}

#[tokio::test]
async fn errors_come_after_what_was_due_with_the_grpc_code() {
    let limits = Limits {
        max_message_bytes: 100_000,
        ..Limits::default()
    };
    let server = start(Config {
        limits,
        ..Config::default()
    })
    .await;
    let good = r#"{"commit":{"text":"we are in paris"},"endOfUtterance":true}"#;
    for (bad, code, cause) in [
        (r#"{"comit":1}"#, 3, "comit"),
        (&" ".repeat(300_000), 11, "max-message-bytes"),
    ] {
        let (responses, close) = exchange(connect(&server, &[]).await.unwrap(), &[good, bad]).await;
        assert_eq!(responses[0]["entities"][0]["display"], "Paris");
        assert_eq!(
            (&responses[1]["error"]["code"], close),
            (&json!(code), 4000 + code)
        );
        assert!(
            responses[1]["error"]["message"]
                .as_str()
                .unwrap()
                .contains(cause)
        );
    }
}

#[tokio::test]
async fn an_unfinished_large_message_is_ended_by_the_stall_timeout() {
    let limits = Limits {
        stall_timeout: std::time::Duration::from_millis(200),
        ..Limits::default()
    };
    let server = start(Config {
        limits,
        ..Config::default()
    })
    .await;
    let mut socket = connect(&server, &[]).await.unwrap();
    // The header of a masked text frame of 1 MiB, and a tenth of its payload.
    let header = [0x81, 0xff, 0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0];
    socket
        .get_mut()
        .write_all(&[&header[..], &[b' '; 100_000]].concat())
        .await
        .unwrap();
    let (responses, _) = exchange(socket, &[]).await;
    assert!(
        responses[0]["error"]["message"]
            .as_str()
            .unwrap()
            .contains("left unfinished")
    );
}

#[tokio::test]
async fn foreign_origins_are_refused() {
    let allowed_origins = vec!["https://Studio.example/".parse().unwrap()];
    let server = start(Config {
        allowed_origins,
        ..Config::default()
    })
    .await;
    let own = format!("http://{}", server.address());
    for origin in [&own, "https://studio.example"] {
        assert!(
            connect(&server, &[("origin", origin)]).await.is_ok(),
            "{origin}"
        );
    }
    for origin in [
        "http://other.example",
        "http://studio.example",
        "http://127.0.0.1:1",
        "null",
    ] {
        assert_eq!(
            connect(&server, &[("origin", origin)]).await.err(),
            Some(403),
            "{origin}"
        );
    }
    let rebound = [
        ("origin", "http://other.example"),
        ("host", "other.example"),
    ];
    assert_eq!(connect(&server, &rebound).await.err(), Some(403));
}

#[tokio::test]
async fn tokens_and_the_stream_limit_apply() {
    let tokens = Some(Tokens::parse("open/sesame=").unwrap());
    let limits = Limits {
        max_streams: 2,
        ..Limits::default()
    };
    let server = start(Config {
        tokens,
        limits,
        ..Config::default()
    })
    .await;
    let header = [("authorization", "Bearer open/sesame=")];
    let offer = |token| [("sec-websocket-protocol", token)];
    assert_eq!(connect(&server, &[]).await.err(), Some(401));
    assert_eq!(
        connect(&server, &offer("livener.v1, bearer.wrong"))
            .await
            .err(),
        Some(401)
    );
    let _first = connect(&server, &offer("livener.v1, bearer.open%2Fsesame%3D"))
        .await
        .unwrap();
    let _second = connect(&server, &header).await.unwrap();
    assert_eq!(connect(&server, &header).await.err(), Some(503));
}

#[tokio::test]
async fn a_drain_closes_with_unavailable() {
    let server = start(Config::default()).await;
    let socket = connect(&server, &[]).await.unwrap();
    let ((_, code), ()) = tokio::join!(exchange(socket, &[]), server.drain());
    assert_eq!(code, 4014);
}

#[tokio::test]
async fn the_page_may_load_nothing_from_elsewhere() {
    let server = start(Config::default()).await;
    let mut connection = TcpStream::connect(server.address()).await.unwrap();
    connection
        .write_all(b"GET / HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")
        .await
        .unwrap();
    let mut page = String::new();
    connection.read_to_string(&mut page).await.unwrap();
    assert!(
        page.starts_with("HTTP/1.1 200")
            && page.contains("content-security-policy: default-src 'none'")
    );
    assert!(page.contains("<title>livener</title>"));
}
