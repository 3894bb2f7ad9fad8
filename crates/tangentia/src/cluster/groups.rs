//! A graph whose nodes are groups of rows, and the moves of its nodes between parts.

use tangentia_compute::{Random, SparseMatrix};

/// Sweeps stop here at the latest; nearly all of the gain comes in the first few.
const MOST_SWEEPS: usize = 12;

pub(super) struct Groups {
    /// Symmetric, with no edge from a node to itself.
    pub edges: SparseMatrix,
    pub nodes: Vec<Mass>,
}

/// The edges that start in a set of rows: their whole weight, and that of those which leave the set.
#[derive(Clone, Copy, Default)]
pub(super) struct Mass {
    pub volume: f64,
    pub cut: f64,
}

impl Mass {
    /// The union with a set that edges of weight `link` lead to.
    pub fn with(self, other: Self, link: f64) -> Self {
        Self { volume: self.volume + other.volume, cut: self.cut + other.cut - 2.0 * link }
    }

    /// The inverse of [`with`](Self::with).
    pub fn without(self, other: Self, link: f64) -> Self {
        Self { volume: self.volume - other.volume, cut: self.cut - other.cut + 2.0 * link }
    }
}

/// Sums of weights by part, for one node at a time.
struct Links {
    weights: Vec<f64>,
    parts: Vec<usize>,
}

impl Links {
    fn new(parts: usize) -> Self {
        Self { weights: vec![0.0; parts], parts: Vec::new() }
    }

    fn clear(&mut self) {
        self.parts.drain(..).for_each(|part| self.weights[part] = 0.0);
    }

    fn add(&mut self, edges: &SparseMatrix, node: usize, parts: &[u32]) {
        for (other, weight) in edges.row_entries(node) {
            let part = parts[other] as usize;
            if self.weights[part] == 0.0 {
                self.parts.push(part);
            }
            self.weights[part] += f64::from(weight);
        }
    }
}

impl Groups {
    /// What a row with no edge counts for.
    pub const LEAST_VOLUME: f64 = 1e-4;

    /// Each row alone. The weights must be positive.
    pub fn of_rows(edges: SparseMatrix) -> Self {
        let mass = |row| {
            let cut = edges.row(row).1.iter().map(|&weight| f64::from(weight)).sum::<f64>();
            Mass { volume: cut + Self::LEAST_VOLUME, cut }
        };
        Self { nodes: (0..edges.rows()).map(mass).collect(), edges }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn volume(&self) -> f64 {
        self.nodes.iter().map(|node| node.volume).sum()
    }

    pub fn masses(&self, parts: &[u32]) -> Vec<Mass> {
        let mut masses = vec![Mass::default(); count(parts)];
        for (node, &part) in parts.iter().enumerate() {
            let leaving = self.edges.row_entries(node).filter(|&(other, _)| parts[other] != part);
            masses[part as usize].volume += self.nodes[node].volume;
            masses[part as usize].cut += leaving.map(|(_, weight)| f64::from(weight)).sum::<f64>();
        }
        masses
    }

    /// The graph with a node for each part.
    pub fn merged(&self, parts: &[u32]) -> Self {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|&node| parts[node]);
        let (mut edges, mut links) = (SparseMatrix::new(count(parts)), Links::new(count(parts)));
        for members in order.chunk_by(|&a, &b| parts[a] == parts[b]) {
            links.clear();
            members.iter().for_each(|&node| links.add(&self.edges, node, parts));
            let others = links.parts.iter().filter(|&&part| part != parts[members[0]] as usize);
            others.for_each(|&part| edges.push(part, links.weights[part] as f32));
            edges.end_row();
        }
        Self { edges, nodes: self.masses(parts) }
    }

    /// Parts of high modularity at this resolution: one level of the Louvain method (Blondel et al., 2008).
    pub fn gathered(&self, resolution: f64, random: Random) -> Vec<u32> {
        let (mut parts, factor): (Vec<u32>, _) =
            ((0..self.len() as u32).collect(), resolution / self.volume());
        self.settle(&mut parts, random, |mass| mass.cut + factor * mass.volume * mass.volume);
        renumber(&mut parts);
        parts
    }

    /// Moves one node at a time to the neighbouring part where the sum of the parts' `cost` is least.
    /// Only the neighbours of a node that moved are looked at again.
    pub fn settle(&self, parts: &mut [u32], random: Random, cost: impl Fn(Mass) -> f64) {
        let (mut masses, mut links) = (self.masses(parts), Links::new(count(parts)));
        let (mut is_due, first) = (vec![true; self.len()], random.below(0, self.len()));
        for _ in 0..MOST_SWEEPS {
            for node in (first..self.len()).chain(0..first) {
                if !std::mem::take(&mut is_due[node]) {
                    continue;
                }
                links.clear();
                links.add(&self.edges, node, parts);
                let (own, mass) = (parts[node] as usize, self.nodes[node]);
                let rest = masses[own].without(mass, links.weights[own]);
                let (mut best, mut least) = (own, cost(masses[own]) - cost(rest) - 1e-12);
                for &part in links.parts.iter().filter(|&&part| part != own) {
                    let rise = cost(masses[part].with(mass, links.weights[part])) - cost(masses[part]);
                    if rise < least {
                        (best, least) = (part, rise);
                    }
                }
                if best != own {
                    (masses[own], masses[best]) = (rest, masses[best].with(mass, links.weights[best]));
                    parts[node] = best as u32;
                    self.edges.row_entries(node).for_each(|(other, _)| is_due[other] = true);
                }
            }
        }
    }
}

/// The number of parts, which are numbered from 0.
pub(super) fn count(parts: &[u32]) -> usize {
    parts.iter().max().map_or(0, |&last| last as usize + 1)
}

/// Numbers the parts in order of appearance, with no gap.
pub(super) fn renumber(parts: &mut [u32]) {
    let (mut numbers, mut next) = (vec![None; count(parts)], 0..);
    for part in parts {
        *part = *numbers[*part as usize].get_or_insert_with(|| next.next().unwrap_or(0));
    }
}
