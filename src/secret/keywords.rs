//! Finds any of some hundred short keywords in one pass.
//!
//! Each position costs one multiplication and one lookup, and none depends on the one before, so
//! the processor overlaps them.

/// A 16-bit hash of three bytes and two bits of a fourth. With all of the fourth, a keyword of
/// three bytes would need a place for each byte that could follow, and they would fill the table.
#[inline(always)]
pub fn bucket(start: [u8; 4]) -> u16 {
    (u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1 << 6) >> 16) as u16
}

/// A set of buckets.
pub struct Sieve(Box<[u8; 1 << 16]>);

impl Sieve {
    pub fn new() -> Self {
        // Zeroed by the allocator, so that pages which are never marked cost nothing.
        Self(vec![0; 1 << 16].try_into().unwrap_or_else(|_| Box::new([0; 1 << 16])))
    }

    pub fn mark(&mut self, bucket: u16) {
        self.0[usize::from(bucket)] = 1;
    }

    #[inline(always)]
    pub fn has(&self, bucket: u16) -> bool {
        self.0[usize::from(bucket)] != 0
    }

    /// Calls `found` with each position, in order, whose bucket is marked, and with that bucket.
    #[inline(always)]
    pub fn sift(&self, text: &[u8], mut found: impl FnMut(usize, u16)) {
        const STEP: usize = 64;
        let mut at = 0;
        while let Some(block) = text[at..].first_chunk::<{ STEP + 3 }>() {
            // One load of four bytes. Taken one by one, the compiler shifts them together instead.
            let bucket_at =
                |i: usize| bucket(block[i..].first_chunk().copied().unwrap_or_default());
            // A bit for each position, so that the loop over them has no branch to mispredict.
            let mut hits = 0u64;
            for eighth in 0..STEP / 8 {
                let mut bits = 0;
                for i in (0..8).rev() {
                    bits = bits * 2 + u64::from(self.0[usize::from(bucket_at(eighth * 8 + i))]);
                }
                hits |= bits << (eighth * 8);
            }
            while hits != 0 {
                let i = hits.trailing_zeros() as usize % STEP;
                found(at + i, bucket_at(i));
                hits &= hits - 1;
            }
            at += STEP;
        }
        for (i, start) in text[at..].array_windows().enumerate() {
            if self.has(bucket(*start)) {
                found(at + i, bucket(*start));
            }
        }
    }
}

/// Keywords of three bytes or more, each with a `T`. One at the very end of a text may be missed.
pub struct Keywords<T> {
    /// A caller may mark more buckets, to search for something else in the same pass.
    pub sieve: Sieve,
    /// By a hash of their first three bytes.
    groups: Vec<Vec<(Box<[u8]>, T)>>,
}

const GROUPS: usize = 1024;

fn group([a, b, c]: [u8; 3]) -> usize {
    usize::from(bucket([a, b, c, 0]) >> 6) % GROUPS
}

impl<T: Copy> Keywords<T> {
    pub fn new(keywords: impl IntoIterator<Item = (Vec<u8>, T)>) -> Self {
        let (mut sieve, mut groups) = (Sieve::new(), vec![Vec::new(); GROUPS]);
        for (keyword, item) in keywords {
            let [a, b, c, ref rest @ ..] = keyword[..] else { continue };
            rest.first().map_or(0..=3, |d| *d..=*d).for_each(|d| sieve.mark(bucket([a, b, c, d])));
            groups[group([a, b, c])].push((keyword.into(), item));
        }
        Self { sieve, groups }
    }

    /// The keywords that start at `at`, a position that the sieve gave.
    #[inline]
    pub fn at<'a>(&'a self, text: &'a [u8], at: usize) -> impl Iterator<Item = (&'a [u8], T)> {
        let rest = &text[at..];
        let group = self.groups[group([rest[0], rest[1], rest[2]])].iter();
        // Comparing by hand spares a call for what nearly always differs at once.
        let fits = move |keyword: &[u8]| {
            keyword.len() <= rest.len() && keyword.iter().zip(rest).all(|(a, b)| a == b)
        };
        group.filter(move |(keyword, _)| fits(keyword)).map(|(keyword, item)| (&**keyword, *item))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyword_is_found_at_every_offset() {
        let keywords = Keywords::new([(b"key".to_vec(), 1), (b"Token".to_vec(), 2)]);
        for offset in 0..200 {
            let text = format!("{}key_Token=keen{}", " ".repeat(offset), " ".repeat(offset % 70));
            let mut found = Vec::new();
            keywords.sieve.sift(text.as_bytes(), |at, _| {
                found.extend(keywords.at(text.as_bytes(), at).map(|(_, item)| (at, item)));
            });
            assert_eq!(found, [(offset, 1), (offset + 4, 2)]);
        }
    }
}
