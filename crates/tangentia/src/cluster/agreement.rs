use std::collections::BTreeMap;

use pathfinding::prelude::{Matrix, kuhn_munkres};
use serde::Serialize;

/// How well two groupings of the same rows agree. Each score is 1 where they are the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Agreement {
    /// The share of rows that are right under the best one-to-one matching of clusters to classes.
    pub accuracy: f64,
    /// Mutual information over the mean of the two entropies, as in scikit-learn.
    pub nmi: f64,
    /// Mutual information over the larger entropy, as in the paper on graph regularised auto-encoders.
    pub nmi_max: f64,
    /// The adjusted Rand index.
    pub ari: f64,
}

impl Agreement {
    /// From each row's cluster and class. `None` if there are no rows.
    pub fn of<A: Ord, B: Ord>(rows: impl IntoIterator<Item = (A, B)>) -> Option<Self> {
        fn number<T: Ord>(numbers: &mut BTreeMap<T, usize>, name: T) -> usize {
            let next = numbers.len();
            *numbers.entry(name).or_insert(next)
        }
        let (mut clusters, mut classes) = (BTreeMap::new(), BTreeMap::new());
        let places: Vec<_> = rows
            .into_iter()
            .map(|(cluster, class)| (number(&mut clusters, cluster), number(&mut classes, class)))
            .collect();
        let (side, total) = (clusters.len().max(classes.len()), places.first().map(|_| places.len() as f64)?);
        let (mut table, mut margins) = (Matrix::new_square(side, 0i64), [vec![0; side], vec![0; side]]);
        for (cluster, class) in places {
            table[(cluster, class)] += 1;
            margins[0][cluster] += 1;
            margins[1][class] += 1;
        }
        let counts = [&margins[0][..], &margins[1][..], &table.values().copied().collect::<Vec<_>>()];
        let entropy = |counts: &[i64]| {
            -counts
                .iter()
                .filter(|&&count| count > 0)
                .map(|&count| count as f64 / total)
                .map(|share| share * share.ln())
                .sum::<f64>()
        };
        let ([a, b, joint], [pairs_a, pairs_b, pairs]) = (
            counts.map(entropy),
            counts.map(|counts| counts.iter().map(|&count| (count * (count - 1)) as f64).sum::<f64>()),
        );
        let by_chance = pairs_a * pairs_b / (total * (total - 1.0)).max(1.0);
        let ratio = |part: f64, whole: f64| if whole.abs() < 1e-12 { 1.0 } else { part / whole };
        Some(Self {
            accuracy: kuhn_munkres(&table).0 as f64 / total,
            nmi: ratio(a + b - joint, (a + b) / 2.0),
            nmi_max: ratio(a + b - joint, a.max(b)),
            ari: ratio(pairs - by_chance, (pairs_a + pairs_b) / 2.0 - by_chance),
        })
    }
}
