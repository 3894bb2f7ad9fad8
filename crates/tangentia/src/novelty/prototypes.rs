//! A fixed number of points that sum up the training codes.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Start};

use crate::cluster::kmeans;
use crate::{Context, Result};

const MOST: usize = 256;
/// The least sampled rows for a prototype, on average.
const ROWS_EACH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Prototypes {
    pub centres: Matrix,
    /// How many training rows each stands for.
    pub sizes: Vec<f32>,
    /// The mean squared distance of those rows from it.
    pub spreads: Vec<f32>,
}

impl Prototypes {
    /// From the codes of a sample of `rows` rows.
    pub fn of(codes: &Matrix, rows: usize, random: Random, context: &Context) -> Result<Self> {
        let count = (codes.rows() / ROWS_EACH).clamp(1, MOST.min((1 << 18) / codes.columns()).max(16));
        let centres = kmeans::quick_centres(codes, count, 6, random, context)?;
        let (mut sizes, mut spreads) = (vec![0.0; count], vec![0.0; count]);
        for (code, nearest) in codes.iter_rows().zip(kmeans::assign(&centres, codes, context)?) {
            sizes[nearest as usize] += 1.0;
            spreads[nearest as usize] += Cpu::default().squared_distance(code, centres.row(nearest as usize));
        }
        for (size, spread) in sizes.iter_mut().zip(&mut spreads) {
            (*size, *spread) = (*size * rows as f32 / codes.rows() as f32, *spread / size.max(1.0));
        }
        Ok(Self { centres, sizes, spreads })
    }

    /// The squared distance from each code to its nearest prototype. `closeness` is a buffer.
    pub fn distances<'a>(
        &'a self,
        cpu: Cpu,
        codes: &'a Matrix,
        closeness: &'a mut Matrix,
    ) -> impl Iterator<Item = f32> {
        let halves = Matrix::from_fn(1, self.centres.rows(), |_, j| {
            -0.5 * self.centres.row(j).iter().map(|value| value * value).sum::<f32>()
        });
        closeness.reshape(codes.rows(), self.centres.rows());
        cpu.product(closeness.view_mut(), Start::Row(&halves), codes.view(), self.centres.t());
        codes.iter_rows().zip(closeness.iter_rows()).map(move |(code, closeness)| {
            let closest = closeness
                .iter()
                .fold(f32::MIN, |closest, &value| if value > closest { value } else { closest });
            cpu.squared_distance(
                code,
                self.centres.row(closeness.iter().position(|&value| value == closest).unwrap_or(0)),
            )
        })
    }

    /// Both sets together. Past the limit, the pairs that lose least are merged (Ward, 1963).
    pub fn joined(&self, other: &Self) -> Self {
        let listed = |set: &Self| {
            set.centres
                .iter_rows()
                .zip(&set.sizes)
                .zip(&set.spreads)
                .map(|((centre, &size), &spread)| (centre.to_vec(), size, spread))
                .collect::<Vec<_>>()
        };
        let (mut all, cpu) = ([listed(self), listed(other)].concat(), Cpu::default());
        while all.len() > MOST {
            // Sizes count by their logarithm, so that a rare kind of row is not merged away.
            let cost = |&(a, b): &(usize, usize)| {
                cpu.squared_distance(&all[a].0, &all[b].0) * all[a].1.min(all[b].1).ln_1p()
            };
            let pairs = (0..all.len())
                .flat_map(|a| (a + 1..all.len()).map(move |b| (a, b)))
                .map(|pair| (cost(&pair), pair));
            let (a, b) = pairs.min_by(|x, y| x.0.total_cmp(&y.0)).expect("there is a pair").1;
            let ((centre, size, spread), kept) = (all.swap_remove(b), &mut all[a]);
            let share = size / (size + kept.1).max(1e-30);
            kept.2 += share * (spread - kept.2 + (1.0 - share) * cpu.squared_distance(&centre, &kept.0));
            kept.0.iter_mut().zip(centre).for_each(|(kept, value)| *kept += share * (value - *kept));
            kept.1 += size;
        }
        Self {
            centres: Matrix::from_fn(all.len(), self.centres.columns(), |i, j| all[i].0[j]),
            sizes: all.iter().map(|prototype| prototype.1).collect(),
            spreads: all.iter().map(|prototype| prototype.2).collect(),
        }
    }

    /// Codes like those of the training rows. Small prototypes get more than their share.
    pub fn sample(&self, count: usize, random: Random) -> Matrix {
        let ends: Vec<f32> = self
            .sizes
            .iter()
            .scan(0.0, |sum, size| {
                *sum += size.sqrt();
                Some(*sum)
            })
            .collect();
        let dims = self.centres.columns();
        let own = |row: usize| {
            ends.partition_point(|&end| end < (row as f32 + 0.5) / count as f32 * ends[ends.len() - 1])
                .min(ends.len() - 1)
        };
        // Uniform noise within r has the variance r² / 3.
        Matrix::from_fn(count, dims, |i, j| {
            self.centres.row(own(i))[j]
                + (3.0 * self.spreads[own(i)] / dims as f32).sqrt() * random.child(i).signed(j)
        })
    }
}
