//! The published files, and what each must hold.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use tangentia::{Context, Error, Result};
use tangentia_io::ReadOptions;

use super::{Set, Source};

/// Rows, columns, classes and the mean of the cells. The mean tells a set from another of its shape.
struct Facts(usize, usize, usize, f64);

/// The known rows and the test rows. Where the papers use no test rows, there are none.
pub fn read(folder: &Path, source: Source, context: &Context) -> Result<[Set; 2]> {
    let (scratch, usual) =
        (tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?, ReadOptions::default());
    let side = |side: &str| Some(side.parse().expect("this is an image's size"));
    let check = |name, paths: &[PathBuf], named: &Path, options: &ReadOptions, facts| {
        checked(name, tangentia_io::read(paths, options, None, context), Some(facts)).map_err(|fault| {
            Error::Data(format!(
                "{} is not the published {name}: {fault}; docs/papers.md says where to get it",
                named.display()
            ))
        })
    };
    let untested = |known: Set| {
        let test = known.first(0);
        Ok([known, test])
    };
    match source {
        Source::Mnist => {
            let part = |name, prefix: &str, facts| {
                let images = found(folder, &format!("mnist/{prefix}-images-idx3-ubyte"), ".gz")?;
                let labels_file = Some(found(folder, &format!("mnist/{prefix}-labels-idx1-ubyte"), ".gz")?);
                check(
                    name,
                    std::slice::from_ref(&images),
                    &images,
                    &ReadOptions { labels_file, ..usual.clone() },
                    facts,
                )
            };
            Ok([
                part("MNIST", "train", Facts(60_000, 784, 10, 33.318))?,
                part("MNIST test set", "t10k", Facts(10_000, 784, 10, 33.791))?,
            ])
        }
        Source::Coil => {
            let path = found(folder, "coil20/COIL20.mat", "")?;
            let options = ReadOptions {
                key: Some("fea".into()),
                labels: Some("gnd".into()),
                image_shape: side("32x32"),
                ..usual
            };
            untested(check(
                "COIL-20",
                std::slice::from_ref(&path),
                &path,
                &options,
                Facts(1440, 1024, 20, 0.3016),
            )?)
        }
        Source::Cifar => {
            let batch = |name: String| {
                let path = found(folder, &format!("cifar10/{name}.bin"), ".xz")?;
                if path.extension().is_some_and(|extension| extension == "bin") {
                    return Ok(path);
                }
                let packed = BufReader::new(File::open(&path).map_err(Error::io(&path))?);
                unpack(lzma_rust2::XzReader::new(packed, true), scratch.path().join(name + ".bin"))
                    .map_err(Error::io(&path))
            };
            let known =
                (1..=5).map(|number| batch(format!("data_batch_{number}"))).collect::<Result<Vec<_>>>()?;
            let test = [batch("test_batch".into())?];
            Ok([
                check(
                    "CIFAR-10",
                    &known,
                    &folder.join("cifar10/data_batch_*"),
                    &usual,
                    Facts(50_000, 3072, 10, 120.708),
                )?,
                check(
                    "CIFAR-10 test set",
                    &test,
                    &folder.join("cifar10/test_batch.bin"),
                    &usual,
                    Facts(10_000, 3072, 10, 121.529),
                )?,
            ])
        }
        Source::Rectangles => {
            let path = found(folder, "rectangles/rectangles.zip", "")?;
            let options = ReadOptions { labels: Some("785".into()), image_shape: side("28x28"), ..usual };
            let part = |name, entry: &str, facts| {
                let unzip = || {
                    unpack(
                        zip::ZipArchive::new(File::open(&path)?)?.by_name(entry)?,
                        scratch.path().join(entry),
                    )
                };
                check(name, &[unzip().map_err(Error::io(&path))?], &path, &options, facts)
            };
            Ok([
                part("rect", "rectangles_train.amat", Facts(1200, 784, 2, 0.075444))?,
                part("rect test set", "rectangles_test.amat", Facts(50_000, 784, 2, 0.076593))?,
            ])
        }
        Source::Reuters => {
            let path = found(folder, "reuters-r8/r8.train.svm", "")?;
            let options =
                ReadOptions { column_names: Some(found(folder, "reuters-r8/r8.vocab.txt", "")?), ..usual };
            // No such matrix is published, so any labelled word counts will do.
            let table = tangentia_io::read(std::slice::from_ref(&path), &options, None, context)?;
            let named = |fault| Error::Data(format!("{}: {fault}", path.display()));
            untested(checked("Reuters R8", Ok(table), None).map_err(named)?)
        }
    }
}

/// The file of that name, or of that name with the ending of a packed one.
fn found(folder: &Path, name: &str, packed: &str) -> Result<PathBuf> {
    let paths = ["", packed].map(|ending| folder.join(format!("{name}{ending}")));
    paths.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
        Error::Data(format!("{} is missing; docs/papers.md says where to get it", paths[1].display()))
    })
}

fn unpack(mut packed: impl Read, target: PathBuf) -> io::Result<PathBuf> {
    io::copy(&mut packed, &mut File::create(&target)?).map(|_| target)
}

fn checked(name: &str, table: Result<tangentia_io::Table>, expected: Option<Facts>) -> Result<Set, String> {
    let table = table.map_err(|error| error.to_string())?;
    let (data, labels) = (table.data, table.labels.unwrap_or_default());
    let numbers: Vec<i64> = labels.iter().filter_map(|label| label.as_ref()?.parse().ok()).collect();
    let classes: Vec<i64> = numbers.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
    let mut sum = 0.0;
    (0..data.rows.len())
        .for_each(|row| data.rows.row(row).for_each_nonzero(|_, value| sum += f64::from(value)));
    let found =
        (numbers.len(), data.rows.width(), classes.len(), sum / (data.rows.len() * data.rows.width()) as f64);
    let Facts(rows, columns, class_count, mean) =
        expected.unwrap_or(Facts(data.rows.len(), found.1, found.2, found.3));
    if (found.0, found.1, found.2) != (rows, columns, class_count) || (found.3 / mean - 1.0).abs() > 1e-3 {
        let describe = |(rows, columns, classes, mean): (usize, usize, usize, f64)| {
            format!(
                "{rows} labelled rows of {columns} columns in {classes} classes, with a mean of {mean:.4}"
            )
        };
        return Err(format!(
            "it has {}, and should have {}",
            describe(found),
            describe((rows, columns, class_count, mean))
        ));
    }
    let labels = numbers.iter().map(|number| classes.partition_point(|class| class < number)).collect();
    Ok(Set { name: name.into(), data, labels })
}
