//! Keeps the smallest of a stream of scores.

use fearless_simd::{dispatch, prelude::*};

use super::Cpu;
use super::vector::Vector;

/// The `capacity` lowest scores offered so far, with their ids. Of equal scores the first offered stay.
#[derive(Clone, Debug)]
pub struct Shortlist {
    capacity: usize,
    /// A score must be below this to matter.
    limit: f32,
    /// Score and id in one sortable integer. Unsorted, and cut back only when twice as long as needed.
    entries: Vec<u64>,
}

const SIGN: u32 = 1 << 31;

#[inline(always)]
fn pack(score: f32, id: u32) -> u64 {
    let bits = score.to_bits();
    u64::from(if bits & SIGN == 0 { bits | SIGN } else { !bits }) << 32 | u64::from(id)
}

pub(crate) fn unpack(entry: u64) -> (f32, u32) {
    let bits = (entry >> 32) as u32;
    (f32::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN }), entry as u32)
}

impl Shortlist {
    /// An empty list that keeps `capacity` entries, at least one.
    pub fn new(capacity: usize) -> Self {
        assert!(capacity > 0);
        Self { capacity, limit: f32::INFINITY, entries: Vec::with_capacity(2 * capacity) }
    }

    /// Offers one score. NaN and infinity are never kept.
    #[inline(always)]
    pub fn offer(&mut self, score: f32, id: u32) {
        if score < self.limit {
            self.entries.push(pack(score, id));
            if self.entries.len() == 2 * self.capacity {
                self.cut();
            }
        }
    }

    /// Offers `scores[i] + shift` under the id `first_id + i`.
    pub fn offer_all(&mut self, cpu: Cpu, scores: &[f32], shift: f32, first_id: usize) {
        dispatch!(cpu.level, simd => self.scan(simd, scores, shift, first_id as u32));
    }

    /// Empties the list, giving its scores and ids, lowest score first.
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = (f32, u32)> {
        self.entries.sort_unstable();
        self.entries.truncate(self.capacity);
        self.limit = f32::INFINITY;
        self.entries.drain(..).map(unpack)
    }

    /// Empties the list, giving its ids in no order.
    pub fn drain_ids(&mut self) -> impl Iterator<Item = u32> {
        if self.entries.len() > self.capacity {
            self.cut();
        }
        self.limit = f32::INFINITY;
        self.entries.drain(..).map(|entry| entry as u32)
    }

    #[inline(never)]
    fn cut(&mut self) {
        self.limit = unpack(*self.entries.select_nth_unstable(self.capacity - 1).1).0;
        self.entries.truncate(self.capacity);
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, scores: &[f32], shift: f32, mut id: u32) {
        let lanes = Vector::<S>::LANES;
        let mut strips = scores.chunks_exact(32);
        for strip in &mut strips {
            let limit = Vector::splat(simd, self.limit - shift);
            let mut below = 0;
            for first in (0..32).step_by(lanes) {
                below |= Vector::from_slice(simd, &strip[first..]).0.simd_lt(limit.0).to_bitmask() << first;
            }
            while below != 0 {
                let lane = below.trailing_zeros();
                self.offer(strip[lane as usize] + shift, id + lane);
                below &= below - 1;
            }
            id += 32;
        }
        for (&score, id) in strips.remainder().iter().zip(id..) {
            self.offer(score + shift, id);
        }
    }
}
