//! Peeks at the sizes that the Parquet decoder would allocate, or recurse over, on trust.

use parquet::basic::Encoding;
use parquet::column::page::Page;

/// Takes one variable-length integer.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|digit| digit & 0x80 == 0)?;
    Some(bytes.split_off(..=last)?.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}

/// Takes a Thrift struct that holds no lists, and returns its integer `field`, or 0.
fn integer_field(bytes: &mut &[u8], field: u64, nesting: usize) -> Option<u64> {
    let (mut id, mut found) = (0_u64, 0);
    while let &header @ 1.. = bytes.split_off_first()? {
        id = if header < 16 { varint(bytes)? / 2 } else { id + u64::from(header >> 4) };
        match header & 15 {
            1 | 2 => {}
            3 => _ = bytes.split_off_first()?,
            4..=6 if id == field => found = varint(bytes)? / 2,
            4..=6 => _ = varint(bytes)?,
            8 => _ = varint(bytes).and_then(|length| bytes.split_off(..length as usize))?,
            12 if nesting < 8 => _ = integer_field(bytes, field, nesting + 1)?,
            _ => return None,
        }
    }
    Some(found)
}

/// The size of a page once unpacked: the second field of its header.
pub fn page_bytes(header: &[u8]) -> Option<u64> {
    let [0x15, _, 0x15, size @ ..] = header else { return None };
    Some(varint(&mut { size })? / 2)
}

/// How deep the schema in `footer` nests. It is the second field: a tree as a list, parents first.
pub fn schema_depth(footer: &[u8]) -> Option<usize> {
    const CHILDREN: u64 = 5;
    let &[0x15, _, 0x19, list, ref rest @ ..] = footer else { return None };
    let (rest, mut open, mut deepest) = (&mut { rest }, Vec::new(), 0);
    let elements = if list >> 4 == 15 { varint(rest)? } else { u64::from(list >> 4) };
    for _ in 0..elements {
        while open.pop_if(|children| *children == 0).is_some() {}
        open.last_mut().into_iter().for_each(|children| *children -= 1);
        open.push(integer_field(rest, CHILDREN, 0).filter(|&children| children < elements)?);
        deepest = deepest.max(open.len());
    }
    Some(deepest)
}

/// Whether a page of delta-coded strings declares no more lengths than it has values.
pub fn has_sound_lengths(page: &Page, level_lists: usize) -> bool {
    let runs = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return true,
    };
    let check = |bytes: &mut &[u8]| {
        if let Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } = *page {
            bytes.split_off(..def_levels_byte_len as usize + rep_levels_byte_len as usize)?;
        } else {
            for _ in 0..level_lists {
                let length = u32::from_le_bytes(*bytes.first_chunk()?);
                bytes.split_off(..4 + length as usize)?;
            }
        }
        (0..runs).try_for_each(|_| skip_deltas(bytes, page.num_values().into()))
    };
    check(&mut &page.buffer()[..]).is_some()
}

/// Takes a run of at most `most` integers: a header with the first, then blocks of bit-packed groups.
fn skip_deltas(bytes: &mut &[u8], most: u64) -> Option<()> {
    let (block, groups, count, _first) = (varint(bytes)?, varint(bytes)?, varint(bytes)?, varint(bytes)?);
    let group = block.checked_div(groups).filter(|group| (1..=1 << 20).contains(group) && count <= most)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        varint(bytes)?;
        for &bits in bytes.split_off(..groups as usize)?.iter().take(left.div_ceil(group) as usize) {
            *bytes = bytes.get((group * u64::from(bits) / 8) as usize..).unwrap_or_default();
        }
        left = left.saturating_sub(block);
    }
    Some(())
}
