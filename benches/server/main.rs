//! Measures the server from outside, on Linux: `cargo bench --bench server [-- PART...]`.
//!
//! `LIVENER_BENCH_TEXT` names text files to speak instead of the built-in bulletins, and
//! `LIVENER_BENCH_ROUNDS` sets how often each measurement is repeated.

mod acknowledge;
mod load;
mod neighbours;
mod process;
mod replay;
mod soak;
mod start;
mod transcript;

use std::io::read_to_string;
use std::path::PathBuf;
use std::sync::Arc;

use livener::client::load::Script;
use livener::client::{Client, Options};
use livener::formats::input;

const PARTS: [&str; 6] = [
    "start",
    "transcript",
    "load",
    "neighbours",
    "replay",
    "soak",
];

struct Setup {
    script: Arc<Script>,
    rounds: usize,
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    if let ["acknowledge", layout] = arguments[..] {
        return acknowledge::serve(layout);
    }
    // `cargo test --all-targets` runs this too.
    if !arguments.contains(&"--bench") {
        return;
    }
    let filters: Vec<_> = arguments
        .iter()
        .filter(|word| !word.starts_with('-'))
        .collect();
    let script = match std::env::var_os("LIVENER_BENCH_TEXT") {
        Some(list) => {
            let read =
                |path: PathBuf| read_to_string(input::open(&path, None).unwrap()).unwrap() + "\n";
            Script::new(&std::env::split_paths(&list).map(read).collect::<String>())
                .expect("no words")
        }
        None => Script::default(),
    };
    let setup = Setup {
        script: Arc::new(script),
        rounds: std::env::var("LIVENER_BENCH_ROUNDS").map_or(5, |rounds| rounds.parse().unwrap()),
    };
    for part in PARTS
        .iter()
        .filter(|part| filters.is_empty() || filters.contains(part))
    {
        println!("\n## {part}");
        runtime().block_on(async {
            match *part {
                "start" => start::run(&setup).await,
                "transcript" => transcript::run(&setup).await,
                "load" => load::run(&setup).await,
                "neighbours" => neighbours::run(&setup).await,
                "replay" => replay::run(&setup),
                _ => soak::run(&setup).await,
            }
        });
    }
}

fn runtime() -> tokio::runtime::Runtime {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().unwrap()
}

/// A client with a connection of its own.
fn connect(url: &str) -> Client {
    Client::new(&[url], Options::default()).unwrap()
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
