//! Writes seeded random tables in random dialects, and reads them back.

use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::*;

struct Dialect {
    delimiter: &'static str,
    line_end: &'static str,
    has_decimal_comma: bool,
    quotes_all: bool,
    ends_with_delimiter: bool,
}

impl Dialect {
    fn random(rng: &mut Rng) -> Self {
        let delimiter = rng.choice([",", ";", "\t", "|", " ", "   ", ", "]).unwrap();
        Self {
            delimiter,
            line_end: rng.choice(["\n", "\r\n", "\r"]).unwrap(),
            has_decimal_comma: rng.u8(..3) == 0,
            quotes_all: rng.u8(..4) == 0,
            ends_with_delimiter: rng.u8(..5) == 0,
        }
    }

    fn line(&self, cells: &[String]) -> String {
        let needs_quotes = |cell: &String| {
            let is_lost = cell.is_empty() && self.delimiter.starts_with(' ');
            self.quotes_all || is_lost || cell.contains(['"', '\n']) || cell.contains(&self.delimiter[..1])
        };
        let quote = |cell: &String| {
            if needs_quotes(cell) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.clone() }
        };
        let end = if self.ends_with_delimiter { self.delimiter } else { "" };
        cells.iter().map(quote).collect::<Vec<_>>().join(self.delimiter) + end + self.line_end
    }
}

fn encode(text: &str, rng: &mut Rng) -> Vec<u8> {
    let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
    let bytes = match rng.u8(..7) {
        0 => units().flat_map(u16::to_le_bytes).collect(),
        1 => units().flat_map(u16::to_be_bytes).collect(),
        2 => format!("\u{feff}{text}").into_bytes(),
        3 => encoding_rs::WINDOWS_1252.encode(text).0.into_owned(),
        _ => text.as_bytes().to_vec(),
    };
    if rng.u8(..4) > 0 {
        return bytes;
    }
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&bytes).unwrap();
    packed.finish().unwrap()
}

fn round_trip(seed: u64, rows: usize) {
    let rng = &mut Rng::with_seed(seed);
    let (dialect, width, has_header) = (Dialect::random(rng), rng.usize(2..8), rng.u8(..3) > 0);
    let mut text = String::new();
    if has_header {
        text += &["", "Résumé of the survey\n\n", "# exported today\n"][rng.usize(..3)]
            .replace('\n', dialect.line_end);
        text += &dialect.line(
            &["name".to_owned()].into_iter().chain((0..width).map(|c| format!("v {c}"))).collect::<Vec<_>>(),
        );
    }
    let (mut ids, mut values) = (Vec::new(), Vec::new());
    for row in 0..rows {
        let id = rng
            .choice(["plain", "two words", "a,b;c", "say \"hi\"", "two\nlines", "café crème", "0"])
            .unwrap();
        let mut line = vec![format!("{id}-{row}")];
        for _ in 0..width {
            let is_missing = row > 1 && rng.u8(..20) == 0;
            let value = if is_missing { f32::NAN } else { (rng.f32() - 0.5) * 10_f32.powi(rng.i32(-3..6)) };
            let cell = match rng.bool() {
                _ if is_missing => rng.choice(["", "NA", "NaN", "?"]).unwrap().to_owned(),
                true => format!("{value:e}"),
                false => value.to_string(),
            };
            line.push(if dialect.has_decimal_comma { cell.replace('.', ",") } else { cell });
            values.push(value.to_bits());
        }
        text += &dialect.line(&line);
        text += if rng.u8(..30) == 0 { dialect.line_end } else { "" };
        ids.push(line.swap_remove(0));
    }
    let case = format!("seed {seed}: {:?}", text.chars().take(600).collect::<String>());
    let table = train_on(encode(&text, rng), &options!(id: some("1")))
        .unwrap_or_else(|error| panic!("{case}\n{error}"));
    assert!(cells(&table).into_iter().flatten().map(f32::to_bits).eq(values), "{case}\n{}", table.summary);
    assert!(table.carried[0].values == ids, "{case}\n{}", table.summary);
    assert_eq!(table.data.schema.names.is_some(), has_header, "{case}");
}

#[test]
fn small_tables_come_back() {
    (0..2000).for_each(|seed| round_trip(seed, 2 + seed as usize % 40));
}

#[test]
fn tables_that_are_parsed_in_pieces_come_back() {
    (0..12).for_each(|seed| round_trip(seed, 100_000));
}
