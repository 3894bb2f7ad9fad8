//! Figures 5 to 7: filters on patches of CIFAR-10.

use tangentia::{Config, Method, Model, Result};
use tangentia_plot::{Figure, Gallery, Picture};

use super::errors::{COMPARED, of_patches};
use crate::lab::{Lab, by, title};
use crate::sets::Source;

fn pictures(model: &Model) -> Result<Vec<Picture>> {
    let filters = model.filters(None)?;
    Ok(filters
        .weights
        .outer_iter()
        .map(|weights| Picture::of_signed(&weights.to_vec(), filters.shape))
        .collect())
}

pub fn by_method(lab: &Lab) -> Result<()> {
    let panel = |method: Method| {
        let config = of_patches(lab, method)?.without_classifier();
        let pictures = pictures(&lab.sound_model(&lab.sets.of(Source::Cifar).known, &config)?)?;
        let lines = pictures.chunks(15).map(|line| (String::new(), line.to_vec())).collect();
        Ok(Gallery { lines, ..Gallery::default() }.figure().titled(&title(method)))
    };
    lab.figure("", &Figure::panels(COMPARED.into_iter().map(panel).collect::<Result<_>>()?, 2))
}

pub fn by_weight(lab: &Lab) -> Result<()> {
    lines(
        lab,
        [0.0, 1.0, 3.0, 5.0, 10.0, 30.0, 100.0, 300.0].map(|weight| (format!("λ = {weight}"), weight, 3)),
    )
}

pub fn by_neighbors(lab: &Lab) -> Result<()> {
    lines(lab, [0, 1, 2, 3, 5, 10, 15, 20].map(|neighbors| (format!("k = {neighbors}"), 3.0, neighbors)))
}

/// A line of 16 filters for each graph weight and number of neighbours. Units start at random, so any will do.
fn lines(lab: &Lab, settings: [(String, f64, usize); 8]) -> Result<()> {
    let images = lab.sets.of(Source::Cifar).known.first(2000);
    let line = |(name, weight, neighbors): (String, f64, usize)| {
        let graph = Config { graph_weight: Some(weight), neighbors: Some(neighbors), ..by(Method::Gae) };
        let config =
            lab.fixed("figure-6", &if weight > 0.0 && neighbors > 0 { graph } else { by(Method::Ae) })?;
        Ok(match lab.model(&images, &config)? {
            Some(model) => (name, pictures(&model)?.into_iter().take(16).collect()),
            None => (name + ": collapsed", Vec::new()),
        })
    };
    let lines = settings.into_iter().map(line).collect::<Result<_>>()?;
    lab.figure("", &Gallery { lines, ..Gallery::default() }.figure())
}
