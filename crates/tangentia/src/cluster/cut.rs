//! Cuts a graph into parts with few edges between them.
//!
//! The cost is a normalised cut (Shi and Malik, 2000): Σ (cut + prior) / volume^1.5 over the parts. The prior
//! keeps a few stray rows from being a part. The power prefers even parts, yet a clean cut still costs nothing.
//! The cost is lowered directly, since its spectral relaxation
//! would rather halve a long cluster than part two that touch: rows gather in small groups, the groups are
//! merged and moved, and then the rows themselves are moved.

use rayon::prelude::*;
use tangentia_compute::Random;

use super::groups::{Groups, Mass, count, renumber};
use crate::{Context, Result};

/// The cheapest cut of so many gatherings, each merged in so many ways, is much the same for any seed.
const GATHERINGS: usize = 4;
const MERGINGS: usize = 12;
/// The least number of groups for each part.
const GROUPS_PER_PART: usize = 6;

/// Each row's part. There are `wanted` parts, which is at most the number of rows.
pub(super) fn cut(rows: &Groups, wanted: usize, random: Random, context: &Context) -> Result<Vec<u32>> {
    let (cost, meter) = (Cost::new(rows, wanted), context.stage("cutting", GATHERINGS * MERGINGS));
    let gathering = |index| {
        let random = random.child(index);
        let ladder = Ladder::new(rows, (GROUPS_PER_PART * wanted).min(rows.len()), random);
        let merging = |index| {
            let jitter = if index == 0 { 0.0 } else { 0.7 };
            meter.advance(1).map(|()| merge_down(ladder.top(), wanted, jitter, random.child(index)))
        };
        let coarse = cost.cheapest(ladder.top(), (0..MERGINGS).map(merging).collect::<Result<_>>()?);
        Ok(ladder.descend(coarse, cost, random))
    };
    Ok(cost.cheapest(rows, (0..GATHERINGS).into_par_iter().map(gathering).collect::<Result<_>>()?))
}

#[derive(Clone, Copy)]
struct Cost {
    prior: f64,
}

impl Cost {
    /// A row has a volume of about 1.
    fn new(groups: &Groups, parts: usize) -> Self {
        Self { prior: 0.01 * (groups.volume() / parts as f64).sqrt() }
    }

    /// An empty part costs so much that none is ever emptied.
    fn of(self, mass: Mass) -> f64 {
        if mass.volume < Groups::LEAST_VOLUME / 2.0 {
            1e30
        } else {
            (mass.cut + self.prior) / (mass.volume * mass.volume.sqrt())
        }
    }

    fn cheapest(self, groups: &Groups, cuts: Vec<Vec<u32>>) -> Vec<u32> {
        let total = |parts: &[u32]| groups.masses(parts).into_iter().map(|mass| self.of(mass)).sum::<f64>();
        let costed = cuts.into_iter().map(|parts| (total(&parts), parts));
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a cut").1
    }
}

/// The graph at ever coarser scales.
struct Ladder<'a> {
    rows: &'a Groups,
    /// Each coarser graph, after the node in it of each node of the one before.
    rungs: Vec<(Vec<u32>, Groups)>,
}

impl<'a> Ladder<'a> {
    /// Gathers rows at a resolution that leaves at least `least` groups.
    fn new(rows: &'a Groups, least: usize, random: Random) -> Self {
        let (mut ladder, mut resolution) = (Self { rows, rungs: Vec::new() }, least as f64 / 2.0);
        loop {
            let top = ladder.top();
            let parts = top.gathered(resolution, random.child(ladder.rungs.len()));
            match count(&parts) {
                left if left == top.len() => return ladder,
                left if left < least => resolution *= 2.0,
                _ => {
                    let merged = top.merged(&parts);
                    ladder.rungs.push((parts, merged));
                }
            }
        }
    }

    fn top(&self) -> &Groups {
        self.rungs.last().map_or(self.rows, |(_, groups)| groups)
    }

    /// From the parts of the top's nodes to those of the rows.
    fn descend(&self, mut parts: Vec<u32>, cost: Cost, random: Random) -> Vec<u32> {
        for (rung, (coarse, _)) in self.rungs.iter().enumerate().rev() {
            parts = coarse.iter().map(|&node| parts[node as usize]).collect();
            let finer = rung.checked_sub(1).map_or(self.rows, |below| &self.rungs[below].1);
            finer.settle(&mut parts, random, |mass| cost.of(mass));
        }
        parts
    }
}

/// A cut of a small graph, by merging its nodes and moving them.
fn merge_down(groups: &Groups, wanted: usize, jitter: f32, random: Random) -> Vec<u32> {
    let (mut parts, mut left): (Vec<u32>, _) = ((0..groups.len() as u32).collect(), groups.len());
    while left > wanted {
        merge_closest(groups, &mut parts, (left - wanted).div_ceil(4), jitter, random.child(left));
        left = count(&parts);
        if left <= 2 * wanted {
            let cost = Cost::new(groups, left);
            groups.settle(&mut parts, random.child(left), |mass| cost.of(mass));
        }
    }
    parts
}

/// Merges up to `count` pairs of parts: those most closely linked for their size, give or take `jitter`.
fn merge_closest(groups: &Groups, parts: &mut [u32], count: usize, jitter: f32, random: Random) {
    let (merged, mut pairs) = (groups.merged(parts), Vec::new());
    let (volume, cost) = (|part: usize| merged.nodes[part].volume, Cost::new(&merged, merged.len()));
    let mut by_size: Vec<usize> = (0..merged.len()).collect();
    by_size.sort_by(|&a, &b| volume(a).total_cmp(&volume(b)));
    for (place, &a) in by_size.iter().enumerate() {
        // A piece that no edge reaches joins one of its size, when the prior makes that the cheapest merge.
        let unlinked = by_size.get(place + 1).map(|&b| (b, 0.0));
        let closeness = |(b, link): (usize, f32)| {
            let noise = f64::from((jitter * random.child(a).signed(b)).exp());
            (noise * (f64::from(link) + cost.prior / 2.0) * (1.0 / volume(a) + 1.0 / volume(b)), a, b)
        };
        pairs.extend(
            merged.edges.row_entries(a).chain(unlinked).map(closeness).max_by(|x, y| x.0.total_cmp(&y.0)),
        );
    }
    pairs.sort_by(|x, y| y.0.total_cmp(&x.0));
    let (mut into, mut is_taken): (Vec<usize>, _) = ((0..merged.len()).collect(), vec![false; merged.len()]);
    for &(_, a, b) in &pairs[..count.min(pairs.len())] {
        if !is_taken[a] && !is_taken[b] {
            (into[a], is_taken[a], is_taken[b]) = (b, true, true);
        }
    }
    parts.iter_mut().for_each(|part| *part = into[*part as usize] as u32);
    renumber(parts);
}
