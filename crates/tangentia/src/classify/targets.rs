//! What a softmax learns from: a class for each row, and how often each row is drawn.

/// The share of each class's guesses that is left out as the least sure.
const DOUBTFUL: f64 = 0.05;

#[derive(Clone)]
pub(crate) struct Targets {
    pub of_row: Vec<u32>,
    /// A row may be listed several times.
    pub pool: Vec<u32>,
    /// For each class, how many times more often its rows are drawn than their share.
    pub boosts: Vec<usize>,
}

impl Targets {
    pub fn plain(of_row: Vec<u32>, classes: usize, pool: Vec<u32>) -> Self {
        Self { of_row, pool, boosts: vec![1; classes] }
    }

    /// Draws small classes more often, so that they are learned too.
    pub fn balanced(of_row: Vec<u32>, classes: usize, rows: impl Iterator<Item = u32> + Clone) -> Self {
        let mut sizes = vec![0; classes];
        rows.clone().for_each(|row| sizes[of_row[row as usize] as usize] += 1);
        let least = sizes.iter().sum::<usize>() / (2 * classes);
        let boosts: Vec<usize> = sizes.iter().map(|&size| (least / size.max(1)).max(1)).collect();
        let pool =
            rows.flat_map(|row| std::iter::repeat_n(row, boosts[of_row[row as usize] as usize])).collect();
        Self { of_row, pool, boosts }
    }

    /// The `known` rows with their classes in `of_row`, and the surer of some guesses: a row, its class and the chance.
    pub fn guessed(
        mut of_row: Vec<u32>,
        classes: usize,
        known: &[u32],
        guesses: impl Iterator<Item = (u32, (usize, f32))>,
    ) -> Self {
        let (mut by_class, mut rows) = (vec![Vec::new(); classes], Vec::new());
        for (row, (class, chance)) in guesses {
            by_class[class].push((chance, row));
            of_row[row as usize] = class as u32;
        }
        for guesses in &mut by_class {
            guesses.sort_by(|a, b| a.0.total_cmp(&b.0));
            rows.extend(guesses[(DOUBTFUL * guesses.len() as f64) as usize..].iter().map(|&(_, row)| row));
        }
        // True labels get a tenth of the draws at least.
        let repeats = (rows.len() / (10 * known.len().max(1))).max(1);
        rows.extend(known.iter().flat_map(|&row| std::iter::repeat_n(row, repeats)));
        Self::balanced(of_row, classes, rows.into_iter())
    }

    pub fn classes(&self) -> usize {
        self.boosts.len()
    }
}
