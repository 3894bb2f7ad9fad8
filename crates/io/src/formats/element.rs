//! The binary types that array formats store.

use half::f16;
use tangentia::Values;

use crate::cells::number_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// Text in this many bytes, padded with zeros.
    Utf8(usize),
    /// Text in this many bytes, four to a character.
    Utf32(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub big_endian: bool,
}

impl Scalar {
    pub fn integer(bytes: usize, signed: bool) -> Option<Self> {
        let pair = match bytes {
            1 => [Self::U8, Self::I8],
            2 => [Self::U16, Self::I16],
            4 => [Self::U32, Self::I32],
            8 => [Self::U64, Self::I64],
            _ => return None,
        };
        Some(pair[usize::from(signed)])
    }

    pub fn float(bytes: usize) -> Option<Self> {
        [(2, Self::F16), (4, Self::F32), (8, Self::F64)]
            .into_iter()
            .find(|(size, _)| *size == bytes)
            .map(|f| f.1)
    }
}

/// Collects `$convert` over each `$value` in `$bytes`, with one loop for each type and byte order.
macro_rules! decode {
    ($element:expr, $bytes:expr, |$value:ident| $convert:expr) => {{
        macro_rules! each {
            ($type:ty, $widen:expr) => {{
                let cells = $bytes.as_chunks().0.iter();
                let convert = |cell: $type| {
                    let $value = $widen(cell);
                    $convert
                };
                match $element.big_endian {
                    true => cells.map(|&cell| convert(<$type>::from_be_bytes(cell))).collect(),
                    false => cells.map(|&cell| convert(<$type>::from_le_bytes(cell))).collect(),
                }
            }};
        }
        match $element.scalar {
            Scalar::U8 => each!(u8, u8::from),
            Scalar::U16 => each!(u16, u16::from),
            Scalar::U32 => each!(u32, u32::from),
            Scalar::U64 => each!(u64, u64::from),
            Scalar::I8 => each!(i8, i8::from),
            Scalar::I16 => each!(i16, i16::from),
            Scalar::I32 => each!(i32, i32::from),
            Scalar::I64 => each!(i64, i64::from),
            Scalar::F16 => each!(f16, f32::from),
            Scalar::F32 => each!(f32, f32::from),
            Scalar::F64 => each!(f64, f64::from),
            Scalar::Utf8(_) | Scalar::Utf32(_) => Vec::new(),
        }
    }};
}

#[allow(clippy::unnecessary_cast, reason = "each cast serves every type")]
impl Element {
    pub fn size(self) -> usize {
        match self.scalar {
            Scalar::U8 | Scalar::I8 => 1,
            Scalar::U16 | Scalar::I16 | Scalar::F16 => 2,
            Scalar::U32 | Scalar::I32 | Scalar::F32 => 4,
            Scalar::U64 | Scalar::I64 | Scalar::F64 => 8,
            Scalar::Utf8(bytes) | Scalar::Utf32(bytes) => bytes.max(1),
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self.scalar, Scalar::Utf8(_) | Scalar::Utf32(_))
    }

    /// Bytes stay as they are. Text is missing.
    pub fn values(self, bytes: Vec<u8>) -> Values<'static> {
        match self.scalar {
            Scalar::U8 => Values::Bytes(bytes.into()),
            _ if self.is_text() => Values::Dense(vec![f32::NAN; bytes.len() / self.size()].into()),
            _ => Values::Dense(self.floats(&bytes).into()),
        }
    }

    pub fn floats(self, bytes: &[u8]) -> Vec<f32> {
        decode!(self, bytes, |value| value as f32)
    }

    /// A negative value becomes one that is too large for any index.
    pub fn indices(self, bytes: &[u8]) -> Vec<usize> {
        decode!(self, bytes, |value| value as i64 as usize)
    }

    /// Each value with all of its digits.
    pub fn texts(self, bytes: &[u8]) -> Vec<String> {
        let cells = bytes.chunks_exact(self.size());
        let unpadded = |text: &str| text.split('\0').next().unwrap_or_default().to_owned();
        match self.scalar {
            Scalar::Utf8(_) => cells.map(|cell| unpadded(&String::from_utf8_lossy(cell))).collect(),
            Scalar::Utf32(_) => {
                let codes = |cell| Self { scalar: Scalar::U32, ..self }.indices(cell).into_iter();
                let letter = |code| char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
                cells.map(|cell| unpadded(&codes(cell).map(letter).collect::<String>())).collect()
            }
            _ => decode!(self, bytes, |value| number_text(value)),
        }
    }
}
