//! Writes cue text and cue files, in which a transcript's text is never taken for markup.

use std::fmt::Write;

use super::piece::{Bond, Mark, Piece};
use crate::wire::{Cue, caption_config::Format};

/// SubRip has no escapes. This invisible character breaks up what would read as markup.
const WORD_JOINER: char = '\u{2060}';

impl Format {
    fn is_vtt(self) -> bool {
        matches!(self, Self::Vtt | Self::Unspecified)
    }

    /// What a file of cues starts with.
    pub fn header(self) -> &'static str {
        if self.is_vtt() { "WEBVTT\n\n" } else { "" }
    }

    /// Appends `cue`, whose text is in this format, as a block of a file.
    pub fn write_cue(self, cue: &Cue, out: &mut String) {
        if !self.is_vtt() {
            let _ = writeln!(out, "{}", cue.number);
        }
        self.write_times(cue.start_ms, cue.end_ms, out);
        out.extend(["\n", &cue.text, "\n\n"]);
    }

    pub(crate) fn write_times(self, start_ms: u64, end_ms: u64, out: &mut String) {
        let point = if self.is_vtt() { '.' } else { ',' };
        for (ms, after) in [(start_ms, " --> "), (end_ms, "")] {
            let (hours, minutes, seconds) = (ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60);
            // By hand, because `write!` with padding costs as much as tagging a line of the cue.
            let digit = |number: u64| char::from(b'0' + (number % 10) as u8);
            if hours >= 100 {
                let _ = write!(out, "{}", hours / 100);
            }
            for (number, mark) in [(hours, ':'), (minutes, ':'), (seconds, point)] {
                out.extend([digit(number / 10), digit(number), mark]);
            }
            out.extend([ms / 100, ms / 10, ms].map(digit));
            out.push_str(after);
        }
    }

    /// Appends `text` so that it shows as it is.
    pub(crate) fn write_text(self, text: &str, out: &mut String) {
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return out.push_str(text);
        }
        for c in text.chars() {
            match c {
                _ if c.is_control() => out.push(' '),
                '&' if self.is_vtt() => out.push_str("&amp;"),
                '<' if self.is_vtt() => out.push_str("&lt;"),
                '>' if self.is_vtt() => out.push_str("&gt;"),
                '<' | '{' if self == Self::Srt => out.extend([c, WORD_JOINER]),
                '>' if self == Self::Srt && out.ends_with("--") => out.extend([WORD_JOINER, c]),
                _ => out.push(c),
            }
        }
    }

    /// Opens the span of a name of type `kind`, where the format has spans.
    pub(crate) fn open_name(self, kind: &str, provisional: bool, out: &mut String) {
        if self.is_vtt() {
            let allowed = |c: char| if c.is_alphanumeric() { c } else { '_' };
            out.push_str(if kind.is_empty() { "<c" } else { "<c." });
            out.extend(kind.chars().flat_map(char::to_lowercase).map(allowed));
            out.push_str(if provisional { ".provisional>" } else { ">" });
        }
    }

    pub(crate) fn close_name(self, out: &mut String) {
        if self.is_vtt() {
            out.push_str("</c>");
        }
    }

    /// The text of a cue whose lines end at `line_ends`.
    pub(super) fn cue_text(self, pieces: &[Piece], line_ends: &[usize], speaker: &str) -> String {
        let mut out = String::with_capacity(128);
        if self.is_vtt() && speaker.contains(|c: char| !c.is_whitespace() && !c.is_control()) {
            out.push_str("<v ");
            self.write_text(speaker, &mut out);
            // A label that ends in two hyphens would make an arrow of the bracket.
            out.push_str(if speaker.ends_with('-') { " >" } else { ">" });
        }
        let mut start = 0;
        for &end in line_ends {
            if start > 0 {
                out.push('\n');
            }
            self.write_line(&pieces[start..end], &mut out);
            start = end;
        }
        out
    }

    fn write_line(self, pieces: &[Piece], out: &mut String) {
        let mut open: Option<&Mark> = None;
        for (place, piece) in pieces.iter().enumerate() {
            if piece.bond != Bond::Name && open.take().is_some() {
                self.close_name(out);
            }
            if place > 0 {
                out.push(' ');
            }
            for run in &piece.runs {
                if open != run.mark.as_ref() {
                    if open.is_some() {
                        self.close_name(out);
                    }
                    open = run.mark.as_ref();
                    if let Some(mark) = open {
                        self.open_name(&mark.kind, mark.provisional, out);
                    }
                }
                self.write_text(&run.text, out);
            }
        }
        if open.is_some() {
            self.close_name(out);
        }
    }
}
