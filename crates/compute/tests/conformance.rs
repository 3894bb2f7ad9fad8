//! Every operation of the CPU back end, on each instruction set at hand, and of the CUDA one, against the reference.

use std::collections::BTreeSet;

use tangentia_compute::*;

fn cpus() -> [Cpu; 3] {
    [Cpu::default(), Cpu::baseline(), Cpu::default().threaded()]
}

fn random(seed: u64, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |i, j| Random::new(seed).child(i).signed(j))
}

fn assert_close(actual: &Matrix, expected: &Matrix, tolerance: f32) {
    assert_eq!(actual.view().shape(), expected.view().shape());
    for (a, e) in actual.cells().zip(expected.cells()) {
        assert!((a - e).abs() <= tolerance * (1.0 + e.abs()), "{a} against {e} in {actual:?}");
    }
}

fn product<B: Backend>(backend: B, [rows, depth, columns]: [usize; 3], variant: usize) -> Matrix {
    let factor = |seed, rows, columns, flip| {
        backend.upload(if flip { random(seed, columns, rows) } else { random(seed, rows, columns) })
    };
    let (flip_left, flip_right) = (variant & 1 == 1, variant & 2 == 2);
    let (left, right) = (factor(1, rows, depth, flip_left), factor(2, depth, columns, flip_right));
    let (row, mut output) = (factor(3, 1, columns, false), factor(4, rows + 2, columns, false));
    let start = [Start::Zero, Start::Output, Start::Row(&row)].into_iter().nth(variant / 4).unwrap();
    let (left, right) =
        (if flip_left { left.t() } else { left.view() }, if flip_right { right.t() } else { right.view() });
    backend.product(output.part_mut(1..rows + 1), start, left, right);
    backend.download(&output)
}

fn shapes() -> impl Iterator<Item = [usize; 3]> {
    let small = (0..40).map(|case| [0, 1, 2].map(|axis| 1 + Random::new(7).child(case).below(axis, 37)));
    small.chain([[3, 0, 5], [271, 300, 41], [14, 530, 290], [1, 257, 17]])
}

#[test]
fn products_match_for_every_remainder_transposition_and_start() {
    for shape in shapes() {
        for variant in 0..12 {
            let expected = product(Reference, shape, variant);
            for cpu in cpus() {
                assert_close(&product(cpu, shape, variant), &expected, 5e-5);
            }
        }
    }
}

#[test]
fn a_row_has_the_same_bits_alone_threaded_and_sparse() {
    let left = random(1, 301, 700).map(|value| if value > 0.5 { value } else { 0.0 });
    let (right, cpu) = (random(2, 700, 90), Cpu::default());
    let whole = cpu.multiply(left.view(), right.view());
    assert_eq!(Threads::new(3).run(|| cpu.threaded().multiply(left.view(), right.view())), whole);
    for row in [0, 5, 299, 300] {
        assert_eq!(cpu.multiply(left.part(row..row + 1), right.view()).row(0), whole.row(row));
    }
    let mut sparse = SparseMatrix::new(700);
    for row in left.iter_rows() {
        row.iter()
            .enumerate()
            .filter(|(_, value)| **value != 0.0)
            .for_each(|(j, &value)| sparse.push(j, value));
        sparse.end_row();
    }
    let mut output = Matrix::zeros(301, 90);
    cpu.sparse_product(output.view_mut(), Start::Zero, &sparse.transposed().transposed(), right.view());
    assert_eq!(output, whole);
}

struct Everything<const LARGEST: bool>;

impl<const LARGEST: bool> Formula<5, 1, 2> for Everything<LARGEST> {
    const REDUCTION: Reduction = if LARGEST { Reduction::Max } else { Reduction::Sum };

    #[inline(always)]
    fn apply<L: Lane>([a, b, c, d, old]: [L; 5]) -> ([L; 1], [L; 2]) {
        let value = a.if_below(b, c.exp(), (a * a + 1.0).ln()).mul_add(d, -old) / (b.max(c) + 2.0).sqrt();
        ([value], [value - 3.0, a])
    }
}

fn operations<B: Backend>(backend: B, rows: usize, columns: usize) -> Vec<Matrix> {
    let matrix = |seed, rows, columns| backend.upload(random(seed, rows, columns));
    let (a, b, c) = (matrix(1, rows + 1, columns), matrix(2, 1, columns), matrix(3, rows, 3));
    let inputs = || {
        let cells = Input::Cells(a.part(1..rows + 1));
        [cells, Input::PerColumn(&b), Input::PerRow(c.view(), 2), Input::Scalar(0.3), Input::Output(0)]
    };
    let (mut cells, mut sums, mut largest) =
        (matrix(4, rows, columns), matrix(5, rows, 2), matrix(6, rows, 2));
    backend.reduce(Everything::<false>, inputs(), [cells.view_mut()], Some(sums.view_mut()));
    backend.reduce(Everything::<true>, inputs(), [cells.view_mut()], Some(largest.view_mut()));
    let (mut across, mut down) = (matrix(7, 1, columns), matrix(8, columns, 1));
    backend.column_sums(&mut across, a.part(1..rows + 1));
    backend.column_sums(&mut down, a.view());
    let (mut noise, mut gathered) = (matrix(9, rows, columns), matrix(10, 3, columns));
    backend.fill_uniform(&mut noise, Random::new(1));
    backend.gather(gathered.part_mut(1..3), &a, &[1, 0]);
    let (mut squares, mut written, mut scattered) =
        (matrix(11, 1, columns), matrix(12, 2, 3), matrix(13, 1, 3));
    backend.column_squares(&mut squares, &a);
    backend.write(&mut written, &random(1, 2, 3));
    let mut sparse = SparseMatrix::new(3);
    sparse.push(1, 5.0);
    sparse.end_row();
    backend.scatter(&mut scattered, &sparse);
    assert_eq!(
        (backend.download(&written), backend.download(&scattered).row(0)),
        (random(1, 2, 3), &[0.0, 5.0, 0.0][..])
    );
    [cells, sums, largest, across, down, noise, gathered, squares]
        .iter()
        .map(|result| backend.download(result))
        .collect()
}

const SIZES: [(usize, usize); 7] = [(1, 1), (3, 2), (5, 15), (4, 16), (7, 17), (2, 129), (600, 300)];

#[test]
fn formulas_sums_noise_and_gathers_match() {
    for (rows, columns) in SIZES {
        let expected = operations(Reference, rows, columns);
        for cpu in cpus() {
            operations(cpu, rows, columns).iter().zip(&expected).for_each(|(a, e)| assert_close(a, e, 5e-5));
        }
    }
}

struct ExpAndLn;

impl Formula<2, 2> for ExpAndLn {
    #[inline(always)]
    fn apply<L: Lane>([power, positive]: [L; 2]) -> ([L; 2], [L; 0]) {
        ([power.exp(), positive.ln()], [])
    }
}

#[test]
fn exp_and_ln_are_within_four_units_in_the_last_place() {
    let powers = Matrix::from_fn(2, 100_000, |i, j| Random::new(3).signed(j) * [87.0, 0.5][i]);
    let positives = powers.map(f32::exp);
    for cpu in cpus() {
        let (mut exp, mut ln) = (powers.clone(), powers.clone());
        let inputs = [Input::Cells(powers.view()), Input::Cells(positives.view())];
        cpu.map(ExpAndLn, inputs, [exp.view_mut(), ln.view_mut()]);
        let exact =
            powers.cells().map(|x| f64::from(x).exp()).chain(positives.cells().map(|x| f64::from(x).ln()));
        for (actual, exact) in exp.cells().chain(ln.cells()).zip(exact) {
            assert!(actual.to_bits().abs_diff((exact as f32).to_bits()) <= 4, "{actual} against {exact}");
        }
    }
}

#[test]
fn a_shortlist_keeps_what_sorting_would() {
    for (length, capacity) in [(5, 9), (31, 1), (1000, 7), (333, 100)] {
        let scores = random(5, 1, length).map(|score| (score * 40.0).round() + 0.5);
        let mut sorted: Vec<(f32, u32)> = scores.cells().zip(10..).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        sorted.truncate(capacity);
        for cpu in cpus() {
            let mut list = Shortlist::new(capacity);
            list.offer_all(cpu, scores.map(|score| score - 3.0).row(0), 3.0, 10);
            let ids: BTreeSet<u32> = list.clone().drain_ids().collect();
            assert_eq!(ids, sorted.iter().map(|&(_, id)| id).collect());
            assert_eq!(list.drain().collect::<Vec<_>>(), sorted);
        }
    }
}

#[test]
fn distances_match_at_every_length() {
    for length in 1..100 {
        let pair = random(6, 2, length);
        let exact: f64 = pair.row(0).iter().zip(pair.row(1)).map(|(a, b)| f64::from(a - b).powi(2)).sum();
        for cpu in cpus() {
            assert!((f64::from(cpu.squared_distance(pair.row(0), pair.row(1))) / exact - 1.0).abs() < 1e-5);
        }
    }
}

#[test]
fn uniform_numbers_are_even_and_unrelated() {
    let (a, b, count) = (Random::new(1).child(0), Random::new(1).child(1), 200_000);
    let mean =
        |term: &dyn Fn(usize) -> f32| (0..count).map(|i| f64::from(term(i))).sum::<f64>() / count as f64;
    assert!(mean(&|i| a.signed(i)).abs() < 0.005);
    assert!((mean(&|i| a.signed(i).powi(2)) - 1.0 / 3.0).abs() < 0.003);
    assert!(mean(&|i| a.signed(i) * a.signed(i + 1)).abs() < 0.003);
    assert!(mean(&|i| a.signed(i) * b.signed(i)).abs() < 0.003);
}

#[test]
fn a_shuffle_visits_every_index_once() {
    for count in [1, 2, 3, 64, 65, 1000] {
        let mut order: Vec<usize> =
            (0..count).map(|position| Random::new(1).shuffled(position, count)).collect();
        assert!(count < 64 || !order.is_sorted());
        order.sort_unstable();
        assert!(order.into_iter().eq(0..count));
    }
}

#[test]
fn windows_hold_their_pixels_in_any_storage_order_and_folding_is_the_transpose() {
    let (packed, images, cpu) = (Windows::new([5, 6, 2], 3, 2), random(1, 3, 60), Cpu::default());
    for windows in [packed, Windows { strides: [1, 5, 30], ..packed }, Windows::new([6, 10, 1], 5, 3)] {
        let (mut cut, Windows { shape, strides, size, step }) =
            (random(2, 3 * windows.count(), windows.width()), windows);
        cpu.unfold(&mut cut, images.view(), windows);
        let expected = Matrix::from_fn(cut.rows(), cut.columns(), |row, value| {
            let (window, pixel, across) = (row % windows.count(), value / shape[2], windows.grid()[1]);
            let place = [window / across * step + pixel / size, window % across * step + pixel % size];
            let [y, x] = place.map(|place| place.wrapping_sub((size - 1) / 2));
            let cell = || y * strides[0] + x * strides[1] + value % shape[2] * strides[2];
            if y < shape[0] && x < shape[1] { images.row(row / windows.count())[cell()] } else { 0.0 }
        });
        assert_eq!(cut, expected);

        let (cells, mut folded) = (random(3, cut.rows(), cut.columns()), random(4, 3, 60));
        cpu.fold(folded.view_mut(), &cells, windows);
        let dot = |a: &Matrix, b: &Matrix| a.cells().zip(b.cells()).map(|(a, b)| a * b).sum::<f32>();
        assert!((dot(&cut, &cells) - dot(&images, &folded)).abs() < 1e-4);
    }
}

/// These need a GPU, or the stand-in of `tests/cuda`. Without one they fail.
mod on_cuda {
    use super::*;

    fn with_gpu(test: impl FnOnce(Cuda)) {
        let gpu = Cuda::open().unwrap();
        test(gpu);
        assert_eq!(gpu.fault(), None);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn products_match_with_our_kernel_and_with_cublas() {
        with_gpu(|gpu| {
            for (shape, variant) in shapes().flat_map(|shape| (0..12).map(move |variant| (shape, variant))) {
                assert_close(&product(gpu, shape, variant), &product(Reference, shape, variant), 5e-5);
            }
            for (precision, tolerance) in [(Precision::F32, 5e-5), (Precision::Tf32, 3e-2)] {
                for variant in [0, 3, 5, 10] {
                    let expected = product(Cpu::default(), [271, 300, 259], variant);
                    assert_close(
                        &product(gpu.with_blas(precision), [271, 300, 259], variant),
                        &expected,
                        tolerance,
                    );
                }
            }
        });
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn formulas_sums_and_gathers_match_and_noise_has_the_same_bits() {
        with_gpu(|gpu| {
            for (rows, columns) in SIZES {
                let (actual, expected) =
                    (operations(gpu, rows, columns), operations(Reference, rows, columns));
                actual.iter().zip(&expected).for_each(|(a, e)| assert_close(a, e, 5e-5));
                assert_eq!(actual[5], expected[5]);
            }
        });
    }

    /// The same work five times with other values, which the GPU replays from the second time on.
    fn steps<B: Backend>(backend: B) -> Matrix {
        let (windows, source) = (Windows::new([5, 6, 2], 3, 2), backend.upload(random(1, 9, 60)));
        let [mut images, mut cut, mut sum] = [(2, 60), (2 * windows.count(), windows.width()), (2, 60)]
            .map(|(rows, columns)| backend.zeros(rows, columns));
        for step in 0..5 {
            let mut sparse = SparseMatrix::new(2);
            for row in 0..2 {
                sparse.push((row + step) % 2, 1.0 + step as f32);
                sparse.end_row();
            }
            backend.gather(images.view_mut(), &source, &[step as u32, 8]);
            backend.unfold(&mut cut, images.view(), windows);
            backend.fold(images.view_mut(), &cut, windows);
            backend.sparse_product(sum.view_mut(), Start::Output, &sparse, images.view());
            backend.submit();
        }
        backend.download(&sum.clone())
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn replayed_steps_see_their_own_values() {
        with_gpu(|gpu| assert_close(&steps(gpu), &steps(Reference), 1e-5));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_lowest_scores_are_those_of_sorting() {
        with_gpu(|gpu| {
            for (candidates, count) in [(5, 9), (300, 100), (19_000, 18)] {
                // Whole numbers make ties, which go to the first candidate.
                let [queries, points, offsets] =
                    [(3, 4), (candidates, 4), (candidates, 1)].map(|(rows, columns)| {
                        random(rows as u64, rows, columns).map(|value| (9.0 * value).round())
                    });
                let (dots, placed) =
                    (Cpu::default().multiply(queries.view(), points.t()), gpu.upload(points.clone()));
                for (found, dots) in gpu
                    .lowest(&queries, &placed, &gpu.upload(offsets.map(|offset| offset + 0.5)), count)
                    .iter()
                    .zip(dots.iter_rows())
                {
                    let mut sorted: Vec<(f32, u32)> = dots
                        .iter()
                        .zip(offsets.cells())
                        .map(|(dot, offset)| dot + offset + 0.5)
                        .zip(0..)
                        .collect();
                    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
                    assert_eq!(found[..], sorted[..count.min(candidates)]);
                }
            }
        });
    }
}
