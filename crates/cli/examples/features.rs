//! Times the features from Rust, for `bench/breadth.py`: `features ROWS LABELS NEW_ROWS` prints seconds as JSON.

use std::time::Instant;

use tangentia::geometry::{ChartOptions, Geometry, Units, Walk};
use tangentia::{Clusters, Config, Context, Guidance, Labelled, Method, Output, Result, fit_source};
use tangentia_io::ReadOptions;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, labels, new] = &arguments[..] else {
        return Err("usage: features ROWS LABELS NEW_ROWS".into());
    };
    let (context, mut seconds) = (Context::default(), serde_json::Map::new());
    let options = ReadOptions { labels_file: Some(labels.into()), ..ReadOptions::default() };
    let table = tangentia_io::read(&[path.into()], &options, None, &context)?;
    let new = tangentia_io::read(&[new.into()], &ReadOptions::default(), None, &context)?.data;
    let (data, usual) = (&table.data, Config::default());
    let fit = |config: Config| {
        fit_source(data, Guidance { labels: table.labels.as_deref(), graph: None }, &config, &context)
    };

    let started = Instant::now();
    let model = fit(usual.clone())?;
    seconds.insert("fit".into(), started.elapsed().as_secs_f64().into());
    let (codes, geometry) = (model.embed(&data.rows)?, Geometry::new(&model, &context)?);
    let jobs: [(&str, &dyn Fn() -> Result<()>); _] = [
        ("embed", &|| model.map(&new.rows).map(drop)),
        ("decode", &|| model.decode(codes.view()).map(drop)),
        ("reconstruct", &|| model.reconstruct(&data.rows).map(drop)),
        ("novelty", &|| model.compute(&data.rows, &[Output::Novelty]).map(drop)),
        ("tangents", &|| geometry.atlas(&ChartOptions::default())?.charts(&new.rows, Units::Input).map(drop)),
        ("sample", &|| geometry.sample(&new.rows, &Walk::default()).map(drop)),
        ("update", &|| tangentia::update(&model, &new, &context).map(drop)),
        ("cluster", &|| fit(Config { clusters: Some(Clusters::Auto), ..usual.clone() }).map(drop)),
        ("classify", &|| {
            fit(Config { classify: true, unlabeled: Some("-1".into()), ..usual.clone() }).map(drop)
        }),
        ("pca", &|| fit(Config { method: Method::Pca, ..usual.clone() }).map(drop)),
        ("graph", &|| tangentia::graph(data, &usual, &context).map(drop)),
        ("evaluate", &|| {
            tangentia::evaluate(&model, Labelled { rows: &data.rows, labels: None }, None, &context).map(drop)
        }),
    ];
    for (name, job) in jobs {
        let started = Instant::now();
        job()?;
        seconds.insert(name.into(), started.elapsed().as_secs_f64().into());
    }
    println!("{}", serde_json::Value::Object(seconds));
    Ok(())
}
