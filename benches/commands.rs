//! The other commands and interfaces, on a small input, a usual one, and one ten times as large.
//! Start-up is included. The last column is the largest input's time over the usual one's.
//!
//!     cargo bench --bench commands -- CONLL

#[expect(dead_code, reason = "only its tags are needed")]
mod peers;
#[expect(dead_code, reason = "the server is not measured from outside")]
#[path = "server/process.rs"]
mod process;

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use livener::formats::conll;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, client::IntoClientRequest};

/// A minute of speech, five hours, and two days.
const SIZES: [usize; 3] = [150, 50_000, 500_000];
const LINE_WORDS: usize = 10;
const DOCUMENT_LINES: usize = 1000;
const ROUNDS: usize = 3;

/// A word, its tag, and its start in seconds.
type Row<'a> = (&'a str, &'a str, f64);

fn words(line: &[Row<'_>]) -> String {
    line.iter().map(|row| row.0).collect::<Vec<_>>().join(" ")
}

fn timed_words(line: &[Row<'_>], space: &str) -> Vec<Value> {
    let word = |&(word, _, start): &Row<'_>| json!({"word": format!("{space}{word}"), "start": start, "end": start + 0.3});
    line.iter().map(word).collect()
}

/// A partial result for each word of a line, and then the final one.
fn results(line: &[Row<'_>], message: impl Fn(&[Row<'_>], bool) -> Value) -> String {
    (1..=line.len())
        .map(|end| format!("{}\n", message(&line[..end], end == line.len())))
        .collect()
}

/// The rows as a file of the given format.
fn file(format: &str, rows: &[Row<'_>]) -> String {
    let clock = |seconds: f64| {
        let whole = seconds as u64;
        format!(
            "{:02}:{:02}:{:02},{:03}",
            whole / 3600,
            whole / 60 % 60,
            whole % 60,
            (seconds.fract() * 1e3) as u64
        )
    };
    let (mut text, mut segments) = (String::new(), Vec::new());
    for (number, line) in rows.chunks(LINE_WORDS).enumerate() {
        let (start, end) = (line[0].2, line[line.len() - 1].2 + 0.3);
        let columns = |row: fn(&Row<'_>) -> String| line.iter().map(row).collect::<String>();
        if format == "conll" && number % DOCUMENT_LINES == 0 {
            text.push_str("-DOCSTART-\tO\n");
        }
        let _ = match format {
            "text" => writeln!(text, "{}", words(line)),
            "conll" => write!(text, "{}", columns(|(word, tag, _)| format!("{word}\t{tag}\n"))),
            "scored" => write!(text, "{}", columns(|(word, tag, _)| format!("{word} {tag} {tag}\n"))),
            "srt" => writeln!(text, "{}\n{} --> {}\n{}\n", number + 1, clock(start), clock(end), words(line)),
            "jsonl" => text.write_str(&results(line, |heard, last| json!({if last { "commit" } else { "tail" }: {"text": words(heard)}}))),
            "vosk" => text.write_str(&results(line, |heard, last| json!({if last { "text" } else { "partial" }: words(heard)}))),
            "deepgram" => text.write_str(&results(line, |heard, last| {
                let best = json!({"transcript": words(heard), "words": timed_words(heard, "")});
                json!({"type": "Results", "is_final": last, "start": start, "duration": 0.3 * heard.len() as f64, "channel": {"alternatives": [best]}})
            })),
            _ => {
                segments.push(json!({"start": start, "end": end, "text": words(line), "words": timed_words(line, " ")}));
                Ok(())
            }
        };
    }
    if segments.is_empty() {
        text
    } else {
        json!({"segments": segments}).to_string()
    }
}

/// Sends each line and waits for its answer. Returns the answers.
fn over_websocket(url: &str, requests: &str) -> String {
    let address = url.trim_start_matches("http://");
    let mut request = format!("ws://{address}/v1/stream")
        .into_client_request()
        .unwrap();
    request
        .headers_mut()
        .insert("sec-websocket-protocol", "livener.v1".parse().unwrap());
    let mut socket = tungstenite::connect(request).unwrap().0;
    let answer = |request| {
        socket.send(Message::text(request)).unwrap();
        socket.read().unwrap().to_string()
    };
    requests.lines().chain([""]).map(answer).collect()
}

/// Prints the best times of `run` on files of one `format`. Its output must hold `mark`.
fn measure(
    label: &str,
    (format, rows): (&str, &[Row<'_>]),
    mark: &str,
    run: impl Fn(&Path) -> String,
) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("input.{format}"));
    let [small, usual, large] = SIZES.map(|size| {
        std::fs::write(&path, file(format, &rows[..size])).unwrap();
        let time = |_| {
            let began = Instant::now();
            assert!(run(&path).contains(mark), "{label} on {size} words");
            began.elapsed().as_secs_f64()
        };
        (0..ROUNDS).map(time).fold(f64::MAX, f64::min)
    });
    println!(
        "| {label} | {small:.2} | {usual:.2} | {large:.2} | {:.1} |",
        large / usual
    );
}

fn main() {
    let Some(corpus) = std::env::args().skip(1).find(|word| !word.starts_with('-')) else {
        return println!("name a labelled file: cargo bench --bench commands -- CONLL");
    };
    let mut labelled = Vec::new();
    for document in conll::read(Path::new(&corpus), None).unwrap() {
        let document = livener::eval::spoken(&document, "en").0;
        let tags = peers::tags(&document);
        labelled.extend(document.words.into_iter().zip(tags));
    }
    let rows = labelled.iter().cycle().take(SIZES[2]).zip(0..);
    let rows: Vec<_> = rows
        .map(|((word, tag), at)| (&**word, &**tag, 0.3 * f64::from(at)))
        .collect();

    let server = process::Process::livener();
    let url = &server.url;

    println!(
        "| Seconds for so many words | {} | {} | {} | Growth |\n|---|--:|--:|--:|--:|",
        SIZES[0], SIZES[1], SIZES[2]
    );
    let cases = [
        ("tag FILE", "text", "["),
        ("tag FILE --offline", "text", "["),
        ("tag FILE --server URL", "text", "["),
        ("tag FILE --from srt --to vtt", "srt", "</c>"),
        ("tag FILE --from whisper --to vtt", "whisper", "</c>"),
        ("tag FILE --from jsonl --to jsonl", "jsonl", "STATE_FINAL"),
        ("tag FILE --from vosk", "vosk", "["),
        ("tag FILE --from deepgram --to vtt", "deepgram", "</c>"),
        ("eval FILE", "conll", "FB1"),
        ("eval FILE --recognised FILE", "conll", "FB1"),
        ("score FILE", "scored", "FB1: 100.00"),
        ("train FILE --epochs 2 --out MODEL", "conll", "wrote"),
    ];
    for (line, format, mark) in cases {
        measure(&format!("`{line}`"), (format, &rows), mark, |path| {
            let arguments = line.split(' ').map(|word| match word {
                "FILE" => path.to_owned(),
                "MODEL" => path.with_extension("livener"),
                "URL" => url.clone().into(),
                word => word.into(),
            });
            let output = Command::new(env!("CARGO_BIN_EXE_livener"))
                .args(arguments)
                .output()
                .unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.success(), "{line}: {printed:.500}");
            printed
        });
    }
    measure(
        "The WebSocket, a round trip a word",
        ("jsonl", &rows),
        "STATE_FINAL",
        |path| over_websocket(url, &std::fs::read_to_string(path).unwrap()),
    );
}
