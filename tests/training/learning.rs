//! Models that are trained here, and then used.

use crate::support::{Folder, conll, italian};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("train.conll", italian(0, 400));
    folder.write(
        "dev.conll",
        italian(1, 60)
            .replace("B-GPE", "B-PLACE")
            .replace("B-LOC", "B-PLACE"),
    );
    folder
}

#[test]
fn written_text_with_any_labels_trains_a_tagger_for_speech() {
    let folder = folder();
    let log = folder.run("train train.conll --out it --language it --dev dev.conll --epochs 12");
    assert!(
        log.contains("types GPE, LOC, PER, SQUADRA")
            && log.contains("epoch 12 of 12")
            && log.contains("dev F1"),
        "{log}"
    );
    assert!(
        folder.json("eval dev.conll --model it --spoken")["mean_f1"]
            .as_f64()
            .unwrap()
            > 95.0
    );

    folder.write("speech.txt", "il portiere dell'olumora gioca bene");
    let events = folder.run("tag speech.txt --model it --to jsonl");
    assert!(
        events.contains(r#""type":"SQUADRA","text":"olumora","display":"Olumora""#)
            && events.contains(r#""startChar":5"#),
        "{events}"
    );
    let card = folder.run("inspect it");
    assert!(
        card.contains("PLACE in a corpus means GPE or LOC") && card.contains("train.conll"),
        "{card}"
    );
}

#[test]
fn any_number_of_types_can_be_learnt() {
    let folder = Folder::new();
    for types in [1, 3, 5, 18] {
        let letter = |kind: u8| char::from(b'a' + kind);
        let sentence = |kind| {
            format!(
                "we saw name{0}/B-T{0} the{0}/I-T{0} and then left",
                letter(kind)
            )
        };
        let sentences: Vec<_> = (0..types).cycle().take(600).map(sentence).collect();
        folder.write("corpus", conll(sentences.iter().map(String::as_str)));
        folder.run("train corpus --out model --epochs 10");
        assert_eq!(
            folder.json("eval corpus --model model")["mean_f1"],
            100.0,
            "{types} types"
        );
    }
}

#[test]
fn the_same_data_and_seed_give_the_same_bytes_on_any_number_of_threads() {
    let folder = folder();
    folder.write("places.tsv", "Abacodi Ramo\tGPE\t9000\nOra\tLOC\n");
    folder.write("vectors.txt", "3 2\nsignor 1 0.5\nfiume -1 2\ncasa 0 1\n");
    folder.write(
        "plain.txt",
        "Ieri ho visto Abacodi Ramo e la casa.\n".repeat(5),
    );
    let train = |options: &str| {
        let inputs = "train.conll --gazetteer places.tsv --vectors vectors.txt --text plain.txt";
        folder.run(&format!("train {inputs} --out model --epochs 2 {options}"));
        folder.read("model")
    };
    let one = train("--threads 1");
    assert!(one == train("--threads 3 --dev dev.conll"));
    assert!(one != train("--threads 1 --seed 2"));
}

#[test]
fn a_model_can_learn_from_its_mentors_alone() {
    let folder = folder();
    let f1 = |mentors: &str, threads: u8| {
        folder.write(
            "mentors.toml",
            format!("learning.epochs = 12\n[mentors]\ncount = 2\nweight = 1.0\n{mentors}"),
        );
        let log = folder.run(&format!(
            "train train.conll --config mentors.toml --out model --threads {threads}"
        ));
        assert!(log.contains("mentor 2 of 2"), "{log}");
        let report = folder.json("eval dev.conll --model model --spoken");
        (report["mean_f1"].as_f64().unwrap(), folder.read("model"))
    };
    let taught = f1("", 1);
    assert!(taught.0 > 95.0, "{}", taught.0);
    assert!(taught == f1("", 3));
    let untaught = f1(
        "learning = { epochs = 1, dense-rate = 0, sparse-rate = 0, spelling-rate = 0, linear-rate = 0 }",
        1,
    );
    assert!(untaught.0 < 50.0, "{}", untaught.0);
}

#[test]
fn the_paper_preset_learns_lemmas_and_parts_of_speech() {
    let folder = folder();
    let rows = [
        "1\tIl\til\tDET",
        "2\tportiere\tportiere\tNOUN",
        "3-4\tdella\t_\t_",
        "3\tdi\tdi\tADP",
        "4\tla\til\tDET",
        "5\tcasa\tcasa\tNOUN",
        "6\tgioca\tgiocare\tVERB",
        "7\t.\t.\tPUNCT",
    ];
    folder.write(
        "it.conllu",
        format!("# text\n{}\t_\n\n", rows.join("\t_\n")).repeat(40),
    );
    folder.write("lexicon.tsv", "trova\ttrovare\tVERB\n");
    let log = folder.run(
        "train train.conll --preset paper --conllu it.conllu --lexicon lexicon.tsv --out paper",
    );
    assert!(
        log.contains("parts of speech 100.0% right, lemmas 100.0%, on 10 held-out tokens"),
        "{log}"
    );
    let card = folder.run("inspect paper");
    assert!(
        card.contains("lemma-bigram at offsets -1 to 2") && card.contains("look-ahead 2"),
        "{card}"
    );
    let report = folder.json("eval dev.conll --model paper");
    assert!(report["mean_f1"].as_f64().unwrap() > 95.0);
    assert!(
        report["files"][0]["words_to_final"]["max"]
            .as_u64()
            .unwrap()
            <= 4
    );
}

#[test]
fn both_dictionary_rules_correct_a_model_that_cannot_tell() {
    let folder = Folder::new();
    // The model sees only the previous token.
    folder.write(
        "blind.toml",
        "preset = 'paper'\nfeatures.linear = [{ template = 'previous-token', offsets = [0, 0] }]",
    );
    let mut sentences = ["we met anna/B-PER today", "it is a good day"].repeat(200);
    sentences.extend([
        "we met acme/B-ORG today",
        "it is blue/B-LOC lake/I-LOC today",
        "we met rose/B-ORG today",
        "it is a rose",
    ]);
    folder.write("train.conll", conll(sentences));
    folder.run("train train.conll --config blind.toml --out model");
    folder.write(
        "dev.conll",
        conll([
            "we met acme/B-ORG today",
            "it is blue/B-LOC lake/I-LOC",
            "we met rose/B-PER today",
        ]),
    );

    let report = &folder.json("eval dev.conll --model model")["files"][0];
    let once = serde_json::json!({ "applied": 1, "fixed": 1, "broke": 0 });
    assert_eq!(
        [&report["dictionary_type"], &report["dictionary_match"]],
        [&once; 2]
    );
    assert_eq!(report["correct"], 3);
    let without =
        folder.json("eval dev.conll --model model --no-dictionary-type --no-dictionary-match");
    assert_eq!(without["files"][0]["correct"], 1);
}

#[test]
fn bad_input_is_named_and_no_model_is_lost() {
    let folder = folder();
    folder.write("model", "an earlier model");
    folder.write("bad.conll", "Oslo\tB-GPE\nis\tX\n");
    folder.write("empty.conll", "is\tO\n");
    folder.write("bad.toml", "[learning]\nepoch = 3");
    folder.write("mentors.toml", "[mentors]\ncount = 1\nhidden-units = 100");
    folder.write("cr.tsv", "casa\tcasa\tNOUN\rmare\tmare\tNOUN\r");
    folder.write("empty.tsv", "\n");
    folder.write("bad.vec", "a 1 2\nb 1\n");
    for (line, message) in [
        ("bad.conll", "bad.conll: line 2: `X` is not a tag"),
        ("empty.conll", "no entities"),
        (
            "train.conll --lexicon cr.tsv",
            "cr.tsv: line 1: lines end in a bare CR",
        ),
        (
            "train.conll --lexicon empty.tsv",
            "empty.tsv: the file is empty",
        ),
        (
            "train.conll --config mentors.toml",
            "under [mentors]: hidden-units must",
        ),
        ("absent.conll", "absent.conll: No such file"),
        ("train.conll --config bad.toml", "unknown field `epoch`"),
        (
            "train.conll --vectors bad.vec",
            "bad.vec: line 2: 1 numbers, but earlier lines have 2",
        ),
        (
            "train.conll --preset paper --vectors bad.vec",
            "these settings have none",
        ),
        ("train.conll model", "model is one of the inputs"),
    ] {
        let error = folder
            .try_run(&format!("train {line} --out model"))
            .unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(folder.read("model"), b"an earlier model");
    assert!(
        folder
            .try_run("inspect model")
            .unwrap_err()
            .contains("model: not a livener model")
    );
}
