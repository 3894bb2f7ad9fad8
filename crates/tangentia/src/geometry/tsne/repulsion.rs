//! The repulsion between all points, by Barnes and Hut's tree.
//!
//! The points of a leaf share one walk through the tree, so each of them sums over a flat list, in SIMD.

use std::ops::Range;

use rayon::prelude::*;

use super::Point;

const LEAF_POINTS: usize = 32;
/// A node stands for its points where it is smaller than this share of its distance from the leaf.
const OPENING: f32 = 0.5;
const LANES: usize = 8;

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
    x: Vec<f32>,
    y: Vec<f32>,
    mass: Vec<f32>,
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
            self.points[leaf.points.clone()].iter().map(|&point| sources.act_on(point)).collect::<Vec<_>>()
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
        [&mut sources.x, &mut sources.y, &mut sources.mass].into_iter().for_each(Vec::clear);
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
                self.points[node.points.clone()].iter().for_each(|&point| sources.push(point, 1.0));
            } else {
                index += 1;
                continue;
            }
            index = node.next;
        }
        while !sources.mass.len().is_multiple_of(LANES) {
            sources.push([0.0; 2], 0.0);
        }
    }
}

impl Sources {
    fn push(&mut self, [x, y]: Point, mass: f32) {
        self.x.push(x);
        self.y.push(y);
        self.mass.push(mass);
    }

    /// The force before it is divided by Z, and the point's share of Z.
    fn act_on(&self, [x, y]: Point) -> [f32; 3] {
        let [xs, ys, masses] = [&self.x, &self.y, &self.mass].map(|values| values.as_chunks::<LANES>().0);
        let mut sums = [[0.0f32; LANES]; 3];
        for ((xs, ys), masses) in xs.iter().zip(ys).zip(masses) {
            for lane in 0..LANES {
                let (dx, dy) = (x - xs[lane], y - ys[lane]);
                let kernel = 1.0 / (1.0 + dx * dx + dy * dy);
                let weight = masses[lane] * kernel;
                sums[0][lane] += weight * kernel * dx;
                sums[1][lane] += weight * kernel * dy;
                sums[2][lane] += weight;
            }
        }
        sums.map(|lanes| lanes.iter().sum())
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
            let exact: Vec<_> = places.iter().map(|&place| all.act_on(place)).collect();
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
