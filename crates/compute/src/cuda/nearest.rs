//! The lowest scores of each query among all candidates, without ever holding all scores.

use super::matrix::{read, written};
use super::{Cuda, CudaMatrix};
use crate::cpu::unpack;
use crate::{Backend, Buffer, Matrix, Start};

/// With 4,096 queries, their scores take 256 MB.
const CANDIDATES: usize = 16_384;

impl Cuda {
    /// The longest list that [`lowest`](Self::lowest) keeps.
    pub const MOST_KEPT: usize = 512;

    /// For each query q, the `count` lowest of `offsets[c] + q · c` over the rows c of `candidates`, as score
    /// and row, lowest first. `offsets` has one column.
    pub fn lowest(
        self,
        queries: &Matrix,
        candidates: &CudaMatrix,
        offsets: &CudaMatrix,
        count: usize,
    ) -> Vec<Vec<(f32, u32)>> {
        assert!((1..=Self::MOST_KEPT).contains(&count) && offsets.view().shape() == (candidates.rows(), 1));
        let (rows, queries) = (queries.rows(), self.upload(queries.clone()));
        let (mut lists, one) = (self.zeros(rows, 2 * count), self.upload(Matrix::from_row(&[1.0])));
        let mut buffers: Option<[CudaMatrix; 2]> = None;
        for first in (0..candidates.rows()).step_by(CANDIDATES) {
            let part = first..candidates.rows().min(first + CANDIDATES);
            buffers.take_if(|[start, _]| start.columns() != part.len());
            let [start, scores] =
                buffers.get_or_insert_with(|| [1, rows].map(|rows| self.zeros(rows, part.len())));
            self.product(start.view_mut(), Start::Zero, one.view(), offsets.part(part.clone()).t());
            self.product(
                scores.view_mut(),
                Start::Row(start),
                queries.view(),
                candidates.part(part.clone()).t(),
            );
            let operands = [written(lists.view_mut()), read(scores.view())];
            self.run("keep_lowest", Some(rows), [rows, part.len(), count, first], |_| Ok(operands));
        }
        let entry = |pair: &[f32]| unpack(u64::from(pair[0].to_bits()) | u64::from(pair[1].to_bits()) << 32);
        let list = |row: &[f32]| row.chunks(2).take(candidates.rows()).map(entry).collect();
        self.download(&lists).iter_rows().map(list).collect()
    }
}
