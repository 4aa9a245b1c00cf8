//! Finds hundreds of short keywords in one pass.
//!
//! A prefix filter (a Bloom filter with one hash function) rules out most positions. Each position
//! costs one multiplication and one lookup, and does not depend on the previous position, so the
//! processor works on several at once.
//!
//! This is used instead of aho-corasick for two reasons. It is clearly faster for these keywords
//! (docs/architecture.md has the measurements). And the same pass finds past secrets, of which only
//! hashes are stored, so they cannot be patterns of an automaton.

/// The bucket of a text: a 16-bit hash of its first three bytes and two bits of the fourth. With
/// the whole fourth byte, each three-byte keyword would need 256 buckets, which would fill the
/// filter.
///
/// Buckets are stored in the index of past secrets, so this function must never change.
#[inline(always)]
pub fn bucket(start: [u8; 4]) -> u16 {
    (u32::from_le_bytes(start).wrapping_mul(MULTIPLIER) >> 16) as u16
}

const MULTIPLIER: u32 = 0x9e37_79b1 << 6;

/// How many positions are hashed at once.
const BLOCK_SIZE: usize = 256;

/// The buckets of a block's even positions, and those of its odd positions.
struct BlockBuckets([[u16; BLOCK_SIZE / 2]; 2]);

impl BlockBuckets {
    /// Computes `bucket` for each position, in 16-bit halves. The compiler turns this form into SIMD
    /// instructions that every x86-64 and ARM64 processor has, for eight positions at a time.
    #[inline(never)]
    fn compute(&mut self, block: &[u8; BLOCK_SIZE + 4]) {
        for (parity, buckets) in self.0.iter_mut().enumerate() {
            let low_halves = block[parity..].as_chunks().0;
            let high_halves = block[parity + 2..].as_chunks().0;
            for (i, bucket) in buckets.iter_mut().enumerate() {
                let low = u16::from_le_bytes(low_halves[i]);
                let high = u16::from_le_bytes(high_halves[i]);
                *bucket = (((u32::from(low) * (MULTIPLIER & 0xffff)) >> 16) as u16)
                    .wrapping_add(low.wrapping_mul((MULTIPLIER >> 16) as u16))
                    .wrapping_add(high.wrapping_mul(MULTIPLIER as u16));
            }
        }
    }

    /// The bucket of position `i` in a group of eight positions.
    #[inline(always)]
    fn get(&self, group: usize, i: usize) -> u16 {
        self.0[i % 2][group * 4 + i / 2]
    }
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize % 32);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Three more bits of a text's fourth byte. They tell `field` from `fied`, and rule out most other
/// texts that share a bucket by chance.
#[inline(always)]
fn detail(fourth_byte: u8) -> u8 {
    fourth_byte >> 2 & 7
}

/// Says where a keyword or a secret may start. It has one byte for each bucket, and in that byte one
/// bit for each value of `detail`.
pub struct PrefixFilter(Box<[u8; 1 << 16]>);

impl PrefixFilter {
    pub fn new() -> Self {
        // The allocator returns zeroed pages, so pages that are never written cost nothing.
        Self(vec![0; 1 << 16].try_into().unwrap_or_else(|_| Box::new([0; 1 << 16])))
    }

    /// Adds every text of this bucket.
    pub fn insert(&mut self, bucket: u16) {
        self.0[usize::from(bucket)] = u8::MAX;
    }

    /// Adds the texts that start with these bytes.
    pub fn insert_start(&mut self, start: [u8; 4]) {
        self.0[usize::from(bucket(start))] |= 1 << detail(start[3]);
    }

    #[inline(always)]
    pub fn contains(&self, bucket: u16) -> bool {
        self.0[usize::from(bucket)] != 0
    }

    /// Calls `found(position, bucket)` for each position that the filter lets through, in order. This
    /// is the scanner's hottest loop: measure any change.
    #[inline(always)]
    pub fn for_each_candidate(&self, text: &[u8], mut found: impl FnMut(usize, u16)) {
        let mut at = 0;
        let mut buckets = BlockBuckets([[0; BLOCK_SIZE / 2]; 2]);
        while let Some(block) = text[at..].first_chunk() {
            buckets.compute(block);
            let entry = |group, i| self.0[usize::from(buckets.get(group, i))];
            // The next two loops collect bits instead of branching, because no branch here could be
            // predicted. The first finds the groups of eight positions that may have a candidate.
            let mut groups = 0;
            for group in (0..BLOCK_SIZE / 8).rev() {
                let any = (0..8).fold(0, |any, i| any | entry(group, i));
                groups = groups * 2 + u32::from(any != 0);
            }
            let mut positions = [0; BLOCK_SIZE / 8];
            for group in set_bits(groups) {
                let bit = |i: usize| entry(group, i) >> detail(block[group * 8 + i + 3]) & 1;
                positions[group] = (0..8).rev().fold(0, |bits, i| bits * 2 + bit(i));
                groups ^= u32::from(positions[group] == 0) << group;
            }
            for group in set_bits(groups) {
                for i in set_bits(positions[group].into()) {
                    found(at + group * 8 + i, buckets.get(group, i % 8));
                }
            }
            at += BLOCK_SIZE;
        }
        for (i, start) in text[at..].array_windows().enumerate() {
            if self.0[usize::from(bucket(*start))] >> detail(start[3]) & 1 == 1 {
                found(at + i, bucket(*start));
            }
        }
    }
}

/// A set of keywords of three bytes or more, each with a payload `T`. A three-byte keyword at the
/// very end of a text is missed.
pub struct Keywords<T> {
    /// A caller may insert more buckets, to search for something else in the same pass.
    pub filter: PrefixFilter,
    /// The keywords, grouped by a hash of their first three bytes.
    groups: Vec<Vec<(Box<[u8]>, T)>>,
}

const GROUP_COUNT: usize = 1024;

/// The index in `Keywords::groups` of the keywords that start with these three bytes.
fn group([a, b, c]: [u8; 3]) -> usize {
    usize::from(bucket([a, b, c, 0]) >> 6) % GROUP_COUNT
}

impl<T: Copy> Keywords<T> {
    pub fn new(keywords: impl IntoIterator<Item = (Vec<u8>, T)>) -> Self {
        let mut prefixes = PrefixFilter::new();
        let mut groups = vec![Vec::new(); GROUP_COUNT];
        for (keyword, item) in keywords {
            let [a, b, c, ref rest @ ..] = keyword[..] else { continue };
            match rest.first() {
                Some(&d) => prefixes.insert_start([a, b, c, d]),
                // Any byte can follow a three-byte keyword, and two bits of that byte are hashed.
                None => (0..4).for_each(|d| prefixes.insert(bucket([a, b, c, d]))),
            }
            groups[group([a, b, c])].push((keyword.into(), item));
        }
        Self { filter: prefixes, groups }
    }

    /// The keywords that start at `at`, which must be a candidate position from the filter.
    #[inline]
    pub fn starting_at<'a>(
        &'a self,
        text: &'a [u8],
        at: usize,
    ) -> impl Iterator<Item = (&'a [u8], T)> {
        let rest = &text[at..];
        let group = self.groups[group([rest[0], rest[1], rest[2]])].iter();
        // The first bytes nearly always differ, so this loop is faster than a call to `memcmp`.
        let starts_here = move |keyword: &[u8]| {
            keyword.len() <= rest.len() && keyword.iter().zip(rest).all(|(a, b)| a == b)
        };
        group
            .filter(move |(keyword, _)| starts_here(keyword))
            .map(|(keyword, item)| (&**keyword, *item))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_has_the_buckets_of_its_positions() {
        let block = std::array::from_fn(|i| (i * i * 31 + i * 7 + 200) as u8);
        let mut buckets = BlockBuckets([[0; BLOCK_SIZE / 2]; 2]);
        buckets.compute(&block);
        for (i, start) in block.array_windows().take(BLOCK_SIZE).enumerate() {
            assert_eq!(buckets.get(i / 8, i % 8), bucket(*start));
        }
    }

    #[test]
    fn a_keyword_is_found_at_every_offset() {
        let keywords = Keywords::new([(b"key".to_vec(), 1), (b"Token".to_vec(), 2)]);
        for offset in 0..600 {
            let text = format!("{}key_Token=keen{}", " ".repeat(offset), " ".repeat(offset % 290));
            let mut found = Vec::new();
            keywords.filter.for_each_candidate(text.as_bytes(), |at, _| {
                found.extend(keywords.starting_at(text.as_bytes(), at).map(|(_, item)| (at, item)));
            });
            assert_eq!(found, [(offset, 1), (offset + 4, 2)]);
        }
    }
}
