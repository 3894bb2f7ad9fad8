//! The square windows that a convolution slides over images.

use std::ops::AddAssign;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use crate::{Buffer, Matrix, SparseMatrix, View, ViewMut};

/// Where the windows lie in an image that is stored as one row. Pixels outside the image are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Windows {
    /// The image's height, width and channels.
    pub shape: [usize; 3],
    /// The cells from a value to the next along each of those.
    pub strides: [usize; 3],
    /// The side of a window. The first starts `(size - 1) / 2` pixels outside the image.
    pub size: usize,
    /// The pixels from one window to the next.
    pub step: usize,
}

impl Windows {
    /// Windows on an image that is stored line after line, with a pixel's channels together.
    pub fn new(shape: [usize; 3], size: usize, step: usize) -> Self {
        Self { shape, strides: [shape[1] * shape[2], shape[2], 1], size, step }
    }

    /// Whether every pixel lies within the row, and no size is zero or absurd.
    pub fn is_sound(self) -> bool {
        let sizes = [self.size, self.step].into_iter().chain(self.shape);
        let last =
            || self.shape.iter().zip(self.strides).map(|(side, stride)| (side - 1).saturating_mul(stride));
        sizes.into_iter().all(|size| (1..1 << 16).contains(&size))
            && last().fold(0, usize::saturating_add) < self.image_width()
    }

    /// The windows down and across.
    pub fn grid(self) -> [usize; 2] {
        [0, 1].map(|axis| self.shape[axis].div_ceil(self.step))
    }

    /// The windows of one image.
    pub fn count(self) -> usize {
        self.grid().iter().product()
    }

    /// The values in a window: line after line, with a pixel's channels together.
    pub fn width(self) -> usize {
        self.size * self.size * self.shape[2]
    }

    /// The values in an image.
    pub fn image_width(self) -> usize {
        self.shape.iter().product()
    }

    /// Visits each run of values that lie together in the image and in one window: the window's
    /// number, the run's start in it, its start in the image, and its length.
    #[inline(always)]
    fn for_each_run(self, mut visit: impl FnMut(usize, usize, usize, usize)) {
        let (Self { shape: [height, width, channels], strides, size, step }, [down, across]) =
            (self, self.grid());
        let margin = (size - 1) / 2;
        let inside = |place: usize, side: usize| {
            margin.saturating_sub(place * step)..size.min(side + margin - place * step)
        };
        let is_packed = strides[1] == channels && (channels == 1 || strides[2] == 1);
        for y in 0..down {
            for x in 0..across {
                let (window, pixels) = (y * across + x, inside(x, width));
                for line in inside(y, height) {
                    let own = (line * size + pixels.start) * channels;
                    let image = (y * step + line - margin) * strides[0]
                        + (x * step + pixels.start - margin) * strides[1];
                    if is_packed {
                        visit(window, own, image, pixels.len() * channels);
                    } else {
                        for value in 0..pixels.len() * channels {
                            let place = value / channels * strides[1] + value % channels * strides[2];
                            visit(window, own + value, image + place, 1);
                        }
                    }
                }
            }
        }
    }

    /// For each value of each window, a row that lists its place in the image. Or `back`wards: for each value
    /// of the image, its places among windows that are rows of this `stride`.
    pub(crate) fn sources(self, back: bool, stride: usize) -> SparseMatrix {
        let mut lists = vec![Vec::new(); if back { self.image_width() } else { self.count() * self.width() }];
        self.for_each_run(|window, own, start, length| {
            for (own, place) in (own..).zip(start..start + length) {
                if back {
                    lists[place].push(window * stride + own)
                } else {
                    lists[window * self.width() + own].push(place)
                }
            }
        });
        let mut sources = SparseMatrix::new(stride * if back { self.count() } else { 1 });
        for list in lists {
            list.into_iter().for_each(|place| sources.push(place, 1.0));
            sources.end_row();
        }
        sources
    }

    pub(crate) fn check<M: Buffer>(self, windows: &M, images: (usize, usize)) {
        let expected = (images.0 * self.count(), self.width(), self.image_width());
        assert_eq!((windows.rows(), windows.columns(), images.1), expected, "the windows do not match");
    }
}

/// [`Backend::unfold`](crate::Backend::unfold) on the host.
pub(crate) fn unfold_rows<T: Pod + Send + Sync>(
    output: &mut Matrix<T>,
    images: View<Matrix<T>>,
    windows: Windows,
) {
    windows.check(output, images.shape());
    let stride = output.stride();
    for (index, cells) in output.padded_mut().chunks_exact_mut(windows.count() * stride).enumerate() {
        let image = images.matrix.row(images.first + index);
        if windows.size > 1 {
            cells.fill(T::zeroed());
        }
        windows.for_each_run(|window, own, start, length| {
            let (target, run) = (&mut cells[window * stride + own..][..length], &image[start..][..length]);
            // A call to copy a few values costs more than the copy.
            if (4..=8).contains(&length) {
                target[..4].copy_from_slice(&run[..4]);
                target[length - 4..].copy_from_slice(&run[length - 4..]);
            } else {
                target.copy_from_slice(run);
            }
        });
    }
}

/// [`Backend::fold`](crate::Backend::fold) on the host.
pub(crate) fn fold_rows<T: Pod + AddAssign + Send + Sync>(
    images: ViewMut<Matrix<T>>,
    cells: &Matrix<T>,
    windows: Windows,
) {
    windows.check(cells, images.shape());
    let stride = cells.stride();
    for (index, cells) in cells.padded().chunks_exact(windows.count() * stride).enumerate() {
        let image = images.matrix.row_mut(images.first + index);
        image.fill(T::zeroed());
        windows.for_each_run(|window, own, start, length| {
            let run = &cells[window * stride + own..][..length];
            image[start..][..length].iter_mut().zip(run).for_each(|(sum, &value)| *sum += value);
        });
    }
}
