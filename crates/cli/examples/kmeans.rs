//! k-means on a data file, from Rust: `cargo run --release --example kmeans -- DATA CLUSTERS RESTARTS`.
//! It prints the inertia and the seconds that the clustering took.

use std::time::Instant;

use tangentia::Context;
use tangentia_io::ReadOptions;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, clusters, restarts] = &arguments[..] else {
        return Err("usage: kmeans DATA CLUSTERS RESTARTS".into());
    };
    let context = Context::default();
    let rows =
        tangentia_io::read(&[path.into()], &ReadOptions::default(), None, &context)?.data.rows.to_array();
    let started = Instant::now();
    let clustering = tangentia::kmeans(rows.view(), clusters.parse()?, restarts.parse()?, 0, &context)?;
    println!("{} {}", clustering.inertia, started.elapsed().as_secs_f64());
    Ok(())
}
