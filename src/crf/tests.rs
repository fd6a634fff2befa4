//! The lattice and the marginals, against enumeration of all paths.

use super::*;

const COLUMNS: usize = 4;

struct Case {
    transitions: Transitions,
    scores: Vec<[Lanes; 1]>,
    /// Every legal path that follows the outside label, with its score.
    paths: Vec<(Vec<Label>, i32)>,
    outside: Label,
}

fn cases() -> impl Iterator<Item = Case> {
    (0..60).map(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let labels = Labels::new(1 + seed as usize % 4);
        let count = labels.count();
        let steps: Vec<_> = (0..count * count)
            .map(|_| random.i16(-2 * NAT..2 * NAT))
            .collect();
        let transitions = Transitions::new(count, |from, to| match labels.may_follow(from, to) {
            true => steps[usize::from(from) * count + usize::from(to)],
            false => DEAD,
        });
        let mut lane = |lane| {
            if lane < count - 1 {
                random.i16(-3 * NAT..3 * NAT)
            } else {
                0
            }
        };
        let scores: Vec<_> = (0..COLUMNS)
            .map(|_| [std::array::from_fn(&mut lane)])
            .collect();
        let mut paths = vec![(Vec::new(), 0)];
        for column in &scores {
            let mut longer = Vec::new();
            for (path, score) in &paths {
                let last = *path.last().unwrap_or(&labels.outside);
                for label in (0..=labels.outside).filter(|&to| labels.may_follow(last, to)) {
                    let step = steps[usize::from(last) * count + usize::from(label)];
                    let score = score + i32::from(step + state_score(column, label));
                    longer.push(([path, &[label][..]].concat(), score));
                }
            }
            paths = longer;
        }
        Case {
            transitions,
            scores,
            paths,
            outside: labels.outside,
        }
    })
}

#[test]
fn viterbi_finds_the_best_of_all_paths() {
    for case in cases() {
        let mut lattice = Lattice::new(&case.transitions, case.outside);
        for column in &case.scores {
            lattice.push(&case.transitions, column, Score::MAX, |_| true);
        }
        let top = case.paths.iter().map(|path| path.1).max().unwrap();
        assert_eq!(lattice.survivors().len(), case.transitions.labels());
        for survivor in lattice.survivors() {
            let mut path: Vec<_> = lattice.path(survivor.label, 0).map(|step| step.1).collect();
            path.reverse();
            let ending_alike = case
                .paths
                .iter()
                .filter(|other| other.0.last() == path.last());
            let best = ending_alike.map(|other| other.1).max().unwrap();
            assert!(case.paths.contains(&(path, best)));
            assert_eq!(i32::from(survivor.score), best - top);
        }
    }
}

#[test]
fn marginals_hold_for_more_labels_than_one_vector_has() {
    let labels = Labels::new(9);
    let step = |from, to| if labels.may_follow(from, to) { 0 } else { DEAD };
    let transitions = Transitions::new(labels.count(), step);
    let scores = [[0; LANES]; 3];
    let single = Labels::label(8, Part::Single);
    let found = probability(
        &transitions,
        labels.outside,
        0..2,
        |_| &scores,
        0..1,
        |_, label| label == single,
    );
    // 19 labels can follow each of the 10 closed ones, and 2 can follow each of the 9 beginnings.
    assert!((found - 19.0 / 208.0).abs() < 1e-4, "{found}");
}

#[test]
fn marginals_are_sums_over_all_paths() {
    let weight = |path: &(Vec<Label>, i32)| (f64::from(path.1) / f64::from(NAT)).exp();
    for case in cases() {
        let total: f64 = case.paths.iter().map(weight).sum();
        let best = &case.paths.iter().max_by_key(|path| path.1).unwrap().0;
        for labels in [best, &case.paths[case.paths.len() / 2].0] {
            for run in [0..1, 1..3, 3..4, 0..4] {
                let through = case
                    .paths
                    .iter()
                    .filter(|p| p.0[run.clone()] == labels[run.clone()]);
                let expected = through.map(weight).sum::<f64>() / total;
                let found = probability(
                    &case.transitions,
                    case.outside,
                    0..COLUMNS,
                    |column| &case.scores[column],
                    run,
                    |column, label| label == labels[column],
                );
                assert!(
                    (f64::from(found) - expected).abs() < 2e-4,
                    "{found} {expected}"
                );
            }
        }
    }
}
