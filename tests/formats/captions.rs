//! The captioner, given entities by hand so that no model is involved, and then on a real stream.

use livener::Word;
use livener::client::{Client, Options};
use livener::formats::captions::{Captioner, Draft, Ending};
use livener::wire::{
    CaptionConfig, Cue, Entity, StreamConfig, TagRequest, TagStreamRequest, TagStreamResponse,
    Transcript, caption_config::Format, entity::State,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Call, tag, with_server};

/// Words 300 ms apart and their entities. `heard_words=Display_Form` is a person, `@A` changes the
/// speaker, and `~` is a silence of 5 seconds.
fn script(text: &str) -> (Vec<Word<'_>>, Vec<Entity>) {
    let (mut words, mut entities) = (Vec::new(), Vec::new());
    let (mut clock, mut speaker) = (0, "");
    for entry in text.split(' ') {
        if entry == "~" {
            clock += 5000;
            continue;
        } else if let Some(label) = entry.strip_prefix('@') {
            speaker = label;
            continue;
        }
        let (heard, display) = entry.split_once('=').unwrap_or((entry, ""));
        let start_word = words.len() as u64;
        for text in heard.split('_') {
            words.push(Word {
                text,
                start_ms: Some(clock),
                end_ms: Some(clock + 300),
                speaker,
            });
            clock += 300;
        }
        if !display.is_empty() {
            let last = words[words.len() - 1].text;
            entities.push(Entity {
                state: State::Final.into(),
                r#type: "PER".into(),
                display: display.replace('_', " "),
                start_word,
                end_word: words.len() as u64,
                start_char: heard.starts_with('“').into(),
                end_char: last.split(['\'', ',', '.']).next().unwrap().chars().count() as u32,
                ..Entity::default()
            });
        }
    }
    (words, entities)
}

/// The final cues when about `step` words settle at a time.
fn cues_in_steps(text: &str, mut config: CaptionConfig, step: u64) -> Vec<Cue> {
    let (words, entities) = script(text);
    let mut captioner = Captioner::new(&mut config, 0, Draft::default()).unwrap();
    let (mut cues, mut start, total) = (Vec::new(), 0, words.len() as u64);
    while start < total {
        let mut end = total.min(start + step);
        let due: Vec<_> = entities
            .iter()
            .filter(|entity| (start..end).contains(&entity.start_word))
            .cloned()
            .collect();
        end = due.last().map_or(end, |entity| entity.end_word.max(end));
        let response = TagStreamResponse {
            entities: due,
            settled_words: end,
            committed_words: end,
            ..Default::default()
        };
        let ending = if end == total {
            Ending::Stream
        } else {
            Ending::Open
        };
        let captions = captioner.update(
            &response,
            &words[start as usize..end as usize],
            std::iter::empty(),
            ending,
        );
        cues.extend(captions.unwrap_or_default().final_cues);
        start = end;
    }
    cues
}

fn style(format: Format, columns: u32, lines: u32) -> CaptionConfig {
    CaptionConfig {
        format: format.into(),
        columns,
        lines,
        ..CaptionConfig::default()
    }
}

fn texts(text: &str, config: CaptionConfig) -> Vec<String> {
    cues_in_steps(text, config, 1)
        .into_iter()
        .map(|cue| cue.text)
        .collect()
}

#[test]
fn names_take_their_display_form_and_other_words_stay() {
    let cues = texts(
        "so “neve_gal_a_her's=Niamh_Gallagher iPhone",
        CaptionConfig::default(),
    );
    assert_eq!(cues, ["so “<c.per>Niamh Gallagher</c>'s iPhone"]);
}

#[test]
fn text_is_never_markup() {
    let text = "@<b>-- <i>a&b --> {\\an8} x=<X> \u{1b}[1m";
    let vtt = "<v &lt;b&gt;-- >&lt;i&gt;a&amp;b --&gt; {\\an8} <c.per>&lt;X&gt;</c> [1m";
    assert_eq!(texts(text, style(Format::Vtt, 0, 0)), [vtt]);
    let srt = texts(text, style(Format::Srt, 0, 0)).concat();
    assert_eq!(
        srt.replace('\u{2060}', "|"),
        "<|i>a&b --|> {|\\an8} <|X> [1m"
    );
}

#[test]
fn a_title_stays_with_its_name_unless_they_overfill_a_line() {
    let narrow = style(Format::Text, 24, 1);
    assert_eq!(
        texts("we now hear from Dr. ~ ana_ruiz=Ana_Ruiz", narrow),
        ["we now hear", "from Dr. Ana Ruiz"]
    );
    assert_eq!(
        texts("here comes prime minister ana_ruiz=Ana_Ruiz", narrow),
        ["here comes", "prime minister Ana Ruiz"]
    );
    assert_eq!(
        texts("president u_v_d_l=Ursula_von_der_Leyen", narrow),
        ["president", "Ursula von der Leyen"]
    );
}

#[test]
fn a_name_longer_than_a_line_has_a_span_on_each() {
    let cues = texts("u_v_d_l=Ursula_von_der_Leyen", style(Format::Vtt, 12, 2));
    assert_eq!(cues, ["<c.per>Ursula von</c>\n<c.per>der Leyen</c>"]);
}

#[test]
fn a_new_speaker_or_a_long_pause_starts_a_cue() {
    let cues = cues_in_steps("@A yes @B no ~ well @ maybe", CaptionConfig::default(), 1);
    let cues: Vec<_> = cues
        .iter()
        .map(|cue| (cue.number, cue.start_ms, cue.end_ms, &*cue.text))
        .collect();
    assert_eq!(
        cues,
        [
            (1, 0, 300, "<v A>yes"),
            (2, 300, 1300, "<v B>no"),
            (3, 5600, 6450, "<v B>well maybe")
        ]
    );
}

#[test]
fn lines_break_at_punctuation_and_a_lone_mark_joins_its_word() {
    let cues = texts(
        "When the talks ended , nobody had anything to say . Then it rained.",
        style(Format::Text, 0, 0),
    );
    assert_eq!(
        cues,
        [
            "When the talks ended,\nnobody had anything to say.",
            "Then it rained."
        ]
    );
}

#[test]
fn an_utterance_that_ends_on_a_title_waits_for_the_name() {
    let lines = "good evening\nwe now hear from president\nbarack obama\n";
    let cues = tag(&["--to", "srt"], lines);
    assert!(
        cues.contains("\ngood evening\n\n") && cues.contains("president Barack Obama"),
        "{cues}"
    );
}

#[test]
fn the_tag_call_returns_all_cues() {
    let request = TagRequest {
        config: Some(StreamConfig {
            captions: Some(style(Format::Text, 12, 1)),
            ..Default::default()
        }),
        transcript: Some(Transcript::from_text("good evening from london")),
        ..TagRequest::default()
    };
    with_server(|url| {
        let call = async {
            Client::new(&[url], Options::default())
                .unwrap()
                .tag(request)
                .await
        };
        let cues = tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(call)
            .unwrap()
            .cues;
        assert_eq!(
            cues.iter().map(|cue| &*cue.text).collect::<Vec<_>>(),
            ["good evening", "from London"]
        );
    });
}

#[test]
fn times_have_two_digits_of_hours_or_as_many_as_they_need() {
    let cue = Cue {
        start_ms: 3_723_004,
        end_ms: 1_005 * 3_600_000 + 59_990,
        text: "late".into(),
        ..Cue::default()
    };
    let mut block = String::new();
    Format::Vtt.write_cue(&cue, &mut block);
    assert_eq!(block, "01:02:03.004 --> 1005:00:59.990\nlate\n\n");
}

#[test]
fn settings_out_of_range_are_refused() {
    let mut call = Call::new(StreamConfig {
        captions: Some(style(Format::Vtt, 5, 0)),
        ..Default::default()
    });
    let error = call.try_send(TagStreamRequest::default()).unwrap_err();
    assert_eq!(
        error.message(),
        "config.captions.columns is 5; it must be 10 to 200"
    );
}

#[test]
fn open_cues_follow_the_tail_and_are_corrected() {
    let captions = Some(CaptionConfig {
        provisional: true,
        ..CaptionConfig::default()
    });
    let mut call = Call::new(StreamConfig {
        captions,
        ..Default::default()
    });
    let mut step = |tail: &str, end_of_utterance| {
        call.send(TagStreamRequest {
            tail: Some(Transcript::from_text(tail)),
            end_of_utterance,
            ..Default::default()
        });
        let captions = call.responses.pop().unwrap().captions?;
        let texts = |cues: Vec<Cue>| {
            cues.into_iter()
                .map(|cue| cue.text)
                .collect::<Vec<_>>()
                .join("|")
        };
        Some((texts(captions.final_cues), texts(captions.open_cues)))
    };
    let expect = |done: &str, open: &str| Some((done.into(), open.into()));
    assert_eq!(
        step("we flew to austria", false),
        expect("", "we flew to <c.gpe.provisional>Austria</c>")
    );
    assert_eq!(step("we flew to austria", false), None);
    assert_eq!(
        step("we flew to australia", true),
        expect("we flew to <c.gpe>Australia</c>", "")
    );
}

fn entries() -> impl Strategy<Value = String> {
    let entries = vec![
        "a",
        "the",
        "word",
        "longer,",
        "ended.",
        ".",
        "東京都",
        "~",
        "@A",
        "@B",
        "a-word-that-is-longer-than-any-line-of-these",
        "Mr. x=Nn",
        "x_y=Nn_Nnnn",
        "x_y_z=Nnnnnn",
        "x=Nn_Nn_Nn",
        "president x_y=Nnn_Nn",
    ];
    proptest::collection::vec(proptest::sample::select(entries), 1..80)
        .prop_map(|entries| entries.join(" "))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn cues_keep_every_rule_however_the_words_arrive(text in entries(), columns in 18..43_u32, lines in 1..4_u32, step in 2..40_u64) {
        let cues = cues_in_steps(&text, style(Format::Text, columns, lines), 1);
        prop_assert_eq!(&cues, &cues_in_steps(&text, style(Format::Text, columns, lines), step));

        let spoken = text.split(' ').filter(|entry| !entry.starts_with(['@', '~']));
        let shown: String = spoken.map(|entry| entry.rsplit('=').next().unwrap().replace('_', "")).collect();
        prop_assert_eq!(cues.iter().flat_map(|cue| cue.text.split_whitespace()).collect::<String>(), shown);

        prop_assert!(cues.windows(2).all(|pair| pair[0].end_ms <= pair[1].start_ms));
        for cue in &cues {
            prop_assert!(cue.start_ms < cue.end_ms && cue.text.lines().count() <= lines as usize);
            for line in cue.text.lines() {
                let width: u32 = line.chars().map(|c| 2 - u32::from(c.is_ascii())).sum();
 prop_assert!(width <= columns);
                prop_assert!(!line.ends_with("Mr.") && !line.ends_with("president"), "{line}");
            }
        }
        // A name that is broken has a span on each of its lines.
        let marked = cues_in_steps(&text, style(Format::Vtt, columns, lines), step);
        let spans: usize = marked.iter().map(|cue| cue.text.matches("<c.per>").count()).sum();
        prop_assert_eq!(spans, text.matches('=').count());
    }
}
