//! A Bloom filter of the n-grams in a page of search lines. A search passes over most pages without decompressing them.

/// Shorter n-grams of hexadecimal ids are in nearly every page.
const NGRAM_BYTES: usize = 4;
/// A page of VMs sets about half of so many bits, so each n-gram of a text rules out half of the pages that are left.
const BITS: usize = 8192;

/// Where the text's n-grams are in a filter. Filters are stored, so this must not change.
fn bits(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    text.array_windows::<NGRAM_BYTES>().map(|ngram| {
        let hash = u32::from_le_bytes(*ngram).wrapping_mul(0x9E37_79B1);
        let bit = (hash >> (u32::BITS - BITS.ilog2())) as usize;
        (bit / 8, 1 << (bit % 8))
    })
}

pub fn of(page: &[u8]) -> Vec<u8> {
    let mut filter = vec![0; BITS / 8];
    bits(page).for_each(|(byte, mask)| filter[byte] |= mask);
    filter
}

/// False only if the page lacks the text. One that is shorter than an n-gram may be in any page.
pub fn may_contain(filter: &[u8], text: &[u8]) -> bool {
    bits(text).all(|(byte, mask)| filter.get(byte).is_none_or(|byte| byte & mask != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(number: u64) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(number);
        let line = |vm| format!("aws:i-0{:016x} web-{vm} 10.0.{}.{} shop", rng.u64(..), rng.u8(..), rng.u8(..));
        (256 * number..256 * (number + 1)).map(line).collect::<Vec<_>>().join("\n").into_bytes()
    }

    #[test]
    fn every_part_of_a_page_passes_its_filter() {
        let page = page(1);
        let filter = of(&page);
        for length in [1, 3, 4, 5, 30] {
            assert!(page.windows(length).all(|text| may_contain(&filter, text)), "{length}");
        }
    }

    #[test]
    fn a_name_passes_the_filters_of_few_other_pages() {
        let passed: Vec<u64> = (0..200).filter(|&number| may_contain(&of(&page(number)), b"web-49999")).collect();
        assert!(passed.contains(&(49_999 / 256)));
        assert!(passed.len() < 20, "{passed:?}");
    }
}
