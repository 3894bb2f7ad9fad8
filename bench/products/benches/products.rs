//! GFLOP/s of one thread on the products of a training step.

use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Start, Threads};

fn speed(operations: usize, mut run: impl FnMut()) -> f64 {
    let repeats = 100_000_000 / operations + 1;
    let mut round = |_| {
        let start = Instant::now();
        (0..repeats).for_each(|_| run());
        (operations * repeats) as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    (0..30).map(&mut round).fold(0.0, f64::max)
}

fn compare(m: usize, k: usize, n: usize, flip_left: bool, flip_right: bool) {
    let stored = |rows, columns, flip| if flip { [columns, rows] } else { [rows, columns] };
    let (a_shape, b_shape) = (stored(m, k, flip_left), stored(k, n, flip_right));
    let [a, b] =
        [a_shape, b_shape].map(|[rows, columns]| Matrix::from_fn(rows, columns, |i, j| ((i + j) % 7) as f32));
    let [a_cells, b_cells] = [&a, &b].map(|matrix| matrix.cells().collect::<Vec<f32>>());
    let (mut output, mut cells, operations) = (Matrix::zeros(m, n), vec![0.0; m * n], 2 * m * k * n);

    let (left, right) = (if flip_left { a.t() } else { a.view() }, if flip_right { b.t() } else { b.view() });
    let ours = speed(operations, || Cpu::default().product(output.view_mut(), Start::Zero, left, right));

    let [left, right] =
        [(&a_cells, a_shape, flip_left), (&b_cells, b_shape, flip_right)].map(|(cells, shape, flip)| {
            let view = MatRef::from_row_major_slice(cells, shape[0], shape[1]);
            if flip { view.transpose() } else { view }
        });
    let faer = speed(operations, || {
        matmul(
            MatMut::from_row_major_slice_mut(&mut cells, m, n),
            Accum::Replace,
            left,
            right,
            1.0,
            Par::Seq,
        );
    });

    let [left, right] =
        [(&a_cells, a_shape, flip_left), (&b_cells, b_shape, flip_right)].map(|(cells, shape, flip)| {
            let view = NdTensorView::from_data(shape, &cells[..]);
            if flip { view.transposed() } else { view }
        });
    let executor = GemmExecutor::<f32>::new();
    let rten = speed(operations, || {
        executor
            .gemm(&mut cells, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), GemmOptions::default())
            .unwrap();
    });
    assert!(output.cells().eq(cells));
    let mark = |flip| if flip { "ᵀ" } else { "" };
    println!(
        "| {m}×{k}{} · {k}×{n}{} | {ours:.0} | {faer:.0} | {rten:.0} |",
        mark(flip_left),
        mark(flip_right)
    );
}

fn main() {
    println!("| Product | Tangentia | faer | rten-gemm |\n|---|---|---|---|");
    Threads::new(1).run(|| {
        for (rows, inputs, outputs) in [(256, 128, 128), (256, 128, 16), (256, 16, 512), (64, 784, 1000)] {
            compare(rows, inputs, outputs, false, false);
            compare(rows, outputs, inputs, false, true);
            compare(inputs, rows, outputs, true, false);
        }
    });
}
