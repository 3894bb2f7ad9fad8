//! Damages a small file of every format in seeded ways. Each read soon gives rows or an error, within the
//! allocator's cap. `TANGENTIA_MUTATIONS=100000` searches for longer.

use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;
use walkdir::WalkDir;

use crate::support::*;

/// Formats whose decoder is another crate. A panic in one of ours is a fault even if it is caught.
const DELEGATED: [&str; 4] = ["parquet", "xlsx", "h5", "v73"];

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    // Headers and footers hold the sizes.
    let (length, edge) = (bytes.len(), rng.usize(..bytes.len().min(400)));
    let at = [rng.usize(..length), rng.usize(..length), edge, length - 1 - edge][rng.usize(..4)];
    let extremes: [&[u8]; 9] = [
        b"\0",
        b"\xff",
        b"\x7f",
        b"\xff\xff\xff\x7f",
        b"\xfe\xff\xff\xff\x07",
        b"\0\0\0\0",
        b"\"",
        b"\n",
        b"99999999999",
    ];
    let extreme = rng.choice(extremes).unwrap();
    match rng.u8(..12) {
        0 => bytes.truncate(at + 1),
        1 => _ = bytes.splice(at..at, extreme.to_vec()),
        2 => _ = bytes.splice(at..at, bytes[at..length.min(at + 30)].to_vec()),
        3..6 => bytes[at] ^= 1 << rng.u8(..8),
        6..8 => bytes[at] = rng.u8(..),
        _ => bytes[at..].iter_mut().zip(extreme).for_each(|(byte, new)| *byte = *new),
    }
}

fn samples() -> Vec<(String, Vec<u8>)> {
    let mut samples = vec![
        ("table.csv".to_owned(), b"Title\n\n,a,b,y\nr1,1.5,\"2,000\",x\nr2,NA,4,\"y\nz\"\n".to_vec()),
        ("spaces.txt".to_owned(), b"# a b y\n 1,5  2 x\n\"3\" 4 y\r\n".to_vec()),
        ("rows.svm".to_owned(), b"+1 1:2 5:-3e2 # note\n-1\n2 qid:3 2:1\n".to_vec()),
        ("images.idx".to_owned(), vec![0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2, 3, 4]),
        ("batch.bin".to_owned(), vec![1; 3073]),
    ];
    let files = WalkDir::new(fixture("")).sort_by_file_name().into_iter().map(Result::unwrap);
    for file in files.filter(|file| file.file_type().is_file() && file.path().extension().is_some()) {
        samples.push((file.file_name().to_string_lossy().into_owned(), fs::read(file.path()).unwrap()));
    }
    samples
}

#[test]
fn damaged_files_give_rows_or_an_error() {
    let rounds = std::env::var("TANGENTIA_MUTATIONS").map_or(400, |rounds| rounds.parse().unwrap());
    let scratch = Scratch::new();
    for (name, sound) in samples() {
        // An abort leaves the file behind, and this says where.
        eprintln!("damaging {}", scratch.path(&name).display());
        let key = [("v73.mat", "S"), ("two.npz", "train")].into_iter().find(|(file, _)| *file == name);
        for seed in 0..rounds {
            let (rng, mut bytes) = (&mut Rng::with_seed(seed), sound.clone());
            (0..rng.u8(1..4)).for_each(|_| mutate(&mut bytes, rng));
            let options = options!(
                key: key.map(|(_, key)| key.to_owned()),
                labels: (seed % 2 == 1).then(|| "y".to_owned()),
                carry: if name == "types.parquet" { words("day,flag,word") } else { Vec::new() },
                transpose: seed % 8 == 0
            );
            let start = Instant::now();
            if let Err(error) =
                train(&scratch.named(&name, bytes), &options).map_err(|error| error.to_string())
            {
                let may_panic = DELEGATED.iter().any(|format| name.contains(format));
                assert!(error.contains(&name), "{name}, seed {seed}: {error}");
                assert!(may_panic || !error.contains("decoder gave up"), "{name}, seed {seed}: {error}");
            }
            assert!(
                start.elapsed() < Duration::from_secs(10),
                "{name}, seed {seed} took {:?}",
                start.elapsed()
            );
        }
    }
}
