//! Counter-based random numbers: a value depends on its key and position, never on who asks first.

/// A keyed stream of random numbers.
#[derive(Clone, Copy, Debug)]
pub struct Random(u64);

impl Random {
    /// The stream of a seed.
    pub fn new(seed: u64) -> Self {
        Self(Self(0).bits(seed))
    }

    pub(crate) fn key(self) -> u64 {
        self.0
    }

    /// An independent stream for a named purpose.
    pub fn named(self, purpose: &str) -> Self {
        purpose.bytes().fold(self, |stream, byte| stream.child(byte.into()))
    }

    /// An independent stream for each `index`.
    #[inline]
    pub fn child(self, index: usize) -> Self {
        Self(self.bits(!(index as u64)))
    }

    /// SplitMix64's output at a position.
    #[inline]
    fn bits(self, position: u64) -> u64 {
        let z = self.0.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// An integer in `0..limit`.
    #[inline]
    pub fn below(self, position: usize, limit: usize) -> usize {
        ((u128::from(self.bits(position as u64)) * limit as u128) >> 64) as usize
    }

    /// A number strictly between 0 and 1. Only 32-bit arithmetic is used, which vectorises.
    #[inline(always)]
    pub fn uniform(self, position: usize) -> f32 {
        let z = (position as u32).wrapping_mul(0x9e37_79b9).wrapping_add(self.0 as u32);
        let z = (z ^ (z >> 16)).wrapping_mul(0x85eb_ca6b) ^ (self.0 >> 32) as u32;
        let z = (z ^ (z >> 13)).wrapping_mul(0xc2b2_ae35);
        let z = (z ^ (z >> 16)).wrapping_mul(0x85eb_ca6b);
        ((z >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32
    }

    /// A number strictly between -1 and 1.
    #[inline]
    pub fn signed(self, position: usize) -> f32 {
        2.0 * self.uniform(position) - 1.0
    }

    /// The entry at `position` of a random order of `0..count`: a Feistel network, repeated until it is in range.
    pub fn shuffled(self, position: usize, count: usize) -> usize {
        assert!(position < count);
        let half = count.next_power_of_two().ilog2().div_ceil(2).max(1);
        let (mask, mut index) = ((1u64 << half) - 1, position as u64);
        loop {
            for round in 0..4 {
                let (high, low) = (index >> half, index & mask);
                index = low << half | (high ^ self.bits(low << 2 | round)) & mask;
            }
            if index < count as u64 {
                return index as usize;
            }
        }
    }

    /// At most `count` rising indices in `0..limit`, one from each of as many equal runs. So a sample of
    /// rows sorted by class covers every class.
    pub fn spread(self, count: usize, limit: usize) -> Vec<usize> {
        let count = count.min(limit);
        let start = |run: usize| (run as u128 * limit as u128 / count as u128) as usize;
        (0..count).map(|run| start(run) + self.below(run, start(run + 1) - start(run))).collect()
    }
}
