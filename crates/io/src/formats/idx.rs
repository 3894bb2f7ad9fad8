//! IDX, the format of MNIST: a type, a big-endian shape, then the values.

use tangentia::Result;

use super::array::Array;
use super::element::{Element, Scalar};
use crate::input::{Stream, read_exactly};
use crate::refuse;

fn scalar(head: &[u8]) -> Option<Scalar> {
    let &[0, 0, code, 1..=8, ..] = head else { return None };
    let codes = [Scalar::U8, Scalar::I8, Scalar::I16, Scalar::I32, Scalar::F32, Scalar::F64];
    [8, 9, 11, 12, 13, 14].iter().position(|&known| known == code).map(|index| codes[index])
}

pub fn recognises(head: &[u8]) -> bool {
    scalar(head).is_some()
}

pub fn open(mut bytes: Stream) -> Result<Array> {
    let head = read_exactly(&mut bytes, 4)?;
    let Some(scalar) = scalar(&head) else { refuse!("it does not start as an IDX file; check --format") };
    let lengths = read_exactly(&mut bytes, 4 * usize::from(head[3]))?;
    let shape = Element { scalar: Scalar::U32, big_endian: true }.indices(&lengths);
    Ok(Array { element: Element { scalar, big_endian: true }, shape, fortran: false, bytes })
}
