//! The repulsion between all points, by Barnes and Hut's tree.
//!
//! The points of a leaf share one walk through the tree, so each of them sums over a flat list, in SIMD.

use std::ops::Range;

use rayon::prelude::*;
use tangentia_compute::{Backend, Buffer, Cpu, Formula, Input, Lane, Matrix};

use super::Point;

const LEAF_POINTS: usize = 32;
/// A node stands for its points where it is smaller than this share of its distance from the leaf.
const OPENING: f32 = 0.5;

pub(super) struct Tree {
    /// Each row with its place along a Z-order curve. The order changes little from step to step.
    order: Vec<(u32, u32)>,
    points: Vec<Point>,
    /// A node is followed by its descendants.
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    points: Range<usize>,
    bounds: [Point; 2],
    centre: Point,
    /// The first node that is not a descendant.
    next: usize,
}

/// The points and nodes that act on one leaf.
#[derive(Default)]
struct Sources {
    /// Their x, y and mass, as they are gathered and as a formula takes them.
    lists: [Vec<f32>; 3],
    rows: [Matrix; 3],
    kernels: Matrix,
}

impl Tree {
    pub fn new(rows: usize) -> Self {
        Self { order: (0..rows as u32).map(|row| (0, row)).collect(), points: Vec::new(), nodes: Vec::new() }
    }

    /// For each point, Σ q² (y - yⱼ) / Z, where q = 1 / (1 + |y - yⱼ|²) and Z is the sum of q over all pairs.
    pub fn repulsion(&mut self, places: &[Point]) -> Vec<Point> {
        let [low, high] = bounds(places);
        let cells = 65535.0 / (high[0] - low[0]).max(high[1] - low[1]).max(1e-30);
        for (key, row) in &mut self.order {
            let [x, y] =
                [0, 1].map(|axis| with_gaps(((places[*row as usize][axis] - low[axis]) * cells) as u16));
            *key = x << 1 | y;
        }
        self.order.par_sort_unstable();
        self.points = self.order.iter().map(|&(_, row)| places[row as usize]).collect();
        self.nodes.clear();
        self.grow(0..places.len());

        let leaves: Vec<&Node> = self.nodes.iter().filter(|node| node.points.len() <= LEAF_POINTS).collect();
        let sums = |sources: &mut Sources, leaf: &&Node| {
            self.gather(leaf, sources);
            sources.act_on(&self.points[leaf.points.clone()])
        };
        let sums: Vec<_> = leaves.par_iter().with_min_len(16).map_init(Sources::default, sums).collect();
        // Each point has counted itself.
        let total = sums.iter().flatten().map(|sums| f64::from(sums[2]) - 1.0).sum::<f64>().max(1e-12) as f32;
        let mut forces = vec![[0.0; 2]; places.len()];
        for (&(_, row), [x, y, _]) in self.order.iter().zip(sums.iter().flatten()) {
            forces[row as usize] = [x / total, y / total];
        }
        forces
    }

    fn grow(&mut self, points: Range<usize>) -> Node {
        let (index, count) = (self.nodes.len(), points.len() as f32);
        self.nodes.push(Node::default());
        let (bounds, sum) = if points.len() <= LEAF_POINTS {
            let inside = &self.points[points.clone()];
            (bounds(inside), [0, 1].map(|axis| inside.iter().map(|point| point[axis]).sum::<f32>()))
        } else {
            let keys = &self.order[points.clone()];
            let half = match (keys[0].0 ^ keys[keys.len() - 1].0).checked_ilog2() {
                Some(bit) => keys.partition_point(|(key, _)| key >> bit & 1 == 0),
                None => keys.len() / 2,
            };
            let [a, b] = [points.start..points.start + half, points.start + half..points.end]
                .map(|part| self.grow(part));
            let sum =
                |axis: usize| a.centre[axis] * a.points.len() as f32 + b.centre[axis] * b.points.len() as f32;
            (bounds([a.bounds, b.bounds].as_flattened()), [0, 1].map(sum))
        };
        self.nodes[index] =
            Node { points, bounds, centre: sum.map(|sum| sum / count), next: self.nodes.len() };
        self.nodes[index].clone()
    }

    fn gather(&self, leaf: &Node, sources: &mut Sources) {
        sources.lists.iter_mut().for_each(Vec::clear);
        let ([low, high], mut index) = (leaf.bounds, 0);
        while let Some(node) = self.nodes.get(index) {
            let gap =
                |axis: usize| (low[axis] - node.centre[axis]).max(node.centre[axis] - high[axis]).max(0.0);
            let size = (node.bounds[1][0] - node.bounds[0][0]).max(node.bounds[1][1] - node.bounds[0][1]);
            // The kernel is flat within a distance of about 1, so a much smaller node is a point from anywhere.
            if size * size < OPENING * OPENING * (gap(0).powi(2) + gap(1).powi(2) + 0.1)
                && node.points != leaf.points
            {
                sources.push(node.centre, node.points.len() as f32);
            } else if node.points.len() <= LEAF_POINTS {
                let (points, [x, y, mass]) = (&self.points[node.points.clone()], &mut sources.lists);
                x.extend(points.iter().map(|point| point[0]));
                y.extend(points.iter().map(|point| point[1]));
                mass.resize(x.len(), 1.0);
            } else {
                index += 1;
                continue;
            }
            index = node.next;
        }
    }
}

impl Sources {
    fn push(&mut self, [x, y]: Point, mass: f32) {
        self.lists.iter_mut().zip([x, y, mass]).for_each(|(list, value)| list.push(value));
    }

    /// For each point, the force before it is divided by Z, and the point's share of Z.
    fn act_on(&mut self, points: &[Point]) -> Vec<[f32; 3]> {
        for (row, list) in self.rows.iter_mut().zip(&self.lists) {
            row.reshape(1, list.len());
            row.row_mut(0).copy_from_slice(list);
        }
        self.kernels.reshape(points.len(), self.lists[0].len());
        let (places, mut sums) =
            (Matrix::from_fn(points.len(), 2, |i, j| points[i][j]), Matrix::zeros(points.len(), 3));
        let [x, y, mass] = self.rows.each_ref().map(Input::PerColumn);
        let inputs = [Input::PerRow(places.view(), 0), Input::PerRow(places.view(), 1), x, y, mass];
        Cpu::default().reduce(Repel, inputs, [self.kernels.view_mut()], Some(sums.view_mut()));
        sums.iter_rows().map(|sums| [sums[0], sums[1], sums[2]]).collect()
    }
}

struct Repel;

impl Formula<5, 1, 3> for Repel {
    #[inline(always)]
    fn apply<L: Lane>([x, y, source_x, source_y, mass]: [L; 5]) -> ([L; 1], [L; 3]) {
        let (dx, dy) = (x - source_x, y - source_y);
        let kernel = dx.mul_add(dx, dy.mul_add(dy, x.constant(1.0))).recip();
        let weight = mass * kernel;
        ([kernel], [weight * kernel * dx, weight * kernel * dy, weight])
    }
}

/// The lowest and the highest corner.
fn bounds(points: &[Point]) -> [Point; 2] {
    points.iter().fold([points[0]; 2], |[low, high], point| {
        [[0, 1].map(|axis| low[axis].min(point[axis])), [0, 1].map(|axis| high[axis].max(point[axis]))]
    })
}

/// The bits, with a zero before each.
fn with_gaps(bits: u16) -> u32 {
    let masks = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    masks.iter().fold(bits.into(), |bits: u32, (shift, mask)| (bits | bits << shift) & mask)
}

#[cfg(test)]
mod tests {
    use tangentia_compute::Random;

    use super::*;

    #[test]
    fn the_tree_is_close_to_the_sum_over_all_pairs() {
        for size in [1e-3, 1.0, 50.0] {
            let place = |row| [0, 1].map(|axis| size * Random::new(1).child(row).signed(axis).powi(3));
            let (places, mut all): (Vec<Point>, _) = ((0..2000).map(place).collect(), Sources::default());
            places.iter().for_each(|&place| all.push(place, 1.0));
            let exact = all.act_on(&places);
            let total: f32 = exact.iter().map(|sums| sums[2] - 1.0).sum();
            let (mut error, mut squares) = (0.0, 0.0);
            for (found, exact) in Tree::new(2000).repulsion(&places).iter().zip(exact) {
                error += (found[0] * total - exact[0]).powi(2) + (found[1] * total - exact[1]).powi(2);
                squares += exact[0].powi(2) + exact[1].powi(2);
            }
            assert!(error < 0.03f32.powi(2) * squares, "{size}: {}", (error / squares).sqrt());
        }
    }
}
