//! What the built-in model makes of each kind of input that trips taggers up.

use livener::{Model, Settings, State, Stream, StreamError, Update, Word};

use crate::client::{Client, summary, tag};

/// Each row is a stream, with `[name]TYPE` around its entities.
fn check(rows: &[&str]) {
    for row in rows {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for (at, piece) in row.split('[').enumerate() {
            let (name, rest) = piece
                .split_once(']')
                .filter(|_| at > 0)
                .unwrap_or(("", piece));
            let (kind, rest) = rest.split_at(if name.is_empty() { 0 } else { 3 });
            expected.extend((!name.is_empty()).then(|| format!("{name}/{kind}")));
            text.extend([name, rest]);
        }
        assert_eq!(summary(&tag(&text)), expected, "{text}");
    }
}

#[test]
fn any_letter_case() {
    check(&[
        "a report by [helen carter]PER from [nairobi]GPE",
        "A REPORT BY [HELEN CARTER]PER FROM [NAIROBI]GPE",
        "A report by [Helen carter]PER from [nairobi]GPE.",
        ">> A REPORT BY [HELEN CARTER]PER",
    ]);
}

#[test]
fn a_capital_on_the_first_word_alone_hides_no_name() {
    check(&[
        "A report by [helen carter]PER from [nairobi]GPE",
        "We asked [angela merkel]PER about [nato]ORG. She is in [berlin]GPE",
        "I flew to [lisbon]GPE last week",
    ]);
}

#[test]
fn titles_stay_outside() {
    check(&[
        "prime minister [jonas lindqvist]PER has arrived",
        "Thank you. mr. [Okonkwo]PER is here from [Ghana]GPE",
        "doctor [sarah mitchell]PER disagrees",
    ]);
}

#[test]
fn introductions() {
    check(&[
        "hello my name is [rebecca]PER and i am calling about my order",
        "back to [tom fletcher]PER in the studio",
    ]);
}

#[test]
fn words_that_are_names_only_sometimes() {
    check(&[
        "they told us that talks with the [us]GPE had failed",
        "please mark the date said [mark thompson]PER",
        "the chief executive of [apple]ORG said sales had doubled",
        "he ate an apple for lunch",
    ]);
}

#[test]
fn fillers_and_sound_marks_are_stepped_over() {
    check(&[
        "we asked [helen um carter]PER about it",
        "we asked [helen %BREATH carter]PER about it",
        "uh <unk> flights to [lisbon]GPE <noise> resume",
    ]);
}

#[test]
fn possessives_hyphens_acronyms_and_accents() {
    check(&[
        "[merkel]PER's trip to [bogotá]GPE was brief",
        "a [berlin]GPE-born writer",
        "the [c i a]ORG declined to comment",
        "the [C.I.A.]ORG declined to comment",
        "the [u. n.]ORG has condemned the attack",
    ]);
}

#[test]
fn neighbours_stay_apart_and_long_names_stay_whole() {
    check(&[
        "floods closed roads in [portland]GPE [oregon]GPE today",
        "the [international monetary fund]ORG cut its forecast",
        "boats on the [amazon river]LOC",
    ]);
}

#[test]
fn display_restores_capitals_and_expands_nothing() {
    for (text, display) in [
        ("the head of nato said", "NATO"),
        ("THE HEAD OF NATO SAID", "NATO"),
        ("senator john mccain said", "John McCain"),
        ("the bank of england said", "Bank of England"),
        ("a statement from the c i a said", "CIA"),
        ("a statement from the c.i.a. said", "C.I.A."),
        ("we asked helen um carter about it", "Helen Carter"),
        ("we asked Helen DeVries about it", "Helen DeVries"),
        ("the film stars peter o'toole as a king", "Peter O'Toole"),
        ("a trip to bogotá was planned", "Bogotá"),
    ] {
        let found: Vec<_> = tag(text).into_iter().map(|entity| entity.display).collect();
        assert_eq!(found, [display], "{text}");
    }
}

#[test]
fn an_entity_keeps_its_id_as_it_grows_and_is_retracted_if_revised_away() {
    let mut client = Client::english();
    client.tail("we spoke to angela");
    let id = client.stream.entities()[0].id;
    client.tail("we spoke to angela merkel");
    let grown = &client.stream.entities()[0];
    assert_eq!((grown.id, &*grown.text), (id, "angela merkel"));
    client.tail("we spoke to a manager");
    let events: Vec<_> = client
        .stream
        .entities()
        .iter()
        .map(|e| (e.id, e.state))
        .collect();
    assert_eq!(events, [(id, State::Retracted)]);
}

#[test]
fn keep_tail_drops_only_what_was_committed() {
    let mut client = Client::english();
    client.tail("well , it ended . then angela merkel spoke");
    client.send(Update {
        keep_tail: true,
        ..Update::commit(&Word::split("Well it ended ."))
    });
    let tail: Vec<_> = client.stream.tail().map(|word| word.text).collect();
    assert_eq!(tail, ["then", "angela", "merkel", "spoke"]);
    assert_eq!(
        (summary(client.provisional.values()), client.retractions),
        (vec!["angela merkel/PER".into()], 0)
    );
}

#[test]
fn no_entity_crosses_a_change_of_speaker_or_an_end_of_utterance() {
    let mut words = Word::split("we spoke to angela merkel");
    (words[3].speaker, words[4].speaker) = ("a", "b");
    let mut client = Client::english();
    client.send(Update::commit(&words));
    client.send(Update {
        end_of_utterance: true,
        ..Update::tail(&Word::split("and to nelson"))
    });
    client.commit("mandela");
    assert_eq!(
        summary(&client.finish()),
        ["angela/PER", "merkel/PER", "nelson/PER", "mandela/PER"]
    );
}

#[test]
fn a_name_heard_in_full_makes_its_surname_surer() {
    let confidence = |text| {
        tag(text)
            .pop()
            .filter(|e| e.text == "stone" && e.kind == "PER")
            .map_or(0.0, |e| e.confidence)
    };
    let alone =
        confidence("we met senator rebecca wilson last week and we know that stone wants a vote");
    let again =
        confidence("we met senator rebecca stone last week and we know that stone wants a vote");
    assert!(again > alone + 0.1, "{alone} {again}");
}

#[test]
fn limits_are_refused_by_name_and_change_nothing() {
    let open = |settings| Stream::new(Model::english(), settings).err();
    assert_eq!(
        open(Settings {
            max_lag_words: Some(65),
            ..Settings::default()
        }),
        Some(StreamError::Lag(65))
    );
    assert_eq!(
        open(Settings {
            first_word: u64::MAX,
            ..Settings::default()
        }),
        Some(StreamError::Index("first_word"))
    );

    let mut client = Client::english();
    client.commit(&"é".repeat(1024));
    let long = "é".repeat(1025);
    let error = client.stream.handle_update(
        &Update::commit(&[Word::new("fine"), Word::new(&long)]),
        client.now,
    );
    assert_eq!(
        error.unwrap_err().to_string(),
        "commit word 1: the text is over the limit of 1024 characters"
    );
    let error = client
        .stream
        .handle_update(&Update::tail(&[Word::new("a"); 4097]), client.now);
    assert_eq!(error, Err(StreamError::TailLength(4097)));
    assert_eq!(client.stream.committed_words(), 1);
}
