//! The first places of the map's anchors.
//!
//! Principal components would fold a curved manifold onto itself, and training cannot undo a fold. So
//! they are diffused over the graph, which takes them towards its Laplacian eigenmap. Pieces of the graph
//! stay where the components put them.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, SparseMatrix, Start};

const ROUNDS: usize = 30;

/// Two columns of places, from the anchors' two leading components and the edges between them.
pub(super) fn unfold(flat: &Matrix, edges: impl Iterator<Item = (u32, u32)>) -> Matrix {
    let walk = random_walk(flat.rows(), edges);
    let flat = standardised(flat.clone());
    let (mut places, mut next) = (flat.clone(), flat.clone());
    for _ in 0..ROUNDS {
        for _ in 0..16 {
            Cpu::default().sparse_product(next.view_mut(), Start::Zero, &walk, places.view());
            std::mem::swap(&mut places, &mut next);
        }
        places = standardised(places);
    }
    // Diffusion shrinks a piece to a point, so a trace of the components gives it back some shape.

    Matrix::from_fn(flat.rows(), 2, |i, j| 2.0 * (places.row(i)[j] + 0.03 * flat.row(i)[j]))
}

/// The chances of a step from each anchor to each other. Staying put has some, so that nothing oscillates.
fn random_walk(anchors: usize, edges: impl Iterator<Item = (u32, u32)>) -> SparseMatrix {
    let mut steps: Vec<(u32, u32)> =
        edges.filter(|(a, b)| a != b).flat_map(|(a, b)| [(a, b), (b, a)]).collect();
    steps.extend((0..anchors as u32).map(|anchor| (anchor, anchor)));
    steps.sort_unstable();
    let mut walk = SparseMatrix::new(anchors);
    for from in steps.chunk_by(|a, b| a.0 == b.0) {
        from.chunk_by(|a, b| a == b)
            .for_each(|same| walk.push(same[0].1 as usize, same.len() as f32 / from.len() as f32));
        walk.end_row();
    }
    walk
}

/// Makes both columns centred, uncorrelated and of unit variance, as far as they vary.
fn standardised(mut places: Matrix) -> Matrix {
    let mean = |places: &Matrix, term: &dyn Fn(&[f32]) -> f32| {
        places.iter_rows().map(term).sum::<f32>() / places.rows() as f32
    };
    for axis in 0..2 {
        let centre = mean(&places, &|place| place[axis]);
        let overlap = if axis == 1 { mean(&places, &|place| place[0] * place[1]) } else { 0.0 };
        places.iter_rows_mut().for_each(|place| place[axis] -= centre + overlap * place[0]);
        let deviation = mean(&places, &|place| place[axis].powi(2)).sqrt().max(1e-4);
        places.iter_rows_mut().for_each(|place| place[axis] /= deviation);
    }
    places
}
